//! The search for parameter sets: the cheapest shapes that keep security and failure rate.

use tfhe::core_crypto::{
    commons::noise_formulas::secure_noise::minimal_lwe_variance_for_132_bits_security_gaussian, prelude::LweDimension,
};

use crate::{
    Params,
    kernel::{RotationKey, SwitchingKey},
    noise::Noise,
    params::{Gadget, Grouping, Precision, RotationGadget},
};

/// A set that passes, with its estimated cost.
#[derive(Debug)]
pub struct Candidate {
    /// The set's figures, as text.
    pub shape: String,
    /// How many fast rotations' variance a selector may have.
    pub budget: f64,
    /// Cycles for a bootstrap in a batch.
    pub batched: f64,
    /// Cycles for a bootstrap alone, when the keys' way from memory sets the pace.
    pub alone: f64,
}

/// For each key switch gadget, the smallest dimension at which a comparison takes rotation outputs
/// without a refresh. The cheapest come first. `block` is the block length, or `None` for uniform keys.
pub fn search(block: Option<usize>) -> Vec<Candidate> {
    let grouping = block.map_or(Grouping::Pairs, Grouping::Blocks);
    let gadgets = (2..=5).flat_map(|bits| (3..=9).map(move |levels| Gadget { bits, levels }));
    let smallest =
        |switch| (700..1100).filter(|n| n % grouping.bits() == 0).find_map(|n| candidate(grouping, switch, n));
    let mut candidates: Vec<Candidate> =
        gadgets.filter(|gadget| gadget.bits as usize * gadget.levels < 24).filter_map(smallest).collect();
    candidates.sort_by(|a, b| (a.batched + a.alone).total_cmp(&(b.batched + b.alone)));
    candidates
}

fn candidate(grouping: Grouping, switch: Gadget, n: usize) -> Option<Candidate> {
    // A block key gets the noise of a shorter uniform one. That is only a start: the winner's
    // security has to be estimated on its own.
    let (as_uniform, entropy) = match grouping {
        Grouping::Pairs => (n, n as f64),
        Grouping::Blocks(bits) => (n - 19 * bits, (n / bits) as f64 * (bits as f64 + 1.0).log2()),
    };
    let secure = minimal_lwe_variance_for_132_bits_security_gaussian(LweDimension(as_uniform), 2f64.powi(32));
    let mut params = Params::all()[usize::from(grouping != Grouping::Pairs)].clone();
    (params.small_dimension, params.grouping, params.switch) = (n, grouping, switch);
    params.small_noise_centibits = (-50.0 * secure.0.log2()) as u32;

    let with_gadget = |(mask_bits, body_bits)| {
        params.fast = RotationGadget { mask_bits, body_bits, digits: 2 };
        (params.fast, Noise::of(&params))
    };
    let sizes = (20..=25).flat_map(|mask| (16..=23).map(move |body| (mask, body)));
    let output = |noise: &Noise| noise.rotation(Precision::Fast) + noise.result;
    let (fast, noise) = sizes.map(with_gadget).min_by(|a, b| output(&a.1).total_cmp(&output(&b.1)))?;

    let budget = noise.limit / output(&noise);
    let (switching, rotation) = (SwitchingKey::bytes(&params) as f64, RotationKey::bytes(&params, fast) as f64);
    (budget >= 121.0 && MEET_IN_THE_MIDDLE * entropy >= 132.0).then(|| Candidate {
        shape: format!(
            "n = {n}, σ = 2^{:.2}, switch {} × {}, rotation {} + {}",
            params.small_deviation().log2(),
            switch.bits,
            switch.levels,
            fast.mask_bits,
            fast.body_bits
        ),
        budget,
        batched: params.steps() as f64 * (TRANSFORM_CYCLES + grouping.patterns() as f64 * PATTERN_CYCLES)
            + switching / 64.0,
        alone: (switching + rotation) / MEMORY_BYTES_A_CYCLE,
    })
}

/// The attack's cost, as a power of the number of keys.
const MEET_IN_THE_MIDDLE: f64 = 0.28;
const TRANSFORM_CYCLES: f64 = 19_500.0;
const PATTERN_CYCLES: f64 = 2_500.0;
const MEMORY_BYTES_A_CYCLE: f64 = 8.0;
