//! The negacyclic transform, in passes that the rotation fuses with its own work.
//!
//! A real polynomial modulo `X^2048 + 1` is the complex one `p[j] + i·p[j + 1024]` modulo
//! `X^1024 − i`, whose roots are `ζ^e` for `ζ = exp(iπ/2048)` and `e ≡ 1 mod 4`. A pass of radix R
//! splits a residue modulo `X^m − ζ^(em)` into R residues, the k-th with exponent `e + 4096k/m`,
//! so there is no separate twist. The radices are 8, 4, 4 and 8:
//!
//! - the *outer* pass takes one row from each of eight [`Block`]s;
//! - the *inner* passes stay inside a block, and transpose each of its two tiles of eight rows
//!   before the last one, so that no butterfly crosses lanes.

use std::{array::from_fn, f64::consts::PI, sync::LazyLock};

use bytemuck::{Pod, Zeroable};

use super::{
    backend::Kernel,
    butterfly::{forward4, forward8, inverse4, inverse8},
    lanes::{Complex, Lanes, Row, Vector},
    memory::Prefetch,
};
use crate::params::N;

pub(super) const BLOCKS: usize = 8;
pub(super) const BLOCK_ROWS: usize = 16;
pub(super) const SPECTRUM_ROWS: usize = BLOCKS * BLOCK_ROWS;
pub(super) const ROW_EXPONENT: usize = 512;

pub(super) type Block = [Row; BLOCK_ROWS];
pub(super) type Spectrum = [Block; BLOCKS];

/// Coefficients on the torus, as doubles between −½ and ½.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Polynomial(pub [f64; N]);

impl Polynomial {
    pub fn set(&mut self, coefficients: &[u64]) {
        for (to, &from) in self.0.iter_mut().zip(coefficients) {
            *to = to_torus(from);
        }
    }

    pub fn get(&self, coefficients: &mut [u64]) {
        for (to, &from) in coefficients.iter_mut().zip(&self.0) {
            *to = (from * TWO_TO_64) as i64 as u64;
        }
    }

    /// Multiplies by `X^(−power)`.
    pub fn divide_by_monomial(&mut self, power: usize) {
        self.0.rotate_left(power % N);
        let (kept, wrapped) = self.0.split_at_mut(N - power % N);
        for x in if power < N { wrapped } else { kept } {
            *x = -*x;
        }
    }

    /// The inputs of the outer butterfly at `row` and `column`.
    #[inline(always)]
    pub fn gather<S: Lanes>(&self, s: S, row: usize, column: usize) -> [Vector<S>; 8] {
        let [re, im]: &[[[[f64; 8]; BLOCK_ROWS]; BLOCKS]; 2] = bytemuck::cast_ref(self);
        let mut x = [s.zero(); 8];
        for block in 0..BLOCKS {
            x[block] = Complex { re: s.read(&re[block][row], column), im: s.read(&im[block][row], column) };
        }
        x
    }

    #[inline(always)]
    pub fn scatter<S: Lanes>(&mut self, s: S, row: usize, column: usize, x: [Vector<S>; 8]) {
        let [re, im]: &mut [[[[f64; 8]; BLOCK_ROWS]; BLOCKS]; 2] = bytemuck::cast_mut(self);
        for block in 0..BLOCKS {
            s.write(&mut re[block][row], column, x[block].re);
            s.write(&mut im[block][row], column, x[block].im);
        }
    }
}

#[inline(always)]
pub(super) fn to_torus(coefficient: u64) -> f64 {
    coefficient as i64 as f64 / TWO_TO_64
}

/// Twiddle factors.
pub(super) struct Fft {
    outer: [Complex<f64>; 8],
    /// `outer / 1024`, the whole inverse transform's scale.
    outer_scaled: [Complex<f64>; 8],
    blocks: [BlockTwiddles; BLOCKS],
}

