//! The figures of each set.

use super::{Family, Gadget, Grouping, Params, RotationGadget, Slicing};

pub(super) const ALL: &[&Params] = &[
    &DEFAULT,
    &BLOCK,
    &CIRCUIT,
    &Params { fast: DEFAULT.fast, ..sorted("sorted5", 905, 1986, Gadget { bits: 2, levels: 9 }, 5, 24) },
    &sorted("sorted6", 922, 2029, Gadget { bits: 2, levels: 9 }, 6, 12),
    &sorted("sorted7", 966, 2138, Gadget { bits: 2, levels: 10 }, 7, 8),
    &sorted("sorted8", 1004, 2233, Gadget { bits: 1, levels: 20 }, 8, 2),
    &sorted("sorted9", 1060, 2372, Gadget { bits: 1, levels: 21 }, 9, 4),
];

pub(super) const DEFAULT: Params = Params {
    name: "default",
    summary: "uniform binary keys",
    code: 1,
    small_dimension: 864,
    grouping: Grouping::Pairs,
    small_noise_centibits: 1884,
    ring_noise_bits: 17,
    switch: Gadget { bits: 3, levels: 5 },
    fast: RotationGadget { mask_bits: 23, body_bits: 20, digits: 2 },
    fine: RotationGadget { mask_bits: 15, body_bits: 20, digits: 3 },
    packing: Gadget { bits: 14, levels: 2 },
    family: Family::Radix,
};

const BLOCK: Params = Params {
    name: "block",
    summary: "block binary keys: faster, on a stronger assumption",
    code: 2,
    small_dimension: 915,
    grouping: Grouping::Blocks(5),
    small_noise_centibits: 1775,
    ring_noise_bits: 18,
    fast: RotationGadget { mask_bits: 22, body_bits: 20, digits: 2 },
    ..DEFAULT
};

/// The scheme switch multiplies the trace's noise by the key, hence the fine automorphisms.
const CIRCUIT: Params = Params {
    name: "circuit",
    summary: "adds circuit bootstrapping, for wide tables on the ciphertexts of default",
    code: 3,
    fine: RotationGadget { mask_bits: 11, body_bits: 11, digits: 6 },
    packing: Gadget { bits: 7, levels: 6 },
    family: Family::Circuit,
    ..DEFAULT
};

/// Each box has 128 coefficients, as in the other sets. There is no fine key.
const fn sorted(
    name: &'static str,
    n: usize,
    centibits: u32,
    switch: Gadget,
    digit_bits: u32,
    companions: usize,
) -> Params {
    Params {
        name,
        summary: "one sorted bootstrap on a value of up to that many bits",
        code: digit_bits as u8,
        small_dimension: n,
        grouping: Grouping::Blocks(1),
        small_noise_centibits: centibits,
        switch,
        fast: RotationGadget { mask_bits: 15, body_bits: 15, digits: 4 },
        family: Family::Sorted(Slicing { digit_bits, slices: 1 << (digit_bits - 4), companions }),
        ..DEFAULT
    }
}

#[cfg(test)]
mod tests {
    use tfhe::core_crypto::{commons::noise_formulas::secure_noise::*, prelude::LweDimension};

    use super::*;
    use crate::params::N;

    #[test]
    fn uniform_keys_have_noise_on_the_secure_curve_of_tfhe_rs() {
        for params in ALL.iter().filter(|params| params.grouping.is_uniform()) {
            let small = minimal_lwe_variance_for_132_bits_security_gaussian(
                LweDimension(params.small_dimension),
                2f64.powi(32),
            );
            assert!(params.small_deviation().powi(2) >= small.0, "{}", params.name);
            assert!(
                params.ring_noise_bits
                    >= minimal_lwe_bound_for_132_bits_security_tuniform(LweDimension(N), 2f64.powi(64))
            );
        }
    }

    #[test]
    fn the_default_key_stays_small() {
        assert!(DEFAULT.upload_bytes() <= 100_000_000);
        assert!(DEFAULT.memory_bytes() <= 256_000_000);
    }

    #[test]
    fn each_set_has_its_own_code_and_whole_steps() {
        for &params in ALL {
            assert_eq!(Params::by_code(params.code), Some(params));
            assert!(params.small_dimension.is_multiple_of(params.grouping.bits()));
        }
    }
}
