//! The variance that each primitive adds, with the torus as unit, and the failure that follows.

use std::f64::consts::{LOG2_E, PI};

use crate::params::{
    BIT_GADGET, BOX, Family, Gadget, Grouping, KEY_DROPPED_BITS, LOG_N, N, Params, Precision, RESULT_BITS,
    RotationGadget,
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
    /// Added by the key switch and the modulus switch to multiples of 4.
    pub coarse_switch: f64,
    /// The mean of what a CMux adds, for the low and for the high bit of a digit.
    pub cmux: [f64; 2],
    /// How far a phase may stray.
    pub half_box: f64,
    /// What the planner may build, and what a fine rotation costs.
    pub family: Family,
    pub fine_digits: usize,
}

impl Noise {
    pub fn of(params: &Params) -> Self {
        let fresh = (power_of_four(params.ring_noise_bits as i32) + 0.5) / 3.0 * power_of_four(-64);
        let key = KeyNoise {
            variance: fresh + rounding(64 - KEY_DROPPED_BITS),
            weight: WEIGHT_MARGIN * expected_weight(params),
        };
        let (slices, companions) = params.slicing().map_or((1, 0), |slicing| (slicing.slices, slicing.companions));
        // A companion's mean square error is 7/12 in place of 1/12, and the centring leaves a quarter.
        let rounded = params.steps() as f64 * rounding_variance(params.grouping) + companions as f64 / 8.0;
        let modulus_switch = rounded / ((2 * slices * N) as f64).powi(2);
        let (switch, half_box) = (key_switch(params) + modulus_switch, params.encoding().unit() as f64 / 2f64.powi(65));

        let (packing, fine) = (params.packing, key.rotation(params, params.fine));
        let automorphism = key.product(packing) + key.weight * dropped(packing);
        // A box sums 128 coefficients of packing's last level, 64 of the one before, and so on. Through
        // the key's mean, about a fifth of the transforms' error is common to neighbours, and nearly half
        // of the rounding error alternates in sign and cancels. Both vary from key to key.
        let own = automorphism - 0.3 * key.weight * dropped(packing);
        let window = |terms: f64| terms * own + terms * terms * 0.3 * key.transforms(packing);
        // A GGSW's mask rows are its body rows times the key. The error of a trace or a scheme switch
        // thus meets the key twice, and the key's mean makes its lowest frequency N/π.
        let twice_keyed = 2.0 * (N as f64 / PI).powi(4) / N as f64 + 2.0 * key.weight.powi(2);
        let traced = 2.0
            * (twice_keyed * (key.transforms(packing) / key.weight + dropped(packing))
                + key.weight * key.product(packing));
        // The high bit is one coefficient of a rotation. The low bit is three, with signs under which their
        // common third or more counts once.
        let cmux = |gain: f64| {
            let bit = fine * gain;
            digit_energy(BIT_GADGET) * (traced + (1.0 + key.weight) * bit / N as f64)
                + (1.0 + key.weight) * dropped(BIT_GADGET)
        };
        Self {
            fresh,
            switch,
            fast: key.rotation(params, params.fast),
            fine,
            table: (0..LOG_N).map(|level| (BOX >> level).max(1) as f64).map(window).sum(),
            result: LOG_N as f64 * automorphism + (1.0 + key.weight) * rounding(RESULT_BITS),
            limit: (half_box / SAFE_DEVIATIONS).powi(2) - switch,
            coarse_switch: key_switch(params) + 16.0 * modulus_switch,
            cmux: [2.4, 1.0].map(cmux),
            half_box,
            family: params.family,
            fine_digits: params.fine.digits,
        }
    }

    /// What to state for the output of a CMux tree.
    ///
    /// That noise is Gaussian only given the GGSWs' own errors, which are few: its variance is itself
    /// χ² with as little as one degree for each input digit. Four times the mean for eight digits
    /// keeps such a mixture within a Gaussian's failure rate wherever the budget admits it, and fewer
    /// digits only give less.
    pub fn multiplexed(&self) -> f64 {
        4.0 * 8.0 * (self.cmux[0] + self.cmux[1])
    }

