//! Spectra of the powers of X, in the order that the transform leaves its roots.

use std::{array::from_fn, sync::LazyLock};

use bytemuck::Zeroable;

use super::{
    fft::{BLOCKS, ROW_EXPONENT, lane_exponent, root, root_row, tile_exponent},
    lanes::{Complex, Lanes, Row, Vector},
};
use crate::params::N;

/// The spectrum of a power of X, as one tile of eight rows and a factor for each tile.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Monomial {
    rows: [Row; 8],
    factors: [[Complex<f64>; 2]; BLOCKS],
}

impl Monomial {
    /// Looks all factors up at once, so that their cache misses overlap.
    #[inline(always)]
    pub fn set<S: Lanes>(&mut self, s: S, roots: &Roots, power: usize) {
        let lanes = &roots.lanes[power % LANE_PERIOD];
        for row in 0..8 {
            let factor = s.splat(roots.all[power * row * ROW_EXPONENT % (2 * N)]);
            for column in 0..S::COLUMNS {
                s.store(&mut self.rows[row], column, s.mul(s.load(lanes, column), factor));
            }
        }
        for block in 0..BLOCKS {
            for tile in 0..2 {
                self.factors[block][tile] = roots.all[power * tile_exponent(block, tile) % (2 * N)];
            }
        }
    }

    /// `X^power + constant` at one row of a block.
    #[inline(always)]
    pub fn plus<S: Lanes>(&self, s: S, constant: f64, block: usize, row: usize, column: usize) -> Vector<S> {
        let factor = s.splat(self.factors[block][row / 8]);
        s.mul_add(s.load(&self.rows[row % 8], column), factor, s.splat(Complex { re: constant, im: 0.0 }))
    }
}

/// Powers of ζ.
pub(super) struct Roots {
    all: [Complex<f64>; 2 * N],
    lanes: [Row; LANE_PERIOD],
}

impl Roots {
    pub fn get() -> &'static Self {
        static ROOTS: LazyLock<Roots> = LazyLock::new(|| Roots {
            all: from_fn(root),
            lanes: from_fn(|power| root_row(|lane| power * lane_exponent(lane))),
        });
        &ROOTS
    }
}

/// Lane exponents are multiples of 32.
const LANE_PERIOD: usize = 2 * N / 32;
