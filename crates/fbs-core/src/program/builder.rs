//! Building a program from Rust.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use super::{
    Body, Function, Graph, Kind, MAX_PROGRAM_NODES, MAX_PROGRAM_VECTORS, Method, PlanError, Program, graph::Node,
    within,
};
use crate::{IntType, Result, Shape, bounds::Bounds};

/// Builds a [`Program`], and checks each step as it is added. Equal steps become one, steps on
/// constants are worked out at once, and those that no output needs are dropped.
///
/// ```
/// use fbs_core::{Function, ProgramBuilder};
///
/// let u16 = "u16".parse()?;
/// let mut builder = ProgramBuilder::new();
/// let radii = builder.input(u16, 3)?;
/// let threshold = builder.constant(u16, &[15_000])?;
/// let is_large = builder.apply(Function::Greater, &[radii, threshold])?;
/// let count = builder.apply(Function::Sum, &[is_large])?;
/// assert_eq!((count.ty().to_string(), count.len()), ("u3".into(), 1));
///
/// let program = builder.finish(&[count])?;
/// assert_eq!(program.evaluate(&[u16], &[vec![17_990, 11_420, 20_570]])?, [[2]]);
/// # Ok::<(), fbs_core::Error>(())
/// ```
#[derive(Debug)]
pub struct ProgramBuilder {
    id: u64,
    nodes: Vec<Node>,
    known: HashMap<(Kind, IntType), usize>,
    inputs: usize,
    /// Clear values that were stored or read, and operands that were named.
    values: usize,
}

