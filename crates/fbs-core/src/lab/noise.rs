//! Each primitive's variance, measured beside the model's.

use std::sync::Arc;

use super::Keys;
use crate::{
    Backend, Chunk, Evaluator, Execution, IntType, Method, Operation, Plan, Program, Shape, Table,
    ciphertext::Header,
    circuit::sum_gain,
    kernel::{Ring, SortedRotation, Switched, widen_to_boxes, zero_ring},
    noise::Noise,
    params::{BOX, BOXES, Family, N, Precision},
};

/// The mean square error of one primitive.
#[derive(Debug)]
pub struct Measurement {
    /// What was measured.
    pub primitive: &'static str,
    /// Independent runs.
    pub runs: usize,
    /// Errors over all runs. Those of one run may be correlated.
    pub samples: usize,
    /// The mean square error, with the torus as unit.
    pub measured: f64,
    /// The 99.9 % interval of `measured`, from the spread between runs.
    pub interval: [f64; 2],
    /// The model's figure.
    pub predicted: f64,
}

impl Measurement {
    /// Whether the model is neither too hopeful, nor more than twice too careful.
    pub fn agrees(&self) -> bool {
        (self.interval[0]..=2.0 * self.measured).contains(&self.predicted)
    }

    fn new(primitive: &'static str, predicted: f64, runs: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut samples = 0;
        let squares: Vec<f64> =
            runs.inspect(|errors| samples += errors.len()).map(|errors| mean_square(&errors)).collect();
        let (runs, measured) = (squares.len(), squares.iter().sum::<f64>() / squares.len() as f64);
        let spread = mean_square(&squares.iter().map(|square| square / measured - 1.0).collect::<Vec<_>>());
        // Student's t, on the logarithm, as squares are skewed.
        let freedom = (runs - 1) as f64;
        let width = (3.291 + 12.0 / freedom) * (spread / freedom).sqrt();
        Self {
            primitive,
            runs,
            samples,
            measured,
            interval: [-width, width].map(|end| measured * end.exp()),
            predicted,
        }
    }
}

/// Spends about the time of `effort` fast rotations on each primitive, for 16 to 2^14 runs.
pub fn measure_noise(keys: &Keys, backend: Backend, effort: usize) -> Vec<Measurement> {
    let (bench, params) = (Bench { keys, backend }, keys.secret.params());
    let noise = Noise::of(params);
    let runs = |cost: f64| ((effort as f64 / cost) as usize).clamp(16, 1 << 14).next_multiple_of(16);
    let alone = |errors: Vec<f64>| errors.into_iter().map(|error| vec![error]);

    let mut rows = vec![Measurement::new("switch", noise.switch, alone(keys.switch_errors(backend, runs(0.03), 0.0)))];
    let fast = noise.rotation(Precision::Fast);
    if let Family::Sorted(slicing) = params.family {
        let errors = (0..runs(2.0 * slicing.slices as f64)).map(|_| bench.sorted_rotation());
        rows.push(Measurement::new("sorted rotation", fast, errors));
    } else {
        let fine = noise.rotation(Precision::Fine);
        // The steps of a digit that is 0 and 3 by turns.
        let weights: Vec<(usize, i64)> = (1..BOXES).map(|k| (k * BOX, 3 - 6 * (k as i64 % 2))).collect();
        let leaves = |errors: Vec<f64>| {
            (0..BOX).map(|at| weights.iter().map(|&(k, weight)| weight as f64 * errors[at + k]).sum()).collect()
        };
        let (selected, select) = bench.job(Operation::Max, Method::Chaining, 8, 2, runs(3.0));
        rows.extend([
            Measurement::new("fast rotation", fast, bench.rotations(Precision::Fast, runs(1.0))),
            Measurement::new("fine rotation", fine, bench.rotations(Precision::Fine, runs(1.3))),
            Measurement::new(
                "multi-value",
                fine * sum_gain(weights.clone()),
                bench.rotations(Precision::Fine, runs(1.3)).map(leaves),
            ),
            Measurement::new("select", select, selected.into_iter()),
            Measurement::new(
                "packed table",
                noise.table,
                (0..runs(0.3)).map(|_| bench.errors(&widen_to_boxes(&bench.packed()))),
            ),
        ]);
    }
    if params.family == Family::Circuit {
        let entries = (0..1 << 16).map(|_| u16::from_le_bytes(keys.entropy().draw()).into()).collect();
        let table = Table::new(unsigned(16), entries).expect("the entries fit");
        let (looked_up, _) = bench.job(Operation::Lut(table), Method::Circuit, 16, 1, 4 * runs(120.0));
        // The first CMux, by a high bit, reads clear entries: they have no mask to multiply.
        let mean = 8.0 * noise.cmux[0] + 7.0 * noise.cmux[1] + noise.result;
        rows.push(Measurement::new("coarse switch", noise.coarse_switch, alone(bench.coarse_switch(runs(0.03)))));
        rows.push(Measurement::new("16-bit CMux tree", mean, looked_up.into_iter()));
    }
    rows.push(Measurement::new("packed result", noise.result, (0..runs(0.3)).map(|_| bench.result())));
    rows
}

