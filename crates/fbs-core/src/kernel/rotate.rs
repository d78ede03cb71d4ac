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
    fft::{BLOCK_ROWS, BLOCKS, Fft, KeySpectrum, Polynomial, Spectrum},
    lanes::{Complex, Lanes, ROUNDER, Row, Vector},
    memory::{Pages, Prefetch},
    monomial::{Monomial, Roots},
};
use crate::params::{N, Params, RotationGadget};

/// The spectra of every step, in the order that the product reads them:
/// `[step][spectrum row][pattern][digit][mask, body]`.
pub(crate) struct RotationKey {
    rows: Pages<Row>,
    gadget: RotationGadget,
    patterns: usize,
}

impl RotationKey {
    /// `step(i)` gives the ring ciphertexts of step `i`, as `[pattern][digit][mask, body]`.
    pub fn new(params: &Params, gadget: RotationGadget, step: impl Fn(usize) -> Vec<u64> + Sync) -> Self {
        let (patterns, units, backend) = (params.grouping.patterns(), gadget.unit_logs(), Backend::best());
        let polynomials = patterns * units.len() * 2;
        let mut rows = Pages::new(Self::bytes(params, gadget) / size_of::<Row>());
        rows.par_chunks_mut(polynomials * SPECTRUM_ROWS).enumerate().for_each(|(index, rows)| {
            let spectrum = &mut Spectrum::zeroed();
            for (at, coefficients) in step(index).chunks(N).enumerate() {
                let digit_unit_log = units[at / 2 % units.len()];
                backend.dispatch(KeySpectrum { coefficients, digit_unit_log, spectrum });
                for (to, from) in rows[at..].iter_mut().step_by(polynomials).zip(spectrum.as_flattened()) {
                    *to = *from;
                }
            }
        });
        Self { rows, gadget, patterns }
    }

    pub fn bytes(params: &Params, gadget: RotationGadget) -> usize {
        params.steps() * params.grouping.patterns() * gadget.digits() * 2 * size_of::<Spectrum>()
    }

    /// Multiplies each table by `X^(−phase)` of its selector. All go through a step together, so
    /// the key crosses the memory bus once.
    pub fn rotate(
        &self,
        backend: Backend,
        selectors: &[&Switched],
        tables: &mut [Ring],
        scratch: &mut Vec<Accumulator>,
    ) {
        if scratch.len() < tables.len() {
            scratch.resize(tables.len(), Accumulator::zeroed());
        }
        let batch = Batch { key: self, selectors, tables, accumulators: scratch };
        match (self.gadget.digits(), self.patterns) {
            (2, 3) => backend.dispatch(Rotate::<2, 3>(batch)),
            (3, 3) => backend.dispatch(Rotate::<3, 3>(batch)),
            (2, 5) => backend.dispatch(Rotate::<2, 5>(batch)),
            (3, 5) => backend.dispatch(Rotate::<3, 5>(batch)),
            shape => unreachable!("no parameter set has (digits, patterns) = {shape:?}"),
        }
    }
}

/// Spectra of the mask's high digit, the body's digit and, with a fine gadget, the mask's low
/// digit. The product leaves the next mask and body in the first two.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Accumulator([Spectrum; 3]);

struct Batch<'a> {
    key: &'a RotationKey,
    selectors: &'a [&'a Switched],
    tables: &'a mut [Ring],
    accumulators: &'a mut [Accumulator],
}

struct Rotate<'a, const DIGITS: usize, const PATTERNS: usize>(Batch<'a>);

impl<const DIGITS: usize, const PATTERNS: usize> Kernel for Rotate<'_, DIGITS, PATTERNS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let Batch { key, selectors, tables, accumulators } = self.0;
        let (stepper, roots) = (Stepper::<S, DIGITS, PATTERNS>::new(s, key.gadget), Roots::get());
        let steps: &[[KeyRow<DIGITS, PATTERNS>; SPECTRUM_ROWS]] = bytemuck::cast_slice(&key.rows);
        let (polynomial, monomials) = (&mut Polynomial::zeroed(), &mut [Monomial::zeroed(); PATTERNS]);

        for ((table, selector), accumulator) in tables.iter().zip(selectors).zip(&mut *accumulators) {
            for (part, coefficients) in table.as_ref().chunks(N).enumerate() {
                set_divided_by_monomial(polynomial, coefficients, selector.body());
                stepper.start(accumulator, part, polynomial);
            }
        }
        for (index, step) in steps.iter().enumerate() {
            let next = steps.get(index + 1).map_or(&[][..], |next| next);
            let prefetch = &mut Prefetch::new(next, tables.len() * Stepper::<S, DIGITS, PATTERNS>::TICKS);
            for (selector, accumulator) in selectors.iter().zip(&mut *accumulators) {
                for (monomial, &power) in monomials.iter_mut().zip(selector.powers::<PATTERNS>(index)) {
                    monomial.set(s, roots, power.into());
                }
                if index > 0 {
                    stepper.turn_around(accumulator, prefetch);
                }
                stepper.multiply(accumulator, step, monomials, prefetch);
            }
        }
        for (table, accumulator) in tables.iter_mut().zip(&*accumulators) {
            for (coefficients, spectrum) in table.as_mut().chunks_mut(N).zip(&accumulator.0) {
                stepper.fft.finish_inverse(s, spectrum, polynomial);
                polynomial.get(coefficients);
            }
        }
    }
}

type KeyRow<const DIGITS: usize, const PATTERNS: usize> = [[[Row; 2]; DIGITS]; PATTERNS];