impl ProgramBuilder {
    /// An empty program.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), nodes: vec![], known: HashMap::new(), inputs: 0, values: 0 }
    }

    /// The next encrypted input.
    pub fn input(&mut self, ty: IntType, len: usize) -> Result<Expr> {
        Shape::new(ty, len, f64::MIN_POSITIVE)?;
        within("inputs of a program", self.inputs + 1, MAX_PROGRAM_VECTORS)?;
        let input = self.add(Node { kind: Kind::Input(self.inputs), ty, len, bounds: Bounds::of(ty) })?;
        self.inputs += 1;
        Ok(input)
    }

    /// Clear values, which the server sees.
    pub fn constant(&mut self, ty: IntType, values: &[i128]) -> Result<Expr> {
        Shape::new(ty, values.len(), f64::MIN_POSITIVE)?;
        self.spend(values.len())?;
        values.iter().try_for_each(|&value| ty.check(value))?;
        self.add(Node { kind: Kind::Constant(values.into()), ty, len: values.len(), bounds: Bounds::of_values(values) })
    }

    /// Fails unless the operands suit the function in number, type and length.
    pub fn apply(&mut self, function: Function, operands: &[Expr]) -> Result<Expr> {
        use Function::*;
        function.check_count(operands.len())?;
        self.spend(operands.len())?;
        let mut ids = self.ids(operands)?;
        let (types, lens): (Vec<_>, Vec<_>) = operands.iter().map(|operand| (operand.ty, operand.len)).unzip();
        let (ty, len) = (function.result_type(&types, &lens)?, function.result_len(&lens)?);
        let is_constant = |&id: &usize| self.nodes[id].constant().is_some();
        if matches!(function, Add | Mul | Equal | NotEqual | And | Or | Xor | Min | Max | Dot) {
            ids.sort_by_key(|id| (is_constant(id), *id));
        }
        let (all_clear, has_weights) = (ids.iter().all(is_constant), is_constant(&ids[ids.len() - 1]));
        let (last, longest) = (types[types.len() - 1], lens.iter().copied().max().unwrap_or(1));
        let exact = if function == Dot && has_weights && lens[0] == lens[1] {
            self.spend(longest)?;
            self.dot_bounds(ids[0], ids[1])
        } else {
            function.bounds(last, longest, &ids.iter().map(|&id| self.nodes[id].bounds).collect::<Vec<_>>())
        };
        if matches!(function, Sum | Dot) && !exact.is_some_and(|exact| exact.fits(ty)) {
            return Err(PlanError::TotalTooWide { operation: function.name(), len: longest, ty: last }.into());
        }
        match function {
            _ if all_clear => {
                // A slice and a lookup read only as much as they give.
                self.spend(if matches!(function, Slice { .. } | Lut) { 0 } else { lens.iter().sum() })?;
                let values: Vec<&[i128]> = ids.iter().filter_map(|&id| Some(&self.nodes[id].constant()?[..])).collect();
                let values: Vec<i128> =
                    function.evaluate(last, &values).into_iter().map(|value| ty.wrap(value)).collect();
                self.constant(ty, &values)
            }
            Cast(_) | Slice { .. } | Concat | Sum if (ty, len) == (last, lens[0]) => Ok(operands[0]),
            Least | Greatest | Sort | SortBy | TopK(_) if longest == 1 => Ok(operands[operands.len() - 1]),
            ArgMin | ArgMax if longest == 1 => self.constant(ty, &[0]),
            Dot if exact.and_then(Bounds::single).is_some() => {
                self.constant(ty, &Vec::from_iter(exact.and_then(Bounds::single)))
            }
            Dot if lens.contains(&1) => {
                let [scalar, vector] = if lens[0] == 1 { [0, 1] } else { [1, 0] }.map(|at| operands[at]);
                let factors = [self.apply(Sum, &[vector])?, scalar];
                let widened = [self.apply(Cast(ty), &factors[..1])?, self.apply(Cast(ty), &factors[1..])?];
                self.apply(Mul, &widened)
            }
            Sum if self.weighted(ids[0]).is_some() => {
                let total = self.apply(Dot, &Vec::from_iter(self.weighted(ids[0]).into_iter().flatten()))?;
                self.apply(Cast(ty), &[total])
            }
            Dot if !has_weights => {
                let widened = [self.apply(Cast(ty), &operands[..1])?, self.apply(Cast(ty), &operands[1..])?];
                let products = self.apply(Mul, &widened)?;
                let total = self.apply(Sum, &[products])?;
                self.apply(Cast(ty), &[total])
            }
            _ => self.add(Node { kind: Kind::Apply(function, ids), ty, len, bounds: Bounds::wrapped(exact, ty) }),
        }
    }

    /// The program that gives these vectors. It needs an input, which says whose key it runs under.
    pub fn finish(self, outputs: &[Expr]) -> Result<Program> {
        let graph = self.graph(outputs)?;
        graph.check_size()?;
        Ok(Program { body: Body::Graph(Arc::new(graph)), method: Method::Auto, is_refreshed: false })
    }

    pub(super) fn graph(self, outputs: &[Expr]) -> Result<Graph> {
        within("outputs of a program", outputs.len(), MAX_PROGRAM_VECTORS)?;
        let outputs = self.ids(outputs)?;
        if self.inputs == 0 || outputs.is_empty() {
            return Err(PlanError::Lacks(if self.inputs == 0 { "encrypted input" } else { "output" }).into());
        }
        let mut is_needed = vec![false; self.nodes.len()];
        outputs.iter().for_each(|&id| is_needed[id] = true);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            match &node.kind {
                Kind::Input(_) => is_needed[id] = true,
                Kind::Apply(_, operands) if is_needed[id] => operands.iter().for_each(|&id| is_needed[id] = true),
                _ => {}
            }
        }
        let (mut nodes, mut new_ids) = (Vec::new(), Vec::new());
        for (mut node, is_needed) in self.nodes.into_iter().zip(is_needed) {
            new_ids.push(nodes.len());
            if let Kind::Apply(_, operands) = &mut node.kind {
                operands.iter_mut().for_each(|id| *id = new_ids[*id]);
            }
            nodes.extend(is_needed.then_some(node));
        }
        Ok(Graph { nodes, outputs: outputs.into_iter().map(|id| new_ids[id]).collect() })
    }

    /// The values of a constant.
    pub(crate) fn values(&self, expr: Expr) -> Option<&[i128]> {
        Some(self.nodes[expr.node].constant()?)
    }

    pub(crate) fn bounds(&self, expr: Expr) -> Bounds {
        self.nodes[expr.node].bounds
    }

    /// Bounds the work on clear values, which no other limit does.
    pub(crate) fn spend(&mut self, values: usize) -> Result<()> {
        self.values += values;
        within("clear values and operands in a program", self.values, MAX_CLEAR_VALUES)
    }

    /// The factors of a product by clear weights that never wraps. Its sum is their dot product.
    fn weighted(&self, id: usize) -> Option<[Expr; 2]> {
        let Kind::Apply(Function::Mul, factors) = &self.nodes[id].kind else { return None };
        let [vector, weights] = [0, 1].map(|at| &self.nodes[factors[at]]);
        let is_exact = weights.constant().is_some() && vector.bounds.times(weights.bounds)?.fits(vector.ty);
        let expr = |node: usize| Expr { builder: self.id, node, ty: vector.ty, len: self.nodes[node].len };
        is_exact.then(|| [expr(factors[0]), expr(factors[1])])
    }

    fn dot_bounds(&self, vector: usize, weights: usize) -> Option<Bounds> {
        let vector = &self.nodes[vector];
        let element = |at: usize| vector.constant().map_or(vector.bounds, |values| Bounds::only(values[at]));
        let add = |sum: Bounds, (at, &weight)| sum.plus(element(at).times(Bounds::only(weight))?);
        self.nodes[weights].constant()?.iter().enumerate().try_fold(Bounds::only(0), add)
    }

    fn ids(&self, exprs: &[Expr]) -> Result<Vec<usize>> {
        exprs
            .iter()
            .map(|expr| if expr.builder == self.id { Ok(expr.node) } else { Err(PlanError::ForeignExpr.into()) })
            .collect()
    }

    fn add(&mut self, node: Node) -> Result<Expr> {
        let (key, ty, len) = ((node.kind.clone(), node.ty), node.ty, node.len);
        if !self.known.contains_key(&key) {
            within("steps and constants in a program", self.nodes.len() + 1, MAX_PROGRAM_NODES)?;
            self.nodes.push(node);
        }
        Ok(Expr { builder: self.id, node: *self.known.entry(key).or_insert(self.nodes.len() - 1), ty, len })
    }
}

impl Default for ProgramBuilder {
    fn default() -> Self {
        Self::new()
    }
}

/// A vector in a [`ProgramBuilder`]. A scalar is a vector of length one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expr {
    builder: u64,
    node: usize,
    ty: IntType,
    len: usize,
}

#[allow(clippy::len_without_is_empty, reason = "no vector is empty")]
impl Expr {
    /// The type of its elements.
    pub fn ty(&self) -> IntType {
        self.ty
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }
}

/// 64 MiB, if all are stored.
const MAX_CLEAR_VALUES: usize = 1 << 22;
