//! Jobs that outlive their call.
//!
//! The store is the only truth. A job exists once its submission is there, and has ended once its
//! ending is. Each is created once and never changed, so a job has one result however often it runs,
//! and whatever a crash leaves that neither of them names is rubbish. The index and the queue only
//! save looking, and are rebuilt from the store at start.

mod calls;
mod frames;
mod index;
mod queue;
mod record;
mod runner;
mod store;
mod submit;
mod upkeep;

use std::array;

use tokio::sync::{Mutex, MutexGuard};

use crate::failure::Failure;
use crate::metrics::JobOutcome;
use crate::state::State;
use crate::store::Store;
pub(crate) use calls::{cancel, delete, describe, list, result};
use index::Index;
use queue::{JobQueue, MemoryQueue};
use record::{Ending, Job};
pub(crate) use record::{JobId, JobName};
pub(crate) use runner::dispatch;
use store::JobStore;
pub(crate) use submit::submit;
pub(crate) use upkeep::{expire, recover};

pub(crate) struct Jobs {
    store: JobStore,
    index: Index,
    queue: Box<dyn JobQueue>,
    locks: [Mutex<()>; 64],
}

impl Jobs {
    pub(crate) fn new(store: Store, workers: usize) -> Self {
        Self {
            store: JobStore::new(store),
            index: Index::default(),
            queue: Box::new(MemoryQueue::new(workers)),
            locks: array::from_fn(|_| Mutex::default()),
        }
    }

    /// Makes a change to a job in the store and in the index a single step.
    async fn lock(&self, name: &JobName) -> MutexGuard<'_, ()> {
        self.locks[name.id.shard() % self.locks.len()].lock().await
    }
}

/// Ends the job, unless it has ended or gone already, and says whether it did. Call it under the job's lock.
async fn end(state: &State, job: &Job, ending: Ending, outcome: JobOutcome) -> Result<bool, Failure> {
    let jobs = &state.jobs;
    if !jobs.store.end(job, &ending).await? {
        return Ok(false);
    }
    state.metrics.count_job(&job.submission.info.op, outcome);
    jobs.index.settle(job, &ending);
    jobs.queue.withdraw(&job.queued());
    jobs.store.remove_working_data(job).await;
    Ok(true)
}
