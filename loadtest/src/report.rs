//! What a test found. It serialises to the JSON of `fbs loadtest --json`.

use std::time::Duration;

use serde::Serialize;

/// What a test found. `Display` gives a table, and [`Report::to_html`] a page with plots.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout.
    pub format_version: u32,
    /// The load, in words.
    pub load: String,
    /// The server, in words.
    pub server: String,
    /// The parameter set.
    pub params: &'static str,
    /// The keys of all tenants.
    pub keys: usize,
    /// Whether the jobs were detached.
    pub detached: bool,
    /// The seconds from the first send to the last reply.
    pub elapsed_s: f64,
    /// All jobs, over all steps of a ramp.
    #[serde(flatten)]
    pub summary: Summary,
    /// The calls that were made again: after a fault, if the test allowed that, or on another replica.
    pub retried: u64,
    /// The longest that the generator was late with a job. Latencies include it.
    pub max_send_lag_ms: f64,
    /// The wrong answers to the one job a key that runs before the clock starts.
    pub wrong_warm_ups: u64,
    /// Whether the test was stopped early.
    pub interrupted: bool,
    /// The jobs then in flight, which count nowhere else.
    pub abandoned: u64,
    /// The ids of the test's keys that could not be deleted.
    pub keys_left: Vec<String>,
    /// The jobs of each kind.
    pub ops: Vec<Group>,
    /// The jobs of each tenant.
    pub tenants: Vec<Group>,
    /// The steps of a ramp.
    pub ramp: Option<Ramp>,
    /// Why jobs were not `ok`, wrong answers first.
    pub problems: Vec<Problem>,
    /// The run in at most 240 equal intervals.
    pub timeline: Vec<Interval>,
}

impl Report {
    /// Why the test counts as failed, if it does. Refusals beside right answers do not fail it: they
    /// are what a sound server does past its capacity.
    pub fn failure(&self) -> Option<String> {
        let (wrong, Summary { ok, failed, sent, .. }) = (self.summary.wrong + self.wrong_warm_ups, &self.summary);
        if wrong > 0 {
            Some(format!("the server gave wrong answers: {wrong}"))
        } else if self.interrupted {
            Some("the test was interrupted".into())
        } else if let Some(ramp) = &self.ramp {
            ramp.max_rate.is_none().then(|| "no rate met the latency goal".into())
        } else if *failed > 0 {
            Some(format!("{failed} of {sent} jobs failed"))
        } else {
            (*ok == 0).then(|| "every job was refused, so no answer was checked".into())
        }
    }
}

/// What came of some jobs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All of them: the sum of the next four.
    pub sent: u64,
    /// Those with the right answer.
    pub ok: u64,
    /// Those with another answer, or with one that is not of their key, type or length.
    pub wrong: u64,
    /// Those refused with `RESOURCE_EXHAUSTED`.
    pub rejected: u64,
    /// Those that ended in any other way.
    pub failed: u64,
    /// Right answers a second.
    pub throughput: f64,
    /// The latency of the right answers.
    #[serde(flatten)]
    pub latency: Latency,
    /// The latency of the refusals.
    pub rejected_latency: Latency,
}

/// Percentiles of the time from a job's planned send to its reply, to within 1 %. Without jobs there are none.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub p50_ms: Option<f64>,
    /// The 90th percentile.
    pub p90_ms: Option<f64>,
    /// The 99th percentile.
    pub p99_ms: Option<f64>,
    /// The longest.
    pub max_ms: Option<f64>,
}

/// The jobs of one kind or one tenant.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// `OP:TYPE:LENGTH`, or the server's name for the tenant.
    pub name: String,
    /// What came of them.
    #[serde(flatten)]
    pub summary: Summary,
}

/// A search for the highest rate within a latency goal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ramp {
    /// The highest 99th percentile that passes.
    pub goal_ms: f64,
    /// The highest rate that passed.
    pub max_rate: Option<f64>,
    /// The rates that were tried, in order.
    pub steps: Vec<Step>,
}

/// One rate of a ramp.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Jobs a second.
    pub rate: f64,
    /// Whether every job was `ok` and the goal was met.
    pub passed: bool,
    /// What came of its jobs.
    #[serde(flatten)]
    pub summary: Summary,
}

/// One cause of jobs not being `ok`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// `wrong`, `rejected` or `failed`.
    pub outcome: &'static str,
    /// How many jobs it struck.
    pub count: u64,
    /// The message of the first.
    pub example: String,
}

/// A stretch of the run. A job counts as sent at its planned time, and for the rest at its reply.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// The seconds from the first send to its start.
    pub start_s: f64,
    /// Its length. The last may be shorter.
    pub seconds: f64,
    /// The jobs that were due in it.
    pub sent: u64,
    /// The right answers that came in it.
    pub ok: u64,
    /// The wrong ones.
    pub wrong: u64,
    /// The refusals.
    pub rejected: u64,
    /// The other errors.
    pub failed: u64,
    /// The latency of its right answers.
    #[serde(flatten)]
    pub latency: Latency,
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
