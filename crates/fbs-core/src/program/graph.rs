//! A checked program.

use std::sync::Arc;

use super::{Function, PlanError, within};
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

    /// What can be told at once of whether it can be sent and planned.
    pub(super) fn check_size(&self) -> Result<()> {
        let value_bytes = |&value: &i128| Bounds::only(value).bits().div_ceil(7) as usize;
        let bytes =
            self.nodes.iter().filter_map(Node::constant).flat_map(|values| values.iter().map(value_bytes)).sum();
        if bytes > MAX_CONSTANT_BYTES {
            return Err(PlanError::ConstantsTooLarge { bytes, limit: MAX_CONSTANT_BYTES }.into());
        }
        let digits = |&node: &usize| self.nodes[node].bounds.bits().div_ceil(2) as usize;
        let size = |(function, operands): (Function, &[usize])| match function {
            Function::Slice { .. } | Function::Concat | Function::Cast(_) => 0,
            Function::Mul if self.nodes[operands[1]].constant().is_none() => {
                operands.iter().map(digits).product::<usize>().div_ceil(2)
            }
            _ => operands.iter().map(digits).max().unwrap_or(0),
        };
        within("digits in the steps of a program", self.steps().map(size).sum(), MAX_STEP_DIGITS)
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

/// With the rest of a job's header, they must fit one message of 1 MiB.
const MAX_CONSTANT_BYTES: usize = 900_000;
/// About what the planner's own limit allows, which takes seconds to reach.
const MAX_STEP_DIGITS: usize = 1 << 18;
