use fbs_proto::v1::ErrorReason::{Busy, StoreFull, TooLarge};

use super::*;

/// Two workers at 10 ms a unit, so the default wait of 5 s is 1,000 units.
fn admission(change: impl FnOnce(&mut Limits)) -> Arc<Admission> {
    let mut limits = Limits::default();
    change(&mut limits);
    let admission = Admission::new(limits.in_force(true), 2);
    admission.record_speed(1e9, Duration::from_secs(10_000_000));
    admission
}

fn ticket(admission: &Arc<Admission>, tenant: &str) -> Ticket {
    admission.ticket(&Tenant::parse(tenant).unwrap())
}

fn job(admission: &Arc<Admission>, tenant: &str, work: u64) -> Result<Ticket, Failure> {
    let mut ticket = ticket(admission, tenant);
    ticket.contend(work).map(|()| ticket)
}

fn flood(admission: &Arc<Admission>, tenant: &str) -> Vec<Ticket> {
    std::iter::from_fn(|| job(admission, tenant, 30).ok()).take(1000).collect()
}

#[test]
fn a_refusal_names_the_limit_that_was_met() {
    let admission = admission(|limits| {
        (limits.overall.max_bytes_in_flight, limits.per_tenant.max_bytes_in_flight) = (100, 60);
    });
    let take = |tenant, bytes| {
        let mut ticket = ticket(&admission, tenant);
        ticket.take(Resource::BytesInFlight, bytes).map(|()| ticket).map_err(|no| (no.reason(), no.message()))
    };
    let refused = |tenant, bytes, reason, setting: &str| {
        let (found, message) = take(tenant, bytes).err().unwrap();
        assert!(found == reason && message.contains(setting), "{message}");
    };
    refused("a", 61, TooLarge, "(--tenant-max-bytes-in-flight)");
    let held = take("a", 50).unwrap();
    refused("a", 11, Busy, "(--tenant-max-bytes-in-flight)");
    refused("b", 51, Busy, "(--max-bytes-in-flight)");
    drop(held);
    assert!(take("b", 60).is_ok());
    assert!(admission.ledger.lock().tenants.is_empty());
}

#[test]
fn what_is_stored_is_refused_without_a_retry_delay() {
    let admission = admission(|limits| limits.per_tenant.max_stored_jobs = 1);
    let mut first = ticket(&admission, "a");
    first.hold(Resource::StoredJobs, 1);
    assert_eq!(ticket(&admission, "a").take(Resource::StoredJobs, 1).unwrap_err().reason(), StoreFull);
}

#[test]
fn a_job_makes_room_as_it_advances() {
    let admission = admission(|limits| (limits.max_job_work, limits.overall.max_queued_work) = (800, 1000));
    assert_eq!(job(&admission, "a", 801).err().unwrap().reason(), TooLarge);
    let mut first = job(&admission, "a", 800).unwrap();
    assert!((admission.queued_seconds() - 4.0).abs() < 0.01);
    assert_eq!(job(&admission, "b", 300).err().unwrap().reason(), Busy);
    first.set_attached_work(700);
    drop((job(&admission, "b", 300).unwrap(), first));
    assert_eq!(admission.queued_seconds(), 0.0);
}

#[test]
fn a_long_job_gets_no_short_one_refused_but_a_second_long_one() {
    let admission = admission(|_| {});
    let _long = job(&admission, "a", 10_000_000).unwrap();
    assert!(job(&admission, "a", 990).is_ok());
    let Err(Failure::LongWait { seconds, retry_after, .. }) = job(&admission, "a", 2000) else { panic!("admitted") };
    assert_eq!((seconds.round(), retry_after), (10.0, Duration::from_secs(30)));
}

#[test]
fn neither_another_tenant_nor_a_detached_job_keeps_a_long_job_out() {
    let admission = admission(|_| {});
    let (_long, _short) = (job(&admission, "a", 10_000_000).unwrap(), flood(&admission, "b"));
    let mut detached = ticket(&admission, "c");
    detached.set_detached_work(10_000_000);
    assert!(job(&admission, "c", 10_000_000).is_ok());
}

#[test]
fn a_flood_is_cut_at_the_wait_and_gets_no_other_tenant_refused() {
    let admission = admission(|_| {});
    let first = flood(&admission, "a");
    assert_eq!(first.len(), 34);
    // The second tenant gets half the workers, so half as many of its jobs fit in the same wait.
    assert_eq!(flood(&admission, "b").len(), 17);
}

#[test]
fn a_job_that_fills_the_limit_on_queued_work_keeps_out_no_short_one() {
    let admission = admission(|limits| limits.per_tenant.max_queued_work = 10_000);
    let _long = job(&admission, "a", 10_000).unwrap();
    assert!(job(&admission, "a", 30).is_ok());
    assert!(job(&admission, "a", 3000).err().unwrap().message().contains("--tenant-max-queued-work"));
}
