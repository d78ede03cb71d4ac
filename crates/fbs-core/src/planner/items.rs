//! What the planner learns from the whole graph: which elements are needed, and what can run together.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ops::Range,
    sync::Arc,
};

use crate::{
    Function, IntType, Result, Shape,
    bounds::Bounds,
    noise::Noise,
    params::Precision,
    program::{Graph, Kind},
};

/// A vector of the program, or the storing of one.
pub(super) struct Item {
    pub op: Op,
    pub operands: Vec<usize>,
    pub ty: IntType,
    pub len: usize,
    pub bounds: Bounds,
    /// The elements that an output depends on, in order.
    pub needed: Vec<Range<usize>>,
    pub readers: Vec<usize>,
    /// How many stages that compute must come before its own.
    level: usize,
}

impl Item {
    pub fn function(&self) -> Option<Function> {
        match self.op {
            Op::Apply(function) => Some(function),
            _ => None,
        }
    }

    pub fn needs(&self, index: usize) -> bool {
        self.needed.iter().any(|range| range.contains(&index))
    }

    /// Whether it reads an operand inside one circuit.
    pub fn is_fused_with(&self, operand: &Self) -> bool {
        self.could_fuse_with(operand) && self.level == operand.level
    }

    fn could_fuse_with(&self, operand: &Self) -> bool {
        let stage = Some(Stage::Fused { len: self.len });
        self.computing_stage() == stage && operand.computing_stage() == stage && operand.function().is_some()
    }

    fn computing_stage(&self) -> Option<Stage> {
        use Function::*;
        let ranking = |is_descending| Some(Stage::Ranking { keys: self.operands[0], is_descending });
        match self.op {
            Op::Input(_) | Op::Constant(_) | Op::Apply(Slice { .. } | Concat) => None,
            Op::Apply(Least | ArgMin | Sort | SortBy) => ranking(false),
            Op::Apply(Greatest | ArgMax | TopK(_)) => ranking(true),
            Op::Apply(_) | Op::Store { .. } => Some(Stage::Fused { len: self.len }),
        }
    }
}

pub(super) enum Op {
    Input(usize),
    Constant(Arc<[i128]>),
    Apply(Function),
    /// Packs its operand into one of the plan's vectors, with no more than this variance before packing.
    Store {
        vector: usize,
        most: f64,
        is_plain_output: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    View(usize),
    Fused { len: usize },
    Ranking { keys: usize, is_descending: bool },
}

/// The items, and the shapes of the inputs and of what they store. Those have no noise yet.
pub(super) fn of(
    graph: &Graph,
    inputs: &[Shape],
    noise: &Noise,
    is_refreshed: bool,
) -> Result<(Vec<Item>, Vec<Shape>)> {
    let mut list = List { items: vec![], vectors: inputs.to_vec() };
    for &output in &graph.outputs {
        list.vectors.push(Shape::new(graph.nodes[output].ty, graph.nodes[output].len, noise.result)?);
    }
    let (mut ids, mut tables) = (Vec::new(), BTreeMap::new());
    for node in &graph.nodes {
        let (op, mut operands) = match &node.kind {
            Kind::Input(at) => (Op::Input(*at), vec![]),
            Kind::Constant(values) => (Op::Constant(values.clone()), vec![]),
            Kind::Apply(function, operands) => (Op::Apply(*function), operands.iter().map(|&at| ids[at]).collect()),
        };
        if let Op::Apply(Function::Lut) = op {
            operands[0] = match tables.entry(operands[0]) {
                Entry::Occupied(table) => *table.get(),
                Entry::Vacant(table) => *table.insert(list.table(operands[0], noise)?),
            };
        }
        ids.push(list.push(op, operands, node.ty, node.len, node.bounds));
    }
    let most =
        if is_refreshed { noise.storable().min(2.0 * noise.rotation(Precision::Fine)) } else { noise.storable() };
    for (at, &output) in graph.outputs.iter().enumerate() {
        let store =
            list.store(ids[output], Op::Store { vector: inputs.len() + at, most, is_plain_output: !is_refreshed });
        list.items[store].needed.push(0..graph.nodes[output].len);
    }
    spread_needs(&mut list.items);
    Ok((list.items, list.vectors))
}

/// Each stage with its items, in an order of evaluation.
pub(super) fn stages(items: &[Item]) -> impl Iterator<Item = (Stage, Vec<usize>)> {
    let mut stages: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (id, item) in items.iter().enumerate().filter(|(_, item)| !item.needed.is_empty()) {
        stages.entry((item.level, item.computing_stage().unwrap_or(Stage::View(id)))).or_default().push(id);
    }
    stages.into_iter().map(|((_, stage), members)| (stage, members))
}

struct List {
    items: Vec<Item>,
    vectors: Vec<Shape>,
}

impl List {
    fn push(&mut self, op: Op, operands: Vec<usize>, ty: IntType, len: usize, bounds: Bounds) -> usize {
        let mut item = Item { op, operands, ty, len, bounds, needed: vec![], readers: vec![], level: 0 };
        let after = |&operand: &usize| {
            let operand = &self.items[operand];
            operand.level + usize::from(operand.computing_stage().is_some() && !item.could_fuse_with(operand))
        };
        item.level = item.operands.iter().map(after).max().unwrap_or(0);
        self.items.push(item);
        self.items.len() - 1
    }

