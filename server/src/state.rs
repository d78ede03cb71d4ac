//! What all calls share.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Status;

use crate::admission::Admission;
use crate::config::Config;
use crate::detached::Jobs;
use crate::edge::Credentials;
use crate::failure::Failure;
use crate::job::{Planner, Run};
use crate::keys::{KeyCache, KeyStore};
use crate::metrics::Metrics;
use crate::pool::Pool;

pub(crate) struct State {
    /// With its limits as they are in force.
    pub(crate) config: Config,
    pub(crate) credentials: Credentials,
    pub(crate) admission: Arc<Admission>,
    pub(crate) keys: Arc<KeyStore>,
    pub(crate) cache: Arc<KeyCache>,
    pub(crate) planner: Planner,
    pub(crate) pool: Pool<Run>,
    pub(crate) jobs: Jobs,
    pub(crate) metrics: Metrics,
    /// What a drain waits for: tenants' calls, changes to the store, and detached jobs.
    pub(crate) work: TaskTracker,
    /// The first step in stopping: probes fail.
    pub(crate) unready: CancellationToken,
    /// The second: no new connections, and no new detached jobs start.
    pub(crate) draining: CancellationToken,
    /// The last: what still runs is cut off.
    pub(crate) stopping: CancellationToken,
}

impl State {
    /// Counts and logs a failed call, and gives its status.
    pub(crate) fn report(&self, call: &'static str, failure: &Failure) -> Status {
        self.metrics.count_failure(failure);
        // Debug formatting escapes what a message quotes from the request.
        match failure {
            _ if failure.is_fault() => tracing::error!(call, ?failure, "call failed"),
            // These come in floods.
            Failure::Busy { .. } | Failure::LongWait { .. } | Failure::Unauthenticated(_) => {
                tracing::debug!(call, cause = ?failure.message(), "call refused");
            }
            _ => tracing::info!(call, cause = ?failure.message(), "call refused"),
        }
        failure.to_status()
    }

    /// Runs a call until it ends or panics, its deadline passes, or the server stops.
    pub(crate) async fn supervise<T>(
        &self,
        deadline: Option<Instant>,
        call: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => Err(Failure::ShuttingDown),
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => Err(Failure::DeadlineExceeded),
            result = AssertUnwindSafe(call).catch_unwind() => result.unwrap_or(Err(Failure::Panicked)),
        }
    }

    /// Makes a change in a task of its own, so that a client which leaves cannot cut it in half.
    pub(crate) async fn commit<T: Send + 'static, F>(
        self: &Arc<Self>,
        change: impl FnOnce(Arc<Self>) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        self.work.spawn(change(Arc::clone(self))).await?
    }
}
