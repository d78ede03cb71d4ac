//! Operations that find one bit and select by it.

use std::array::from_fn;

use super::{
    HALF,
    compare::{Fold, less_than},
};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::Precision,
};

/// The greater operand and, with `both`, the lesser one. `is_last` says that the job does nothing
/// more with them.
pub(crate) fn max_and_min(
    builder: &mut Builder,
    ty: IntType,
    [a, b]: [&[Linear]; 2],
    order: Fold,
    both: bool,
    is_last: bool,
) -> Vec<Vec<Linear>> {
    let a_is_less = less_than(builder, ty, a, b, order, HALF);
    let precision = if is_last { last_precision(builder, &[a, b].concat()) } else { Precision::Fine };
    builder.select(&a_is_less, a, b, precision, both)
}

/// `max(a, 0)`. The rotation that finds the sign also gives the top digit.
pub(crate) fn relu(builder: &mut Builder, ty: IntType, a: &[Linear]) -> Vec<Linear> {
    let Some((top, low)) = a.split_last().filter(|_| ty.is_signed()) else { return a.to_vec() };
    let least_negative = 1 << (ty.digit_bits(low.len()) - 1);
    let table = from_fn(|at| match (at / 4, at as u64 % 4) {
        (0, digit) if digit >= least_negative => Linear::phase(HALF),
        (1, digit) if digit < least_negative => Linear::digit(digit),
        _ => Linear::default(),
    });
    let boxes = builder.rotate(top, table, Precision::Fast);
    let (zeros, precision) = (vec![Linear::default(); low.len()], last_precision(builder, low));
    let mut digits = builder.select(&boxes[0], low, &zeros, precision, false).swap_remove(0);
    digits.push(boxes[4].clone());
    digits
}

/// The fast key will do if the next job can still compare the result without a refresh. A
/// comparison's selector has ten deviations of the digits and one of a rotation.
pub(super) fn last_precision(builder: &Builder, operands: &[Linear]) -> Precision {
    let (noise, fast) = (builder.noise(), builder.noise().rotation(Precision::Fast));
    let result = builder.greatest_variance(operands) + noise.table + fast + noise.result;
    if 10.0 * result.sqrt() + fast.sqrt() <= noise.limit.sqrt() { Precision::Fast } else { Precision::Fine }
}
