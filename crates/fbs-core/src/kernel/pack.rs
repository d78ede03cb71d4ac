//! Packing digits into the coefficients of one ring ciphertext, with automorphisms.
//!
//! Level `l` joins two ciphertexts with `σ: X → X^(2^l + 1)`:
//!
//! ```text
//! (even + X^(N/2^l)·odd)/2 + σ((even − X^(N/2^l)·odd)/2)
//! ```
//!
//! After all eleven levels every coefficient but the wanted ones has cancelled, and so has each
//! halving's ambiguity of ½. Halving first keeps a level's noise from doubling in the next.

use bytemuck::Zeroable;

use super::{
    Backend, Lwe, Ring,
    backend::Kernel,
    fft::{BLOCK_ROWS, BLOCKS, Fft, KeySpectrum, Polynomial, Spectrum, to_torus},
    lanes::{Lanes, ROUNDER},
    memory::Prefetch,
    zero_ring,
};
use crate::params::{BOX, LOG_N, N, PACKING_BITS};

/// For each level, `[digit][mask, body]` spectra of `−σ(key)` times the digit's unit.
pub(crate) struct PackingKey(Vec<[[Spectrum; 2]; 2]>);

impl PackingKey {
    pub const BYTES: usize = LOG_N * size_of::<[[Spectrum; 2]; 2]>();

    /// `level(i)` gives the ring ciphertexts of level `i + 1`, the high digit's first.
    pub fn new(level: impl Fn(usize) -> Vec<u64>) -> Self {
        let mut levels: Vec<[[Spectrum; 2]; 2]> = bytemuck::zeroed_vec(LOG_N);
        for (index, spectra) in levels.iter_mut().enumerate() {
            let polynomials = level(index);
            for (at, (spectrum, coefficients)) in
                spectra.as_flattened_mut().iter_mut().zip(polynomials.chunks(N)).enumerate()
            {
                let digit_unit_log = PACKING_BITS * (at as u32 / 2 + 1);
                Backend::best().dispatch(KeySpectrum { coefficients, digit_unit_log, spectrum });
            }
        }
        Self(levels)
    }

    /// Puts digit `i` at coefficient `i·N/slots`, where `slots` is the count rounded up to a power
    /// of two. Every other coefficient, and an absent digit's, encrypts zero.
    pub fn pack(&self, backend: Backend, digits: &[Option<&Lwe>]) -> Ring {
        let mut packer = Packer { key: self, backend, digits, scratch: bytemuck::zeroed_box() };
        let mut ring = zero_ring();
        if let Some(parts) = packer.subtree(LOG_N, 0) {
            for (part, coefficients) in parts.iter().zip(ring.as_mut().chunks_mut(N)) {
                part.get(coefficients);
            }
        }
        ring
    }
}

/// Multiplies by `1 + X + … + X^127`, which fills each box with the value at its start.
pub(crate) fn widen_to_boxes(sparse: &Ring) -> Ring {
    let mut wide = zero_ring();
    for (to, from) in wide.as_mut().chunks_mut(N).zip(sparse.as_ref().chunks(N)) {
        let leaving = |i: usize| if i < BOX { from[N + i - BOX].wrapping_neg() } else { from[i - BOX] };
        let mut window = (0..BOX).map(leaving).fold(0, u64::wrapping_add);
        for (i, to) in to.iter_mut().enumerate() {
            window = window.wrapping_add(from[i]).wrapping_sub(leaving(i));
            *to = window;
        }
    }
    wide
}

/// Mask and body.
type Parts = [Polynomial; 2];

struct Packer<'a> {
    key: &'a PackingKey,
    backend: Backend,
    digits: &'a [Option<&'a Lwe>],
    scratch: Box<Scratch>,
}

impl Packer<'_> {
    /// Packs the digits whose coefficient is `position` modulo `N/2^level`. Depth first, so that
    /// only one ciphertext a level is alive.
    fn subtree(&mut self, level: usize, position: usize) -> Option<Box<Parts>> {
        let stride = N / self.digits.len().next_power_of_two();
        if !position.is_multiple_of(stride) {
            return None;
        }
        if level == 0 {
            return self.digits.get(position / stride)?.map(embed);
        }
        let even = self.subtree(level - 1, position);
        let odd = self.subtree(level - 1, position + (N >> level));
        let mut even = even.or_else(|| odd.as_ref().map(|_| bytemuck::zeroed_box()))?;
        let (key, scratch) = (&self.key.0[level - 1], &mut *self.scratch);
        self.backend.dispatch(Join { level, key, even: &mut even, odd: odd.as_deref(), scratch });
        Some(even)
    }
}

