//! Running a circuit on clear phases.

use super::{Boxes, Circuit, Linear, Node};
use crate::params::{BOXES, decode};

impl Circuit {
    /// Gives the phases of each output. `disturb` says what to add to each phase that a node makes.
    pub fn run_clear(&self, inputs: &[Vec<u64>], disturb: &mut dyn FnMut(&Node) -> u64) -> Vec<Vec<u64>> {
        let mut values: Vec<Vec<u64>> = Vec::with_capacity(self.nodes.len());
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
                    values.push(inputs[*operand].clone());
                    continue;
                }
                Node::Combine(list) | Node::Pack(list) => list.iter().map(sum).collect(),
                Node::Halve(list) => list.iter().map(|value| sum(value) >> 1).collect(),
                Node::Switch(value) => vec![sum(value)],
                Node::Rotate { selector, table, .. } => {
                    let table = match table {
                        Boxes::Clear(table) => &table[..],
                        Boxes::Packed(node) => &values[*node],
                    };
                    let first = decode(values[*selector][0]) as usize;
                    let entry = |at: usize| {
                        if (at / BOXES).is_multiple_of(2) {
                            table[at % BOXES]
                        } else {
                            table[at % BOXES].wrapping_neg()
                        }
                    };
                    (first..first + BOXES).map(entry).collect()
                }
            };
            phases.iter_mut().for_each(|phase| *phase = phase.wrapping_add(disturb(node)));
            values.push(phases);
        }
        self.outputs.iter().map(|output| std::mem::take(&mut values[output.node])).collect()
    }
}
