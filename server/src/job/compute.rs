//! Follows a job through the pool, passing on its progress and results.

use std::time::Duration;

use bytes::Bytes;
use fbs_core::Ciphertext;
use fbs_proto::v1;
use tokio::time::{Instant, timeout};

use super::{Header, Planned, Run};
use crate::failure::Failure;
use crate::keys::Lease;
use crate::pool::Outcome;
use crate::state::State;

/// Where a job's news goes. While it is slow to take chunks, the job pauses.
pub(crate) trait Sink {
    async fn progress(&mut self, progress: v1::Progress, work_left: u64) -> Result<(), Failure>;
    async fn chunk(&mut self, chunk: v1::VectorChunk) -> Result<(), Failure>;
}

/// Dropping the future stops the computation.
pub(crate) async fn compute(
    state: &State,
    header: &Header,
    planned: &Planned,
    lease: Lease,
    inputs: Vec<Ciphertext>,
    sink: &mut impl Sink,
) -> Result<v1::Stats, Failure> {
    let (plan, tenant) = (&planned.plan, &header.key.tenant);
    let job = state.pool.submit(tenant, planned.is_brief(), Run::new(plan.clone(), lease, inputs)?);

    let total = plan.rotations();
    let progress = |done| v1::Progress { rotations_done: done, rotations_total: total };
    let (mut done, mut reported) = (0, Instant::now());
    sink.progress(progress(done), planned.work).await?;
    let interval = if planned.is_brief() { BRIEF_INTERVAL } else { PROGRESS_INTERVAL };
    let timing = loop {
        // Results wake this at once; the timeout only paces the progress messages.
        let _ = timeout(interval, job.changed()).await;
        let update = job.update();
        let now_done = match update.outcome {
            Some(Outcome::Panicked) => return Err(Failure::Panicked),
            Some(Outcome::Finished(_)) => total,
            None => update.progress,
        };
        let advance = now_done.saturating_sub(done);
        done += advance;
        state.metrics.count_rotations(advance);
        for (vector, chunk) in update.outputs {
            sink.chunk(v1::VectorChunk { vector: vector as u32, data: Bytes::copy_from_slice(chunk.as_bytes()) })
                .await?;
        }
        if let Some(Outcome::Finished(timing)) = update.outcome {
            break timing;
        }
        if advance > 0 || reported.elapsed() >= KEEPALIVE_INTERVAL {
            let left = 1.0 - done as f64 / total.max(1) as f64;
            sink.progress(progress(done), (plan.work() * left).ceil() as u64).await?;
            reported = Instant::now();
        }
    };

    state.admission.record_speed(plan.work(), timing.worker_time);
    Ok(v1::Stats {
        rotations: total,
        log2_failure: plan.log2_failure(),
        method: v1::Method::from(plan.method()).into(),
        compute_seconds: timing.computing.as_secs_f64(),
        queue_seconds: timing.queued.as_secs_f64(),
        plan_seconds: planned.took.as_secs_f64(),
        packs: plan.packs(),
        steps: plan.steps().into_iter().map(Into::into).collect(),
    })
}

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// A brief job that takes this long is one of a crowd, whose messages would cost the workers time.
const BRIEF_INTERVAL: Duration = Duration::from_secs(2);
/// Proxies drop a stream that stays silent, whatever pings its connection carries.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
