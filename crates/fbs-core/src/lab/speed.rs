//! The time of each kernel, on one thread.

use std::{hint::black_box, time::Instant};

use super::Keys;
use crate::{
    Backend,
    kernel::zero_ring,
    params::{BOXES, Precision},
};

/// The median time of one kernel.
#[derive(Debug)]
pub struct Timing {
    /// What was timed.
    pub kernel: &'static str,
    /// Ciphertexts that went through the key together.
    pub batch: usize,
    /// For each ciphertext.
    pub seconds: f64,
    /// External products for each ciphertext, if it is a rotation.
    pub products: Option<usize>,
}

/// Each round runs switch, rotations and packing in turn, so that each finds its key as cold as a
/// job would.
pub fn measure_speed(keys: &Keys, backend: Backend, batch: usize, rounds: usize) -> Vec<Timing> {
    let (key, mut scratch) = (&*keys.expanded, Vec::new());
    let digits: Vec<_> = (0..batch.max(BOXES)).map(|_| keys.encrypt(0)).collect();
    let selectors = key.switching.switch(backend, &digits[..batch]);
    let (selectors, mut tables): (Vec<_>, _) = (selectors.iter().collect(), vec![zero_ring(); batch]);
    let mut rotate = |precision| key.rotation(precision).rotate(backend, &selectors, &mut tables, &mut scratch);

    let mut samples: [Vec<f64>; 4] = Default::default();
    for _ in 0..rounds {
        samples[0].push(time(|| key.switching.switch(backend, &digits[..batch])) / batch as f64);
        samples[1].push(time(|| rotate(Precision::Fast)) / batch as f64);
        samples[2].push(time(|| rotate(Precision::Fine)) / batch as f64);
        samples[3].push(time(|| key.packing.pack(backend, &digits[..BOXES].iter().map(Some).collect::<Vec<_>>())));
    }
    let steps = Some(key.params().steps());
    let kernels =
        [("key switch", None), ("fast rotation", steps), ("fine rotation", steps), ("packing 16 digits", None)];
    let timing = |((kernel, products), mut samples): (_, Vec<f64>)| {
        samples.sort_by(f64::total_cmp);
        Timing { kernel, batch, seconds: samples[rounds / 2], products }
    };
    kernels.into_iter().zip(samples).map(timing).collect()
}

fn time<T>(run: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(run());
    start.elapsed().as_secs_f64()
}
