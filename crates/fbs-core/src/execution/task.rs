//! The units of work that pass between an execution and the threads.

use std::sync::Arc;

use crate::{
    Chunk, Ciphertext, Plan,
    ciphertext::Header,
    circuit::{Node, NodeId},
    kernel::{GadgetKey, Lwe, Ring, SortedRotation, SortedSelector, Switched},
    params::Precision,
    plan::Call,
};

/// A kind of task. Tasks of one class under one key can run as a batch, whichever job they are from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(u8);

impl Class {
    pub(super) const COUNT: usize = 5;
    pub(super) const LIGHT: Self = Self(0);
    pub(super) const SWITCH: Self = Self(1);
    pub(super) const FAST: Self = Self(2);
    pub(super) const FINE: Self = Self(3);
    /// Long tasks that gain nothing from a batch.
    pub(super) const LONE: Self = Self(4);

    /// The most tasks worth running together: more would leave the cache.
    pub fn batch_limit(self) -> usize {
        if self == Self::LONE { 1 } else { 16 }
    }

    /// Whether its tasks take far less time than a rotation, as a rule.
    pub fn is_cheap(self) -> bool {
        self == Self::LIGHT || self == Self::SWITCH
    }

    pub(super) fn of(node: &Node) -> Self {
        match node {
            Node::Switch(_) | Node::CoarseSwitch(_) => Self::SWITCH,
            Node::Sorted { .. } | Node::Bit { .. } | Node::Mux { .. } => Self::LONE,
            Node::Rotate { precision: Precision::Fast, .. } => Self::FAST,
            Node::Rotate { precision: Precision::Fine, .. } => Self::FINE,
            _ => Self::LIGHT,
        }
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}

/// Ready work, which owns all that it reads but the key.
pub struct Task(pub(super) Work);

impl Task {
    pub(super) fn node_work(&self) -> Option<&NodeWork> {
        match &self.0 {
            Work::Node(work) => Some(work),
            _ => None,
        }
    }
}

/// What a task made.
pub struct Done(pub(super) Outcome);

pub(super) enum Work {
    /// Extracts the digits of one input value.
    Load {
        call: Call,
        node: NodeId,
        chunk: Chunk,
        element: usize,
    },
    /// Makes noiseless digits of a clear value.
    Embed {
        call: Call,
        node: NodeId,
        phases: Vec<u64>,
    },
    Node(NodeWork),
    /// One thread's share of a sorted bootstrap: whatever is left when it starts.
    Share {
        call: Call,
        node: NodeId,
        rotation: Arc<SortedRotation>,
    },
    /// Packs values into a chunk of one of the plan's vectors.
    Seal {
        vector: u32,
        header: Header,
        values: Vec<Arc<Value>>,
    },
}

pub(super) struct NodeWork {
    pub call: Call,
    pub plan: Arc<Plan>,
    pub circuit: usize,
    pub node: NodeId,
    /// In the order of the circuit's list of this node's sources.
    pub sources: Vec<Arc<Value>>,
}

impl NodeWork {
    pub fn node(&self) -> &Node {
        &self.plan.circuit(self.circuit).nodes[self.node]
    }

    pub fn source(&self, node: NodeId) -> &Value {
        &self.sources[self.plan.circuit(self.circuit).sources[self.node].partition_point(|&source| source < node)]
    }

    pub fn done(&self, value: Value) -> Done {
        Done(Outcome::Node { call: self.call, node: self.node, value })
    }
}

pub(super) enum Outcome {
    Node {
        call: Call,
        node: NodeId,
        value: Value,
    },
    Chunk {
        vector: u32,
        chunk: Chunk,
    },
    /// Another thread has the node's value.
    Shared,
}

/// What a node holds.
pub(super) enum Value {
    Digits(Vec<Lwe>),
    Selector(Switched),
    SortedSelector(SortedSelector),
    Bit(GadgetKey),
    Table(Ring),
    /// An encrypted table, in its chunks.
    Stored(Ciphertext),
}

impl Value {
    pub fn digits(&self) -> &[Lwe] {
        let Self::Digits(digits) = self else { unreachable!("the builder reads digits only from lists") };
        digits
    }

    pub fn selector(&self) -> &Switched {
        let Self::Selector(selector) = self else { unreachable!("the builder rotates only by a switch") };
        selector
    }

    pub fn sorted_selector(&self) -> &SortedSelector {
        let Self::SortedSelector(selector) = self else { unreachable!("a sorted set has only such selectors") };
        selector
    }

    pub fn bit(&self) -> &GadgetKey {
        let Self::Bit(bit) = self else { unreachable!("the builder multiplexes only by bits") };
        bit
    }

    pub fn table(&self) -> &Ring {
        let Self::Table(table) = self else { unreachable!("the builder reads tables only from packs and rotations") };
        table
    }
}
