//! The gadget product, which automorphisms, the scheme switch and CMuxes are made of.

use bytemuck::Zeroable;

use super::{
    Backend, Ring,
    backend::Kernel,
    fft::{BLOCK_ROWS, BLOCKS, Fft, KeySpectrum, Polynomial, Spectrum},
    lanes::{Lanes, ROUNDER},
    memory::Prefetch,
    zero_ring,
};
use crate::params::{Gadget, N};

/// The mask and body of a ring ciphertext.
pub(super) type Parts = [Polynomial; 2];

pub(super) fn to_ring(parts: &Parts) -> Ring {
    let mut ring = zero_ring();
    parts.iter().zip(ring.as_mut().chunks_mut(N)).for_each(|(part, coefficients)| part.get(coefficients));
    ring
}

/// For each of some polynomials, ring ciphertexts of it times each level's unit.
pub(crate) struct GadgetKey {
    rows: Vec<[Spectrum; 2]>,
    gadget: Gadget,
}

impl GadgetKey {
    /// `rings` are `[polynomial][level][mask, body]`, the highest level first.
    pub fn new(backend: Backend, gadget: Gadget, rings: &[u64]) -> Self {
        let mut rows: Vec<[Spectrum; 2]> = bytemuck::zeroed_vec(rings.len() / (2 * N));
        for (at, (spectrum, coefficients)) in rows.as_flattened_mut().iter_mut().zip(rings.chunks(N)).enumerate() {
            backend.dispatch(KeySpectrum {
                coefficients,
                digit_unit_log: gadget.unit_log(at / 2 % gadget.levels),
                spectrum,
            });
        }
        Self { rows, gadget }
    }

    /// The memory of a key for one polynomial.
    pub fn bytes(gadget: Gadget) -> usize {
        gadget.levels * size_of::<[Spectrum; 2]>()
    }

    /// Adds an encryption of `Σ factors[i] · polynomial[i]` to `sum`, and reduces it modulo 1.
    pub(super) fn multiply_add(
        &self,
        backend: Backend,
        factors: &[Polynomial],
        sum: &mut Parts,
        scratch: &mut Scratch,
    ) {
        backend.dispatch(MultiplyAdd { key: self, factors, sum, scratch });
    }
}

#[derive(Clone, Copy, Zeroable)]
pub(super) struct Scratch {
    rest: Polynomial,
    digit: Polynomial,
    spectrum: Spectrum,
    products: [Spectrum; 2],
}

struct MultiplyAdd<'a> {
    key: &'a GadgetKey,
    factors: &'a [Polynomial],
    sum: &'a mut Parts,
    scratch: &'a mut Scratch,
}

impl Kernel for MultiplyAdd<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let (Scratch { rest, digit, spectrum, products }, gadget, fft) = (self.scratch, self.key.gadget, Fft::get());
        for (index, key) in self.key.rows.iter().enumerate() {
            let level = index % gadget.levels;
            if level == 0 {
                for (rest, &x) in rest.0.iter_mut().zip(&self.factors[index / gadget.levels].0) {
                    *rest = x - round(x, 0);
                }
            }
            for (digit, rest) in digit.0.iter_mut().zip(&mut rest.0) {
                *digit = round(*rest, gadget.unit_log(level));
                *rest -= *digit;
            }
            fft.forward(s, digit, spectrum);
            for (product, key) in products.iter_mut().zip(key) {
                for row in 0..BLOCKS * BLOCK_ROWS {
                    let (product, key) = (&mut product.as_flattened_mut()[row], &key.as_flattened()[row]);
                    for column in 0..S::COLUMNS {
                        let before = if index == 0 { s.zero() } else { s.load(product, column) };
                        let digit = s.load(&spectrum.as_flattened()[row], column);
                        s.store(product, column, s.mul_add(digit, s.load(key, column), before));
                    }
                }
            }
        }
        for (sum, product) in self.sum.iter_mut().zip(products) {
            for (index, block) in product.iter_mut().enumerate() {
                fft.inverse_inner(s, index, block, &mut Prefetch::none());
            }
            fft.finish_inverse(s, product, digit);
            for (sum, product) in sum.0.iter_mut().zip(&digit.0) {
                *sum += product;
                *sum -= round(*sum, 0);
            }
        }
    }
}

/// To the nearest multiple of `2^−bits`.
#[inline(always)]
fn round(x: f64, bits: u32) -> f64 {
    let rounder = ROUNDER / (1u64 << bits) as f64;
    x + rounder - rounder
}
