//! Takes stock of the store at start, and removes jobs whose time is up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use super::calls::remove;
use super::record::{expiry, now_millis};
use super::store::live_data;
use crate::failure::Failure;
use crate::state::State;

/// Rebuilds the index and the queue, and deletes what a crash left half done. No other server may be
/// writing to the store.
pub(crate) async fn recover(state: &State) -> Result<(), Failure> {
    let jobs = &state.jobs;
    let read = |(name, _)| async move { (jobs.store.read(&name).await, name) };
    let mut stored = stream::iter(jobs.store.list_submissions().await?).map(read).buffer_unordered(READS_AT_ONCE);
    let (mut needed, mut damaged, mut waiting) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some((job, name)) = stored.next().await {
        let ticket = state.admission.ticket(&name.tenant);
        match job {
            Ok(job) => {
                jobs.index.insert(&job, ticket);
                needed.extend(live_data(&job));
                waiting.extend(job.ending.is_none().then(|| (job.submission.info.submitted_unix_millis, job.queued())));
            }
            Err(Failure::UnknownJob(_)) => {}
            Err(failure @ Failure::StoredJobDamaged(_)) => {
                state.report("start", &failure);
                jobs.index.insert_damaged(&name, now_millis(), ticket);
                damaged.insert(name);
            }
            Err(failure) => return Err(failure),
        }
    }
    for (name, object) in jobs.store.list_data(None).await? {
        if !needed.contains(&object.location) && !damaged.contains(&name) {
            jobs.store.discard(&object.location).await;
        }
    }
    if !waiting.is_empty() {
        tracing::info!(jobs = waiting.len(), "queueing the stored jobs that have not ended");
    }
    waiting.sort_by_key(|(submitted, _)| *submitted);
    for (_, job) in waiting {
        jobs.queue.push(job).await?;
    }
    Ok(())
}

/// Ends when the server drains.
pub(crate) async fn expire(state: Arc<State>) {
    let is_due = |ended| expiry(ended, state.config.limits.job_retention) <= now_millis();
    while state.draining.run_until_cancelled(sleep(EXPIRY_INTERVAL)).await.is_some() {
        for name in state.jobs.index.ended_where(is_due) {
            let _lock = state.jobs.lock(&name).await;
            // The name may be a new job's by now.
            if state.draining.is_cancelled() || !state.jobs.index.ended(&name).is_some_and(is_due) {
                continue;
            }
            if let Err(failure) = remove(&state, &name).await {
                state.report("expire", &failure);
                break;
            }
        }
    }
}

const READS_AT_ONCE: usize = 16;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(1);
