//! The variance that each primitive adds, with the torus as unit, and the failure that follows.

use std::f64::consts::{LOG2_E, PI};

use crate::params::{
    BOX, BOXES, Grouping, KEY_DROPPED_BITS, LOG_N, N, PACKING_BITS, Params, Precision, RESULT_BITS, RotationGadget,
};

/// A set's variances.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise {
    /// Of a fresh encryption.
    pub fresh: f64,
    /// Added by the key switch and the modulus switch.
    pub switch: f64,
    fast: f64,
    fine: f64,
    /// Added by packing into a table's boxes.
    pub table: f64,
    /// Added by packing a result and rounding it.
    pub result: f64,
    /// The most that a rotation's selector may have.
    pub limit: f64,
}

impl Noise {
    pub fn of(params: &Params) -> Self {
        let fresh = (power_of_four(params.ring_noise_bits as i32) + 0.5) / 3.0 * power_of_four(-64);
        let key = KeyNoise {
            variance: fresh + rounding(64 - KEY_DROPPED_BITS),
            weight: WEIGHT_MARGIN * expected_weight(params),
        };
        let switch =
            key_switch(params) + params.steps() as f64 * rounding_variance(params.grouping) / (2.0 * N as f64).powi(2);
        let automorphism = key.product(&[PACKING_BITS; 2]) + key.weight * rounding(2 * PACKING_BITS);
        // A box sums 128 coefficients of packing's last level, 64 of the one before, and so on. Half
        // of the transforms' error is common to neighbours, through the key's mean.
        let window = |terms: f64| terms * automorphism + terms * terms * key.transforms(&[PACKING_BITS; 2]) / 2.0;
        Self {
            fresh,
            switch,
            fast: key.rotation(params, params.fast),
            fine: key.rotation(params, params.fine),
            table: (0..LOG_N).map(|level| (BOX >> level).max(1) as f64).map(window).sum(),
            result: LOG_N as f64 * automorphism + (1.0 + key.weight) * rounding(RESULT_BITS),
            limit: (HALF_BOX / SAFE_DEVIATIONS).powi(2) - switch,
        }
    }

    pub fn rotation(&self, precision: Precision) -> f64 {
        match precision {
            Precision::Fast => self.fast,
            Precision::Fine => self.fine,
        }
    }

    /// The variance of `Σ weights[k] · box k` of one rotation, over one box's.
    ///
    /// Errors in the mask are multiplied by the key, whose mean of ½ adds them into every
    /// coefficient with a sign that flips on wrapping around. That shared part is at most half.
    pub fn box_sum_gain(weights: &[f64; BOXES]) -> f64 {
        let independent: f64 = weights.iter().map(|w| w * w).sum();
        let flipped_before = |k: usize| weights[k..].iter().sum::<f64>() - weights[..k].iter().sum::<f64>();
        let shared = (0..BOXES).map(|k| flipped_before(k).powi(2)).sum::<f64>() / BOXES as f64;
        independent.max((independent + shared) / 2.0)
    }

    pub fn log2_rotation_failure(&self, selector: f64) -> f64 {
        log2_failure(selector + self.switch)
    }
}

/// A bound on the chance that Gaussian noise leaves its box: `erfc(x) ≤ exp(−x²)/(x√π)`.
pub(crate) fn log2_failure(variance: f64) -> f64 {
    let x = HALF_BOX / (2.0 * variance).sqrt();
    (-x * x * LOG2_E - (x * PI.sqrt()).log2()).min(0.0)
}

/// `log2(2^a + 2^b)`
pub(crate) fn log2_sum(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp2().ln_1p() * LOG2_E }
}

/// What one step adds in the modulus switch, in powers of X: the mean least variance of the
/// group's points on a circle. The figures are integrals, rounded up; a test holds them.
pub(crate) fn rounding_variance(grouping: Grouping) -> f64 {
    match grouping {
        Grouping::Pairs => 0.0391,
        Grouping::Blocks(bits) => [0.0372, 0.0416, 0.0449, 0.0475][bits - 3],
    }
}

