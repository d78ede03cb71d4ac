use crate::{IntType, Params, Result, ValueError, noise::Noise, params::N};

/// The most values in one vector.
pub const MAX_LEN: usize = 1 << 22;

/// All that a planner needs to know of an encrypted vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    ty: IntType,
    len: usize,
    variance: f64,
}

#[allow(clippy::len_without_is_empty, reason = "no vector is empty")]
impl Shape {
    /// Fails for no values, for more than [`MAX_LEN`], and for a variance that is none.
    pub fn new(ty: IntType, len: usize, variance: f64) -> Result<Self> {
        match len {
            0 => Err(ValueError::Empty.into()),
            _ if len > MAX_LEN => Err(ValueError::TooLong { len, limit: MAX_LEN }.into()),
            _ if variance > 0.0 && variance < 1.0 => Ok(Self { ty, len, variance }),
            _ => Err(ValueError::Variance(variance).into()),
        }
    }

    /// The shape of a vector that was just encrypted.
    pub fn fresh(ty: IntType, len: usize, params: &Params) -> Result<Self> {
        let most = params.encoding().most_bits();
        if ty.bits() > most {
            return Err(ValueError::TooWide { ty, set: params.name(), most }.into());
        }
        Self::new(ty, len, Noise::of(params).fresh)
    }

    /// The type of its values.
    pub fn ty(&self) -> IntType {
        self.ty
    }

    /// How many values it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// A bound on the variance of each digit's noise, with the torus as unit.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The most values whose digits fit one ring ciphertext.
    pub(crate) fn chunk_len(&self, params: &Params) -> usize {
        N / params.encoding().digits(self.ty)
    }
}
