//! Encrypted vectors, as they are stored and sent.

mod chunk;
mod shape;

pub use chunk::{Chunk, MAX_CHUNK_BYTES};
pub(crate) use chunk::{Header, Opened};
pub use shape::{MAX_LEN, Shape};

use crate::{FormatError, KeyId, Params, Result};

/// An encrypted vector: a complete run of [`Chunk`]s.
#[derive(Clone, Debug)]
pub struct Ciphertext {
    chunks: Vec<Chunk>,
}

impl Ciphertext {
    /// The format version that this release writes.
    pub const FORMAT_VERSION: u16 = chunk::FORMAT.version;

    /// Fails unless the chunks are all of one vector, in order and complete.
    pub fn from_chunks(chunks: Vec<Chunk>) -> Result<Self> {
        let first = chunks.first().ok_or(FormatError::Cut {
            what: chunk::FORMAT.what,
            found: 0,
            expected: chunk::HEADER_BYTES,
        })?;
        let mut next = 0;
        for chunk in &chunks {
            if (chunk.key_id(), chunk.params(), chunk.shape()) != (first.key_id(), first.params(), first.shape()) {
                return Err(FormatError::MixedChunks.into());
            }
            if chunk.start() != next {
                return Err(FormatError::ChunkOrder { found: chunk.start(), expected: next }.into());
            }
            next += chunk.count();
        }
        if next != first.shape().len() {
            return Err(FormatError::MissingChunks { found: next, expected: first.shape().len() }.into());
        }
        Ok(Self { chunks })
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let mut chunks = Vec::new();
        while !bytes.is_empty() {
            if !chunks.is_empty() && !Self::is_ciphertext(bytes) {
                return Err(FormatError::Trailing { what: chunk::FORMAT.what, extra: bytes.len() }.into());
            }
            let (chunk, rest) = bytes.split_at(Chunk::stated_length(bytes)?.min(bytes.len()));
            chunks.push(Chunk::from_bytes(chunk)?);
            bytes = rest;
        }
        Self::from_chunks(chunks)
    }

    /// Whether these bytes start like a ciphertext.
    pub fn is_ciphertext(bytes: &[u8]) -> bool {
        bytes.starts_with(&chunk::FORMAT.magic)
    }

    /// The file format: the chunks, one after another.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.chunks.iter().map(Chunk::as_bytes).collect::<Vec<_>>().concat()
    }

    /// Its chunks, in order.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// The key that decrypts it.
    pub fn key_id(&self) -> KeyId {
        self.chunks[0].key_id()
    }

    /// The set that it was made under.
    pub fn params(&self) -> &'static Params {
        self.chunks[0].params()
    }

    /// Its type, length and noise.
    pub fn shape(&self) -> Shape {
        self.chunks[0].shape()
    }

    /// Whether it is a server's result, as opposed to a seeded encryption.
    pub fn is_packed(&self) -> bool {
        self.chunks[0].is_packed()
    }

    pub(crate) fn chunk_of(&self, index: usize) -> &Chunk {
        &self.chunks[index / self.shape().chunk_len(self.params())]
    }
}
