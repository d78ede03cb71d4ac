//! What is known of a value before it is computed.

use crate::IntType;

/// The least and the greatest that a value can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounds {
    pub low: i128,
    pub high: i128,
}

impl Bounds {
    pub const BIT: Self = Self { low: 0, high: 1 };

    pub fn of(ty: IntType) -> Self {
        Self { low: ty.min(), high: ty.max() }
    }

    pub fn only(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn of_values(values: &[i128]) -> Self {
        values.iter().map(|&value| Self::only(value)).reduce(Self::hull).unwrap_or(Self::only(0))
    }

    /// The bounds of a result that wraps in `ty`, from those that it would have without wrapping.
    pub fn wrapped(exact: Option<Self>, ty: IntType) -> Self {
        match exact {
            Some(exact) if exact.fits(ty) => exact,
            Some(Self { low, high }) if low == high => Self::only(ty.wrap(low)),
            _ => Self::of(ty),
        }
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn fits(self, ty: IntType) -> bool {
        ty.min() <= self.low && self.high <= ty.max()
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Of a value that lies within both.
    pub fn meet(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// `None` past 128 bits.
    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self { low: self.low.checked_add(other.low)?, high: self.high.checked_add(other.high)? })
    }

    /// `None` past 128 bits.
    pub fn times(self, other: Self) -> Option<Self> {
        let scaled =
            |by: i128| Some(Self::only(self.low.checked_mul(by)?).hull(Self::only(self.high.checked_mul(by)?)));
        Some(scaled(other.low)?.hull(scaled(other.high)?))
    }

    /// The width of the narrowest type that holds them, with a sign if a value is negative.
    pub fn bits(self) -> u32 {
        let magnitude = 128 - self.high.max(!self.low).max(0).leading_zeros();
        magnitude.max(1) + u32::from(self.low < 0)
    }

    /// The narrowest type that holds them, if any does.
    pub fn narrowest(self) -> Option<IntType> {
        IntType::new(self.low < 0, self.bits()).ok()
    }

    /// The type to compute them in, no wider than `within`, which holds them. A sign gets a digit of
    /// its own where there is room, because the value is then linear in its digits.
    pub fn working_type(self, within: IntType) -> IntType {
        IntType::sized(self.low < 0, (self.bits() | u32::from(self.low < 0)).min(within.bits()))
    }
}
