//! Integer types and their digits.

use std::{fmt, str::FromStr};

use crate::{Error, Result, ValueError, error::quotable};

/// `u1` to `u64`, or `i2` to `i64`.
///
/// A value is its two's complement bit pattern, cut into 2-bit digits from the low end. The top
/// digit of an odd width holds one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    signed: bool,
    bits: u8,
}

impl IntType {
    /// What a three-way comparison gives.
    pub(crate) const ORDERING: Self = Self { signed: true, bits: 2 };
    /// What a test gives.
    pub(crate) const BIT: Self = Self { signed: false, bits: 1 };
    /// The widest signed type.
    pub(crate) const I64: Self = Self { signed: true, bits: 64 };

    /// Fails for a width outside the range.
    pub fn new(signed: bool, bits: u32) -> Result<Self> {
        if !(1 + u32::from(signed)..=64).contains(&bits) {
            return Err(ValueError::UnknownType(format!("{}{bits}", letter(signed))).into());
        }
        Ok(Self { signed, bits: bits as u8 })
    }

    /// The width.
    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    /// Whether the top bit is a sign.
    pub fn is_signed(self) -> bool {
        self.signed
    }

    /// The least value.
    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    /// The greatest value.
    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    /// Fails for a value outside the type.
    pub fn check(self, value: i128) -> Result<()> {
        if !(self.min()..=self.max()).contains(&value) {
            return Err(ValueError::OutOfRange { value, ty: self }.into());
        }
        Ok(())
    }

    /// For a width that is known to be in range.
    pub(crate) fn sized(signed: bool, bits: u32) -> Self {
        Self::new(signed, bits).expect("the width is that of a type")
    }

    /// The value of this type with the same low bits.
    pub(crate) fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.min()) & ((1 << self.bits) - 1)) + self.min()
    }

    pub(crate) fn digits(self) -> usize {
        usize::from(self.bits).div_ceil(2)
    }

    pub(crate) fn digit_bits(self, index: usize) -> u32 {
        (self.bits() - 2 * index as u32).min(2)
    }

    pub(crate) fn digit(self, value: i128, index: usize) -> u64 {
        (value >> (2 * index)) as u64 & ((1 << self.digit_bits(index)) - 1)
    }

    /// `None` unless every digit is clean.
    pub(crate) fn join(self, digits: impl Iterator<Item = u64>) -> Option<i128> {
        let mut pattern = 0;
        for (index, digit) in digits.enumerate() {
            if digit >> self.digit_bits(index) != 0 {
                return None;
            }
            pattern |= digit << (2 * index);
        }
        self.of_pattern(pattern)
    }

    pub(crate) fn pattern(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    /// `None` for a pattern that is too wide.
    pub(crate) fn of_pattern(self, pattern: u64) -> Option<i128> {
        let pattern = i128::from(pattern);
        (pattern >> self.bits == 0).then(|| if pattern > self.max() { pattern - (1 << self.bits) } else { pattern })
    }
}

impl fmt::Display for IntType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", letter(self.signed), self.bits))
    }
}

impl FromStr for IntType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [false, true].into_iter().flat_map(|signed| (1..=64).flat_map(move |bits| Self::new(signed, bits)));
        let found = all.into_iter().find(|ty| ty.to_string().eq_ignore_ascii_case(name));
        Ok(found.ok_or_else(|| ValueError::UnknownType(quotable(name)))?)
    }
}

fn letter(signed: bool) -> char {
    if signed { 'i' } else { 'u' }
}
