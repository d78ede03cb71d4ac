//! Adding many digits, column by column.
//!
//! Summands whose sum fits 16 boxes share a selector, and one multi-value rotation gives its digit
//! and its carry: five digits become two. The summands with the fewest rotations behind them go
//! first, so the depth is a logarithm plus one ripple.

use std::collections::VecDeque;

use super::{cleaned, runs::Selector};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::BOXES,
};

pub(super) struct Columns {
    ty: IntType,
    /// Each in the order of depth.
    columns: Vec<VecDeque<Summand>>,
}

impl Columns {
    pub fn new(ty: IntType) -> Self {
        Self { ty, columns: vec![VecDeque::new(); ty.digits()] }
    }

    /// Adds `factor · digit`, for a digit up to `most`, and what keeps that from being negative, which it gives.
    pub fn add(&mut self, builder: &mut Builder, column: usize, digit: &Linear, most: u64, factor: i64) -> u64 {
        let most = most * factor.unsigned_abs();
        let lift = if factor < 0 { most } else { 0 };
        if most > 0 {
            let digit = cleaned(builder, digit, builder.noise().limit / (factor * factor) as f64);
            self.insert(builder, column, &digit * factor + &Linear::digit(lift), most, 0);
        }
        lift
    }

    /// The digits of the total and `constant`, wrapping.
    pub fn compress(mut self, builder: &mut Builder, constant: i128) -> Vec<Linear> {
        let (ty, mut digits) = (self.ty, Vec::new());
        while digits.len() < ty.digits() {
            let at = digits.len();
            // A table adds the constant's digit for nothing.
            let mut offset = ty.digit(constant, at);
            while digits.len() == at {
                let mut group = self.take_group(builder, at);
                let (is_last, mut width) = (self.columns[at].is_empty(), 1);
                let is_digit = (group.most + offset) >> ty.digit_bits(at) == 0;
                if is_last && is_digit && group.deviation.powi(2) <= builder.noise().storable() {
                    digits.push(group.value + &Linear::digit(offset));
                    break;
                }
                if is_last && let Some(both) = self.take_next_column(builder, at, &group, offset, constant) {
                    (group, width, offset) = (both, 2, offset + 4 * ty.digit(constant, at + 1));
                }
                let bits: u32 = (at..at + width).map(|column| ty.digit_bits(column)).sum();
                let (most, has_carry) = (group.most + offset, at + width < ty.digits());
                let total = |sum: u64| if has_carry { sum + offset } else { (sum + offset) % (1 << bits) };
                let selector = Selector::opaque(group.value, group.most as usize + 1);
                let mut made = selector.tabulate(builder, width + usize::from(has_carry), total);
                if let Some(carry) = made.drain(width..).next().filter(|_| most >> bits > 0) {
                    self.insert(builder, at + width, carry, most >> bits, group.depth + 1);
                }
                if is_last {
                    digits.extend(made);
                } else {
                    self.insert(builder, at, made.swap_remove(0), most.min((1 << bits) - 1), group.depth + 1);
                    offset = 0;
                }
            }
        }
        digits
    }

    fn insert(&mut self, builder: &Builder, column: usize, value: Linear, most: u64, depth: u32) {
        let column = &mut self.columns[column];
        let summand = Summand { deviation: builder.variance(&value).sqrt(), value, most, depth };
        column.insert(column.partition_point(|other| other.depth <= depth), summand);
    }

    /// As many summands as fit one selector, and at least two unless there are fewer.
    fn take_group(&mut self, builder: &mut Builder, column: usize) -> Summand {
        let (column, budget) = (&mut self.columns[column], builder.noise().limit.sqrt());
        while column.len() > 1 && column[0].deviation + column[1].deviation > budget {
            let noisier = usize::from(column[1].deviation > column[0].deviation);
            let summand = &mut column[noisier];
            summand.value = cleaned(builder, &summand.value, 0.0);
            summand.deviation = builder.variance(&summand.value).sqrt();
        }
        let mut group = column.pop_front().unwrap_or_default();
        let fits = |group: &Summand, other: &Summand| {
            group.most + other.most < BOXES as u64 && group.deviation + other.deviation <= budget
        };
        while let Some(at) = column.iter().take(SEARCHED).position(|other| fits(&group, other)) {
            group = group.plus(&column.remove(at).expect("it was just found"), 1);
        }
        group
    }

    /// A column's last group with all of the next column, if they fit one selector and that saves a rotation.
    fn take_next_column(
        &mut self,
        builder: &Builder,
        at: usize,
        group: &Summand,
        offset: u64,
        constant: i128,
    ) -> Option<Summand> {
        let next = self.columns.get_mut(at + 1).filter(|next| next.len() < 4)?;
        let alone = next.iter().map(|summand| summand.most).sum::<u64>()
            + (group.most + offset) / 4
            + self.ty.digit(constant, at + 1);
        let both = next.iter().fold(group.clone(), |both, summand| both.plus(summand, 4));
        let fits = both.most <= BOXES as u64 && both.deviation <= builder.noise().limit.sqrt();
        (fits && alone >> self.ty.digit_bits(at + 1) > 0).then(|| {
            next.clear();
            both
        })
    }
}

/// A value from 0 to `most`.
#[derive(Clone, Default)]
struct Summand {
    value: Linear,
    most: u64,
    /// A bound on that of its noise.
    deviation: f64,
    /// The rotations in a row that made it.
    depth: u32,
}

impl Summand {
    fn plus(self, other: &Self, weight: u64) -> Self {
        Self {
            value: self.value + &(&other.value * weight as i64),
            most: self.most + weight * other.most,
            deviation: self.deviation + weight as f64 * other.deviation,
            depth: self.depth.max(other.depth),
        }
    }
}

/// How far ahead a group looks for a summand that fills it.
const SEARCHED: usize = 16;
