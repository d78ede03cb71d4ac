//! Runs a job, and checks that the reply answers it.

use std::iter;
use std::time::Duration;

use bytes::Bytes;
use fbs_core::{Chunk, Ciphertext, IntType, KeyError, KeyId, Method, Params, Program, StepCost};
use fbs_proto::v1::{self, evaluate_request, evaluate_response};
use futures_util::future::BoxFuture;
use prost::Message;
use tonic::Streaming;

use crate::client::Service;
use crate::error::{Error, Result};
use crate::stream::{OnProgress, Progress, call_with};

/// A job, made by [`Client::evaluate`](crate::Client::evaluate). Await it to run it.
#[must_use = "a job does nothing until it is awaited"]
pub struct Evaluate<'a> {
    service: Service,
    program: &'a Program,
    inputs: &'a [Ciphertext],
    params: Option<&'static Params>,
    on_progress: OnProgress<'a>,
}

impl<'a> Evaluate<'a> {
    pub(crate) fn new(service: Service, program: &'a Program, inputs: &'a [Ciphertext]) -> Self {
        Self { service, program, inputs, params: None, on_progress: Box::new(|_| {}) }
    }

    /// Runs under the key of this set, which must [accept](Params::accepts) the inputs. The default
    /// is the first input's set.
    pub fn params(mut self, params: &'static Params) -> Self {
        self.params = Some(params);
        self
    }

    /// Reports the blind rotations done, a few times a second.
    pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }

    async fn run(mut self) -> Result<Evaluation> {
        let mut results = Results::expected(self.program, self.inputs)?;
        results.params = self.params.unwrap_or(results.params);
        let key = v1::KeyRef::new(results.key, results.params);
        let mut sent_bytes = 0;
        let messages = request(key, self.program, self.inputs, &mut sent_bytes);
        let mut evaluation = call_with(messages, |stream| async {
            let replies = self.service.evaluate(stream).await.map_err(Error::from_status)?;
            results.read(replies.into_inner(), &mut self.on_progress).await
        })
        .await?;
        evaluation.stats.sent_bytes = sent_bytes;
        Ok(evaluation)
    }
}

impl<'a> IntoFuture for Evaluate<'a> {
    type Output = Result<Evaluation>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// A finished job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// Its encrypted results, checked to be of the right key, types and lengths.
    pub outputs: Vec<Ciphertext>,
    /// What it cost.
    pub stats: Stats,
}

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

/// The request's messages, each made and counted only when it is about to go.
fn request<'a>(
    key: v1::KeyRef,
    program: &Program,
    inputs: &'a [Ciphertext],
    sent_bytes: &'a mut u64,
) -> impl Iterator<Item = v1::EvaluateRequest> + Send + use<'a> {
    let header = evaluate_request::Part::Header(v1::EvaluateHeader {
        key: Some(key),
        program: Some(program.into()),
        inputs: inputs.iter().map(Into::into).collect(),
    });
    let chunks = inputs.iter().zip(0..).flat_map(|(input, vector)| {
        input.chunks().iter().map(move |chunk| {
            let data = Bytes::copy_from_slice(chunk.as_bytes());
            evaluate_request::Part::Chunk(v1::VectorChunk { vector, data })
        })
    });
    iter::once(header).chain(chunks).map(|part| {
        let message = v1::EvaluateRequest { part: Some(part) };
        *sent_bytes += wire_bytes(&message);
        message
    })
}

/// Collects the result chunks, and takes none that the request does not call for.
struct Results {
    key: KeyId,
    params: &'static Params,
    outputs: Vec<Output>,
}

struct Output {
    ty: IntType,
    len: usize,
    received: usize,
    chunks: Vec<Chunk>,
}

impl Results {
    fn expected(program: &Program, inputs: &[Ciphertext]) -> Result<Self> {
        let shapes: Vec<_> = inputs.iter().map(Ciphertext::shape).collect();
        let types = program.output_types(&shapes)?;
        let input = inputs.first().expect("a program has at least one operand");
        let first = input.key_id();
        if let Some(second) = inputs.iter().map(Ciphertext::key_id).find(|&id| id != first) {
            return Err(Error::Input(KeyError::MixedKeys { first, second }.into()));
        }
        let output = |(ty, len)| Output { ty, len, received: 0, chunks: Vec::new() };
        Ok(Self { key: first, params: input.params(), outputs: types.into_iter().map(output).collect() })
    }

