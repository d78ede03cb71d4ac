//! Tables with carry-like logic, by the chaining method (*Revisiting the functional bootstrap*, 3.2;
//! *Chocobo*, Algorithm 2).
//!
//! Fixing some input digits leaves a *residual* table of the output digits that are still open.
//! Equal residuals are one state of an automaton. A link adds the state's code to a weighted sum of
//! the next digits, and one selector gives both the next code and the digits that are now settled.

use std::{collections::HashMap, ops::Range};

use super::{
    DigitTable,
    runs::{Reading, Selector},
};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::{BOXES, Precision},
};

/// A table as an automaton.
pub(crate) struct Chain {
    /// The input digits, in the order that they are read.
    order: Vec<InputDigit>,
    links: Vec<Link>,
}

impl Chain {
    /// A chain for each order of reading in which every link fits a selector: from either end, and
    /// two operands in step or in turn.
    pub fn find(ty: IntType, operands: usize, table: &DigitTable) -> Vec<Self> {
        let digit = |operand: usize, index: usize| InputDigit {
            operand,
            index,
            bits: ty.digit_bits(index),
            shift: operand as u32 * ty.bits() + 2 * index as u32,
        };
        let all = 0..operands * ty.digits();
        let mut orders: Vec<Vec<_>> = vec![all.clone().map(|at| digit(at % operands, at / operands)).collect()];
        if operands > 1 && ty.digits() > 1 {
            orders.push(all.map(|at| digit(at / ty.digits(), at % ty.digits())).collect());
        }
        orders.extend(orders.clone().into_iter().map(|order| order.into_iter().rev().collect()));
        let chain = |order: Vec<InputDigit>| {
            let index =
                |at| order.iter().zip(split(&order, at)).map(|(digit, value)| value << digit.shift).sum::<usize>();
            let whole = (0..table.entries.len()).map(|at| table.entries[index(at)]).collect();
            let links = links(&order, 0, &[whole], &(0..table.digits).collect::<Vec<_>>())?;
            Some(Self { order, links })
        };
        orders.into_iter().filter_map(chain).collect()
    }

    /// The digits of the operands' entry.
    pub fn build(&self, builder: &mut Builder, operands: &[Vec<Linear>], reading: Reading) -> Vec<Linear> {
        let mut output = vec![Linear::default(); self.links.iter().map(|link| link.settled.len()).sum()];
        let mut code = Linear::default();
        for (at, link) in self.links.iter().enumerate() {
            let read = |digit: &InputDigit| (operands[digit.operand][digit.index].clone(), digit.bits);
            let digits: Vec<_> = self.order[link.reads.clone()].iter().map(read).collect();
            let selector = match link.mix {
                Mix::Join if link.codes.len() == 1 => Selector::joining(&digits),
                Mix::Join => Selector::opaque(Selector::joining(&digits).value + &code, link.boxes.len()),
                Mix::Sum => Selector::opaque(code + &digits[0].0 + &digits[1].0, link.boxes.len()),
                Mix::Difference => {
                    let lifted = code + &Linear::digit((1 << digits[1].1) - 1);
                    Selector::opaque(lifted + &digits[0].0 - &digits[1].0, link.boxes.len())
                }
            };
            // The table holds the next code at its full size, so no output is scaled.
            let next_code = |state: usize| self.links.get(at + 1).map_or(0, |next| next.codes[state] as u64);
            let run = |digit: Option<&usize>| {
                let entry = |cell: &Cell| digit.map_or(next_code(cell.next), |digit| cell.settled >> (2 * digit) & 3);
                link.boxes.iter().map(|cell| Linear::digit(entry(cell))).collect()
            };
            let runs = link.settled.iter().map(Some).chain([None]).map(run);
            let mut picked = selector.pick(builder, runs, reading, Precision::Fast);
            code = picked.pop().expect("the last run is the code's");
            link.settled.iter().zip(picked).for_each(|(&digit, value)| output[digit] = value);
        }
        output
    }
}

#[derive(Clone, Copy)]
struct InputDigit {
    operand: usize,
    index: usize,
    bits: u32,
    /// Its place in the table's index.
    shift: u32,
}

