//! Decides which tasks run next, and hands their results back to their jobs.

use std::collections::VecDeque;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::work::Work;

pub(super) struct Queue<W: Work> {
    /// In the order of their turns.
    jobs: VecDeque<Job<W>>,
    next_id: u64,
}

impl<W: Work> Queue<W> {
    pub(super) fn push(&mut self, work: W, changed: Arc<Notify>) -> u64 {
        let id = self.next_id;
        self.next_id += 1;
        let mut job = Job {
            id,
            work,
            changed,
            submitted: Instant::now(),
            started: None,
            worker_time: Duration::ZERO,
            outputs: Vec::new(),
            outcome: None,
        };
        // A job may need no task at all.
        job.publish();
        self.jobs.push_back(job);
        id
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<W> {
        let index = self.jobs.iter().position(|job| job.id == id)?;
        self.jobs.remove(index).map(|job| job.work)
    }

    pub(super) fn update(&mut self, id: u64) -> Update<W::Output> {
        let job = self.job(id).expect("a job stays until its handle drops");
        Update {
            progress: job.guarded(|work| work.progress()).unwrap_or(0),
            outputs: mem::take(&mut job.outputs),
            outcome: job.outcome,
        }
    }

    /// Takes one worker's even share of the ready tasks, `idle` workers counting itself. The job whose
    /// turn it is picks the class and goes first; other jobs under its key fill the batch.
    pub(super) fn take_batch(&mut self, idle: usize) -> Option<Batch<W>> {
        for _ in 0..self.jobs.len() {
            let batch = self.take_batch_for_front(idle);
            self.jobs.rotate_left(1);
            if batch.is_some() {
                return batch;
            }
        }
        None
    }

    fn take_batch_for_front(&mut self, idle: usize) -> Option<Batch<W>> {
        let front = self.jobs.front_mut()?;
        let class = front.next_class()?;
        let key = Arc::clone(front.work.key());
        let shares_key = |job: &&mut Job<W>| Arc::ptr_eq(job.work.key(), &key);

        let ready: usize =
            (self.jobs.iter_mut().filter(shares_key)).filter_map(|job| job.guarded(|work| work.ready(class))).sum();
        let size = ready.div_ceil(idle).min(W::batch_limit(class));

        let (mut tasks, mut owners) = (Vec::with_capacity(size), Vec::new());
        for job in self.jobs.iter_mut().filter(shares_key) {
            let room = size.saturating_sub(tasks.len());
            if room == 0 {
                break;
            }
            let now = Instant::now();
            let taken = job.guarded(|work| work.take(class, room)).unwrap_or_default();
            if !taken.is_empty() {
                job.started.get_or_insert(now);
                owners.push((job.id, taken.len()));
                tasks.extend(taken);
            }
        }
        if tasks.is_empty() {
            return None;
        }
        let any_left = self.jobs.iter_mut().any(|job| job.next_class().is_some());
        Some(Batch { left_ready: ready.saturating_sub(tasks.len()).max(any_left.into()), key, tasks, owners })
    }

    /// Gives each job its part of a batch's results, or fails it if the batch panicked.
    pub(super) fn complete(&mut self, owners: &[(u64, usize)], results: Option<Vec<W::Done>>, elapsed: Duration) {
        let total: usize = owners.iter().map(|(_, count)| count).sum();
        let mut results = results.map(Vec::into_iter);
        for &(id, count) in owners {
            let own: Option<Vec<_>> = results.as_mut().map(|all| all.take(count).collect());
            // A cancelled job is gone.
            let Some(job) = self.job(id) else { continue };
            let Some(own) = own else {
                job.end(Outcome::Panicked);
                continue;
            };
            job.worker_time += elapsed.mul_f64(count as f64 / total as f64);
            job.guarded(|work| own.into_iter().for_each(|done| work.complete(done)));
            job.publish();
        }
    }

    fn job(&mut self, id: u64) -> Option<&mut Job<W>> {
        self.jobs.iter_mut().find(|job| job.id == id)
    }
}

impl<W: Work> Default for Queue<W> {
    fn default() -> Self {
        Self { jobs: VecDeque::new(), next_id: 0 }
    }
}

pub(super) struct Batch<W: Work> {
    pub(super) key: Arc<W::Key>,
    pub(super) tasks: Vec<W::Task>,
    /// Each job's id and number of tasks, in the order of `tasks`.
    pub(super) owners: Vec<(u64, usize)>,
    /// At least this many tasks are left for other workers.
    pub(super) left_ready: usize,
}

pub(crate) struct Update<Output> {
    /// Zero once the job has ended.
    pub(crate) progress: u64,
    pub(crate) outputs: Vec<Output>,
    pub(crate) outcome: Option<Outcome>,
}

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Finished(Timing),
    Panicked,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// From submission to the first task's start.
    pub(crate) queued: Duration,
    /// From the first task's start to the last output.
    pub(crate) computing: Duration,
    /// The job's share of the workers' time.
    pub(crate) worker_time: Duration,
}

struct Job<W: Work> {
    id: u64,
    work: W,
    changed: Arc<Notify>,
    submitted: Instant,
    started: Option<Instant>,
    worker_time: Duration,
    outputs: Vec<W::Output>,
    outcome: Option<Outcome>,
}

impl<W: Work> Job<W> {
    fn next_class(&mut self) -> Option<W::Class> {
        self.guarded(|work| work.next_class()).flatten()
    }

    /// Wakes the job's owner only when there is something to send, as it competes for the same cores.
    fn publish(&mut self) {
        let news = self.guarded(|work| (work.take_outputs(), work.is_finished()));
        let Some((outputs, is_finished)) = news else {
            return;
        };
        let has_outputs = !outputs.is_empty();
        self.outputs.extend(outputs);
        if is_finished {
            let started = self.started.unwrap_or(self.submitted);
            self.end(Outcome::Finished(Timing {
                queued: started - self.submitted,
                computing: started.elapsed(),
                worker_time: self.worker_time,
            }));
        } else if has_outputs {
            self.changed.notify_one();
        }
    }

    /// Calls into a job that has not ended. A panic there ends this job and spares the worker.
    fn guarded<T>(&mut self, call: impl FnOnce(&mut W) -> T) -> Option<T> {
        if self.outcome.is_some() {
            return None;
        }
        let result = catch_unwind(AssertUnwindSafe(|| call(&mut self.work))).ok();
        if result.is_none() {
            self.end(Outcome::Panicked);
        }
        result
    }

    fn end(&mut self, outcome: Outcome) {
        self.outcome.get_or_insert(outcome);
        self.changed.notify_one();
    }
}
