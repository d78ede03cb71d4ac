//! How a value becomes the phases of its digits.

use crate::{
    IntType,
    params::{DELTA, decode},
};

/// Sets with one secret key and one encoding accept each other's ciphertexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Digits of 2 bits, the lowest first.
    Radix,
    /// One digit of up to this many bits, under a padding bit.
    Whole(u32),
}

impl Encoding {
    pub fn most_bits(self) -> u32 {
        match self {
            Self::Radix => 64,
            Self::Whole(bits) => bits,
        }
    }

    pub fn digits(self, ty: IntType) -> usize {
        match self {
            Self::Radix => ty.digits(),
            Self::Whole(_) => 1,
        }
    }

    /// The phase of a digit 1.
    pub fn unit(self) -> u64 {
        match self {
            Self::Radix => DELTA,
            Self::Whole(bits) => 1 << (63 - bits),
        }
    }

    pub fn phases(self, ty: IntType, value: i128) -> impl Iterator<Item = u64> {
        let digit = move |at| if self == Self::Radix { ty.digit(value, at) } else { ty.pattern(value) };
        (0..self.digits(ty)).map(move |at| digit(at) * self.unit())
    }

    /// `None` unless every digit is clean.
    pub fn value(self, ty: IntType, mut phases: impl Iterator<Item = u64>) -> Option<i128> {
        match self {
            Self::Radix => ty.join(phases.map(decode)),
            Self::Whole(_) => ty.of_pattern(phases.next()?.wrapping_add(self.unit() / 2) / self.unit()),
        }
    }
}
