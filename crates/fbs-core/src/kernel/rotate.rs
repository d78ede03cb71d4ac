//! Blind rotation.
//!
//! A step covers a group of key bits. Its key holds one GGSW for each *pattern*, a way for the
//! group to be non-zero, and at most one of them encrypts 1. With `D` the accumulator's digits:
//!
//! ```text
//! accumulator ← D · (gadget + Σ (X^power[j] − 1) · GGSW[j])
//! ```
//!
//! The whole product is taken in the Fourier domain, so the accumulator has no other home: the
//! inverse transform's last pass, the rounding and the forward transform's first pass share
//! registers, and the inner passes surround the product block by block.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{
    Backend, Ring, Switched,
    backend::Kernel,
    fft::{BLOCK_ROWS, BLOCKS, KeySpectrum, Polynomial, SPECTRUM_ROWS, Spectrum},
    lanes::{Lanes, Row},
    memory::{Pages, Prefetch},
    monomial::{Monomial, Roots},
    stepper::{Accumulator, Stepper},
};
use crate::params::{N, Params, RotationGadget};

/// The spectra of every step, in the order that the product reads them:
/// `[step][spectrum row][pattern][digit][mask, body]`.
pub(crate) struct RotationKey {
    pub(super) rows: Pages<Row>,
    pub(super) gadget: RotationGadget,
    patterns: usize,
}

impl RotationKey {
    /// `step(i)` gives the ring ciphertexts of step `i`, as `[pattern][digit][mask, body]`.
    pub fn new(params: &Params, gadget: RotationGadget, step: impl Fn(usize) -> Vec<u64> + Sync) -> Self {
        let (patterns, backend) = (params.grouping.patterns(), Backend::best());
        let polynomials = patterns * gadget.digits * 2;
        let mut rows = Pages::new(Self::bytes(params, gadget) / size_of::<Row>());
        rows.par_chunks_mut(polynomials * SPECTRUM_ROWS).enumerate().for_each(|(index, rows)| {
            let spectrum = &mut Spectrum::zeroed();
            for (at, coefficients) in step(index).chunks(N).enumerate() {
                let digit_unit_log = gadget.unit_log(at / 2 % gadget.digits);
                backend.dispatch(KeySpectrum { coefficients, digit_unit_log, spectrum });
                for (to, from) in rows[at..].iter_mut().step_by(polynomials).zip(spectrum.as_flattened()) {
                    *to = *from;
                }
            }
        });
        Self { rows, gadget, patterns }
    }

    pub fn bytes(params: &Params, gadget: RotationGadget) -> usize {
        params.steps() * params.grouping.patterns() * gadget.digits * 2 * size_of::<Spectrum>()
    }

    /// Multiplies each table by `X^(−phase)` of its selector. All go through a step together, so
    /// the key crosses the memory bus once.
    pub fn rotate(
        &self,
        backend: Backend,
        selectors: &[&Switched],
        tables: &mut [Ring],
        scratch: &mut RotationScratch,
    ) {
        scratch.0.resize_with(scratch.0.len().max(tables.len() * self.gadget.digits), Zeroable::zeroed);
        let batch = Batch { key: self, selectors, tables, spectra: &mut scratch.0 };
        match (self.gadget.digits, self.patterns) {
            (2, 3) => backend.dispatch(Rotate::<2, 3>(batch)),
            (3, 3) => backend.dispatch(Rotate::<3, 3>(batch)),
            (6, 3) => backend.dispatch(Rotate::<6, 3>(batch)),
            (2, 5) => backend.dispatch(Rotate::<2, 5>(batch)),
            (3, 5) => backend.dispatch(Rotate::<3, 5>(batch)),
            shape => unreachable!("no parameter set has (digits, patterns) = {shape:?}"),
        }
    }
}

/// Room for a batch's accumulators.
#[derive(Default)]
pub(crate) struct RotationScratch(Vec<Spectrum>);

struct Batch<'a> {
    key: &'a RotationKey,
    selectors: &'a [&'a Switched],
    tables: &'a mut [Ring],
    spectra: &'a mut [Spectrum],
}

struct Rotate<'a, const DIGITS: usize, const PATTERNS: usize>(Batch<'a>);

