//! Any table, by the tree method (Guimarães, Borin and Aranha, *Revisiting the functional
//! bootstrap*) in base 16.
//!
//! The table is cut into runs, and the lowest four input bits pick an entry from each. Those
//! entries are packed into shorter, encrypted tables for the next four bits, and so on.

use std::{array::from_fn, collections::HashMap};

use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::{BOXES, DELTA, Precision},
};

/// How clear runs are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FirstLevel {
    /// A rotation for each.
    Plain,
    /// One rotation for all: the multi-value bootstrap.
    MultiValue,
}

/// The digits of `entries[a + 2^w·b]`, for one or two operands of type `ty`.
pub(crate) fn lookup(
    builder: &mut Builder,
    ty: IntType,
    operands: &[Vec<Linear>],
    entries: &[i128],
    out: IntType,
    first: FirstLevel,
) -> Vec<Linear> {
    let digit_table = |digit| entries.iter().map(move |&entry| Linear::digit(out.digit(entry, digit)));
    let mut tables: Vec<Linear> = (0..out.digits()).flat_map(digit_table).collect();
    for (selector, bits) in selectors(ty, operands) {
        tables = pick_from_each(builder, &selector, &tables, 1 << bits, first);
    }
    tables
}

/// Joins digits into selectors of up to four bits, and gives each with its width.
fn selectors(ty: IntType, operands: &[Vec<Linear>]) -> Vec<(Linear, u32)> {
    let mut selectors: Vec<(Linear, u32)> = Vec::new();
    for (index, digit) in operands.iter().flat_map(|digits| digits.iter().enumerate()) {
        let width = ty.digit_bits(index);
        match selectors.last_mut().filter(|(_, bits)| 1 << (bits + width) <= BOXES) {
            Some((selector, bits)) => (*selector, *bits) = (digit * (1 << *bits) + selector, *bits + width),
            None => selectors.push((digit.clone(), width)),
        }
    }
    selectors
}

/// Entry `selector` of each run of `len` entries. A constant run costs nothing, equal runs are
/// read once, and short runs share a rotation.
fn pick_from_each(
    builder: &mut Builder,
    selector: &Linear,
    entries: &[Linear],
    len: usize,
    first: FirstLevel,
) -> Vec<Linear> {
    let mut picked: HashMap<&[Linear], Linear> = HashMap::new();
    let mut varying = Vec::new();
    for run in entries.chunks(len) {
        if picked.insert(run, run[0].clone()).is_none() && run.iter().any(|entry| entry != &run[0]) {
            varying.push(run);
        }
    }
    let is_clear = |run: &&[Linear]| run.iter().all(|entry| entry.as_clear().is_some());
    let to_a_rotation = BOXES / len;
    if first == FirstLevel::MultiValue && varying.iter().filter(|run| is_clear(run)).count() > to_a_rotation {
        let steps = builder.rotate(selector, from_fn(|_| Linear::phase(DELTA / 2)), Precision::Fine);
        picked.extend(varying.extract_if(.., |run| is_clear(run)).map(|run| (run, from_steps(&steps, run))));
    }
    for runs in varying.chunks(to_a_rotation) {
        let table = from_fn(|at| runs.get(at / len).map_or_else(Linear::default, |run| run[at % len].clone()));
        let boxes = builder.rotate(selector, table, Precision::Fast);
        picked.extend(runs.iter().copied().zip(boxes.into_iter().step_by(len)));
    }
    entries.chunks(len).map(|run| picked[run].clone()).collect()
}

/// Box `k` of a constant table of ½ is ½ while `selector + k < 16` and −½ from there on. So
/// `½ − box[16 − i]` is 1 where `selector ≥ i`, and a run is a sum of such steps.
fn from_steps(steps: &[Linear], run: &[Linear]) -> Linear {
    (1..run.len()).fold(run[0].clone(), |sum, i| {
        let rise = (run[i].constant() / DELTA) as i64 - (run[i - 1].constant() / DELTA) as i64;
        sum + &(&(Linear::phase(DELTA / 2) - &steps[BOXES - i]) * rise)
    })
}
