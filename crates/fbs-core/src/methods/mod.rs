//! Ways to combine bootstraps. A method builds a circuit, and touches no ciphertext.
//!
//! An integer is a slice of digits, the lowest first.

mod add;
mod chain;
mod compare;
mod runs;
mod select;
mod table;
mod tree;
pub(crate) mod unary_tree;
pub(crate) mod wide;

pub(crate) use add::add;
pub(crate) use chain::Chain;
pub(crate) use compare::{Fold, compare};
pub(crate) use runs::Reading;
pub(crate) use select::{max_and_min, relu};
pub(crate) use table::DigitTable;
pub(crate) use tree::lookup;

use crate::{
    circuit::{Builder, Linear},
    params::{DELTA, Family, Precision},
};

/// The same digits with next to no noise.
pub(crate) fn refresh(builder: &mut Builder, digits: &[Linear]) -> Vec<Linear> {
    if let Family::Sorted(slicing) = builder.noise().family {
        let bits = slicing.digit_bits;
        return vec![builder.sorted(&digits[0], (0..1 << bits).map(|value| value << (63 - bits)).collect())];
    }
    digits.iter().map(|digit| builder.bootstrap(digit, |digit| digit * DELTA, Precision::Fine)).collect()
}

/// Flips the top bit of an even width, which maps signed order to unsigned order and back.
pub(crate) fn flip_sign(builder: &mut Builder, digits: &[Linear]) -> Vec<Linear> {
    let (top, low) = digits.split_last().expect("every type has a digit");
    [low, &[builder.bootstrap(top, |digit| (digit ^ 2) * DELTA, Precision::Fine)]].concat()
}

/// The phase that makes a select take its second operand.
const HALF: u64 = 1 << 63;
