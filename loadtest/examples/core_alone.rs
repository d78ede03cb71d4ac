//! Prints how many `u8` additions a second `fbs-core` does with no server: the yardstick for one.
//!
//! Each thread runs its own group of jobs in step, so that it shares nothing and its batches are full.
//! Planning, encryption and checking are outside the clock.
//!
//! ```sh
//! cargo run --release --example core_alone -- THREADS JOBS_A_GROUP SECONDS
//! ```

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use fbs_core::{
    Backend, Ciphertext, Evaluator, Execution, ExpandedKey, Method, Operation, Params, Plan, Program, SecretKey,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = env::args().skip(1).map(|text| text.parse()).collect::<Result<Vec<usize>, _>>()?;
    let [threads, group, seconds] = arguments[..] else { return Err("expected THREADS JOBS_A_GROUP SECONDS".into()) };
    let secret = SecretKey::generate(Params::DEFAULT);
    let key = Arc::new(secret.evaluation_key(|_, _| {}).expand());
    let inputs = vec![secret.encrypt("u8".parse()?, &[200])?, secret.encrypt("u8".parse()?, &[99])?];
    let shapes = [inputs[0].shape(), inputs[1].shape()];
    let plan = Arc::new(Plan::new(&Program::step(Operation::Add, Method::Auto), &shapes, Params::DEFAULT, 1)?);

    let work = || {
        let (mut evaluator, mut finished, start) = (Evaluator::new(Backend::best()), Vec::new(), Instant::now());
        while start.elapsed() < Duration::from_secs(seconds as u64) {
            let job = |_| Execution::new(Arc::clone(&plan), Arc::clone(&key), inputs.clone()).unwrap();
            let mut jobs: Vec<_> = (0..group).map(job).collect();
            run_in_step(&mut evaluator, &key, &mut jobs);
            finished.extend(jobs.iter_mut().flat_map(Execution::take_chunks));
        }
        (start.elapsed(), finished)
    };
    let runs: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    let mut rate = 0.0;
    for (elapsed, finished) in runs {
        rate += finished.len() as f64 / elapsed.as_secs_f64();
        for (_, chunk) in finished {
            assert_eq!(secret.decrypt(&Ciphertext::from_chunks(vec![chunk])?)?, [43]);
        }
    }
    println!("{rate:.2}");
    Ok(())
}

fn run_in_step(evaluator: &mut Evaluator, key: &ExpandedKey, jobs: &mut [Execution]) {
    while let Some(class) = jobs.iter().find_map(Execution::next_class) {
        let (mut owners, mut tasks) = (Vec::new(), Vec::new());
        for (owner, job) in jobs.iter_mut().enumerate() {
            tasks.extend(job.take(class, usize::MAX));
            owners.resize(tasks.len(), owner);
        }
        let (mut tasks, batch) = (tasks.into_iter(), class.batch_limit());
        for owners in owners.chunks(batch) {
            let done = evaluator.run(key, tasks.by_ref().take(batch).collect());
            owners.iter().zip(done).for_each(|(&owner, done)| jobs[owner].complete(done));
        }
    }
}
