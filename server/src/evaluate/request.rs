//! Reads a job's header and inputs into checked types.

use fbs_core::{Chunk, Ciphertext, Program, Shape};
use fbs_proto::DecodeError;
use fbs_proto::v1::evaluate_request::Part;
use fbs_proto::v1::{EvaluateRequest, VectorChunk};

use crate::failure::Failure;
use crate::inbound::Inbound;
use crate::store::KeyName;

pub(super) struct Header {
    pub(super) key: KeyName,
    pub(super) program: Program,
    pub(super) shapes: Vec<Shape>,
    sizes: Vec<u64>,
}

impl Header {
    pub(super) async fn read(messages: &mut Inbound<EvaluateRequest>) -> Result<Self, Failure> {
        let header = match messages.next().await?.map(|message| message.part) {
            Some(Some(Part::Header(header))) => header,
            Some(_) => {
                return Err(Failure::Malformed("the first message must be the header".into()));
            }
            None => return Err(Failure::Incomplete("before its header".into())),
        };
        let shapes = header.inputs.iter().map(Shape::try_from);
        Ok(Self {
            key: KeyName::parse(header.key.as_ref())?,
            program: header.program.ok_or(DecodeError::Unset("program"))?.try_into()?,
            shapes: shapes.collect::<Result<_, _>>()?,
            sizes: header.inputs.iter().map(|input| input.size_bytes).collect(),
        })
    }

    pub(super) fn input_bytes(&self) -> u64 {
        self.sizes.iter().copied().fold(0, u64::saturating_add)
    }

    /// Reads to the end of the stream, and keeps no more than the header announced.
    pub(super) async fn read_inputs(
        &self,
        messages: &mut Inbound<EvaluateRequest>,
    ) -> Result<Vec<Ciphertext>, Failure> {
        let mut inputs: Vec<_> = self.shapes.iter().map(|_| Received::default()).collect();
        while let Some(message) = messages.next().await? {
            let Some(Part::Chunk(message)) = message.part else {
                let rule = "every message after the header must hold a `chunk`";
                return Err(Failure::Malformed(rule.into()));
            };
            self.add_chunk(&mut inputs, &message)?;
        }
        let whole = |(index, input): (usize, Received)| {
            let size = self.sizes[index];
            if input.bytes < size {
                let place = format!("after {} of the {size} bytes of input {index}", input.bytes);
                return Err(Failure::Incomplete(place));
            }
            Ok(Ciphertext::from_chunks(input.chunks)?)
        };
        inputs.into_iter().enumerate().map(whole).collect()
    }

    fn add_chunk(&self, inputs: &mut [Received], message: &VectorChunk) -> Result<(), Failure> {
        let index = message.vector as usize;
        let Some(input) = inputs.get_mut(index) else {
            return Err(Failure::Malformed(format!(
                "a chunk is for input {index}, and the header announces {} inputs",
                self.shapes.len()
            )));
        };
        let chunk = Chunk::from_bytes(&message.data)?;
        let key = KeyName { id: chunk.key_id(), params: chunk.params() };
        if key.id != self.key.id || !self.key.params.accepts(key.params) {
            return Err(Failure::KeyMismatch(format!(
                "input {index} is under the key {key}, and the job under the key {}: \
                 all operands must share its secret key and encoding",
                self.key
            )));
        }
        if chunk.shape() != self.shapes[index] {
            return Err(Failure::Malformed(format!(
                "input {index} is {}, and the header announces {}",
                describe(chunk.shape()),
                describe(self.shapes[index])
            )));
        }
        input.bytes += message.data.len() as u64;
        if input.bytes > self.sizes[index] {
            return Err(Failure::Malformed(format!(
                "input {index} has more than the {} bytes that the header announces",
                self.sizes[index]
            )));
        }
        input.chunks.push(chunk);
        Ok(())
    }
}

#[derive(Default)]
struct Received {
    chunks: Vec<Chunk>,
    bytes: u64,
}

fn describe(shape: Shape) -> String {
    format!("{} x {} of variance {:e}", shape.len(), shape.ty(), shape.variance())
}
