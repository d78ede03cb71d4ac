//! Weighted sums, whose carries wait until somebody needs the digits.

use std::collections::BTreeMap;

use super::{Number, columns::Columns};
use crate::{IntType, bounds::Bounds, circuit::Builder, params::DELTA};

/// `Σ weight · number + constant`, modulo 2^128.
#[derive(Clone, Default)]
pub(crate) struct Sum {
    terms: Vec<(Number, i128)>,
    constant: i128,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = (Number, i128)>) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|(number, weight)| sum.add(number, weight));
        sum
    }

    pub fn add(&mut self, number: Number, weight: i128) {
        match number.bounds.single() {
            Some(value) => self.add_constant(value.wrapping_mul(weight)),
            None if weight == 0 => {}
            None => self.terms.push((number, weight)),
        }
    }

    pub fn add_constant(&mut self, value: i128) {
        self.constant = self.constant.wrapping_add(value);
    }

    /// `self += weight · other`
    pub fn absorb(&mut self, other: Self, weight: i128) {
        self.add_constant(other.constant.wrapping_mul(weight));
        other.terms.into_iter().for_each(|(number, own)| self.add(number, own.wrapping_mul(weight)));
    }

    pub fn digit_count(&self) -> usize {
        self.terms.iter().map(|(number, _)| number.digits.len()).sum()
    }

    /// The operands, if it is a plain sum of two.
    pub fn as_pair(&self) -> Option<[Number; 2]> {
        match (&self.terms[..], self.constant) {
            ([(a, 1), (b, 1)], 0) => Some([a.clone(), b.clone()]),
            _ => None,
        }
    }

    pub fn bounds(&self) -> Option<Bounds> {
        let add =
            |sum: Bounds, (number, weight): &(Number, i128)| sum.plus(number.bounds.times(Bounds::only(*weight))?);
        self.terms.iter().try_fold(Bounds::only(self.constant), add)
    }

    /// The value of the type `within` that has the sum's low bits. It is known to lie within `bounds`.
    pub fn settle(mut self, builder: &mut Builder, within: IntType, bounds: Bounds) -> Number {
        if let Some(value) = bounds.single() {
            return Number::constant(value, within);
        }
        if matches!((&self.terms[..], self.constant), ([(number, 1)], 0) if Bounds::of(number.ty).fits(within)) {
            return self.terms.swap_remove(0).0.narrowed(bounds);
        }
        let ty = bounds.working_type(within);
        self.gather_equal_weights(builder, ty.bits());
        let (mut columns, mut constant) = (Columns::new(ty), self.constant);
        for (number, weight) in self.terms {
            let (number, offset) = number.unsigned(builder, ty.bits());
            constant = constant.wrapping_add(offset.wrapping_mul(weight));
            for (at, (digit, most)) in number.spans().enumerate().take(ty.digits()) {
                if let Some(phase) = digit.as_clear() {
                    constant = constant.wrapping_add(weight.wrapping_mul(i128::from(phase / DELTA) << (2 * at)));
                    continue;
                }
                for (column, factor) in (at..ty.digits()).zip(signed_digits(weight)) {
                    let lift = columns.add(builder, column, digit, most, factor);
                    constant = constant.wrapping_sub(i128::from(lift) << (2 * column));
                }
            }
        }
        Number { ty, digits: columns.compress(builder, constant), bounds }
    }

    /// A number that equals the sum modulo `2^bits`.
    pub fn settle_modulo(self, builder: &mut Builder, bits: u32) -> Number {
        match self.bounds().filter(|bounds| bounds.bits() <= bits) {
            Some(bounds) => self.settle(builder, IntType::sized(bounds.low < 0, bits), bounds),
            None => self.settle(builder, IntType::sized(false, bits), Bounds::of(IntType::sized(false, bits))),
        }
    }

    /// Adds up the terms of each weight first, wherever that saves more than its ripple costs.
    fn gather_equal_weights(&mut self, builder: &mut Builder, bits: u32) {
        let mut buckets: BTreeMap<i128, Self> = BTreeMap::new();
        for (number, weight) in std::mem::take(&mut self.terms) {
            let weight = IntType::sized(true, bits.max(2)).wrap(weight);
            buckets.entry(weight.abs()).or_default().add(number, weight.signum());
        }
        for (weight, mut bucket) in buckets {
            let copies: i64 = signed_digits(weight).take(bits.div_ceil(2) as usize).map(i64::abs).sum();
            let width = |bounds: Bounds| Bounds { low: 0, high: bounds.high - bounds.low }.bits().min(bits);
            let Some(bounds) = bucket.bounds().filter(|&bounds| {
                let before: u32 = bucket.terms.iter().map(|(number, _)| number.ty.bits().min(bits)).sum();
                (copies - 1) * (i64::from(before) - i64::from(width(bounds))) > RIPPLE_BITS * i64::from(width(bounds))
                    && copies > 1
            }) else {
                self.absorb(bucket, weight);
                continue;
            };
            bucket.add_constant(-bounds.low);
            self.add_constant(bounds.low.wrapping_mul(weight));
            self.add(bucket.settle_modulo(builder, bits), weight);
        }
    }
}

/// The digits of a weight in base 4, the lowest first, each from −2 to 2 and together as small as can be.
fn signed_digits(mut rest: i128) -> impl Iterator<Item = i64> {
    std::iter::from_fn(move || {
        let digit = match (rest & 3, rest >> 2 & 3) {
            (3, _) => -1,
            (2, 2 | 3) => -2,
            (digit, _) => digit as i64,
        };
        (rest != 0).then(|| {
            rest = rest.wrapping_sub(digit.into()) >> 2;
            digit
        })
    })
}

/// One bit of a final ripple costs about as much as compressing this many bits away.
const RIPPLE_BITS: i64 = 2;
