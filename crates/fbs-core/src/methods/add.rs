//! Addition by chaining.

use std::array::from_fn;

use super::compare::{Fold, Pair, less_than};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::Precision,
};

/// `a + b`, wrapping.
///
/// `a + b + carry` is at most 7, so one table holds the digit in boxes 0 to 7 and the carry in
/// boxes 8 to 15. The carry ripples through `segment` digits. Each further segment works its own
/// carry out from the digits below it, in `order`, so segments run side by side.
pub(crate) fn add(
    builder: &mut Builder,
    ty: IntType,
    a: &[Linear],
    b: &[Linear],
    segment: usize,
    order: Fold,
) -> Vec<Linear> {
    let (mut digits, mut carry) = (Vec::new(), Linear::default());
    for index in 0..ty.digits() {
        if index > 0 && index.is_multiple_of(segment) {
            carry = carry_out(builder, &a[..index], &b[..index], order);
        }
        let modulus = 1 << ty.digit_bits(index);
        let table = from_fn(|at| Linear::digit(if at < 8 { at as u64 % modulus } else { (at as u64 - 8) / 4 }));
        let boxes = builder.rotate(&(carry + &a[index] + &b[index]), table, Precision::Fast);
        digits.push(boxes[0].clone());
        carry = boxes[8].clone();
    }
    digits
}

/// `a + b` overflows exactly when `!b < a`.
fn carry_out(builder: &mut Builder, a: &[Linear], b: &[Linear], order: Fold) -> Linear {
    let ty = IntType::sized(false, 2 * a.len() as u32);
    let inverted: Vec<Linear> = b.iter().map(|digit| Linear::digit(3) - digit).collect();
    less_than(builder, &[Pair { ty, a: inverted, b: a.to_vec() }], order)
}
