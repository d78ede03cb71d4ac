//! The count, the sum and the product in tfhe-rs.

use tfhe::integer::{BooleanBlock, RadixCiphertext, ServerKey};

use super::{THRESHOLD, Way};

pub const COUNT: &[Way] = &[
    Way {
        name: "`unchecked_scalar_gt`, `unchecked_add` in threes, `unchecked_sum_ciphertexts`",
        run: |key, radii| {
            // Three bits fill one block, so this propagation is one bootstrap.
            let digit = |bits: &[BooleanBlock]| {
                let bits = bits.iter().map(|bit| bit.clone().into_radix::<RadixCiphertext>(1, key));
                let mut digit = bits.reduce(|sum, bit| key.unchecked_add(&sum, &bit)).expect("no chunk is empty");
                key.full_propagate_parallelized(&mut digit);
                digit
            };
            vec![sum(key, above(key, &radii).chunks(3).map(digit).collect(), COUNT_BLOCKS)]
        },
    },
    Way {
        name: "`unchecked_scalar_gt`, `unchecked_sum_ciphertexts`",
        run: |key, radii| {
            let bits = above(key, &radii).into_iter().map(|bit| bit.into_radix(1, key));
            vec![sum(key, bits.collect(), COUNT_BLOCKS)]
        },
    },
    Way {
        name: "`unchecked_scalar_gt`, `unchecked_boolean_scalar_dot_prod`",
        run: |key, radii| {
            let (bits, ones) = (above(key, &radii), vec![1u16; radii.len()]);
            vec![key.unchecked_boolean_scalar_dot_prod_parallelized(&bits, &ones, COUNT_BLOCKS as u32)]
        },
    },
];

pub const SUM: &[Way] = &[Way { name: "`unchecked_sum_ciphertexts`", run: |key, terms| vec![sum(key, terms, 11)] }];

pub const PRODUCT: &[Way] = &[
    Way { name: "`unchecked_mul_parallelized`", run: |key, ab| vec![key.unchecked_mul_parallelized(&ab[0], &ab[1])] },
    Way {
        name: "`unchecked_mul`, `full_propagate`",
        run: |key, ab| {
            let mut product = key.unchecked_mul(&ab[0], &ab[1]);
            key.full_propagate(&mut product);
            vec![product]
        },
    },
];

/// The sum skips the trivial blocks that widen its terms.
pub fn sum(key: &ServerKey, mut terms: Vec<RadixCiphertext>, blocks: usize) -> RadixCiphertext {
    terms = terms.into_iter().map(|term| key.cast_to_unsigned(term, blocks)).collect();
    key.unchecked_sum_ciphertexts_vec_parallelized(terms).expect("there are terms")
}

fn above(key: &ServerKey, radii: &[RadixCiphertext]) -> Vec<BooleanBlock> {
    radii.iter().map(|radius| key.unchecked_scalar_gt_parallelized(radius, THRESHOLD)).collect()
}

/// They hold 569.
const COUNT_BLOCKS: usize = 5;
