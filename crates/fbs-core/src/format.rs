//! What every stored format shares: magic, version, parameter set and key id in front, a checksum
//! behind. Integers are little-endian.

use crate::{FormatError, KeyId, Params, Result};

pub(crate) struct Format {
    pub what: &'static str,
    pub magic: [u8; 4],
    pub version: u16,
}

impl Format {
    pub const HEAD_BYTES: usize = 4 + 2 + 1 + 16;
    pub const CHECKSUM_BYTES: usize = 16;

    /// A buffer that holds the head, and will not move when it grows to `length`.
    pub fn begin(&self, params: &Params, id: KeyId, length: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length);
        bytes.extend(self.magic);
        bytes.extend(self.version.to_le_bytes());
        bytes.push(params.code);
        bytes.extend(id.as_bytes());
        bytes
    }

    pub fn seal(&self, bytes: &mut Vec<u8>) {
        bytes.extend(checksum(bytes));
    }

    /// Reads the head. Nothing in it is vouched for until [`Self::verify`].
    pub fn open<'a>(&'a self, bytes: &'a [u8]) -> Result<(&'static Params, KeyId, Reader<'a>)> {
        let (what, mut reader) = (self.what, Reader { format: self, bytes, at: 0 });
        if !self.magic.starts_with(&bytes[..bytes.len().min(4)]) {
            return Err(FormatError::WrongKind { what }.into());
        }
        reader.take::<4>()?;
        let found = u16::from_le_bytes(reader.take()?);
        if found != self.version {
            return Err(FormatError::Version { what, found, supported: self.version }.into());
        }
        let [code] = reader.take()?;
        let params = Params::by_code(code).ok_or(self.invalid("parameter set"))?;
        Ok((params, KeyId::new(reader.take()?), reader))
    }

    /// Checks the whole length and the checksum, and gives what the checksum covers.
    pub fn verify<'a>(&self, bytes: &'a [u8], expected: usize) -> Result<&'a [u8]> {
        let (what, found) = (self.what, bytes.len());
        if found < expected {
            return Err(FormatError::Cut { what, found, expected }.into());
        }
        if found > expected {
            return Err(FormatError::Trailing { what, extra: found - expected }.into());
        }
        let (content, stated) = bytes.split_at(expected - Self::CHECKSUM_BYTES);
        if checksum(content) != stated {
            return Err(FormatError::Checksum { what }.into());
        }
        Ok(content)
    }

    pub fn invalid(&self, field: &'static str) -> FormatError {
        FormatError::Field { what: self.what, field }
    }
}

pub(crate) struct Reader<'a> {
    format: &'a Format,
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    pub fn take<const LEN: usize>(&mut self) -> Result<[u8; LEN]> {
        let cut = FormatError::Cut { what: self.format.what, found: self.bytes.len(), expected: self.at + LEN };
        let field = *self.bytes[self.at..].first_chunk().ok_or(cut)?;
        self.at += LEN;
        Ok(field)
    }
}

/// Rounds each torus element to its top `WIDTH` bytes.
pub(crate) fn top_bytes<const WIDTH: usize>(values: impl IntoIterator<Item = u64>) -> impl Iterator<Item = u8> {
    let half = (1u64 << (64 - 8 * WIDTH)) / 2;
    values.into_iter().flat_map(move |value| value.wrapping_add(half).to_le_bytes().into_iter().skip(8 - WIDTH))
}

pub(crate) fn from_top_bytes<const WIDTH: usize>(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks::<WIDTH>().0.iter().map(|top| {
        let mut all = [0; 8];
        all[8 - WIDTH..].copy_from_slice(top);
        u64::from_le_bytes(all)
    })
}

fn checksum(bytes: &[u8]) -> [u8; Format::CHECKSUM_BYTES] {
    let mut sum = [0; Format::CHECKSUM_BYTES];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut sum);
    sum
}
