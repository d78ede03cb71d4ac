//! The stored jobs of all replicas in brief: their order and their share of the quotas.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fbs_proto::v1;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::queue::Lane;
use super::record::{Ending, JobId, JobName, JobRun};
use crate::admission::{Admission, Ticket};
use crate::limits::Resource;
use crate::tenant::Tenant;

pub(super) struct Index {
    admission: Arc<Admission>,
    entries: Mutex<HashMap<JobRun, Entry>>,
}

impl Index {
    pub(super) fn new(admission: Arc<Admission>) -> Self {
        Self { admission, entries: Mutex::default() }
    }

    /// News may come twice or late, so a job that has ended stays so.
    pub(super) fn apply(&self, notice: &Notice, source: Source) {
        let mut entries = self.entries.lock();
        let job = match notice {
            Notice::Stored(job) => job,
            Notice::Removed(run) => return drop(entries.remove(run)),
        };
        let new = || Entry::new(job, source, self.admission.ticket(&job.run.name.tenant));
        let entry = entries.entry(job.run.clone()).or_insert_with(new);
        if entry.job.ended.is_none() && job.ended.is_some() {
            *entry = new();
        }
        entry.sure_since = entry.sure_since.min(source.sure_since());
    }

    /// Enters a job that is about to be stored, with the room that was set aside for it.
    pub(super) fn claim(&self, job: &Summary, ticket: Ticket) {
        self.entries.lock().insert(job.run.clone(), Entry::new(job, Source::Hearsay, ticket));
    }

    /// Forgets the jobs that a look at the store, begun at `start`, would have found if they were there.
    pub(super) fn keep_only(&self, start: Instant, was_found: impl Fn(&JobRun) -> bool) {
        self.entries.lock().retain(|run, entry| entry.sure_since >= start || was_found(run));
    }

    pub(super) fn get(&self, run: &JobRun) -> Option<Summary> {
        self.with(run, |entry| entry.job.clone())
    }

    pub(super) fn has_ended(&self, run: &JobRun) -> bool {
        self.with(run, |entry| entry.job.ended.is_some()).unwrap_or(false)
    }

    /// Fires when the job ends or goes.
    pub(super) fn withdrawn(&self, run: &JobRun) -> Option<CancellationToken> {
        self.with(run, |entry| entry.job.ended.is_none().then(|| entry.withdrawn.clone())).flatten()
    }

    /// `None` unless the whole job runs on this server.
    pub(super) fn progress(&self, run: &JobRun) -> Option<v1::Progress> {
        self.with(run, |entry| entry.progress).flatten()
    }

    pub(super) fn set_progress(&self, run: &JobRun, progress: Option<v1::Progress>, work_left: u64) {
        self.with(run, |entry| {
            if entry.job.ended.is_none() {
                entry.progress = progress;
                entry.ticket.hold(Resource::BacklogWork, work_left);
            }
        });
    }

    pub(super) fn set_shards_done(&self, job: &Summary, done: usize) {
        let left = 1.0 - done as f64 / f64::from(job.parts);
        self.set_progress(&job.run, None, (job.work as f64 * left) as u64);
    }

    /// Newest first.
    pub(super) fn positions(&self, tenant: &Tenant, before: Option<Position>) -> Vec<Position> {
        let own = self.select(|job| job.run.name.tenant == *tenant);
        let mut positions: Vec<_> = own.iter().map(|job| (job.submitted, job.run.name.id)).collect();
        positions.retain(|position| before.is_none_or(|before| *position < before));
        positions.sort_unstable_by(|a, b| b.cmp(a));
        positions
    }

    pub(super) fn select(&self, is_wanted: impl Fn(&Summary) -> bool) -> Vec<Summary> {
        self.entries.lock().values().map(|entry| &entry.job).filter(|job| is_wanted(job)).cloned().collect()
    }

    fn with<T>(&self, run: &JobRun, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        self.entries.lock().get_mut(run).map(change)
    }
}

/// A job's place in a list: when it was submitted, and its id.
pub(super) type Position = (i64, JobId);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Notice {
    Stored(Summary),
    Removed(JobRun),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Summary {
    pub(super) run: JobRun,
    pub(super) lane: Lane,
    /// Its shards, or 1.
    pub(super) parts: u32,
    pub(super) submitted: i64,
    pub(super) ended: Option<i64>,
    pub(super) result_nonce: u64,
    /// What it takes in the store.
    pub(super) bytes: u64,
    pub(super) work: u64,
}

impl Summary {
    /// A job whose record cannot be read counts as having ended when that was found.
    pub(super) fn damaged(name: &JobName, now: i64) -> Self {
        let run = JobRun::damaged(name);
        Self { run, lane: Lane::Short, parts: 1, submitted: now, ended: Some(now), result_nonce: 0, bytes: 0, work: 0 }
    }

    pub(super) fn ended_by(self, ending: &Ending) -> Self {
        let (result_nonce, bytes) = (ending.result_nonce, ending.result_bytes);
        Self { ended: Some(ending.unix_millis), result_nonce, bytes, work: 0, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Store,
    /// A job is announced before it is stored.
    Hearsay,
}

impl Source {
    fn sure_since(self) -> Instant {
        match self {
            Self::Store => Instant::now(),
            Self::Hearsay => Instant::now() + TIME_TO_STORE,
        }
    }
}

struct Entry {
    job: Summary,
    /// From then on it is in the store, unless it has been removed.
    sure_since: Instant,
    progress: Option<v1::Progress>,
    ticket: Ticket,
    withdrawn: CancellationToken,
}

impl Entry {
    fn new(job: &Summary, source: Source, mut ticket: Ticket) -> Self {
        ticket.hold(Resource::StoredJobs, 1);
        ticket.hold(Resource::StoredJobBytes, job.bytes);
        ticket.hold(Resource::BacklogWork, job.work);
        let (sure_since, withdrawn) = (source.sure_since(), CancellationToken::new());
        Self { job: job.clone(), sure_since, progress: None, ticket, withdrawn }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.withdrawn.cancel();
    }
}

const TIME_TO_STORE: Duration = Duration::from_secs(30);
