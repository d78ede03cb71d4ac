use std::{fmt, sync::Arc};

use crate::{
    Backend, IntType, KeyId, Params, Result, Shape,
    format::{Format, from_top_bytes, top_bytes},
    kernel::{Lwe, Ring, add_extract, zero_ring},
    params::{N, RESULT_BITS},
    sampling::{MaskSeed, SEED_BYTES, expand_rings},
};

/// The length of the longest chunk.
pub const MAX_CHUNK_BYTES: usize = Layout::Seeded.length(N);

/// Consecutive values of a vector, as the coefficients of one ring ciphertext. It describes and
/// checks itself, and is cheap to clone.
#[derive(Clone)]
pub struct Chunk {
    header: Header,
    layout: Layout,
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

    pub(crate) fn seeded(header: Header, seed: MaskSeed, body: &[u64]) -> Self {
        let digits = body[..header.digits()].iter().copied();
        Self::write(header, Layout::Seeded, seed.into_iter().chain(top_bytes::<8>(digits)))
    }

    pub(crate) fn packed(header: Header, ring: &Ring) -> Self {
        let (mask, body) = ring.as_ref().split_at(N);
        let digits = body.iter().step_by(Layout::Packed.stride(header.digits())).take(header.digits());
        Self::write(header, Layout::Packed, top_bytes::<RESULT_BYTES>(mask.iter().chain(digits).copied()))
    }

    /// Expands it once, for any number of reads.
    pub(crate) fn open(&self) -> Opened {
        Opened { chunk: self.clone(), ring: self.ring() }
    }

    /// The body means nothing away from [`Self::coefficients`].
    pub(crate) fn ring(&self) -> Ring {
        let payload = &self.bytes[HEADER_BYTES..self.bytes.len() - Format::CHECKSUM_BYTES];
        let mut ring = zero_ring();
        match self.layout {
            Layout::Seeded => {
                let (seed, digits) = payload.split_first_chunk().expect("the length was checked");
                let body = from_top_bytes::<8>(digits).chain(std::iter::repeat(0)).take(N).collect();
                ring.as_mut().copy_from_slice(&expand_rings(*seed, body));
            }
            Layout::Packed => {
                let (mask, body) = ring.as_mut().split_at_mut(N);
                let stored = mask.iter_mut().chain(body.iter_mut().step_by(self.stride()));
                stored.zip(from_top_bytes::<RESULT_BYTES>(payload)).for_each(|(to, from)| *to = from);
            }
        }
        ring
    }

    /// Where the digits of the vector's value `index` lie.
    pub(crate) fn coefficients(&self, index: usize) -> impl Iterator<Item = usize> {
        let digits = self.params().encoding().digits(self.shape().ty());
        (0..digits).map(move |digit| ((index - self.start()) * digits + digit) * self.stride())
    }

    pub(super) fn stated_length(bytes: &[u8]) -> Result<usize> {
        Header::read(bytes).map(|(header, layout)| layout.length(header.digits()))
    }

    pub(super) fn is_packed(&self) -> bool {
        self.layout == Layout::Packed
    }

    fn stride(&self) -> usize {
        self.layout.stride(self.header.digits())
    }

    fn write(header: Header, layout: Layout, payload: impl Iterator<Item = u8>) -> Self {
        let Header { params, key_id, shape, start, count } = header;
        let mut bytes = FORMAT.begin(params, key_id, layout.length(header.digits()));
        bytes.extend([layout as u8, shape.ty().is_signed().into(), shape.ty().bits() as u8]);
        bytes.extend([shape.len(), start, count].into_iter().flat_map(|number| (number as u32).to_le_bytes()));
        bytes.extend(shape.variance().to_le_bytes());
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
    ring: Ring,
}

impl Opened {
    /// `sum += weight ·` one digit of the vector's value `index`.
    pub fn add_digit(&self, backend: Backend, sum: &mut Lwe, weight: i64, index: usize, digit: usize) {
        let at = self.chunk.coefficients(index).nth(digit).expect("the value has this digit");
        add_extract(backend, sum, weight, &self.ring, at);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub params: &'static Params,
    pub key_id: KeyId,
    pub shape: Shape,
    pub start: usize,
    pub count: usize,
}

impl Header {
    fn read(bytes: &[u8]) -> Result<(Self, Layout)> {
        let (params, key_id, mut reader) = FORMAT.open(bytes)?;
        let [layout, signed, bits] = reader.take()?;
        let [len, start, count] =
            [reader.take()?, reader.take()?, reader.take()?].map(|n| u32::from_le_bytes(n) as usize);
        let variance = f64::from_le_bytes(reader.take()?);

        let layout = [Layout::Seeded, Layout::Packed]
            .into_iter()
            .find(|&known| known as u8 == layout)
            .ok_or(FORMAT.invalid("layout"))?;
        let ty = IntType::new(signed == 1, bits.into())
            .ok()
            .filter(|ty| signed <= 1 && ty.bits() <= params.encoding().most_bits())
            .ok_or(FORMAT.invalid("type"))?;
        let shape = Shape::new(ty, len, variance).map_err(|_| FORMAT.invalid("length or noise bound"))?;
        // Only the last chunk may be short, so a vector's size in bytes follows from its shape.
        if start >= len
            || !start.is_multiple_of(shape.chunk_len(params))
            || count != shape.chunk_len(params).min(len - start)
        {
            return Err(FORMAT.invalid("range of values").into());
        }
        Ok((Self { params, key_id, shape, start, count }, layout))
    }

    fn digits(&self) -> usize {
        self.count * self.params.encoding().digits(self.shape.ty())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// The mask's seed, and each digit's body coefficient in full.
    Seeded = 1,
    /// The mask, and each digit's body coefficient, rounded.
    Packed = 2,
}

impl Layout {
    const fn length(self, digits: usize) -> usize {
        let payload = match self {
            Self::Seeded => SEED_BYTES + 8 * digits,
            Self::Packed => RESULT_BYTES * (N + digits),
        };
        HEADER_BYTES + payload + Format::CHECKSUM_BYTES
    }

    fn stride(self, digits: usize) -> usize {
        match self {
            Self::Seeded => 1,
            Self::Packed => N / digits.next_power_of_two(),
        }
    }
}

pub(super) const FORMAT: Format = Format { what: "ciphertext", magic: *b"FBSC", version: 1 };
pub(super) const HEADER_BYTES: usize = Format::HEAD_BYTES + 3 + 3 * 4 + 8;
const RESULT_BYTES: usize = RESULT_BITS as usize / 8;