struct Bench<'a> {
    keys: &'a Keys,
    backend: Backend,
}

impl Bench<'_> {
    fn coarse_switch(&self, runs: usize) -> Vec<f64> {
        let error = |_, mask: &[u32], body| {
            let power = self.keys.power(&Switched::coarse(self.keys.secret.params().grouping, mask, body));
            (power as f64 + 2.0 - (2 * BOX) as f64) / (2 * N) as f64
        };
        (0..runs / 16)
            .flat_map(|_| self.keys.expanded.switching.switch_with(self.backend, &self.keys.zeros(), error))
            .collect()
    }

    /// The error of every coefficient of each run.
    fn rotations(&self, precision: Precision, runs: usize) -> impl Iterator<Item = Vec<f64>> {
        (0..runs / 16).flat_map(move |_| {
            let selectors = self.keys.expanded.switching.switch(self.backend, &self.keys.zeros());
            let mut tables = vec![zero_ring(); selectors.len()];
            tables.iter_mut().for_each(|table| table.as_mut()[N..].fill(QUARTER));
            let key = self.keys.expanded.rotation(precision);
            key.rotate(self.backend, &selectors.iter().collect::<Vec<_>>(), &mut tables, &mut Default::default());
            tables.into_iter().map(|table| self.errors(&table))
        })
    }

    fn sorted_rotation(&self) -> Vec<f64> {
        let slicing = self.keys.secret.params().slicing().expect("the set is sorted");
        let selector = self.keys.sorted_selector(self.backend, slicing, 0);
        let rotation = SortedRotation::new(&selector, &[QUARTER], true);
        self.errors(
            &rotation
                .run(self.backend, self.keys.expanded.rotation(Precision::Fast))
                .expect("no other thread has a share"),
        )
    }

    /// The errors of each value's digits after a job on random operands, and the result's stated variance.
    fn job(
        &self,
        operation: Operation,
        method: Method,
        bits: u32,
        operands: usize,
        len: usize,
    ) -> (Vec<Vec<f64>>, f64) {
        let (keys, ty) = (self.keys, unsigned(bits));
        let value = |_| i128::from(ty.pattern(u64::from_le_bytes(keys.entropy().draw()).into()));
        let encrypt =
            |values: Vec<i128>| keys.secret.encrypt_from(ty, &values, &mut keys.entropy()).expect("the values fit");
        let inputs: Vec<_> = (0..operands).map(|_| encrypt((0..len).map(value).collect())).collect();
        let shapes: Vec<Shape> = inputs.iter().map(|input| input.shape()).collect();
        let outputs = Plan::new(&Program::step(operation, method), &shapes, keys.secret.params(), 1)
            .and_then(|plan| Execution::new(Arc::new(plan), keys.expanded.clone(), inputs))
            .and_then(|execution| Evaluator::new(self.backend).finish(execution))
            .expect("the job is sound");
        let mut errors = Vec::new();
        for chunk in outputs[0].chunks() {
            let all = self.errors(&chunk.ring());
            errors.extend(
                (0..chunk.count()).map(|at| chunk.coefficients(chunk.start() + at).map(|at| all[at]).collect()),
            );
        }
        (errors, outputs[0].shape().variance())
    }

    fn result(&self) -> Vec<f64> {
        let (params, key_id) = (self.keys.secret.params(), self.keys.secret.id());
        let shape = Shape::fresh(unsigned(2), BOXES, params).expect("the length is within the limit");
        let chunk = Chunk::packed(Header { params, key_id, shape, start: 0, count: BOXES }, &self.packed());
        self.errors(&chunk.ring()).into_iter().step_by(BOX).collect()
    }

    fn packed(&self) -> Ring {
        self.keys.expanded.packing.pack(self.backend, &self.keys.zeros().iter().map(Some).collect::<Vec<_>>())
    }

    /// How far each coefficient is from the nearest digit.
    fn errors(&self, ring: &Ring) -> Vec<f64> {
        let unit = self.keys.secret.params().encoding().unit();
        let error =
            |phase: &u64| ((phase.wrapping_add(unit / 2) % unit) as i64 - (unit / 2) as i64) as f64 / 2f64.powi(64);
        self.keys.secret.phases(ring).iter().map(error).collect()
    }
}

fn unsigned(bits: u32) -> IntType {
    IntType::new(false, bits).expect("the width is in range")
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64
}

/// Rotating a table of zeros would add no noise.
const QUARTER: u64 = 1 << 62;
