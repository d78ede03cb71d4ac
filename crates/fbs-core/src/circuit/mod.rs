//! The graph of primitives that computes one element, with its noise and cost.
//!
//! A circuit runs three ways: on variances as it is built, on clear phases, and on ciphertexts.

mod attempt;
mod builder;
mod clear;
mod cost;
mod extract;
mod finish;
mod linear;
mod schedule;
mod select;

pub(crate) use attempt::Attempt;
pub(crate) use builder::Builder;
pub(crate) use cost::Cost;
pub(crate) use extract::{coefficient, sum_gain};
pub(crate) use linear::{Atom, Linear};

use crate::params::{BOXES, Precision};

pub(crate) type NodeId = usize;

/// Nodes in the order that they are started: depth first from the outputs.
#[derive(Debug)]
pub(crate) struct Circuit {
    pub nodes: Vec<Node>,
    /// For each node, the nodes that it reads.
    pub sources: Vec<Vec<NodeId>>,
    /// For each node, the nodes that read it.
    pub readers: Vec<Vec<NodeId>>,
    pub outputs: Vec<Output>,
    pub cost: Cost,
}

/// One integer that a circuit gives.
#[derive(Debug)]
pub(crate) struct Output {
    pub node: NodeId,
    /// Of its noisiest digit.
    pub variance: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The digits of the integer in this slot of the call.
    Input(usize),
    /// The digits of the encrypted table in this slot, entry by entry. A reader extracts those it needs.
    Table(usize),
    /// A list of digits.
    Combine(Vec<Linear>),
    /// Half of each digit, give or take ½.
    Halve(Vec<Linear>),
    /// A selector, switched to the small key and to the powers of X.
    Switch(Linear),
    /// Sixteen digits as the boxes of an encrypted table.
    Pack(Vec<Linear>),
    /// A table, moved so that box `k` holds entry `selector + k`. Past its end, entries repeat
    /// with the other sign. If it `is_spread`, neighbours of the boxes' coefficients are read too.
    Rotate { selector: NodeId, table: Boxes, precision: Precision, is_spread: bool },
    /// Entry `selector` of a table with a phase for each value of a wide digit.
    Sorted { selector: NodeId, table: Vec<u64> },
    /// A digit's selector for circuit bootstrapping: four times the phase, and multiples of 4.
    CoarseSwitch(Linear),
    /// A GGSW of one bit of the digit that rotated the gadget table.
    Bit { rotation: NodeId, bit: usize },
    /// The digits of the entry that these bits index, the lowest first.
    Mux { bits: Vec<NodeId>, entries: Vec<u64>, digits: usize },
}

impl Node {
    pub fn is_rotation(&self) -> bool {
        matches!(self, Self::Rotate { .. } | Self::Sorted { .. })
    }

    fn sources(&self) -> Vec<NodeId> {
        let mut sources: Vec<NodeId> = match self {
            Self::Input(_) | Self::Table(_) => vec![],
            Self::Combine(values) | Self::Halve(values) | Self::Pack(values) => {
                values.iter().flat_map(Linear::nodes).collect()
            }
            Self::Switch(value) | Self::CoarseSwitch(value) => value.nodes().collect(),
            Self::Rotate { selector, table: Boxes::Clear(_) | Boxes::Gadget, .. } | Self::Sorted { selector, .. } => {
                vec![*selector]
            }
            Self::Bit { rotation, .. } => vec![*rotation],
            Self::Mux { bits, .. } => bits.clone(),
            Self::Rotate { selector, table: Boxes::Packed(table), .. } => vec![*selector, *table],
        };
        sources.sort_unstable();
        sources.dedup();
        sources.shrink_to_fit();
        sources
    }

    /// The sums that it reads, and the nodes that it reads whole.
    fn operands(&mut self) -> (&mut [Linear], Vec<&mut NodeId>) {
        match self {
            Self::Input(_) | Self::Table(_) => (&mut [], vec![]),
            Self::Combine(values) | Self::Halve(values) | Self::Pack(values) => (values, vec![]),
            Self::Switch(value) | Self::CoarseSwitch(value) => (std::slice::from_mut(value), vec![]),
            Self::Rotate { selector, table: Boxes::Packed(table), .. } => (&mut [], vec![selector, table]),
            Self::Rotate { selector: node, .. }
            | Self::Sorted { selector: node, .. }
            | Self::Bit { rotation: node, .. } => (&mut [], vec![node]),
            Self::Mux { bits, .. } => (&mut [], bits.iter_mut().collect()),
        }
    }
}

/// The table of a rotation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Boxes {
    Clear([u64; BOXES]),
    Packed(NodeId),
    /// The interleaved constants of circuit bootstrapping.
    Gadget,
}
