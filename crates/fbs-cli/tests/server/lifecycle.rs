//! Starting, stopping, and a full disk.

use std::fs;

use fbs_client::Reason;

use crate::fixture::*;

#[tokio::test]
async fn sigterm_fails_readiness_finishes_a_short_job_and_cuts_off_a_long_one() {
    let site = Site::new();
    let mut server = site.serve("--drain-delay 1s --drain-timeout 10s");
    let client = server.client_with_key().await;
    assert!(server.get("/readyz").contains("200 OK"));
    let (short, long) = (KEYS.add(4), KEYS.endless());
    let stop = async {
        eventually("the long job runs", async || server.metric("fbs_workers_busy") > 0.0).await;
        let signal = async {
            eventually("both are in", async || server.metric("fbs_jobs_admitted") == 2.0).await;
            server.process.signal("TERM");
            eventually("it is unready", async || server.get("/readyz").contains("503")).await;
            assert!(server.get("/livez").contains("200 OK"));
        };
        tokio::join!(short.run(&client), signal).0.unwrap();
    };
    assert_refused(tokio::join!(long.run(&client), stop).0, Reason::ShuttingDown, "stopping");
    assert!(server.process.wait().success());
}

#[tokio::test]
async fn a_full_disk_refuses_what_does_not_fit_and_the_rest_goes_on() {
    let site = Site::new();
    site.serve("").client_with_key().await;
    // No file may pass half a megabyte.
    let server = site.serve_after("trap '' XFSZ; ulimit -f 1000;", "");
    let (client, small) = (server.client().await, KEYS.add(1));
    assert_refused(client.upload_key(&KEYS.evaluation).await, Reason::DiskFull, "disk is full");
    assert_refused(KEYS.add(100_000).submit(&client).await, Reason::DiskFull, "disk is full");
    assert_eq!(server.metric(r#"fbs_failures_total{reason="disk_full"}"#), 2.0);

    assert_eq!((site.files("store/keys").len(), site.files("store/job-data").len()), (1, 0));
    small.check(&client, &small.submit(&client).await.unwrap()).await;
}

#[tokio::test]
async fn a_job_whose_result_does_not_fit_waits_for_room() {
    let site = Site::new();
    site.serve("").client_with_key().await;
    // A small job's request fits, and its result does not.
    let mut server = site.serve_after("trap '' XFSZ; ulimit -f 4;", "2>/dev/null");
    let (client, job) = (server.client().await, KEYS.add(1));
    let submitted = job.submit(&client).await.unwrap();
    server.await_metric(r#"fbs_failures_total{reason="disk_full"}"#, 2.0).await;
    assert_eq!(server.metric("fbs_job_retries_total"), 0.0);
    server.process.signal("TERM");
    server.process.wait();
    job.check(&site.serve("").client().await, &submitted).await;
}

#[tokio::test]
async fn a_store_that_vanishes_is_not_made_again() {
    let site = Site::new();
    let server = site.serve("");
    let client = server.client_with_key().await;
    fs::rename(site.path("store"), site.path("moved")).unwrap();
    assert_refused(client.upload_key(&KEYS.evaluation).await, Reason::StoreFailed, "store");
    KEYS.add(1).submit(&client).await.unwrap_err();
    server.await_metric("fbs_store_up", 0.0).await;
    assert!(!site.path("store").exists());
}

#[tokio::test]
async fn an_old_connection_ends_without_cutting_its_call() {
    let site = Site::new();
    let server = site.serve("--max-connection-age 300ms");
    let client = server.builder().retries(3).connect().await.unwrap();
    client.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.add(40).run(&client).await.unwrap();
    assert_eq!(server.metric(r#"fbs_job_duration_seconds_count{op="add"}"#), 1.0);
    assert!(!server.get("/metrics").contains("cancelled"));
    server.await_metric("fbs_connections", 0.0).await;
}

#[test]
fn bad_settings_are_refused_at_start() {
    let mut site = Site::new();
    for (flags, words) in [
        ("--max-jobs 0", "max-jobs is 0"),
        ("--max-wait soon", "expected seconds"),
        ("--tenant-max-keys 1", "--tokens"),
        ("--tokens absent", "absent"),
        ("--tls-cert absent --tls-key absent", "absent"),
        ("--store gs://bucket", "s3://BUCKET"),
        ("--store-ca-cert file", "s3://"),
        ("--queue http://user:hunter2@127.0.0.1", "nats://HOST:PORT"),
        ("--queue nats://127.0.0.1 --queue-name A.B", "queue-name"),
    ] {
        assert!(!site.refuses_to_serve(2, &format!("--listen 127.0.0.1:0 {flags}"), words).contains("hunter2"));
    }
    let server = site.serve("");
    site.refuses_to_serve(2, "--listen 127.0.0.1:0", "another server");
    drop(server);
    fs::write(site.path("store/format"), "fbs store 2\n").unwrap();
    site.refuses_to_serve(2, "--listen 127.0.0.1:0", "later release");
    site.variables.push(("FBS_MAX_KEYS", "many".into()));
    site.refuses_to_serve(2, "", "--max-keys");
}
