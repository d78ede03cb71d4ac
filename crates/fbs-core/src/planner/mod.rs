//! The planner: from a whole program to circuits and calls.
//!
//! [`items`] finds which elements anything needs and cuts the program into stages. Element-wise
//! steps of one stage are [`fused`] into one circuit, long sums become trees of [`totals`], and
//! steps that rank a vector share a [`network`] of comparators.

mod draft;
mod element;
mod fused;
mod items;
mod network;
mod ranking;
mod recipes;
#[cfg(test)]
mod tests;
mod totals;
mod vector;

use draft::{Draft, Room};
use items::{Item, Op, Stage};
use vector::{Form, Segment, Vector};

use crate::{
    Function, Method, Params, Plan, PlanError, Program, Result, Shape,
    bounds::Bounds,
    noise::Noise,
    plan::{Calls, Place, Store},
    program::{Graph, Kind, within},
};

impl Plan {
    /// Plans for `workers` idle threads. Where the job cannot keep them all busy, it gets a
    /// shallower circuit with more rotations, if that ends sooner.
    pub fn new(program: &Program, inputs: &[Shape], params: &'static Params, workers: usize) -> Result<Self> {
        let (graph, noise, workers) = (program.graph(inputs)?, Noise::of(params), workers.max(1));
        program.method().check_set(&graph, params)?;
        if let Some(variance) = inputs.iter().map(Shape::variance).find(|&variance| variance > noise.limit) {
            return Err(PlanError::TooNoisy { variance, limit: noise.limit }.into());
        }
        let (items, vectors) = items::of(&graph, inputs, &noise, program.is_refreshed())?;
        let plan = Self {
            params,
            vectors,
            input_count: inputs.len(),
            output_count: graph.outputs.len(),
            constants: vec![],
            circuits: vec![],
            calls: Calls::default(),
            lanes: 1,
        };
        let mut planner = Planner {
            items: &items,
            values: vec![Vector::default(); items.len()],
            plan,
            outputs: vec![],
            noise,
            methods: [program.method().apart_from_tables(&graph), program.method()],
            workers,
            effort: 0,
        };
        for (stage, members) in items::stages(&items) {
            match stage {
                Stage::View(item) => planner.view(item)?,
                Stage::Fused { len } => planner.fuse(len, &members)?,
                Stage::Ranking { keys, is_descending } => planner.rank(keys, is_descending, &members)?,
            }
        }
        let mut plan = planner.plan;
        let widest = plan.calls.runs().map(|(_, count)| count).max().unwrap_or(1);
        plan.lanes = params.slicing().map_or(1, |slicing| slicing.slices.min(workers.div_ceil(widest)));
        within("MiB of working memory", (plan.memory_bytes() >> 20) as usize, MAX_WORKING_MIB)?;
        Ok(plan)
    }
}

/// An estimate of the memory that planning this graph takes.
pub(crate) fn estimated_bytes(graph: &Graph) -> u64 {
    let bytes = |(function, operands): (Function, &[usize])| {
        let (first, last) = (&graph.nodes[operands[0]], &graph.nodes[operands[operands.len() - 1]]);
        let digits = first.ty.digits().max(last.ty.digits());
        let layers = |count: usize| (count.ilog2() as usize + 2).pow(2) / 4;
        let circuits = if matches!(last.kind, Kind::Constant(_)) { last.len.min(fused::MAX_SPECIALISED) } else { 1 };
        match function {
            // The widest encrypted table, which takes the most, measures about 165 bytes a digit.
            Function::Lut => first.len * first.ty.digits() * 224,
            Function::Sum | Function::Dot => first.len * 32 + (first.len * digits).min(1 << 14) * 1024,
            Function::Sort | Function::SortBy => first.len * layers(first.len) * 256,
            Function::TopK(count) => first.len * layers(count) * 256,
            Function::Least | Function::Greatest | Function::ArgMin | Function::ArgMax => first.len * 256,
            Function::Mul => circuits * digits * digits * 1024,
            _ => circuits * digits * 1024,
        }
    };
    graph.steps().map(bytes).sum::<usize>().min(MAX_EFFORT * EFFORT_BYTES) as u64
}

