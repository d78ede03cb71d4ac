//! The units of work that pass between an execution and the threads.

use std::sync::Arc;

use crate::{
    Chunk, Ciphertext, Plan,
    ciphertext::Header,
    circuit::{Node, NodeId},
    kernel::{Lwe, Ring, Switched},
    params::Precision,
};

/// A kind of task. Tasks of one class under one key can run as a batch, whichever job they are from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(u8);

impl Class {
    pub(super) const COUNT: usize = 4;
    pub(super) const LIGHT: Self = Self(0);
    pub(super) const SWITCH: Self = Self(1);
    pub(super) const FAST: Self = Self(2);
    pub(super) const FINE: Self = Self(3);

    /// The most tasks worth running together: more would leave the cache.
    pub fn batch_limit(self) -> usize {
        16
    }

    pub(super) fn of(node: &Node) -> Self {
        match node {
            Node::Switch(_) => Self::SWITCH,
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
        call: usize,
        node: NodeId,
        chunk: Chunk,
        element: usize,
    },
    Node(NodeWork),
    /// Packs output values into a chunk.
    Seal {
        header: Header,
        values: Vec<Arc<Value>>,
    },
}

pub(super) struct NodeWork {
    pub call: usize,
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
    Node { call: usize, node: NodeId, value: Value },
    Chunk(Chunk),
}

/// What a node holds.
pub(super) enum Value {
    Digits(Vec<Lwe>),
    Selector(Switched),
    Table(Ring),
    /// An encrypted table, as it was sent.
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

    pub fn table(&self) -> &Ring {
        let Self::Table(table) = self else { unreachable!("the builder rotates only a pack") };
        table
    }
}
