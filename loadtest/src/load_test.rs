//! A test's settings, and its course from making keys to deleting them.

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use fbs_client::ClientBuilder;
use fbs_core::{Method, Params};
use tokio::time::{sleep, timeout};

use crate::driver::{Driver, Pace};
use crate::kind::JobKind;
use crate::ramp::Search;
use crate::report::{Ramp, Report, Step, milliseconds};
use crate::tally::Tally;
use crate::tenants::Tenants;
use crate::workload::{Case, Workload};

/// What to send, and how fast.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadTest {
    /// The kinds of job, each sent in proportion to its weight.
    pub mix: Vec<JobKind>,
    /// When jobs are sent.
    pub load: Load,
    /// For how long they are sent, in each step of a ramp. Their answers are then waited for.
    pub duration: Duration,
    /// The method that every job asks for.
    pub method: Method,
    /// The set of the keys that are made for the test.
    pub params: &'static Params,
    /// How many keys each tenant gets. Jobs take all keys in turn.
    pub keys_per_tenant: usize,
    /// Whether each job is submitted, waited for and deleted as a detached one.
    pub detach: bool,
    /// How often a call is made again when it breaks off or its replica is unavailable. The
    /// default is never, and a busy server is never asked again. A call that a stopping replica turns
    /// away always moves to another.
    pub retries: u32,
}

impl LoadTest {
    /// The most jobs that may await an answer. One that is due beyond that counts as failed.
    pub const MAX_IN_FLIGHT: usize = 10_000;

    /// A test of attached jobs, with one key of the default set for each tenant.
    pub fn new(mix: Vec<JobKind>, load: Load, duration: Duration) -> Self {
        let (method, params) = (Method::Auto, Params::DEFAULT);
        Self { mix, load, duration, method, params, keys_per_tenant: 1, detach: false, retries: 0 }
    }

