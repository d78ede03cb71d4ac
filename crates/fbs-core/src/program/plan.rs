use std::collections::HashMap;

use super::{
    Method, Operation, Program,
    gate::{Built, Gate, Room},
    network::Network,
};
use crate::{
    FormatError, IntType, Params, PlanError, Result, Shape,
    circuit::{Circuit, Node},
    noise::{Noise, log2_sum},
};

/// A program made concrete for its operands' shapes: a few circuits, and the calls that replay them.
#[derive(Debug)]
pub struct Plan {
    params: &'static Params,
    inputs: Vec<Shape>,
    /// How many of the inputs are operands. One more is an encrypted table.
    operands: usize,
    output: Shape,
    circuits: Vec<Built>,
    calls: Calls,
    /// How often each circuit is called.
    uses: Vec<usize>,
    /// The threads that may share one sorted bootstrap.
    lanes: usize,
}

impl Plan {
    /// Plans for `workers` idle threads. Where the job cannot keep them all busy, it gets a
    /// shallower circuit with more rotations, if that ends sooner.
    pub fn new(program: &Program, inputs: &[Shape], params: &'static Params, workers: usize) -> Result<Self> {
        let (out_type, out_len) = program.output_types(inputs)?[0];
        program.check_set(inputs, params)?;
        let (method, noise, workers) = (program.method(), Noise::of(params), workers.max(1));
        let operands = program.operands(inputs).len();
        let variances: Vec<f64> = inputs.iter().map(Shape::variance).collect();
        for (index, &variance) in variances.iter().enumerate() {
            if variance > noise.limit {
                return Err(PlanError::TooNoisy { variance, limit: noise.limit }.into());
            }
            // A table is not refreshed, and each level of the tree adds to its noise.
            if index >= operands && variance > noise.limit / 2.0 {
                return Err(PlanError::NoisyTable.into());
            }
        }

        let element_wise = |gate: Gate| -> Result<_> {
            let built =
                gate.circuit(method, inputs[0].ty(), &variances[..operands], noise, Room { copies: out_len, workers });
            let built = built.ok_or_else(|| match method {
                Method::Chaining => program.refusal("the table has no carry-like structure", Method::TreeMv),
                _ => program.refusal("its repeated sub-tables would be past the limit of memory", Method::TreeMv),
            })?;
            Ok((built.circuit.outputs[0].variance, vec![built], Calls::ElementWise))
        };
        let listed = |network: Network| (network.variance, network.circuits, Calls::Listed(network.calls));
        let (variance, circuits, calls) = match program.operation() {
            Operation::Sort => listed(Network::sort(method, inputs[0], noise, workers)),
            Operation::Max if inputs.len() == 1 => listed(Network::maximum(method, inputs[0], noise, workers)),
            Operation::Max => element_wise(Gate::Max { both: false, is_last: true })?,
            Operation::Compare => element_wise(Gate::Compare)?,
            Operation::Relu => element_wise(Gate::Relu)?,
            Operation::Add => element_wise(Gate::Add)?,
            Operation::Lut(table) => element_wise(Gate::Lookup(table))?,
            Operation::EncryptedLut => element_wise(Gate::EncryptedLookup(inputs[operands]))?,
        };

        let mut uses = vec![0; circuits.len()];
        match &calls {
            Calls::ElementWise => uses[0] = out_len,
            Calls::Listed(calls) => calls.iter().for_each(|call| uses[call.circuit] += 1),
        }
        let output = Shape::new(out_type, out_len, variance + noise.result)?;
        let lanes = params.slicing().map_or(1, |slicing| slicing.slices.min(workers.div_ceil(out_len)));
        Ok(Self { params, inputs: inputs.to_vec(), operands, output, circuits, calls, uses, lanes })
    }

    /// Every blind rotation, refreshes included.
    pub fn rotations(&self) -> u64 {
        self.used().map(|(circuit, uses)| (circuit.cost.rotations() * uses) as u64).sum()
    }

    /// Every packing of digits into an encrypted table.
    pub fn packs(&self) -> u64 {
        self.used().map(|(circuit, uses)| (circuit.cost.packs * uses) as u64).sum()
    }

    /// The estimated cost, in fast rotations.
    pub fn work(&self) -> f64 {
        self.used().map(|(circuit, uses)| circuit.cost.work * uses as f64).sum()
    }

    /// log2 of a bound on the chance of a wrong result: the sum over all rotations and all
    /// decrypted digits.
    pub fn log2_failure(&self) -> f64 {
        let digits = self.output.len() * self.params.encoding().digits(self.output.ty());
        let decryption = Noise::of(self.params).log2_failure(self.output.variance()) + (digits as f64).log2();
        self.used().map(|(circuit, uses)| circuit.cost.log2_failure + (uses as f64).log2()).fold(decryption, log2_sum)
    }

    /// The method of the step with the most work.
    pub fn method(&self) -> Method {
        self.steps().into_iter().max_by(|a, b| a.work.total_cmp(&b.work)).map_or(Method::Auto, |step| step.method)
    }

    /// Each kind of step that the job has, in the order of their first calls.
    pub fn steps(&self) -> Vec<StepCost> {
        let mut steps: Vec<StepCost> = Vec::new();
        for (&Built { name, method, ref circuit }, &uses) in self.circuits.iter().zip(&self.uses) {
            let at = steps.iter().position(|step| (step.name, step.method) == (name, method)).unwrap_or_else(|| {
                steps.push(StepCost { name, method, calls: 0, rotations: 0, packs: 0, work: 0.0 });
                steps.len() - 1
            });
            let step = &mut steps[at];
            step.calls += uses as u64;
            step.rotations += (circuit.cost.rotations() * uses) as u64;
            step.packs += (circuit.cost.packs * uses) as u64;
            step.work += circuit.cost.work * uses as f64;
        }
        steps
    }

