//! What the server refuses.

use std::fmt;
use std::time::Duration;

use fbs_proto::v1;

/// What a server refuses. Work is counted in units of one fast blind rotation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// What all tenants together may hold.
    pub overall: Quota,
    /// What each tenant may hold. A server without tokens has one tenant, and applies only `overall`.
    pub per_tenant: Quota,
    /// The estimated work of one job.
    pub max_job_work: u64,
    /// How long an attached job may be expected to wait for other jobs.
    pub max_wait: Duration,
    /// The memory of the loaded keys, those in use included.
    pub key_cache_bytes: u64,
    /// How long a client may leave a stream without sending or reading.
    pub stall_timeout: Duration,
    /// How long a detached job and its result are kept after it ends.
    pub job_retention: Duration,
    /// How often a detached job is started before it fails, when crashes or a failing store cut it short.
    pub max_job_attempts: u32,
    /// The open connections.
    pub max_connections: u64,
    /// How long a connection takes new calls. Clients then connect again, which spreads them over replicas.
    pub max_connection_age: Duration,
}

impl Limits {
    pub(crate) fn check(&self) -> Result<(), String> {
        let zeros = [
            ("max-job-work", self.max_job_work == 0),
            ("max-wait", self.max_wait.is_zero()),
            ("stall-timeout", self.stall_timeout.is_zero()),
            ("job-retention", self.job_retention.is_zero()),
            ("max-job-attempts", self.max_job_attempts == 0),
            ("max-connections", self.max_connections == 0),
            ("max-connection-age", self.max_connection_age.is_zero()),
        ];
        let zero = zeros.iter().find(|(_, is_zero)| *is_zero).map(|(name, _)| (*name).to_owned());
        let zero_in = |quota: &Quota, prefix: &str| {
            let resource = Resource::SETTINGS.into_iter().find(|&resource| quota.get(resource) == 0)?;
            Some(format!("{prefix}{}", resource.setting()))
        };
        match zero.or(zero_in(&self.overall, "")).or(zero_in(&self.per_tenant, "tenant-")) {
            Some(name) => Err(format!("{name} is 0, and must be above that")),
            None => Ok(()),
        }
    }

    /// The limits as they apply: no tenant gets more than all may have, and a lone one gets all.
    pub(crate) fn in_force(mut self, has_tenants: bool) -> Self {
        let cap = if has_tenants { self.per_tenant } else { Quota::UNLIMITED };
        self.per_tenant = Quota::from_fn(|resource| self.overall.get(resource).min(cap.get(resource)));
        self
    }

    /// The limit that these totals of one tenant and of all are past, if any.
    pub(crate) fn exceeded(&self, resource: Resource, own: u128, all: u128) -> Option<Bound> {
        let (per_tenant, overall) = (self.per_tenant.get(resource), self.overall.get(resource));
        let bound = |value| Bound::setting(resource.setting(), resource.what(), value);
        if per_tenant < overall && own > per_tenant.into() {
            return Some(Bound { is_per_tenant: true, ..bound(per_tenant) });
        }
        (all > overall.into()).then(|| bound(overall))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            overall: Quota {
                max_jobs: 512,
                max_queued_work: 100_000_000,
                max_bytes_in_flight: 4 << 30,
                max_uploads: 8,
                max_keys: 200,
                max_backlog_work: 1_000_000_000,
                max_stored_jobs: 10_000,
                max_stored_job_bytes: 64 << 30,
            },
            per_tenant: Quota {
                max_jobs: 128,
                max_queued_work: 50_000_000,
                max_bytes_in_flight: 2 << 30,
                max_uploads: 2,
                max_keys: 20,
                max_backlog_work: 100_000_000,
                max_stored_jobs: 1_000,
                max_stored_job_bytes: 8 << 30,
            },
            max_job_work: 50_000_000,
            max_wait: Duration::from_secs(5),
            key_cache_bytes: 2 << 30,
            stall_timeout: Duration::from_secs(30),
            job_retention: Duration::from_secs(24 * 3600),
            max_job_attempts: 100,
            max_connections: 512,
            max_connection_age: Duration::from_secs(300),
        }
    }
}

impl From<&Limits> for v1::Limits {
    fn from(limits: &Limits) -> Self {
        Self {
            max_message_bytes: MAX_MESSAGE_BYTES as u64,
            max_length: fbs_core::MAX_LEN as u64,
            max_sort_length: fbs_core::MAX_SORT_LEN as u64,
            max_table_bits: fbs_core::MAX_TABLE_BITS,
            max_job_work: limits.max_job_work,
            max_wait_seconds: limits.max_wait.as_secs_f64(),
            key_cache_bytes: limits.key_cache_bytes,
            stall_timeout_seconds: limits.stall_timeout.as_secs_f64(),
            job_retention_seconds: limits.job_retention.as_secs_f64(),
            overall: Some(limits.overall.into()),
            per_tenant: Some(limits.per_tenant.into()),
        }
    }
}

