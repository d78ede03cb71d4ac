//! What the store says of a job.

use std::fmt;
use std::time::{Duration, SystemTime};

use fbs_proto::v1::{self, JobState};

use super::index::Summary;
use super::queue::Lane;
use super::shards::Shards;
use crate::failure::Failure;
use crate::job::LONG_WORK;
use crate::tenant::Tenant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct JobId([u8; 16]);

impl JobId {
    pub(super) fn random() -> Self {
        Self((u128::from(nonce()) << 64 | u128::from(nonce())).to_le_bytes())
    }

    /// The key decides the job's place in the store, so that creating it there is the check for a repeat.
    pub(super) fn of_idempotency_key(tenant: &Tenant, key: &str) -> Self {
        let mut id = [0; 16];
        let mut hasher = blake3::Hasher::new_derive_key("fbs job id 1");
        hasher.update(format!("{tenant}/{key}").as_bytes()).finalize_xof().fill(&mut id);
        Self(id)
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }

    pub(super) fn stripe(self) -> usize {
        self.0[0].into()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobName {
    pub(super) tenant: Tenant,
    pub(super) id: JobId,
}

impl JobName {
    pub(crate) fn parse(tenant: &Tenant, id: &str) -> Result<Self, Failure> {
        let malformed = || Failure::Malformed(format!("a job's id has 32 hexadecimal digits, unlike {id:?}"));
        Ok(Self { tenant: tenant.clone(), id: JobId::parse(id).ok_or_else(malformed)? })
    }
}

/// One job for good: an id may be used again once its job is removed, but not with the same nonce.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct JobRun {
    pub(super) name: JobName,
    pub(super) nonce: u64,
}

impl JobRun {
    /// Stands for a job whose nonce cannot be read.
    pub(super) fn damaged(name: &JobName) -> Self {
        Self { name: name.clone(), nonce: 0 }
    }
}

pub(super) struct Job {
    pub(super) name: JobName,
    pub(super) submission: Submission,
    pub(super) ending: Option<Ending>,
}

impl Job {
    pub(super) fn is_long(&self) -> bool {
        self.submission.work > LONG_WORK
    }

    pub(super) fn run(&self) -> JobRun {
        JobRun { name: self.name.clone(), nonce: self.submission.nonce }
    }

    pub(super) fn summary(&self) -> Summary {
        let (lane, parts) = match &self.submission.shards {
            Some(shards) => (Lane::Shards, shards.count()),
            None => (if self.is_long() { Lane::Long } else { Lane::Short }, 1),
        };
        let Submission { info, reserved_bytes: bytes, work, .. } = &self.submission;
        let (run, submitted) = (self.run(), info.submitted_unix_millis);
        let summary = Summary { run, lane, parts, submitted, ended: None, result_nonce: 0, bytes: *bytes, work: *work };
        self.ending.iter().fold(summary, Summary::ended_by)
    }

    /// As it is when it is not running.
    pub(super) fn info(&self, retention: Duration) -> v1::JobInfo {
        let submitted = self.submission.info.clone();
        let Some(ending) = self.ending.clone() else { return submitted };
        let done =
            |stats: &v1::Stats| v1::Progress { rotations_done: stats.rotations, rotations_total: stats.rotations };
        v1::JobInfo {
            state: ending.state,
            progress: ending.stats.as_ref().map(done).or(submitted.progress),
            ended_unix_millis: ending.unix_millis,
            expires_unix_millis: expiry(ending.unix_millis, retention),
            attempts: ending.attempts,
            error: ending.error,
            stats: ending.stats,
            ..submitted
        }
    }
}

/// Stored, so a tag keeps its meaning for good.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Submission {
    /// Tells it from an earlier job of the same id, and is in the names of all its data.
    #[prost(fixed64, tag = 1)]
    pub(super) nonce: u64,
    #[prost(message, required, tag = 2)]
    pub(super) info: v1::JobInfo,
    #[prost(bytes = "vec", tag = 3)]
    pub(super) header_digest: Vec<u8>,
    #[prost(uint64, tag = 4)]
    pub(super) work: u64,
    /// Of the whole job, or of one shard if it has them.
    #[prost(uint64, tag = 5)]
    pub(super) memory_bytes: u64,
    /// The length of the object that holds its header and inputs.
    #[prost(uint64, tag = 6)]
    pub(super) request_bytes: u64,
    /// The room set aside in the store until it ends.
    #[prost(uint64, tag = 7)]
    pub(super) reserved_bytes: u64,
    #[prost(message, optional, tag = 8)]
    pub(super) shards: Option<Shards>,
}

/// Stored, so a tag keeps its meaning for good.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Ending {
    #[prost(enumeration = "JobState", tag = 1)]
    pub(super) state: i32,
    #[prost(int64, tag = 2)]
    pub(super) unix_millis: i64,
    #[prost(uint32, tag = 3)]
    pub(super) attempts: u32,
    #[prost(message, optional, tag = 4)]
    pub(super) error: Option<v1::JobError>,
    #[prost(message, optional, tag = 5)]
    pub(super) stats: Option<v1::Stats>,
    /// Names the result of the run that won.
    #[prost(fixed64, tag = 6)]
    pub(super) result_nonce: u64,
    #[prost(uint64, tag = 7)]
    pub(super) result_bytes: u64,
}

impl Ending {
    pub(super) fn now(state: JobState, attempts: u32) -> Self {
        Self { state: state.into(), unix_millis: now_millis(), attempts, ..Self::default() }
    }
}

/// How often a part has been started, and how far it is. Stored, so a tag keeps its meaning for good.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Attempts {
    #[prost(uint32, tag = 1)]
    pub(super) count: u32,
    /// When it was last known to run, or 0.
    #[prost(int64, tag = 2)]
    pub(super) running_unix_millis: i64,
    #[prost(uint64, tag = 3)]
    pub(super) rotations_done: u64,
}

impl Attempts {
    pub(super) const HEARTBEAT: Duration = Duration::from_secs(3);

    pub(super) fn running(count: u32, rotations_done: u64) -> Self {
        Self { count, running_unix_millis: now_millis(), rotations_done }
    }

    /// Whether a replica has shown lately that it runs the part.
    pub(super) fn is_alive(&self) -> bool {
        since(self.running_unix_millis) < 3 * Self::HEARTBEAT
    }
}

/// Stored, so a tag keeps its meaning for good.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct ShardResult {
    #[prost(message, required, tag = 1)]
    pub(super) stats: v1::Stats,
    /// Of vectors as long as the shard.
    #[prost(message, repeated, tag = 2)]
    pub(super) chunks: Vec<v1::VectorChunk>,
    #[prost(uint32, tag = 3)]
    pub(super) attempts: u32,
    #[prost(int64, tag = 4)]
    pub(super) started_unix_millis: i64,
}

pub(super) fn nonce() -> u64 {
    getrandom::u64().expect("the system has a random generator")
}

pub(super) fn now_millis() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(super) fn since(unix_millis: i64) -> Duration {
    Duration::from_millis(now_millis().saturating_sub(unix_millis).try_into().unwrap_or(0))
}

pub(super) fn expiry(ended: i64, retention: Duration) -> i64 {
    ended.saturating_add(millis(retention))
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