    async fn read(
        mut self,
        mut replies: Streaming<v1::EvaluateResponse>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Evaluation> {
        let mut received_bytes = 0;
        let mut stats = None;
        while let Some(reply) = replies.message().await.map_err(Error::from_status)? {
            received_bytes += wire_bytes(&reply);
            match reply.part {
                Some(evaluate_response::Part::Progress(progress)) => {
                    on_progress(Progress { done: progress.rotations_done, total: progress.rotations_total })
                }
                Some(evaluate_response::Part::Chunk(chunk)) => self.add(&chunk)?,
                Some(evaluate_response::Part::Stats(last)) => stats = Some(last),
                // A part that a later release added.
                None => {}
            }
        }
        let stats = stats.ok_or_else(|| Error::bad_reply("it ends before the job does"))?;
        let outputs = self.outputs.into_iter().map(|output| Ciphertext::from_chunks(output.chunks));
        let duration = |seconds| Duration::try_from_secs_f64(seconds).map_err(Error::bad_reply);
        Ok(Evaluation {
            outputs: outputs.collect::<Result<_, _>>().map_err(Error::bad_reply)?,
            stats: Stats {
                rotations: stats.rotations,
                log2_failure: stats.log2_failure,
                packs: stats.packs,
                method: stats.method().try_into().ok(),
                compute: duration(stats.compute_seconds)?,
                queue: duration(stats.queue_seconds)?,
                plan: duration(stats.plan_seconds)?,
                sent_bytes: 0,
                received_bytes,
                steps: stats.steps.into_iter().map(StepStats::new).collect(),
            },
        })
    }

    fn add(&mut self, message: &v1::VectorChunk) -> Result<()> {
        let output = self.outputs.get_mut(message.vector as usize);
        let output = output.ok_or_else(|| Error::bad_reply("it has too many outputs"))?;
        let chunk = Chunk::from_bytes(&message.data).map_err(Error::bad_reply)?;
        if (chunk.key_id(), chunk.params()) != (self.key, self.params) {
            return Err(Error::BadReply(format!(
                "a result is under the key {}, and the job under the key {}",
                chunk.key_id(),
                self.key
            )));
        }
        let (ty, len) = (chunk.shape().ty(), chunk.shape().len());
        if (ty, len) != (output.ty, output.len) {
            return Err(Error::BadReply(format!(
                "a result is {len} x {ty}, and should be {} x {}",
                output.len, output.ty
            )));
        }
        if chunk.start() != output.received {
            return Err(Error::bad_reply("a result's chunks are out of order"));
        }
        output.received += chunk.count();
        output.chunks.push(chunk);
        Ok(())
    }
}

fn wire_bytes(message: &impl Message) -> u64 {
    const GRPC_PREFIX_BYTES: u64 = 5;
    GRPC_PREFIX_BYTES + message.encoded_len() as u64
}

#[cfg(test)]
mod tests {
    use fbs_core::{Operation, SecretKey};

    use super::*;

    #[test]
    fn a_reply_that_does_not_answer_the_request_is_refused() {
        let [secret, other] = [(); 2].map(|()| SecretKey::generate(Params::DEFAULT));
        let encrypt = |key: &SecretKey, ty: &str, values: &[i128]| key.encrypt(ty.parse().unwrap(), values).unwrap();
        let input = [encrypt(&secret, "u8", &[2, 1])];
        let sort = Program::step(Operation::Sort, Method::Auto);
        let mut results = Results::expected(&sort, &input).unwrap();
        let mut add = |vector, result: &Ciphertext| {
            let data = Bytes::copy_from_slice(result.chunks()[0].as_bytes());
            results.add(&v1::VectorChunk { vector, data }).map_err(|error| error.to_string())
        };

        assert!(add(0, &encrypt(&other, "u8", &[1, 2])).unwrap_err().contains("under the key"));
        assert!(add(0, &encrypt(&secret, "i8", &[1, 2])).unwrap_err().contains("2 x i8"));
        assert!(add(0, &encrypt(&secret, "u8", &[1])).unwrap_err().contains("1 x u8"));
        assert!(add(1, &input[0]).unwrap_err().contains("too many outputs"));
        add(0, &input[0]).unwrap();
        assert!(add(0, &input[0]).unwrap_err().contains("out of order"));
    }
}
