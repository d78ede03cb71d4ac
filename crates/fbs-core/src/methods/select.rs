//! Operations that find one bit and select by it.

use std::array::from_fn;

use super::Number;
use crate::{
    IntType,
    bounds::Bounds,
    circuit::{Builder, Linear},
    params::{BOXES, Precision},
};

/// Two numbers of the type `within`, and bounds on the one that is chosen.
pub(crate) struct Choice<'a> {
    pub if_0: &'a Number,
    pub if_1: &'a Number,
    pub within: IntType,
    pub bounds: Bounds,
}

/// Makes each choice by one bit. `is_last` says that the job does nothing more with the results.
pub(crate) fn choose(builder: &mut Builder, bit: &Linear, choices: &[Choice], is_last: bool) -> Vec<Number> {
    let working_type = |choice: &Choice| match choice.bounds.low {
        0.. => choice.bounds.working_type(choice.within),
        _ => Number::common_type(&[choice.if_0.ty, choice.if_1.ty], choice.within),
    };
    let (mut if_0, mut if_1) = (Vec::new(), Vec::new());
    for choice in choices {
        if_0.extend(choice.if_0.digits_in(builder, working_type(choice)));
        if_1.extend(choice.if_1.digits_in(builder, working_type(choice)));
    }
    let selector = builder.scaled(bit, BOXES as i64, builder.noise().limit);
    let precision = if is_last { last_precision(builder, &[&if_0[..], &if_1].concat()) } else { Precision::Fine };
    let pairs: Vec<_> = if_0.iter().zip(&if_1).map(|(x, y)| [x, y]).collect();
    let mut digits = builder.select(&selector, &pairs, precision).into_iter();
    let number = |choice: &Choice| {
        let ty = working_type(choice);
        Number { ty, digits: digits.by_ref().take(ty.digits()).collect(), bounds: choice.bounds }
    };
    choices.iter().map(number).collect()
}

/// `max(a, 0)`. The rotation that finds the sign also gives the top digit.
pub(crate) fn relu(builder: &mut Builder, ty: IntType, a: &[Linear]) -> Vec<Linear> {
    let Some((top, low)) = a.split_last().filter(|_| ty.is_signed()) else { return a.to_vec() };
    let least_negative = 1 << (ty.digit_bits(low.len()) - 1);
    let table = from_fn(|at| match (at / 4, at as u64 % 4) {
        (0, digit) if digit >= least_negative => Linear::phase(1 << 63),
        (1, digit) if digit < least_negative => Linear::digit(digit),
        _ => Linear::default(),
    });
    let boxes = builder.rotate(top, table, Precision::Fast);
    let (zero, precision) = (Linear::default(), last_precision(builder, low));
    let pairs: Vec<_> = low.iter().map(|digit| [digit, &zero]).collect();
    let mut digits = builder.select(&boxes[0], &pairs, precision);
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
