use std::{fmt, sync::Arc};

use super::header::{ChunkLayout, FORMAT, HEADER_BYTES, Header, LWE_BYTES, RESULT_BYTES};
use crate::{
    Backend, KeyId, Params, Result, Shape,
    format::{Format, from_top_bytes, top_bytes},
    kernel::{Lwe, Ring, add_extract, add_multiple, zero_lwe, zero_ring},
    params::N,
    sampling::{MaskSeed, expand_rings},
};

/// Consecutive values of a vector. It describes and checks itself, and is cheap to clone.
#[derive(Clone)]
pub struct Chunk {
    header: Header,
    layout: ChunkLayout,
    bytes: Arc<[u8]>,
}

impl Chunk {
    /// Checks the version, every field, the length and the checksum.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, layout) = Header::read(bytes)?;
        FORMAT.verify(bytes, layout.length(header.digits()))?;
        Ok(Self { header, layout, bytes: bytes.into() })
    }

    /// The chunk as it is stored and sent.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The key that decrypts it.
    pub fn key_id(&self) -> KeyId {
        self.header.key_id
    }

    /// The set that it was made under.
    pub fn params(&self) -> &'static Params {
        self.header.params
    }

    /// The shape of the whole vector.
    pub fn shape(&self) -> Shape {
        self.header.shape
    }

    /// The index of its first value in the vector.
    pub fn start(&self) -> usize {
        self.header.start
    }

    /// How many values it holds.
    pub fn count(&self) -> usize {
        self.header.count
    }

    /// How it stores them.
    pub fn layout(&self) -> ChunkLayout {
        self.layout
    }

    pub(crate) fn seeded(header: Header, seed: MaskSeed, body: &[u64]) -> Self {
        let digits = body[..header.digits()].iter().copied();
        Self::write(header, ChunkLayout::Seeded, seed.into_iter().chain(top_bytes::<8>(digits)))
    }

    pub(crate) fn packed(header: Header, ring: &Ring) -> Self {
        let (mask, body) = ring.as_ref().split_at(N);
        let digits = body.iter().step_by(header.packed_stride()).take(header.digits());
        Self::write(header, ChunkLayout::Packed, top_bytes::<RESULT_BYTES>(mask.iter().chain(digits).copied()))
    }

    pub(super) fn of_lwes(header: Header, lwes: &[&[u64]]) -> Self {
        Self::write(header, ChunkLayout::Lwe, top_bytes::<LWE_BYTES>(lwes.iter().copied().flatten().copied()))
    }

    /// The same digits, as part of another vector.
    pub(super) fn moved(&self, params: &'static Params, shape: Shape, start: usize) -> Self {
        Self::write(Header { params, shape, start, ..self.header }, self.layout, self.payload().iter().copied())
    }

    /// Expands it once, for any number of reads.
    pub(crate) fn open(&self) -> Opened {
        Opened { chunk: self.clone(), ring: (self.layout != ChunkLayout::Lwe).then(|| self.ring()) }
    }

    /// Of a seeded or packed chunk. The body means nothing away from [`Self::coefficients`].
    pub(crate) fn ring(&self) -> Ring {
        let mut ring = zero_ring();
        match self.layout {
            ChunkLayout::Seeded => {
                let (seed, digits) = self.payload().split_first_chunk().expect("the length was checked");
                let body = from_top_bytes::<8>(digits).chain(std::iter::repeat(0)).take(N).collect();
                ring.as_mut().copy_from_slice(&expand_rings(*seed, body));
            }
            ChunkLayout::Packed => {
                let (mask, body) = ring.as_mut().split_at_mut(N);
                let stored = mask.iter_mut().chain(body.iter_mut().step_by(self.header.packed_stride()));
                stored.zip(from_top_bytes::<RESULT_BYTES>(self.payload())).for_each(|(to, from)| *to = from);
            }
            ChunkLayout::Lwe => unreachable!("separate ciphertexts are no ring"),
        }
        ring
    }

    /// Where the digits of the vector's value `index` lie: in the ring, or among the LWE ciphertexts.
    pub(crate) fn coefficients(&self, index: usize) -> impl Iterator<Item = usize> {
        let digits = self.header.digits_per_value();
        let stride = if self.layout == ChunkLayout::Packed { self.header.packed_stride() } else { 1 };
        (0..digits).map(move |digit| ((index - self.start()) * digits + digit) * stride)
    }

    /// The ciphertexts of a chunk in the LWE layout.
    pub(crate) fn lwes(&self) -> impl Iterator<Item = Lwe> {
        (0..self.header.digits()).map(|at| self.lwe(at))
    }

    pub(super) fn stated_length(bytes: &[u8]) -> Result<usize> {
        Header::read(bytes).map(|(header, layout)| layout.length(header.digits()))
    }

    fn lwe(&self, at: usize) -> Lwe {
        let (mut lwe, stored) = (zero_lwe(), &self.payload()[at * (N + 1) * LWE_BYTES..]);
        lwe.as_mut().iter_mut().zip(from_top_bytes::<LWE_BYTES>(stored)).for_each(|(to, from)| *to = from);
        lwe
    }

    fn payload(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..self.bytes.len() - Format::CHECKSUM_BYTES]
    }

    fn write(header: Header, layout: ChunkLayout, payload: impl Iterator<Item = u8>) -> Self {
        let mut bytes = header.write(layout);
        bytes.extend(payload);
        FORMAT.seal(&mut bytes);
        Self { header, layout, bytes: bytes.into() }
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Chunk({} × {} from {}, key {})", self.count(), self.shape().ty(), self.start(), self.key_id())
    }
}

/// A chunk whose digits can be read.
pub(crate) struct Opened {
    chunk: Chunk,
    /// The LWE layout has none.
    ring: Option<Ring>,
}

impl Opened {
    pub fn is_of(&self, chunk: &Chunk) -> bool {
        Arc::ptr_eq(&self.chunk.bytes, &chunk.bytes)
    }

    /// `sum += weight ·` one digit of the vector's value `index`.
    pub fn add_digit(&self, backend: Backend, sum: &mut Lwe, weight: i64, index: usize, digit: usize) {
        let at = self.chunk.coefficients(index).nth(digit).expect("the value has this digit");
        match &self.ring {
            Some(ring) => add_extract(backend, sum, weight, ring, at),
            None => add_multiple(backend, sum, weight, &self.chunk.lwe(at)),
        }
    }
}
