//! Jobs that outlive their call.
//!
//! The store is the only truth. A job exists once its submission is there, and has ended once its
//! ending is. Each is created once and never changed, so a job has one result however often and
//! wherever it runs, and whatever a crash leaves that neither of them names is rubbish. The index and
//! the queue only save looking: they are built from the store at start, and mended from it for ever after.

mod assemble;
mod attempt;
mod calls;
mod element_wise;
mod frames;
mod index;
mod nats;
mod queue;
mod record;
mod runner;
mod shards;
mod store;
mod submit;
mod upkeep;

use std::array;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::config::Config;
use crate::failure::Failure;
use crate::metrics::JobOutcome;
use crate::state::State;
use crate::store::{Cause, Store};
pub(crate) use calls::{cancel, delete, describe, list, result};
use index::{Index, Notice, Source};
pub use nats::Nats;
use nats::{NatsQueue, Peers};
use queue::{JobQueue, MemoryQueue, Part};
use record::{Ending, Job};
pub(crate) use record::{JobId, JobName};
pub(crate) use runner::dispatch;
use store::JobStore;
pub(crate) use submit::submit;
pub(crate) use upkeep::{expire, follow_peers, follow_store, recover};

pub(crate) struct Jobs {
    store: JobStore,
    index: Index,
    queue: Box<dyn JobQueue>,
    peers: Option<Peers>,
    locks: [Mutex<()>; 64],
    /// The parts that this server has taken.
    running: parking_lot::Mutex<HashSet<Part>>,
    store_is_up: AtomicBool,
    queue_works: AtomicBool,
}

impl Jobs {
    /// Connects to the queue, if there is one. It delivers nothing once the server is `draining`.
    pub(crate) async fn open(
        config: &Config,
        store: Store,
        admission: Arc<Admission>,
        draining: CancellationToken,
    ) -> Result<Self, Cause> {
        let (queue, peers): (Box<dyn JobQueue>, _) = match &config.queue {
            None => (Box::new(MemoryQueue::new(config.workers)), None),
            Some(nats) => {
                let client = nats.connect().await?;
                let queue = NatsQueue::open(nats, client.clone(), config.workers, draining).await?;
                (Box::new(queue), Some(Peers::join(nats, client).await?))
            }
        };
        Ok(Self {
            store: JobStore::new(store),
            index: Index::new(admission),
            queue,
            peers,
            locks: array::from_fn(|_| Mutex::default()),
            running: parking_lot::Mutex::default(),
            store_is_up: AtomicBool::new(true),
            queue_works: AtomicBool::new(true),
        })
    }

    pub(crate) fn store_is_up(&self) -> bool {
        self.store_is_up.load(Ordering::Relaxed)
    }

    pub(crate) fn queue_is_up(&self) -> bool {
        self.queue_works.load(Ordering::Relaxed) && self.peers.as_ref().is_none_or(Peers::is_connected)
    }

    /// Makes a change to a job in the store and in this server's index a single step.
    async fn lock(&self, name: &JobName) -> MutexGuard<'_, ()> {
        self.locks[name.id.stripe() % self.locks.len()].lock().await
    }

    /// Brings the index and the queue up to date with news of a job.
    fn learn(&self, notice: &Notice, source: Source) {
        self.index.apply(notice, source);
        match notice {
            Notice::Stored(job) if job.ended.is_none() => self.queue.attend(&job.run.name.tenant, job.lane),
            Notice::Stored(index::Summary { run, .. }) | Notice::Removed(run) => self.queue.withdraw(run),
        }
    }

    /// The same, and tells the other replicas.
    async fn announce(&self, notice: Notice, source: Source) {
        self.learn(&notice, source);
        if let Some(peers) = &self.peers {
            peers.tell(&notice).await;
        }
    }
}

/// Ends the job, unless it has ended or gone already, and says whether it did. Call it under the job's lock.
async fn end(
    state: &State,
    store: &JobStore,
    job: &Job,
    ending: &Ending,
    outcome: JobOutcome,
) -> Result<bool, Failure> {
    if !store.end(job, ending).await? {
        return Ok(false);
    }
    state.metrics.count_job(&job.submission.info.op, outcome);
    state.jobs.announce(Notice::Stored(job.summary().ended_by(ending)), Source::Store).await;
    state.jobs.store.remove_data(&job.run(), |piece| !piece.outlives(ending.result_nonce)).await;
    Ok(true)
}
