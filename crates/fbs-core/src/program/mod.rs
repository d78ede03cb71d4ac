//! What a job computes: typed functions of vectors, and their meaning on clear values.

mod builder;
mod error;
mod function;
mod graph;
mod meaning;
mod method;
mod operation;

use std::sync::Arc;

pub use builder::{Expr, ProgramBuilder};
pub use error::PlanError;
pub use function::Function;
pub use graph::Definition;
pub(crate) use graph::{Graph, Kind};
pub(crate) use method::MAX_GATE_BITS;
pub use method::Method;
pub use operation::{Operation, Table};

use crate::{IntType, Result, Shape};

/// The most values in one sort, and the most that `top_k` gives.
pub const MAX_SORT_LEN: usize = 4096;
/// The most input bits of a table, over all its operands.
pub const MAX_TABLE_BITS: u32 = 16;
/// The most values among which one step finds the greatest, the least or the top few.
pub const MAX_REDUCED_LEN: usize = 1 << 20;
/// The most inputs, constants and applied functions in a program.
pub const MAX_PROGRAM_NODES: usize = 1 << 14;
/// The most inputs of a program, and the most outputs.
pub const MAX_PROGRAM_VECTORS: usize = 1024;

/// What a job computes: a named operation, or a graph from a [`ProgramBuilder`] or from [`Program::parse`].
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    body: Body,
    method: Method,
    is_refreshed: bool,
}

impl Program {
    /// A program of one named operation, for operands of any type and length.
    pub fn step(operation: Operation, method: Method) -> Self {
        Self { body: Body::Step(operation), method, is_refreshed: false }
    }

    /// The same by another method. If the program reads tables, the method is for them alone.
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The same with outputs as clean as a fine rotation leaves them, which tfhe-rs needs. That takes
    /// one more rotation for each digit that is not so clean already.
    pub fn refreshed(self) -> Self {
        Self { is_refreshed: true, ..self }
    }

    /// Its operation, if it is a named one.
    pub fn operation(&self) -> Option<&Operation> {
        match &self.body {
            Body::Step(operation) => Some(operation),
            Body::Graph(_) => None,
        }
    }

    /// Unless it is a named operation: its vectors, each after those that it reads, and which of them it gives.
    pub fn definitions(&self) -> Option<(Vec<Definition<'_>>, &[usize])> {
        match &self.body {
            Body::Step(_) => None,
            Body::Graph(graph) => Some((graph.definitions(), &graph.outputs)),
        }
    }

    /// The method that was asked for.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Whether it is [`Self::refreshed`].
    pub fn is_refreshed(&self) -> bool {
        self.is_refreshed
    }

    /// A name from a closed set, fit for a metric's label: its operation's, or `eval`.
    pub fn name(&self) -> &'static str {
        self.operation().map_or("eval", Operation::name)
    }

    /// The type and length of each output. This is cheap, and makes every check on the inputs
    /// but those of their noise, of a table's structure and of the plan's size.
    pub fn output_types(&self, inputs: &[Shape]) -> Result<Vec<(IntType, usize)>> {
        let graph = self.graph(inputs)?;
        Ok(graph.outputs.iter().map(|&node| (graph.nodes[node].ty, graph.nodes[node].len)).collect())
    }

    /// What it gives, by plain integer arithmetic: no circuit has a part in it.
    pub fn evaluate(&self, types: &[IntType], inputs: &[Vec<i128>]) -> Result<Vec<Vec<i128>>> {
        let shape = |(&ty, values): (&IntType, &Vec<i128>)| {
            values.iter().try_for_each(|&value| ty.check(value))?;
            Shape::new(ty, values.len(), f64::MIN_POSITIVE)
        };
        Ok(self.graph(&types.iter().zip(inputs).map(shape).collect::<Result<Vec<_>>>()?)?.evaluate(inputs))
    }

    /// An estimate of the memory that planning takes, or 0 for inputs that it refuses.
    pub fn planning_bytes(&self, inputs: &[Shape]) -> u64 {
        self.graph(inputs).map_or(0, |graph| crate::planner::estimated_bytes(&graph))
    }

    /// Checked against the inputs and the method.
    pub(crate) fn graph(&self, inputs: &[Shape]) -> Result<Arc<Graph>> {
        let graph = match &self.body {
            Body::Step(operation) => Arc::new(operation.graph(inputs)?),
            Body::Graph(graph) => graph.check_inputs(inputs).map(|()| graph.clone())?,
        };
        self.method.check(&graph)?;
        Ok(graph)
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Body {
    Step(Operation),
    Graph(Arc<Graph>),
}

pub(crate) fn within(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(PlanError::TooLarge { what, found, limit }.into());
    }
    Ok(())
}
