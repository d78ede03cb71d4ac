//! A program made concrete: a few circuits, and the calls that replay them.

mod calls;
mod clear;
mod memory;

use std::sync::Arc;

pub(crate) use calls::{Call, Calls, Place, Store};

use crate::{
    IntType, Method, Params, PlanError, Result, Shape,
    circuit::Circuit,
    noise::{Noise, log2_sum},
};

/// A program made concrete for its inputs' shapes. It knows its cost and its failure bound.
#[derive(Debug)]
pub struct Plan {
    pub(crate) params: &'static Params,
    /// The inputs, the outputs, and then long vectors that are packed until they are read.
    pub(crate) vectors: Vec<Shape>,
    pub(crate) input_count: usize,
    pub(crate) output_count: usize,
    pub(crate) constants: Vec<(IntType, Arc<[i128]>)>,
    pub(crate) circuits: Vec<Built>,
    pub(crate) calls: Calls,
    /// The threads that may share one sorted bootstrap.
    pub(crate) lanes: usize,
}

impl Plan {
    /// Every blind rotation, refreshes included.
    pub fn rotations(&self) -> u64 {
        self.circuits.iter().map(|built| built.circuit.cost.rotations() as u64 * built.uses).sum()
    }

    /// Every packing of digits into an encrypted table.
    pub fn packs(&self) -> u64 {
        self.steps().iter().map(|step| step.packs).sum()
    }

    /// The estimated cost, in fast rotations.
    pub fn work(&self) -> f64 {
        let packed: usize = self.vectors[self.input_count..].iter().map(|shape| self.digits(shape)).sum();
        let circuits: f64 = self.circuits.iter().map(|built| built.circuit.cost.work * built.uses as f64).sum();
        circuits + PACKING_WORK * packed as f64
    }

    /// log2 of a bound on the chance of a wrong result: the sum over all rotations and all
    /// decrypted digits.
    pub fn log2_failure(&self) -> f64 {
        let noise = Noise::of(self.params);
        let decryption = |shape: &Shape| noise.log2_failure(shape.variance()) + (self.digits(shape) as f64).log2();
        let rotations = self.circuits.iter().map(|built| built.circuit.cost.log2_failure + (built.uses as f64).log2());
        self.outputs().iter().map(decryption).chain(rotations).fold(f64::NEG_INFINITY, log2_sum)
    }

    /// The method of the step with the most work.
    pub fn method(&self) -> Method {
        self.steps().into_iter().max_by(|a, b| a.work.total_cmp(&b.work)).map_or(Method::Auto, |step| step.method)
    }

    /// Each kind of step that the job has, in the order of their first calls.
    pub fn steps(&self) -> Vec<StepCost> {
        let mut steps = Vec::new();
        for built in &self.circuits {
            built.steps.iter().for_each(|step| step.add_to(&mut steps, built.uses));
        }
        if steps.len() > 1 {
            steps.retain(|step| step.name != StepCost::COPY || step.rotations > 0);
        }
        steps
    }

    /// The shape of each result.
    pub fn outputs(&self) -> &[Shape] {
        &self.vectors[self.input_count..][..self.output_count]
    }

    pub(crate) fn check_inputs<T>(&self, inputs: &[T], fits: impl Fn(&T, &Shape) -> bool) -> Result<()> {
        let planned = &self.vectors[..self.input_count];
        let is_wrong = |&index: &usize| {
            !inputs.get(index).zip(planned.get(index)).is_some_and(|(input, shape)| fits(input, shape))
        };
        match (0..inputs.len().max(planned.len())).find(is_wrong) {
            Some(index) => Err(PlanError::ShapeMismatch { index }.into()),
            None => Ok(()),
        }
    }

    pub(crate) fn circuit(&self, index: usize) -> &Circuit {
        &self.circuits[index].circuit
    }

    /// The phases of the digits of a value that needs no ciphertext, if that is what the place holds.
    pub(crate) fn clear_phases_at(&self, place: Place) -> Option<Vec<u64>> {
        let (ty, value) = match place.store {
            Store::Constant(at) => (self.constants[at as usize].0, self.constants[at as usize].1[place.index as usize]),
            Store::Counter(ty) => (ty, place.index.into()),
            _ => return None,
        };
        Some(self.params.encoding().phases(ty, value).collect())
    }

    fn digits(&self, shape: &Shape) -> usize {
        shape.len() * self.params.encoding().digits(shape.ty())
    }
}

/// A circuit, and how it came about.
#[derive(Debug)]
pub(crate) struct Built {
    pub circuit: Circuit,
    /// How many places a call reads.
    pub slots: usize,
    /// Of one call.
    pub steps: Vec<StepCost>,
    pub uses: u64,
}

/// One kind of step in a plan, and what all its calls cost together, refreshes included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepCost {
    /// A function's name, `min-max` or `flip-sign` within a sort, or `copy`.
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

impl StepCost {
    /// The step that brings a value into the type and the noise of an output.
    pub(crate) const COPY: &str = "copy";

    pub(crate) fn new(name: &'static str, method: Method) -> Self {
        Self { name, method, calls: 0, rotations: 0, packs: 0, work: 0.0 }
    }

    /// Adds it `times` over to the step of its kind.
    pub(crate) fn add_to(&self, steps: &mut Vec<Self>, times: u64) {
        let at =
            steps.iter().position(|step| (step.name, step.method) == (self.name, self.method)).unwrap_or_else(|| {
                steps.push(Self::new(self.name, self.method));
                steps.len() - 1
            });
        let step = &mut steps[at];
        step.calls += self.calls * times;
        step.rotations += self.rotations * times;
        step.packs += self.packs * times;
        step.work += self.work * times as f64;
    }
}

/// One automorphism, for each digit of a packed vector.
const PACKING_WORK: f64 = 0.005;
