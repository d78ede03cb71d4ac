//! The limits of `fbs serve`, as flags.

use bytesize::ByteSize;
use clap::Args;
use fbs_server::{Limits, Quota};
use humantime::Duration as Time;

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct ServeLimits {
    /// Estimated work of one job, in fast rotations
    #[arg(long, env = "FBS_MAX_JOB_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_job_work)]
    max_job_work: u64,
    /// How long an attached job may be expected to wait for others
    #[arg(long, env = "FBS_MAX_WAIT", value_name = "TIME", value_parser = time)]
    #[arg(default_value_t = Limits::default().max_wait.into())]
    max_wait: Time,
    /// Memory for loaded keys
    #[arg(long, env = "FBS_KEY_CACHE_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = ByteSize(Limits::default().key_cache_bytes))]
    key_cache_bytes: ByteSize,
    /// How long a client may leave a stream without sending or reading
    #[arg(long, env = "FBS_STALL_TIMEOUT", value_name = "TIME", value_parser = time)]
    #[arg(default_value_t = Limits::default().stall_timeout.into())]
    stall_timeout: Time,
    /// How long a detached job and its result are kept after it ends
    #[arg(long, env = "FBS_JOB_RETENTION", value_name = "TIME", value_parser = time)]
    #[arg(default_value_t = Limits::default().job_retention.into())]
    job_retention: Time,
    /// How often a detached job that crashes cut short is started [default: 100, or 10 with --queue]
    #[arg(long, env = "FBS_MAX_JOB_ATTEMPTS", value_name = "N")]
    max_job_attempts: Option<u32>,
    /// Open connections
    #[arg(long, env = "FBS_MAX_CONNECTIONS", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_connections)]
    max_connections: u64,
    /// How long a connection takes new calls [default: 5m, or 45s with --queue]
    #[arg(long, env = "FBS_MAX_CONNECTION_AGE", value_name = "TIME", value_parser = time)]
    max_connection_age: Option<Time>,
    #[command(flatten)]
    overall: Overall,
    #[command(flatten)]
    per_tenant: PerTenant,
}

impl ServeLimits {
    pub fn apply(&self, limits: &mut Limits) {
        limits.max_job_work = self.max_job_work;
        limits.max_wait = *self.max_wait;
        limits.key_cache_bytes = self.key_cache_bytes.0;
        limits.stall_timeout = *self.stall_timeout;
        limits.job_retention = *self.job_retention;
        limits.max_job_attempts = self.max_job_attempts.unwrap_or(limits.max_job_attempts);
        limits.max_connections = self.max_connections;
        limits.max_connection_age = self.max_connection_age.map_or(limits.max_connection_age, Into::into);
        self.overall.apply(&mut limits.overall);
        self.per_tenant.apply(&mut limits.per_tenant);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits on all tenants together")]
struct Overall {
    /// Attached jobs and submissions at one time
    #[arg(long, env = "FBS_MAX_JOBS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_jobs)]
    max_jobs: u64,
    /// Estimated work left in attached jobs, in fast rotations
    #[arg(long, env = "FBS_MAX_QUEUED_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_queued_work)]
    max_queued_work: u64,
    /// Memory for the inputs, plans and working values of jobs
    #[arg(long, env = "FBS_MAX_BYTES_IN_FLIGHT", value_name = "BYTES")]
    #[arg(default_value_t = ByteSize(Limits::default().overall.max_bytes_in_flight))]
    max_bytes_in_flight: ByteSize,
    /// Key uploads at one time
    #[arg(long, env = "FBS_MAX_UPLOADS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_uploads)]
    max_uploads: u64,
    /// Stored keys
    #[arg(long, env = "FBS_MAX_KEYS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_keys)]
    max_keys: u64,
    /// Estimated work of detached jobs that have not ended
    #[arg(long, env = "FBS_MAX_BACKLOG_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_backlog_work)]
    max_backlog_work: u64,
    /// Detached jobs in the store, ended or not
    #[arg(long, env = "FBS_MAX_STORED_JOBS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_stored_jobs)]
    max_stored_jobs: u64,
    /// Their inputs and results
    #[arg(long, env = "FBS_MAX_STORED_JOB_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = ByteSize(Limits::default().overall.max_stored_job_bytes))]
    max_stored_job_bytes: ByteSize,
}

impl Overall {
    fn apply(&self, quota: &mut Quota) {
        quota.max_jobs = self.max_jobs;
        quota.max_queued_work = self.max_queued_work;
        quota.max_bytes_in_flight = self.max_bytes_in_flight.0;
        quota.max_uploads = self.max_uploads;
        quota.max_keys = self.max_keys;
        quota.max_backlog_work = self.max_backlog_work;
        quota.max_stored_jobs = self.max_stored_jobs;
        quota.max_stored_job_bytes = self.max_stored_job_bytes.0;
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits on each tenant (with --tokens)")]
struct PerTenant {
    /// Attached jobs and submissions at one time
    #[arg(long, env = "FBS_TENANT_MAX_JOBS", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_jobs)]
    tenant_max_jobs: u64,
    /// Estimated work left in attached jobs, in fast rotations
    #[arg(long, env = "FBS_TENANT_MAX_QUEUED_WORK", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_queued_work)]
    tenant_max_queued_work: u64,
    /// Memory for the inputs, plans and working values of jobs
    #[arg(long, env = "FBS_TENANT_MAX_BYTES_IN_FLIGHT", value_name = "BYTES", requires = "tokens")]
    #[arg(default_value_t = ByteSize(Limits::default().per_tenant.max_bytes_in_flight))]
    tenant_max_bytes_in_flight: ByteSize,
    /// Key uploads at one time
    #[arg(long, env = "FBS_TENANT_MAX_UPLOADS", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_uploads)]
    tenant_max_uploads: u64,
    /// Stored keys
    #[arg(long, env = "FBS_TENANT_MAX_KEYS", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_keys)]
    tenant_max_keys: u64,
    /// Estimated work of detached jobs that have not ended
    #[arg(long, env = "FBS_TENANT_MAX_BACKLOG_WORK", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_backlog_work)]
    tenant_max_backlog_work: u64,
    /// Detached jobs in the store, ended or not
    #[arg(long, env = "FBS_TENANT_MAX_STORED_JOBS", value_name = "N", requires = "tokens")]
    #[arg(default_value_t = Limits::default().per_tenant.max_stored_jobs)]
    tenant_max_stored_jobs: u64,
    /// Their inputs and results
    #[arg(long, env = "FBS_TENANT_MAX_STORED_JOB_BYTES", value_name = "BYTES", requires = "tokens")]
    #[arg(default_value_t = ByteSize(Limits::default().per_tenant.max_stored_job_bytes))]
    tenant_max_stored_job_bytes: ByteSize,
}

impl PerTenant {
    fn apply(&self, quota: &mut Quota) {
        quota.max_jobs = self.tenant_max_jobs;
        quota.max_queued_work = self.tenant_max_queued_work;
        quota.max_bytes_in_flight = self.tenant_max_bytes_in_flight.0;
        quota.max_uploads = self.tenant_max_uploads;
        quota.max_keys = self.tenant_max_keys;
        quota.max_backlog_work = self.tenant_max_backlog_work;
        quota.max_stored_jobs = self.tenant_max_stored_jobs;
        quota.max_stored_job_bytes = self.tenant_max_stored_job_bytes.0;
    }
}

fn time(text: &str) -> Result<Time, &'static str> {
    super::parse_time(text).map(Time::from)
}