    fn store(&mut self, operand: usize, op: Op) -> usize {
        let Item { ty, len, bounds, .. } = self.items[operand];
        self.push(op, vec![operand], ty, len, bounds)
    }

    /// An encrypted table is read from a packed vector, and each level of its tree adds to its noise.
    fn table(&mut self, table: usize, noise: &Noise) -> Result<usize> {
        let Item { ref op, ty, len, .. } = self.items[table];
        match *op {
            Op::Constant(_) => Ok(table),
            Op::Input(at) if self.vectors[at].variance() <= noise.limit / 2.0 => Ok(table),
            _ => {
                self.vectors.push(Shape::new(ty, len, noise.result)?);
                let (vector, most) = (self.vectors.len() - 1, noise.limit / 2.0 - noise.result);
                Ok(self.store(table, Op::Store { vector, most, is_plain_output: false }))
            }
        }
    }
}

/// From the outputs back.
fn spread_needs(items: &mut [Item]) {
    for id in (0..items.len()).rev() {
        let (operands, [item, ..]) = items.split_at_mut(id) else { continue };
        item.needed = merged(std::mem::take(&mut item.needed));
        let mut offset = 0;
        for (at, &operand) in item.operands.iter().enumerate() {
            let operand = &mut operands[operand];
            let is_element_wise = item.computing_stage() == Some(Stage::Fused { len: operand.len });
            let source = |range: &Range<usize>| match item.function() {
                Some(Function::Slice { start, .. }) => start + range.start..start + range.end,
                Some(Function::Concat) => {
                    range.start.saturating_sub(offset)..range.end.saturating_sub(offset).min(operand.len)
                }
                Some(Function::Lut) if at == 0 => 0..operand.len,
                _ if is_element_wise => range.clone(),
                _ => 0..operand.len,
            };
            let sources: Vec<_> = item.needed.iter().map(source).filter(|range| !range.is_empty()).collect();
            operand.readers.extend((!sources.is_empty()).then_some(id));
            operand.needed.extend(sources);
            if operand.needed.len() > 16 * MAX_RANGES {
                operand.needed = merged(std::mem::take(&mut operand.needed));
            }
            offset += operand.len;
        }
    }
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut merge = |largest_gap: usize| {
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end + largest_gap;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        ranges.len()
    };
    if merge(0) > MAX_RANGES {
        merge(crate::MAX_LEN);
    }
    ranges
}

/// Past this many, all that lies between them counts as needed.
const MAX_RANGES: usize = 64;
