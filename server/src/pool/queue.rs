//! Decides which tasks run next, and hands their results back to their jobs.
//!
//! This is start-time fair queueing on two levels. Tenants, and each tenant's jobs, are charged the
//! worker time that they use, and the one charged least goes next. A clock follows those that are
//! served, and a newcomer starts from it, so nobody saves up a turn while idle.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::job::Job;
use super::work::Work;
use crate::tenant::Tenant;

pub(super) struct Queue<W: Work> {
    shares: Vec<Share<W>>,
    clock: Duration,
    next_id: u64,
    last_brief: Option<Instant>,
}

impl<W: Work> Queue<W> {
    pub(super) fn push(&mut self, tenant: &Tenant, is_brief: bool, work: W, changed: Arc<Notify>) -> u64 {
        let (id, floor) = (self.next_id, self.floor());
        self.next_id += 1;
        if is_brief {
            self.last_brief = Some(Instant::now());
        }
        // An idle tenant is remembered while it owes time.
        self.shares.retain(|share| !share.jobs.is_empty() || share.served > floor);
        let index = self.shares.iter().position(|share| share.tenant == *tenant).unwrap_or_else(|| {
            self.shares.push(Share { tenant: tenant.clone(), served: floor, clock: Duration::ZERO, jobs: Vec::new() });
            self.shares.len() - 1
        });
        let share = &mut self.shares[index];
        share.jobs.push(Job::new(id, work, is_brief, share.clock, changed));
        id
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Job<W>> {
        self.shares.iter_mut().find_map(|share| {
            let index = share.jobs.iter().position(|job| job.id == id)?;
            Some(share.jobs.remove(index))
        })
    }

    pub(super) fn job(&mut self, id: u64) -> Option<&mut Job<W>> {
        self.shares.iter_mut().flat_map(|share| &mut share.jobs).find(|job| job.id == id)
    }

    /// Takes one worker's even share of the ready tasks, `idle` workers counting itself. While brief
    /// jobs are about, a nimble worker takes little from the others, so that it is soon free again.
    pub(super) fn take_batch(&mut self, idle: usize, is_nimble: bool) -> Option<Batch<W>> {
        let floor = self.floor();
        self.shares.iter_mut().for_each(|share| share.served = share.served.max(floor));
        self.shares.sort_by_key(|share| share.served);
        let expects_brief = is_nimble && self.last_brief.is_some_and(|time| time.elapsed() < BRIEF_MEMORY);
        let (served, mut batch) =
            self.shares.iter_mut().find_map(|share| Some((share.served, share.take_batch(idle, expects_brief)?)))?;
        self.clock = self.clock.max(served);
        let mut jobs = self.shares.iter_mut().flat_map(|share| &mut share.jobs);
        batch.left_ready = batch.left_ready.max(jobs.any(|job| job.next_class().is_some()).into());
        Some(batch)
    }

    /// Gives each job its part of a batch's results, or none if the batch panicked.
    pub(super) fn complete(&mut self, owners: &Owners, results: Option<Vec<W::Done>>, elapsed: Duration) {
        let Some(share) = self.shares.iter_mut().find(|share| share.tenant == owners.tenant) else { return };
        share.served += elapsed;
        let total: usize = owners.jobs.iter().map(|owner| owner.tasks).sum();
        let mut results = results.map(Vec::into_iter);
        for owner in &owners.jobs {
            let own: Option<Vec<_>> = results.as_mut().map(|all| all.take(owner.tasks).collect());
            // A cancelled job is gone, and one that began again has no use for these.
            let job = share.jobs.iter_mut().find(|job| job.id == owner.id && job.is_suspect == owner.is_suspect);
            match (job, own) {
                (Some(job), Some(own)) => job.complete(own, elapsed.mul_f64(owner.tasks as f64 / total as f64)),
                (Some(job), None) => job.lose_batch(owners.jobs.len() > 1),
                (None, _) => {}
            }
        }
    }

    fn floor(&self) -> Duration {
        self.clock - MAX_CREDIT
    }
}

impl<W: Work> Default for Queue<W> {
    fn default() -> Self {
        Self { shares: Vec::new(), clock: MAX_CREDIT, next_id: 0, last_brief: None }
    }
}

/// One tenant's jobs.
struct Share<W: Work> {
    tenant: Tenant,
    served: Duration,
    clock: Duration,
    jobs: Vec<Job<W>>,
}

impl<W: Work> Share<W> {
    /// The job whose turn it is picks the class and goes first, and others under its key fill the batch.
    /// Brief jobs keep to themselves: in a long job's batch, each of their steps would take as long as it.
    fn take_batch(&mut self, idle: usize, expects_brief: bool) -> Option<Batch<W>> {
        let floor = self.clock.saturating_sub(MAX_CREDIT);
        self.jobs.iter_mut().for_each(|job| job.served = job.served.max(floor));
        self.jobs.sort_by_key(|job| job.served);
        let (at, mut class) = self.jobs.iter_mut().enumerate().find_map(|(at, job)| Some((at, job.next_class()?)))?;
        let first = &self.jobs[at];
        self.clock = self.clock.max(first.served);

        let (key, id, is_brief, is_suspect) =
            (Arc::clone(first.work.key()), first.id, first.is_brief, first.is_suspect);
        let may_join = |job: &Job<W>| {
            !is_suspect && !job.is_suspect && job.is_brief == is_brief && W::is_same_key(job.work.key(), &key)
        };
        let mut group: Vec<_> = self.jobs[at..].iter_mut().filter(|job| job.id == id || may_join(job)).collect();
        let count = |group: &mut [&mut Job<W>], class| group.iter_mut().map(|job| job.ready(class)).sum::<usize>();
        if is_brief && !W::is_cheap(class) && count(&mut group, class) < W::batch_limit(class) {
            // A moment's preparation lets more of them join the costly batch.
            class =
                group.iter_mut().filter_map(|job| job.next_class()).find(|&next| W::is_cheap(next)).unwrap_or(class);
        }

        let ready = count(&mut group, class);
        let limit = W::batch_limit(class).div_ceil(if expects_brief && !is_brief { NIMBLE_DIVISOR } else { 1 });
        let size = ready.div_ceil(idle).min(limit);
        let (mut tasks, mut jobs) = (Vec::with_capacity(size), Vec::new());
        for job in group {
            if tasks.len() == size {
                break;
            }
            let taken = job.take(class, size - tasks.len());
            if !taken.is_empty() {
                jobs.push(Owner { id: job.id, is_suspect: job.is_suspect, tasks: taken.len() });
                tasks.extend(taken);
            }
        }
        let owners = Owners { tenant: self.tenant.clone(), jobs };
        Some(Batch { left_ready: ready.saturating_sub(tasks.len()), key, tasks, owners })
    }
}

pub(super) struct Batch<W: Work> {
    pub(super) key: Arc<W::Key>,
    pub(super) tasks: Vec<W::Task>,
    pub(super) owners: Owners,
    /// At least this many tasks are left for other workers.
    pub(super) left_ready: usize,
}

pub(super) struct Owners {
    tenant: Tenant,
    /// In the order of the batch's tasks.
    jobs: Vec<Owner>,
}

struct Owner {
    id: u64,
    is_suspect: bool,
    tasks: usize,
}

/// How far behind the clock one may be. A tenant that was idle runs a job this long without yielding.
const MAX_CREDIT: Duration = Duration::from_millis(250);
const BRIEF_MEMORY: Duration = Duration::from_secs(5);
const NIMBLE_DIVISOR: usize = 4;
