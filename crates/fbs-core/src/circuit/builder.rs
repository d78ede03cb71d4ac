//! Building a circuit, and running it on variances on the way.

use std::{array::from_fn, collections::HashMap, hash::BuildHasher};

use super::{
    Atom, Boxes, Linear, Node, NodeId,
    extract::{NEIGHBOURS, Scalable, coefficient, sum_gain, with_less_margin},
};
use crate::{
    noise::Noise,
    params::{BOXES, Precision, decode},
};

/// Adds each distinct node once, so rotations by one selector share its key switch.
pub(crate) struct Builder {
    pub(super) noise: Noise,
    pub(super) entries: Vec<Entry>,
    /// Nodes by their hash, as a second copy of a wide tree would double its memory. An id may be stale.
    pub(super) known: HashMap<u64, NodeId>,
    /// What new nodes are charged to.
    pub step: usize,
    /// A measure of the time and memory that building has taken, in units of about 128 bytes.
    pub effort: usize,
}

pub(super) struct Entry {
    pub node: Node,
    pub hash: u64,
    pub sources: Vec<NodeId>,
    /// A bound for each of its digits or boxes.
    pub variances: Vec<f64>,
    pub step: usize,
    /// A rotation by 0 or ½, whose boxes stay in their places.
    pub is_select: bool,
}

impl Builder {
    pub fn new(noise: Noise) -> Self {
        Self { noise, entries: vec![], known: HashMap::new(), step: 0, effort: 0 }
    }

    /// The digits of the integer in a slot.
    pub fn input(&mut self, slot: usize, digits: usize, variance: f64) -> Vec<Linear> {
        self.add_list(Node::Input(slot), vec![variance; digits])
    }

    /// The node of the encrypted table in a slot, each of whose digits has this variance.
    pub fn table(&mut self, slot: usize, variance: f64) -> NodeId {
        self.add(Node::Table(slot), vec![variance])
    }

    pub fn noise(&self) -> &Noise {
        &self.noise
    }

    /// Deviations add. Two nodes may carry the very same noise (a file given twice, a value and
    /// its maximum with another), and nothing in a ciphertext says so. Only the coefficients of one
    /// rotation of a clear table have a known covariance.
    pub fn variance(&self, value: &Linear) -> f64 {
        let deviation = |terms: &[(Atom, i64)]| {
            let Entry { node, variances, .. } = &self.entries[terms[0].0.node];
            match node {
                Node::Rotate { table: Boxes::Clear(_), .. } => {
                    let terms = terms.iter().map(|&(atom, weight)| coefficient(atom.index, weight));
                    (variances[0] * sum_gain(terms.collect())).sqrt()
                }
                Node::Table(_) => terms.iter().map(|(_, weight)| weight.abs() as f64 * variances[0].sqrt()).sum(),
                _ => terms.iter().map(|&(atom, weight)| weight.abs() as f64 * variances[atom.index].sqrt()).sum(),
            }
        };
        value.terms().chunk_by(|a, b| a.0.node == b.0.node).map(deviation).sum::<f64>().powi(2)
    }

    /// Box `k` of the result is `table[selector + k]`, negated once for each 16 of that index.
    /// The table is packed unless all of it is clear.
    pub fn rotate(&mut self, selector: &Linear, table: [Linear; BOXES], precision: Precision) -> Vec<Linear> {
        if let Some(first) = selector.as_clear().map(|phase| decode(phase) as usize) {
            let entry = |at: usize| &table[at % BOXES] * if (at / BOXES).is_multiple_of(2) { 1 } else { -1 };
            return (first..first + BOXES).map(entry).collect();
        }
        let selector = self.add(Node::Switch(selector.clone()), vec![self.variance(selector)]);
        self.rotate_by(selector, table, precision)
    }

    pub(super) fn rotate_by(&mut self, selector: NodeId, table: [Linear; BOXES], precision: Precision) -> Vec<Linear> {
        let (table, variance) = if table.iter().all(|entry| entry.as_clear().is_some()) {
            (Boxes::Clear(table.map(|entry| entry.constant())), 0.0)
        } else {
            let variance = self.greatest_variance(&table) + self.noise.table;
            (Boxes::Packed(self.add(Node::Pack(table.into()), vec![variance; BOXES])), variance)
        };
        self.add_list(
            Node::Rotate { selector, table, precision, is_spread: false },
            vec![variance + self.noise.rotation(precision); BOXES],
        )
    }

    /// A rotation of a clear table, for sums of its boxes. If some weight `is_steep`, above 1, they
    /// use the multi-value extract, unless the selector has no margin to spare.
    pub fn rotate_to_scale(
        &mut self,
        selector: &Linear,
        table: [u64; BOXES],
        precision: Precision,
        is_steep: bool,
    ) -> Scalable {
        let variance = self.variance(selector);
        let is_spread = is_steep && with_less_margin(&self.noise, variance) <= self.noise.limit;
        let selector = self.add(Node::Switch(selector.clone()), vec![variance]);
        let rotation = Node::Rotate { selector, table: Boxes::Clear(table), precision, is_spread };
        let node = self.add(rotation, vec![self.noise.rotation(precision); BOXES]);
        Scalable { node, copies: if is_spread { NEIGHBOURS.len() } else { 1 } }
    }

