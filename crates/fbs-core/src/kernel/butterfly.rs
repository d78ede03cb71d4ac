//! Radix-4 and radix-8 butterflies on registers.
//!
//! Forward: `y[k] = Σ x[t]·w[t]·ω^(tk)`, with ω the radix's root of unity and `w[0] = 1`.
//! Inverse: `x[t] = conj(w[t])·Σ y[k]·ω^(−tk)`, which is the radix times the forward one's input.

use std::f64::consts::FRAC_1_SQRT_2;

use super::lanes::{Complex, Lanes, Vector};

#[inline(always)]
pub(super) fn forward4<S: Lanes>(s: S, x: [Vector<S>; 4], w: &[Vector<S>; 4]) -> [Vector<S>; 4] {
    let (a0, a2) = twiddled_pair(s, x[0], x[2], w[2]);
    let (a1, a3) = twiddled_pair(s, s.mul(x[1], w[1]), x[3], w[3]);
    [s.add(a0, a1), s.add_turned(a2, a3), s.sub(a0, a1), s.sub_turned(a2, a3)]
}

#[inline(always)]
pub(super) fn inverse4<S: Lanes>(s: S, y: [Vector<S>; 4], w: &[Vector<S>; 4]) -> [Vector<S>; 4] {
    let x = plain_inverse4(s, y);
    [x[0], s.mul_conj(x[1], w[1]), s.mul_conj(x[2], w[2]), s.mul_conj(x[3], w[3])]
}

#[inline(always)]
pub(super) fn forward8<S: Lanes>(s: S, x: [Vector<S>; 8], w: &[Vector<S>; 8]) -> [Vector<S>; 8] {
    let (a0, a4) = twiddled_pair(s, x[0], x[4], w[4]);
    let (a2, a6) = twiddled_pair(s, s.mul(x[2], w[2]), x[6], w[6]);
    let (a1, a5) = twiddled_pair(s, s.mul(x[1], w[1]), x[5], w[5]);
    let (a3, a7) = twiddled_pair(s, s.mul(x[3], w[3]), x[7], w[7]);
    let (b0, b2) = (s.add(a0, a2), s.sub(a0, a2));
    let (b1, b3) = (s.add(a1, a3), s.sub(a1, a3));
    let (b4, b6) = (s.add_turned(a4, a6), s.sub_turned(a4, a6));
    let (b5, b7) = (s.add_turned(a5, a7), s.sub_turned(a5, a7));
    // ω = (1 + i)/√2 and ω³ = −(1 − i)/√2.
    let (b5, b7) = (s.add_turned(b5, b5), s.sub_turned(b7, b7));
    [
        s.add(b0, b1),
        s.scale_add(FRAC_1_SQRT_2, b5, b4),
        s.add_turned(b2, b3),
        s.scale_add(-FRAC_1_SQRT_2, b7, b6),
        s.sub(b0, b1),
        s.scale_add(-FRAC_1_SQRT_2, b5, b4),
        s.sub_turned(b2, b3),
        s.scale_add(FRAC_1_SQRT_2, b7, b6),
    ]
}

#[inline(always)]
pub(super) fn inverse8<S: Lanes>(s: S, y: [Vector<S>; 8], w: &[Vector<S>; 8]) -> [Vector<S>; 8] {
    let even = plain_inverse4(s, [y[0], y[2], y[4], y[6]]);
    let odd = plain_inverse4(s, [y[1], y[3], y[5], y[7]]);
    // ω⁻¹ = (1 − i)/√2 and ω⁻³ = −(1 + i)/√2.
    let (odd1, odd3) = (s.sub_turned(odd[1], odd[1]), s.add_turned(odd[3], odd[3]));
    [
        s.add(even[0], odd[0]),
        s.mul_conj(s.scale_add(FRAC_1_SQRT_2, odd1, even[1]), w[1]),
        s.mul_conj(s.sub_turned(even[2], odd[2]), w[2]),
        s.mul_conj(s.scale_add(-FRAC_1_SQRT_2, odd3, even[3]), w[3]),
        s.mul_conj(s.sub(even[0], odd[0]), w[4]),
        s.mul_conj(s.scale_add(-FRAC_1_SQRT_2, odd1, even[1]), w[5]),
        s.mul_conj(s.add_turned(even[2], odd[2]), w[6]),
        s.mul_conj(s.scale_add(FRAC_1_SQRT_2, odd3, even[3]), w[7]),
    ]
}

/// `a ± w·b` in six multiply-adds: the difference is `2a` less the sum.
#[inline(always)]
fn twiddled_pair<S: Lanes>(s: S, a: Vector<S>, b: Vector<S>, w: Vector<S>) -> (Vector<S>, Vector<S>) {
    let sum = s.mul_add(b, w, a);
    let negated = Complex { re: s.neg_f64s(sum.re), im: s.neg_f64s(sum.im) };
    (sum, s.scale_add(2.0, a, negated))
}

#[inline(always)]
fn plain_inverse4<S: Lanes>(s: S, y: [Vector<S>; 4]) -> [Vector<S>; 4] {
    let (a0, a2) = (s.add(y[0], y[2]), s.sub(y[0], y[2]));
    let (a1, a3) = (s.add(y[1], y[3]), s.sub(y[1], y[3]));
    [s.add(a0, a1), s.sub_turned(a2, a3), s.sub(a0, a1), s.add_turned(a2, a3)]
}
