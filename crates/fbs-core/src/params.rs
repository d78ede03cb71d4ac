//! The named parameter sets.

use crate::{EvaluationKey, ExpandedKey, Result, ValueError, noise::Noise};

/// A named parameter set. Every size in a key or ciphertext follows from one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Params {
    name: &'static str,
    summary: &'static str,
    /// Names the set in stored formats.
    pub(crate) code: u8,
    /// The length of the ring key's prefix that rotations are driven by.
    pub(crate) small_dimension: usize,
    pub(crate) grouping: Grouping,
    /// The small key's Gaussian noise has deviation 2^(−this/100) of the torus.
    pub(crate) small_noise_centibits: u32,
    /// The ring key's noise is TUniform, up to 2^this of 2^64.
    pub(crate) ring_noise_bits: u32,
    pub(crate) switch: SwitchGadget,
    pub(crate) fast: RotationGadget,
    pub(crate) fine: RotationGadget,
}

impl Params {
    /// Uniform binary keys.
    pub const DEFAULT: &'static Self = &Self {
        name: "default",
        summary: "uniform binary keys",
        code: 1,
        small_dimension: 864,
        grouping: Grouping::Pairs,
        small_noise_centibits: 1884,
        ring_noise_bits: 17,
        switch: SwitchGadget { bits: 3, levels: 5 },
        fast: RotationGadget { mask_bits: 23, mask_levels: 1, body_bits: 20 },
        fine: RotationGadget { mask_bits: 15, mask_levels: 2, body_bits: 20 },
    };

    const BLOCK: &'static Self = &Self {
        name: "block",
        summary: "block binary keys: faster, on a stronger assumption",
        code: 2,
        small_dimension: 915,
        grouping: Grouping::Blocks(5),
        small_noise_centibits: 1775,
        ring_noise_bits: 18,
        fast: RotationGadget { mask_bits: 22, mask_levels: 1, body_bits: 20 },
        ..*Self::DEFAULT
    };

    /// Every set, the default first.
    pub fn all() -> &'static [&'static Self] {
        &[Self::DEFAULT, Self::BLOCK]
    }

    /// The set with this name.
    pub fn by_name(name: &str) -> Result<&'static Self> {
        ValueError::find("parameter set", name, Self::all().iter().copied(), Self::name)
    }

    /// The name that `--params` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What sets it apart, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Sets with the same secret name share one secret key.
    pub fn secret_name(&self) -> &'static str {
        match self.grouping {
            Grouping::Pairs => "default",
            Grouping::Blocks(_) => "block",
        }
    }

    /// No known attack costs less than 2^this.
    pub fn security_bits(&self) -> u32 {
        128
    }

    /// log2 of a rotation's failure probability, for the noisiest input that the planner allows.
    pub fn log2_failure(&self) -> f64 {
        let noise = Noise::of(self);
        noise.log2_rotation_failure(noise.limit)
    }

    /// The length of a serialised evaluation key.
    pub fn upload_bytes(&self) -> usize {
        EvaluationKey::length(self)
    }

    /// The memory that an expanded key holds.
    pub fn memory_bytes(&self) -> usize {
        ExpandedKey::bytes(self)
    }

    pub(crate) fn by_code(code: u8) -> Option<&'static Self> {
        Self::all().iter().copied().find(|params| params.code == code)
    }

    /// External products in one rotation.
    pub(crate) fn steps(&self) -> usize {
        self.small_dimension / self.grouping.bits()
    }

    pub(crate) fn small_deviation(&self) -> f64 {
        (-f64::from(self.small_noise_centibits) / 100.0).exp2()
    }

    pub(crate) fn gadget(&self, precision: Precision) -> RotationGadget {
        match precision {
            Precision::Fast => self.fast,
            Precision::Fine => self.fine,
        }
    }
}

/// How the small key's bits are grouped into the steps of a rotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grouping {
    /// Two uniform bits. The patterns are 10, 01 and 11.
    Pairs,
    /// This many bits, at most one of them set. Pattern `j` has bit `j`.
    Blocks(usize),
}

impl Grouping {
    pub fn bits(self) -> usize {
        match self {
            Self::Pairs => 2,
            Self::Blocks(bits) => bits,
        }
    }

    /// The ways in which a group can be non-zero.
    pub fn patterns(self) -> usize {
        match self {
            Self::Pairs => 3,
            Self::Blocks(bits) => bits,
        }
    }

    pub fn pattern_has_bit(self, pattern: usize, bit: usize) -> bool {
        pattern == bit || pattern == self.bits()
    }
}

/// Which of a set's two rotation keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Fast,
    /// For outputs that are scaled, or that pile up down a network.
    Fine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SwitchGadget {
    pub bits: u32,
    pub levels: usize,
}

/// The body's rounding error is not multiplied by the key, so one short digit does for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RotationGadget {
    pub mask_bits: u32,
    pub mask_levels: u32,
    pub body_bits: u32,
}

impl RotationGadget {
    /// The body's place among the digits.
    pub const BODY: usize = 1;

    pub fn digits(self) -> usize {
        self.mask_levels as usize + 1
    }

    /// Each digit counts in units of 2^−this: the mask's high digit, the body, the mask's low digit.
    pub fn unit_logs(self) -> Vec<u32> {
        [self.mask_bits, self.body_bits, 2 * self.mask_bits][..self.digits()].to_vec()
    }
}

pub(crate) const LOG_N: usize = 11;
/// The ring's degree.
pub(crate) const N: usize = 1 << LOG_N;
/// Entries in a rotation's table.
pub(crate) const BOXES: usize = 16;
/// Coefficients to an entry.
pub(crate) const BOX: usize = N / BOXES;
/// The phase of a digit 1: sixteen boxes, under a padding bit.
pub(crate) const DELTA: u64 = 1 << 59;
/// The size of each of an automorphism's two digits.
pub(crate) const PACKING_BITS: u32 = 15;
/// Low bits of a key's ring bodies that are rounded off for the upload. They are below the noise.
pub(crate) const KEY_DROPPED_BITS: u32 = 16;
/// Bits kept of each coefficient of a result.
pub(crate) const RESULT_BITS: u32 = 24;

/// The digit nearest to a phase, padding bit included.
pub(crate) fn decode(phase: u64) -> u64 {
    phase.wrapping_add(DELTA / 2) / DELTA
}

#[cfg(test)]
mod tests {
    use tfhe::core_crypto::{commons::noise_formulas::secure_noise::*, prelude::LweDimension};

    use super::*;

    #[test]
    fn default_noise_is_on_the_secure_curve_of_tfhe_rs() {
        let params = Params::DEFAULT;
        let least =
            minimal_lwe_variance_for_132_bits_security_gaussian(LweDimension(params.small_dimension), 2f64.powi(32));
        assert!(params.small_deviation().log2() >= least.0.log2() / 2.0);
        assert!(
            params.ring_noise_bits >= minimal_lwe_bound_for_132_bits_security_tuniform(LweDimension(N), 2f64.powi(64))
        );
    }

    #[test]
    fn keys_fit_their_budgets() {
        for params in Params::all() {
            assert!(params.upload_bytes() <= 100_000_000, "{}", params.name);
            assert!(params.memory_bytes() <= 256_000_000, "{}", params.name);
            assert!(params.small_dimension.is_multiple_of(params.grouping.bits()));
        }
    }
}
