//! Runs an attached job.

use std::iter;

use fbs_core::{Ciphertext, EvaluationKey, Params, Program};
use fbs_proto::v1::{self, evaluate_request, evaluate_response};
use futures_util::future::BoxFuture;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::link::Call;
use crate::request::Request;
use crate::restore::KeySource;
use crate::results::{Evaluation, Results};
use crate::stream::{OnProgress, Progress, call_with, wire_bytes};

/// A job, made by [`Client::evaluate`]. Await it to run it.
#[must_use = "a job does nothing until it is awaited"]
pub struct Evaluate<'a> {
    client: Client,
    program: &'a Program,
    inputs: &'a [Ciphertext],
    params: Option<&'static Params>,
    key: KeySource<'a>,
    on_progress: OnProgress<'a>,
}

impl<'a> Evaluate<'a> {
    pub(crate) fn new(client: Client, program: &'a Program, inputs: &'a [Ciphertext]) -> Self {
        Self { client, program, inputs, params: None, key: KeySource::None, on_progress: Box::new(|_| {}) }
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

    /// Reports the blind rotations done, a few times a second. A retry starts again from none.
    pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }

    async fn run(mut self) -> Result<Evaluation> {
        let (request, client) = (Request::new(self.program, self.inputs, self.params)?, self.client.clone());
        let mut attempts = client.attempts();
        loop {
            if let Some(evaluation) = attempts.next(|call| self.attempt(call, &request)).await? {
                return Ok(evaluation);
            }
        }
    }

    async fn attempt(&mut self, call: Call, request: &Request<'_>) -> Result<Evaluation> {
        let sent = Instant::now();
        match self.send(&call, request).await {
            Ok(evaluation) => return Ok(evaluation),
            Err(error) => self.key.mend(error, &self.client, &call, request, sent).await?,
        }
        self.send(&call, request).await
    }

    async fn send(&mut self, call: &Call, request: &Request<'_>) -> Result<Evaluation> {
        let mut results = Results::expected(request.key, request.params.name(), &request.outputs);
        let (mut sent_bytes, mut received_bytes, mut stats) = (0, 0, None);
        let header = evaluate_request::Part::Header(request.header());
        let messages = iter::once(header).chain(request.chunks().map(evaluate_request::Part::Chunk)).map(|part| {
            let message = v1::EvaluateRequest { part: Some(part) };
            sent_bytes += wire_bytes(&message);
            message
        });
        call_with(messages, |stream| async {
            let mut replies = call.service().evaluate(stream).await.map_err(Error::from_status)?.into_inner();
            while let Some(reply) = replies.message().await.map_err(Error::from_status)? {
                received_bytes += wire_bytes(&reply);
                match reply.part {
                    Some(evaluate_response::Part::Progress(progress)) => {
                        (self.on_progress)(Progress::from_message(progress));
                    }
                    Some(evaluate_response::Part::Chunk(chunk)) => results.add(&chunk)?,
                    Some(evaluate_response::Part::Stats(last)) => stats = Some(last),
                    // A part that a later release added.
                    None => {}
                }
            }
            Ok::<_, Error>(())
        })
        .await?;
        results.finish(stats, sent_bytes, received_bytes)
    }
}

impl<'a> IntoFuture for Evaluate<'a> {
    type Output = Result<Evaluation>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}