    pub fn rotation(&self, precision: Precision) -> f64 {
        match precision {
            Precision::Fast => self.fast,
            Precision::Fine => self.fine,
        }
    }

    /// The most that a digit may have, if it is to be packed and then refreshed.
    pub fn storable(&self) -> f64 {
        self.limit - self.result
    }

    pub fn log2_rotation_failure(&self, selector: f64) -> f64 {
        self.log2_failure(selector + self.switch)
    }

    /// A bound on the chance that Gaussian noise leaves its box: `erfc(x) ≤ exp(−x²)/(x√π)`.
    pub fn log2_failure(&self, variance: f64) -> f64 {
        let x = self.half_box / (2.0 * variance).sqrt();
        (-x * x * LOG2_E - (x * PI.sqrt()).log2()).min(0.0)
    }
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
        Grouping::Blocks(bits) => [1.0 / 48.0, 0.0309, 0.0372, 0.0416, 0.0449, 0.0475][bits - 1],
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
        let [mask, body] = gadget.parts();
        let products = 2.0 * params.grouping.patterns() as f64 * (self.product(mask) + self.product(body));
        params.steps() as f64 * (self.weight * dropped(mask) + dropped(body) + products)
    }

    /// One polynomial's digits times a key: the key's own noise, and the transforms' error.
    fn product(&self, gadget: Gadget) -> f64 {
        digit_energy(gadget) * self.variance + self.transforms(gadget)
    }

    /// An error relative to the product with a uniform mask and body. The mask's meets the key.
    fn transforms(&self, gadget: Gadget) -> f64 {
        digit_energy(gadget) / 12.0 * TRANSFORM_ERROR * (1.0 + self.weight)
    }
}

/// The sum of the squares of one polynomial's digits.
fn digit_energy(gadget: Gadget) -> f64 {
    (N * gadget.levels) as f64 * (power_of_four(gadget.bits as i32) + 2.0) / 12.0
}

/// Of what the digits leave out.
fn dropped(gadget: Gadget) -> f64 {
    rounding(gadget.unit_log(gadget.levels - 1))
}

/// The tail's digits times the key's noise, the tail's centred rounding, and rounding to 32 bits.
fn key_switch(params: &Params) -> f64 {
    let (n, digits) = (params.small_dimension as f64, digit_energy(params.switch) / N as f64);
    let element = KEY_NOISE_MARGIN * digits * params.small_deviation().powi(2) + dropped(params.switch) / 4.0;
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
        let bound = Noise::of(Params::DEFAULT).log2_failure((1.0_f64 / 64.0 / 6.0).powi(2));
        assert!(bound > exact && bound < exact + 0.05);
    }

    #[test]
    fn each_set_takes_its_own_outputs_without_a_refresh() {
        for params in Params::all() {
            let noise = Noise::of(params);
            // A less-than step, or a gate on two halves of the digit.
            let deviations = params.slicing().map_or(11, |slicing| {
                if slicing.digit_bits % 2 == 0 { (1 << (slicing.digit_bits / 2)) + 1 } else { 1 }
            });
            assert!(f64::from(deviations).powi(2) * (noise.fast + noise.result) < noise.limit, "{noise:?}");
        }
    }

    /// Integrates the Gaussian tail over the χ² that scales a CMux tree's share of a selector.
    #[test]
    fn a_cmux_trees_heavy_tail_stays_within_the_failure_rate() {
        let noise = Noise::of(Params::by_name("circuit").unwrap());
        let mean = noise.limit * 8.0 * (noise.cmux[0] + noise.cmux[1]) / noise.multiplexed();
        let term = |scale: f64| {
            let density = 256.0 / 6.0 * scale.powi(3) * (-4.0 * scale).exp();
            (density * 0.01).log2() + noise.log2_rotation_failure(mean * scale)
        };
        let failure = (1..10_000).map(|step| term(f64::from(step) * 0.01)).fold(f64::NEG_INFINITY, log2_sum);
        assert!(failure <= -128.0, "{failure}");
        assert!(noise.multiplexed() + noise.result < noise.limit);
        assert!(noise.log2_failure(noise.limit + noise.coarse_switch / 16.0) <= -128.0);
    }
}
