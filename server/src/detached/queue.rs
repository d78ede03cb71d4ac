//! Says which stored job to run next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::JobName;
use crate::failure::Failure;
use crate::tenant::Tenant;

/// A reference to a job in the store.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct QueuedJob {
    pub(super) name: JobName,
    pub(super) nonce: u64,
    pub(super) is_long: bool,
}

/// Delivers each job at least once. It may deliver one twice, or one that has ended: the store decides.
///
/// Each tenant has a lane for long jobs and one for short ones. A lane is first in, first out, and has
/// only so many deliveries out at a time, so no lane's backlog holds up another.
#[tonic::async_trait]
pub(super) trait JobQueue: Send + Sync {
    async fn push(&self, job: QueuedJob) -> Result<(), Failure>;

    /// Dropping the future loses no job.
    async fn next(&self) -> Box<dyn Delivery>;

    /// A hint that the job needs no delivery any more.
    fn withdraw(&self, job: &QueuedJob);
}

/// A job that is this server's to run, for as long as this lives.
#[tonic::async_trait]
pub(super) trait Delivery: Send + Sync {
    fn job(&self) -> &QueuedJob;

    /// The job has ended or gone.
    async fn acknowledge(self: Box<Self>);

    /// The job is to be delivered again after `delay`.
    async fn hand_back(self: Box<Self>, delay: Duration);
}

pub(super) struct MemoryQueue(Arc<Lanes>);

impl MemoryQueue {
    pub(super) fn new(workers: usize) -> Self {
        Self(Arc::new(Lanes {
            all: Mutex::default(),
            changed: Notify::new(),
            short_at_once: SHORT_PER_WORKER * workers,
        }))
    }
}

#[tonic::async_trait]
impl JobQueue for MemoryQueue {
    async fn push(&self, job: QueuedJob) -> Result<(), Failure> {
        self.0.change(&job, |lane| lane.waiting.push_back(job.clone()));
        Ok(())
    }

    async fn next(&self) -> Box<dyn Delivery> {
        loop {
            if let Some(job) = self.0.take() {
                return Box::new(MemoryDelivery { lanes: Arc::clone(&self.0), job });
            }
            self.0.changed.notified().await;
        }
    }

    fn withdraw(&self, job: &QueuedJob) {
        self.0.change(job, |lane| lane.waiting.retain(|other| other != job));
    }
}

struct MemoryDelivery {
    lanes: Arc<Lanes>,
    job: QueuedJob,
}

#[tonic::async_trait]
impl Delivery for MemoryDelivery {
    fn job(&self) -> &QueuedJob {
        &self.job
    }

    async fn acknowledge(self: Box<Self>) {}

    async fn hand_back(self: Box<Self>, delay: Duration) {
        // It keeps its place meanwhile, so that a failing store is not tried by the whole backlog.
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            self.lanes.change(&self.job, |lane| lane.waiting.push_front(self.job.clone()));
        });
    }
}

impl Drop for MemoryDelivery {
    fn drop(&mut self) {
        self.lanes.change(&self.job, |lane| lane.delivered -= 1);
    }
}

struct Lanes {
    /// In the order of their turns.
    all: Mutex<Vec<Lane>>,
    changed: Notify,
    short_at_once: usize,
}

impl Lanes {
    fn take(&self) -> Option<QueuedJob> {
        let mut lanes = self.all.lock();
        let has_room = |lane: &Lane| lane.delivered < if lane.is_long { LONG_AT_ONCE } else { self.short_at_once };
        let index = lanes.iter().position(|lane| !lane.waiting.is_empty() && has_room(lane))?;
        lanes[index..].rotate_left(1);
        let lane = lanes.last_mut()?;
        lane.delivered += 1;
        lane.waiting.pop_front()
    }

    fn change(&self, job: &QueuedJob, change: impl FnOnce(&mut Lane)) {
        let (mut lanes, tenant, is_long) = (self.all.lock(), &job.name.tenant, job.is_long);
        let index =
            lanes.iter().position(|lane| lane.tenant == *tenant && lane.is_long == is_long).unwrap_or_else(|| {
                lanes.push(Lane { tenant: tenant.clone(), is_long, waiting: VecDeque::new(), delivered: 0 });
                lanes.len() - 1
            });
        change(&mut lanes[index]);
        lanes.retain(|lane| lane.delivered > 0 || !lane.waiting.is_empty());
        self.changed.notify_one();
    }
}

struct Lane {
    tenant: Tenant,
    is_long: bool,
    waiting: VecDeque<QueuedJob>,
    delivered: usize,
}

/// One long job can use every worker. The second fills its gaps, and can overtake it.
const LONG_AT_ONCE: usize = 2;
/// Enough for small jobs to share batches.
const SHORT_PER_WORKER: usize = 8;

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::detached::JobId;

    #[tokio::test]
    async fn a_backlog_holds_up_neither_another_tenant_nor_a_short_job() {
        let queue = MemoryQueue::new(1);
        let jobs = [("a", true), ("a", true), ("a", true), ("a", true), ("a", false), ("b", true)];
        let jobs = jobs.into_iter().zip(0..).map(|((tenant, is_long), nonce)| QueuedJob {
            name: JobName { tenant: Tenant::parse(tenant).unwrap(), id: JobId::random() },
            nonce,
            is_long,
        });
        let jobs: Vec<_> = jobs.collect();
        for job in &jobs {
            queue.push(job.clone()).await.unwrap();
        }
        let mut out: Vec<_> = std::iter::from_fn(|| queue.next().now_or_never()).collect();
        assert_eq!(out.iter().map(|delivery| delivery.job().nonce).collect::<Vec<_>>(), [0, 4, 5, 1]);

        out.remove(0).hand_back(Duration::ZERO).await;
        let again = queue.next().await;
        assert_eq!(again.job().nonce, 0);
        queue.withdraw(&jobs[2]);
        again.acknowledge().await;
        assert_eq!(queue.next().await.job().nonce, 3);
    }
}
