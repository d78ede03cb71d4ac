//! What replicas have in common.

use std::time::Instant;

use fbs_client::{JobState, Params, Reason};
use futures_util::future::join_all;

use crate::fixture::*;
use crate::services::*;

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn any_replica_answers_for_any_key_and_job() {
    let cluster = Cluster::start(false).await;
    let servers = [(); 2].map(|()| cluster.site.serve(""));
    let (one, two, small) = (servers[0].client_with_key().await, servers[1].client().await, KEYS.add(1));
    small.run(&two).await.unwrap();

    let submit =
        |client| fbs_client::Client::submit(client, &small.program, &small.inputs).idempotency_key("k").into_future();
    let same: Vec<_> = join_all([&one, &two, &one, &two].map(submit)).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(same.iter().filter(|submission| !submission.existed).count(), 1);
    assert_eq!(small.check(&one, &same[0].job).await, small.check(&two, &same[1].job).await);

    // Its request has two parts in S3.
    let wide = KEYS.add(170_000).submit(&two).await.unwrap();
    assert_eq!(one.list_jobs().await.unwrap().len(), 2);
    eventually("a shard is done", async || one.job(wide.id).await.unwrap().progress.done > 0).await;
    one.delete_job(wide.id).await.unwrap();
    assert_refused(two.job(wide.id).await, Reason::UnknownJob, "no job");

    let long = KEYS.endless().submit(&one).await.unwrap();
    for client in [&one, &two] {
        eventually("it shows progress", async || client.job(long.id).await.unwrap().progress.done > 0).await;
    }
    let idle = servers.iter().position(|server| server.metric("fbs_in_flight_bytes") == 0.0).unwrap();
    assert!(servers[idle].metric("fbs_backlog_work_seconds") > 0.0);
    let asked = Instant::now();
    [&one, &two][idle].cancel_job(long.id).await.unwrap();
    servers[1 - idle].await_metric("fbs_workers_busy", 0.0).await;
    eprintln!("a cancel through another replica freed the worker in {:.0?}", asked.elapsed());

    small.run(&two).await.unwrap();
    one.delete_key(KEYS.secret.id(), Params::DEFAULT).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_refused(small.run(&two).await, Reason::UnknownKey, "upload it");
    assert!(!cluster.site.log().contains("ERROR"));
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn limits_on_what_is_stored_hold_across_replicas_and_a_backlog_holds_up_no_other_tenant() {
    let cluster = Cluster::start(false).await;
    let (site, flags) = (&cluster.site, "--tokens tokens --tenant-max-keys 1 --tenant-max-stored-jobs 5");
    let tokens = [site.token("alice"), site.token("bob")];
    let servers = [(); 2].map(|()| site.serve(flags));
    let alice = join_all(servers.iter().map(|server| server.tenant(&tokens[0]))).await;

    let other = Keys::new();
    let _ = tokio::join!(alice[0].upload_key(&KEYS.evaluation), alice[1].upload_key(&other.evaluation));
    assert!(alice[0].list_keys().await.unwrap().len() <= 1);
    let _ = alice[0].delete_key(other.secret.id(), Params::DEFAULT).await;
    alice[0].upload_key(&KEYS.evaluation).await.unwrap();
    assert_refused(alice[1].upload_key(&other.evaluation).await, Reason::StoreFull, "--tenant-max-keys");

    let wide = KEYS.add(20_000);
    let raced = join_all((0..12).map(|turn| wide.submit(&alice[turn % 2]))).await;
    let mut taken = raced.iter().flatten().count();
    assert!(taken <= 5 && taken == alice[1].list_jobs().await.unwrap().len(), "{taken}");
    while taken < 5 {
        wide.submit(&alice[taken % 2]).await.unwrap();
        taken += 1;
    }
    for client in &alice {
        assert_refused(wide.submit(client).await, Reason::StoreFull, "--tenant-max-stored-jobs");
    }

    let (bob, job) = (servers[0].tenant(&tokens[1]).await, KEYS.add(600));
    bob.upload_key(&KEYS.evaluation).await.unwrap();
    job.check(&bob, &job.submit(&bob).await.unwrap()).await;
    assert!(alice[0].list_jobs().await.unwrap().iter().all(|job| job.state != JobState::Succeeded));
}

#[tokio::test]
#[ignore = "needs minio and nats-server"]
async fn tls_and_credentials_are_checked_at_start_and_never_logged() {
    let mut cluster = Cluster::start(true).await;
    let (store, queue) = ("--store-ca-cert ca", "--queue-ca-cert ca");
    let identity = "--queue-client-cert client-cert --queue-client-key client-key";
    let (all, url) = (format!("{store} {queue} {identity}"), cluster.queue_url());
    let site = &mut cluster.site;
    let mut said = String::new();
    for (flags, words) in [
        (format!("{queue} {identity}"), "cannot use the store s3://bucket"),
        (format!("{all} --store s3://absent"), "NoSuchBucket"),
        (format!("{store} {identity}"), "cannot use the queue at 127.0.0.1"),
        (format!("{store} {queue}"), "cannot use the queue"),
        (format!("{all} --queue {url} --queue-user tester --queue-password wrong"), "authorization"),
    ] {
        said += &site.refuses_to_serve(1, &format!("--listen 127.0.0.1:0 {flags}"), words);
    }
    let servers =
        [format!("{all} --log trace"), format!("{all} --queue {url} --queue-user tester --queue-password {PASSWORD}")];
    let (servers, job) = (servers.map(|flags| site.serve(&flags)), KEYS.add(1));
    job.check(&servers[1].client().await, &job.submit(&servers[0].client_with_key().await).await.unwrap()).await;

    site.variables.push(("AWS_SECRET_ACCESS_KEY", format!("{PASSWORD}-not")));
    said += &site.refuses_to_serve(1, &format!("--listen 127.0.0.1:0 {all}"), "403");
    assert!(!(said + &site.log()).contains(PASSWORD));
}