struct Link {
    reads: Range<usize>,
    mix: Mix,
    /// What each state adds to the selector.
    codes: Vec<usize>,
    boxes: Vec<Cell>,
    /// The output digits that no later input changes.
    settled: Vec<usize>,
}

/// How a link's digits make one number.
#[derive(Clone, Copy, PartialEq)]
enum Mix {
    Join,
    Sum,
    Difference,
}

/// What follows from a state and a value of the link's digits.
#[derive(Clone, Copy, PartialEq)]
struct Cell {
    settled: u64,
    next: usize,
}

/// Links for the digits from `first` on, each as wide as it can be. A state is its residual table,
/// indexed in the order of reading, of the output digits that are `open`.
fn links(order: &[InputDigit], first: usize, states: &[Vec<u64>], open: &[usize]) -> Option<Vec<Link>> {
    if first == order.len() {
        return Some(vec![]);
    }
    (first + 1..=order.len()).rev().find_map(|end| {
        let digits = &order[first..end];
        let values = Some(1 << digits.iter().map(|digit| digit.bits).sum::<u32>()).filter(|&values| values <= BOXES)?;
        let varying = |state: &Vec<u64>| state.iter().zip(&state[values..]).fold(0, |bits, (a, b)| bits | a ^ b);
        let varying = states.iter().map(varying).fold(0, |all, bits| all | bits);
        let (settled, open): (Vec<usize>, Vec<usize>) = open.iter().partition(|&digit| varying >> (2 * digit) & 3 == 0);
        let open_bits = open.iter().fold(0, |bits, digit| bits | 3 << (2 * digit));

        let mut residuals: HashMap<Vec<u64>, usize> = HashMap::new();
        let mut cell = |state: &[u64], value: usize| {
            let (residual, count) =
                (state[value..].iter().step_by(values).map(|entry| entry & open_bits), residuals.len());
            Cell { settled: state[value] & !open_bits, next: *residuals.entry(residual.collect()).or_insert(count) }
        };
        let rows: Vec<Vec<Cell>> =
            states.iter().map(|state| (0..values).map(|value| cell(state, value)).collect()).collect();
        let mixes = [Mix::Join, Mix::Sum, Mix::Difference].into_iter().take(if digits.len() == 2 { 3 } else { 1 });
        let layouts = mixes.filter_map(|mix| Some((mix, lay_out(&rows, digits, mix)?)));
        let (mix, (codes, boxes)) = layouts.min_by_key(|(_, (_, boxes))| boxes.len())?;

        let mut next_states = vec![vec![]; residuals.len()];
        residuals.into_iter().for_each(|(residual, state)| next_states[state] = residual);
        let mut rest = links(order, end, &next_states, &open)?;
        rest.insert(0, Link { reads: first..end, mix, codes, boxes, settled });
        Some(rest)
    })
}

/// Gives each state the least code at which its row agrees with the boxes that are taken.
fn lay_out(rows: &[Vec<Cell>], digits: &[InputDigit], mix: Mix) -> Option<(Vec<usize>, Vec<Cell>)> {
    let place = |value: usize| {
        let parts: Vec<usize> = split(digits, value).collect();
        match mix {
            Mix::Join => value,
            Mix::Sum => parts[0] + parts[1],
            Mix::Difference => parts[0] + (1 << digits[1].bits) - 1 - parts[1],
        }
    };
    let (mut codes, mut boxes) = (Vec::new(), [None; BOXES]);
    for row in rows {
        let with_row = |code: usize| {
            let mut boxes = boxes;
            for (value, &cell) in row.iter().enumerate() {
                (*boxes.get_mut(code + place(value))?.get_or_insert(cell) == cell).then_some(())?;
            }
            Some((code, boxes))
        };
        let (code, filled) = (0..BOXES).find_map(with_row)?;
        codes.push(code);
        boxes = filled;
    }
    // A row has no gaps, and one that overlaps nothing starts where the others end.
    Some((codes, boxes.into_iter().flatten().collect()))
}

/// The values of these digits in a number that joins them, the first lowest.
fn split(digits: &[InputDigit], joined: usize) -> impl Iterator<Item = usize> {
    digits.iter().scan(joined, |rest, digit| {
        let value = *rest % (1 << digit.bits);
        *rest >>= digit.bits;
        Some(value)
    })
}