/// What may be held at one time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Quota {
    /// The attached jobs, and the detached ones that are being submitted.
    pub max_jobs: u64,
    /// The estimated work left in attached jobs.
    pub max_queued_work: u64,
    /// The memory of jobs: their inputs, planning and working values.
    pub max_bytes_in_flight: u64,
    /// The key uploads in progress. Each holds a whole key in memory.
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
    /// For a server whose one user may queue what they like.
    pub const UNLIMITED: Self = Self {
        max_jobs: u64::MAX,
        max_queued_work: u64::MAX,
        max_bytes_in_flight: u64::MAX,
        max_uploads: u64::MAX,
        max_keys: u64::MAX,
        max_backlog_work: u64::MAX,
        max_stored_jobs: u64::MAX,
        max_stored_job_bytes: u64::MAX,
    };

    pub(crate) fn get(&self, resource: Resource) -> u64 {
        match resource {
            Resource::Jobs => self.max_jobs,
            Resource::QueuedWork => self.max_queued_work,
            Resource::BytesInFlight => self.max_bytes_in_flight,
            Resource::Uploads => self.max_uploads,
            Resource::Keys => self.max_keys,
            Resource::BacklogWork => self.max_backlog_work,
            Resource::StoredJobs => self.max_stored_jobs,
            Resource::StoredJobBytes => self.max_stored_job_bytes,
            Resource::Calls => self.max_jobs.saturating_mul(2).saturating_add(128),
        }
    }

    fn from_fn(limit: impl Fn(Resource) -> u64) -> Self {
        Self {
            max_jobs: limit(Resource::Jobs),
            max_queued_work: limit(Resource::QueuedWork),
            max_bytes_in_flight: limit(Resource::BytesInFlight),
            max_uploads: limit(Resource::Uploads),
            max_keys: limit(Resource::Keys),
            max_backlog_work: limit(Resource::BacklogWork),
            max_stored_jobs: limit(Resource::StoredJobs),
            max_stored_job_bytes: limit(Resource::StoredJobBytes),
        }
    }
}

impl From<Quota> for v1::Quota {
    fn from(quota: Quota) -> Self {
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

/// What a field of a [`Quota`] bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resource {
    Jobs,
    QueuedWork,
    BytesInFlight,
    Uploads,
    Keys,
    BacklogWork,
    StoredJobs,
    StoredJobBytes,
    /// Open calls of any kind. Their limit follows from that on jobs.
    Calls,
}

impl Resource {
    pub(crate) const COUNT: usize = Self::Calls as usize + 1;
    const SETTINGS: [Self; 8] = [
        Self::Jobs,
        Self::QueuedWork,
        Self::BytesInFlight,
        Self::Uploads,
        Self::Keys,
        Self::BacklogWork,
        Self::StoredJobs,
        Self::StoredJobBytes,
    ];

    fn setting(self) -> &'static str {
        match self {
            Self::Jobs | Self::Calls => "max-jobs",
            Self::QueuedWork => "max-queued-work",
            Self::BytesInFlight => "max-bytes-in-flight",
            Self::Uploads => "max-uploads",
            Self::Keys => "max-keys",
            Self::BacklogWork => "max-backlog-work",
            Self::StoredJobs => "max-stored-jobs",
            Self::StoredJobBytes => "max-stored-job-bytes",
        }
    }

    fn what(self) -> &'static str {
        match self {
            Self::Jobs => "jobs",
            Self::QueuedWork => "rotations of queued work",
            Self::BytesInFlight => "bytes in flight",
            Self::Uploads => "uploads at one time",
            Self::Keys => "stored keys",
            Self::BacklogWork => "rotations of work in detached jobs",
            Self::StoredJobs => "stored jobs",
            Self::StoredJobBytes => "bytes of stored jobs",
            Self::Calls => "open calls",
        }
    }
}

/// One limit, as a refusal names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    setting: Option<&'static str>,
    what: &'static str,
    pub(crate) value: u64,
    pub(crate) is_per_tenant: bool,
}

impl Bound {
    pub(crate) fn setting(setting: &'static str, what: &'static str, value: u64) -> Self {
        Self { setting: Some(setting), ..Self::fixed(what, value) }
    }

    pub(crate) fn fixed(what: &'static str, value: u64) -> Self {
        Self { setting: None, what, value, is_per_tenant: false }
    }

    /// The flag that sets it, without the dashes.
    pub(crate) fn flag(&self) -> Option<String> {
        self.setting.map(|setting| format!("{}{setting}", if self.is_per_tenant { "tenant-" } else { "" }))
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = if self.is_per_tenant { "tenant" } else { "server" };
        write!(f, "the {owner}'s limit of {} {}", self.value, self.what)?;
        self.flag().map_or(Ok(()), |flag| write!(f, " (--{flag})"))
    }
}

/// The longest request message. The decoder reserves a message's announced length up front.
pub(crate) const MAX_MESSAGE_BYTES: usize = 1 << 20;