struct Stepper<S, const DIGITS: usize, const PATTERNS: usize> {
    s: S,
    fft: &'static Fft,
    rounders: [f64; 3],
    /// A 1 that the compiler cannot see. It moves additions to the multipliers, which idle while
    /// the rounding keeps the adders busy.
    one: f64,
}

impl<S: Lanes, const DIGITS: usize, const PATTERNS: usize> Stepper<S, DIGITS, PATTERNS> {
    /// How often one step of one accumulator advances the prefetch, at about even intervals.
    const TICKS: usize = 2 * BLOCK_ROWS * 2 + (DIGITS + 2) * BLOCKS * 5 + SPECTRUM_ROWS;

    #[inline(always)]
    fn new(s: S, gadget: RotationGadget) -> Self {
        let unit_logs = [gadget.mask_bits, gadget.body_bits, 2 * gadget.mask_bits];
        Self {
            s,
            fft: Fft::get(),
            rounders: unit_logs.map(|bits| ROUNDER / (1u64 << bits) as f64),
            one: std::hint::black_box(1.0),
        }
    }

    #[inline(always)]
    fn start(&self, accumulator: &mut Accumulator, part: usize, polynomial: &Polynomial) {
        for row in 0..BLOCK_ROWS {
            for column in 0..S::COLUMNS {
                self.decompose(accumulator, part, polynomial.gather(self.s, row, column), row, column);
            }
        }
    }

    /// From one step's product to the next one's digits.
    #[inline(always)]
    fn turn_around(&self, accumulator: &mut Accumulator, prefetch: &mut Prefetch) {
        for part in 0..2 {
            for row in 0..BLOCK_ROWS {
                prefetch.advance(2);
                for column in 0..S::COLUMNS {
                    let x = self.fft.inverse_outer(self.s, &accumulator.0[part], row, column);
                    self.decompose(accumulator, part, x, row, column);
                }
            }
        }
    }

    /// Digits stay in torus units, so they add up to the rounded coefficient.
    #[inline(always)]
    fn decompose(&self, accumulator: &mut Accumulator, part: usize, x: [Vector<S>; 8], row: usize, column: usize) {
        let high = self.round(x, part);
        if DIGITS == 3 && part == 0 {
            let mut rest = x;
            for t in 0..8 {
                rest[t] = self.s.sub(x[t], high[t]);
            }
            self.fft.forward_outer(self.s, self.round(rest, 2), &mut accumulator.0[2], row, column);
        }
        self.fft.forward_outer(self.s, high, &mut accumulator.0[part], row, column);
    }

    #[inline(always)]
    fn round(&self, mut x: [Vector<S>; 8], digit: usize) -> [Vector<S>; 8] {
        let s = self.s;
        let rounder = s.splat(Complex { re: self.rounders[digit], im: self.rounders[digit] });
        for x in &mut x {
            *x = s.sub(s.scale_add(self.one, *x, rounder), rounder);
        }
        x
    }

    /// The inner forward passes, the product and the inner inverse passes.
    #[inline(always)]
    fn multiply(
        &self,
        accumulator: &mut Accumulator,
        key: &[KeyRow<DIGITS, PATTERNS>; SPECTRUM_ROWS],
        monomials: &[Monomial; PATTERNS],
        prefetch: &mut Prefetch,
    ) {
        let (s, fft) = (self.s, self.fft);
        for block in 0..BLOCKS {
            for spectrum in &mut accumulator.0[..DIGITS] {
                fft.forward_inner(s, block, &mut spectrum[block], prefetch);
            }
            for row in 0..BLOCK_ROWS {
                prefetch.advance(1);
                for column in 0..S::COLUMNS {
                    let (mut weights, mut digits) = ([s.zero(); PATTERNS], [s.zero(); DIGITS]);
                    for pattern in 0..PATTERNS {
                        weights[pattern] = monomials[pattern].less_one(s, block, row, column);
                    }
                    for digit in 0..DIGITS {
                        digits[digit] = s.load(&accumulator.0[digit][block][row], column);
                    }
                    let [mask, body] = self.product(digits, weights, &key[block * BLOCK_ROWS + row], column);
                    s.store(&mut accumulator.0[0][block][row], column, mask);
                    s.store(&mut accumulator.0[1][block][row], column, body);
                }
            }
            for spectrum in &mut accumulator.0[..2] {
                fft.inverse_inner(s, block, &mut spectrum[block], prefetch);
            }
        }
    }

    /// Summing the patterns' keys first takes fewer multiplications than weighting the digits.
    #[inline(always)]
    fn product(
        &self,
        digits: [Vector<S>; DIGITS],
        weights: [Vector<S>; PATTERNS],
        key: &KeyRow<DIGITS, PATTERNS>,
        column: usize,
    ) -> [Vector<S>; 2] {
        let s = self.s;
        let mut out = [digits[0], digits[1]];
        for &low in &digits[2..] {
            out[0] = s.add(out[0], low);
        }
        for digit in 0..DIGITS {
            for part in 0..2 {
                let mut sum = s.mul(weights[0], s.load(&key[0][digit][part], column));
                for j in 1..PATTERNS {
                    sum = s.mul_add(weights[j], s.load(&key[j][digit][part], column), sum);
                }
                out[part] = s.mul_add(digits[digit], sum, out[part]);
            }
        }
        out
    }
}

/// `to = from · X^(−power)`
#[inline(always)]
fn set_divided_by_monomial(to: &mut Polynomial, from: &[u64], power: usize) {
    to.set(from);
    to.0.rotate_left(power % N);
    let (kept, wrapped) = to.0.split_at_mut(N - power % N);
    for x in if power < N { wrapped } else { kept } {
        *x = -*x;
    }
}

const SPECTRUM_ROWS: usize = BLOCKS * BLOCK_ROWS;
