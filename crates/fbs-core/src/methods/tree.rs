//! Any table, by the tree method (Guimarães, Borin and Aranha, *Revisiting the functional
//! bootstrap*, Algorithm 6) in base 16.
//!
//! The table is cut into runs, and the lowest four input bits pick an entry from each. Those
//! entries are packed into shorter, encrypted tables for the next four bits, and so on.

use super::runs::{Reading, Selector};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::{BOXES, Precision},
};

/// The `digits` digits at index `a + 2^w·b` of a table, for one or two operands of type `ty`.
/// `entry(index, digit)` may be clear or encrypted.
pub(crate) fn lookup(
    builder: &mut Builder,
    ty: IntType,
    operands: &[Vec<Linear>],
    digits: usize,
    entry: impl Fn(usize, usize) -> Linear,
    reading: Reading,
) -> Vec<Linear> {
    let len = 1 << (ty.bits() as usize * operands.len());
    let mut level: Box<dyn Iterator<Item = Linear>> = Box::new((0..digits * len).map(|at| entry(at % len, at / len)));
    for selector in selectors(ty, operands) {
        let next_run = || Some(level.by_ref().take(selector.len).collect::<Vec<_>>()).filter(|run| !run.is_empty());
        let picked = selector.pick(builder, std::iter::from_fn(next_run), reading, Precision::Fast);
        level = Box::new(picked.into_iter());
    }
    level.collect()
}

/// Joins digits into selectors of up to four bits. A B-gate (Clet and others, *Chocobo*, 5.1) has a
/// level for each operand: joined, its two would be the chaining gate.
fn selectors(ty: IntType, operands: &[Vec<Linear>]) -> Vec<Selector> {
    let most_bits = BOXES.ilog2().min(ty.bits());
    let mut groups: Vec<Vec<(Linear, u32)>> = Vec::new();
    for (index, digit) in operands.iter().flat_map(|digits| digits.iter().enumerate()) {
        let digit = (digit.clone(), ty.digit_bits(index));
        let bits = |group: &[(Linear, u32)]| group.iter().map(|(_, bits)| bits).sum::<u32>();
        match groups.last_mut().filter(|group| bits(group) + digit.1 <= most_bits) {
            Some(group) => group.push(digit),
            None => groups.push(vec![digit]),
        }
    }
    groups.iter().map(|group| Selector::joining(group)).collect()
}
