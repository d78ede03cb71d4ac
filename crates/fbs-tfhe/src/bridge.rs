use fbs_core::{ChunkLayout, Ciphertext, IntType, KeyError, KeyId, Params, SecretKey};
use tfhe::{
    ClientKey, Tag,
    core_crypto::prelude::LweCiphertext,
    prelude::{ParameterSetConformant, Tagged},
    shortint::{
        self, AtomicPatternParameters, Ciphertext as Block,
        ciphertext::{Degree, NoiseLevel},
    },
};

use crate::{
    Error, Result, Value, nominal_variance,
    parameters::{self, imported_variance},
};

/// The secret of a tfhe-rs key, as an fbs key of the set `default`. The same key always gives the same id.
///
/// Fails unless the key has tfhe-rs's default parameters, or their `KS32` form.
pub fn secret_key(key: &ClientKey) -> Result<SecretKey> {
    parameters::check(&key.computation_parameters())?;
    let integer: &tfhe::integer::ClientKey = key.as_ref();
    let blocks: &shortint::ClientKey = integer.as_ref();
    Ok(SecretKey::from_ring_key(blocks.encryption_key().as_ref())?)
}

/// Turns one key's tfhe-rs values into fbs vectors, and back. It holds no secret.
#[derive(Clone, Debug)]
pub struct Bridge {
    key_id: KeyId,
    parameters: AtomicPatternParameters,
    tag: Tag,
}

impl Bridge {
    /// Fails like [`secret_key`]. Exported values get the key's tag.
    pub fn new(key: &ClientKey) -> Result<Self> {
        Self::from_parts(secret_key(key)?.id(), key.computation_parameters(), key.tag().clone())
    }

    /// For a party without the client key, such as the one that holds the server key of tfhe-rs.
    pub fn from_parts(key_id: KeyId, parameters: impl Into<AtomicPatternParameters>, tag: Tag) -> Result<Self> {
        let parameters = parameters.into();
        parameters::check(&parameters)?;
        Ok(Self { key_id, parameters, tag })
    }

    /// The id of the key in fbs.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }

    /// The values as one vector, of the type with their sign and width: at most 64 bits.
    ///
    /// Fails for a block that may hold a carry, or has more than nominal noise. tfhe-rs's operators leave
    /// neither. A trivial value is taken as it is, so the server can read it. Nothing in a value names its
    /// key: one under another key gives meaningless results.
    pub fn import<'a, T: Value + 'a>(&self, values: impl IntoIterator<Item = &'a T>) -> Result<Ciphertext> {
        let (ty, mut blocks) = (IntType::new(T::IS_SIGNED, T::bits())?, Vec::new());
        for (index, value) in values.into_iter().enumerate() {
            let own = value.clone().into_blocks();
            self.check_blocks::<T>(index, &own)?;
            blocks.extend(own);
        }
        let lwes: Vec<&[u64]> = blocks.iter().map(|block| block.ct.as_ref()).collect();
        Ok(Ciphertext::from_lwes(self.key_id, ty, imported_variance(), &lwes)?)
    }

    /// The vector's values, as tfhe-rs would have them after a bootstrap.
    ///
    /// An unsigned vector goes into any type that holds all its values, and a signed one into the `FheInt` of
    /// its width. Fails for more noise than tfhe-rs assumes: run the job with `Program::refreshed`.
    pub fn export<T: Value>(&self, vector: &Ciphertext) -> Result<Vec<T>> {
        self.check_vector::<T>(vector)?;
        let (shape, mut lwes) = (vector.shape(), vector.lwes());
        let (digits, blocks) = (shape.ty().bits().div_ceil(2) as usize, T::bits().div_ceil(2) as usize);
        let zero = vec![0; self.parameters.polynomial_size().0 + 1];
        let value = |_| {
            let padded = lwes.by_ref().take(digits).chain(std::iter::repeat_n(zero.clone(), blocks - digits));
            let mut value = T::from_blocks(padded.map(|lwe| self.block::<T>(lwe)).collect());
            *value.tag_mut() = self.tag.clone();
            value
        };
        Ok((0..shape.len()).map(value).collect())
    }

    fn check_blocks<T: Value>(&self, index: usize, blocks: &[Block]) -> Result<()> {
        if blocks.len() != T::bits().div_ceil(2) as usize {
            return Err(Error::Foreign { index });
        }
        let (mut expected, most) = (self.parameters.to_shortint_conformance_param(), greatest_digit::<T>());
        for (at, block) in blocks.iter().enumerate() {
            // Conformance wants exactly the usual degree and noise level, where less is as good.
            (expected.degree, expected.noise_level) = (block.degree, block.noise_level());
            if !block.is_conformant(&expected) {
                return Err(Error::Foreign { index });
            }
            if block.degree.get() > most {
                return Err(Error::Carry { index, block: at, degree: block.degree.get(), most });
            }
            if block.noise_level() > NoiseLevel::NOMINAL {
                return Err(Error::NoisyBlock { index, block: at, level: block.noise_level().get() });
            }
        }
        Ok(())
    }

    fn check_vector<T: Value>(&self, vector: &Ciphertext) -> Result<()> {
        if vector.key_id() != self.key_id {
            let error = KeyError::WrongKey { expected: self.key_id, found: vector.key_id() };
            return Err(fbs_core::Error::from(error).into());
        }
        if !Params::DEFAULT.accepts(vector.params()) {
            return Err(Error::Set { set: vector.params().name() });
        }
        let (ty, variance) = (vector.shape().ty(), vector.shape().variance());
        // Zeros can be added above a value for free. Copies of its sign would need a bootstrap.
        let fits = match ty.is_signed() {
            true => T::IS_SIGNED && T::bits() == ty.bits(),
            false => T::bits() >= ty.bits() + u32::from(T::IS_SIGNED),
        };
        if !fits {
            return Err(Error::Type { ty, target: T::name() });
        }
        // What tfhe-rs gave us may go back. Storing it added less than a millionth to its noise.
        let is_untouched = vector.chunks().iter().all(|chunk| chunk.layout() == ChunkLayout::Lwe);
        let limit = if is_untouched { imported_variance() * 1.000_001 } else { nominal_variance() };
        if variance > limit {
            return Err(Error::NoisyResult { variance, limit });
        }
        Ok(())
    }

    /// Even a block that must be small has the usual degree, so that the value passes tfhe-rs's conformance check.
    fn block<T: Value>(&self, lwe: Vec<u64>) -> Block {
        Block::new(
            LweCiphertext::from_container(lwe, self.parameters.ciphertext_modulus()),
            Degree::new(greatest_digit::<T>()),
            NoiseLevel::NOMINAL,
            self.parameters.message_modulus(),
            self.parameters.carry_modulus(),
            self.parameters.atomic_pattern(),
        )
    }
}

fn greatest_digit<T: Value>() -> u64 {
    (1 << T::bits().min(2)) - 1
}
