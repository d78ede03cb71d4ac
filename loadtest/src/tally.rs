//! Counts what comes of the jobs, in memory that does not grow with their number.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use fbs_client::{Error, Reason};
use hdrhistogram::Histogram;
use tokio::time::Instant;

use crate::load_test::LoadTest;
use crate::report::{Group, Interval, Latency, Problem, Report, Summary, milliseconds};
use crate::tenants::Tenants;
use crate::workload::Job;

pub(crate) struct Ended {
    pub(crate) job: Job,
    pub(crate) planned: Instant,
    pub(crate) sent: Instant,
    pub(crate) replied: Instant,
    pub(crate) outcome: Outcome,
}

pub(crate) enum Outcome {
    Ok,
    Wrong(String),
    Rejected(Error),
    Failed(Error),
    /// Never sent, as too many jobs were in flight.
    Overflow,
}

impl Outcome {
    pub(crate) fn of_error(error: Error) -> Self {
        match (&error, error.reason()) {
            (Error::BadReply(_), _) => Self::Wrong(error.to_string()),
            (Error::Refused(_), Some(Reason::Busy | Reason::StoreFull | Reason::DiskFull)) => Self::Rejected(error),
            _ => Self::Failed(error),
        }
    }

    /// How long a client of fixed concurrency waits before its next job, so as not to spin on errors.
    pub(crate) fn pause(&self) -> Duration {
        match self {
            Self::Rejected(error) | Self::Failed(error) => error.retry_after().unwrap_or(ERROR_PAUSE),
            _ => Duration::ZERO,
        }
    }
}

pub(crate) struct Tally {
    start: Instant,
    last_reply: Instant,
    total: Counts,
    by_case: HashMap<usize, Counts>,
    by_tenant: HashMap<usize, Counts>,
    timeline: Timeline,
    problems: HashMap<Cause, Problem>,
    max_send_lag: Duration,
    wrong_warm_ups: u64,
    abandoned: u64,
}

type Cause = (Discriminant<Outcome>, Option<(Discriminant<Error>, Option<Reason>)>);

impl Tally {
    pub(crate) fn new(duration: Duration) -> Self {
        let width = Duration::from_secs((duration.as_secs() * 3 / MAX_INTERVALS as u64).max(1));
        Self {
            start: Instant::now(),
            last_reply: Instant::now(),
            total: Counts::default(),
            by_case: HashMap::new(),
            by_tenant: HashMap::new(),
            timeline: Timeline { width, slots: Vec::new() },
            problems: HashMap::new(),
            max_send_lag: Duration::ZERO,
            wrong_warm_ups: 0,
            abandoned: 0,
        }
    }

    pub(crate) fn start_clock(&mut self) {
        self.start = Instant::now();
    }

    /// A warm-up is not measured, but a wrong answer to one is a wrong answer.
    pub(crate) fn note_warm_up(&mut self, outcome: Outcome) {
        if matches!(outcome, Outcome::Wrong(_)) {
            self.wrong_warm_ups += 1;
        }
    }

    /// The test ends now, without these jobs' answers.
    pub(crate) fn abandon(&mut self, jobs: usize) {
        if jobs > 0 {
            (self.abandoned, self.last_reply) = (jobs as u64, Instant::now());
        }
    }

    pub(crate) fn add(&mut self, ended: Ended) {
        self.last_reply = self.last_reply.max(ended.replied);
        self.max_send_lag = self.max_send_lag.max(ended.sent - ended.planned);
        self.total.add(&ended);
        self.by_case.entry(ended.job.case).or_default().add(&ended);
        self.by_tenant.entry(ended.job.tenant).or_default().add(&ended);
        self.timeline.at(ended.planned - self.start).started += 1;
        self.timeline.at(ended.replied - self.start).ended.add(&ended);
        self.add_problem(&ended.outcome);
    }

    pub(crate) fn report(&self, test: &LoadTest, tenants: &Tenants) -> Report {
        let elapsed = self.last_reply - self.start;
        let group = |name, counts: Option<&Counts>| Group {
            name,
            summary: counts.unwrap_or(&Counts::default()).summary(elapsed),
        };
        let (mix, named) = (test.mix.iter().enumerate(), tenants.all.iter().enumerate());
        let mut problems: Vec<_> = self.problems.values().cloned().collect();
        problems.sort_by_key(|problem| (problem.outcome != "wrong", u64::MAX - problem.count));
        let server = &tenants.all[0].info;
        Report {
            format_version: 1,
            load: test.load.to_string(),
            server: format!("fbs {}, {}, workers: {}", server.version, server.simd, server.workers),
            params: test.params.name(),
            keys: tenants.all.len() * test.keys_per_tenant,
            detached: test.detach,
            elapsed_s: milliseconds(elapsed) / 1000.0,
            summary: self.total.summary(elapsed),
            retried: tenants.retried(),
            max_send_lag_ms: milliseconds(self.max_send_lag),
            wrong_warm_ups: self.wrong_warm_ups,
            interrupted: false,
            abandoned: self.abandoned,
            keys_left: Vec::new(),
            ops: mix.map(|(index, kind)| group(kind.to_string(), self.by_case.get(&index))).collect(),
            tenants: named
                .map(|(index, tenant)| group(tenant.info.tenant.clone(), self.by_tenant.get(&index)))
                .collect(),
            ramp: None,
            problems,
            timeline: self.timeline.intervals(elapsed),
        }
    }

