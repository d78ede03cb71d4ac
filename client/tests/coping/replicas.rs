//! Several servers behind one name. Each is known by its count of workers.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fbs_client::{Client, ClientBuilder};
use fbs_server::Server;
use futures_util::future::join_all;

use crate::fixture::*;
use crate::relay::Relay;

#[tokio::test]
async fn calls_follow_the_addresses_of_the_name() {
    let (one, two, name) = (replica(1).await, replica(2).await, Name::default());
    name.set(&[one.address()]);
    let client = name.builder().retries(0).connect().await.unwrap();
    assert_eq!(answering(&client).await, [1, 1, 1, 1]);

    name.set(&[one.address(), two.address()]);
    eventually(async || answering(&client).await == [1, 1, 2, 2]).await;
    name.set(&[two.address()]);
    eventually(async || answering(&client).await == [2, 2, 2, 2]).await;

    // The name service fails, and the last addresses stay.
    name.set(&[]);
    tokio::time::sleep(INTERVAL * 4).await;
    assert_eq!(answering(&client).await, [2, 2, 2, 2]);
    let error = name.builder().retries(0).connect().await.unwrap_err();
    assert_eq!(error.to_string(), "cannot connect to http://replicas.test:1: no such name");
}

#[tokio::test]
async fn a_dead_address_costs_no_call_and_is_used_once_it_lives() {
    let (one, two, name) = (replica(1).await, replica(2).await, Name::default());
    let relay = Relay::to(two.address()).await;
    relay.point_at(None);
    name.set(&[relay.address, one.address()]);
    let client = name.builder().retries(0).connect().await.unwrap();
    assert_eq!(answering(&client).await, [1, 1, 1, 1]);

    relay.point_at(Some(two.address()));
    eventually(async || answering(&client).await == [1, 1, 2, 2]).await;
}

#[tokio::test]
async fn calls_avoid_the_replica_that_has_a_long_job() {
    let (one, two, name) = (replica(1).await, replica(2).await, Name::default());
    name.set(&[one.address(), two.address()]);
    let client = name.builder().connect().await.unwrap();
    eventually(async || answering(&client).await == [1, 1, 2, 2]).await;

    let (input, started) = (long_vector(), tokio::sync::Notify::new());
    let sort = client.evaluate(&SORT, &input).upload_if_missing(&KEY).on_progress(|_| started.notify_one());
    let ask = async {
        started.notified().await;
        answering(&client).await
    };
    tokio::select! {
        result = sort.into_future() => panic!("the sort ended: {:?}", result.err()),
        answers = ask => assert!(answers == [1; 4] || answers == [2; 4], "{answers:?}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_call_fails_while_one_replica_drains_and_another_dies() {
    let (one, two, name) = (replica(1).await, replica(1).await, Name::default());
    // The name lags behind, as DNS does: it keeps the addresses of servers that are gone.
    let relays = [Relay::to(one.address()).await, Relay::to(two.address()).await];
    name.set(&[relays[0].address, relays[1].address]);
    let client = name.builder().connect().await.unwrap();
    let (done, is_over) = (AtomicU32::new(0), AtomicBool::new(false));
    let load = async || {
        while !is_over.load(Ordering::Relaxed) {
            run_small_job(&client).await.unwrap();
            done.fetch_add(1, Ordering::Relaxed);
        }
    };
    let some_jobs = async || {
        let enough = done.load(Ordering::Relaxed) + 6;
        eventually(async || done.load(Ordering::Relaxed) >= enough).await;
    };
    let roll = async {
        some_jobs().await;
        relays[0].point_at(None);
        one.shutdown().await;
        let three = replica(1).await;
        name.set(&[relays[0].address, relays[1].address, three.address()]);
        some_jobs().await;
        relays[1].point_at(None);
        drop(two);
        some_jobs().await;
        is_over.store(true, Ordering::Relaxed);
        three
    };
    let (_, _three) = tokio::join!(join_all([load(), load(), load()]), roll);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rolling_restart_costs_no_call_even_without_retries() {
    let (mut servers, name) = (vec![replica(1).await, replica(1).await], Name::default());
    name.set(&[servers[0].address(), servers[1].address()]);
    let client = name.builder().retries(0).connect().await.unwrap();
    let (done, is_over) = (AtomicU32::new(0), AtomicBool::new(false));
    let load = async || {
        while !is_over.load(Ordering::Relaxed) {
            client.list_keys().await.unwrap();
            done.fetch_add(1, Ordering::Relaxed);
        }
    };
    let roll = async {
        for _ in 0..5 {
            let enough = done.load(Ordering::Relaxed) + 100;
            eventually(async || done.load(Ordering::Relaxed) >= enough).await;
            servers.remove(0).shutdown().await;
            servers.push(replica(1).await);
            name.set(&[servers[0].address(), servers[1].address()]);
            tokio::time::sleep(INTERVAL * 2).await;
        }
        is_over.store(true, Ordering::Relaxed);
    };
    tokio::join!(join_all([(); 8].map(|()| load())), roll);
}

async fn replica(workers: usize) -> Server {
    server(|config| config.workers = workers).await
}

/// The replicas that answer four calls in a row, sorted.
async fn answering(client: &Client) -> [u32; 4] {
    let mut answers = [0; 4];
    for answer in &mut answers {
        *answer = client.info().await.unwrap().workers;
    }
    answers.sort_unstable();
    answers
}

#[derive(Default)]
struct Name(Arc<Mutex<Vec<SocketAddr>>>);

impl Name {
    fn set(&self, addresses: &[SocketAddr]) {
        *self.0.lock().unwrap() = addresses.to_vec();
    }

    fn builder(&self) -> ClientBuilder {
        let addresses = Arc::clone(&self.0);
        Client::builder("replicas.test:1").resolve_every(INTERVAL).resolver(move |_, _| {
            let found = Some(addresses.lock().unwrap().clone()).filter(|found| !found.is_empty());
            std::future::ready(found.ok_or_else(|| io::Error::other("no such name")))
        })
    }
}

const INTERVAL: Duration = Duration::from_millis(50);
