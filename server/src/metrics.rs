//! Prometheus metrics. Every label comes from a closed set.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fbs_proto::v1::{ErrorReason, Stats};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::failure::Failure;
use crate::limits::Resource;
use crate::state::State;

pub(crate) struct Metrics {
    registry: Registry,
    jobs: Family<[(&'static str, String); 2], Counter>,
    failures: Family<[(&'static str, String); 1], Counter>,
    refusals: Family<[(&'static str, String); 1], Counter>,
    job_duration: Family<[(&'static str, String); 1], Histogram>,
    queue_wait: Family<[(&'static str, String); 1], Histogram>,
    rotations: Counter,
    expected_wrong_results: Counter<f64, AtomicU64>,
    queued_work: Gauge<f64, AtomicU64>,
    backlog_work: Gauge<f64, AtomicU64>,
    workers: Gauge,
    workers_busy: Gauge,
    jobs_admitted: Gauge,
    bytes_in_flight: Gauge,
    stored_jobs: Gauge,
    stored_job_bytes: Gauge,
    key_cache: Gauge,
    key_cache_limit: Gauge,
    key_loads: Counter,
    shards: Counter,
    retries: Counter,
    store_up: Gauge,
    queue_up: Gauge,
    connections: Gauge,
    connections_dropped: Family<[Label; 1], Counter>,
    reload_failing: Family<[Label; 1], Gauge>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds = || {
            // From a millisecond to over two hours.
            let histogram: fn() -> _ = || Histogram::new(exponential_buckets(0.001, 2.0, 24));
            Family::new_with_constructor(histogram)
        };
        let mut registry = Registry::with_prefix("fbs");
        let r = &mut registry;
        let metrics = Self {
            jobs: add(r, "jobs", "Jobs that have ended", Family::default()),
            failures: add(r, "failures", "Calls refused or failed", Family::default()),
            refusals: add(r, "limit_refusals", "Calls refused by a configurable limit", Family::default()),
            job_duration: add(r, "job_duration_seconds", "Time from header to last result", seconds()),
            queue_wait: add(r, "queue_wait_seconds", "Time that a job waited for a worker", seconds()),
            rotations: add(r, "rotations", "Blind rotations done", Counter::default()),
            expected_wrong_results: add(
                r,
                "expected_wrong_results",
                "Sum of the failure bounds of finished jobs",
                Counter::default(),
            ),
            queued_work: add(
                r,
                "queued_work_seconds",
                "Estimated time for the workers to finish the attached and running jobs",
                Gauge::default(),
            ),
            backlog_work: add(
                r,
                "backlog_work_seconds",
                "Estimated time for them to finish all detached jobs",
                Gauge::default(),
            ),
            workers: add(r, "workers", "Compute threads", Gauge::default()),
            workers_busy: add(r, "workers_busy", "Workers that are computing", Gauge::default()),
            jobs_admitted: add(r, "jobs_admitted", "Jobs that are attached or being submitted", Gauge::default()),
            bytes_in_flight: add(r, "in_flight_bytes", "Memory reserved for jobs", Gauge::default()),
            stored_jobs: add(r, "stored_jobs", "Detached jobs in the store", Gauge::default()),
            stored_job_bytes: add(r, "stored_job_bytes", "Room reserved for them", Gauge::default()),
            key_cache: add(r, "key_cache_bytes", "Memory of the loaded keys", Gauge::default()),
            key_loads: add(r, "key_loads", "Keys read from the store and expanded", Counter::default()),
            key_cache_limit: add(r, "key_cache_limit_bytes", "The most that they may take", Gauge::default()),
            shards: add(r, "shards", "Shards of detached jobs done", Counter::default()),
            retries: add(r, "job_retries", "Detached jobs or shards started again after a fault", Counter::default()),
            store_up: add(r, "store_up", "1 if the last look at the store succeeded", Gauge::default()),
            queue_up: add(r, "queue_up", "1 while the queue is connected and answers", Gauge::default()),
            connections: add(r, "connections", "Open gRPC connections", Gauge::default()),
            connections_dropped: add(r, "connections_dropped", "Connections that the server cut", Family::default()),
            reload_failing: add(r, "reload_failing", "1 while changed files cannot be read", Family::default()),
            registry,
        };
        // A series that starts at zero lets `rate` see the first failure.
        for reason in (1..).map_while(|number| ErrorReason::try_from(number).ok()) {
            metrics.failure_counter(reason);
        }
        metrics
    }

    pub(crate) fn count_job(&self, op: &str, outcome: JobOutcome) {
        let outcome = match outcome {
            JobOutcome::Ok => "ok",
            JobOutcome::Invalid => "invalid",
            JobOutcome::Rejected => "rejected",
            JobOutcome::Cancelled => "cancelled",
            JobOutcome::Deadline => "deadline",
            JobOutcome::Failed => "failed",
        };
        self.jobs.get_or_create(&[("op", op.to_owned()), ("outcome", outcome.to_owned())]).inc();
    }

    pub(crate) fn count_failure(&self, failure: &Failure) {
        self.failure_counter(failure.reason()).inc();
        if let Some(flag) = failure.limit() {
            self.refusals.get_or_create(&[("limit", flag)]).inc();
        }
    }

    pub(crate) fn count_dropped(&self, cause: Dropped) {
        let cause = match cause {
            Dropped::Full => "full",
            Dropped::Evicted => "evicted",
            Dropped::Handshake => "handshake",
            Dropped::Anonymous => "anonymous",
        };
        self.connections_dropped.get_or_create(&[("cause", cause)]).inc();
    }

    /// Counts a connection until the guard drops.
    pub(crate) fn open_connection(&self) -> OpenConnection<'_> {
        self.connections.inc();
        OpenConnection(&self.connections)
    }

    pub(crate) fn count_shard(&self) {
        self.shards.inc();
    }

    pub(crate) fn count_retry(&self) {
        self.retries.inc();
    }

    pub(crate) fn count_rotations(&self, rotations: u64) {
        self.rotations.inc_by(rotations);
    }

    /// `in_backlog` is how long a detached job waited before it was started.
    pub(crate) fn observe_job(&self, op: &str, duration: Duration, in_backlog: Duration, stats: &Stats) {
        let labels = [("op", op.to_owned())];
        self.job_duration.get_or_create(&labels).observe(duration.as_secs_f64());
        self.queue_wait.get_or_create(&labels).observe(in_backlog.as_secs_f64() + stats.queue_seconds);
        self.expected_wrong_results.inc_by(stats.log2_failure.exp2());
    }

    fn failure_counter(&self, reason: ErrorReason) -> Counter {
        let name = reason.as_str_name().trim_start_matches("ERROR_REASON_");
        self.failures.get_or_create_owned(&[("reason", name.to_ascii_lowercase())])
    }

    pub(crate) fn render(&self, state: &State) -> String {
        self.queued_work.set(state.admission.queued_seconds());
        self.backlog_work.set(state.admission.backlog_seconds());
        for (gauge, resource) in [
            (&self.jobs_admitted, Resource::Jobs),
            (&self.bytes_in_flight, Resource::BytesInFlight),
            (&self.stored_jobs, Resource::StoredJobs),
            (&self.stored_job_bytes, Resource::StoredJobBytes),
        ] {
            gauge.set(state.admission.held(resource).try_into().unwrap_or(i64::MAX));
        }
        for (files, is_failing) in state.credentials.failing() {
            self.reload_failing.get_or_create(&[("files", files)]).set(is_failing.into());
        }
        self.key_loads.inner().fetch_max(state.cache.loads(), Ordering::Relaxed);
        self.workers.set(state.config.workers as i64);
        self.workers_busy.set(state.pool.busy_workers() as i64);
        self.key_cache.set(state.cache.bytes() as i64);
        self.key_cache_limit.set(state.config.limits.key_cache_bytes.try_into().unwrap_or(i64::MAX));
        self.store_up.set(state.jobs.store_is_up().into());
        self.queue_up.set(state.jobs.queue_is_up().into());
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}

pub(crate) struct OpenConnection<'a>(&'a Gauge);

impl Drop for OpenConnection<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// Why the server cut a connection.
#[derive(Clone, Copy)]
pub(crate) enum Dropped {
    Full,
    Evicted,
    Handshake,
    Anonymous,
}

#[derive(Clone, Copy)]
pub(crate) enum JobOutcome {
    Ok,
    Invalid,
    Rejected,
    Cancelled,
    Deadline,
    Failed,
}

impl JobOutcome {
    pub(crate) fn of(failure: &Failure) -> Self {
        match failure {
            Failure::Busy { .. } | Failure::LongWait { .. } | Failure::StoreFull(_) => Self::Rejected,
            Failure::DeadlineExceeded => Self::Deadline,
            Failure::Stalled { .. } | Failure::ShuttingDown => Self::Cancelled,
            _ if failure.is_fault() => Self::Failed,
            _ => Self::Invalid,
        }
    }
}

type Label = (&'static str, &'static str);
