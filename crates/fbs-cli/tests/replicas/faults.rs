//! Every acknowledged job ends with its one right result, whatever fails.

use std::fs;

use fbs_client::{JobState, Reason};

use crate::fixture::*;
use crate::services::*;

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn a_killed_replica_costs_its_shard_and_one_that_comes_back_does_no_harm() {
    let cluster = Cluster::start(false).await;
    let [steady, killed, frozen] = [(); 3].map(|()| cluster.site.serve(""));
    let (client, job) = (steady.client_with_key().await, KEYS.add(600));
    let submitted = job.submit(&client).await.unwrap();
    let is_in_a_later_shard =
        |server: &Served| server.metric("fbs_shards_total") > 0.0 && server.metric("fbs_workers_busy") > 0.0;
    eventually("the first has work", async || is_in_a_later_shard(&killed)).await;
    let mut rotations = killed.metric("fbs_rotations_total");
    drop(killed);
    eventually("the second has work", async || is_in_a_later_shard(&frozen)).await;
    frozen.process.signal("STOP");

    let result = job.check(&client, &submitted).await;
    frozen.process.signal("CONT");
    frozen.await_metric("fbs_in_flight_bytes", 0.0).await;
    assert_eq!(job.check(&frozen.client().await, &submitted).await, result);
    let ended = client.job(submitted.id).await.unwrap();
    rotations += steady.metric("fbs_rotations_total") + frozen.metric("fbs_rotations_total");
    assert!(ended.attempts == 2 && rotations < 1.25 * ended.stats.unwrap().rotations as f64);

    drop(steady);
    let (client, small) = (frozen.client().await, KEYS.add(1));
    small.check(&client, &small.submit(&client).await.unwrap()).await;
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn a_drain_hands_a_job_on_without_counting_an_attempt() {
    let cluster = Cluster::start(false).await;
    let mut old = cluster.site.serve("");
    let job = KEYS.endless().submit(&old.client_with_key().await).await.unwrap();
    old.await_metric("fbs_workers_busy", 1.0).await;
    let new = cluster.site.serve("");
    old.process.signal("TERM");
    assert!(old.process.wait().success());
    new.await_metric("fbs_workers_busy", 1.0).await;
    let job = new.client().await.job(job.id).await.unwrap();
    assert_eq!((job.state, job.attempts), (JobState::Running, 1));
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn jobs_outlast_a_queue_that_restarts_with_or_without_its_data() {
    let mut cluster = Cluster::start(false).await;
    let servers = [(); 2].map(|()| cluster.site.serve(""));
    let (client, wide, small) = (servers[0].client_with_key().await, KEYS.add(600), KEYS.add(1));
    for loses_data in [false, true] {
        let before = wide.submit(&client).await.unwrap();
        await_state(&client, &before, JobState::Running).await;
        cluster.nats = None;
        servers[0].await_metric("fbs_queue_up", 0.0).await;
        let during = small.submit(&client).await.unwrap();
        small.run(&client).await.unwrap();
        if loses_data {
            fs::remove_dir_all(cluster.site.path("nats")).unwrap();
        }
        cluster.start_nats().await;
        wide.check(&client, &before).await;
        small.check(&client, &during).await;
    }
    servers[0].await_metric("fbs_queue_up", 1.0).await;
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn a_job_that_is_delivered_again_while_it_runs_is_left_alone() {
    let mut cluster = Cluster::start(false).await;
    let servers = [(); 2].map(|()| cluster.site.serve("--max-job-attempts 1 --log debug"));
    let client = servers[0].client_with_key().await;
    let job = KEYS.endless().submit(&client).await.unwrap();
    await_state(&client, &job, JobState::Running).await;
    cluster.nats = None;
    fs::remove_dir_all(cluster.site.path("nats")).unwrap();
    cluster.start_nats().await;

    let is_left = async || cluster.site.log().contains("runs already");
    eventually("it has been delivered again", is_left).await;
    let job = client.job(job.id).await.unwrap();
    assert_eq!((job.state, job.attempts), (JobState::Running, 1));
    assert_eq!(servers.iter().filter(|server| server.metric("fbs_in_flight_bytes") > 0.0).count(), 1);
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn jobs_outlast_an_outage_of_the_store() {
    let mut cluster = Cluster::start(false).await;
    let servers = [(); 2].map(|()| cluster.site.serve(""));
    let (client, jobs) = (servers[0].client_with_key().await, [KEYS.add(600), KEYS.sort("u8", 8)]);
    let submitted = [jobs[0].submit(&client).await.unwrap(), jobs[1].submit(&client).await.unwrap()];
    eventually("the sort runs", async || client.job(submitted[1].id).await.unwrap().progress.done > 0).await;
    cluster.s3 = None;

    assert_refused(client.job(submitted[0].id).await, Reason::StoreFailed, "store");
    for server in &servers {
        server.await_metric("fbs_store_up", 0.0).await;
        server.await_metric("fbs_workers_busy", 0.0).await;
        assert!(server.get("/readyz").contains("200 OK"));
    }
    cluster.start_s3().await;
    for (job, submitted) in jobs.iter().zip(&submitted) {
        job.check(&client, submitted).await;
    }
    // What was computed during the outage was kept.
    assert_eq!(client.job(submitted[1].id).await.unwrap().attempts, 1);
    servers[0].await_metric("fbs_store_up", 1.0).await;
}
