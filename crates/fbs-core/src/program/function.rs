//! The functions that programs are made of, and their types.

use super::{MAX_REDUCED_LEN, MAX_SORT_LEN, MAX_TABLE_BITS, PlanError, within};
use crate::{IntType, MAX_LEN, Result, bounds::Bounds};

/// A function of vectors. Operands have one type, unless it says otherwise, and arithmetic wraps in it.
/// Those up to `Cast` are element-wise, and repeat an operand of length one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// `a + b`
    Add,
    /// `a − b`
    Sub,
    /// `a · b`
    Mul,
    /// `−a`
    Neg,
    /// `a < b`, as a `u1`.
    Less,
    /// `a ≤ b`, as a `u1`.
    LessEqual,
    /// `a > b`, as a `u1`.
    Greater,
    /// `a ≥ b`, as a `u1`.
    GreaterEqual,
    /// `a = b`, as a `u1`.
    Equal,
    /// `a ≠ b`, as a `u1`.
    NotEqual,
    /// The bits set in both.
    And,
    /// The bits set in either.
    Or,
    /// The bits set in just one.
    Xor,
    /// Every bit inverted.
    Not,
    /// A shift left by fewer bits than the type has.
    Shl(u32),
    /// A shift right by fewer bits than the type has. It keeps a sign.
    Shr(u32),
    /// The lesser of two.
    Min,
    /// The greater of two.
    Max,
    /// The operand, or 0 where it is negative.
    Relu,
    /// The magnitude. That of a signed type's least value wraps to itself.
    Abs,
    /// −1, 0 or 1 as an `i2`, where the first operand is less than, equal to or above the second.
    Compare,
    /// Of a `u1` and two more operands: the second where the first is 1, else the third.
    Select,
    /// Of a table, clear or encrypted and of any type, and one or two more operands: the entry at the
    /// bit pattern of `a`, or at `a + 2^w·b` for two of `w` bits.
    Lut,
    /// The value of this type with the same low bits, like Rust's `as`.
    Cast(IntType),
    /// At least one element.
    Slice {
        /// The first one, from 0.
        start: usize,
        /// The one after the last.
        end: usize,
    },
    /// The elements of all operands, one after another.
    Concat,
    /// The exact sum of `n` elements, in a type `⌈log2 n⌉` bits wider, or of 64 bits if that holds it.
    Sum,
    /// The exact sum of `n` products, in a type of twice the width and `⌈log2 n⌉` bits more, or of 64
    /// bits if that holds it.
    Dot,
    /// The least element.
    Least,
    /// The greatest element.
    Greatest,
    /// The index of the first least element, in the narrowest unsigned type.
    ArgMin,
    /// The index of the first greatest element, in the narrowest unsigned type.
    ArgMax,
    /// The elements in ascending order.
    Sort,
    /// Of keys and as many values of any type: the values in the order of their keys. It is stable.
    SortBy,
    /// This many of the greatest elements, the greatest first.
    TopK(usize),
}

