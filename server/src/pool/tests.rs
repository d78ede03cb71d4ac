//! Scheduling, on jobs that double numbers: real ones can be neither held still nor made to panic.

use std::sync::Barrier;
use std::time::Duration;

use super::*;

struct Doubling {
    key: Arc<()>,
    todo: Vec<u32>,
    unfinished: usize,
    outputs: Vec<u32>,
}

fn job(key: &Arc<()>, numbers: impl IntoIterator<Item = u32>) -> Doubling {
    let todo: Vec<_> = numbers.into_iter().collect();
    Doubling { key: Arc::clone(key), unfinished: todo.len(), todo, outputs: Vec::new() }
}

const PANICS_RUNNING: u32 = 666;
const PANICS_COMPLETING: u32 = 777;

impl Work for Doubling {
    type Key = ();
    type Class = ();
    type Task = u32;
    type Done = u32;
    type Output = u32;

    fn batch_limit((): ()) -> usize {
        4
    }
    fn key(&self) -> &Arc<()> {
        &self.key
    }
    fn next_class(&self) -> Option<()> {
        (!self.todo.is_empty()).then_some(())
    }
    fn ready(&self, (): ()) -> usize {
        self.todo.len()
    }
    fn take(&mut self, (): (), max: usize) -> Vec<u32> {
        self.todo.drain(..max.min(self.todo.len())).collect()
    }
    fn complete(&mut self, done: u32) {
        assert_ne!(done, 2 * PANICS_COMPLETING);
        self.outputs.push(done);
        self.unfinished -= 1;
    }
    fn take_outputs(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.outputs)
    }
    fn progress(&self) -> u64 {
        0
    }
    fn is_finished(&self) -> bool {
        self.unfinished == 0
    }
}

fn double((): &(), tasks: Vec<u32>) -> Vec<u32> {
    assert!(!tasks.contains(&PANICS_RUNNING));
    tasks.into_iter().map(|task| 2 * task).collect()
}

/// The job's sorted outputs, or `None` if it panicked.
async fn finish(job: JobHandle<Doubling>) -> Option<Vec<u32>> {
    let mut outputs = Vec::new();
    loop {
        job.changed().await;
        let update = job.update();
        outputs.extend(update.outputs);
        outputs.sort_unstable();
        match update.outcome {
            Some(Outcome::Finished(_)) => return Some(outputs),
            Some(Outcome::Panicked) => return None,
            None => {}
        }
    }
}

fn queue_of(jobs: impl IntoIterator<Item = Doubling>) -> Queue<Doubling> {
    let mut queue = Queue::default();
    for job in jobs {
        queue.push(job, Arc::default());
    }
    queue
}

#[test]
fn idle_workers_get_even_shares_up_to_the_batch_limit() {
    let mut queue = queue_of([job(&Arc::new(()), 0..5)]);
    let sizes = [3, 2, 1].map(|idle| queue.take_batch(idle).unwrap().tasks.len());
    assert_eq!(sizes, [2, 2, 1]);
    assert!(queue.take_batch(1).is_none());

    let mut queue = queue_of([job(&Arc::new(()), 0..100)]);
    assert_eq!(queue.take_batch(2).unwrap().tasks, [0, 1, 2, 3]);
}

#[test]
fn a_batch_joins_jobs_under_one_key_and_no_other() {
    let (key, other) = (Arc::new(()), Arc::new(()));
    let mut queue = queue_of([job(&key, [1]), job(&other, [2]), job(&key, [3, 4])]);
    let batch = queue.take_batch(1).unwrap();
    assert_eq!(batch.tasks, [1, 3, 4]);
    assert_eq!(batch.left_ready, 1);

    // The first job is cancelled while the batch runs, and the third still gets its own results.
    queue.remove(0);
    queue.complete(&batch.owners, Some(vec![2, 6, 8]), Duration::ZERO);
    assert_eq!(queue.update(2).outputs, [6, 8]);
}

#[test]
fn jobs_take_turns() {
    let key = Arc::new(());
    let mut queue = queue_of([job(&key, 0..100), job(&key, 100..105)]);
    let firsts = [(); 5].map(|()| queue.take_batch(1).unwrap().tasks[0]);
    assert_eq!(firsts, [0, 100, 4, 104, 11]);
}

#[tokio::test]
async fn one_job_runs_on_all_workers_at_once() {
    let all_running = Arc::new(Barrier::new(3));
    let pool = Pool::start(3, move || {
        let all_running = Arc::clone(&all_running);
        move |key: &(), tasks| {
            all_running.wait();
            double(key, tasks)
        }
    })
    .unwrap();
    let outputs = finish(pool.submit(job(&Arc::new(()), 1..=3))).await;
    assert_eq!(outputs, Some(vec![2, 4, 6]));
    assert_eq!(pool.idle_workers(), 3);
}

#[tokio::test]
async fn a_panic_fails_its_job_and_the_worker_goes_on() {
    let pool = Pool::start(1, || double).unwrap();
    let jobs = [PANICS_RUNNING, PANICS_COMPLETING, 21];
    let [running, completing, sound] = jobs.map(|task| pool.submit(job(&Arc::new(()), [task])));
    assert_eq!(finish(running).await, None);
    assert_eq!(finish(completing).await, None);
    assert_eq!(finish(sound).await, Some(vec![42]));
}

#[tokio::test]
async fn a_job_without_tasks_finishes() {
    let pool = Pool::start(1, || double).unwrap();
    assert_eq!(finish(pool.submit(job(&Arc::new(()), []))).await, Some(vec![]));
}
