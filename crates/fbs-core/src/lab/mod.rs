//! Measurements behind the docs and the tests. No part of the stable API.

mod extract;
mod noise;
mod search;
mod speed;

use std::sync::{Arc, OnceLock};

pub use extract::{Scaling, measure_extract};
pub use noise::{Measurement, measure_noise};
pub use search::{Candidate, search};
pub use speed::{Timing, measure_speed};

use crate::{
    Backend, EvaluationKey, ExpandedKey, Params, SecretKey,
    kernel::{Lwe, Switched, add_extract, zero_lwe, zero_ring},
    params::N,
    sampling::{encrypt_rings, expand_rings},
};

/// One secret key with all that is made from it.
pub struct Keys {
    pub(crate) secret: SecretKey,
    #[cfg_attr(not(test), expect(dead_code))]
    pub(crate) evaluation: EvaluationKey,
    pub(crate) expanded: Arc<ExpandedKey>,
}

impl Keys {
    /// New keys.
    pub fn new(params: &'static Params) -> Self {
        let secret = SecretKey::generate(params);
        let evaluation = secret.evaluation_key(|_, _| ());
        Self { expanded: Arc::new(evaluation.expand()), secret, evaluation }
    }

    /// This process's keys for a set.
    pub fn shared(params: &'static Params) -> &'static Self {
        static KEYS: [OnceLock<Keys>; 8] = [const { OnceLock::new() }; 8];
        KEYS[usize::from(params.code)].get_or_init(|| Self::new(params))
    }

    /// A digit with a mask of its own.
    pub(crate) fn encrypt(&self, phase: u64) -> Lwe {
        let (mut message, mut ring, mut digit) = (vec![0; N], zero_ring(), zero_lwe());
        message[0] = phase;
        let (seed, body) = encrypt_rings(self.secret.params(), self.secret.bits(), &message);
        ring.as_mut().copy_from_slice(&expand_rings(seed, body));
        add_extract(Backend::best(), &mut digit, 1, &ring, 0);
        digit
    }

    /// The power of X that a rotation by this selector divides by.
    pub(crate) fn power(&self, selector: &Switched) -> usize {
        let params = self.secret.params();
        let held = |step| (0..params.grouping.patterns()).find(|&pattern| self.secret.holds(step, pattern) == 1);
        selector.phase(&(0..params.steps()).map(held).collect::<Vec<_>>())
    }
}