impl Function {
    /// Its name in messages and statistics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sub => "subtract",
            Self::Mul => "multiply",
            Self::Neg => "negate",
            Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual => "less-than",
            Self::Equal | Self::NotEqual => "equal",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::Not => "not",
            Self::Shl(_) | Self::Shr(_) => "shift",
            Self::Min | Self::Least => "min",
            Self::Max | Self::Greatest => "max",
            Self::Relu => "relu",
            Self::Abs => "abs",
            Self::Compare => "compare",
            Self::Select => "select",
            Self::Lut => "lut",
            Self::Cast(_) => "cast",
            Self::Slice { .. } => "slice",
            Self::Concat => "concat",
            Self::Sum => "sum",
            Self::Dot => "dot",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
            Self::Sort => "sort",
            Self::SortBy => "sort_by",
            Self::TopK(_) => "top_k",
        }
    }

    pub(crate) fn check_count(self, found: usize) -> Result<()> {
        use Function::*;
        let (counts, expected) = match self {
            Neg | Not | Shl(_) | Shr(_) | Relu | Abs | Cast(_) | Slice { .. } => (1..=1, "one operand"),
            Sum | Least | Greatest | ArgMin | ArgMax | Sort | TopK(_) => (1..=1, "one operand"),
            Select => (3..=3, "three operands"),
            Lut => (2..=3, "a table and one or two operands"),
            Concat => (1..=usize::MAX, "at least one operand"),
            _ => (2..=2, "two operands"),
        };
        if !counts.contains(&found) {
            return Err(PlanError::OperandCount { operation: self.name(), expected, found }.into());
        }
        Ok(())
    }

    /// Where the operands that share one type begin.
    pub(crate) fn first_alike(self) -> usize {
        usize::from(matches!(self, Self::Select | Self::Lut | Self::SortBy))
    }

    /// The result's length, from those of as many operands as it takes.
    pub(crate) fn result_len(self, lens: &[usize]) -> Result<usize> {
        let len = lens[0];
        match self {
            Self::Slice { start, end } if start >= end || end > len => Err(PlanError::Slice { start, end, len }.into()),
            Self::Slice { start, end } => Ok(end - start),
            Self::Concat => within("values in a vector", lens.iter().sum(), MAX_LEN).map(|()| lens.iter().sum()),
            Self::Sum | Self::Dot => repeated_len(lens).map(|_| 1),
            Self::Least | Self::Greatest | Self::ArgMin | Self::ArgMax => {
                within("values in a maximum or minimum", len, MAX_REDUCED_LEN).map(|()| 1)
            }
            Self::SortBy if lens[1] != len => Err(PlanError::SortByLengths { keys: len, values: lens[1] }.into()),
            Self::Sort | Self::SortBy => within("values in a sort", len, MAX_SORT_LEN).map(|()| len),
            Self::TopK(count) if count == 0 || count > len => Err(PlanError::TopK { count, len }.into()),
            Self::TopK(count) => {
                within("values in a top_k", len, MAX_REDUCED_LEN)?;
                within("results of a top_k", count, MAX_SORT_LEN).map(|()| count)
            }
            Self::Lut => repeated_len(&lens[1..]),
            _ => repeated_len(lens),
        }
    }

    /// The result's type, from the operands' types and lengths. That of a sum may prove too narrow.
    pub(super) fn result_type(self, types: &[IntType], lens: &[usize]) -> Result<IntType> {
        use Function::*;
        let alike = &types[self.first_alike()..];
        let ty = alike[0];
        if let Some(&second) = alike.iter().find(|&&other| other != ty) {
            return Err(PlanError::MixedTypes { first: ty, second }.into());
        }
        let widened = |bits: u32| {
            let len = lens.iter().copied().max().unwrap_or(1);
            IntType::sized(ty.is_signed(), (bits + len.next_power_of_two().ilog2()).min(64))
        };
        Ok(match self {
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => IntType::BIT,
            Compare => IntType::ORDERING,
            Shl(amount) | Shr(amount) if amount >= ty.bits() => {
                return Err(PlanError::Shift { amount: amount.into(), ty }.into());
            }
            Select if types[0] != IntType::BIT => return Err(PlanError::Condition(types[0]).into()),
            Lut => check_table_length(lens[0], ty, alike.len()).map(|()| types[0])?,
            Cast(ty) => ty,
            Sum => widened(ty.bits()),
            Dot => widened(2 * ty.bits()),
            ArgMin | ArgMax => IntType::sized(false, Bounds::only(lens[0] as i128 - 1).bits()),
            _ => ty,
        })
    }
}

pub(super) fn check_table_length(entries: usize, ty: IntType, operands: usize) -> Result<()> {
    let bits = ty.bits() * operands as u32;
    within("input bits of a table", bits as usize, MAX_TABLE_BITS as usize)?;
    if entries != 1 << bits {
        return Err(PlanError::TableLength { found: entries, bits }.into());
    }
    Ok(())
}

fn repeated_len(lens: &[usize]) -> Result<usize> {
    let first = lens.iter().copied().find(|&len| len > 1).unwrap_or(1);
    match lens.iter().find(|&&len| len != 1 && len != first) {
        Some(&second) => Err(PlanError::UnequalLengths { first, second }.into()),
        None => Ok(first),
    }
}
