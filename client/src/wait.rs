//! Waits for a detached job, and fetches its result.

use std::time::Duration;

use fbs_proto::v1::{self, get_job_result_response::Part};
use futures_util::future::BoxFuture;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::job::{JobInfo, JobState};
use crate::link::Call;
use crate::results::{Evaluation, Results};
use crate::stream::{OnProgress, Progress, wire_bytes};

/// A wait, made by [`Client::wait_job`]. Await it for the job's result.
#[must_use = "nothing is waited for until this is awaited"]
pub struct Wait<'a> {
    client: Client,
    job: &'a JobInfo,
    on_progress: OnProgress<'a>,
}

impl<'a> Wait<'a> {
    pub(crate) fn new(client: Client, job: &'a JobInfo) -> Self {
        Self { client, job, on_progress: Box::new(|_| {}) }
    }

    /// Reports the blind rotations done, at least once a second. A job that restarts goes back to none.
    pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }

    async fn run(mut self) -> Result<Evaluation> {
        let (id, start, mut attempts) = (self.job.id, Instant::now(), self.client.attempts());
        attempts.retries = attempts.retries.saturating_mul(PATIENCE);
        loop {
            let job = JobInfo::fetch(&mut attempts, id).await?;
            (self.on_progress)(job.progress);
            match job.state {
                JobState::Succeeded => return attempts.run(|call| fetch_result(call, self.job)).await,
                JobState::Cancelled => return Err(Error::JobCancelled(id)),
                JobState::Failed => {
                    let cause = job.error.ok_or_else(|| Error::bad_reply("a failed job has no cause"))?;
                    return Err(Error::JobFailed { id, cause });
                }
                // Polling then adds at most a tenth to the wait.
                _ => attempts.pause((start.elapsed() / 10).clamp(SHORTEST_POLL, LONGEST_POLL)).await?,
            }
        }
    }
}

impl<'a> IntoFuture for Wait<'a> {
    type Output = Result<Evaluation>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

async fn fetch_result(call: Call, job: &JobInfo) -> Result<Evaluation> {
    let key = job.key.ok_or_else(|| Error::bad_reply("a job that succeeded has no key"))?;
    let mut results = Results::expected(key, &job.params, &job.outputs);
    let request = v1::GetJobResultRequest { id: job.id.to_string() };
    let (sent_bytes, mut received_bytes, mut stats) = (wire_bytes(&request), 0, None);
    let mut replies = call.service().get_job_result(request).await.map_err(Error::from_status)?.into_inner();
    while let Some(reply) = replies.message().await.map_err(Error::from_status)? {
        received_bytes += wire_bytes(&reply);
        match reply.part {
            Some(Part::Chunk(chunk)) => results.add(&chunk)?,
            Some(Part::Stats(last)) => stats = Some(last),
            // A part that a later release added.
            None => {}
        }
    }
    results.finish(stats, sent_bytes, received_bytes)
}

/// A job outlives a restart of its server, so a wait makes this many times the usual retries.
const PATIENCE: u32 = 8;
const SHORTEST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_secs(1);
