//! Comparison, ReLU and maximum by the tree method (Guimarães, Borin and Aranha, *Revisiting the
//! functional bootstrap*, Algorithms 9 to 11). Each level has one sub-table that is not constant.

use std::array::from_fn;

use super::{
    compare::wide_differences,
    runs::{Reading, Selector},
    select::last_precision,
};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::{DELTA, Precision},
};

/// Algorithm 9, as the digit of an `i2`. Less 2, the digits 1 and 3 are each other's negatives.
pub(crate) fn compare(builder: &mut Builder, ty: IntType, a: &[Linear], b: &[Linear]) -> Linear {
    verdict(builder, ty, [a, b], -2, -1) + &Linear::digit(2)
}

/// Algorithm 10: the top digit picks each digit or 0.
pub(crate) fn relu(builder: &mut Builder, ty: IntType, a: &[Linear]) -> Vec<Linear> {
    let Some((top, low)) = a.split_last().filter(|_| ty.is_signed()) else { return a.to_vec() };
    let selector = Selector::opaque(top.clone(), 1 << ty.digit_bits(low.len()));
    let run = |digit: Option<&Linear>| {
        let kept = |at: usize| digit.cloned().unwrap_or(Linear::digit(at as u64));
        (0..selector.len).map(|at| if at < selector.len / 2 { kept(at) } else { Linear::default() }).collect()
    };
    let precision = last_precision(builder, low);
    selector.pick(builder, low.iter().map(Some).chain([None]).map(run), Reading::Plain, precision)
}

/// Algorithm 11: compare the bit patterns, negate the verdict for each negative operand, and pick
/// each digit by it. `is_last` says that the job does nothing more with the result.
pub(crate) fn max(builder: &mut Builder, ty: IntType, [a, b]: [&[Linear]; 2], is_last: bool) -> Vec<Linear> {
    let patterns = IntType::sized(false, ty.bits());
    let mut sign = verdict(builder, patterns, [a, b], 0, 1);
    let top = ty.digits() - 1;
    for operand in [a, b].into_iter().filter(|_| ty.is_signed()) {
        let least_negative = 1 << (ty.digit_bits(top) - 1);
        let table = from_fn(|at| match at / least_negative {
            0 => sign.clone(),
            1 => &sign * -1,
            _ => Linear::default(),
        });
        sign = builder.rotate(&operand[top], table, Precision::Fast).swap_remove(0);
    }
    let precision = if is_last { last_precision(builder, &[a, b].concat()) } else { Precision::Fine };
    let runs = a.iter().zip(b).map(|(a, b)| vec![b.clone(), b.clone(), a.clone()]);
    Selector::opaque(sign + &Linear::digit(1), 3).pick(builder, runs, Reading::Plain, precision)
}

/// `equal` where `a = b`, `greater` where `a > b`, and through the padding bit `−greater` where
/// `a < b`. From the low end, a difference of 0 keeps the verdict so far and any other replaces it.
fn verdict(builder: &mut Builder, ty: IntType, [a, b]: [&[Linear]; 2], equal: i64, greater: i64) -> Linear {
    let phase = |value: i64| Linear::phase(DELTA.wrapping_mul(value as u64));
    wide_differences(builder, ty, a, b).iter().fold(phase(equal), |so_far, difference| {
        let table = from_fn(|at| if at == 0 { so_far.clone() } else { phase(greater) });
        builder.rotate(difference, table, Precision::Fast).swap_remove(0)
    })
}
