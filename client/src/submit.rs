//! Stores a detached job.

use std::iter;

use fbs_core::{Ciphertext, EvaluationKey, Params, Program};
use fbs_proto::v1::{self, submit_job_request::Part};
use futures_util::future::BoxFuture;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::job::JobInfo;
use crate::link::Call;
use crate::request::Request;
use crate::restore::KeySource;
use crate::stream::call_with;

/// A detached job, made by [`Client::submit`]. Await it to send it.
#[must_use = "a job is not sent until it is awaited"]
pub struct Submit<'a> {
    client: Client,
    program: &'a Program,
    inputs: &'a [Ciphertext],
    params: Option<&'static Params>,
    key: KeySource<'a>,
    idempotency_key: String,
}

impl<'a> Submit<'a> {
    pub(crate) fn new(client: Client, program: &'a Program, inputs: &'a [Ciphertext]) -> Self {
        let idempotency_key = format!("{:032x}", rand::random::<u128>());
        Self { client, program, inputs, params: None, key: KeySource::None, idempotency_key }
    }

    /// Runs under the key of this set, which must [accept](Params::accepts) the inputs. The default
    /// is the first input's set.
    pub fn params(mut self, params: &'static Params) -> Self {
        self.params = Some(params);
        self
    }

    /// Uploads this key if the server lacks it or has a damaged copy, and then goes on.
    pub fn upload_if_missing(mut self, key: &'a EvaluationKey) -> Self {
        self.key = KeySource::Ready(key);
        self
    }

    /// The same, for a key that is read or made only when it is needed. `load` runs on the caller's task.
    pub fn upload_if_missing_with<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        mut self,
        load: impl FnMut() -> Result<EvaluationKey, E> + Send + 'a,
    ) -> Self {
        self.key = KeySource::lazy(load);
        self
    }

    /// While the server has a job of this name, submitting gives that job and makes no other. The
    /// default, also for an empty one, is random: it covers this client's own retries.
    pub fn idempotency_key(mut self, key: &str) -> Self {
        if !key.is_empty() {
            key.clone_into(&mut self.idempotency_key);
        }
        self
    }

    async fn run(mut self) -> Result<Submission> {
        let (request, client) = (Request::new(self.program, self.inputs, self.params)?, self.client.clone());
        let mut attempts = client.attempts();
        loop {
            if let Some(submission) = attempts.next(|call| self.attempt(call, &request)).await? {
                return Ok(submission);
            }
        }
    }

    async fn attempt(&mut self, call: Call, request: &Request<'_>) -> Result<Submission> {
        let sent = Instant::now();
        match send(&call, request, &self.idempotency_key).await {
            Ok(submission) => return Ok(submission),
            Err(error) => self.key.mend(error, &self.client, &call, request, sent).await?,
        }
        send(&call, request, &self.idempotency_key).await
    }
}

impl<'a> IntoFuture for Submit<'a> {
    type Output = Result<Submission>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// A job that the server has stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submission {
    /// The job, checked to have the key and the outputs of the one that was sent.
    pub job: JobInfo,
    /// Whether it was made earlier under the same idempotency key. The server cannot compare
    /// encrypted values, so it may have had others.
    pub existed: bool,
}

async fn send(call: &Call, request: &Request<'_>, idempotency_key: &str) -> Result<Submission> {
    let header = v1::SubmitHeader { job: Some(request.header()), idempotency_key: idempotency_key.to_owned() };
    let parts = iter::once(Part::Header(header)).chain(request.chunks().map(Part::Chunk));
    let mut service = call.service();
    let reply =
        call_with(parts.map(|part| v1::SubmitJobRequest { part: Some(part) }), |stream| service.submit_job(stream));
    let reply = reply.await.map_err(Error::from_status)?.into_inner();
    let job = JobInfo::from_message(reply.job.unwrap_or_default())?;
    if (job.key, job.params.as_str(), &job.outputs) != (Some(request.key), request.params.name(), &request.outputs) {
        return Err(Error::bad_reply("it describes a job with another key or other outputs"));
    }
    Ok(Submission { job, existed: reply.existed })
}
