//! What every rotation does between two products: from spectra to digits, and back.

use super::{
    fft::{BLOCK_ROWS, Fft, Polynomial, Spectrum},
    lanes::{Complex, Lanes, ROUNDER, Vector},
    memory::Prefetch,
};
use crate::params::RotationGadget;

/// The spectra of an accumulator's digits, the highest first: even ones of the mask, odd ones of
/// the body. A product leaves the next mask and body in the first two.
pub(super) type Accumulator<const DIGITS: usize> = [Spectrum; DIGITS];

pub(super) struct Stepper<S, const DIGITS: usize> {
    pub s: S,
    pub fft: &'static Fft,
    rounders: [f64; DIGITS],
    /// A 1 that the compiler cannot see. It moves additions to the multipliers, which idle while
    /// the rounding keeps the adders busy.
    one: f64,
}

impl<S: Lanes, const DIGITS: usize> Stepper<S, DIGITS> {
    #[inline(always)]
    pub fn new(s: S, gadget: RotationGadget) -> Self {
        let rounders = std::array::from_fn(|digit| ROUNDER / (1u64 << gadget.unit_log(digit)) as f64);
        Self { s, fft: Fft::get(), rounders, one: std::hint::black_box(1.0) }
    }

    /// From the coefficients of the mask or the body to its digits, through the outer pass.
    #[inline(always)]
    pub fn start(&self, accumulator: &mut Accumulator<DIGITS>, part: usize, polynomial: &Polynomial) {
        for row in 0..BLOCK_ROWS {
            for column in 0..S::COLUMNS {
                self.decompose(accumulator, part, polynomial.gather(self.s, row, column), row, column);
            }
        }
    }

    /// From one step's product to the next one's digits.
    #[inline(always)]
    pub fn turn_around(&self, accumulator: &mut Accumulator<DIGITS>, prefetch: &mut Prefetch) {
        for part in 0..2 {
            for row in 0..BLOCK_ROWS {
                prefetch.advance(2);
                for column in 0..S::COLUMNS {
                    let x = self.fft.inverse_outer(self.s, &accumulator[part], row, column);
                    self.decompose(accumulator, part, x, row, column);
                }
            }
        }
    }

    /// From the last product to the coefficients of mask and body.
    #[inline(always)]
    pub fn finish(&self, accumulator: &Accumulator<DIGITS>, polynomial: &mut Polynomial, ring: &mut [u64]) {
        for (coefficients, spectrum) in ring.chunks_mut(polynomial.0.len()).zip(accumulator) {
            self.fft.finish_inverse(self.s, spectrum, polynomial);
            polynomial.get(coefficients);
        }
    }

    #[inline(always)]
    pub fn digits(
        &self,
        accumulator: &Accumulator<DIGITS>,
        block: usize,
        row: usize,
        column: usize,
    ) -> [Vector<S>; DIGITS] {
        let mut digits = [self.s.zero(); DIGITS];
        for digit in 0..DIGITS {
            digits[digit] = self.s.load(&accumulator[digit][block][row], column);
        }
        digits
    }

    /// The rounded mask and body. Digits stay in torus units, so they just add up.
    #[inline(always)]
    pub fn recompose(&self, digits: [Vector<S>; DIGITS]) -> [Vector<S>; 2] {
        let mut parts = [digits[0], digits[1]];
        for digit in 2..DIGITS {
            parts[digit % 2] = self.s.add(parts[digit % 2], digits[digit]);
        }
        parts
    }

    #[inline(always)]
    fn decompose(
        &self,
        accumulator: &mut Accumulator<DIGITS>,
        part: usize,
        mut rest: [Vector<S>; 8],
        row: usize,
        column: usize,
    ) {
        let s = self.s;
        for level in 0..DIGITS.div_ceil(2) {
            let digit = 2 * level + part;
            if digit < DIGITS {
                let (rounder, mut rounded) =
                    (s.splat(Complex { re: self.rounders[digit], im: self.rounders[digit] }), rest);
                for t in 0..8 {
                    rounded[t] = s.sub(s.scale_add(self.one, rest[t], rounder), rounder);
                    rest[t] = s.sub(rest[t], rounded[t]);
                }
                self.fft.forward_outer(s, rounded, &mut accumulator[digit], row, column);
            }
        }
    }
}
