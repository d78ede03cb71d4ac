//! Circuit bootstrapping's second half, and the tree of CMuxes that its bits drive.
//!
//! A digit at four times its usual phase fills a quarter of the ring, and its selector has only
//! multiples of 4. So one rotation moves four interleaved constant tables, one for each level of a
//! GGSW's gadget. Each bit of the digit is a sum of that rotation's coefficients. The trace makes a
//! ring ciphertext of it, and the scheme switch multiplies that by the key.

use super::{
    Backend, GadgetKey, Lwe, PackingKey, Ring, add_extract,
    fft::{Polynomial, to_torus},
    gadget::{Parts, Scratch, to_ring},
    zero_lwe, zero_ring,
};
use crate::params::{BIT_GADGET, DELTA, N};

/// What a digit's rotation starts from: half of each level's unit, interleaved.
pub(crate) fn gadget_table() -> Ring {
    let mut table = zero_ring();
    for (at, coefficient) in table.as_mut()[N..].iter_mut().enumerate() {
        *coefficient = half_unit(at % BIT_GADGET.levels);
    }
    table
}

/// A digit is at least `t` where quarter `4 − t` of its rotation has turned negative. So a bit is
/// half a unit, less these quarters with these weights.
const BIT_QUARTERS: [&[(usize, i64)]; 2] = [&[(1, 1), (2, -1), (3, 1)], &[(2, 1)]];

/// A GGSW of one bit of the digit that `rotated` the gadget table. `square` encrypts the key's square.
pub(crate) fn bit_ggsw(
    backend: Backend,
    packing: &PackingKey,
    square: &GadgetKey,
    rotated: &Ring,
    bit: usize,
) -> GadgetKey {
    let (mut mask_rows, mut body_rows) = (Vec::new(), Vec::new());
    let mut scratch: Box<Scratch> = bytemuck::zeroed_box();
    for level in 0..BIT_GADGET.levels {
        let mut sample = zero_lwe();
        *sample.get_mut_body().data = half_unit(level);
        for &(quarter, weight) in BIT_QUARTERS[bit] {
            add_extract(backend, &mut sample, -weight, rotated, quarter * N / 4 + level);
        }
        let traced = packing.pack(backend, &[Some(&sample)]);
        // −key·(body − mask·key) is the phase of (body, 0), plus mask·key².
        let (mut mask, mut switched): (Box<[Polynomial; 1]>, Box<Parts>) =
            (bytemuck::zeroed_box(), bytemuck::zeroed_box());
        mask[0].set(&traced.as_ref()[..N]);
        switched[0].set(&traced.as_ref()[N..]);
        square.multiply_add(backend, &*mask, &mut switched, &mut scratch);
        mask_rows.extend(to_ring(&switched).into_container());
        body_rows.extend(traced.into_container());
    }
    GadgetKey::new(backend, BIT_GADGET, &[mask_rows, body_rows].concat())
}

/// The `digits` digits of the entry that `bits` index, the lowest first.
///
/// A polynomial holds each digit of as many entries as fit. The high bits pick a polynomial, and the
/// low ones rotate it.
pub(crate) fn multiplex(backend: Backend, bits: &[&GadgetKey], entries: &[u64], digits: usize) -> Vec<Lwe> {
    let (low, high) = bits.split_at(bits.len().min((N / digits).ilog2() as usize));
    let mut mux = Mux { backend, digits, scratch: bytemuck::zeroed_box() };
    let mut picked = mux.pick(high, entries);
    for (place, bit) in low.iter().enumerate() {
        let mut moved = picked.clone();
        moved.iter_mut().for_each(|part| part.divide_by_monomial(1 << place));
        mux.cmux(bit, &mut picked, &mut moved);
    }
    let ring = to_ring(&picked);
    let extract = |digit: usize| {
        let mut sample = zero_lwe();
        add_extract(backend, &mut sample, 1, &ring, digit << low.len());
        sample
    };
    (0..digits).map(extract).collect()
}

struct Mux {
    backend: Backend,
    digits: usize,
    scratch: Box<Scratch>,
}

impl Mux {
    fn pick(&mut self, bits: &[&GadgetKey], entries: &[u64]) -> Box<Parts> {
        let Some((top, rest)) = bits.split_last() else {
            let mut leaf: Box<Parts> = bytemuck::zeroed_box();
            for (digit, coefficients) in leaf[1].0.chunks_mut(entries.len()).take(self.digits).enumerate() {
                coefficients
                    .iter_mut()
                    .zip(entries)
                    .for_each(|(to, entry)| *to = to_torus((entry >> (2 * digit) & 3) * DELTA));
            }
            return leaf;
        };
        let (zero, one) = entries.split_at(entries.len() / 2);
        let (mut zero, mut one) = (self.pick(rest, zero), self.pick(rest, one));
        self.cmux(top, &mut zero, &mut one);
        zero
    }

    /// `zero += bit · (one − zero)`
    fn cmux(&mut self, bit: &GadgetKey, zero: &mut Parts, one: &mut Parts) {
        for (one, zero) in one.iter_mut().zip(&*zero) {
            one.0.iter_mut().zip(&zero.0).for_each(|(one, zero)| *one -= zero);
        }
        bit.multiply_add(self.backend, one, zero, &mut self.scratch);
    }
}

fn half_unit(level: usize) -> u64 {
    1 << (63 - BIT_GADGET.unit_log(level))
}
