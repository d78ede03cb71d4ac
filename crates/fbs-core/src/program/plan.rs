use std::collections::HashMap;

use super::{
    Method, Operation, Program,
    gate::{Gate, Room},
    network::Network,
};
use crate::{
    FormatError, Params, PlanError, Result, Shape,
    circuit::{Circuit, Node},
    methods::FirstLevel,
    noise::{Noise, log2_failure, log2_sum},
    params::{DELTA, decode},
};

/// A program made concrete for its operands' shapes: a few circuits, and the calls that replay them.
#[derive(Debug)]
pub struct Plan {
    params: &'static Params,
    method: Method,
    inputs: Vec<Shape>,
    output: Shape,
    circuits: Vec<Circuit>,
    calls: Calls,
    /// How often each circuit is called.
    uses: Vec<usize>,
}

impl Plan {
    /// Plans for `workers` idle threads. Where the job cannot keep them all busy, it gets a
    /// shallower circuit with more rotations, if that ends sooner.
    pub fn new(program: &Program, inputs: &[Shape], params: &'static Params, workers: usize) -> Result<Self> {
        let (out_type, out_len) = program.output_types(inputs)?[0];
        let (method, noise, workers) = (program.picked_method()?, Noise::of(params), workers.max(1));
        let variances: Vec<f64> = inputs.iter().map(Shape::variance).collect();
        if let Some(&variance) = variances.iter().find(|&&variance| variance > noise.limit) {
            return Err(PlanError::TooNoisy { variance, limit: noise.limit }.into());
        }

        let element_wise = |gate: Gate| {
            let circuit = gate.circuit(inputs[0].ty(), &variances, noise, Room { copies: out_len, workers });
            (circuit.outputs[0].variance, vec![circuit], Calls::ElementWise)
        };
        let listed = |network: Network| (network.variance, network.circuits, Calls::Listed(network.calls));
        let (variance, circuits, calls) = match program.operation() {
            Operation::Sort => listed(Network::sort(inputs[0], noise, workers)),
            Operation::Max if inputs.len() == 1 => listed(Network::maximum(inputs[0], noise, workers)),
            Operation::Max => element_wise(Gate::Max { both: false, is_last: true }),
            Operation::Compare => element_wise(Gate::Compare),
            Operation::Relu => element_wise(Gate::Relu),
            Operation::Add => element_wise(Gate::Add),
            Operation::Lut(table) if method == Method::Tree => element_wise(Gate::Lookup(table, FirstLevel::Plain)),
            Operation::Lut(table) => element_wise(Gate::Lookup(table, FirstLevel::MultiValue)),
        };

        let mut uses = vec![0; circuits.len()];
        match &calls {
            Calls::ElementWise => uses[0] = out_len,
            Calls::Listed(calls) => calls.iter().for_each(|call| uses[call.circuit] += 1),
        }
        let output = Shape::new(out_type, out_len, variance + noise.result)?;
        Ok(Self { params, method, inputs: inputs.to_vec(), output, circuits, calls, uses })
    }

    /// Every blind rotation, refreshes included.
    pub fn rotations(&self) -> u64 {
        self.used().map(|(circuit, uses)| (circuit.cost.rotations() * uses) as u64).sum()
    }

    /// The estimated cost, in fast rotations.
    pub fn work(&self) -> f64 {
        self.used().map(|(circuit, uses)| circuit.cost.work * uses as f64).sum()
    }

    /// log2 of a bound on the chance of a wrong result: the sum over all rotations and all
    /// decrypted digits.
    pub fn log2_failure(&self) -> f64 {
        let digits = self.output.len() * self.output.ty().digits();
        let decryption = log2_failure(self.output.variance()) + (digits as f64).log2();
        self.used().map(|(circuit, uses)| circuit.cost.log2_failure + (uses as f64).log2()).fold(decryption, log2_sum)
    }

    /// The method that was picked.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The shape of each result.
    pub fn outputs(&self) -> &[Shape] {
        std::slice::from_ref(&self.output)
    }

    /// Runs the planned circuits on clear values.
    pub fn run_clear(&self, inputs: &[Vec<i128>]) -> Result<Vec<Vec<i128>>> {
        let ty = self.output.ty();
        let value = |(index, phases): (usize, Vec<u64>)| {
            ty.join(phases.into_iter().map(decode)).ok_or(FormatError::NotDigits { index, ty })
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
        let ty = self.inputs[0].ty();
        inputs.iter().flatten().try_for_each(|&value| ty.check(value))?;

        let mut written = HashMap::new();
        for call in (0..self.call_count()).map(|index| self.call(index)) {
            let circuit = self.circuit(call.circuit);
            let read = |place: &Place| match *place {
                Place::Input { operand, index } => {
                    let value = inputs[usize::from(operand)][index as usize];
                    (0..ty.digits())
                        .map(|digit| {
                            (ty.digit(value, digit) * DELTA).wrapping_add(disturb(&Node::Input(operand.into())))
                        })
                        .collect()
                }
                _ => written.remove(place).expect("calls are in an order of evaluation"),
            };
            let operands: Vec<Vec<u64>> = call.reads[..circuit.inputs].iter().map(read).collect();
            written.extend(call.writes.into_iter().zip(circuit.run_clear(&operands, disturb)));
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
        &self.circuits[index]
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
            Calls::ElementWise => Call {
                circuit: 0,
                reads: [0, self.inputs.len() - 1].map(read),
                writes: [Place::Output(index as u32); 2],
            },
            Calls::Listed(calls) => calls[index],
        }
    }

    fn used(&self) -> impl Iterator<Item = (&Circuit, usize)> {
        self.circuits.iter().zip(self.uses.iter().copied())
    }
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
