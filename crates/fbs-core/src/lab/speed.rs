//! The time of each kernel, on one thread.

use std::{hint::black_box, time::Instant};

use super::Keys;
use crate::{
    Backend,
    kernel::{SortedRotation, zero_ring},
    params::{BOXES, Precision, Slicing},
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
    let (key, mut scratch) = (&*keys.expanded, Default::default());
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
    let timing = |((kernel, products), samples)| Timing { kernel, batch, seconds: median(samples), products };
    kernels.into_iter().zip(samples).map(timing).collect()
}

/// A sorted rotation beside the same kernel without sorting, for one shape.
#[derive(Debug)]
pub struct SortedTiming {
    /// Ring ciphertexts to a table.
    pub slices: usize,
    /// Powers that the modulus switch may make even.
    pub companions: usize,
    /// The sorted rotation's median.
    pub seconds: f64,
    /// The median ratio of unsorted to sorted.
    pub gain: f64,
}

/// Times the shape published for a sorted set's width, then the set's own. Empty for other sets.
pub fn measure_sorted(keys: &Keys, backend: Backend, rounds: usize) -> Vec<SortedTiming> {
    let Some(own) = keys.secret.params().slicing() else { return vec![] };
    let companions = [0, 150, 148, 137, 96][own.digit_bits as usize - 5];
    let run = |slicing, is_sorted| {
        let (selector, table) = (keys.sorted_selector(backend, slicing, 0), vec![1 << 62; 1 << own.digit_bits]);
        time(|| SortedRotation::new(&selector, &table, is_sorted).run(backend, keys.expanded.rotation(Precision::Fast)))
    };
    let timing = |slicing: Slicing| {
        let turn = |_| (run(Slicing { companions: 0, ..slicing }, false), run(slicing, true));
        let (gains, seconds) = (0..rounds).map(turn).map(|(plain, sorted)| (plain / sorted, sorted)).unzip();
        SortedTiming {
            slices: slicing.slices,
            companions: slicing.companions,
            seconds: median(seconds),
            gain: median(gains),
        }
    };
    [Slicing { slices: 2 * own.slices, companions, ..own }, own].map(timing).into()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn time<T>(run: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(run());
    start.elapsed().as_secs_f64()
}
