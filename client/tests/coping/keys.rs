//! Keys that a server lacks.

use std::sync::atomic::{AtomicU32, Ordering};

use fbs_client::{Client, CoreError, Error, EvaluationKey, Params, Reason, SecretKey};
use futures_util::future::try_join_all;

use crate::fixture::*;

#[tokio::test]
async fn jobs_that_miss_a_key_together_upload_it_once_and_again_after_it_is_deleted() {
    let server = server(|_| {}).await;
    let client = Client::builder(&server.url()).retries(0).connect().await.unwrap();
    let (input, loads) = (encrypt("i2", &[1]), AtomicU32::new(0));
    let load = || {
        loads.fetch_add(1, Ordering::Relaxed);
        EvaluationKey::from_bytes(KEY.as_bytes().to_vec())
    };
    for round in 1..=2 {
        let jobs = (0..4).map(|_| client.evaluate(&RELU, &input).upload_if_missing_with(load).into_future());
        for evaluation in try_join_all(jobs).await.unwrap() {
            assert_eq!(SECRET.decrypt(&evaluation.outputs[0]).unwrap(), [1]);
        }
        assert_eq!(loads.load(Ordering::Relaxed), round);
        client.delete_key(SECRET.id(), Params::DEFAULT).await.unwrap();
    }
}

#[tokio::test]
async fn without_the_right_key_the_error_says_why() {
    let server = server(|_| {}).await;
    let client = Client::connect(&server.url()).await.unwrap();
    let input = [SecretKey::generate(Params::DEFAULT).encrypt("i2".parse().unwrap(), &[1]).unwrap()];
    let job = || client.evaluate(&RELU, &input);

    assert_eq!(job().await.unwrap_err().reason(), Some(Reason::UnknownKey));
    assert!(matches!(job().upload_if_missing(&KEY).await, Err(Error::Input(CoreError::Key(_)))));
    let error = job().upload_if_missing_with(|| Err("no such file")).await.unwrap_err();
    assert!(matches!(&error, Error::KeySource(cause) if cause.to_string() == "no such file"), "{error}");
    assert!(client.list_keys().await.unwrap().is_empty());
}
