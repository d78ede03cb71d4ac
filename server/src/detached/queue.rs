//! Says which stored job, or shard of one, to run next.

mod memory;

use std::time::Duration;

use super::index::Summary;
use super::record::JobRun;
use crate::store::Cause;
use crate::tenant::Tenant;
pub(super) use memory::MemoryQueue;

/// Delivers each part at least once. It may deliver one twice, or one of a job that has ended: the store
/// decides.
///
/// Each tenant has its own [`Lane`]s. A lane is first in, first out, and has only so many deliveries out
/// to a server at a time, so no lane's backlog holds up another.
#[tonic::async_trait]
pub(super) trait JobQueue: Send + Sync {
    /// Passes over those that it holds already.
    async fn push(&self, parts: Vec<Part>) -> Result<(), Cause>;

    /// Whether any part of the job waits or has been delivered and not acknowledged.
    async fn holds(&self, run: &JobRun, lane: Lane) -> Result<bool, Cause>;

    /// Dropping the future loses nothing.
    async fn next(&self) -> Box<dyn Delivery>;

    /// Says that another server may have pushed to this lane. It is repeated while the lane has jobs.
    fn attend(&self, _tenant: &Tenant, _lane: Lane) {}

    /// A hint that the job needs no delivery any more.
    fn withdraw(&self, _run: &JobRun) {}
}

/// A part that is this server's to run, for as long as this lives.
#[tonic::async_trait]
pub(super) trait Delivery: Send + Sync {
    fn part(&self) -> &Part;

    /// The part is done, or its job has ended or gone.
    async fn acknowledge(self: Box<Self>);

    /// The part is to be delivered again.
    async fn hand_back(self: Box<Self>);

    /// An earlier delivery of the part is still running. It is to come again only if that one dies.
    fn leave(self: Box<Self>);
}

/// Names a job in the store, or one shard of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Part {
    pub(super) run: JobRun,
    pub(super) lane: Lane,
    /// 0 for a whole job.
    pub(super) index: u32,
}

impl Part {
    pub(super) fn all_of(job: &Summary) -> impl Iterator<Item = Self> {
        (0..job.parts).map(|index| Self { run: job.run.clone(), lane: job.lane, index })
    }
}

/// Sent between replicas, so a number keeps its meaning for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, prost::Enumeration)]
#[repr(i32)]
pub(super) enum Lane {
    Short = 0,
    Long = 1,
    Shards = 2,
}

impl Lane {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Short => "short",
            Self::Long => "long",
            Self::Shards => "shards",
        }
    }

    /// What a server takes, no other can, so it takes only what keeps its workers busy.
    pub(super) fn at_once(self, workers: usize) -> usize {
        match self {
            // Enough for small jobs to share batches.
            Self::Short => 4 * workers,
            // One can use every worker. The second fills its gaps, and can overtake it.
            Self::Long => 2,
            Self::Shards => workers.min(16),
        }
    }
}

/// How long a part that failed keeps its place, so that a failing store is not tried by the whole backlog.
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(3);
