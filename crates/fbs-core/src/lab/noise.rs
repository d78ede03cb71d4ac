//! Each primitive's variance, measured beside the model's.

use std::array::from_fn;

use super::Keys;
use crate::{
    Backend, Chunk, IntType, Shape,
    ciphertext::Header,
    kernel::{Lwe, Ring, widen_to_boxes, zero_ring},
    noise::Noise,
    params::{BOX, BOXES, DELTA, N, Precision},
};

/// The mean square error of one primitive.
#[derive(Debug)]
pub struct Measurement {
    /// What was measured.
    pub primitive: &'static str,
    /// Independent runs.
    pub runs: usize,
    /// The mean square error, with the torus as unit.
    pub measured: f64,
    /// The standard error of `measured`, from the spread between runs.
    pub standard_error: f64,
    /// The model's bound.
    pub predicted: f64,
}

/// Runs each rotation and packing `runs` times, and the much cheaper switch 64 times as often.
pub fn measure_noise(keys: &Keys, backend: Backend, runs: usize) -> Vec<Measurement> {
    let (bench, noise) = (Bench { keys, backend }, Noise::of(keys.secret.params()));
    let [fast, fine] = [Precision::Fast, Precision::Fine].map(|precision| bench.rotation_errors(precision, runs));
    let box_sums = |weights: [f64; BOXES]| {
        let sum = move |errors: &[f64], at: usize| (0..BOXES).map(|k| weights[k] * errors[at + k * BOX]).sum::<f64>();
        let squares = fine.iter().map(|errors| mean_square((0..BOX).map(|at| sum(errors, at))));
        (squares.collect(), noise.rotation(Precision::Fine) * Noise::box_sum_gain(&weights))
    };
    let squares = |runs: &[Vec<f64>]| runs.iter().map(|errors| mean_square(errors.iter().copied())).collect();
    let rows: [(_, (Vec<f64>, f64)); 7] = [
        ("key and modulus switch", ((0..4 * runs).flat_map(|_| bench.switch_squares()).collect(), noise.switch)),
        ("fast rotation", (squares(&fast), noise.rotation(Precision::Fast))),
        ("fine rotation", (squares(&fine), noise.rotation(Precision::Fine))),
        ("sum of a fine rotation's 16 boxes", box_sums([1.0; BOXES])),
        ("multi-value, worst table", box_sums(from_fn(|k| if k == 0 { 0.0 } else { 3.0 - 6.0 * (k % 2) as f64 }))),
        ("packing a table", ((0..runs).map(|_| bench.table_square()).collect(), noise.table)),
        ("packing a result", ((0..runs).map(|_| bench.result_square()).collect(), noise.result)),
    ];
    let measurement = |(primitive, (squares, predicted)): (_, (Vec<f64>, f64))| {
        let (runs, measured) = (squares.len(), squares.iter().sum::<f64>() / squares.len() as f64);
        let standard_error = (mean_square(squares.iter().map(|square| square - measured)) / (runs - 1) as f64).sqrt();
        Measurement { primitive, runs, measured, standard_error, predicted }
    };
    rows.map(measurement).into()
}

struct Bench<'a> {
    keys: &'a Keys,
    backend: Backend,
}

impl Bench<'_> {
    fn switch_squares(&self) -> Vec<f64> {
        let selectors = self.keys.expanded.switching.switch(self.backend, &self.zeros(16));
        let error = |selector| (self.keys.power(selector) as f64 + 0.5 - (BOX / 2) as f64) / (2 * N) as f64;
        selectors.iter().map(|selector| error(selector).powi(2)).collect()
    }

    /// The error of every coefficient of each run.
    fn rotation_errors(&self, precision: Precision, runs: usize) -> Vec<Vec<f64>> {
        let selectors = self.keys.expanded.switching.switch(self.backend, &self.zeros(runs));
        let (mut table, mut errors) = (zero_ring(), Vec::new());
        table.as_mut()[N..].fill(DELTA);
        for batch in selectors.chunks(8) {
            let (batch, mut tables): (Vec<_>, _) = (batch.iter().collect(), vec![table.clone(); batch.len()]);
            self.keys.expanded.rotation(precision).rotate(self.backend, &batch, &mut tables, &mut Vec::new());
            for (selector, table) in batch.into_iter().zip(&tables) {
                let unwrapped = N - self.keys.power(selector);
                errors.push(self.errors(table, |at| if at < unwrapped { DELTA } else { DELTA.wrapping_neg() }));
            }
        }
        errors
    }

    fn table_square(&self) -> f64 {
        mean_square(self.errors(&widen_to_boxes(&self.packed_zeros()), |_| 0).into_iter())
    }

    fn result_square(&self) -> f64 {
        let (params, key_id) = (self.keys.secret.params(), self.keys.secret.id());
        let shape = Shape::fresh(IntType::ORDERING, BOXES, params).expect("the length is within the limit");
        let chunk = Chunk::packed(Header { params, key_id, shape, start: 0, count: BOXES }, &self.packed_zeros());
        mean_square(self.errors(&chunk.ring(), |_| 0).into_iter().step_by(BOX))
    }

    fn packed_zeros(&self) -> Ring {
        self.keys.expanded.packing.pack(self.backend, &self.zeros(BOXES).iter().map(Some).collect::<Vec<_>>())
    }

    fn zeros(&self, count: usize) -> Vec<Lwe> {
        (0..count).map(|_| self.keys.encrypt(0)).collect()
    }

    fn errors(&self, ring: &Ring, expected: impl Fn(usize) -> u64) -> Vec<f64> {
        let phases = self.keys.secret.phases(ring);
        (0..N).map(|at| phases[at].wrapping_sub(expected(at)) as i64 as f64 / 2f64.powi(64)).collect()
    }
}

fn mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.map(|value| value * value).sum::<f64>() / count
}
