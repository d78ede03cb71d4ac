//! What a circuit costs. The unit of work is one fast rotation in a batch, with its key switch.

use super::{Node, NodeId, builder::Entry, extract::with_less_margin, schedule::held};
use crate::{
    noise::{Noise, log2_sum},
    params::{N, Precision},
};

#[derive(Debug)]
pub(crate) struct Cost {
    pub work: f64,
    pub log2_failure: f64,
    /// The most digits' worth of values that wait for a reader at one time.
    pub held: usize,
    /// The count and the work of the rotations that wait for 0, 1, 2, … earlier ones in a row.
    levels: Vec<(usize, f64)>,
}

impl Cost {
    /// Of the nodes in `order`, none of which comes before `first`. `None` if a selector is too noisy.
    pub(super) fn new(noise: &Noise, entries: &[Entry], first: NodeId, order: &[NodeId]) -> Option<Self> {
        let held = held(entries, first, order);
        let mut cost = Self { work: 0.0, log2_failure: f64::NEG_INFINITY, held, levels: vec![] };
        let mut depths = vec![0; entries.len() - first];
        for &id in order {
            let Entry { node, sources, .. } = &entries[id];
            let depth =
                sources.iter().filter_map(|source| source.checked_sub(first)).map(|at| depths[at]).max().unwrap_or(0);
            depths[id - first] = depth + usize::from(node.is_rotation());
            cost.work += node.work(noise);
            let variance = match *node {
                Node::Rotate { selector, is_spread: true, .. } => {
                    with_less_margin(noise, entries[selector].variances[0])
                }
                Node::Rotate { selector, .. } | Node::Sorted { selector, .. } => entries[selector].variances[0],
                _ => continue,
            };
            // Room for the rounding of square roots, so that a digit at the limit can be refreshed.
            if variance > noise.limit * (1.0 + 1e-12) {
                return None;
            }
            cost.log2_failure = log2_sum(cost.log2_failure, noise.log2_rotation_failure(variance));
            cost.levels.resize(cost.levels.len().max(depth + 1), (0, 0.0));
            cost.levels[depth] = (cost.levels[depth].0 + 1, cost.levels[depth].1 + node.work(noise));
        }
        Some(cost)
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

impl Node {
    /// Per digit or term, a linear node is a pass over 16 KiB.
    pub fn work(&self, noise: &Noise) -> f64 {
        match self {
            Self::Input(_) => 0.01,
            Self::Table(_) => 0.0,
            Self::Combine(values) | Self::Halve(values) => 0.003 * values.len() as f64,
            Self::Switch(_) | Self::CoarseSwitch(_) => 0.05,
            Self::Pack(_) => 0.08,
            Self::Rotate { precision: Precision::Fast, .. } => 0.95,
            Self::Rotate { precision: Precision::Fine, .. } => 0.25 + 0.35 * noise.fine_digits as f64,
            // A slice for each 16 entries, of which a step updates two thirds.
            Self::Sorted { table, .. } => table.len() as f64 / 16.0 * 1.7,
            Self::Bit { .. } => 0.35,
            Self::Mux { bits, entries, digits } => 0.008 * (bits.len() + entries.len() * digits / N) as f64,
        }
    }
}

/// What a batch waits for its keys to come from memory, whatever its size.
const BATCH_OVERHEAD: f64 = 0.5;
