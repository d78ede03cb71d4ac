//! One job in the pool, fenced so that its panics are its own.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::work::Work;

pub(super) struct Job<W: Work> {
    pub(super) id: u64,
    pub(super) work: W,
    pub(super) is_brief: bool,
    /// It was in a batch that panicked, has begun again, and shares no more batches.
    pub(super) is_suspect: bool,
    /// Its place among its tenant's jobs: the least goes next.
    pub(super) served: Duration,
    changed: Arc<Notify>,
    submitted: Instant,
    started: Option<Instant>,
    worker_time: Duration,
    outputs: Vec<W::Output>,
    outcome: Option<Outcome>,
}

impl<W: Work> Job<W> {
    pub(super) fn new(id: u64, work: W, is_brief: bool, served: Duration, changed: Arc<Notify>) -> Self {
        let mut job = Self {
            id,
            work,
            is_brief,
            is_suspect: false,
            served,
            changed,
            submitted: Instant::now(),
            started: None,
            worker_time: Duration::ZERO,
            outputs: Vec::new(),
            outcome: None,
        };
        // A job may need no task at all.
        job.publish();
        job
    }

    /// Whether it waits for its owner to take its outputs.
    pub(super) fn is_paused(&self) -> bool {
        self.outputs.len() >= MAX_WAITING_OUTPUTS
    }

    pub(super) fn next_class(&mut self) -> Option<W::Class> {
        if self.is_paused() { None } else { self.guarded(|work| work.next_class()).flatten() }
    }

    pub(super) fn ready(&mut self, class: W::Class) -> usize {
        if self.is_paused() { 0 } else { self.guarded(|work| work.ready(class)).unwrap_or(0) }
    }

    pub(super) fn take(&mut self, class: W::Class, max: usize) -> Vec<W::Task> {
        if self.ready(class) == 0 {
            return Vec::new();
        }
        self.started.get_or_insert_with(Instant::now);
        self.guarded(|work| work.take(class, max)).unwrap_or_default()
    }

    pub(super) fn complete(&mut self, results: Vec<W::Done>, worker_time: Duration) {
        self.worker_time += worker_time;
        self.served += worker_time;
        self.guarded(|work| results.into_iter().for_each(|done| work.complete(done)));
        self.publish();
    }

    /// The batch's tasks are lost, and if it was shared nobody knows whose panicked. Each of its jobs
    /// then begins again by itself, so that only the one at fault fails.
    pub(super) fn lose_batch(&mut self, was_shared: bool) {
        if was_shared {
            self.is_suspect = true;
            self.guarded(W::restart);
        } else {
            self.end(Outcome::Panicked);
        }
    }

    pub(super) fn update(&mut self) -> Update<W::Output> {
        Update {
            progress: self.guarded(|work| work.progress()).unwrap_or(0),
            outputs: mem::take(&mut self.outputs),
            outcome: self.outcome,
        }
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

pub(super) const MAX_WAITING_OUTPUTS: usize = 32;
