//! Sorted bootstrapping (Bergerat, Orfila, Roux-Langlois and Tap): a rotation of a table of `E·N`
//! coefficients, interleaved in `E` ring ciphertexts.
//!
//! With `Y^E = X`, multiplying by `Y^a` moves slice `j − a` to slice `j`. Only slice 0 is wanted at
//! the end. So the mask is visited by increasing `g = gcd(a, E)`, and a step updates only the slices
//! that are multiples of `g`. They are independent, so any number of threads can share a step.

use std::sync::{
    RwLock,
    atomic::{AtomicUsize, Ordering},
};

use bytemuck::Zeroable;

use super::{
    Backend, Ring, RotationKey,
    backend::Kernel,
    fft::{BLOCK_ROWS, BLOCKS, Polynomial, SPECTRUM_ROWS, Spectrum, to_torus},
    lanes::{Lanes, Row},
    memory::Prefetch,
    monomial::{Monomial, Roots},
    stepper::{Accumulator, Stepper},
    zero_ring,
};
use crate::params::{N, Slicing};

/// A selector modulo `2EN`.
pub(crate) struct SortedSelector {
    slices: usize,
    body: usize,
    powers: Vec<usize>,
}

impl SortedSelector {
    /// The centred modulus switch, with its companion: some odd powers go to their other neighbour,
    /// those with the greatest resulting gcd first. It adds half a box.
    pub fn new(slicing: Slicing, mask: &[u32], body: u32) -> Self {
        let step = (1 << 32) / (2 * slicing.slices * N) as i64;
        let error = |at: usize, power: i64| i64::from(mask[at]) - power * step;
        let mut powers: Vec<i64> = mask.iter().map(|&value| (i64::from(value) + step / 2) / step).collect();
        let odd = powers.iter().enumerate().filter(|(_, power)| *power % 2 == 1);
        let mut moves: Vec<(usize, i64)> =
            odd.map(|(at, &power)| (at, power + if error(at, power) < 0 { -1 } else { 1 })).collect();
        moves.sort_by_key(|&(_, power)| slicing.slices / gcd(power as usize, slicing.slices));
        moves.into_iter().take(slicing.companions).for_each(|(at, power)| powers[at] = power);

        let shift = powers.iter().enumerate().map(|(at, &power)| error(at, power)).sum::<i64>() / 2;
        let body = body.wrapping_sub(shift as u32).wrapping_add(1 << (30 - slicing.digit_bits));
        Self {
            slices: slicing.slices,
            body: (i64::from(body) / step) as usize,
            powers: powers.into_iter().map(|power| power as usize).collect(),
        }
    }

    /// The power of Y that a rotation under this small key divides by.
    pub fn phase(&self, key: &[u64]) -> usize {
        let product: usize = self.powers.iter().zip(key).map(|(power, &bit)| power * bit as usize).sum();
        self.body.wrapping_sub(product) % (2 * self.slices * N)
    }
}

/// One rotation, as a list of slice updates that threads claim in order.
pub(crate) struct SortedRotation {
    table: Vec<u64>,
    body: usize,
    /// The first stage lays the table out. Each later one is a step.
    stages: Vec<Stage>,
    /// Each slice's digits after even stages, and after odd ones.
    slices: [Vec<RwLock<Vec<Spectrum>>>; 2],
    claimed: AtomicUsize,
    done: AtomicUsize,
}

impl SortedRotation {
    /// `table` has a phase for each box. Unless it `is_sorted`, every step updates every slice,
    /// which is the extended bootstrap of Lee and Yoon.
    pub fn new(selector: &SortedSelector, table: &[u64], is_sorted: bool) -> Self {
        let count = selector.slices;
        let stage =
            |(step, &power)| Stage { step, power, stride: if is_sorted { gcd(power, count) } else { 1 }, first: 0 };
        let mut stages: Vec<Stage> = selector.powers.iter().enumerate().map(stage).collect();
        stages.sort_by_key(|stage| stage.stride);
        stages.insert(0, stages[0]);
        let mut updates = 0;
        for stage in &mut stages {
            stage.first = updates;
            updates += count / stage.stride;
        }
        let slices = [(); 2].map(|()| (0..count).map(|_| RwLock::default()).collect());
        Self { table: table.to_vec(), body: selector.body, stages, slices, claimed: 0.into(), done: 0.into() }
    }

    /// Works until no update is left to claim. One of the threads that call this gets slice 0.
    pub fn run(&self, backend: Backend, key: &RotationKey) -> Option<Ring> {
        match key.gadget.digits {
            2 => backend.dispatch(Share::<2> { rotation: self, key }),
            4 => backend.dispatch(Share::<4> { rotation: self, key }),
            digits => unreachable!("no sorted set has {digits} digits"),
        }
    }

    /// Slice `slice` of the table, divided by `Y^body`.
    fn lay_out(&self, slice: usize, to: &mut Polynomial) {
        let count = self.slices[0].len();
        for (i, to) in to.0.iter_mut().enumerate() {
            let entry = (slice + count * i + self.body) * self.table.len() / (count * N);
            let phase = to_torus(self.table[entry % self.table.len()]);
            *to = if (entry / self.table.len()).is_multiple_of(2) { phase } else { -phase };
        }
    }
}

