//! Tables on keys of their own: one sorted bootstrap, and circuit bootstrapping.

use super::DigitTable;
use crate::{
    IntType,
    circuit::{Builder, Linear},
    encoding::Encoding,
};

/// One sorted bootstrap on a digit of `bits`. Two operands are joined as `a + 2^w·b`, which is
/// Chocobo's chaining gate.
pub(crate) fn sorted(
    builder: &mut Builder,
    bits: u32,
    ty: IntType,
    operands: &[Vec<Linear>],
    entries: &[u64],
) -> Linear {
    let selector = operands.iter().rev().fold(Linear::default(), |high, digits| &high * (1 << ty.bits()) + &digits[0]);
    let phase = |index: usize| entries.get(index).map_or(0, |entry| entry * Encoding::Whole(bits).unit());
    builder.sorted(&selector, (0..1 << bits).map(phase).collect())
}

/// Each input bit becomes a GGSW, and drives one level of a CMux tree.
pub(crate) fn multiplexed(
    builder: &mut Builder,
    ty: IntType,
    operands: &[Vec<Linear>],
    table: &DigitTable,
) -> Vec<Linear> {
    let index =
        operands.iter().flat_map(|digits| digits.iter().enumerate().map(|(at, digit)| (digit, ty.digit_bits(at))));
    builder.multiplex(index, &table.entries, table.digits)
}
