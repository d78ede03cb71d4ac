//! Clear tables, as the methods read them.

use crate::{IntType, circuit::Linear};

/// Each entry is a string of 2-bit digits, the lowest first.
pub(crate) struct DigitTable {
    pub digits: usize,
    pub entries: Vec<u64>,
}

impl DigitTable {
    pub fn of_values(ty: IntType, values: impl Iterator<Item = i128>) -> Self {
        Self { digits: ty.digits(), entries: values.map(|value| ty.pattern(value)).collect() }
    }

    /// A min gate for each 0 of `ranks` and a max gate for each 1. As one table they share what is
    /// rotated by an input.
    pub fn of_ranks(ty: IntType, ranks: &[usize]) -> Self {
        let patterns = 1 << ty.bits();
        let entry = |index: u64| {
            let mut pair = [index % patterns, index / patterns];
            pair.sort_by_key(|pattern| pattern ^ ty.min().unsigned_abs() as u64);
            ranks.iter().rev().fold(0, |entry, &rank| entry << (2 * ty.digits()) | pair[rank])
        };
        Self { digits: ty.digits() * ranks.len(), entries: (0..patterns * patterns).map(entry).collect() }
    }

    pub fn digit(&self, index: usize, digit: usize) -> Linear {
        Linear::digit(self.entries[index] >> (2 * digit) & 3)
    }
}
