//! The modulus switch, from 2^32 to the 4096 powers of X.
//!
//! In each step exactly one of a few values enters the phase: zero, or one for each pattern. All
//! are rounded together, in the way that leaves their errors closest to each other, and the mean
//! error moves into the body. For one key bit a step this is tfhe-rs's centred switch. By symmetry
//! the error's variance does not depend on which pattern the key holds.

use crate::params::{BOX, Grouping, N};

/// A selector, ready to drive rotations.
#[derive(PartialEq)]
pub(crate) struct Switched {
    body: u16,
    powers: Vec<u16>,
}

impl Switched {
    /// Adds half a box, so that box `i` covers the powers from `128·i` up to `128·(i + 1)`.
    pub fn new(grouping: Grouping, mask: &[u32], body: u32) -> Self {
        let patterns = grouping.patterns();
        let mut powers = Vec::with_capacity(mask.len() / grouping.bits() * patterns);
        let mut shifts = 0;
        for group in mask.chunks(grouping.bits()) {
            let mut values = [0; MOST_PATTERNS];
            values[..group.len()].copy_from_slice(group);
            if grouping == Grouping::Pairs {
                values[2] = group[0].wrapping_add(group[1]);
            }
            let (threshold, error_sum) = best_threshold(&values[..patterns]);
            shifts += error_sum;
            let round = |&value: &u32| (value / STEP + u32::from(value % STEP >= threshold)) as u16;
            powers.extend(values[..patterns].iter().map(round));
        }
        let shift = shifts / (patterns as i64 + 1);
        let body = body.wrapping_sub(shift as u32).wrapping_add(BOX as u32 / 2 * STEP) / STEP;
        Self { body: body as u16, powers }
    }

    /// The same with multiples of 4 only, for boxes of 512 powers.
    pub fn coarse(grouping: Grouping, mask: &[u32], body: u32) -> Self {
        let Self { body, powers } =
            Self::new(grouping, &mask.iter().map(|value| value / 4).collect::<Vec<_>>(), body / 4);
        let spread = |power: u16| power * 4 % (2 * N as u16);
        Self { body: spread(body), powers: powers.into_iter().map(spread).collect() }
    }

    pub fn body(&self) -> usize {
        self.body.into()
    }

    #[inline(always)]
    pub fn powers<const PATTERNS: usize>(&self, step: usize) -> &[u16; PATTERNS] {
        &self.powers.as_chunks().0[step]
    }

    /// The power that a rotation would apply, given the pattern that each step's key holds.
    pub fn phase(&self, held: &[Option<usize>]) -> usize {
        let steps = self.powers.chunks(self.powers.len() / held.len());
        let sum: usize = steps.zip(held).filter_map(|(powers, &j)| Some(usize::from(powers[j?]))).sum();
        self.body().wrapping_sub(sum) % (2 * N)
    }
}

/// The remainder from which values round up, and the sum of the errors that this leaves. The
/// implicit zero always rounds down.
fn best_threshold(values: &[u32]) -> (u32, i64) {
    let candidates = values.iter().map(|value| value % STEP).filter(|&rest| rest > 0);
    // A pair's four points often have two best thresholds. Always taking the lower one would give
    // each key a bias, so a bit that no remainder depends on decides.
    let tie = (values[0] / STEP % 2).wrapping_neg();
    let spread = |threshold: u32| {
        let errors = values.iter().map(|value| value % STEP);
        let errors = errors.map(|rest| i64::from(rest) - i64::from(STEP) * i64::from(rest >= threshold));
        let (sum, squares) = errors.fold((0, 0), |(sum, squares), e| (sum + e, squares + e * e));
        (squares * (values.len() as i64 + 1) - sum * sum, threshold ^ tie, sum)
    };
    let (_, threshold, sum) = candidates.map(spread).fold(spread(STEP), Ord::min);
    (threshold ^ tie, sum)
}

/// One power of X, modulo 2^32.
const STEP: u32 = ((1u64 << 32) / (2 * N as u64)) as u32;
const MOST_PATTERNS: usize = 8;

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_error_is_centred_and_as_modelled_whatever_the_key_holds() {
        const STEPS: usize = 200;
        const SAMPLES: usize = 10_000;
        let rng = &mut StdRng::seed_from_u64(1);
        for grouping in [1, 3, 4, 5, 6].into_iter().map(Grouping::Blocks).chain([Grouping::Pairs]) {
            for held in [None, Some(0), Some(grouping.patterns() - 1)] {
                let (mut sum, mut squares) = (0.0, 0.0);
                for _ in 0..SAMPLES {
                    let mask: Vec<u32> = (0..STEPS * grouping.bits()).map(|_| rng.random()).collect();
                    let is_one = |i: &usize| held.is_some_and(|j| grouping.pattern_has_bit(j, i % grouping.bits()));
                    let body = (0..mask.len()).filter(is_one).fold(0u32, |sum, i| sum.wrapping_add(mask[i]));
                    let phase = Switched::new(grouping, &mask, body).phase(&[held; STEPS]);
                    let error = phase as f64 + 0.5 - (BOX / 2) as f64;
                    sum += error;
                    squares += error * error;
                }
                // The body's own rounding shows here, but never moves a phase out of its box.
                let variance = (squares / SAMPLES as f64 - 1.0 / 12.0) / STEPS as f64;
                let ratio = variance / crate::noise::rounding_variance(grouping);
                assert!((sum / SAMPLES as f64).abs() < 0.12, "{grouping:?} {held:?}: sum {sum}");
                assert!((0.95..1.05).contains(&ratio), "{grouping:?} {held:?}: {ratio}");
            }
        }
    }
}
