//! The select, and the pass that fills its boxes.

use std::collections::{BTreeMap, HashMap};

use super::{Atom, Boxes, Builder, Linear, Node, NodeId};
use crate::params::{BOXES, Precision};

impl Builder {
    /// Gives the first of each pair where the selector's phase is 0, and the second where it is ½.
    ///
    /// The rotation keeps or negates `h = (x − y)/2`, and adding `h` again leaves `x − y` or 0.
    /// The operands' noise is kept or cancelled with their values, so an output has the larger
    /// of their variances, plus a constant. A pair and its reverse share a box.
    pub fn select(&mut self, selector: &Linear, pairs: &[[&Linear; 2]], precision: Precision) -> Vec<Linear> {
        if let Some(phase) = selector.as_clear() {
            return pairs.iter().map(|pair| pair[usize::from(phase != 0)].clone()).collect();
        }
        let open = || pairs.iter().filter(|[x, y]| x != y);
        let (differences, places) = distinct(open().map(|&[x, y]| x.max(y).clone() - x.min(y)));
        let kept: Vec<Linear> =
            differences.chunks(BOXES).flat_map(|some| self.keep(selector, some, precision)).collect();
        let added = self.noise.table + self.noise.rotation(precision);
        let variances = open().map(|[x, y]| self.variance(x).max(self.variance(y)) + added).collect();
        let digits = open().zip(places).map(|([x, y], at)| &kept[at] * if x > y { 1 } else { -1 } + y);
        let mut digits = self.add_list(Node::Combine(digits.collect()), variances).into_iter();
        let chosen = |&[x, y]: &[&Linear; 2]| if x == y { Some(x.clone()) } else { digits.next() };
        pairs.iter().filter_map(chosen).collect()
    }

    /// Each value where the selector's phase is 0, and 0 where it is ½.
    fn keep(&mut self, selector: &Linear, values: &[Linear], precision: Precision) -> Vec<Linear> {
        let encrypted: Vec<Linear> = values.iter().filter(|value| value.as_clear().is_none()).cloned().collect();
        let variances = encrypted.iter().map(|value| self.variance(value) / 4.0).collect();
        let mut halved = self.add_list(Node::Halve(encrypted), variances).into_iter();
        let half = |value: &Linear| value.as_clear().map(|phase| Linear::phase(phase >> 1)).or_else(|| halved.next());
        let halves: Vec<Linear> = values.iter().filter_map(half).collect();
        let boxes = self.rotate(selector, spread_out(&halves), precision);
        self.entries[boxes[0].terms()[0].0.node].is_select = true;
        boxes.into_iter().step_by(stride(halves.len())).zip(&halves).map(|(signed, half)| signed + half).collect()
    }

    /// Lets selects by one selector share rotations, wherever that saves any. Two with equally many
    /// selects before them cannot depend on each other. Afterwards ids are no order of evaluation.
    pub(super) fn merge_selects(&mut self, order: &[NodeId]) {
        let (mut depths, mut groups) = (vec![0; self.entries.len()], BTreeMap::<_, Vec<NodeId>>::new());
        for &id in order {
            let entry = &self.entries[id];
            depths[id] =
                entry.sources.iter().map(|&source| depths[source]).max().unwrap_or(0) + u32::from(entry.is_select);
            if let (true, &Node::Rotate { selector, .. }) = (entry.is_select, &entry.node) {
                groups.entry((selector, depths[id])).or_default().push(id);
            }
        }
        let moves: HashMap<Atom, Atom> =
            groups.into_iter().flat_map(|((selector, _), group)| self.merge(selector, &group)).collect();
        for &id in order.iter().filter(|_| !moves.is_empty()) {
            let entry = &mut self.entries[id];
            entry
                .node
                .operands()
                .0
                .iter_mut()
                .for_each(|value| value.rename(|atom| *moves.get(&atom).unwrap_or(&atom)));
            entry.sources = entry.node.sources();
        }
    }

    /// Where each box of these rotations goes.
    fn merge(&mut self, selector: NodeId, rotations: &[NodeId]) -> Vec<(Atom, Atom)> {
        let (mut boxes, mut precision) = (Vec::new(), Precision::Fast);
        for &node in rotations {
            let Node::Rotate { table, precision: own, .. } = &self.entries[node].node else { continue };
            let entries = match table {
                Boxes::Clear(phases) => phases.map(Linear::phase).to_vec(),
                &Boxes::Packed(pack) => self.entries[pack].node.clone().operands().0.to_vec(),
                Boxes::Gadget => unreachable!("a select's table is clear or packed"),
            };
            precision = if *own == Precision::Fine { *own } else { precision };
            let used = entries.into_iter().enumerate().filter(|(_, entry)| *entry != Linear::default());
            boxes.extend(used.map(|(index, entry)| (Atom { node, index }, entry)));
        }
        let (halves, places) = distinct(boxes.iter().map(|(_, entry)| entry.clone()));
        if halves.len().div_ceil(BOXES) >= rotations.len() {
            return vec![];
        }
        self.step = self.entries[rotations[0]].step;
        let rotate = |some: &[Linear]| {
            self.rotate_by(selector, spread_out(some), precision)
                .into_iter()
                .step_by(stride(some.len()))
                .take(some.len())
        };
        let new: Vec<Atom> = halves.chunks(BOXES).flat_map(rotate).map(|value| value.terms()[0].0).collect();
        boxes.into_iter().zip(places).map(|((old, _), at)| (old, new[at])).collect()
    }
}

/// Each value once, and where in that list each one went.
fn distinct(values: impl Iterator<Item = Linear>) -> (Vec<Linear>, Vec<usize>) {
    let (mut list, mut known) = (Vec::new(), HashMap::new());
    let place = |value| {
        *known.entry(value).or_insert_with_key(|value: &Linear| {
            list.push(value.clone());
            list.len() - 1
        })
    };
    let places = values.map(place).collect();
    (list, places)
}

/// Digits that lie far apart take fewer automorphisms to pack.
fn spread_out(values: &[Linear]) -> [Linear; BOXES] {
    let mut table: [Linear; BOXES] = Default::default();
    table.iter_mut().step_by(stride(values.len())).zip(values).for_each(|(entry, value)| *entry = value.clone());
    table
}

fn stride(count: usize) -> usize {
    BOXES / count.next_power_of_two()
}
