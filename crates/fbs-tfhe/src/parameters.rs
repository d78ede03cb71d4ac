//! The parameters of tfhe-rs that fbs shares a key with, and their noise.

use std::fmt::Debug;

use tfhe::{
    core_crypto::{
        commons::noise_formulas::lwe_programmable_bootstrap::pbs_variance_132_bits_security_tuniform_fft_mul,
        prelude::LweDimension,
    },
    shortint::{
        AtomicPatternParameters, ClassicPBSParameters, PBSParameters,
        parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
    },
};

use crate::{Error, Result};

/// The variance of a tfhe-rs bootstrap's output, with the torus as unit, by that library's own formula.
/// It assumes no more of any block whose noise level is nominal.
pub fn nominal_variance() -> f64 {
    bootstrap_variance(DEFAULT.lwe_dimension)
}

/// tfhe-rs also calls a block from a compressed list nominal, and its rotation has 1024 steps, not 918.
/// The formula is for the average key, and the margin for one whose weight is five deviations high.
pub(crate) fn imported_variance() -> f64 {
    1.2 * bootstrap_variance(LweDimension(1024))
}

/// Compares all that sets the key's distribution, the encoding and a bootstrap's output noise. The way
/// to the small key is free to differ: it does between releases, and between the two default sets.
pub(crate) fn check(parameters: &AtomicPatternParameters) -> Result<()> {
    let is_multi_bit = matches!(parameters, AtomicPatternParameters::Standard(PBSParameters::MultiBitPBS(_)));
    same("the bootstrap", if is_multi_bit { "multi-bit" } else { "classic" }, "classic")?;
    same("the message modulus", parameters.message_modulus().0, DEFAULT.message_modulus.0)?;
    same("the carry modulus", parameters.carry_modulus().0, DEFAULT.carry_modulus.0)?;
    same("the encryption key", parameters.encryption_key_choice(), DEFAULT.encryption_key_choice)?;
    same("the ciphertext modulus", parameters.ciphertext_modulus(), DEFAULT.ciphertext_modulus)?;
    same("the GLWE dimension", parameters.glwe_dimension().0, DEFAULT.glwe_dimension.0)?;
    same("the polynomial size", parameters.polynomial_size().0, DEFAULT.polynomial_size.0)?;
    same("the GLWE noise", parameters.glwe_noise_distribution(), DEFAULT.glwe_noise_distribution)?;
    same("the LWE dimension", parameters.lwe_dimension().0, DEFAULT.lwe_dimension.0)?;
    same("the bootstrap's base log", parameters.pbs_base_log().0, DEFAULT.pbs_base_log.0)?;
    same("the bootstrap's level count", parameters.pbs_level().0, DEFAULT.pbs_level.0)
}

fn same<T: PartialEq + Debug>(name: &'static str, found: T, expected: T) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Parameters { name, found: format!("{found:?}"), expected: format!("{expected:?}") })
}

fn bootstrap_variance(steps: LweDimension) -> f64 {
    let ClassicPBSParameters { glwe_dimension, polynomial_size, pbs_base_log, pbs_level, .. } = DEFAULT;
    let (mantissa, modulus) = (f64::MANTISSA_DIGITS.into(), 2f64.powi(64));
    pbs_variance_132_bits_security_tuniform_fft_mul(
        steps,
        glwe_dimension,
        polynomial_size,
        pbs_base_log,
        pbs_level,
        mantissa,
        modulus,
    )
    .0
}

const DEFAULT: ClassicPBSParameters = PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128;