    /// Messages quote figures that vary, so one example stands for each cause.
    fn add_problem(&mut self, outcome: &Outcome) {
        let overflow = format_args!("not sent: the limit of {} jobs in flight was reached", LoadTest::MAX_IN_FLIGHT);
        let (name, error, example): (_, _, &dyn std::fmt::Display) = match outcome {
            Outcome::Ok => return,
            Outcome::Wrong(message) => ("wrong", None, message),
            Outcome::Rejected(error) => ("rejected", Some(error), error),
            Outcome::Failed(error) => ("failed", Some(error), error),
            Outcome::Overflow => ("failed", None, &overflow),
        };
        let cause = (discriminant(outcome), error.map(|error| (discriminant(error), error.reason())));
        self.problems
            .entry(cause)
            .or_insert_with(|| Problem { outcome: name, count: 0, example: example.to_string() })
            .count += 1;
    }
}

#[derive(Default)]
pub(crate) struct Counts {
    ok: Latencies,
    rejected: Latencies,
    wrong: u64,
    failed: u64,
}

impl Counts {
    pub(crate) fn add(&mut self, ended: &Ended) {
        let latency = ended.replied - ended.planned;
        match ended.outcome {
            Outcome::Ok => self.ok.add(latency),
            Outcome::Rejected(_) => self.rejected.add(latency),
            Outcome::Wrong(_) => self.wrong += 1,
            Outcome::Failed(_) | Outcome::Overflow => self.failed += 1,
        }
    }

    pub(crate) fn summary(&self, elapsed: Duration) -> Summary {
        let (ok, rejected, wrong, failed) = (self.ok.0.len(), self.rejected.0.len(), self.wrong, self.failed);
        let throughput = if elapsed.is_zero() { 0.0 } else { ok as f64 / elapsed.as_secs_f64() };
        Summary {
            sent: ok + wrong + rejected + failed,
            ok,
            wrong,
            rejected,
            failed,
            throughput,
            latency: self.ok.percentiles(),
            rejected_latency: self.rejected.percentiles(),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.ok.0 += &other.ok.0;
        self.rejected.0 += &other.rejected.0;
        self.wrong += other.wrong;
        self.failed += other.failed;
    }
}

/// In microseconds, to within 1 %.
struct Latencies(Histogram<u64>);

impl Latencies {
    fn add(&mut self, latency: Duration) {
        self.0 += latency.as_micros() as u64;
    }

    fn percentiles(&self) -> Latency {
        let at = |quantile| (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile) as f64 / 1000.0);
        Latency { p50_ms: at(0.5), p90_ms: at(0.9), p99_ms: at(0.99), max_ms: at(1.0) }
    }
}

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(2).expect("two digits are within the five allowed"))
    }
}

/// When it is full, neighbours merge and the width doubles.
struct Timeline {
    width: Duration,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    started: u64,
    ended: Counts,
}

impl Timeline {
    fn at(&mut self, time: Duration) -> &mut Slot {
        while time >= self.width * MAX_INTERVALS as u32 {
            let merged = self.slots.chunks(2).map(|pair| {
                let mut ended = Counts::default();
                pair.iter().for_each(|slot| ended.merge(&slot.ended));
                Slot { started: pair.iter().map(|slot| slot.started).sum(), ended }
            });
            self.slots = merged.collect();
            self.width *= 2;
        }
        let index = (time.as_nanos() / self.width.as_nanos()) as usize;
        self.slots.resize_with(self.slots.len().max(index + 1), Slot::default);
        &mut self.slots[index]
    }

    fn intervals(&self, elapsed: Duration) -> Vec<Interval> {
        let interval = |(slot, index): (&Slot, u32)| {
            let start = self.width * index;
            let width = self.width.min(elapsed.saturating_sub(start));
            let Summary { ok, wrong, rejected, failed, latency, .. } = slot.ended.summary(width);
            let (start_s, seconds) = (start.as_secs_f64(), milliseconds(width) / 1000.0);
            Interval { start_s, seconds, sent: slot.started, ok, wrong, rejected, failed, latency }
        };
        self.slots.iter().zip(0..).map(interval).collect()
    }
}

const MAX_INTERVALS: usize = 240;
const ERROR_PAUSE: Duration = Duration::from_millis(100);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_every_job_in_a_bounded_timeline() {
        let (mut timeline, seconds) = (Timeline { width: Duration::from_secs(1), slots: Vec::new() }, 100_000);
        for second in 0..seconds {
            let slot = timeline.at(Duration::from_secs(second));
            slot.started += 1;
            slot.ended.ok.add(Duration::from_millis(second));
        }
        let intervals = timeline.intervals(Duration::from_secs(seconds));
        assert!((MAX_INTERVALS / 2..=MAX_INTERVALS).contains(&intervals.len()));
        assert!(
            intervals.iter().all(|interval| interval.sent == interval.ok && interval.ok as f64 == interval.seconds)
        );
        assert_eq!(intervals.iter().map(|interval| interval.ok).sum::<u64>(), seconds);
        let longest = intervals.last().unwrap().latency.max_ms.unwrap();
        assert!((longest / seconds as f64 - 1.0).abs() < 0.01, "{longest}");
    }
}
