//! What attached and detached jobs both send.

use bytes::Bytes;
use fbs_core::{Ciphertext, IntType, KeyError, KeyId, Params, Program};
use fbs_proto::v1;

use crate::error::{Error, Result};

/// A program with inputs that suit it.
pub(crate) struct Request<'a> {
    pub(crate) key: KeyId,
    pub(crate) params: &'static Params,
    pub(crate) outputs: Vec<(IntType, usize)>,
    program: &'a Program,
    inputs: &'a [Ciphertext],
}

impl<'a> Request<'a> {
    pub(crate) fn new(program: &'a Program, inputs: &'a [Ciphertext], params: Option<&'static Params>) -> Result<Self> {
        let shapes: Vec<_> = inputs.iter().map(Ciphertext::shape).collect();
        let outputs = program.output_types(&shapes)?;
        let input = inputs.first().ok_or_else(|| Error::Setting("a job needs an encrypted input".into()))?;
        let first = input.key_id();
        if let Some(second) = inputs.iter().map(Ciphertext::key_id).find(|&id| id != first) {
            return Err(Error::Input(KeyError::MixedKeys { first, second }.into()));
        }
        Ok(Self { key: first, params: params.unwrap_or(input.params()), outputs, program, inputs })
    }

    pub(crate) fn header(&self) -> v1::EvaluateHeader {
        v1::EvaluateHeader {
            key: Some(v1::KeyRef::new(self.key, self.params)),
            program: Some(self.program.into()),
            inputs: self.inputs.iter().map(Into::into).collect(),
        }
    }

    /// Each is copied only when it is about to go.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = v1::VectorChunk> + Send + use<'a> {
        self.inputs.iter().zip(0..).flat_map(|(input, vector)| {
            input
                .chunks()
                .iter()
                .map(move |chunk| v1::VectorChunk { vector, data: Bytes::copy_from_slice(chunk.as_bytes()) })
        })
    }
}
