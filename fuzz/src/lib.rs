//! What the targets share.

use fbs_core::{Error, FormatError};

/// Gives `head` the length that `parse` asks for, by cutting or repeating it, and a right checksum. A
/// fuzzer would find neither.
pub fn sealed<T>(head: &[u8], parse: impl Fn(&[u8]) -> Result<T, Error>) -> Option<Vec<u8>> {
    let length = match parse(head) {
        Err(Error::Format(FormatError::Cut { expected, .. })) => expected,
        Err(Error::Format(FormatError::Trailing { extra, .. })) => head.len() - extra,
        Err(Error::Format(FormatError::Checksum { .. })) | Ok(_) => head.len(),
        Err(_) => return None,
    };
    let mut bytes = head.repeat(length.div_ceil(head.len().max(1)));
    bytes.truncate(length.checked_sub(CHECKSUM_BYTES)?);
    bytes.extend(&blake3::hash(&bytes).as_bytes()[..CHECKSUM_BYTES]);
    Some(bytes)
}

const CHECKSUM_BYTES: usize = 16;
