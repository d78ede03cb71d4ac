//! Joins the results of a job's shards into one.

use fbs_core::{Chunk, Shape};
use fbs_proto::v1;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::frames::Writer;
use super::record::{Job, ShardResult};
use super::shards::{self, Shards};
use super::store::JobStore;
use crate::failure::Failure;

/// Reads the shards twice, as every chunk states the noise of its whole vector and memory must not
/// follow the job's size. What it gives has no chunks: those go to `result`.
pub(super) async fn assemble(
    store: &JobStore,
    job: &Job,
    shards: &Shards,
    result: &mut Writer,
) -> Result<ShardResult, Failure> {
    let (mut whole, mut variances) = (None::<ShardResult>, vec![0.0; job.submission.info.outputs.len()]);
    let mut parts = read_all(store, job, shards);
    while let Some((_, mut part)) = parts.try_next().await? {
        for message in std::mem::take(&mut part.chunks) {
            let variance = variances.get_mut(message.vector as usize).ok_or(Failure::StoredJobDamaged(job.name.id))?;
            *variance = Chunk::from_bytes(&message.data)?.shape().variance().max(*variance);
        }
        whole = Some(match whole {
            Some(whole) => merged(whole, part),
            None => part,
        });
    }

    let (mut parts, len) = (read_all(store, job, shards), shards.range(shards.count() - 1).end);
    while let Some((index, part)) = parts.try_next().await? {
        for message in part.chunks {
            let chunk = Chunk::from_bytes(&message.data)?;
            let shape = Shape::new(chunk.shape().ty(), len, variances[message.vector as usize])?;
            let placed = chunk.placed(shape, shards.range(index).start + chunk.start())?;
            result.write(&shards::message(message.vector, &placed)).await?;
        }
    }
    whole.ok_or(Failure::StoredJobDamaged(job.name.id))
}

fn read_all<'a>(
    store: &'a JobStore,
    job: &'a Job,
    shards: &Shards,
) -> impl Stream<Item = Result<(u32, ShardResult), Failure>> + Unpin + use<'a> {
    let read = move |index| async move {
        Ok((index, store.shard(&job.run(), index).await?.ok_or(Failure::StoredJobDamaged(job.name.id))?))
    };
    stream::iter(0..shards.count()).map(read).buffered(READS_AT_ONCE).boxed()
}

fn merged(mut whole: ShardResult, part: ShardResult) -> ShardResult {
    whole.attempts = whole.attempts.max(part.attempts);
    whole.started_unix_millis = whole.started_unix_millis.min(part.started_unix_millis);
    add(&mut whole.stats, part.stats);
    whole
}

fn add(total: &mut v1::Stats, part: v1::Stats) {
    let (high, low) = (total.log2_failure.max(part.log2_failure), total.log2_failure.min(part.log2_failure));
    total.log2_failure = if low.is_finite() { high + (1.0 + (low - high).exp2()).log2() } else { high };
    total.rotations += part.rotations;
    total.packs += part.packs;
    total.plan_seconds += part.plan_seconds;
    for step in part.steps {
        match total.steps.iter_mut().find(|known| known.name == step.name && known.method == step.method) {
            None => total.steps.push(step),
            Some(known) => {
                known.calls += step.calls;
                known.rotations += step.rotations;
                known.packs += step.packs;
                known.work += step.work;
            }
        }
    }
}

const READS_AT_ONCE: usize = 8;
