//! Scheduling, on jobs that double numbers: real ones can be neither held still nor made to panic.

use std::sync::Barrier;
use std::time::Duration;

use super::*;

struct Doubling {
    key: Arc<u8>,
    all: Vec<u32>,
    todo: Vec<u32>,
    unfinished: usize,
    outputs: Vec<u32>,
}

fn job(key: u8, numbers: impl IntoIterator<Item = u32>) -> Doubling {
    let todo: Vec<_> = numbers.into_iter().collect();
    Doubling { key: Arc::new(key), unfinished: todo.len(), all: todo.clone(), todo, outputs: Vec::new() }
}

const PANICS_RUNNING: u32 = 666;
const PANICS_COMPLETING: u32 = 777;

impl Work for Doubling {
    type Key = u8;
    type Class = ();
    type Task = u32;
    type Done = u32;
    type Output = u32;

    fn batch_limit((): ()) -> usize {
        4
    }
    fn is_cheap((): ()) -> bool {
        false
    }
    fn is_same_key(one: &u8, other: &u8) -> bool {
        one == other
    }
    fn key(&self) -> &Arc<u8> {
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
    fn restart(&mut self) {
        *self = job(*self.key, self.all.clone());
    }
}

fn double(_key: &u8, tasks: Vec<u32>) -> Vec<u32> {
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

fn push(queue: &mut Queue<Doubling>, tenant: &str, is_brief: bool, job: Doubling) -> u64 {
    queue.push(&Tenant::parse(tenant).unwrap(), is_brief, job, Arc::default())
}

fn queue_of(jobs: impl IntoIterator<Item = Doubling>) -> Queue<Doubling> {
    let mut queue = Queue::default();
    for job in jobs {
        push(&mut queue, "a", false, job);
    }
    queue
}

/// Runs the next batch at 10 ms a task, and gives its tasks. The outputs are read at once.
fn step(queue: &mut Queue<Doubling>, is_nimble: bool) -> Vec<u32> {
    let batch = queue.take_batch(1, is_nimble).unwrap();
    let elapsed = Duration::from_millis(10) * batch.tasks.len() as u32;
    let results = catch_unwind(|| double(&batch.key, batch.tasks.clone())).ok();
    queue.complete(&batch.owners, results, elapsed);
    (0..10).for_each(|id| drop(queue.job(id).map(|job| job.update())));
    batch.tasks
}

fn submit(pool: &Pool<Doubling>, job: Doubling) -> JobHandle<Doubling> {
    pool.submit(&Tenant::default(), false, job)
}

#[test]
fn idle_workers_get_even_shares_up_to_the_batch_limit() {
    let mut queue = queue_of([job(0, 0..5)]);
    let sizes = [3, 2, 1].map(|idle| queue.take_batch(idle, true).unwrap().tasks.len());
    assert_eq!(sizes, [2, 2, 1]);
    assert!(queue.take_batch(1, true).is_none());

    let mut queue = queue_of([job(0, 0..100)]);
    assert_eq!(queue.take_batch(2, true).unwrap().tasks, [0, 1, 2, 3]);
}

#[test]
fn a_batch_joins_jobs_under_one_key_and_no_other() {
    let mut queue = queue_of([job(0, [1]), job(1, [2]), job(0, [3, 4])]);
    let batch = queue.take_batch(1, false).unwrap();
    assert_eq!(batch.tasks, [1, 3, 4]);
    assert_eq!(batch.left_ready, 1);

    // The first job is cancelled while the batch runs, and the third still gets its own results.
    queue.remove(0);
    queue.complete(&batch.owners, Some(vec![2, 6, 8]), Duration::ZERO);
    assert_eq!(queue.job(2).unwrap().update().outputs, [6, 8]);
}

#[test]
fn a_tenant_with_one_job_gets_as_much_as_one_with_eight() {
    let mut queue = Queue::default();
    for key in 0..8 {
        push(&mut queue, "many", false, job(key, 1000..9000));
    }
    // Coming late earns no more than the credit.
    (0..500).for_each(|_| drop(step(&mut queue, false)));
    push(&mut queue, "one", false, job(8, 10_000..20_000));
    let turns = (0..200).filter(|_| step(&mut queue, false)[0] >= 10_000).count();
    assert!((100..=104).contains(&turns), "{turns}");
}

#[test]
fn a_tenant_cannot_earn_turns_by_coming_and_going() {
    let mut queue = queue_of([job(0, 1000..9000)]);
    let mut short = push(&mut queue, "b", false, job(1, 0..4));
    let mut turns = 0;
    for _ in 0..200 {
        if step(&mut queue, false)[0] == 0 {
            turns += 1;
            queue.remove(short);
            short = push(&mut queue, "b", false, job(1, 0..4));
        }
    }
    assert_eq!(turns, 100);
}

#[test]
fn a_brief_job_overtakes_a_long_one_whose_batches_then_shrink_on_a_nimble_worker() {
    let mut queue = queue_of([job(0, 100..600)]);
    assert_eq!(step(&mut queue, true).len(), 4);
    push(&mut queue, "a", true, job(0, [1, 2]));
    assert_eq!(step(&mut queue, true), [1, 2]);
    assert_eq!([true, false].map(|is_nimble| step(&mut queue, is_nimble).len()), [1, 4]);
}

#[test]
fn a_job_pauses_until_its_outputs_are_taken() {
    let mut queue = queue_of([job(0, 0..100)]);
    while let Some(batch) = queue.take_batch(1, false) {
        queue.complete(&batch.owners, Some(batch.tasks), Duration::ZERO);
    }
    assert_eq!(queue.job(0).unwrap().update().outputs.len(), job::MAX_WAITING_OUTPUTS);
    assert!(queue.take_batch(1, false).is_some());
}

#[test]
fn a_panic_in_a_shared_batch_fails_only_the_job_at_fault() {
    let mut queue = queue_of([job(0, [PANICS_RUNNING]), job(0, 1..=4)]);
    let [shared, late] = [(); 2].map(|()| queue.take_batch(1, false).unwrap());
    assert_eq!(shared.tasks, [PANICS_RUNNING, 1, 2, 3]);
    queue.complete(&shared.owners, None, Duration::ZERO);
    // This result is of the run that was given up.
    queue.complete(&late.owners, Some(vec![8]), Duration::ZERO);
    assert!(queue.job(1).unwrap().update().outputs.is_empty());

    assert_eq!([step(&mut queue, false), step(&mut queue, false)], [vec![PANICS_RUNNING], vec![1, 2, 3, 4]]);
    assert!(matches!(queue.job(0).unwrap().update().outcome, Some(Outcome::Panicked)));
    assert!(matches!(queue.job(1).unwrap().update().outcome, Some(Outcome::Finished(_))));
}

#[tokio::test]
async fn one_job_runs_on_all_workers_at_once() {
    let all_running = Arc::new(Barrier::new(3));
    let pool = Pool::start(3, move || {
        let all_running = Arc::clone(&all_running);
        move |key: &u8, tasks| {
            all_running.wait();
            double(key, tasks)
        }
    })
    .unwrap();
    let outputs = finish(submit(&pool, job(0, 1..=3))).await;
    assert_eq!(outputs, Some(vec![2, 4, 6]));
    assert_eq!(pool.idle_workers(), 3);
}

#[tokio::test]
async fn a_panic_fails_its_job_and_the_worker_goes_on() {
    let pool = Pool::start(1, || double).unwrap();
    let jobs = [PANICS_RUNNING, PANICS_COMPLETING, 21];
    let [running, completing, sound] = jobs.map(|task| submit(&pool, job(0, [task])));
    assert_eq!(finish(running).await, None);
    assert_eq!(finish(completing).await, None);
    assert_eq!(finish(sound).await, Some(vec![42]));
}

#[tokio::test]
async fn a_job_without_tasks_finishes() {
    let pool = Pool::start(1, || double).unwrap();
    assert_eq!(finish(submit(&pool, job(0, []))).await, Some(vec![]));
}
