//! What a server says of itself and of its keys.

use std::time::{Duration, SystemTime};

use fbs_core::{KeyId, Params};
use fbs_proto::v1;

use crate::error::{Error, Result};

/// A server's description of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerInfo {
    /// Its release.
    pub version: String,
    /// The SIMD back end that it uses.
    pub simd: String,
    /// Its compute threads.
    pub workers: u32,
    /// The parameter sets that it accepts, which may include some that this release lacks.
    pub parameter_sets: Vec<ParameterSet>,
    /// What it refuses.
    pub limits: Limits,
    /// The tenant that it takes the caller for.
    pub tenant: String,
}

impl ServerInfo {
    pub(crate) fn from_message(info: v1::GetInfoResponse) -> Self {
        let limits = info.limits.unwrap_or_default();
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let set = |set: v1::ParameterSet| ParameterSet {
            name: set.name,
            security_bits: set.security_bits,
            log2_failure: set.log2_failure,
            upload_bytes: set.upload_bytes,
            memory_bytes: set.memory_bytes,
        };
        Self {
            version: info.version,
            simd: info.simd,
            workers: info.workers,
            parameter_sets: info.parameter_sets.into_iter().map(set).collect(),
            limits: Limits {
                max_message_bytes: limits.max_message_bytes,
                max_length: limits.max_length,
                max_sort_length: limits.max_sort_length,
                max_table_bits: limits.max_table_bits,
                max_job_work: limits.max_job_work,
                max_wait: duration(limits.max_wait_seconds),
                key_cache_bytes: limits.key_cache_bytes,
                stall_timeout: duration(limits.stall_timeout_seconds),
                job_retention: duration(limits.job_retention_seconds),
                overall: Quota::from_message(limits.overall.unwrap_or_default()),
                per_tenant: Quota::from_message(limits.per_tenant.unwrap_or_default()),
            },
            tenant: info.tenant,
        }
    }
}

/// A parameter set, as a server describes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParameterSet {
    /// Its name.
    pub name: String,
    /// Its estimated security level.
    pub security_bits: u32,
    /// The base-2 logarithm of the bound on the chance that one rotation goes wrong.
    pub log2_failure: f64,
    /// The length of a serialised evaluation key.
    pub upload_bytes: u64,
    /// The memory that a loaded key takes.
    pub memory_bytes: u64,
}

/// A server's limits. Work is counted in units of one fast blind rotation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The length of one request message.
    pub max_message_bytes: u64,
    /// The elements of one vector.
    pub max_length: u64,
    /// The elements of one vector to sort.
    pub max_sort_length: u64,
    /// The input bits of a table.
    pub max_table_bits: u32,
    /// The estimated work of one job.
    pub max_job_work: u64,
    /// How long an attached job may be expected to wait for other jobs.
    pub max_wait: Duration,
    /// The memory of the loaded keys.
    pub key_cache_bytes: u64,
    /// How long a client may leave a stream without sending or reading.
    pub stall_timeout: Duration,
    /// How long a detached job and its result are kept after it ends.
    pub job_retention: Duration,
    /// What all tenants together may hold.
    pub overall: Quota,
    /// What the caller's tenant may hold.
    pub per_tenant: Quota,
}

/// What may be held on a server at one time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Quota {
    /// The attached jobs, and the detached ones that are being submitted.
    pub max_jobs: u64,
    /// The estimated work left in attached jobs.
    pub max_queued_work: u64,
    /// The memory of jobs: their inputs, planning and working values.
    pub max_bytes_in_flight: u64,
    /// The key uploads in progress.
    pub max_uploads: u64,
    /// The stored keys.
    pub max_keys: u64,
    /// The estimated work of detached jobs that have not ended.
    pub max_backlog_work: u64,
    /// The detached jobs in the store, ended or not.
    pub max_stored_jobs: u64,
    /// The inputs and results of detached jobs in the store.
    pub max_stored_job_bytes: u64,
}

impl Quota {
    fn from_message(quota: v1::Quota) -> Self {
        Self {
            max_jobs: quota.max_jobs,
            max_queued_work: quota.max_queued_work,
            max_bytes_in_flight: quota.max_bytes_in_flight,
            max_uploads: quota.max_uploads,
            max_keys: quota.max_keys,
            max_backlog_work: quota.max_backlog_work,
            max_stored_jobs: quota.max_stored_jobs,
            max_stored_job_bytes: quota.max_stored_job_bytes,
        }
    }
}

/// An evaluation key in a server's store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyInfo {
    /// The id of its secret key.
    pub id: KeyId,
    /// The name of its parameter set.
    pub params: String,
    /// Its length.
    pub size_bytes: u64,
    /// When it was stored, to the second.
    pub uploaded: SystemTime,
}

impl KeyInfo {
    /// Fails for a reply about any other key.
    pub(crate) fn of_key(info: Option<v1::KeyInfo>, id: KeyId, params: &Params) -> Result<Self> {
        let info = Self::from_message(info.unwrap_or_default())?;
        if (info.id, info.params.as_str()) != (id, params.name()) {
            return Err(Error::bad_reply("it describes another key"));
        }
        Ok(info)
    }

    pub(crate) fn from_message(info: v1::KeyInfo) -> Result<Self> {
        let key = info.key.unwrap_or_default();
        let age = Duration::from_secs(info.uploaded_unix_seconds.try_into().unwrap_or(0));
        let uploaded = SystemTime::UNIX_EPOCH.checked_add(age);
        Ok(Self {
            id: KeyId::try_from(&key.id[..]).map_err(Error::bad_reply)?,
            params: key.params,
            size_bytes: info.size_bytes,
            uploaded: uploaded.ok_or_else(|| Error::bad_reply("a key's time is out of range"))?,
        })
    }
}