    /// Makes and uploads keys, runs the test, and deletes the keys. Each builder is one tenant.
    ///
    /// If `stop` ends first, the jobs in flight are dropped and the report covers the rest. Deleting
    /// then gets 5 more seconds.
    pub async fn run(
        &self,
        tenants: &[ClientBuilder],
        stop: impl Future<Output = ()>,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Report, Error> {
        self.check(tenants.len())?;
        let cases = Case::of_mix(self, tenants.len() * self.keys_per_tenant)?;
        let mut tenants = Tenants::connect(tenants, self.retries).await?;
        let most_keys = tenants.all.iter().map(|tenant| tenant.info.limits.per_tenant.max_keys).min();
        if let Some(limit) = most_keys.filter(|&limit| limit < self.keys_per_tenant as u64) {
            let count = self.keys_per_tenant;
            return Err(Error::Input(format!("{count} keys for a tenant is past the server's limit of {limit}")));
        }
        let mut tally = Tally::new(self.duration);
        let (mut steps, mut is_interrupted, mut stop) = (Vec::new(), false, pin!(stop));
        let test = async {
            let workload = Workload::prepare(self, cases, &mut tenants, &mut tally, &mut on_progress).await?;
            self.apply(Driver::new(workload, &mut tally, &mut on_progress), &mut steps).await;
            Ok::<_, Error>(())
        };
        let result = tokio::select! {
            result = test => result,
            () = &mut stop => {
                is_interrupted = true;
                Ok(())
            }
        };
        let patience = async {
            if !is_interrupted {
                let _ = timeout(CLEAN_UP_TIME, stop).await;
            }
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            () = tenants.clean_up(self) => {}
            () = patience => {}
        }
        result?;

        let mut report = tally.report(self, &tenants);
        if let Load::Ramp { goal, .. } = self.load {
            let max_rate = steps.iter().filter(|step| step.passed).map(|step| step.rate).reduce(f64::max);
            report.ramp = Some(Ramp { goal_ms: milliseconds(goal), max_rate, steps });
        }
        Ok(Report { interrupted: is_interrupted, keys_left: tenants.keys_left(), ..report })
    }

    async fn apply(&self, mut driver: Driver<'_>, steps: &mut Vec<Step>) {
        let pace = match self.load {
            Load::Rate(rate) => Pace::Rate(rate),
            Load::Concurrency(jobs) => Pace::Concurrency(jobs),
            Load::Ramp { start, goal } => return self.ramp(driver, start, goal, steps).await,
        };
        driver.run(pace, self.duration).await;
    }

    async fn ramp(&self, mut driver: Driver<'_>, start: f64, goal: Duration, steps: &mut Vec<Step>) {
        let mut search = Search::new(start, 1.0 / self.duration.as_secs_f64(), MAX_RATE);
        while let Some(rate) = search.next_rate() {
            let summary = driver.run(Pace::Rate(rate), self.duration).await;
            let passed = summary.ok == summary.sent && summary.latency.p99_ms <= Some(milliseconds(goal));
            search.learn(rate, passed);
            steps.push(Step { rate, passed, summary });
        }
    }

    fn check(&self, tenants: usize) -> Result<(), Error> {
        let within = |what: &str, value: f64, limit: f64| {
            let refusal =
                || Error::Input(format!("{what} is {value}; it must be above 0 and within the limit of {limit}"));
            (value > 0.0 && value <= limit).then_some(()).ok_or_else(refusal)
        };
        within("the count of operations", self.mix.len() as f64, 32.0)?;
        within("the count of keys", tenants as f64 * self.keys_per_tenant as f64, 1024.0)?;
        within("the duration in seconds", self.duration.as_secs_f64(), MAX_SECONDS)?;
        match self.load {
            Load::Rate(rate) => within("the rate", rate, MAX_RATE),
            Load::Concurrency(jobs) => within("the concurrency", jobs as f64, Self::MAX_IN_FLIGHT as f64),
            Load::Ramp { start, goal } => {
                within("the rate", start, MAX_RATE)?;
                within("the latency goal in seconds", goal.as_secs_f64(), MAX_SECONDS)
            }
        }
    }
}

/// When jobs are sent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Load {
    /// So many a second, evenly spaced, whatever the server does. Latency counts from the planned time.
    Rate(f64),
    /// So many at a time: each answer sets off the next job.
    Concurrency(usize),
    /// A search for the highest rate at which every job succeeds and the 99th percentile meets a goal.
    Ramp {
        /// The first rate to try.
        start: f64,
        /// The highest latency that passes.
        goal: Duration,
    },
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rate(rate) => write!(f, "{rate} jobs/s"),
            Self::Concurrency(jobs) => write!(f, "{jobs} at a time"),
            Self::Ramp { goal, .. } => write!(f, "a ramp to a p99 of {goal:?}"),
        }
    }
}

/// Where a test is. It comes for each key, and then four times a second.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// Keys are being made and uploaded.
    #[non_exhaustive]
    Preparing {
        /// The keys that are ready.
        done: usize,
        /// All keys.
        total: usize,
    },
    /// Jobs are being sent or awaited.
    #[non_exhaustive]
    Running {
        /// The time since this run, or this step of a ramp, began.
        elapsed: Duration,
        /// Its rate, unless its concurrency is fixed.
        rate: Option<f64>,
        /// The jobs that await an answer.
        in_flight: usize,
        /// Its jobs that have ended.
        summary: Box<crate::Summary>,
    },
}

/// Why a test could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is not valid.
    #[error("{0}")]
    Input(String),
    /// The server could not be reached, or refused a key.
    #[error(transparent)]
    Client(#[from] fbs_client::Error),
}

impl From<fbs_core::Error> for Error {
    fn from(error: fbs_core::Error) -> Self {
        Self::Input(error.to_string())
    }
}

const CLEAN_UP_TIME: Duration = Duration::from_secs(55);
const STOP_GRACE: Duration = Duration::from_secs(5);
const MAX_RATE: f64 = 100_000.0;
const MAX_SECONDS: f64 = 30.0 * 24.0 * 3600.0;
