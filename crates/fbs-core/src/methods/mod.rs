//! Ways to combine bootstraps. A method builds a circuit, and touches no ciphertext.
//!
//! An integer is a slice of digits, the lowest first, or a [`Number`], which also knows its bounds.

mod add;
pub(crate) mod bitwise;
mod chain;
mod columns;
mod compare;
mod number;
mod product;
mod runs;
mod select;
mod sum;
mod table;
mod tree;
pub(crate) mod unary_tree;
pub(crate) mod wide;

pub(crate) use add::add;
pub(crate) use chain::Chain;
pub(crate) use compare::{Fold, Pair, compare, equal, less_than};
pub(crate) use number::Number;
pub(crate) use product::product;
pub(crate) use runs::Reading;
pub(crate) use select::{Choice, choose, relu};
pub(crate) use sum::Sum;
pub(crate) use table::DigitTable;
pub(crate) use tree::lookup;

use crate::{
    circuit::{Builder, Linear},
    params::{DELTA, Family, Precision},
};

/// The digit, refreshed if its variance is above `most`.
pub(crate) fn cleaned(builder: &mut Builder, digit: &Linear, most: f64) -> Linear {
    match builder.noise().family {
        _ if builder.variance(digit) <= most => digit.clone(),
        Family::Sorted(slicing) => {
            let bits = slicing.digit_bits;
            builder.sorted(digit, (0..1 << bits).map(|value| value << (63 - bits)).collect())
        }
        _ => builder.bootstrap(digit, |digit| digit * DELTA, Precision::Fine),
    }
}
