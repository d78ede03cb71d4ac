//! What is tried again, what is not, and until when.

use std::time::Duration;

use fbs_client::{Client, Error, Reason};

use crate::fixture::*;
use crate::relay::Relay;

#[tokio::test]
async fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    let server = server(|config| config.limits.overall.max_jobs = 1).await;
    let sort = occupy(&server).await;

    let (hasty, mut retries) = watched(Client::builder(&server.url()).retry_busy(false)).await;
    let error = run_small_job(&hasty).await.unwrap_err();
    assert!(error.reason() == Some(Reason::Busy) && error.is_retryable() && retries.try_recv().is_err(), "{error}");

    let (client, mut retries) = watched(Client::builder(&server.url()).retries(100)).await;
    let make_room = async {
        let (error, pause) = retries.recv().await.unwrap();
        assert!(pause >= error.retry_after().unwrap());
        sort.abort();
    };
    tokio::join!(run_small_job(&client), make_room).0.unwrap();
}

#[tokio::test]
async fn a_job_whose_result_is_lost_runs_again() {
    let server = server(|_| {}).await;
    let relay = Relay::to(server.address()).await;
    let (client, mut retries) = watched(Client::builder(&relay.url())).await;
    client.upload_key(&KEY).await.unwrap();

    relay.lose_reply_with(SECRET.id().as_bytes());
    run_small_job(&client).await.unwrap();
    assert!(matches!(retries.try_recv(), Ok((Error::Transport(_), _))));
}

#[tokio::test]
async fn a_call_outlasts_a_restart_and_gives_up_on_a_server_that_stays_down() {
    let old = server(|_| {}).await;
    let relay = Relay::to(old.address()).await;
    let builder = Client::builder(&relay.url()).backoff(Duration::from_millis(10), Duration::from_millis(100));
    let (patient, mut retries) = watched(builder.clone().retries(1000)).await;
    let (brief, mut brief_retries) = watched(builder.retries(3)).await;
    relay.point_at(None);
    old.shutdown().await;

    let error = brief.info().await.unwrap_err();
    let is_pause = |(_, pause): &(Error, Duration)| !pause.is_zero();
    assert!(
        matches!(error, Error::Connect { .. })
            && std::iter::from_fn(|| brief_retries.try_recv().ok()).filter(is_pause).count() == 3,
        "{error}"
    );

    let restart = async {
        retries.recv().await.unwrap();
        let new = server(|_| {}).await;
        relay.point_at(Some(new.address()));
        new
    };
    tokio::join!(run_small_job(&patient), restart).0.unwrap();
}

#[tokio::test]
async fn a_refusal_that_would_come_again_is_not_retried() {
    let server = server(|config| config.limits.max_job_work = 100).await;
    let (client, retries) = watched(Client::builder(&server.url())).await;
    let error = client.evaluate(&SORT, &long_vector()).upload_if_missing(&KEY).await.unwrap_err();
    assert!(error.reason() == Some(Reason::TooLarge) && !error.is_retryable() && retries.is_empty(), "{error}");
}

#[tokio::test]
async fn a_deadline_ends_the_call_and_frees_the_server() {
    let server = server(|config| config.limits.overall.max_jobs = 1).await;
    let client = Client::builder(&server.url()).timeout(Duration::MAX).connect().await.unwrap();
    client.upload_key(&KEY).await.unwrap();

    let (hurried, retries) = watched(Client::builder(&server.url()).timeout(Duration::from_secs(3))).await;
    let error = hurried.evaluate(&SORT, &long_vector()).await.unwrap_err();
    assert!(matches!(error, Error::Timeout(_)) && retries.is_empty(), "{error}");
    run_small_job(&client).await.unwrap();
}