struct Planner<'a> {
    items: &'a [Item],
    /// Where each item's elements are, once its stage is planned.
    values: Vec<Vector>,
    plan: Plan,
    /// What each circuit gives.
    outputs: Vec<Vec<Form>>,
    noise: Noise,
    /// For steps without a table, and with one.
    methods: [Method; 2],
    workers: usize,
    effort: usize,
}

impl Planner<'_> {
    /// An item that takes no computing.
    fn view(&mut self, id: usize) -> Result<()> {
        let Item { op, operands, ty, len, bounds, .. } = &self.items[id];
        let whole = |store, form| Vector::from(Segment { start: 0, len: *len, place: Place::start_of(store), form });
        self.values[id] = match op {
            Op::Input(at) => {
                whole(Store::Vector(*at as u32), Form::new(*ty, *bounds, self.plan.vectors[*at].variance()))
            }
            Op::Constant(values) => {
                let ty = bounds.working_type(*ty);
                self.plan.constants.push((ty, values.clone()));
                whole(Store::Constant(self.plan.constants.len() as u32 - 1), Form::new(ty, *bounds, 0.0))
            }
            &Op::Apply(Function::Slice { start, end }) => self.values[operands[0]].slice(start..end),
            _ => {
                self.spend(operands.iter().map(|&operand| self.values[operand].segments().len()).sum())?;
                Vector::joining(operands.iter().map(|&operand| (&self.values[operand], self.items[operand].len)))
            }
        };
        self.spend(self.values[id].segments().len())
    }

    /// What is known of one element. A constant's value is.
    fn exact_form(&self, place: Place, form: Form) -> Form {
        match place.store {
            Store::Constant(at) => {
                form.with_bounds(Bounds::only(self.plan.constants[at as usize].1[place.index as usize]))
            }
            _ => form,
        }
    }

    fn draft(&self, copies: usize) -> Draft {
        Draft::new(self.noise, Room { copies, workers: self.workers })
    }

    /// Gives the circuit's index.
    fn keep(&mut self, draft: Draft, outputs: Vec<crate::methods::Number>) -> Result<usize> {
        self.spend(draft.builder.effort)?;
        let (built, forms) = draft.finish(outputs);
        self.plan.circuits.push(built);
        self.outputs.push(forms);
        Ok(self.outputs.len() - 1)
    }

    fn call(&mut self, circuit: usize, count: usize, reads: &[Place], writes: &[Place]) -> Result<()> {
        self.plan.circuits[circuit].uses += count as u64;
        self.plan.calls.push(circuit, count, reads, writes);
        self.spend(1 + (reads.len() + writes.len()) / 8)
    }

    /// One call, into new registers. Gives the first, which the others follow.
    fn call_once(&mut self, circuit: usize, reads: &[Place]) -> Result<Place> {
        let count = self.outputs[circuit].len();
        let first = self.plan.calls.new_registers(count);
        let writes: Vec<Place> = (0..count).map(|at| first.advanced(at)).collect();
        self.call(circuit, 1, reads, &writes).map(|()| first)
    }

    fn spend(&mut self, effort: usize) -> Result<()> {
        self.effort += effort;
        self.check_effort(0)
    }

    fn check_effort(&self, pending: usize) -> Result<()> {
        if self.effort + pending > MAX_EFFORT {
            return Err(PlanError::PlanTooLarge { limit: (MAX_EFFORT * EFFORT_BYTES) >> 20 }.into());
        }
        Ok(())
    }
}

/// Planning counts what it allocates, in these units, which bounds its time as well.
const EFFORT_BYTES: usize = 128;
const MAX_EFFORT: usize = 6 << 20;
const MAX_WORKING_MIB: usize = 8192;
