//! Keeps the index and the queue true to the store, and removes what is past its time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use super::calls::remove;
use super::index::{Notice, Source, Summary};
use super::queue::Part;
use super::record::{JobName, JobRun, expiry, now_millis};
use super::store::{Data, Piece};
use crate::failure::Failure;
use crate::state::State;
use crate::store::Cause;

/// Builds the index and the queue before the first call.
pub(crate) async fn recover(state: &State) -> Result<(), Failure> {
    take_stock(state, if state.jobs.store.is_shared() { RUBBISH_MILLIS } else { i64::MIN }).await
}

/// Makes up for lost news and lost queue entries. Ends when the server drains.
pub(crate) async fn follow_store(state: Arc<State>) {
    let follow = async {
        let mut pause = STOCK_INTERVAL;
        loop {
            sleep(pause).await;
            let start = Instant::now();
            let taken = take_stock(&state, RUBBISH_MILLIS).await;
            state.jobs.store_is_up.store(taken.is_ok(), Ordering::Relaxed);
            pause = match taken {
                Ok(()) => (start.elapsed() * 10).clamp(STOCK_INTERVAL, MAX_STOCK_INTERVAL),
                Err(failure) => {
                    state.report("upkeep", &failure);
                    STOCK_INTERVAL / 2
                }
            };
        }
    };
    let _: Option<()> = state.draining.run_until_cancelled(follow).await;
}

/// Goes on through the drain, so that a cancel still stops what runs.
pub(crate) async fn follow_peers(state: Arc<State>) {
    if let Some(peers) = &state.jobs.peers {
        state.stopping.run_until_cancelled(peers.listen(|notice| state.jobs.learn(&notice, Source::Hearsay))).await;
    }
}

/// Ends when the server drains.
pub(crate) async fn expire(state: Arc<State>) {
    let retention = state.config.limits.job_retention;
    let is_due = |job: &Summary| job.ended.is_some_and(|ended| expiry(ended, retention) <= now_millis());
    while state.draining.run_until_cancelled(sleep(EXPIRY_INTERVAL)).await.is_some() {
        for Summary { run, .. } in state.jobs.index.select(is_due) {
            let _lock = state.jobs.lock(&run.name).await;
            if state.draining.is_cancelled() || !state.jobs.store_is_up() || !state.jobs.index.has_ended(&run) {
                continue;
            }
            match remove(&state, &run).await {
                Ok(()) | Err(Failure::Busy { .. }) => {}
                Err(failure) => {
                    state.report("expire", &failure);
                    break;
                }
            }
        }
    }
}

/// Data that belongs to no job is deleted once it is older than `rubbish_millis`.
async fn take_stock(state: &State, rubbish_millis: i64) -> Result<(), Failure> {
    let (jobs, start) = (&state.jobs, Instant::now());
    jobs.store.check_present().await?;
    // In this order, so that old data whose job is not listed has none.
    let data = jobs.store.all_data().await?;
    let names = jobs.store.all_names().await?;
    let mut runs = HashMap::<&JobName, Vec<_>>::new();
    for (run, data) in &data {
        runs.entry(&run.name).or_default().push((run, data));
    }

    let (mut found, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        let known = match runs.get(&name).map(Vec::as_slice) {
            Some(&[(run, data)]) => {
                jobs.index.get(run).filter(|job| job.ended.is_some() == data.pieces.contains(&Piece::Ending))
            }
            _ => None,
        };
        match known {
            Some(job) => found.push(job),
            None => unknown.push(name),
        }
    }
    let read = stream::iter(unknown).map(|name| look_up(state, name)).buffer_unordered(READS_AT_ONCE);
    found.extend(read.try_collect::<Vec<_>>().await?.into_iter().flatten());
    let by_run: HashMap<_, _> = found.iter().map(|job| (&job.run, job)).collect();
    jobs.index.keep_only(start, |run| by_run.contains_key(run));

    let filled = fill_queue(state, &found, &data).await;
    jobs.queue_works.store(filled.is_ok(), Ordering::Relaxed);
    if let Err(cause) = filled {
        tracing::warn!(%cause, "cannot check that every stored job is in the queue");
    }
    for (run, data) in &data {
        let is_rubbish = |piece: &Piece| match by_run.get(run) {
            Some(job) => job.ended.is_some() && !piece.outlives(job.result_nonce),
            None => data.age_millis > rubbish_millis && !by_run.contains_key(&JobRun::damaged(&run.name)),
        };
        let rubbish: Vec<_> = data.pieces.iter().copied().filter(is_rubbish).collect();
        if !rubbish.is_empty() {
            jobs.store.discard(run, rubbish).await;
        }
    }
    Ok(())
}

async fn look_up(state: &State, name: JobName) -> Result<Option<Summary>, Failure> {
    let _lock = state.jobs.lock(&name).await;
    let job = match state.jobs.store.read(&name).await {
        Ok(job) => job.summary(),
        Err(Failure::UnknownJob(_)) => return Ok(None),
        Err(failure @ Failure::StoredJobDamaged(_)) => {
            state.jobs.index.get(&JobRun::damaged(&name)).unwrap_or_else(|| {
                state.report("upkeep", &failure);
                Summary::damaged(&name, now_millis())
            })
        }
        Err(failure) => return Err(failure),
    };
    state.jobs.learn(&Notice::Stored(job.clone()), Source::Store);
    Ok(Some(job))
}

/// Queues again the jobs that the queue has lost or never got. It looks only at the front of each lane,
/// which a lost job reaches when its turn comes.
async fn fill_queue(state: &State, found: &[Summary], data: &HashMap<JobRun, Data>) -> Result<(), Cause> {
    let (jobs, mut seen) = (&state.jobs, HashMap::<_, usize>::new());
    let mut waiting: Vec<_> = found.iter().filter(|job| job.ended.is_none()).collect();
    waiting.sort_by_key(|job| job.submitted);
    let pieces = |job: &Summary| data.get(&job.run).map_or(&[][..], |data| &data.pieces);
    for job in &waiting {
        jobs.queue.attend(&job.run.name.tenant, job.lane);
        if job.parts > 1 {
            jobs.index.set_shards_done(job, Piece::shards_among(pieces(job)));
        }
    }
    for job in waiting {
        let seen = seen.entry((&job.run.name.tenant, job.lane)).or_default();
        if *seen >= FRONT_OF_LANE || jobs.index.withdrawn(&job.run).is_none() {
            continue;
        }
        if jobs.queue.holds(&job.run, job.lane).await? {
            *seen += 1;
            continue;
        }
        // The first part goes in even if it is done, as someone has to join the shards.
        let done: HashSet<_> = pieces(job).iter().collect();
        let is_wanted = |part: &Part| part.index == 0 || !done.contains(&Piece::Shard(part.index));
        jobs.queue.push(Part::all_of(job).filter(is_wanted).collect()).await?;
        tracing::debug!(tenant = %job.run.name.tenant, job = %job.run.name.id, "job queued from the store");
    }
    Ok(())
}

const STOCK_INTERVAL: Duration = Duration::from_secs(10);
const MAX_STOCK_INTERVAL: Duration = Duration::from_secs(120);
const FRONT_OF_LANE: usize = 8;
/// Younger data may be that of a job which is being submitted.
const RUBBISH_MILLIS: i64 = 3_600_000;
const READS_AT_ONCE: usize = 16;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(1);
