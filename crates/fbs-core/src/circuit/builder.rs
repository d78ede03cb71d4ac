//! Building a circuit, and running it on variances on the way.

use std::{array::from_fn, collections::HashMap, hash::BuildHasher};

use super::{
    Boxes, Circuit, Cost, Linear, Node, NodeId, Output, Schedule,
    extract::{NEIGHBOURS, Scalable, coefficient, sum_gain, with_less_margin},
};
use crate::{
    noise::{Noise, log2_sum},
    params::{BOXES, Precision},
};

/// Adds each distinct node once, so rotations by one selector share its key switch.
pub(crate) struct Builder {
    noise: Noise,
    nodes: Vec<Node>,
    /// For each node, a bound for each of its digits or boxes.
    variances: Vec<Vec<f64>>,
    /// Nodes by their hash, as a second copy of a wide tree would double its memory.
    known: HashMap<u64, Vec<NodeId>>,
}

impl Builder {
    /// Gives the digits of each input, from their count and variance.
    pub fn new(noise: Noise, inputs: impl Iterator<Item = (usize, f64)>) -> (Self, Vec<Vec<Linear>>) {
        let mut builder = Self { noise, nodes: vec![], variances: vec![], known: HashMap::new() };
        let input = |(operand, (digits, variance))| builder.add_list(Node::Input(operand), vec![variance; digits]);
        let inputs = inputs.enumerate().map(input).collect();
        (builder, inputs)
    }

    /// The node of the job's encrypted table, each of whose digits has this variance.
    pub fn table(&mut self, variance: f64) -> NodeId {
        self.add(Node::Table, vec![variance])
    }

    pub fn noise(&self) -> &Noise {
        &self.noise
    }

    /// Deviations add. Two nodes may carry the very same noise (a file given twice, a value and
    /// its maximum with another), and nothing in a ciphertext says so. Only the coefficients of one
    /// rotation of a clear table have a known covariance.
    pub fn variance(&self, value: &Linear) -> f64 {
        let deviation = |terms: &[(super::Atom, i64)]| {
            let node = terms[0].0.node;
            let variances = &self.variances[node];
            match self.nodes[node] {
                Node::Rotate { table: Boxes::Clear(_), .. } => {
                    let terms = terms.iter().map(|&(atom, weight)| coefficient(atom.index, weight));
                    (variances[0] * sum_gain(terms.collect())).sqrt()
                }
                Node::Table => terms.iter().map(|(_, weight)| weight.abs() as f64 * variances[0].sqrt()).sum(),
                _ => terms.iter().map(|&(atom, weight)| weight.abs() as f64 * variances[atom.index].sqrt()).sum(),
            }
        };
        value.terms().chunk_by(|a, b| a.0.node == b.0.node).map(deviation).sum::<f64>().powi(2)
    }

    /// Box `k` of the result is `table[selector + k]`, negated once for each 16 of that index.
    /// The table is packed unless all of it is clear.
    pub fn rotate(&mut self, selector: &Linear, table: [Linear; BOXES], precision: Precision) -> Vec<Linear> {
        let selector = self.add(Node::Switch(selector.clone()), vec![self.variance(selector)]);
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

    /// Gives `x` where the selector's phase is 0 and `y` where it is ½. With `both`, the other
    /// one follows.
    ///
    /// The rotation keeps or negates `h = (x − y)/2`, and adding `h` again leaves `x − y` or 0.
    /// The operands' noise is kept or cancelled with their values, so an output has the larger
    /// of their variances, plus a constant.
    pub fn select(
        &mut self,
        selector: &Linear,
        x: &[Linear],
        y: &[Linear],
        precision: Precision,
        both: bool,
    ) -> Vec<Vec<Linear>> {
        let mut kept = Vec::new();
        for (x, y) in x.chunks(BOXES).zip(y.chunks(BOXES)) {
            let differences: Vec<Linear> = x.iter().zip(y).map(|(x, y)| x.clone() - y).collect();
            let variances = differences.iter().map(|difference| self.variance(difference) / 4.0).collect();
            let halves = self.add_list(Node::Halve(differences), variances);
            // Digits that lie far apart take fewer automorphisms to pack.
            let stride = BOXES / halves.len().next_power_of_two();
            let mut table: [Linear; BOXES] = Default::default();
            table.iter_mut().step_by(stride).zip(&halves).for_each(|(entry, half)| *entry = half.clone());
            let signed = self.rotate(selector, table, precision).into_iter().step_by(stride);
            kept.extend(signed.zip(&halves).map(|(signed, half)| signed + half));
        }
        let added = self.noise.table + self.noise.rotation(precision);
        let variances: Vec<f64> =
            x.iter().zip(y).map(|(x, y)| self.variance(x).max(self.variance(y)) + added).collect();
        let settle = |(base, sign): (&[Linear], i64)| {
            let digits = base.iter().zip(&kept).map(|(base, kept)| kept * sign + base);
            self.add_list(Node::Combine(digits.collect()), variances.clone())
        };
        [(y, 1), (x, -1)].into_iter().take(1 + usize::from(both)).map(settle).collect()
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

    /// `None` if a selector is too noisy, or if an output would be as the next job's selector.
    pub fn finish(mut self, outputs: Vec<Vec<Linear>>) -> Option<Circuit> {
        let mut output = |digits: Vec<Linear>| {
            let variance = self.greatest_variance(&digits);
            // Outputs that happen to be equal still each need a node.
            self.nodes.push(Node::Combine(digits));
            Output { node: self.nodes.len() - 1, variance }
        };
        let outputs: Vec<Output> = outputs.into_iter().map(&mut output).collect();
        if outputs.iter().any(|output| output.variance + self.noise.result > self.noise.limit) {
            return None;
        }
        // Room for the rounding of square roots, so that a digit at the limit can be refreshed.
        let limit = self.noise.limit * (1.0 + 1e-12);
        let mut log2_failure = f64::NEG_INFINITY;
        for node in &self.nodes {
            let variance = match *node {
                Node::Rotate { selector, is_spread: true, .. } => {
                    with_less_margin(&self.noise, self.variances[selector][0])
                }
                Node::Rotate { selector, .. } | Node::Sorted { selector, .. } => self.variances[selector][0],
                _ => continue,
            };
            if variance > limit {
                return None;
            }
            log2_failure = log2_sum(log2_failure, self.noise.log2_rotation_failure(variance));
        }
        let sources: Vec<_> = self.nodes.iter().map(Node::sources).collect();
        let mut readers = vec![vec![]; sources.len()];
        for (node, sources) in sources.iter().enumerate() {
            sources.iter().for_each(|&source| readers[source].push(node));
        }
        let inputs = self.nodes.iter().take_while(|node| matches!(node, Node::Input(_))).count();
        let cost = Cost::new(&self.noise, &self.nodes, &sources, log2_failure);
        let schedule = Schedule::new(&sources, &readers);
        Some(Circuit { nodes: self.nodes, sources, readers, inputs, outputs, cost, schedule })
    }

    fn add_list(&mut self, node: Node, variances: Vec<f64>) -> Vec<Linear> {
        let len = variances.len();
        let node = self.add(node, variances);
        (0..len).map(|index| Linear::atom(node, index)).collect()
    }

    fn add(&mut self, node: Node, variances: Vec<f64>) -> NodeId {
        let alike = self.known.entry(self.known.hasher().hash_one(&node)).or_default();
        if let Some(&known) = alike.iter().find(|&&known| self.nodes[known] == node) {
            return known;
        }
        alike.push(self.nodes.len());
        self.nodes.push(node);
        self.variances.push(variances);
        self.nodes.len() - 1
    }
}
