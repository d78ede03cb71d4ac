//! The bounded queue, cancellation, stopping, and the metrics that show them.

use std::time::Duration;

use fbs_client::{Client, Evaluation, Operation, Reason};
use fbs_proto::v1::ErrorReason;
use fbs_server::{Config, Server, StartError};
use tokio::task::JoinHandle;
use tonic::Code;
use tonic_types::StatusExt;

use crate::fixture::*;

/// Starts a job of many minutes, and returns once it is in the pool.
pub async fn start_long_job(client: &Client) -> JoinHandle<fbs_client::Result<Evaluation>> {
    let (client, (report, mut reports)) = (client.clone(), tokio::sync::watch::channel(()));
    let input = KEYS.encrypt("u64", &[1; 8000]);
    let job = tokio::spawn(async move {
        let (add, inputs) = (auto(Operation::Add), [input.clone(), input]);
        client.evaluate(&add, &inputs).on_progress(|_| report.send_replace(())).await
    });
    reports.changed().await.unwrap();
    job
}

fn small_job() -> RawJob {
    RawJob::new(Operation::Relu, &[KEYS.encrypt("i8", &[1])])
}

#[tokio::test]
async fn a_short_job_overtakes_a_long_one_and_cancelling_frees_the_workers() {
    let (server, client) = own_server(|_| {}).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let long = start_long_job(&client).await;
    await_metric(&server, "fbs_workers_busy", 2.0).await;
    assert!(metric(&server, "fbs_queued_work_seconds").await > 0.0);

    KEYS.assert_served_by(&client).await;
    assert!(!long.is_finished());

    long.abort();
    await_metric(&server, r#"fbs_jobs_total{op="add",outcome="cancelled"}"#, 1.0).await;
    await_metric(&server, "fbs_workers_busy", 0.0).await;
    await_metric(&server, "fbs_queued_work_seconds", 0.0).await;
}

#[tokio::test]
async fn a_full_queue_refuses_from_the_header_with_a_retry_delay() {
    let (server, client) = own_server(|config| config.limits.overall.max_jobs = 1).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let long = start_long_job(&client).await;

    let status = refusal_of(&server.url(), small_job().header_only()).await;
    assert_status(&status, Code::ResourceExhausted, ErrorReason::Busy, "limit of 1 jobs");
    assert!(status.get_details_retry_info().unwrap().retry_delay.unwrap() > Duration::ZERO);
    assert_eq!(metric(&server, r#"fbs_jobs_total{op="relu",outcome="rejected"}"#).await, 1.0);

    long.abort();
    await_metric(&server, r#"fbs_jobs_total{op="add",outcome="cancelled"}"#, 1.0).await;
    KEYS.assert_served_by(&client).await;
    KEYS.assert_served_by(&client).await;
}

#[tokio::test]
async fn a_stalled_job_loses_its_place() {
    let (server, client) = own_server(|config| config.limits.stall_timeout = Duration::from_secs(3)).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let status = refusal_of(&server.url(), small_job().header_only()).await;
    assert_status(&status, Code::DeadlineExceeded, ErrorReason::Stalled, "limit of 3s");
    assert_eq!(metric(&server, "fbs_queued_work_seconds").await, 0.0);
}

#[tokio::test]
async fn stopping_ends_running_jobs_with_a_reason() {
    let (server, client) = own_server(|config| config.drain_timeout = Duration::ZERO).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let long = start_long_job(&client).await;
    server.shutdown().await;
    assert_eq!(long.await.unwrap().unwrap_err().reason(), Some(Reason::ShuttingDown));
}

#[tokio::test]
async fn metrics_count_what_was_done() {
    let (server, client) = own_server(|_| {}).await;
    let (max, input) = (auto(Operation::Max), [KEYS.encrypt("u8", &[4, 9, 2])]);
    client.evaluate(&max, &input).await.unwrap_err();
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let stats = client.evaluate(&max, &input).await.unwrap().stats;

    let expected = [
        (r#"fbs_jobs_total{op="max",outcome="ok"}"#, 1.0),
        (r#"fbs_jobs_total{op="max",outcome="invalid"}"#, 1.0),
        (r#"fbs_failures_total{reason="unknown_key"}"#, 1.0),
        (r#"fbs_failures_total{reason="internal"}"#, 0.0),
        (r#"fbs_job_duration_seconds_count{op="max"}"#, 1.0),
        (r#"fbs_queue_wait_seconds_count{op="max"}"#, 1.0),
        ("fbs_rotations_total", stats.rotations as f64),
        ("fbs_workers_busy", 0.0),
    ];
    for (series, value) in expected {
        assert_eq!(metric(&server, series).await, value, "{series}");
    }
    let bound = metric(&server, "fbs_expected_wrong_results_total").await;
    assert!((bound.log2() - stats.log2_failure).abs() < 1e-6, "{bound}");
    let duration = metric(&server, r#"fbs_job_duration_seconds_sum{op="max"}"#).await;
    assert!(!stats.compute.is_zero() && (stats.compute + stats.queue).as_secs_f64() < duration);
}

#[tokio::test]
async fn bad_settings_are_refused_at_start() {
    let problem = async |change: fn(&mut Config)| {
        let mut config = Config::default();
        change(&mut config);
        Server::start(config).await.unwrap_err().to_string()
    };
    assert!(problem(|config| config.workers = 0).await.contains("workers is 0"));
    assert!(problem(|config| config.limits.key_cache_bytes = 1).await.contains("key-cache-bytes"));

    let server = Server::start(Config::default()).await.unwrap();
    let mut config = Config::default();
    config.listen = server.address();
    assert!(matches!(Server::start(config).await, Err(StartError::Bind { .. })));
}