    /// The shape of each result.
    pub fn outputs(&self) -> &[Shape] {
        std::slice::from_ref(&self.output)
    }

    /// Runs the planned circuits on clear values.
    pub fn run_clear(&self, inputs: &[Vec<i128>]) -> Result<Vec<Vec<i128>>> {
        let ty = self.output.ty();
        let value = |(index, phases): (usize, Vec<u64>)| {
            self.params.encoding().value(ty, phases.into_iter()).ok_or(FormatError::NotDigits { index, ty })
        };
        let phases = self.clear_phases(inputs, &mut |_| 0)?;
        Ok(vec![phases.into_iter().enumerate().map(value).collect::<Result<_, _>>()?])
    }

    /// The phases of each output value's digits.
    pub(crate) fn clear_phases(
        &self,
        inputs: &[Vec<i128>],
        disturb: &mut dyn FnMut(&Node) -> u64,
    ) -> Result<Vec<Vec<u64>>> {
        self.check_inputs(inputs, |values, shape| values.len() == shape.len())?;
        for (values, shape) in inputs.iter().zip(&self.inputs) {
            values.iter().try_for_each(|&value| shape.ty().check(value))?;
        }
        let table = self.table().map(|at| self.disturbed(self.inputs[at].ty(), &inputs[at], &Node::Table, disturb));
        let (ty, table) = (self.inputs[0].ty(), table.unwrap_or_default());

        let mut written = HashMap::new();
        for call in (0..self.call_count()).map(|index| self.call(index)) {
            let circuit = self.circuit(call.circuit);
            let read = |place: &Place| match *place {
                Place::Input { operand, index } => {
                    let value = inputs[usize::from(operand)][index as usize];
                    self.disturbed(ty, &[value], &Node::Input(operand.into()), disturb)
                }
                _ => written.remove(place).expect("calls are in an order of evaluation"),
            };
            let operands: Vec<Vec<u64>> = call.reads[..circuit.inputs].iter().map(read).collect();
            written.extend(call.writes.into_iter().zip(circuit.run_clear(&operands, &table, disturb)));
        }
        Ok((0..self.output.len() as u32).filter_map(|index| written.remove(&Place::Output(index))).collect())
    }

    pub(crate) fn check_inputs<T>(&self, inputs: &[T], fits: impl Fn(&T, &Shape) -> bool) -> Result<()> {
        let is_wrong = |&index: &usize| {
            !inputs.get(index).zip(self.inputs.get(index)).is_some_and(|(input, shape)| fits(input, shape))
        };
        match (0..inputs.len().max(self.inputs.len())).find(is_wrong) {
            Some(index) => Err(PlanError::ShapeMismatch { index }.into()),
            None => Ok(()),
        }
    }

    pub(crate) fn params(&self) -> &'static Params {
        self.params
    }

    pub(crate) fn circuit(&self, index: usize) -> &Circuit {
        &self.circuits[index].circuit
    }

    /// Which input is an encrypted table.
    pub(crate) fn table(&self) -> Option<usize> {
        (self.operands < self.inputs.len()).then_some(self.operands)
    }

    pub(crate) fn call_count(&self) -> usize {
        match &self.calls {
            Calls::ElementWise => self.output.len(),
            Calls::Listed(calls) => calls.len(),
        }
    }

    pub(crate) fn call(&self, index: usize) -> Call {
        let read = |operand: usize| Place::Input {
            operand: operand as u8,
            index: (index % self.inputs[operand].len()) as u32,
        };
        match &self.calls {
            Calls::ElementWise => {
                Call { circuit: 0, reads: [0, self.operands - 1].map(read), writes: [Place::Output(index as u32); 2] }
            }
            Calls::Listed(calls) => calls[index],
        }
    }

    pub(crate) fn lanes(&self) -> usize {
        self.lanes
    }

    /// The phases of these values' digits, as they come from `node`.
    fn disturbed(&self, ty: IntType, values: &[i128], node: &Node, disturb: &mut dyn FnMut(&Node) -> u64) -> Vec<u64> {
        let phases = values.iter().flat_map(|&value| self.params.encoding().phases(ty, value));
        phases.map(|phase| phase.wrapping_add(disturb(node))).collect()
    }

    fn used(&self) -> impl Iterator<Item = (&Circuit, usize)> {
        self.circuits.iter().map(|built| &built.circuit).zip(self.uses.iter().copied())
    }
}

/// One kind of step in a plan, and what all its calls cost together, refreshes included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepCost {
    /// An operation's name, or `min-max`, `flip-sign` or `copy` within a sort.
    pub name: &'static str,
    /// The method that was picked for it.
    pub method: Method,
    /// How often it runs.
    pub calls: u64,
    /// Its blind rotations.
    pub rotations: u64,
    /// Its packings of digits into an encrypted table.
    pub packs: u64,
    /// Its estimated cost, in fast rotations.
    pub work: f64,
}

#[derive(Debug)]
enum Calls {
    /// The only circuit, once for each output value.
    ElementWise,
    Listed(Vec<Call>),
}

/// One run of a circuit. It uses as many of the places as it has inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub circuit: usize,
    pub reads: [Place; 2],
    pub writes: [Place; 2],
}

/// Where an integer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Input { operand: u8, index: u32 },
    Register(u32),
    Output(u32),
}