impl<const DIGITS: usize, const PATTERNS: usize> Kernel for Rotate<'_, DIGITS, PATTERNS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let Batch { key, selectors, tables, spectra } = self.0;
        let (accumulators, _) = spectra.as_chunks_mut::<DIGITS>();
        // How often one step of one accumulator advances the prefetch, at about even intervals.
        let ticks = 2 * BLOCK_ROWS * 2 + (DIGITS + 2) * BLOCKS * 5 + SPECTRUM_ROWS;
        let (stepper, roots) = (Stepper::<S, DIGITS>::new(s, key.gadget), Roots::get());
        let steps: &[[KeyRow<DIGITS, PATTERNS>; SPECTRUM_ROWS]] = bytemuck::cast_slice(&key.rows);
        let (polynomial, monomials) = (&mut Polynomial::zeroed(), &mut [Monomial::zeroed(); PATTERNS]);

        for ((table, selector), accumulator) in tables.iter().zip(selectors).zip(&mut *accumulators) {
            for (part, coefficients) in table.as_ref().chunks(N).enumerate() {
                polynomial.set(coefficients);
                polynomial.divide_by_monomial(selector.body());
                stepper.start(accumulator, part, polynomial);
            }
        }
        for (index, step) in steps.iter().enumerate() {
            let next = steps.get(index + 1).map_or(&[][..], |next| next);
            let prefetch = &mut Prefetch::new(next, tables.len() * ticks);
            for (selector, accumulator) in selectors.iter().zip(&mut *accumulators) {
                for (monomial, &power) in monomials.iter_mut().zip(selector.powers::<PATTERNS>(index)) {
                    monomial.set(s, roots, power.into());
                }
                if index > 0 {
                    stepper.turn_around(accumulator, prefetch);
                }
                multiply(&stepper, accumulator, step, monomials, prefetch);
            }
        }
        for (table, accumulator) in tables.iter_mut().zip(&*accumulators) {
            stepper.finish(accumulator, polynomial, table.as_mut());
        }
    }
}

type KeyRow<const DIGITS: usize, const PATTERNS: usize> = [[[Row; 2]; DIGITS]; PATTERNS];

/// The inner forward passes, the product and the inner inverse passes.
#[inline(always)]
fn multiply<S: Lanes, const DIGITS: usize, const PATTERNS: usize>(
    stepper: &Stepper<S, DIGITS>,
    accumulator: &mut Accumulator<DIGITS>,
    key: &[KeyRow<DIGITS, PATTERNS>; SPECTRUM_ROWS],
    monomials: &[Monomial; PATTERNS],
    prefetch: &mut Prefetch,
) {
    let (s, fft) = (stepper.s, stepper.fft);
    for block in 0..BLOCKS {
        for spectrum in &mut *accumulator {
            fft.forward_inner(s, block, &mut spectrum[block], prefetch);
        }
        for row in 0..BLOCK_ROWS {
            prefetch.advance(1);
            let key = &key[block * BLOCK_ROWS + row];
            for column in 0..S::COLUMNS {
                let (mut weights, digits) = ([s.zero(); PATTERNS], stepper.digits(accumulator, block, row, column));
                for pattern in 0..PATTERNS {
                    weights[pattern] = monomials[pattern].plus(s, -1.0, block, row, column);
                }
                // Summing the patterns' keys first takes fewer multiplications than weighting the digits.
                let mut parts = stepper.recompose(digits);
                for digit in 0..DIGITS {
                    for part in 0..2 {
                        let mut sum = s.mul(weights[0], s.load(&key[0][digit][part], column));
                        for j in 1..PATTERNS {
                            sum = s.mul_add(weights[j], s.load(&key[j][digit][part], column), sum);
                        }
                        parts[part] = s.mul_add(digits[digit], sum, parts[part]);
                    }
                }
                s.store(&mut accumulator[0][block][row], column, parts[0]);
                s.store(&mut accumulator[1][block][row], column, parts[1]);
            }
        }
        for spectrum in &mut accumulator[..2] {
            fft.inverse_inner(s, block, &mut spectrum[block], prefetch);
        }
    }
}
