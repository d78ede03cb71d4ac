//! Running a circuit on clear phases.

use std::borrow::Cow;

use super::{Boxes, Circuit, Linear, Node, extract::NEIGHBOURS};
use crate::params::{BOX, BOXES, DELTA, decode};

impl Circuit {
    /// Gives the phases of each output, from those in each slot. `disturb` says what to add to each
    /// phase that a node makes.
    pub fn run_clear(&self, slots: &[Cow<[u64]>], disturb: &mut dyn FnMut(&Node) -> u64) -> Vec<Vec<u64>> {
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
                Node::Input(slot) | Node::Table(slot) => {
                    values.push(Cow::Borrowed(&slots[*slot]));
                    continue;
                }
                Node::Combine(list) | Node::Pack(list) => list.iter().map(sum).collect(),
                Node::Halve(list) => list.iter().map(|value| sum(value) >> 1).collect(),
                Node::Switch(value) | Node::CoarseSwitch(value) => vec![sum(value)],
                Node::Sorted { selector, table } => {
                    let unit = (1 << 63) / table.len() as u64;
                    let entry = (values[*selector][0].wrapping_add(unit / 2) / unit) as usize;
                    vec![table.get(entry).copied().unwrap_or_else(|| table[entry - table.len()].wrapping_neg())]
                }
                // A GGSW's noise shows in the CMuxes. Until then the digit and its bits are plain numbers.
                Node::Rotate { selector, table: Boxes::Gadget, .. } => {
                    values.push(vec![values[*selector][0].wrapping_add(2 * DELTA) / (4 * DELTA)].into());
                    continue;
                }
                Node::Bit { rotation, bit } => {
                    let digit = values[*rotation][0];
                    // Past the padding bit, the gadget table has the other sign.
                    values.push(vec![(digit >> bit ^ digit >> 2) & 1].into());
                    continue;
                }
                Node::Mux { bits, entries, digits } => {
                    let index = bits.iter().rev().fold(0, |index, &bit| 2 * index + values[bit][0] as usize);
                    (0..*digits).map(|digit| (entries[index] >> (2 * digit) & 3) * DELTA).collect()
                }
                Node::Rotate { selector, table, is_spread, .. } => {
                    let table = match table {
                        Boxes::Clear(table) => &table[..],
                        Boxes::Packed(node) => &values[*node][..],
                        Boxes::Gadget => unreachable!("it has its own arm"),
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