    /// `table(selector)` for a selector from 0 to 15, and `−table(selector + 16)` below 0.
    pub fn bootstrap(&mut self, selector: &Linear, table: impl Fn(u64) -> u64, precision: Precision) -> Linear {
        self.rotate(selector, from_fn(|entry| Linear::phase(table(entry as u64))), precision).swap_remove(0)
    }

    /// `factor · digit`, for a digit from 0 to 15, with a variance of at most `most` or one rotation's.
    ///
    /// Where multiplying is too noisy, the rotation that made the digit is repeated on a scaled table.
    /// That shares its key switch, and replaces it if nothing else reads the digit.
    pub fn scaled(&mut self, digit: &Linear, factor: i64, most: f64) -> Linear {
        let product = digit * factor;
        let variance = self.variance(digit);
        if variance * (factor * factor) as f64 <= most {
            return product;
        }
        let first = digit.terms()[0].0.node;
        match self.entries[first].node {
            Node::Rotate { selector, table: Boxes::Clear(table), precision, is_spread }
                if digit.nodes().all(|node| node == first) && variance <= most =>
            {
                let table = Boxes::Clear(table.map(|phase| phase.wrapping_mul(factor as u64)));
                let node = self
                    .add(Node::Rotate { selector, table, precision, is_spread }, self.entries[first].variances.clone());
                let terms = digit.terms().iter().map(|&(atom, weight)| (Atom { node, ..atom }, weight));
                Linear::of_distinct(terms) + &Linear::phase(product.constant())
            }
            _ => self.bootstrap(
                digit,
                |digit| Linear::digit(digit).constant().wrapping_mul(factor as u64),
                Precision::Fast,
            ),
        }
    }

    /// `table[selector]`, by one sorted bootstrap.
    pub fn sorted(&mut self, selector: &Linear, table: Vec<u64>) -> Linear {
        let selector = self.add(Node::Switch(selector.clone()), vec![self.variance(selector)]);
        Linear::atom(self.add(Node::Sorted { selector, table }, vec![self.noise.rotation(Precision::Fast)]), 0)
    }

    /// The `digits` digits of an entry, by circuit bootstrapping and a CMux tree. `index` has each digit
    /// of the entry's index, the lowest first, with its count of bits.
    pub fn multiplex<'a>(
        &mut self,
        index: impl Iterator<Item = (&'a Linear, u32)>,
        entries: &[u64],
        digits: usize,
    ) -> Vec<Linear> {
        let mut bits = Vec::new();
        for (digit, count) in index {
            // Its boxes and its modulus switch's steps are four times as wide. In an ordinary box it would fail like this.
            let equivalent = self.variance(digit) + self.noise.coarse_switch / 16.0 - self.noise.switch;
            let selector = self.add(Node::CoarseSwitch(digit * 4), vec![equivalent]);
            let rotation =
                Node::Rotate { selector, table: Boxes::Gadget, precision: Precision::Fine, is_spread: false };
            let rotation = self.add(rotation, vec![]);
            bits.extend((0..count as usize).map(|bit| self.add(Node::Bit { rotation, bit }, vec![])));
        }
        self.add_list(Node::Mux { bits, entries: entries.to_vec(), digits }, vec![self.noise.multiplexed(); digits])
    }

    pub fn greatest_variance(&self, values: &[Linear]) -> f64 {
        values.iter().map(|value| self.variance(value)).fold(0.0, f64::max)
    }

    pub(super) fn add_list(&mut self, node: Node, variances: Vec<f64>) -> Vec<Linear> {
        let len = variances.len();
        let node = self.add(node, variances);
        (0..len).map(|index| Linear::atom(node, index)).collect()
    }

    fn add(&mut self, node: Node, variances: Vec<f64>) -> NodeId {
        let hash = self.known.hasher().hash_one(&node);
        match self.known.get(&hash) {
            Some(&known) if self.entries.get(known).is_some_and(|entry| entry.node == node) => known,
            _ => self.push(node, hash, variances),
        }
    }

    pub(super) fn push(&mut self, mut node: Node, hash: u64, variances: Vec<f64>) -> NodeId {
        self.effort += 4 + node.operands().0.iter().map(|value| 1 + value.terms().len()).sum::<usize>() / 4;
        self.known.insert(hash, self.entries.len());
        self.entries.push(Entry { sources: node.sources(), node, hash, variances, step: self.step, is_select: false });
        self.entries.len() - 1
    }
}
