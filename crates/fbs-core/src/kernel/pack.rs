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
    Backend, GadgetKey, Lwe, Ring,
    backend::Kernel,
    fft::{Polynomial, to_torus},
    gadget::{self, Parts, to_ring},
    lanes::Lanes,
    zero_ring,
};
use crate::params::{BOX, Gadget, LOG_N, N};

/// For each level, a key of `−σ(key)`.
pub(crate) struct PackingKey(Vec<GadgetKey>);

impl PackingKey {
    /// `level(i)` gives the ring ciphertexts of level `i + 1`.
    pub fn new(gadget: Gadget, level: impl Fn(usize) -> Vec<u64>) -> Self {
        Self((0..LOG_N).map(|index| GadgetKey::new(Backend::best(), gadget, &level(index))).collect())
    }

    /// Puts digit `i` at coefficient `i·N/slots`, where `slots` is the count rounded up to a power
    /// of two. Every other coefficient, and an absent digit's, encrypts zero.
    pub fn pack(&self, backend: Backend, digits: &[Option<&Lwe>]) -> Ring {
        let mut packer = Packer { key: self, backend, digits, scratch: bytemuck::zeroed_box() };
        packer.subtree(LOG_N, 0).map_or_else(zero_ring, |parts| to_ring(&parts))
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
        let Scratch { difference, moved, product } = &mut *self.scratch;
        self.backend.dispatch(Fold { level, even: &mut even, odd: odd.as_deref(), difference, moved });
        self.key.0[level - 1].multiply_add(self.backend, std::slice::from_ref(moved), &mut even, product);
        Some(even)
    }
}

#[derive(Clone, Copy, Zeroable)]
struct Scratch {
    difference: Polynomial,
    moved: Polynomial,
    product: gadget::Scratch,
}

/// All of a level but the key switch. It leaves `σ` of the difference's mask in `moved`.
struct Fold<'a> {
    level: usize,
    even: &'a mut Parts,
    odd: Option<&'a Parts>,
    difference: &'a mut Polynomial,
    moved: &'a mut Polynomial,
}

impl Kernel for Fold<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, _: S) {
        static ZERO: Polynomial = Polynomial([0.0; N]);
        for part in [1, 0] {
            let odd = self.odd.map_or(&ZERO, |odd| &odd[part]);
            halved_sum_and_difference(&mut self.even[part], odd, N >> self.level, self.difference);
            substitute(self.difference, (1 << self.level) + 1, self.moved);
            if part == 1 {
                self.even[1].0.iter_mut().zip(&self.moved.0).for_each(|(body, moved)| *body += moved);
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
