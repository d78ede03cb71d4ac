//! Measurements behind the docs and the tests. No part of the stable API.

mod extract;
mod failures;
mod noise;
mod search;
mod speed;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard};

pub use extract::{Scaling, measure_extract};
pub use failures::{Failures, count_failures};
pub use noise::{Measurement, measure_noise};
pub use search::{Candidate, search};
pub use speed::{SortedTiming, Timing, measure_sorted, measure_speed};
use tfhe::core_crypto::{
    commons::math::random::{RandomGenerator, Seeder},
    prelude::DefaultRandomGenerator,
};

use crate::{
    Backend, EvaluationKey, ExpandedKey, Params, SecretKey,
    kernel::{Lwe, SortedSelector, Switched, add_extract, zero_lwe, zero_ring},
    params::{BOX, N, Slicing},
    sampling::{Entropy, encrypt_rings, expand_rings},
};

/// A seeded secret key with all that is made from it. None of them can be taken out.
pub struct Keys {
    pub(crate) secret: SecretKey,
    pub(crate) expanded: Arc<ExpandedKey>,
    entropy: Mutex<Entropy>,
}

impl Keys {
    /// The same seed gives the same keys, and then the same measurements.
    pub fn new(params: &'static Params, seed: u8) -> Self {
        let mut entropy = Entropy::repeatable(&[params.code, seed]);
        let secret = SecretKey::generate_from(params, &mut entropy);
        let expanded = Arc::new(EvaluationKey::generate(&secret, &mut entropy, |_, _| ()).expand());
        Self { secret, expanded, entropy: entropy.into() }
    }

    /// The test process's keys for a set.
    #[cfg(test)]
    pub(crate) fn shared(params: &'static Params) -> &'static Self {
        static KEYS: [std::sync::OnceLock<Keys>; 16] = [const { std::sync::OnceLock::new() }; 16];
        KEYS[usize::from(params.code)].get_or_init(|| Self::new(params, 0))
    }

    pub(crate) fn encrypt(&self, phase: u64) -> Lwe {
        let mut digit = self.zeros().swap_remove(0);
        digit.as_mut()[N] = digit.as_ref()[N].wrapping_add(phase);
        digit
    }

    /// The power of X that a rotation by this selector divides by.
    pub(crate) fn power(&self, selector: &Switched) -> usize {
        let params = self.secret.params();
        let held = |step| (0..params.grouping.patterns()).find(|&pattern| self.secret.holds(step, pattern) == 1);
        selector.phase(&(0..params.steps()).map(held).collect::<Vec<_>>())
    }

    pub(crate) fn sorted_selector(&self, backend: Backend, slicing: Slicing, phase: u64) -> SortedSelector {
        let finish = |_, mask: &[u32], body| SortedSelector::new(slicing, mask, body);
        self.expanded.switching.switch_with(backend, &[self.encrypt(phase)], finish).swap_remove(0)
    }

    /// How far each of `count` selectors lands from its box's middle, with noise of variance `added`.
    fn switch_errors(&self, backend: Backend, count: usize, added: f64) -> Vec<f64> {
        let params = self.secret.params();
        let powers = 2 * N * params.slicing().map_or(1, |slicing| slicing.slices);
        let error = |_, mask: &[u32], body| {
            let power = match params.slicing() {
                Some(slicing) => SortedSelector::new(slicing, mask, body).phase(self.secret.bits()),
                None => self.power(&Switched::new(params.grouping, mask, body)),
            };
            let from_middle = (power as f64 + 0.5 - (BOX / 2) as f64) / powers as f64;
            from_middle - from_middle.round()
        };
        let mut random = RandomGenerator::<DefaultRandomGenerator>::new(self.entropy().seed());
        let batch = |_| {
            let mut digits = self.zeros();
            for digit in &mut digits {
                random.unsigned_torus_slice_wrapping_add_random_gaussian_assign(
                    &mut digit.as_mut()[N..],
                    0.0,
                    added.sqrt(),
                );
            }
            self.expanded.switching.switch_with(backend, &digits, error)
        };
        (0..count.div_ceil(16)).flat_map(batch).collect()
    }

    /// Sixteen digits of one new ring ciphertext, as a client's are.
    fn zeros(&self) -> Vec<Lwe> {
        let (seed, body) = encrypt_rings(self.secret.params(), self.secret.bits(), &[0; N], &mut self.entropy());
        let mut ring = zero_ring();
        ring.as_mut().copy_from_slice(&expand_rings(seed, body));
        let mut digits = vec![zero_lwe(); 16];
        digits.iter_mut().enumerate().for_each(|(at, digit)| add_extract(Backend::best(), digit, 1, &ring, at));
        digits
    }

    fn entropy(&self) -> MutexGuard<'_, Entropy> {
        self.entropy.lock().expect("drawing does not panic")
    }
}
