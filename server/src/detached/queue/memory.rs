//! The queue of a server that runs alone.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Delivery, JobQueue, Lane, Part, RETRY_PAUSE};
use crate::detached::record::JobRun;
use crate::store::Cause;
use crate::tenant::Tenant;

pub(crate) struct MemoryQueue(Arc<Shared>);

impl MemoryQueue {
    pub(crate) fn new(workers: usize) -> Self {
        Self(Arc::new(Shared { lines: Mutex::default(), changed: Notify::new(), workers }))
    }
}

#[tonic::async_trait]
impl JobQueue for MemoryQueue {
    async fn push(&self, parts: Vec<Part>) -> Result<(), Cause> {
        for part in parts {
            self.0.change(&part.run.name.tenant, part.lane, |line| {
                if line.held.entry(part.run.clone()).or_default().insert(part.index) {
                    line.waiting.push_back(part.clone());
                }
            });
        }
        Ok(())
    }

    async fn holds(&self, run: &JobRun, _lane: Lane) -> Result<bool, Cause> {
        Ok(self.0.lines.lock().iter().any(|line| line.held.contains_key(run)))
    }

    async fn next(&self) -> Box<dyn Delivery> {
        loop {
            if let Some(part) = self.0.take() {
                return Box::new(MemoryDelivery { shared: Arc::clone(&self.0), part, is_done: false });
            }
            self.0.changed.notified().await;
        }
    }

    fn withdraw(&self, run: &JobRun) {
        for line in self.0.lines.lock().iter_mut() {
            if line.held.remove(run).is_some() {
                line.waiting.retain(|part| part.run != *run);
            }
        }
    }
}

struct MemoryDelivery {
    shared: Arc<Shared>,
    part: Part,
    is_done: bool,
}

#[tonic::async_trait]
impl Delivery for MemoryDelivery {
    fn part(&self) -> &Part {
        &self.part
    }

    async fn acknowledge(mut self: Box<Self>) {
        self.is_done = true;
    }

    async fn hand_back(self: Box<Self>) {}

    fn leave(self: Box<Self>) {
        tokio::spawn(async move {
            tokio::time::sleep(RETRY_PAUSE).await;
            drop(self);
        });
    }
}

impl Drop for MemoryDelivery {
    fn drop(&mut self) {
        let part = &self.part;
        self.shared.change(&part.run.name.tenant, part.lane, |line| {
            line.delivered -= 1;
            let Some(held) = line.held.get_mut(&part.run) else { return };
            if !self.is_done {
                line.waiting.push_front(part.clone());
            } else if held.remove(&part.index) && held.is_empty() {
                line.held.remove(&part.run);
            }
        });
    }
}

struct Shared {
    /// In the order of their turns.
    lines: Mutex<Vec<Line>>,
    changed: Notify,
    workers: usize,
}

impl Shared {
    fn take(&self) -> Option<Part> {
        let mut lines = self.lines.lock();
        let can_deliver = |line: &Line| !line.waiting.is_empty() && line.delivered < line.lane.at_once(self.workers);
        let index = lines.iter().position(can_deliver)?;
        lines[index..].rotate_left(1);
        let line = lines.last_mut()?;
        line.delivered += 1;
        line.waiting.pop_front()
    }

    fn change(&self, tenant: &Tenant, lane: Lane, change: impl FnOnce(&mut Line)) {
        let mut lines = self.lines.lock();
        let index = lines.iter().position(|line| line.tenant == *tenant && line.lane == lane).unwrap_or_else(|| {
            let (waiting, held) = Default::default();
            lines.push(Line { tenant: tenant.clone(), lane, waiting, held, delivered: 0 });
            lines.len() - 1
        });
        change(&mut lines[index]);
        lines.retain(|line| line.delivered > 0 || !line.waiting.is_empty());
        self.changed.notify_one();
    }
}

/// One lane of one tenant.
struct Line {
    tenant: Tenant,
    lane: Lane,
    waiting: VecDeque<Part>,
    /// The parts that wait or have been delivered.
    held: HashMap<JobRun, HashSet<u32>>,
    delivered: usize,
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::detached::{JobId, JobName};

    #[tokio::test]
    async fn a_backlog_holds_up_neither_another_tenant_nor_a_short_job() {
        let (queue, long) = (MemoryQueue::new(1), Lane::Long);
        let parts = [("a", long), ("a", long), ("a", long), ("a", long), ("a", Lane::Short), ("b", long)];
        let parts = parts.into_iter().zip(0..).map(|((tenant, lane), nonce)| {
            let name = JobName { tenant: Tenant::parse(tenant).unwrap(), id: JobId::random() };
            Part { run: JobRun { name, nonce }, lane, index: 0 }
        });
        let parts: Vec<_> = parts.collect();
        queue.push([parts.clone(), parts.clone()].concat()).await.unwrap();
        let mut out: Vec<_> = std::iter::from_fn(|| queue.next().now_or_never()).collect();
        assert_eq!(out.iter().map(|delivery| delivery.part().run.nonce).collect::<Vec<_>>(), [0, 4, 5, 1]);

        out.remove(0).hand_back().await;
        let again = queue.next().await;
        assert_eq!(again.part().run.nonce, 0);
        queue.withdraw(&parts[2].run);
        assert!(queue.holds(&parts[0].run, long).await.unwrap());
        again.acknowledge().await;
        assert!(!queue.holds(&parts[0].run, long).await.unwrap());
        assert_eq!(queue.next().await.part().run.nonce, 3);
    }
}
