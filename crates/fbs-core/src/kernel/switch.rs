//! The compact key switch.
//!
//! The small key is a prefix of the ring key, so the mask's first `n` elements pass through and
//! only the rest are switched.

use rayon::prelude::*;

use super::{Backend, Lwe, Switched, backend::Kernel, lanes::Lanes, memory::Pages};
use crate::params::{N, Params};

/// Small ciphertexts of the ring key's tail, as `[element][level]`, the highest level first. Each
/// is padded to whole cache lines.
pub(crate) struct SwitchingKey {
    rows: Pages<u32>,
    params: &'static Params,
}

impl SwitchingKey {
    /// `element(i)` gives the ciphertexts of the tail's element `i`, each a mask and a body.
    pub fn new(params: &'static Params, element: impl Fn(usize) -> Vec<u32> + Sync) -> Self {
        let (n, width) = (params.small_dimension, Self::width(params));
        let mut rows = Pages::new(Self::bytes(params) / size_of::<u32>());
        rows.par_chunks_mut(params.switch.levels * width).enumerate().for_each(|(index, rows)| {
            for (to, from) in rows.chunks_mut(width).zip(element(index).chunks(n + 1)) {
                to[..=n].copy_from_slice(from);
            }
        });
        Self { rows, params }
    }

    pub fn bytes(params: &Params) -> usize {
        (N - params.small_dimension) * params.switch.levels * Self::width(params) * size_of::<u32>()
    }

    /// Switches key and modulus. The batch goes through each key element together.
    pub fn switch(&self, backend: Backend, inputs: &[Lwe]) -> Vec<Switched> {
        let (n, width) = (self.params.small_dimension, Self::width(self.params));
        let mut lines = vec![Line([0; 16]); inputs.len() * width / 16];
        let outputs: &mut [u32] = bytemuck::cast_slice_mut(&mut lines);
        match self.params.switch.levels {
            4 => backend.dispatch(Switch::<4> { key: self, inputs, outputs }),
            5 => backend.dispatch(Switch::<5> { key: self, inputs, outputs }),
            levels => unreachable!("no parameter set switches with {levels} levels"),
        }
        outputs.chunks(width).map(|small| Switched::new(self.params.grouping, &small[..n], small[n])).collect()
    }

    fn width(params: &Params) -> usize {
        (params.small_dimension + 1).next_multiple_of(16)
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u32; 16]);

struct Switch<'a, const LEVELS: usize> {
    key: &'a SwitchingKey,
    inputs: &'a [Lwe],
    outputs: &'a mut [u32],
}

impl<const LEVELS: usize> Kernel for Switch<'_, LEVELS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let params = self.key.params;
        let (n, width, bits) = (params.small_dimension, SwitchingKey::width(params), params.switch.bits);
        let dropped = 64 - bits * LEVELS as u32;

        for (input, output) in self.inputs.iter().zip(self.outputs.chunks_mut(width)) {
            let (mask, body) = (&input.as_ref()[..N], input.as_ref()[N]);
            for (to, &from) in output.iter_mut().zip(&mask[..n]) {
                *to = round_off(from, 32) as u32;
            }
            // Half of the tail's rounding errors meet a 1 of the key: take that mean out.
            let errors = mask[n..].iter().map(|&a| a.wrapping_sub(round_off(a, dropped) << dropped) as i64 / 2);
            output[n] = round_off(body.wrapping_sub(errors.sum::<i64>() as u64), 32) as u32;
        }
        for (index, element) in self.key.rows.chunks(LEVELS * width).enumerate() {
            let (element, _) = S::as_simd_u32s(element);
            for (input, output) in self.inputs.iter().zip(self.outputs.chunks_mut(width)) {
                let (output, _) = S::as_mut_simd_u32s(output);
                let digits = balanced_digits::<LEVELS>(input.as_ref()[n + index], bits);
                let mut rows = [(s.splat_u32s(0), element); LEVELS];
                for level in 0..LEVELS {
                    rows[level] =
                        (s.splat_u32s(digits[level] as u32), &element[level * output.len()..][..output.len()]);
                }
                for (at, sum) in output.iter_mut().enumerate() {
                    for (digit, row) in rows {
                        *sum = s.sub_u32s(*sum, s.mul_u32s(digit, row[at]));
                    }
                }
            }
        }
    }
}

/// Digits from −B/2 to B/2 with mean zero, so that the key's own noise leaves no bias. A tie
/// follows one of the bits that rounding drops.
#[inline(always)]
fn balanced_digits<const LEVELS: usize>(value: u64, bits: u32) -> [i32; LEVELS] {
    let dropped = 64 - bits * LEVELS as u32;
    let (mut rest, mut digits) = (round_off(value, dropped) as i32, [0; LEVELS]);
    for level in (0..LEVELS).rev() {
        let tie = (value >> (dropped - 2 - level as u32) & 1) as i32;
        let above = (rest + (1 << (bits - 1)) - tie) >> bits;
        digits[level] = rest - (above << bits);
        rest = above;
    }
    digits
}

#[inline(always)]
fn round_off(value: u64, bits: u32) -> u64 {
    value.wrapping_add(1 << (bits - 1)) >> bits
}
