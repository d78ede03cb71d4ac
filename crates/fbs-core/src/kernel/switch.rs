//! The compact key switch.
//!
//! The small key is a prefix of the ring key, so the mask's first `n` elements pass through and
//! only the rest are switched.

use rayon::prelude::*;

use super::{
    Backend, Lwe, Switched,
    backend::Kernel,
    lanes::Lanes,
    memory::{Pages, Prefetch},
};
use crate::params::{Gadget, N, Params};

/// Small ciphertexts of the ring key's tail, one row for each element and level. They are cut into
/// tiles that fit the first-level cache: `[band of rows][strip of columns][row]`.
pub(crate) struct SwitchingKey {
    strips: Pages<Strip>,
    params: &'static Params,
}

impl SwitchingKey {
    /// `element(i)` gives the ciphertexts of the tail's element `i`, each a mask and a body, the
    /// highest level's first.
    pub fn new(params: &'static Params, element: impl Fn(usize) -> Vec<u32> + Sync) -> Self {
        let (n, band_rows) = (params.small_dimension, BAND_ELEMENTS * params.switch.levels);
        let mut strips: Pages<Strip> = Pages::new(Self::bytes(params) / size_of::<Strip>());
        strips.par_chunks_mut(band_rows * width(params)).enumerate().for_each(|(band, strips)| {
            let elements = (band * BAND_ELEMENTS..N - n).take(BAND_ELEMENTS);
            for (row, values) in elements.flat_map(&element).collect::<Vec<_>>().chunks(n + 1).enumerate() {
                for (strip, values) in strips[row..].iter_mut().step_by(band_rows).zip(values.chunks(STRIP)) {
                    strip.0[..values.len()].copy_from_slice(values);
                }
            }
        });
        Self { strips, params }
    }

    pub fn bytes(params: &Params) -> usize {
        rows(params) * width(params) * size_of::<Strip>()
    }

    /// Switches key and modulus for an ordinary rotation.
    pub fn switch(&self, backend: Backend, inputs: &[Lwe]) -> Vec<Switched> {
        self.switch_with(backend, inputs, |_, mask, body| Switched::new(self.params.grouping, mask, body))
    }

    /// Switches the key, and gives each input's index, small mask and body to `finish`. The batch goes
    /// through each tile together.
    pub fn switch_with<T>(&self, backend: Backend, inputs: &[Lwe], finish: impl Fn(usize, &[u32], u32) -> T) -> Vec<T> {
        let n = self.params.small_dimension;
        let mut sums: Vec<Sum> = inputs.iter().map(|input| Sum::new(self.params, input)).collect();
        backend.dispatch(Switch { key: self, sums: &mut sums });
        let small = sums.iter().map(|sum| bytemuck::cast_slice::<_, u32>(&sum.strips));
        small.enumerate().map(|(index, small)| finish(index, &small[..n], small[n])).collect()
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Strip([u32; STRIP]);

/// A small ciphertext in the making, and the digit that each row is to be subtracted with.
struct Sum {
    strips: Vec<Strip>,
    digits: Vec<i32>,
}

impl Sum {
    fn new(params: &Params, input: &Lwe) -> Self {
        let (n, gadget) = (params.small_dimension, params.switch);
        let (mask, body, dropped) = (&input.as_ref()[..N], input.as_ref()[N], 64 - gadget.bits * gadget.levels as u32);
        let (mut strips, mut digits) = (bytemuck::zeroed_vec(width(params)), vec![0; rows(params)]);
        let small: &mut [u32] = bytemuck::cast_slice_mut(&mut strips);
        for (to, &from) in small.iter_mut().zip(&mask[..n]) {
            *to = round_off(from, 32) as u32;
        }
        // Half of the tail's rounding errors meet a 1 of the key: take that mean out.
        let errors = mask[n..].iter().map(|&a| a.wrapping_sub(round_off(a, dropped) << dropped) as i64 / 2);
        small[n] = round_off(body.wrapping_sub(errors.sum::<i64>() as u64), 32) as u32;
        for (digits, &element) in digits.chunks_mut(gadget.levels).zip(&mask[n..]) {
            balanced_digits(element, gadget, digits);
        }
        Self { strips, digits }
    }
}

struct Switch<'a> {
    key: &'a SwitchingKey,
    sums: &'a mut [Sum],
}

impl Kernel for Switch<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let (strips, params) = (&*self.key.strips, self.key.params);
        let (band_rows, width) = (BAND_ELEMENTS * params.switch.levels, width(params));
        for (index, tile) in strips.chunks(band_rows).enumerate() {
            let ahead = strips.get((index + 2) * band_rows..(index + 3) * band_rows).unwrap_or_default();
            let mut prefetch = Prefetch::new(ahead, self.sums.len().max(1) * BAND_ELEMENTS / 2);
            for sum in &mut *self.sums {
                let digits = &sum.digits[index / width * band_rows..][..band_rows];
                let mut total = sum.strips[index % width];
                for (rows, digits) in tile.chunks(2 * params.switch.levels).zip(digits.chunks(2 * params.switch.levels))
                {
                    prefetch.advance(1);
                    for (row, &digit) in rows.iter().zip(digits) {
                        for (total, &value) in
                            S::as_mut_simd_u32s(&mut total.0).0.iter_mut().zip(S::as_simd_u32s(&row.0).0)
                        {
                            *total = s.sub_u32s(*total, s.mul_u32s(s.splat_u32s(digit as u32), value));
                        }
                    }
                }
                sum.strips[index % width] = total;
            }
        }
    }
}

/// Padded to whole bands.
fn rows(params: &Params) -> usize {
    (N - params.small_dimension).next_multiple_of(BAND_ELEMENTS) * params.switch.levels
}

/// Strips to a row.
fn width(params: &Params) -> usize {
    (params.small_dimension + 1).div_ceil(STRIP)
}

/// Digits from −B/2 to B/2 with mean zero, so that the key's own noise leaves no bias. A tie
/// follows one of the bits that rounding drops.
fn balanced_digits(value: u64, gadget: Gadget, digits: &mut [i32]) {
    let (bits, dropped) = (gadget.bits, 64 - gadget.bits * gadget.levels as u32);
    let mut rest = round_off(value, dropped) as i32;
    for level in (0..digits.len()).rev() {
        let tie = (value >> (dropped - 2 - level as u32) & 1) as i32;
        let above = (rest + (1 << (bits - 1)) - tie) >> bits;
        digits[level] = rest - (above << bits);
        rest = above;
    }
}

#[inline(always)]
fn round_off(value: u64, bits: u32) -> u64 {
    value.wrapping_add(1 << (bits - 1)) >> bits
}

const STRIP: usize = 48;
const BAND_ELEMENTS: usize = 8;
