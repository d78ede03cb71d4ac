//! What a server says of itself and of its keys.

use std::time::{Duration, SystemTime};

use fbs_core::KeyId;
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
}

impl ServerInfo {
    pub(crate) fn from_message(info: v1::GetInfoResponse) -> Self {
        let limits = info.limits.unwrap_or_default();
        let quota = limits.per_tenant.unwrap_or_default();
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
                max_jobs: quota.max_jobs,
                max_job_work: limits.max_job_work,
                max_queued_work: quota.max_queued_work,
                max_input_bytes: quota.max_bytes_in_flight,
                max_uploads: quota.max_uploads,
                max_keys: quota.max_keys,
                key_cache_bytes: limits.key_cache_bytes,
                stall_timeout: Duration::try_from_secs_f64(limits.stall_timeout_seconds).unwrap_or(Duration::MAX),
            },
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
    /// The jobs admitted at one time.
    pub max_jobs: u64,
    /// The estimated work of one job.
    pub max_job_work: u64,
    /// The estimated work left in all admitted jobs.
    pub max_queued_work: u64,
    /// The input bytes of all admitted jobs.
    pub max_input_bytes: u64,
    /// The uploads in progress at one time.
    pub max_uploads: u64,
    /// The stored keys.
    pub max_keys: u64,
    /// The memory of the loaded keys.
    pub key_cache_bytes: u64,
    /// How long a client may leave a stream without sending or reading.
    pub stall_timeout: Duration,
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