#[derive(Clone, Copy)]
struct Stage {
    /// Which key bit.
    step: usize,
    power: usize,
    /// The distance between the slices that it updates.
    stride: usize,
    /// How many updates come before it.
    first: usize,
}

struct Share<'a, const DIGITS: usize> {
    rotation: &'a SortedRotation,
    key: &'a RotationKey,
}

type StepKey<const DIGITS: usize> = [[[Row; 2]; DIGITS]; SPECTRUM_ROWS];

impl<const DIGITS: usize> Kernel for Share<'_, DIGITS> {
    type Output = Option<Ring>;

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) -> Option<Ring> {
        let (rotation, stepper) = (self.rotation, Stepper::<S, DIGITS>::new(s, self.key.gadget));
        let (keys, stages): (&[StepKey<DIGITS>], _) = (bytemuck::cast_slice(&self.key.rows), &rotation.stages);
        let (count, polynomial, monomial) =
            (rotation.slices[0].len(), &mut Polynomial::zeroed(), &mut Monomial::zeroed());
        loop {
            let update = rotation.claimed.fetch_add(1, Ordering::Relaxed);
            let index = stages.partition_point(|stage| stage.first <= update) - 1;
            let (stage, next) = (stages[index], stages.get(index + 1));
            let slice = (update - stage.first) * stage.stride;
            if slice >= count {
                return None;
            }
            // Every earlier update is claimed by a running thread, so this wait is short.
            while rotation.done.load(Ordering::Acquire) < stage.first {
                std::thread::yield_now();
            }
            let _count_as_done = CountOnDrop(&rotation.done);
            let mut target = rotation.slices[index % 2][slice].write().expect("no update panics");
            target.resize_with(DIGITS, Zeroable::zeroed);
            let target = whole_mut::<DIGITS>(&mut target);

            let ahead = next.map_or(&[][..], |next| {
                &keys[next.step][slice * SPECTRUM_ROWS / count..][..stage.stride * SPECTRUM_ROWS / count]
            });
            let prefetch = &mut Prefetch::new(ahead, SPECTRUM_ROWS);
            if index == 0 {
                stepper.start(target, 0, &Polynomial::zeroed());
                rotation.lay_out(slice, polynomial);
                stepper.start(target, 1, polynomial);
            } else {
                let read = |slice: usize| rotation.slices[(index - 1) % 2][slice].read().expect("no update panics");
                let (own, moved) = (read(slice), read((slice + count - stage.power % count) % count));
                monomial.set(s, Roots::get(), (stage.power + count - 1 - slice) / count);
                multiply(&stepper, [whole(&own), whole(&moved)], monomial, &keys[stage.step], target, prefetch);
                match (next, slice) {
                    (Some(_), _) => stepper.turn_around(target, &mut Prefetch::none()),
                    (None, 0) => {
                        let mut ring = zero_ring();
                        stepper.finish(target, polynomial, ring.as_mut());
                        return Some(ring);
                    }
                    (None, _) => continue,
                }
            }
            for spectrum in target {
                for (index, block) in spectrum.iter_mut().enumerate() {
                    stepper.fft.forward_inner(s, index, block, &mut Prefetch::none());
                }
            }
        }
    }
}

/// `target = own + GGSW · (monomial·moved − own)`, through the inner inverse passes.
#[inline(always)]
fn multiply<S: Lanes, const DIGITS: usize>(
    stepper: &Stepper<S, DIGITS>,
    [own, moved]: [&Accumulator<DIGITS>; 2],
    monomial: &Monomial,
    key: &StepKey<DIGITS>,
    target: &mut Accumulator<DIGITS>,
    prefetch: &mut Prefetch,
) {
    let s = stepper.s;
    for block in 0..BLOCKS {
        for row in 0..BLOCK_ROWS {
            prefetch.advance(1);
            for column in 0..S::COLUMNS {
                let (own, moved) = (stepper.digits(own, block, row, column), stepper.digits(moved, block, row, column));
                let (mut parts, power) = (stepper.recompose(own), monomial.plus(s, 0.0, block, row, column));
                for digit in 0..DIGITS {
                    let difference = s.sub(s.mul(power, moved[digit]), own[digit]);
                    for part in 0..2 {
                        parts[part] = s.mul_add(
                            difference,
                            s.load(&key[block * BLOCK_ROWS + row][digit][part], column),
                            parts[part],
                        );
                    }
                }
                s.store(&mut target[0][block][row], column, parts[0]);
                s.store(&mut target[1][block][row], column, parts[1]);
            }
        }
        for spectrum in &mut target[..2] {
            stepper.fft.inverse_inner(s, block, &mut spectrum[block], &mut Prefetch::none());
        }
    }
}

/// Even a panic must not leave the other threads waiting.
struct CountOnDrop<'a>(&'a AtomicUsize);

impl Drop for CountOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Release);
    }
}

fn whole<const DIGITS: usize>(spectra: &[Spectrum]) -> &Accumulator<DIGITS> {
    &spectra.as_chunks().0[0]
}

fn whole_mut<const DIGITS: usize>(spectra: &mut [Spectrum]) -> &mut Accumulator<DIGITS> {
    &mut spectra.as_chunks_mut().0[0]
}

/// `slices` is a power of two.
fn gcd(power: usize, slices: usize) -> usize {
    1 << (power | slices).trailing_zeros()
}
