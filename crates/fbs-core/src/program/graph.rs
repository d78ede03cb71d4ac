//! A checked program.

use std::sync::Arc;

use super::{Function, PlanError};
use crate::{IntType, Result, Shape, bounds::Bounds};

/// Its inputs, and what its outputs need. Each node comes after those that it reads.
#[derive(Debug, PartialEq)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub outputs: Vec<usize>,
}

impl Graph {
    /// Each applied function, with its operands.
    pub fn steps(&self) -> impl Iterator<Item = (Function, &[usize])> {
        self.nodes.iter().filter_map(|node| match &node.kind {
            Kind::Apply(function, operands) => Some((*function, &operands[..])),
            _ => None,
        })
    }

    pub(super) fn definitions(&self) -> Vec<Definition<'_>> {
        self.nodes.iter().map(Node::definition).collect()
    }

    pub(super) fn check_inputs(&self, inputs: &[Shape]) -> Result<()> {
        let declared = || self.nodes.iter().filter(|node| matches!(node.kind, Kind::Input(_)));
        if declared().count() != inputs.len() {
            return Err(PlanError::InputCount { expected: declared().count(), found: inputs.len() }.into());
        }
        for (index, (node, shape)) in declared().zip(inputs).enumerate() {
            let (expected, found) = ((node.ty, node.len), (shape.ty(), shape.len()));
            if expected != found {
                return Err(PlanError::InputMismatch { index, expected, found }.into());
            }
        }
        Ok(())
    }

    pub(super) fn evaluate(&self, inputs: &[Vec<i128>]) -> Vec<Vec<i128>> {
        let mut values: Vec<Vec<i128>> = Vec::new();
        for node in &self.nodes {
            values.push(match &node.kind {
                Kind::Input(index) => inputs[*index].clone(),
                Kind::Constant(values) => values.to_vec(),
                Kind::Apply(function, operands) => {
                    let last = self.nodes[operands[operands.len() - 1]].ty;
                    let operands: Vec<&[i128]> = operands.iter().map(|&operand| &values[operand][..]).collect();
                    function.evaluate(last, &operands).into_iter().map(|value| node.ty.wrap(value)).collect()
                }
            });
        }
        self.outputs.iter().map(|&node| values[node].clone()).collect()
    }
}

/// A vector.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub kind: Kind,
    pub ty: IntType,
    pub len: usize,
    /// Of all its elements.
    pub bounds: Bounds,
}

impl Node {
    pub fn constant(&self) -> Option<&Arc<[i128]>> {
        match &self.kind {
            Kind::Constant(values) => Some(values),
            _ => None,
        }
    }

    fn definition(&self) -> Definition<'_> {
        match &self.kind {
            Kind::Input(_) => Definition::Input { ty: self.ty, len: self.len },
            Kind::Constant(values) => Definition::Constant { ty: self.ty, values },
            Kind::Apply(function, operands) => Definition::Apply { function: *function, operands },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Input(usize),
    Constant(Arc<[i128]>),
    /// A dot product's first operand is encrypted and its second is a constant of the same length.
    Apply(Function, Vec<usize>),
}

/// One vector of a program, as a call of [`ProgramBuilder`](super::ProgramBuilder) would define it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Definition<'a> {
    /// The next input.
    Input { ty: IntType, len: usize },
    /// Clear values.
    Constant { ty: IntType, values: &'a [i128] },
    /// A function of earlier vectors, by their positions.
    Apply { function: Function, operands: &'a [usize] },
}