#[derive(Clone, Copy, Zeroable)]
struct Scratch {
    difference: Polynomial,
    /// `σ` of the mask and of the body, then the mask's low digit.
    moved: [Polynomial; 3],
    spectra: [Spectrum; 2],
}

struct Join<'a> {
    level: usize,
    key: &'a [[Spectrum; 2]; 2],
    even: &'a mut Parts,
    odd: Option<&'a Parts>,
    scratch: &'a mut Scratch,
}

impl Kernel for Join<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        static ZERO: Polynomial = Polynomial([0.0; N]);
        let (Scratch { difference, moved, spectra }, fft) = (self.scratch, Fft::get());

        for part in 0..2 {
            let odd = self.odd.map_or(&ZERO, |odd| &odd[part]);
            halved_sum_and_difference(&mut self.even[part], odd, N >> self.level, difference);
            substitute(difference, (1 << self.level) + 1, &mut moved[part]);
        }
        let [high, body, low] = moved;
        for (high, low) in high.0.iter_mut().zip(&mut low.0) {
            let rounded = round(*high, 2 * PACKING_BITS);
            *high = round(rounded, PACKING_BITS);
            *low = rounded - *high;
        }
        for (digit, spectrum) in [&*high, &*low].into_iter().zip(&mut *spectra) {
            fft.forward(s, digit, spectrum);
        }
        for block in 0..BLOCKS {
            for row in 0..BLOCK_ROWS {
                for column in 0..S::COLUMNS {
                    let (high, low) =
                        (s.load(&spectra[0][block][row], column), s.load(&spectra[1][block][row], column));
                    for part in 0..2 {
                        let first = s.mul(high, s.load(&self.key[0][part][block][row], column));
                        let sum = s.mul_add(low, s.load(&self.key[1][part][block][row], column), first);
                        s.store(&mut spectra[part][block][row], column, sum);
                    }
                }
            }
            for spectrum in &mut *spectra {
                fft.inverse_inner(s, block, &mut spectrum[block], &mut Prefetch::none());
            }
        }
        for ((even, spectrum), passed) in self.even.iter_mut().zip(&*spectra).zip([&ZERO, &*body]) {
            fft.finish_inverse(s, spectrum, difference);
            for i in 0..N {
                let sum = even.0[i] + difference.0[i] + passed.0[i];
                even.0[i] = sum - round(sum, 0);
            }
        }
    }
}

/// A ring ciphertext whose constant coefficient has the digit's phase.
fn embed(digit: &Lwe) -> Box<Parts> {
    let (mut parts, digit): (Box<Parts>, _) = (bytemuck::zeroed_box(), digit.as_ref());
    parts[0].0[0] = to_torus(digit[0]);
    for (to, &from) in parts[0].0[1..].iter_mut().zip(digit[1..N].iter().rev()) {
        *to = -to_torus(from);
    }
    parts[1].0[0] = to_torus(digit[N]);
    parts
}

/// `even, difference ← (even ± X^shift·odd)/2`
#[inline(always)]
fn halved_sum_and_difference(even: &mut Polynomial, odd: &Polynomial, shift: usize, difference: &mut Polynomial) {
    for (to, from, half) in [(0..shift, N - shift..N, -0.5), (shift..N, 0..N - shift, 0.5)] {
        for ((even, difference), odd) in even.0[to.clone()].iter_mut().zip(&mut difference.0[to]).zip(&odd.0[from]) {
            (*even, *difference) = (0.5 * *even + half * odd, 0.5 * *even - half * odd);
        }
    }
}

/// `to(X) = from(X^power)`
#[inline(always)]
fn substitute(from: &Polynomial, power: usize, to: &mut Polynomial) {
    for (i, x) in from.0.iter().enumerate() {
        // Bit 11 of the exponent says that X^N = −1 was passed an odd number of times.
        let sign = (((i * power) >> LOG_N) as u64) << 63;
        to.0[i * power % N] = f64::from_bits(x.to_bits() ^ sign);
    }
}

/// To the nearest multiple of `2^−bits`.
#[inline(always)]
fn round(x: f64, bits: u32) -> f64 {
    let rounder = ROUNDER / (1u64 << bits) as f64;
    x + rounder - rounder
}
