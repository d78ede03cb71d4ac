//! What a chunk says of itself, and the sizes that follow.

use crate::{
    IntType, KeyId, Params, Result, Shape,
    format::Format,
    params::{N, RESULT_BITS},
    sampling::SEED_BYTES,
};

/// The length of the longest chunk.
pub const MAX_CHUNK_BYTES: usize = ChunkLayout::Lwe.length(ChunkLayout::Lwe.most_digits());

/// How a chunk stores its digits. Every layout is a valid operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkLayout {
    /// The mask's seed, and each digit's body coefficient in full. The secret key encrypts so.
    Seeded = 1,
    /// The mask, and each digit's body coefficient, rounded. Results and public-key encryptions are so.
    Packed = 2,
    /// A whole LWE ciphertext for each digit, rounded. Values from tfhe-rs are so.
    Lwe = 3,
}

impl ChunkLayout {
    /// Its name in the docs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Seeded => "seeded",
            Self::Packed => "packed",
            Self::Lwe => "lwe",
        }
    }

    pub(super) const fn length(self, digits: usize) -> usize {
        let payload = match self {
            Self::Seeded => SEED_BYTES + 8 * digits,
            Self::Packed => RESULT_BYTES * (N + digits),
            Self::Lwe => LWE_BYTES * (N + 1) * digits,
        };
        HEADER_BYTES + payload + Format::CHECKSUM_BYTES
    }

    pub(super) const fn most_digits(self) -> usize {
        match self {
            Self::Seeded | Self::Packed => N,
            // One value of the widest type.
            Self::Lwe => 32,
        }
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
    pub fn digits(&self) -> usize {
        self.count * self.digits_per_value()
    }

    pub fn digits_per_value(&self) -> usize {
        self.params.encoding().digits(self.shape.ty())
    }

    /// From one digit's coefficient to the next, in a packed chunk.
    pub fn packed_stride(&self) -> usize {
        N / self.digits().next_power_of_two()
    }

    pub(super) fn read(bytes: &[u8]) -> Result<(Self, ChunkLayout)> {
        let (params, key_id, mut reader) = FORMAT.open(bytes)?;
        let [layout, signed, bits] = reader.take()?;
        let [len, start, count] =
            [reader.take()?, reader.take()?, reader.take()?].map(|n| u32::from_le_bytes(n) as usize);
        let variance = f64::from_le_bytes(reader.take()?);

        let layout = [ChunkLayout::Seeded, ChunkLayout::Packed, ChunkLayout::Lwe]
            .into_iter()
            .find(|&known| known as u8 == layout)
            .ok_or(FORMAT.invalid("layout"))?;
        let ty = IntType::new(signed == 1, bits.into())
            .ok()
            .filter(|ty| signed <= 1 && ty.bits() <= params.encoding().most_bits())
            .ok_or(FORMAT.invalid("type"))?;
        let shape = Shape::new(ty, len, variance).map_err(|_| FORMAT.invalid("length or noise bound"))?;
        let most = (layout.most_digits() / params.encoding().digits(ty)).min(len.saturating_sub(start));
        if !(1..=most).contains(&count) {
            return Err(FORMAT.invalid("range of values").into());
        }
        Ok((Self { params, key_id, shape, start, count }, layout))
    }

    /// A buffer that holds the header, with room for the rest of the chunk.
    pub(super) fn write(&self, layout: ChunkLayout) -> Vec<u8> {
        let Self { params, key_id, shape, start, count } = *self;
        let mut bytes = FORMAT.begin(params, key_id, layout.length(self.digits()));
        bytes.extend([layout as u8, shape.ty().is_signed().into(), shape.ty().bits() as u8]);
        bytes.extend([shape.len(), start, count].into_iter().flat_map(|number| (number as u32).to_le_bytes()));
        bytes.extend(shape.variance().to_le_bytes());
        bytes
    }
}

pub(super) const FORMAT: Format = Format { what: "ciphertext", magic: *b"FBSC", version: 1 };
pub(super) const HEADER_BYTES: usize = Format::HEAD_BYTES + 3 + 3 * 4 + 8;
pub(super) const RESULT_BYTES: usize = RESULT_BITS as usize / 8;
/// Bytes kept of each element of an LWE ciphertext.
pub(super) const LWE_BYTES: usize = 4;
