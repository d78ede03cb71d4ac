//! Reads a job's header and inputs into checked types.

use std::sync::Arc;

use fbs_core::{Chunk, Ciphertext, Program, Shape};
use fbs_proto::DecodeError;
use fbs_proto::v1::{self, VectorChunk, evaluate_request, submit_job_request};
use prost::Message;

use crate::edge::Inbound;
use crate::failure::Failure;
use crate::keys::KeyName;
use crate::tenant::Tenant;

/// A message of a stream that has a header and then chunks.
pub(crate) trait JobMessage: Sized {
    type Header;

    fn into_header(self) -> Option<Self::Header>;
    fn into_chunk(self) -> Option<VectorChunk>;
}

impl<M: JobMessage> Inbound<M> {
    pub(crate) async fn header(&mut self) -> Result<M::Header, Failure> {
        let first = self.next().await?.ok_or_else(|| Failure::Incomplete("before its header".into()))?;
        first.into_header().ok_or_else(|| Failure::Malformed("the first message must be the header".into()))
    }

    /// Reads to the end of the stream.
    pub(crate) async fn inputs(&mut self, header: &Header) -> Result<Vec<Ciphertext>, Failure> {
        let mut inputs = Inputs::new(header);
        while let Some(message) = self.next().await? {
            let misplaced = || Failure::Malformed("every message after the header must hold a `chunk`".into());
            inputs.add(&message.into_chunk().ok_or_else(misplaced)?)?;
        }
        inputs.finish()
    }
}

pub(crate) struct Header {
    pub(crate) key: KeyName,
    pub(crate) program: Arc<Program>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) sizes: Vec<u64>,
    /// The message, as a detached job stores it.
    pub(crate) encoded: Vec<u8>,
    /// The same for two jobs of one tenant that differ only in their ciphertexts.
    pub(crate) digest: blake3::Hash,
}

impl Header {
    pub(crate) fn parse(tenant: &Tenant, header: v1::EvaluateHeader) -> Result<Self, Failure> {
        let encoded = header.encode_to_vec();
        let digest = blake3::Hasher::new().update(format!("{tenant}/").as_bytes()).update(&encoded).finalize();
        let shapes = header.inputs.iter().map(Shape::try_from);
        Ok(Self {
            key: KeyName::parse(tenant, header.key.as_ref())?,
            program: Arc::new(header.program.ok_or(DecodeError::Unset("program"))?.try_into()?),
            shapes: shapes.collect::<Result<_, _>>()?,
            sizes: header.inputs.iter().map(|input| input.size_bytes).collect(),
            encoded,
            digest,
        })
    }

    /// The header of one of this job's shards.
    pub(crate) fn for_shard(&self, program: Arc<Program>, inputs: &[Ciphertext]) -> Self {
        Self {
            key: self.key.clone(),
            program,
            shapes: inputs.iter().map(Ciphertext::shape).collect(),
            sizes: inputs.iter().map(|input| v1::Input::from(input).size_bytes).collect(),
            encoded: self.encoded.clone(),
            digest: blake3::hash(self.digest.as_bytes()),
        }
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        self.sizes.iter().copied().fold(0, u64::saturating_add)
    }

    pub(crate) fn planning_bytes(&self) -> u64 {
        self.program.planning_bytes(&self.shapes)
    }

    /// The memory that the job takes before it runs.
    pub(crate) fn memory_bytes(&self) -> u64 {
        self.input_bytes().saturating_add(self.planning_bytes())
    }
}

/// Gathers a job's inputs, and keeps no more than its header announced.
pub(crate) struct Inputs<'a> {
    header: &'a Header,
    received: Vec<Received>,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(header: &'a Header) -> Self {
        Self { header, received: header.shapes.iter().map(|_| Received::default()).collect() }
    }

    pub(crate) fn add(&mut self, message: &VectorChunk) -> Result<(), Failure> {
        let (header, index) = (self.header, message.vector as usize);
        let Some(input) = self.received.get_mut(index) else {
            return Err(Failure::Malformed(format!(
                "a chunk is for input {index}, and the header announces {} inputs",
                header.shapes.len()
            )));
        };
        let chunk = Chunk::from_bytes(&message.data)?;
        if chunk.key_id() != header.key.id || !header.key.params.accepts(chunk.params()) {
            return Err(Failure::KeyMismatch(format!(
                "input {index} is under the key {}, and the job under the key {}: \
                 all operands must share its secret key and encoding",
                header.key.sibling(chunk.key_id(), chunk.params()),
                header.key
            )));
        }
        if chunk.shape() != header.shapes[index] {
            return Err(Failure::Malformed(format!(
                "input {index} is {}, and the header announces {}",
                describe(chunk.shape()),
                describe(header.shapes[index])
            )));
        }
        input.bytes += message.data.len() as u64;
        if input.bytes > header.sizes[index] {
            return Err(Failure::Malformed(format!(
                "input {index} has more than the {} bytes that the header announces",
                header.sizes[index]
            )));
        }
        input.chunks.push(chunk);
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Vec<Ciphertext>, Failure> {
        let whole = |(index, input): (usize, Received)| {
            let size = self.header.sizes[index];
            if input.bytes < size {
                let place = format!("after {} of the {size} bytes of input {index}", input.bytes);
                return Err(Failure::Incomplete(place));
            }
            Ok(Ciphertext::from_chunks(input.chunks)?)
        };
        self.received.into_iter().enumerate().map(whole).collect()
    }
}

#[derive(Default)]
struct Received {
    chunks: Vec<Chunk>,
    bytes: u64,
}

impl JobMessage for v1::EvaluateRequest {
    type Header = v1::EvaluateHeader;

    fn into_header(self) -> Option<Self::Header> {
        if let evaluate_request::Part::Header(header) = self.part? { Some(header) } else { None }
    }

    fn into_chunk(self) -> Option<VectorChunk> {
        if let evaluate_request::Part::Chunk(chunk) = self.part? { Some(chunk) } else { None }
    }
}

impl JobMessage for v1::SubmitJobRequest {
    type Header = v1::SubmitHeader;

    fn into_header(self) -> Option<Self::Header> {
        if let submit_job_request::Part::Header(header) = self.part? { Some(header) } else { None }
    }

    fn into_chunk(self) -> Option<VectorChunk> {
        if let submit_job_request::Part::Chunk(chunk) = self.part? { Some(chunk) } else { None }
    }
}

fn describe(shape: Shape) -> String {
    format!("{} x {} of variance {:e}", shape.len(), shape.ty(), shape.variance())
}
