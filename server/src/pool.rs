//! The compute threads. They take ready tasks, not whole jobs: one job spreads over all of them, tasks
//! under one key run as a batch, and a short job overtakes a long one. Nothing waits for a batch to fill.

mod job;
mod queue;
#[cfg(test)]
mod tests;
mod work;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Notify;

use crate::tenant::Tenant;
pub(crate) use job::{Outcome, Update};
use queue::Queue;
pub(crate) use work::Work;

pub(crate) struct Pool<W: Work> {
    shared: Arc<Shared<W>>,
}

impl<W: Work> Pool<W> {
    /// Starts the threads. Each gets its own runner, which turns a batch of tasks into their results.
    pub(crate) fn start<R>(workers: usize, new_runner: impl Fn() -> R + Clone + Send + 'static) -> io::Result<Self>
    where
        R: FnMut(&W::Key, Vec<W::Task>) -> Vec<W::Done>,
    {
        let pool = Self {
            shared: Arc::new(Shared {
                state: Mutex::new(State { queue: Queue::default(), busy: 0, stopping: false }),
                work_ready: Condvar::new(),
                workers,
            }),
        };
        for index in 0..workers {
            let (shared, new_runner) = (Arc::clone(&pool.shared), new_runner.clone());
            let is_nimble = index % WORKERS_PER_NIMBLE == 0;
            thread::Builder::new()
                .name(format!("fbs-worker-{index}"))
                .spawn(move || shared.serve(is_nimble, new_runner))?;
        }
        Ok(pool)
    }

    pub(crate) fn submit(&self, tenant: &Tenant, is_brief: bool, work: W) -> JobHandle<W> {
        let changed = Arc::new(Notify::new());
        let id = self.shared.state.lock().queue.push(tenant, is_brief, work, Arc::clone(&changed));
        self.shared.work_ready.notify_one();
        JobHandle { shared: Arc::clone(&self.shared), id, changed }
    }

    pub(crate) fn busy_workers(&self) -> usize {
        self.shared.state.lock().busy
    }

    pub(crate) fn idle_workers(&self) -> usize {
        self.shared.workers - self.busy_workers()
    }
}

impl<W: Work> Drop for Pool<W> {
    fn drop(&mut self) {
        self.shared.state.lock().stopping = true;
        self.shared.work_ready.notify_all();
    }
}

/// A job in the pool. Dropping it cancels what is left of the job.
pub(crate) struct JobHandle<W: Work> {
    shared: Arc<Shared<W>>,
    id: u64,
    changed: Arc<Notify>,
}

impl<W: Work> JobHandle<W> {
    /// Waits until the job has new outputs or has ended.
    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    /// How far the job is, with the outputs made since the last call.
    pub(crate) fn update(&self) -> Update<W::Output> {
        let mut state = self.shared.state.lock();
        let job = state.queue.job(self.id).expect("a job stays until its handle drops");
        if job.is_paused() {
            self.shared.work_ready.notify_one();
        }
        job.update()
    }
}

impl<W: Work> Drop for JobHandle<W> {
    fn drop(&mut self) {
        let job = self.shared.state.lock().queue.remove(self.id);
        // Its memory is freed after the lock is released.
        drop(job);
    }
}

struct Shared<W: Work> {
    state: Mutex<State<W>>,
    work_ready: Condvar,
    workers: usize,
}

struct State<W: Work> {
    queue: Queue<W>,
    busy: usize,
    stopping: bool,
}

impl<W: Work> Shared<W> {
    fn serve<R>(&self, is_nimble: bool, new_runner: impl Fn() -> R)
    where
        R: FnMut(&W::Key, Vec<W::Task>) -> Vec<W::Done>,
    {
        let mut runner = new_runner();
        let mut state = self.state.lock();
        while !state.stopping {
            let idle = self.workers - state.busy;
            let Some(batch) = state.queue.take_batch(idle, is_nimble) else {
                self.work_ready.wait(&mut state);
                continue;
            };
            state.busy += 1;
            for _ in 0..batch.left_ready.min(idle - 1) {
                self.work_ready.notify_one();
            }
            let (key, tasks) = (batch.key, batch.tasks);
            let (results, elapsed) = MutexGuard::unlocked(&mut state, || {
                let start = Instant::now();
                let results = catch_unwind(AssertUnwindSafe(|| runner(&key, tasks))).ok();
                if results.is_none() {
                    // The panic may have left the scratch space in any state.
                    runner = new_runner();
                }
                drop(key);
                (results, start.elapsed())
            });
            state.busy -= 1;
            state.queue.complete(&batch.owners, results, elapsed);
        }
    }
}

const WORKERS_PER_NIMBLE: usize = 4;
