//! One key, servers, and a small job.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use fbs_client::{
    Ciphertext, Client, ClientBuilder, Error, EvaluationKey, Method, Operation, Params, Program, Result, SecretKey,
};
use fbs_server::{Config, Server};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;

pub static SECRET: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::generate(Params::DEFAULT));
pub static KEY: LazyLock<EvaluationKey> = LazyLock::new(|| SECRET.evaluation_key(|_, _| {}));
pub static RELU: LazyLock<Program> = LazyLock::new(|| Program::step(Operation::Relu, Method::Auto));
pub static SORT: LazyLock<Program> = LazyLock::new(|| Program::step(Operation::Sort, Method::Auto));

pub async fn server(configure: impl FnOnce(&mut Config)) -> Server {
    // Making the key blocks the test's one thread, so it must come before any call is in flight.
    LazyLock::force(&KEY);
    let mut config = Config::default();
    config.workers = 1;
    configure(&mut config);
    Server::start(config).await.unwrap()
}

pub fn encrypt(ty: &str, values: &[i128]) -> [Ciphertext; 1] {
    [SECRET.encrypt(ty.parse().unwrap(), values).unwrap()]
}

/// Its sort takes many minutes.
pub fn long_vector() -> [Ciphertext; 1] {
    encrypt("u16", &[7; 256])
}

pub async fn run_small_job(client: &Client) -> Result<()> {
    let evaluation = client.evaluate(&RELU, &encrypt("i4", &[-3, 5])).upload_if_missing(&KEY).await?;
    assert_eq!(SECRET.decrypt(&evaluation.outputs[0]).unwrap(), [0, 5]);
    Ok(())
}

/// Starts a long sort, which runs until the handle is aborted.
pub async fn occupy(server: &Server) -> JoinHandle<()> {
    let (client, started) = (Client::connect(&server.url()).await.unwrap(), Arc::new(Notify::new()));
    let report = Arc::clone(&started);
    client.upload_key(&KEY).await.unwrap();
    let sort = tokio::spawn(async move {
        client.evaluate(&SORT, &long_vector()).on_progress(|_| report.notify_one()).await.unwrap();
    });
    started.notified().await;
    sort
}

/// A client, and each of its retries with the pause before it.
pub async fn watched(builder: ClientBuilder) -> (Client, mpsc::UnboundedReceiver<(Error, Duration)>) {
    let (sender, retries) = mpsc::unbounded_channel();
    let builder = builder.on_retry(move |error, pause| drop(sender.send((error.clone(), pause))));
    (builder.connect().await.unwrap(), retries)
}

/// Waits for what happens on its own. The bound only keeps a failure from hanging.
pub async fn eventually(mut has_happened: impl AsyncFnMut() -> bool) {
    for _ in 0..6000 {
        if has_happened().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}