impl Fft {
    pub fn get() -> &'static Self {
        static FFT: LazyLock<Fft> = LazyLock::new(Fft::new);
        &FFT
    }

    /// The outer pass, from registers.
    #[inline(always)]
    pub fn forward_outer<S: Lanes>(&self, s: S, x: [Vector<S>; 8], to: &mut Spectrum, row: usize, column: usize) {
        let y = forward8(s, x, &splat_all(s, &self.outer));
        for block in 0..BLOCKS {
            s.store(&mut to[block][row], column, y[block]);
        }
    }

    /// The last inverse pass, into registers, reduced modulo 1.
    #[inline(always)]
    pub fn inverse_outer<S: Lanes>(&self, s: S, from: &Spectrum, row: usize, column: usize) -> [Vector<S>; 8] {
        let mut y = [s.zero(); 8];
        for block in 0..BLOCKS {
            y[block] = s.load(&from[block][row], column);
        }
        let mut x = inverse8(s, y, &splat_all(s, &self.outer_scaled));
        let scale = s.splat_f64s(self.outer_scaled[0].re);
        x[0] = Complex { re: s.mul_f64s(x[0].re, scale), im: s.mul_f64s(x[0].im, scale) };
        for x in &mut x {
            *x = Complex { re: s.fraction(x.re), im: s.fraction(x.im) };
        }
        x
    }

    #[inline(always)]
    pub fn forward_inner<S: Lanes>(&self, s: S, index: usize, block: &mut Block, prefetch: &mut Prefetch) {
        let twiddles = &self.blocks[index];
        let w = splat_all(s, &twiddles.second);
        prefetch.advance(1);
        for row in 0..4 {
            for column in 0..S::COLUMNS {
                let y = forward4(s, load_strided(s, block, row, 4, column), &w);
                store_strided(s, block, row, 4, column, y);
            }
        }
        for (tile, twiddles) in block.as_chunks_mut::<8>().0.iter_mut().zip(&twiddles.tiles) {
            prefetch.advance(2);
            let mut transposed = [Row::zeroed(); 8];
            for column in 0..S::COLUMNS {
                let low = forward4(s, load_strided(s, tile, 0, 1, column), &splat_all(s, &twiddles.third[0]));
                let high = forward4(s, load_strided(s, tile, 4, 1, column), &splat_all(s, &twiddles.third[1]));
                let y = [low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]];
                store_transposed(s, &mut transposed, column, y);
            }
            for column in 0..S::COLUMNS {
                let w = load_strided(s, &twiddles.fourth, 0, 1, column);
                let y = forward8(s, load_strided(s, &transposed, 0, 1, column), &w);
                store_strided(s, tile, 0, 1, column, y);
            }
        }
    }

    #[inline(always)]
    pub fn inverse_inner<S: Lanes>(&self, s: S, index: usize, block: &mut Block, prefetch: &mut Prefetch) {
        let twiddles = &self.blocks[index];
        for (tile, twiddles) in block.as_chunks_mut::<8>().0.iter_mut().zip(&twiddles.tiles) {
            prefetch.advance(2);
            let mut transposed = [Row::zeroed(); 8];
            for column in 0..S::COLUMNS {
                let w = load_strided(s, &twiddles.fourth, 0, 1, column);
                let x = inverse8(s, load_strided(s, tile, 0, 1, column), &w);
                store_transposed(s, &mut transposed, column, x);
            }
            for column in 0..S::COLUMNS {
                for half in 0..2 {
                    let w = splat_all(s, &twiddles.third[half]);
                    let x = inverse4(s, load_strided(s, &transposed, 4 * half, 1, column), &w);
                    store_strided(s, tile, 4 * half, 1, column, x);
                }
            }
        }
        let w = splat_all(s, &twiddles.second);
        prefetch.advance(1);
        for row in 0..4 {
            for column in 0..S::COLUMNS {
                let x = inverse4(s, load_strided(s, block, row, 4, column), &w);
                store_strided(s, block, row, 4, column, x);
            }
        }
    }

    #[inline(always)]
    pub fn forward<S: Lanes>(&self, s: S, from: &Polynomial, to: &mut Spectrum) {
        for row in 0..BLOCK_ROWS {
            for column in 0..S::COLUMNS {
                self.forward_outer(s, from.gather(s, row, column), to, row, column);
            }
        }
        for (index, block) in to.iter_mut().enumerate() {
            self.forward_inner(s, index, block, &mut Prefetch::none());
        }
    }

    /// Finishes an inverse transform whose inner passes are done.
    #[inline(always)]
    pub fn finish_inverse<S: Lanes>(&self, s: S, from: &Spectrum, to: &mut Polynomial) {
        for row in 0..BLOCK_ROWS {
            for column in 0..S::COLUMNS {
                to.scatter(s, row, column, self.inverse_outer(s, from, row, column));
            }
        }
    }

    fn new() -> Self {
        let tile = |e: usize| TileTwiddles {
            third: from_fn(|half| from_fn(|t| root(8 * t * (e + 32 * half)))),
            fourth: from_fn(|t| root_row(|lane| t * (e + lane_exponent(lane)))),
        };
        let outer = from_fn(|t| root(128 * t));
        Self {
            outer,
            outer_scaled: outer.map(|w| Complex { re: w.re / 1024.0, im: w.im / 1024.0 }),
            blocks: from_fn(|block| BlockTwiddles {
                second: from_fn(|t| root(32 * t * tile_exponent(block, 0))),
                tiles: from_fn(|index| tile(tile_exponent(block, index))),
            }),
        }
    }
}

