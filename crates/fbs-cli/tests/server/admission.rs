//! What is admitted beside what, and what stops a computation.

use std::time::Instant;

use fbs_client::{Client, JobState, Reason};
use tokio::task::JoinHandle;
use tonic::Code;

use crate::fixture::*;
use crate::raw;

/// Returns once the job is being computed.
async fn start_endless(client: &Client) -> JoinHandle<()> {
    let (client, (report, mut reports)) = (client.clone(), tokio::sync::watch::channel(0));
    let job = tokio::spawn(async move {
        let Job { program, inputs, .. } = KEYS.endless();
        let _ = client.evaluate(&program, &inputs).on_progress(|now| _ = report.send(now.done)).await;
    });
    reports.wait_for(|&done| done > 0).await.expect("the job was refused");
    job
}

#[tokio::test]
async fn a_long_job_keeps_out_only_its_own_tenants_next_long_one() {
    let site = Site::new();
    let tokens = [site.token("alice"), site.token("bob")];
    let server = site.serve("--tokens tokens");
    let (alice, bob) = (server.tenant(&tokens[0]).await, server.tenant(&tokens[1]).await);
    for client in [&alice, &bob] {
        client.upload_key(&KEYS.evaluation).await.unwrap();
    }
    let _long = start_endless(&alice).await;
    KEYS.add(1).run(&alice).await.unwrap();
    KEYS.add(1).run(&bob).await.unwrap();

    let refused = KEYS.endless().run(&alice).await;
    assert!(refused.as_ref().is_err_and(|error| error.retry_after().is_some()));
    assert_refused(refused, Reason::Busy, "--max-wait");
    assert_eq!(server.metric(r#"fbs_limit_refusals_total{limit="max-wait"}"#), 1.0);
    KEYS.endless().submit(&alice).await.unwrap();
    start_endless(&bob).await;
}

#[tokio::test]
async fn a_tenant_at_its_limit_leaves_room_for_another() {
    let site = Site::new();
    let tokens = [site.token("alice"), site.token("bob")];
    let flags = "--tenant-max-jobs 1 --tenant-max-keys 1 --tenant-max-stored-jobs 1 --max-backlog-work 1000";
    let server = site.serve(&format!("--tokens tokens {flags}"));
    let (alice, bob) = (server.tenant(&tokens[0]).await, server.tenant(&tokens[1]).await);
    alice.upload_key(&KEYS.evaluation).await.unwrap();
    assert_refused(alice.upload_key(&Keys::new().evaluation).await, Reason::StoreFull, "--tenant-max-keys");
    assert_refused(KEYS.endless().submit(&alice).await, Reason::TooLarge, "--max-backlog-work");
    KEYS.add(1).submit(&alice).await.unwrap();
    assert_refused(KEYS.add(1).submit(&alice).await, Reason::StoreFull, "--tenant-max-stored-jobs");
    let _long = start_endless(&alice).await;
    assert_refused(KEYS.add(1).run(&alice).await, Reason::Busy, "--tenant-max-jobs");

    bob.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.add(1).submit(&bob).await.unwrap();
    KEYS.add(1).run(&bob).await.unwrap();
}

#[tokio::test]
async fn a_cancel_a_deadline_and_a_vanished_client_each_free_the_workers() {
    let site = Site::new();
    let server = site.serve("");
    let client = server.client_with_key().await;
    let freed = async |cause: &str, since: Instant| {
        server.await_metric("fbs_workers_busy", 0.0).await;
        eprintln!("the workers were free {:.0?} after {cause}", since.elapsed());
        server.await_metric("fbs_in_flight_bytes", 0.0).await;
    };

    let attached = start_endless(&client).await;
    attached.abort();
    freed("a cancelled call", Instant::now()).await;

    for job in [KEYS.endless(), KEYS.add(100_000)] {
        let detached = job.submit(&client).await.unwrap();
        server.await_metric("fbs_workers_busy", 2.0).await;
        let asked = Instant::now();
        assert_eq!(client.cancel_job(detached.id).await.unwrap().state, JobState::Cancelled);
        freed(&format!("CancelJob on a detached {}", detached.op), asked).await;
    }

    let (mut channel, request) = (raw::connect(&server).await, raw::evaluate(&KEYS.endless()));
    let status = raw::send(&mut channel, "Evaluate", &[("grpc-timeout", "2S")], &request).await.1;
    assert_eq!(status.code(), Code::DeadlineExceeded, "{status}");
    freed("a deadline", Instant::now()).await;
    assert_eq!(server.metric(r#"fbs_jobs_total{op="sort",outcome="deadline"}"#), 1.0);

    let values = vec!["7"; 1024].join(",");
    let script = format!("exec \"$0\" sort --type u16 {values} --keys keys --server {} 2>&-", server.url);
    let command = Process(site.shell(&script).spawn().unwrap());
    server.await_metric("fbs_workers_busy", 2.0).await;
    drop(command);
    freed("a client was killed", Instant::now()).await;
}
