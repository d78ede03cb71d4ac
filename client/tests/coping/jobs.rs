//! Detached jobs.

use std::time::Duration;

use fbs_client::{Client, Error, JobState, Reason};

use crate::fixture::*;
use crate::relay::Relay;

#[tokio::test]
async fn a_submission_whose_acknowledgement_is_lost_makes_one_job() {
    let server = server(|_| {}).await;
    let relay = Relay::to(server.address()).await;
    let (client, retries) = watched(Client::builder(&relay.url())).await;
    client.upload_key(&KEY).await.unwrap();

    relay.lose_reply_with(SECRET.id().as_bytes());
    let submission = client.submit(&RELU, &encrypt("i4", &[-3, 5])).await.unwrap();
    assert!(submission.existed && retries.len() == 1);
    assert_eq!(client.list_jobs().await.unwrap().iter().map(|job| job.id).collect::<Vec<_>>(), [submission.job.id]);
    let result = client.wait_job(&submission.job).await.unwrap();
    assert_eq!(SECRET.decrypt(&result.outputs[0]).unwrap(), [0, 5]);

    let mut longer = submission.job.clone();
    longer.outputs[0].1 = 3;
    assert!(matches!(client.wait_job(&longer).await, Err(Error::BadReply(_))));
}

#[tokio::test]
async fn a_wait_may_end_before_its_job_and_ends_with_a_cancelled_one() {
    let server = server(|_| {}).await;
    let client = Client::connect(&server.url()).await.unwrap();
    let job = client.submit(&SORT, &long_vector()).upload_if_missing(&KEY).await.unwrap().job;

    let hurried = Client::builder(&server.url()).timeout(Duration::from_secs(3)).connect().await.unwrap();
    assert!(matches!(hurried.wait_job(&job).await, Err(Error::Timeout(_))));

    let is_running = tokio::sync::Notify::new();
    let wait = client.wait_job(&job).on_progress(|progress| {
        if progress.done > 0 {
            is_running.notify_one();
        }
    });
    let cancel = async {
        is_running.notified().await;
        assert_eq!(client.cancel_job(job.id).await.unwrap().state, JobState::Cancelled);
    };
    assert!(matches!(tokio::join!(wait.into_future(), cancel).0, Err(Error::JobCancelled(id)) if id == job.id));

    client.delete_job(job.id).await.unwrap();
    assert_eq!(client.job(job.id).await.unwrap_err().reason(), Some(Reason::UnknownJob));
}

#[tokio::test]
async fn a_list_has_the_jobs_of_every_page() {
    let server = server(|_| {}).await;
    let client = Client::connect(&server.url()).await.unwrap();
    let (input, mut ids) = (encrypt("u2", &[1]), std::collections::HashSet::new());
    for _ in 0..101 {
        ids.insert(client.submit(&RELU, &input).upload_if_missing(&KEY).await.unwrap().job.id);
    }
    let jobs = client.list_jobs().await.unwrap();
    assert!(jobs.len() == 101 && jobs.iter().all(|job| ids.remove(&job.id)));
}
