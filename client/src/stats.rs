//! What a job cost.

use std::time::Duration;

use fbs_core::{Method, StepCost};
use fbs_proto::v1;

use crate::error::{Error, Result};

/// What a job cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Its blind rotations, refreshes included, a multi-value one counted once.
    pub rotations: u64,
    /// The base-2 logarithm of the bound on the chance that any of its results is wrong.
    pub log2_failure: f64,
    /// Its packings of digits into an encrypted table.
    pub packs: u64,
    /// The method of its step with the most work, unless this release does not know it.
    pub method: Option<Method>,
    /// Each kind of step that it had.
    pub steps: Vec<StepStats>,
    /// The server's wall time from the job's first task to its last packed result.
    pub compute: Duration,
    /// How long the job waited for a worker.
    pub queue: Duration,
    /// How long the server took to plan it.
    pub plan: Duration,
    /// The bytes of the request's gRPC messages, their prefixes included.
    pub sent_bytes: u64,
    /// The bytes of the reply's gRPC messages, their prefixes included.
    pub received_bytes: u64,
}

impl Stats {
    pub(crate) fn from_message(stats: v1::Stats) -> Result<Self> {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).map_err(Error::bad_reply);
        Ok(Self {
            rotations: stats.rotations,
            log2_failure: stats.log2_failure,
            packs: stats.packs,
            method: stats.method().try_into().ok(),
            compute: duration(stats.compute_seconds)?,
            queue: duration(stats.queue_seconds)?,
            plan: duration(stats.plan_seconds)?,
            sent_bytes: 0,
            received_bytes: 0,
            steps: stats.steps.into_iter().map(StepStats::new).collect(),
        })
    }
}

/// One kind of step in a job, and what all its calls cost together, refreshes included.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepStats {
    /// An operation's name, or `min-max`, `flip-sign` or `copy` within a sort.
    pub name: String,
    /// The method that the server picked for it, unless this release does not know it.
    pub method: Option<Method>,
    /// How often it ran.
    pub calls: u64,
    /// Its blind rotations.
    pub rotations: u64,
    /// Its packings of digits into an encrypted table.
    pub packs: u64,
    /// Its estimated work, in fast rotations.
    pub work: f64,
}

impl StepStats {
    fn new(step: v1::StepStats) -> Self {
        let method = step.method().try_into().ok();
        let v1::StepStats { name, calls, rotations, packs, work, .. } = step;
        Self { name, method, calls, rotations, packs, work }
    }
}

impl From<StepCost> for StepStats {
    fn from(step: StepCost) -> Self {
        Self::new(step.into())
    }
}