/// Transforms one polynomial of a key, scaled so that it multiplies digits in torus units.
pub(super) struct KeySpectrum<'a> {
    pub coefficients: &'a [u64],
    pub digit_unit_log: u32,
    pub spectrum: &'a mut Spectrum,
}

impl Kernel for KeySpectrum<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let scale = f64::from(self.digit_unit_log).exp2();
        let mut polynomial = Polynomial::zeroed();
        for (to, &from) in polynomial.0.iter_mut().zip(self.coefficients) {
            *to = to_torus(from) * scale;
        }
        Fft::get().forward(s, &polynomial, self.spectrum);
    }
}

struct BlockTwiddles {
    second: [Complex<f64>; 4],
    tiles: [TileTwiddles; 2],
}

struct TileTwiddles {
    third: [[Complex<f64>; 4]; 2],
    fourth: [Row; 8],
}

/// A spectrum holds the value at `ζ^e` where `e = tile_exponent + ROW_EXPONENT·row + lane_exponent`.
#[inline(always)]
pub(super) fn tile_exponent(block: usize, tile: usize) -> usize {
    1 + 4 * block + 64 * tile
}

pub(super) fn lane_exponent(lane: usize) -> usize {
    32 * (lane / 4) + 128 * (lane % 4)
}

pub(super) fn root_row(exponent: impl Fn(usize) -> usize) -> Row {
    Row { re: from_fn(|lane| root(exponent(lane)).re), im: from_fn(|lane| root(exponent(lane)).im) }
}

/// `ζ^e`, from an angle in the first octant: a large angle's own rounding would add to the noise.
pub(super) fn root(e: usize) -> Complex<f64> {
    let (quadrant, rest) = (e / (N / 2) % 4, e % (N / 2));
    let (sin, cos) = (rest.min(N / 2 - rest) as f64 * PI / N as f64).sin_cos();
    let (re, im) = if rest <= N / 4 { (cos, sin) } else { (sin, cos) };
    let (re, im) = [(re, im), (-im, re), (-re, -im), (im, -re)][quadrant];
    Complex { re, im }
}

#[inline(always)]
fn splat_all<S: Lanes, const R: usize>(s: S, w: &[Complex<f64>; R]) -> [Vector<S>; R] {
    let mut out = [s.zero(); R];
    for t in 0..R {
        out[t] = s.splat(w[t]);
    }
    out
}

#[inline(always)]
fn load_strided<S: Lanes, const R: usize>(
    s: S,
    rows: &[Row],
    first: usize,
    stride: usize,
    column: usize,
) -> [Vector<S>; R] {
    let mut x = [s.zero(); R];
    for t in 0..R {
        x[t] = s.load(&rows[first + t * stride], column);
    }
    x
}

#[inline(always)]
fn store_strided<S: Lanes, const R: usize>(
    s: S,
    rows: &mut [Row],
    first: usize,
    stride: usize,
    column: usize,
    x: [Vector<S>; R],
) {
    for t in 0..R {
        s.store(&mut rows[first + t * stride], column, x[t]);
    }
}

/// Writes one column of a tile to its place in the tile's transpose.
#[inline(always)]
fn store_transposed<S: Lanes>(s: S, tile: &mut [Row; 8], column: usize, x: [Vector<S>; 8]) {
    let (mut re, mut im) = ([x[0].re; 8], [x[0].im; 8]);
    for t in 0..8 {
        (re[t], im[t]) = (x[t].re, x[t].im);
    }
    let (re, im, width) = (s.transpose(re), s.transpose(im), S::F64_LANES);
    for t in 0..8 {
        s.store(&mut tile[column * width + t % width], t / width, Complex { re: re[t], im: im[t] });
    }
}

const TWO_TO_64: f64 = (1u128 << 64) as f64;
