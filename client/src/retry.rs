//! Makes a call again, on whichever replica is best by then, until it works or may not be repeated.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::client::Client;
use crate::error::{Error, Reason, Result};
use crate::link::Call;

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) retries: u32,
    pub(crate) retries_busy: bool,
    pub(crate) first_pause: Duration,
    pub(crate) longest_pause: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) on_retry: OnRetry,
}

impl Policy {
    /// At least what the server asks for, and random, so that clients refused together come back apart.
    fn pause(&self, failures: u32, error: &Error) -> Duration {
        let backoff = self.first_pause.saturating_mul(2_u32.saturating_pow(failures)).min(self.longest_pause);
        let asked = error.retry_after().unwrap_or_default();
        let least = (backoff / 2).max(asked).min(FAR_FUTURE);
        least.mul_f64(rand::random_range(1.0..if asked > backoff / 2 { 1.5 } else { 2.0 }))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            retries: Client::DEFAULT_RETRIES,
            retries_busy: true,
            first_pause: Duration::from_millis(100),
            longest_pause: Duration::from_secs(5),
            timeout: None,
            on_retry: Arc::new(|_, _| {}),
        }
    }
}

type OnRetry = Arc<dyn Fn(&Error, Duration) + Send + Sync>;

/// The attempts at one of the client's methods, which share a deadline.
pub(crate) struct Attempts<'a> {
    client: &'a Client,
    deadline: Option<Instant>,
    /// How many failures in a row are retried.
    pub(crate) retries: u32,
    failures: u32,
    /// How often the call has left a stopping replica since it last worked.
    moves: u32,
    /// What the replica said that the last attempt left.
    farewell: Option<Error>,
    /// Whether a call broke off, and so may have been carried out.
    pub(crate) is_in_doubt: bool,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(client: &'a Client) -> Self {
        let policy = &client.shared.policy;
        let deadline = policy.timeout.map(|timeout| Instant::now() + timeout.min(FAR_FUTURE));
        Self { client, deadline, retries: policy.retries, failures: 0, moves: 0, farewell: None, is_in_doubt: false }
    }

    /// A call that has nothing to compute.
    pub(crate) async fn ask<T, F>(&mut self, ask: impl Fn(Call) -> F) -> Result<T>
    where
        F: Future<Output = tonic::Result<T>>,
    {
        self.run(|call| {
            let answer = tokio::time::timeout(ANSWER_TIMEOUT, ask(call));
            async {
                let late = |_| Error::Transport(format!("no answer within {ANSWER_TIMEOUT:?}"));
                answer.await.map_err(late)?.map_err(Error::from_status)
            }
        })
        .await
    }

    pub(crate) async fn run<T, F: Future<Output = Result<T>>>(&mut self, attempt: impl Fn(Call) -> F) -> Result<T> {
        loop {
            if let Some(output) = self.next(&attempt).await? {
                return Ok(output);
            }
        }
    }

    /// Makes one attempt. After one that should be repeated, it pauses and gives `None`.
    pub(crate) async fn next<T, F>(&mut self, attempt: impl FnOnce(Call) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut seemed_ready, farewell) = (false, self.farewell.take());
        let attempt = |call: Call| {
            seemed_ready = call.link.is_ready();
            attempt(call)
        };
        let error = match self.attempt(attempt).await {
            Ok(output) => {
                (self.failures, self.moves) = (0, 0);
                return Ok(Some(output));
            }
            // With no other replica to go to, the last one's own words say more.
            Err(error @ Error::Connect { .. }) => farewell.unwrap_or(error),
            Err(error) => error,
        };
        self.is_in_doubt |= matches!(error, Error::Transport(_));
        let policy = &self.client.shared.policy;
        if seemed_ready && error.is_farewell() && self.moves < MAX_MOVES {
            self.moves += 1;
            (policy.on_retry)(&error, Duration::ZERO);
            self.farewell = Some(error).filter(|error| error.reason().is_some());
            return Ok(None);
        }
        let pause = policy.pause(self.failures, &error);
        let is_wanted = self.failures < self.retries && (policy.retries_busy || error.reason() != Some(Reason::Busy));
        let is_too_late = match self.deadline {
            Some(deadline) => Instant::now() + pause >= deadline,
            None => error.retry_after().is_some_and(|asked| asked > LONGEST_ASKED_PAUSE),
        };
        if !error.is_retryable() || !is_wanted || is_too_late {
            return Err(error);
        }
        self.failures += 1;
        (policy.on_retry)(&error, pause);
        sleep(pause).await;
        Ok(None)
    }

    /// Pauses between two calls, or fails at the deadline.
    pub(crate) async fn pause(&self, pause: Duration) -> Result<()> {
        match self.deadline {
            Some(deadline) => timeout_at(deadline, sleep(pause)).await.map_err(|_| self.timed_out()),
            None => {
                sleep(pause).await;
                Ok(())
            }
        }
    }

    async fn attempt<T, F: Future<Output = Result<T>>>(&self, attempt: impl FnOnce(Call) -> F) -> Result<T> {
        let (shared, deadline) = (&self.client.shared, self.deadline);
        let call = async {
            let link = shared.replicas.pick().await?;
            let result = attempt(Call { link: Arc::clone(&link), token: shared.token.clone(), deadline }).await;
            let is_late = deadline.is_some_and(|deadline| Instant::now() + DEADLINE_ROUNDING >= deadline);
            match &result {
                Err(_) if is_late => return Err(self.timed_out()),
                Err(error) if error.is_replica_fault() => link.retire(),
                _ => {}
            }
            result
        };
        match deadline {
            Some(deadline) => timeout_at(deadline + DEADLINE_GRACE, call).await.map_err(|_| self.timed_out())?,
            None => call.await,
        }
    }

    fn timed_out(&self) -> Error {
        Error::Timeout(self.client.shared.policy.timeout.unwrap_or_default())
    }
}

const MAX_MOVES: u32 = 8;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// Without a deadline, a caller would rather hear of a longer wait than sit through it.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);
/// Lets the server reach the deadline first, so that it does not count the call as cancelled.
const DEADLINE_GRACE: Duration = Duration::from_millis(200);
/// The header that carries a deadline rounds it down.
const DEADLINE_ROUNDING: Duration = Duration::from_millis(2);
const FAR_FUTURE: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Refusal;

    fn pauses(failures: u32, retry_after: Option<Duration>) -> HashSet<u128> {
        let error = Error::Refused(Refusal { reason: Reason::Busy, message: String::new(), retry_after });
        (0..200).map(|_| Policy::default().pause(failures, &error).as_millis()).collect()
    }

    #[test]
    fn pauses_double_up_to_the_longest_and_vary() {
        for (failures, range) in [(0, 50..=100), (3, 400..=800), (u32::MAX, 2500..=5000)] {
            let pauses = pauses(failures, None);
            assert!(pauses.len() > 10 && pauses.iter().all(|pause| range.contains(pause)), "{pauses:?}");
        }
    }

    #[test]
    fn no_pause_is_shorter_than_the_server_asks() {
        assert!(pauses(0, Some(Duration::from_secs(8))).iter().all(|pause| (8000..=12000).contains(pause)));
        assert!(pauses(0, Some(Duration::MAX)).iter().all(|&pause| pause >= FAR_FUTURE.as_millis()));
    }
}
