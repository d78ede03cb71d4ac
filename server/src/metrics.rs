//! Prometheus metrics. Every label comes from a closed set.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use fbs_proto::v1::ErrorReason;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::failure::Failure;
use crate::state::State;

/// Serves `/metrics`.
pub(crate) fn router(state: Arc<State>) -> axum::Router {
    let scrape = move || async move { ([(CONTENT_TYPE, OPEN_METRICS)], state.metrics.render(&state)) };
    axum::Router::new().route("/metrics", get(scrape))
}

pub(crate) struct Metrics {
    registry: Registry,
    jobs: Family<[Label; 2], Counter>,
    failures: Family<[(&'static str, String); 1], Counter>,
    job_duration: Family<[Label; 1], Histogram>,
    queue_wait: Family<[Label; 1], Histogram>,
    rotations: Counter,
    expected_wrong_results: Counter<f64, AtomicU64>,
    queued_work: Gauge<f64, AtomicU64>,
    workers_busy: Gauge,
    key_cache: Gauge,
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
                "Estimated time for the workers to finish all admitted jobs",
                Gauge::default(),
            ),
            workers_busy: add(r, "workers_busy", "Workers that are computing", Gauge::default()),
            key_cache: add(r, "key_cache_bytes", "Memory of the loaded keys", Gauge::default()),
            registry,
        };
        // A series that starts at zero lets `rate` see the first failure.
        for reason in (1..).map_while(|number| ErrorReason::try_from(number).ok()) {
            metrics.failure_counter(reason);
        }
        metrics
    }

    pub(crate) fn count_job(&self, op: &'static str, outcome: JobOutcome) {
        let outcome = match outcome {
            JobOutcome::Ok => "ok",
            JobOutcome::Invalid => "invalid",
            JobOutcome::Rejected => "rejected",
            JobOutcome::Cancelled => "cancelled",
            JobOutcome::Failed => "failed",
        };
        self.jobs.get_or_create(&[("op", op), ("outcome", outcome)]).inc();
    }

    pub(crate) fn count_failure(&self, reason: ErrorReason) {
        self.failure_counter(reason).inc();
    }

    pub(crate) fn count_rotations(&self, rotations: u64) {
        self.rotations.inc_by(rotations);
    }

    pub(crate) fn observe_job(&self, op: &'static str, duration: Duration, queued: Duration, log2_failure: f64) {
        let labels = [("op", op)];
        self.job_duration.get_or_create(&labels).observe(duration.as_secs_f64());
        self.queue_wait.get_or_create(&labels).observe(queued.as_secs_f64());
        self.expected_wrong_results.inc_by(log2_failure.exp2());
    }

    fn failure_counter(&self, reason: ErrorReason) -> Counter {
        let name = reason.as_str_name().trim_start_matches("ERROR_REASON_");
        self.failures.get_or_create_owned(&[("reason", name.to_ascii_lowercase())])
    }

    fn render(&self, state: &State) -> String {
        self.queued_work.set(state.admission.queued_seconds());
        self.workers_busy.set(state.pool.busy_workers() as i64);
        self.key_cache.set(state.cache.bytes() as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}

#[derive(Clone, Copy)]
pub(crate) enum JobOutcome {
    Ok,
    Invalid,
    Rejected,
    Cancelled,
    Failed,
}

impl JobOutcome {
    pub(crate) fn of(failure: &Failure) -> Self {
        match failure {
            Failure::Busy { .. } => Self::Rejected,
            Failure::Stalled { .. } | Failure::ShuttingDown => Self::Cancelled,
            _ if failure.is_fault() => Self::Failed,
            _ => Self::Invalid,
        }
    }
}

type Label = (&'static str, &'static str);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