struct KeyNoise {
    variance: f64,
    /// Ones in the ring key.
    weight: f64,
}

impl KeyNoise {
    /// Each step rounds the accumulator once. Each pattern's product is multiplied by `X^a − 1`,
    /// which doubles its variance.
    fn rotation(&self, params: &Params, gadget: RotationGadget) -> f64 {
        let rounded = self.weight * rounding(gadget.mask_bits * gadget.mask_levels) + rounding(gadget.body_bits);
        let sizes = [gadget.mask_bits, gadget.body_bits, gadget.mask_bits];
        let products = 2.0 * params.grouping.patterns() as f64 * self.product(&sizes[..gadget.digits()]);
        params.steps() as f64 * (rounded + products)
    }

    /// Digits of these sizes times a key: the key's own noise, and the transforms' error.
    fn product(&self, digit_bits: &[u32]) -> f64 {
        digit_energy(digit_bits) * self.variance + self.transforms(digit_bits)
    }

    /// An error relative to the product with a uniform mask and body. The mask's meets the key.
    fn transforms(&self, digit_bits: &[u32]) -> f64 {
        digit_energy(digit_bits) / 12.0 * TRANSFORM_ERROR * (1.0 + self.weight)
    }
}

/// The sum of the squares of one polynomial of digits for each size.
fn digit_energy(digit_bits: &[u32]) -> f64 {
    N as f64 * digit_bits.iter().map(|&bits| (power_of_four(bits as i32) + 2.0) / 12.0).sum::<f64>()
}

/// The tail's digits times the key's noise, the tail's centred rounding, and rounding to 32 bits.
fn key_switch(params: &Params) -> f64 {
    let (n, bits, levels) = (params.small_dimension as f64, params.switch.bits, params.switch.levels as u32);
    let digits = f64::from(levels) * (power_of_four(bits as i32) + 2.0) / 12.0;
    let element = KEY_NOISE_MARGIN * digits * params.small_deviation().powi(2) + rounding(bits * levels) / 4.0;
    (N as f64 - n) * element + (n + 1.0) * rounding(32)
}

fn expected_weight(params: &Params) -> f64 {
    match params.grouping {
        Grouping::Pairs => N as f64 / 2.0,
        Grouping::Blocks(bits) => {
            (N - params.small_dimension) as f64 / 2.0 + (params.small_dimension / (bits + 1)) as f64
        }
    }
}

/// Of rounding to this many bits.
fn rounding(bits: u32) -> f64 {
    power_of_four(-(bits as i32)) / 12.0
}

fn power_of_four(exponent: i32) -> f64 {
    4f64.powi(exponent)
}

const HALF_BOX: f64 = 1.0 / (4 * BOXES) as f64;
/// A Gaussian passes this many deviations with probability below 2^−128.
const SAFE_DEVIATIONS: f64 = 13.11;
/// Five deviations of a ring key's weight.
const WEIGHT_MARGIN: f64 = 1.11;
/// Three deviations of the mean square of one switching key's noise.
const KEY_NOISE_MARGIN: f64 = 1.06;
/// Relative variance of a product through doubles: above what any back end measures.
pub(crate) const TRANSFORM_ERROR: f64 = 20.0 / (1u128 << 106) as f64;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_noisiest_selector_fails_below_2_to_minus_128() {
        for params in Params::all() {
            assert!((-128.1..=-128.0).contains(&params.log2_failure()), "{}", params.log2_failure());
        }
    }

    #[test]
    fn the_tail_bound_is_tight_at_six_deviations() {
        let exact = 1.973e-9_f64.log2();
        let bound = log2_failure((HALF_BOX / 6.0).powi(2));
        assert!(bound > exact && bound < exact + 0.05);
    }

    #[test]
    fn a_less_than_step_takes_rotation_outputs_without_a_refresh() {
        for params in Params::all() {
            let noise = Noise::of(params);
            assert!(121.0 * (noise.fast + noise.result) < noise.limit, "{noise:?}");
        }
    }
}
