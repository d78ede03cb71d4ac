//! Encrypted vectors, as they are stored and sent.

mod chunk;
mod header;
mod lwe;
mod range;
mod shape;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

pub use chunk::Chunk;
pub(crate) use chunk::Opened;
pub(crate) use header::Header;
pub use header::{ChunkLayout, MAX_CHUNK_BYTES};
use header::{FORMAT, HEADER_BYTES};
pub use shape::{MAX_LEN, Shape};

use crate::{FormatError, IntType, KeyId, Params, Result, ValueError};

/// An encrypted vector: a complete run of [`Chunk`]s.
#[derive(Clone, Debug)]
pub struct Ciphertext {
    chunks: Vec<Chunk>,
}

impl Ciphertext {
    /// The format version that this release writes.
    pub const FORMAT_VERSION: u16 = FORMAT.version;

    /// Fails unless the chunks are all of one vector, in order and complete.
    pub fn from_chunks(chunks: Vec<Chunk>) -> Result<Self> {
        let first = chunks.first().ok_or(FormatError::Cut { what: FORMAT.what, found: 0, expected: HEADER_BYTES })?;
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
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read_from(bytes).expect("reading a slice cannot fail")
    }

    /// Like [`Self::from_bytes`], a chunk at a time, so that a long vector is held only once. The outer
    /// error is the reader's.
    pub fn read_from(mut reader: impl Read) -> io::Result<Result<Self>> {
        let (mut chunks, mut bytes) = (Vec::new(), Vec::new());
        while reader.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut bytes)? > 0 {
            if !chunks.is_empty() && !Self::is_ciphertext(&bytes) {
                let extra = bytes.len() + io::copy(&mut reader, &mut io::sink())? as usize;
                return Ok(Err(FormatError::Trailing { what: FORMAT.what, extra }.into()));
            }
            if let Ok(length) = Chunk::stated_length(&bytes) {
                reader.by_ref().take((length - HEADER_BYTES) as u64).read_to_end(&mut bytes)?;
            }
            match Chunk::from_bytes(&bytes) {
                Ok(chunk) => chunks.push(chunk),
                Err(error) => return Ok(Err(error)),
            }
            bytes.clear();
        }
        Ok(Self::from_chunks(chunks))
    }

    /// The values of all parts in turn, as one vector. It needs no key.
    ///
    /// The parts must have one key and one type. The result has the first part's set, and the noisiest
    /// part's bound.
    pub fn join(parts: &[Self]) -> Result<Self> {
        let first = parts.first().ok_or(ValueError::Empty)?;
        let (params, ty) = (first.params(), first.shape().ty());
        for (index, part) in parts.iter().enumerate() {
            let (what, found, expected) = if part.key_id() != first.key_id() {
                ("key", part.key_id().to_string(), first.key_id().to_string())
            } else if !params.accepts(part.params()) {
                ("parameter set", part.params().name().into(), params.name().into())
            } else if part.shape().ty() != ty {
                ("type", part.shape().ty().to_string(), ty.to_string())
            } else {
                continue;
            };
            return Err(ValueError::CannotJoin { index, what, found, expected }.into());
        }
        let shapes = parts.iter().map(Self::shape);
        let variance = shapes.clone().map(|shape| shape.variance()).fold(0.0, f64::max);
        let (shape, mut end) = (Shape::new(ty, shapes.map(|shape| shape.len()).sum(), variance)?, 0);
        let moved = |chunk: &Chunk| {
            end += chunk.count();
            chunk.moved(params, shape, end - chunk.count())
        };
        Ok(Self { chunks: parts.iter().flat_map(Self::chunks).map(moved).collect() })
    }

    /// Whether these bytes start like a ciphertext.
    pub fn is_ciphertext(bytes: &[u8]) -> bool {
        bytes.starts_with(&FORMAT.magic)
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

    /// Checks the values, and has `seal` encrypt the phases of each full chunk's digits.
    pub(crate) fn encrypt(
        params: &'static Params,
        key_id: KeyId,
        (ty, values): (IntType, &[i128]),
        variance: f64,
        mut seal: impl FnMut(Header, &mut dyn Iterator<Item = u64>) -> Chunk,
    ) -> Result<Self> {
        let shape = Shape::new(ty, Shape::fresh(ty, values.len(), params)?.len(), variance)?;
        values.iter().try_for_each(|&value| ty.check(value))?;
        let chunk_len = shape.chunk_len(params);
        let chunk = |(index, values): (usize, &[i128])| {
            let header = Header { params, key_id, shape, start: index * chunk_len, count: values.len() };
            seal(header, &mut values.iter().flat_map(|&value| params.encoding().phases(ty, value)))
        };
        Ok(Self { chunks: values.chunks(chunk_len).enumerate().map(chunk).collect() })
    }

    pub(crate) fn chunk_of(&self, index: usize) -> &Chunk {
        &self.chunks[self.chunks.partition_point(|chunk| chunk.start() <= index) - 1]
    }
}
