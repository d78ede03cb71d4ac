//! What a server says of a detached job.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use fbs_core::{IntType, KeyId};
use fbs_proto::v1;

use crate::error::{Error, Reason, Refusal, Result};
use crate::retry::Attempts;
use crate::stats::Stats;
use crate::stream::Progress;

/// A detached job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobInfo {
    /// Its name on the server.
    pub id: JobId,
    /// Where it is in its life.
    pub state: JobState,
    /// The key that it runs under, which decrypts its outputs. A job whose stored record is damaged has none.
    pub key: Option<KeyId>,
    /// The name of that key's parameter set.
    pub params: String,
    /// The name of its operation.
    pub op: String,
    /// The type and length of each output.
    pub outputs: Vec<(IntType, usize)>,
    /// Its blind rotations.
    pub progress: Progress,
    /// When it was submitted.
    pub submitted: SystemTime,
    /// When it ended.
    pub ended: Option<SystemTime>,
    /// When it will be removed, once it has ended.
    pub expires: Option<SystemTime>,
    /// The key that it was submitted with.
    pub idempotency_key: String,
    /// How often it has been started.
    pub attempts: u32,
    /// Why it failed, if it did.
    pub error: Option<Refusal>,
    /// What it cost, if it succeeded.
    pub stats: Option<Stats>,
}

impl JobInfo {
    pub(crate) async fn fetch(attempts: &mut Attempts<'_>, id: JobId) -> Result<Self> {
        let request = &v1::GetJobRequest { id: id.to_string() };
        let reply = attempts.ask(|call| async move { call.service().get_job(request.clone()).await }).await?;
        Self::of_job(reply.into_inner().job, id)
    }

    /// Fails for a reply about any other job.
    pub(crate) fn of_job(job: Option<v1::JobInfo>, id: JobId) -> Result<Self> {
        let job = Self::from_message(job.unwrap_or_default())?;
        if job.id != id {
            return Err(Error::bad_reply("it describes another job"));
        }
        Ok(job)
    }

    pub(crate) fn from_message(job: v1::JobInfo) -> Result<Self> {
        let output = |output: &v1::JobOutput| {
            let ty = IntType::try_from(output.r#type.unwrap_or_default()).map_err(Error::bad_reply)?;
            Ok((ty, usize::try_from(output.length).map_err(Error::bad_reply)?))
        };
        let time = |millis: i64| match u64::try_from(millis) {
            Ok(millis @ 1..) => SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis)),
            _ => None,
        };
        let refusal = |error: v1::JobError| Refusal {
            reason: Reason::from_message(error.reason()),
            message: error.message,
            retry_after: None,
        };
        let state = JobState::from_message(job.state());
        let key = job.key.as_ref().map(|key| KeyId::try_from(&key.id[..]).map_err(Error::bad_reply)).transpose()?;
        Ok(Self {
            id: job.id.parse().map_err(Error::bad_reply)?,
            state,
            key,
            params: job.key.unwrap_or_default().params,
            op: job.op,
            outputs: job.outputs.iter().map(output).collect::<Result<_>>()?,
            progress: Progress::from_message(job.progress.unwrap_or_default()),
            submitted: time(job.submitted_unix_millis).unwrap_or(SystemTime::UNIX_EPOCH),
            ended: time(job.ended_unix_millis),
            expires: time(job.expires_unix_millis),
            idempotency_key: job.idempotency_key,
            attempts: job.attempts,
            error: job.error.map(refusal),
            stats: job.stats.map(Stats::from_message).transpose()?,
        })
    }
}

/// Names a detached job. It prints and parses as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct JobId(u128);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JobId({self})")
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = Some(text.trim()).filter(|text| text.len() == 32 && !text.starts_with('+'));
        let id = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        id.map(Self).ok_or_else(|| Error::Setting("a job id has 32 hexadecimal digits".into()))
    }
}

/// Where a detached job is in its life. It prints in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobState {
    /// It waits for its turn.
    Queued,
    /// It is being computed.
    Running,
    /// Its result can be fetched.
    Succeeded,
    /// It ended without a result, and says why.
    Failed,
    /// Its tenant stopped it.
    Cancelled,
    /// A state that this release does not know.
    Other,
}

impl JobState {
    fn from_message(state: v1::JobState) -> Self {
        match state {
            v1::JobState::Queued => Self::Queued,
            v1::JobState::Running => Self::Running,
            v1::JobState::Succeeded => Self::Succeeded,
            v1::JobState::Failed => Self::Failed,
            v1::JobState::Cancelled => Self::Cancelled,
            v1::JobState::Unspecified => Self::Other,
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
