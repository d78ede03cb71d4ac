//! Running a circuit on clear phases.

use std::borrow::Cow;

use super::{Boxes, Circuit, Linear, Node, extract::NEIGHBOURS};
use crate::params::{BOX, BOXES, DELTA, decode};

impl Circuit {
    /// Gives the phases of each output. `table` stands for an encrypted table, and `disturb` says
    /// what to add to each phase that a node makes.
    pub fn run_clear(
        &self,
        inputs: &[Vec<u64>],
        table: &[u64],
        disturb: &mut dyn FnMut(&Node) -> u64,
    ) -> Vec<Vec<u64>> {
        let mut values: Vec<Cow<[u64]>> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let sum = |value: &Linear| {
                let terms = value
                    .terms()
                    .iter()
                    .map(|&(atom, weight)| values[atom.node][atom.index].wrapping_mul(weight as u64));
                terms.fold(value.constant(), u64::wrapping_add)
            };
            let mut phases: Vec<u64> = match node {
                Node::Input(operand) => {
                    values.push(Cow::Borrowed(&inputs[*operand]));
                    continue;
                }
                Node::Table => {
                    values.push(Cow::Borrowed(table));
                    continue;
                }
                Node::Combine(list) | Node::Pack(list) => list.iter().map(sum).collect(),
                Node::Halve(list) => list.iter().map(|value| sum(value) >> 1).collect(),
                Node::Switch(value) => vec![sum(value)],
                Node::Rotate { selector, table, is_spread, .. } => {
                    let table = match table {
                        Boxes::Clear(table) => &table[..],
                        Boxes::Packed(node) => &values[*node][..],
                    };
                    let entry = |at: usize| {
                        if (at / BOXES).is_multiple_of(2) {
                            table[at % BOXES]
                        } else {
                            table[at % BOXES].wrapping_neg()
                        }
                    };
                    let boxes = |&neighbour: &isize| {
                        let shift = neighbour as i64 * (DELTA / BOX as u64) as i64;
                        let first = decode(values[*selector][0].wrapping_add_signed(shift)) as usize;
                        (first..first + BOXES).map(entry)
                    };
                    NEIGHBOURS[..if *is_spread { NEIGHBOURS.len() } else { 1 }].iter().flat_map(boxes).collect()
                }
            };
            phases.iter_mut().for_each(|phase| *phase = phase.wrapping_add(disturb(node)));
            values.push(phases.into());
        }
        self.outputs.iter().map(|output| std::mem::take(&mut values[output.node]).into_owned()).collect()
    }
}
