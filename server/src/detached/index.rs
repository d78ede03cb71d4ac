//! The stored jobs in brief: their order, their share of the quotas, and how far the running ones are.

use std::collections::HashMap;

use fbs_proto::v1;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::record::{Ending, Job, JobId, JobName};
use crate::admission::Ticket;
use crate::limits::Resource;
use crate::tenant::Tenant;

#[derive(Default)]
pub(super) struct Index(Mutex<HashMap<JobName, Entry>>);

/// A job's place in a list: when it was submitted, and its id.
pub(super) type Position = (i64, JobId);

impl Index {
    pub(super) fn insert(&self, job: &Job, mut ticket: Ticket) {
        ticket.hold(Resource::StoredJobs, 1);
        ticket.hold(Resource::StoredJobBytes, job.submission.reserved_bytes);
        ticket.hold(Resource::BacklogWork, job.submission.work);
        let entry = Entry::new(Some(job.submission.nonce), job.submission.info.submitted_unix_millis, ticket);
        self.0.lock().insert(job.name.clone(), entry);
        if let Some(ending) = &job.ending {
            self.settle(job, ending);
        }
    }

    /// A job whose record cannot be read counts as having ended when that was found.
    pub(super) fn insert_damaged(&self, name: &JobName, now: i64, mut ticket: Ticket) {
        ticket.hold(Resource::StoredJobs, 1);
        self.0.lock().insert(name.clone(), Entry { ended: Some(now), ..Entry::new(None, now, ticket) });
    }

    pub(super) fn settle(&self, job: &Job, ending: &Ending) {
        self.with(job, |entry| {
            entry.ticket.hold(Resource::StoredJobBytes, ending.result_bytes);
            entry.ticket.hold(Resource::BacklogWork, 0);
            (entry.ended, entry.progress) = (Some(ending.unix_millis), None);
            entry.withdrawn.cancel();
        });
    }

    pub(super) fn remove(&self, name: &JobName) {
        if let Some(entry) = self.0.lock().remove(name) {
            entry.withdrawn.cancel();
        }
    }

    /// Fires when the job ends or goes.
    pub(super) fn withdrawn(&self, job: &Job) -> Option<CancellationToken> {
        self.with(job, |entry| entry.withdrawn.clone())
    }

    /// `None` when it does not run.
    pub(super) fn progress(&self, job: &Job) -> Option<v1::Progress> {
        self.with(job, |entry| entry.progress).flatten()
    }

    pub(super) fn set_progress(&self, job: &Job, progress: Option<v1::Progress>, work_left: u64) {
        self.with(job, |entry| {
            if entry.ended.is_none() {
                entry.progress = progress;
                entry.ticket.hold(Resource::BacklogWork, work_left);
            }
        });
    }

    /// Newest first.
    pub(super) fn positions(&self, tenant: &Tenant, before: Option<Position>) -> Vec<Position> {
        let entries = self.0.lock();
        let own = entries.iter().filter(|(name, _)| name.tenant == *tenant);
        let mut positions: Vec<_> = own.map(|(name, entry)| (entry.submitted, name.id)).collect();
        drop(entries);
        positions.retain(|position| before.is_none_or(|before| *position < before));
        positions.sort_unstable_by(|a, b| b.cmp(a));
        positions
    }

    pub(super) fn ended(&self, name: &JobName) -> Option<i64> {
        self.0.lock().get(name)?.ended
    }

    pub(super) fn ended_where(&self, is_wanted: impl Fn(i64) -> bool) -> Vec<JobName> {
        let entries = self.0.lock();
        entries.iter().filter(|(_, entry)| entry.ended.is_some_and(&is_wanted)).map(|(name, _)| name.clone()).collect()
    }

    fn with<T>(&self, job: &Job, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        self.0.lock().get_mut(&job.name).filter(|entry| entry.nonce == Some(job.submission.nonce)).map(change)
    }
}

struct Entry {
    nonce: Option<u64>,
    submitted: i64,
    ended: Option<i64>,
    progress: Option<v1::Progress>,
    ticket: Ticket,
    withdrawn: CancellationToken,
}

impl Entry {
    fn new(nonce: Option<u64>, submitted: i64, ticket: Ticket) -> Self {
        Self { nonce, submitted, ended: None, progress: None, ticket, withdrawn: CancellationToken::new() }
    }
}
