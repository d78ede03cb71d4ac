//! Vectors as plain LWE ciphertexts, the form that other TFHE libraries share.

use super::{Chunk, ChunkLayout, Ciphertext, Header, Shape, header::LWE_BYTES};
use crate::{Backend, IntType, KeyId, Params, Result, ValueError, kernel::zero_lwe, params::N};

impl Ciphertext {
    /// A vector of the set `default`, from one LWE ciphertext for each 2-bit digit, the lowest digit first.
    ///
    /// A ciphertext is 2048 mask elements and a body, modulo 2^64, and its phase is the digit times 2^59.
    /// Nothing can check that, nor the key, nor that `variance` bounds the noise, with the torus as unit.
    /// The crate `fbs-tfhe` does this for the values of tfhe-rs.
    pub fn from_lwes(key_id: KeyId, ty: IntType, variance: f64, lwes: &[&[u64]]) -> Result<Self> {
        if !lwes.len().is_multiple_of(ty.digits()) || lwes.iter().any(|lwe| lwe.len() != N + 1) {
            return Err(ValueError::NotLwes { ty }.into());
        }
        let stated = Shape::new(ty, lwes.len() / ty.digits(), variance)?;
        let shape = Shape::new(ty, stated.len(), variance + rounding_variance())?;
        let chunk_len = ChunkLayout::Lwe.most_digits() / ty.digits();
        let chunk = |(index, lwes): (usize, &[&[u64]])| {
            let (start, count) = (index * chunk_len, lwes.len() / ty.digits());
            Chunk::of_lwes(Header { params: Params::DEFAULT, key_id, shape, start, count }, lwes)
        };
        Ok(Self { chunks: lwes.chunks(chunk_len * ty.digits()).enumerate().map(chunk).collect() })
    }

    /// Each digit in turn as an LWE ciphertext, in the encoding of the vector's set: the reverse of
    /// [`Self::from_lwes`].
    pub fn lwes(&self) -> impl Iterator<Item = Vec<u64>> {
        let (backend, digits) = (Backend::best(), self.params().encoding().digits(self.shape().ty()));
        self.chunks.iter().flat_map(move |chunk| {
            let opened = chunk.open();
            (0..chunk.count() * digits).map(move |at| {
                let mut lwe = zero_lwe();
                opened.add_digit(backend, &mut lwe, 1, chunk.start() + at / digits, at % digits);
                lwe.into_container()
            })
        })
    }
}

/// What storing a ciphertext in the LWE layout adds to its noise.
pub(super) fn rounding_variance() -> f64 {
    (N + 1) as f64 * 4f64.powi(-8 * LWE_BYTES as i32) / 12.0
}
