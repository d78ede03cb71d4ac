//! Detached jobs on one server.

use std::fs;

use fbs_client::{JobState, Method, Operation, Params, Program, Reason};
use futures_util::future::join_all;

use crate::fixture::*;

#[tokio::test]
async fn an_idempotency_key_gives_one_job_until_that_expires() {
    let site = Site::new();
    let server = site.serve("");
    let (client, job) = (server.client_with_key().await, KEYS.add(2));
    let submit = async |client, job: &Job| {
        fbs_client::Client::submit(client, &job.program, &job.inputs).idempotency_key("k").await
    };
    let all: Vec<_> = join_all([(); 6].map(|()| submit(&client, &job))).await.into_iter().map(Result::unwrap).collect();
    assert!(all.iter().all(|one| one.job.id == all[0].job.id) && all.iter().filter(|one| !one.existed).count() == 1);
    assert_refused(submit(&client, &KEYS.add(3)).await, Reason::IdempotencyConflict, &all[0].job.id.to_string());
    job.check(&client, &all[0].job).await;
    assert_eq!(server.metric("fbs_stored_jobs"), 1.0);
    drop(server);

    let server = site.serve("--job-retention 1s");
    let client = server.client().await;
    eventually("its data is gone", async || site.files("store/job-data").is_empty()).await;
    assert_refused(client.job(all[0].job.id).await, Reason::UnknownJob, "removed");
    assert_eq!(server.metric("fbs_stored_job_bytes"), 0.0);
    assert!(!submit(&client, &KEYS.add(3)).await.unwrap().existed);
}

#[tokio::test]
async fn shards_that_are_done_survive_a_kill_and_make_one_result() {
    let site = Site::new();
    let server = site.serve("");
    // Its vector has two chunks, and one shard has part of each.
    let (client, job) = (server.client_with_key().await, KEYS.add(600));
    let submitted = job.submit(&client).await.unwrap();
    let is_halfway = async || client.job(submitted.id).await.unwrap().progress.done * 2 > submitted.progress.total;
    eventually("the job is halfway", is_halfway).await;
    drop(server);

    let server = site.serve("");
    let client = server.client().await;
    job.check(&client, &submitted).await;
    let rotations = client.job(submitted.id).await.unwrap().stats.unwrap().rotations;
    assert!(server.metric("fbs_rotations_total") < rotations as f64 * 0.6);
    eventually("only its ending and result are left", async || site.files("store/job-data").len() == 2).await;
}

#[tokio::test]
async fn each_shard_reads_the_whole_of_an_encrypted_table() {
    let site = Site::new();
    let server = site.serve("");
    let (table, values): (Vec<_>, Vec<_>) = ((0..256).map(|x| x * x % 251).collect(), (0..36).map(|x| x * 7).collect());
    let job = Job {
        keys: &KEYS,
        program: Program::step(Operation::EncryptedLut, Method::Auto),
        inputs: vec![KEYS.encrypt("u8", &values), KEYS.encrypt("u8", &table)],
        expected: values.iter().map(|&x| table[x as usize]).collect(),
    };
    let client = server.client_with_key().await;
    job.check(&client, &job.submit(&client).await.unwrap()).await;
    assert!(server.metric("fbs_shards_total") > 1.0);
}

#[tokio::test]
async fn a_drain_costs_no_attempt_and_a_job_that_crashes_keep_cutting_short_ends_with_a_reason() {
    let (site, flags) = (Site::new(), "--max-job-attempts 2");
    let mut server = site.serve(flags);
    let job = KEYS.endless().submit(&server.client_with_key().await).await.unwrap();
    for (signal, attempts) in [("TERM", 1), ("TERM", 1), ("KILL", 1), ("KILL", 2)] {
        assert_eq!(await_state(&server.client().await, &job, JobState::Running).await.attempts, attempts);
        server.process.signal(signal);
        assert_eq!(server.process.wait().success(), signal == "TERM");
        server = site.serve(flags);
    }
    let error = await_state(&server.client().await, &job, JobState::Failed).await.error.unwrap();
    assert!(error.message.contains("limit of 2 attempts"), "{error:?}");
}

#[tokio::test]
async fn a_job_whose_key_or_data_is_lost_says_so_and_the_rest_go_on() {
    let site = Site::new();
    let server = site.serve("");
    let (client, small) = (server.client_with_key().await, KEYS.add(1));
    let [no_record, no_result] = [small.submit(&client).await.unwrap(), small.submit(&client).await.unwrap()];
    small.check(&client, &no_record).await;
    small.check(&client, &no_result).await;
    let [no_input, no_key] =
        [KEYS.endless().submit(&client).await.unwrap(), KEYS.endless().submit(&client).await.unwrap()];
    drop(server);
    for (job, name) in [(&no_record, "/jobs/"), (&no_result, "/result-"), (&no_input, "/request")] {
        let is_it = |path: &&str| path.contains(&job.id.to_string()) && path.contains(name);
        let files = site.files("store");
        let path = files.iter().filter_map(|path| path.to_str()).find(is_it).unwrap();
        let mut bytes = fs::read(path).unwrap();
        *bytes.iter_mut().nth_back(30).unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
    }

    let server = site.serve("");
    let client = server.client().await;
    assert_refused(client.job(no_record.id).await, Reason::StoredJobDamaged, "damaged");
    assert_refused(client.wait_job(&no_result).await, Reason::StoredJobDamaged, "damaged");
    assert_eq!(await_state(&client, &no_input, JobState::Failed).await.error.unwrap().reason, Reason::StoredJobDamaged);
    assert_eq!(client.list_jobs().await.unwrap().len(), 4);
    client.delete_job(no_record.id).await.unwrap();
    small.check(&client, &small.submit(&client).await.unwrap()).await;
    assert!(server.metric(r#"fbs_failures_total{reason="stored_job_damaged"}"#) >= 3.0);
    client.delete_key(KEYS.secret.id(), Params::DEFAULT).await.unwrap();
    drop(server);

    let server = site.serve("");
    assert_eq!(
        await_state(&server.client().await, &no_key, JobState::Failed).await.error.unwrap().reason,
        Reason::UnknownKey
    );
}
