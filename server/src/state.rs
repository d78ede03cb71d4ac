//! What all calls share.

use std::sync::Arc;

use fbs_core::Execution;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::admission::Admission;
use crate::cache::KeyCache;
use crate::config::Config;
use crate::failure::Failure;
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::store::KeyStore;

pub(crate) struct State {
    pub(crate) config: Config,
    pub(crate) store: Arc<KeyStore>,
    pub(crate) cache: Arc<KeyCache>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) pool: Pool<Execution>,
    pub(crate) metrics: Metrics,
    pub(crate) stopping: CancellationToken,
}

impl State {
    /// Counts and logs a failed call, and gives its status.
    pub(crate) fn report(&self, call: &'static str, failure: &Failure) -> Status {
        self.metrics.count_failure(failure.reason());
        if failure.is_fault() {
            tracing::error!(call, ?failure, "call failed");
        } else {
            // Debug formatting escapes what the message quotes from the request.
            tracing::info!(call, cause = ?failure.message(), "call refused");
        }
        failure.to_status()
    }

    /// Runs a long call, unless the server stops first.
    pub(crate) async fn until_stopped<T>(&self, call: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let result = self.stopping.run_until_cancelled(call).await;
        result.unwrap_or(Err(Failure::ShuttingDown))
    }
}
