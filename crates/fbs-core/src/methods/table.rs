//! Clear tables, as the methods read them.

use crate::{IntType, circuit::Linear};

/// Each entry is a string of 2-bit digits, the lowest first.
pub(crate) struct DigitTable {
    pub digits: usize,
    pub entries: Vec<u64>,
}

impl DigitTable {
    pub fn of_values(ty: IntType, values: &[i128]) -> Self {
        Self { digits: ty.digits(), entries: values.iter().map(|&value| ty.pattern(value)).collect() }
    }

    /// The max gate and, with `both`, the min gate after it. As one table they share what is
    /// rotated by an input.
    pub fn max_and_min(ty: IntType, both: bool) -> Self {
        let patterns = 1 << ty.bits();
        let rank = |pattern: &u64| pattern ^ ty.min().unsigned_abs() as u64;
        let entry = |index: u64| {
            let mut pair = [index % patterns, index / patterns];
            pair.sort_by_key(rank);
            pair[1] | if both { pair[0] << (2 * ty.digits()) } else { 0 }
        };
        Self { digits: ty.digits() << usize::from(both), entries: (0..patterns * patterns).map(entry).collect() }
    }

    pub fn digit(&self, index: usize, digit: usize) -> Linear {
        Linear::digit(self.entries[index] >> (2 * digit) & 3)
    }
}
