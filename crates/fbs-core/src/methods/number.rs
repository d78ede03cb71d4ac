//! An integer inside a circuit, with only the digits that its bounds need.

use super::{cleaned, runs::Selector};
use crate::{
    IntType,
    bounds::Bounds,
    circuit::{Builder, Linear},
    params::{DELTA, Precision},
};

#[derive(Clone, Debug)]
pub(crate) struct Number {
    /// What its digits spell. Every value of this type fits the type that the program gives it.
    pub ty: IntType,
    pub digits: Vec<Linear>,
    pub bounds: Bounds,
}

impl Number {
    pub fn constant(value: i128, within: IntType) -> Self {
        let bounds = Bounds::only(value);
        let ty = bounds.working_type(within);
        Self { ty, digits: clear_digits(ty, value), bounds }
    }

    /// Any value of this type.
    pub fn of(ty: IntType, digits: Vec<Linear>) -> Self {
        Self { ty, digits, bounds: Bounds::of(ty) }
    }

    pub fn bit(digit: Linear) -> Self {
        Self::of(IntType::BIT, vec![digit])
    }

    /// The type to compare or select numbers of these types in.
    pub fn common_type(types: &[IntType], within: IntType) -> IntType {
        let signed = types.iter().any(|ty| ty.is_signed());
        let bits = types.iter().map(|ty| ty.bits() + u32::from(signed && !ty.is_signed())).max().unwrap_or(1);
        let is_at_hand = types.iter().any(|ty| (ty.is_signed(), ty.bits()) == (signed, bits));
        IntType::sized(signed, if is_at_hand { bits } else { (bits | 1).min(within.bits()) })
    }

    /// Learns more of its bounds, and drops the digits that those leave no use for.
    pub fn narrowed(mut self, bounds: Bounds) -> Self {
        self.bounds = self.bounds.meet(bounds);
        // A signed value can be cut only between digits, and its sign is then dearer to read.
        let (signed, bits) = (self.bounds.low < 0, self.bounds.bits());
        if !signed || bits.next_multiple_of(2) + 1 < self.ty.bits() {
            self.ty = IntType::sized(signed, if signed { bits.next_multiple_of(2) } else { bits });
            self.digits.truncate(self.ty.digits());
        }
        self
    }

    /// Its digits in `ty`, wherever its value fits that. A signed `ty` is no narrower than its own.
    pub fn digits_in(&self, builder: &mut Builder, ty: IntType) -> Vec<Linear> {
        let mut digits = self.digits.clone();
        match self.bounds.single() {
            _ if ty == self.ty => {}
            Some(value) => digits = clear_digits(ty, value),
            None if !self.ty.is_signed() || !ty.is_signed() => digits.resize(ty.digits(), Linear::default()),
            None => {
                let (sign, fill) = (self.sign(builder), self.sign_fill(builder));
                digits.truncate(self.ty.bits() as usize / 2);
                digits.resize(ty.bits() as usize / 2, fill);
                digits.resize(ty.digits(), sign);
            }
        }
        digits
    }

    pub fn in_type(&self, builder: &mut Builder, ty: IntType) -> Self {
        Self { ty, digits: self.digits_in(builder, ty), bounds: self.bounds }
    }

    /// 1 where it is negative.
    pub fn sign(&self, builder: &mut Builder) -> Linear {
        match (self.ty.is_signed(), self.ty.bits() % 2) {
            (false, _) => Linear::default(),
            (true, 1) => self.top().clone(),
            (true, _) => self.split_top(builder).swap_remove(0),
        }
    }

    /// 3 where it is negative: a digit past its top.
    pub fn sign_fill(&self, builder: &mut Builder) -> Linear {
        if self.ty.is_signed() && self.ty.bits().is_multiple_of(2) {
            return self.split_top(builder).swap_remove(1);
        }
        let sign = self.sign(builder);
        builder.scaled(&sign, 3, builder.noise().rotation(Precision::Fast))
    }

    /// An unsigned number and an offset, whose sum is this number modulo `2^bits`.
    pub fn unsigned(&self, builder: &mut Builder, bits: u32) -> (Self, i128) {
        match self.bounds.single() {
            _ if !self.ty.is_signed() => (self.clone(), 0),
            Some(value) => (Self::constant(0, IntType::BIT), value),
            None if self.ty.bits() >= bits => (Self::of(IntType::sized(false, self.ty.bits()), self.digits.clone()), 0),
            None => (self.flipped(builder), self.ty.min()),
        }
    }

    /// With its top bit flipped, which maps signed order to unsigned order and back.
    pub fn flipped(&self, builder: &mut Builder) -> Self {
        let ty = IntType::sized(!self.ty.is_signed(), self.ty.bits());
        let mut digits = self.digits.clone();
        digits[ty.digits() - 1] = match ty.bits() % 2 {
            1 => Linear::digit(1) - self.top(),
            _ => builder.bootstrap(self.top(), |digit| (digit ^ 2) * DELTA, Precision::Fine),
        };
        let shift = ty.min() - self.ty.min();
        Self { ty, digits, bounds: Bounds { low: self.bounds.low + shift, high: self.bounds.high + shift } }
    }

    /// The greatest value of each digit, for an unsigned number.
    pub fn spans(&self) -> impl Iterator<Item = (&Linear, u64)> {
        let most = |at: usize| (self.bounds.high >> (2 * at)).min((1 << self.ty.digit_bits(at)) - 1) as u64;
        self.digits.iter().enumerate().map(move |(at, digit)| (digit, most(at)))
    }

    /// With each digit refreshed whose variance is above `most`.
    pub fn cleaned(&self, builder: &mut Builder, most: f64) -> Self {
        Self { digits: self.digits.iter().map(|digit| cleaned(builder, digit, most)).collect(), ..*self }
    }

    fn top(&self) -> &Linear {
        &self.digits[self.digits.len() - 1]
    }

    /// The sign of a top digit of two bits, and three times that, from one rotation.
    fn split_top(&self, builder: &mut Builder) -> Vec<Linear> {
        Selector::opaque(self.top().clone(), 4).tabulate(builder, 2, |top| top / 2 * 0b11_01)
    }
}

fn clear_digits(ty: IntType, value: i128) -> Vec<Linear> {
    (0..ty.digits()).map(|at| Linear::digit(ty.digit(value, at))).collect()
}
