//! Parts of a vector, for a server that cuts a job into shards.

use std::ops::Range;

use super::{Chunk, ChunkLayout, Ciphertext, Header, Shape, header::FORMAT, lwe::rounding_variance};
use crate::{Backend, Result, kernel::zero_lwe};

impl Ciphertext {
    /// A range of a vector's values as a vector, from those of its chunks that hold them, in order. Values
    /// from part of a chunk take the LWE layout, which is large.
    #[doc(hidden)]
    pub fn from_range(chunks: &[Chunk], range: Range<usize>) -> Result<Self> {
        let whole = chunks.first().ok_or(FORMAT.invalid("range of values"))?.shape();
        let shape = Shape::new(whole.ty(), range.len(), whole.variance() + rounding_variance())?;
        let mut parts = Vec::new();
        for chunk in chunks {
            let held = chunk.start().max(range.start)..(chunk.start() + chunk.count()).min(range.end);
            if held.len() == chunk.count() {
                parts.push(chunk.placed(shape, held.start - range.start)?);
            } else if !held.is_empty() {
                parts.extend(opened(chunk, held, shape, range.start));
            }
        }
        Self::from_chunks(parts)
    }
}

impl Chunk {
    /// The same values, from `start` on in another vector of their type that states no less noise.
    #[doc(hidden)]
    pub fn placed(&self, shape: Shape, start: usize) -> Result<Self> {
        let suits = shape.ty() == self.shape().ty() && shape.variance() >= self.shape().variance();
        if !suits || start.saturating_add(self.count()) > shape.len() {
            return Err(FORMAT.invalid("range of values").into());
        }
        Ok(self.moved(self.params(), shape, start))
    }
}

/// The chunk's values in `held`, for a vector whose first value is the old one's `offset`.
fn opened(chunk: &Chunk, held: Range<usize>, shape: Shape, offset: usize) -> impl Iterator<Item = Chunk> {
    let (params, key_id, source) = (chunk.params(), chunk.key_id(), chunk.open());
    let digits = params.encoding().digits(shape.ty());
    let chunk_len = ChunkLayout::Lwe.most_digits() / digits;
    held.clone().step_by(chunk_len).map(move |start| {
        let count = chunk_len.min(held.end - start);
        let lwe = |at: usize| {
            let mut lwe = zero_lwe();
            source.add_digit(Backend::best(), &mut lwe, 1, start + at / digits, at % digits);
            lwe.into_container()
        };
        let lwes: Vec<_> = (0..count * digits).map(lwe).collect();
        let header = Header { params, key_id, shape, start: start - offset, count };
        Chunk::of_lwes(header, &lwes.iter().map(Vec::as_slice).collect::<Vec<_>>())
    })
}

#[cfg(test)]
mod tests {
    use crate::{Ciphertext, Params, SecretKey};

    #[test]
    fn any_range_decrypts_to_its_values_in_every_encoding() {
        for (set, ty) in [("default", "u64"), ("default", "u5"), ("sorted9", "u9")] {
            let secret = SecretKey::generate(Params::by_name(set).unwrap());
            let values: Vec<i128> = (0..2100).map(|value| value * 7 % 31).collect();
            let whole = secret.encrypt(ty.parse().unwrap(), &values).unwrap();
            for range in [0..1, 60..200, 64..128, 2040..2100, 0..2100] {
                let part = Ciphertext::from_range(whole.chunks(), range.clone()).unwrap();
                let part = Ciphertext::from_bytes(&part.to_bytes()).unwrap();
                assert_eq!(secret.decrypt(&part).unwrap(), values[range], "{set} {ty}");
            }
            assert!(Ciphertext::from_range(whole.chunks(), 2000..2101).is_err());
        }
    }
}
