//! What a circuit costs. The unit of work is one fast rotation in a batch, with its key switch.

use super::{Node, NodeId};
use crate::{
    noise::Noise,
    params::{N, Precision},
};

#[derive(Debug)]
pub(crate) struct Cost {
    pub work: f64,
    /// Encrypted tables made from digits.
    pub packs: usize,
    pub log2_failure: f64,
    /// The count and the work of the rotations that wait for 0, 1, 2, … earlier ones in a row.
    levels: Vec<(usize, f64)>,
}

impl Cost {
    pub(super) fn new(noise: &Noise, nodes: &[Node], sources: &[Vec<NodeId>], log2_failure: f64) -> Self {
        let (mut depths, mut levels) = (Vec::new(), Vec::new());
        for (node, sources) in nodes.iter().zip(sources) {
            let mut depth = sources.iter().map(|&source| depths[source]).max().unwrap_or(0);
            if node.is_rotation() {
                levels.resize(levels.len().max(depth + 1), (0, 0.0));
                levels[depth] = (levels[depth].0 + 1, levels[depth].1 + work(noise, node));
                depth += 1;
            }
            depths.push(depth);
        }
        let packs = nodes.iter().filter(|node| matches!(node, Node::Pack(_))).count();
        Self { work: nodes.iter().map(|node| work(noise, node)).sum(), packs, log2_failure, levels }
    }

    pub fn rotations(&self) -> usize {
        self.levels.iter().map(|level| level.0).sum()
    }

    /// The time for `copies` of the circuit, if `workers` share each level evenly.
    pub fn latency(&self, copies: usize, workers: usize) -> f64 {
        let level = |&(count, work): &(usize, f64)| {
            ((count * copies).div_ceil(workers) as f64 + BATCH_OVERHEAD) * work / count as f64
        };
        let rest = self.work - self.levels.iter().map(|level| level.1).sum::<f64>();
        self.levels.iter().map(level).sum::<f64>() + rest * copies as f64 / workers as f64
    }
}

/// Per digit or term, a linear node is a pass over 16 KiB.
fn work(noise: &Noise, node: &Node) -> f64 {
    match node {
        Node::Input(_) => 0.01,
        Node::Table => 0.0,
        Node::Combine(values) | Node::Halve(values) => 0.003 * values.len() as f64,
        Node::Switch(_) | Node::CoarseSwitch(_) => 0.05,
        Node::Pack(_) => 0.08,
        Node::Rotate { precision: Precision::Fast, .. } => 0.95,
        Node::Rotate { precision: Precision::Fine, .. } => 0.25 + 0.35 * noise.fine_digits as f64,
        // A slice for each 16 entries, of which a step updates two thirds.
        Node::Sorted { table, .. } => table.len() as f64 / 16.0 * 1.7,
        Node::Bit { .. } => 0.35,
        Node::Mux { bits, entries, digits } => 0.008 * (bits.len() + entries.len() * digits / N) as f64,
    }
}

/// What a batch waits for its keys to come from memory, whatever its size.
const BATCH_OVERHEAD: f64 = 0.5;
