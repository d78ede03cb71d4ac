//! The multi-value extract (Guimarães, Borin and Aranha, *Revisiting the functional bootstrap*,
//! Algorithm 8).
//!
//! Neighbouring coefficients of a rotation hold one value under partly independent noise, so the
//! sum of `b` of them is less noisy than `b` times one. The price is margin: a neighbour leaves
//! its box one coefficient sooner.

use super::{Atom, Linear, NodeId};
use crate::{
    noise::Noise,
    params::{BOX, BOXES, N},
};

/// Where the copies of a box lie, from its own coefficient. A digit changes by at most 3.
pub(super) const NEIGHBOURS: [isize; 3] = [0, 1, -1];

/// A rotation whose boxes are to be scaled.
pub(crate) struct Scalable {
    pub(super) node: NodeId,
    /// How many coefficients of each box may be read.
    pub(super) copies: usize,
}

impl Scalable {
    /// `Σ weight · box`, with each weight dealt out evenly over the box's copies.
    pub fn sum(&self, weights: impl Iterator<Item = (usize, i64)>) -> Linear {
        let copies = self.copies as i64;
        let shares = |(index, weight): (usize, i64)| {
            (0..copies).map(move |copy| {
                let atom = Atom { node: self.node, index: index + copy as usize * BOXES };
                (atom, weight.signum() * ((weight.abs() + copies - 1 - copy) / copies))
            })
        };
        Linear::of_distinct(weights.flat_map(shares))
    }
}

/// The coefficient that a rotation's atom reads, and its weight there. Atom `k + 16·j` is copy `j`
/// of box `k`, and coefficient −1 is the last one, negated.
pub(crate) fn coefficient(index: usize, weight: i64) -> (usize, i64) {
    match (index % BOXES * BOX).checked_add_signed(NEIGHBOURS[index / BOXES]) {
        Some(at) => (at, weight),
        None => (N - 1, -weight),
    }
}

/// The variance of `Σ weight · coefficient` of one rotation of a clear table, over one coefficient's.
///
/// A key bit is ½ ± ½. The ± ½ gives each coefficient an error of its own. The mean adds each of
/// the mask's errors into all coefficients, with a sign that flips at the error's place. That
/// common part is at most half of the variance, so `b` neighbours have at most `b(b + 1)/2`.
pub(crate) fn sum_gain(mut terms: Vec<(usize, i64)>) -> f64 {
    terms.sort_unstable();
    let own: i64 = terms.iter().map(|(_, weight)| weight * weight).sum();
    let mut signed_sum: i64 = terms.iter().map(|(_, weight)| weight).sum();
    let (mut common, mut from) = (0, 0);
    for (at, weight) in terms.into_iter().chain([(N, 0)]) {
        common += (at - from) as i64 * signed_sum * signed_sum;
        (from, signed_sum) = (at, signed_sum - 2 * weight);
    }
    (own as f64).max((own as f64 + common as f64 / N as f64) / 2.0)
}

/// The selector's variance that would fail as often in a whole box as `variance` does in a box
/// that is one coefficient narrower on each side.
pub(super) fn with_less_margin(noise: &Noise, variance: f64) -> f64 {
    let half_box = (BOX / 2) as f64;
    (variance + noise.switch) * (half_box / (half_box - 1.0)).powi(2) - noise.switch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_share_half_of_their_noise() {
        for b in 1..=8 {
            let gain = sum_gain((0..b).map(|at| (at, 1)).collect());
            assert!((gain / (b * (b + 1) / 2) as f64 - 1.0).abs() < 0.01, "{b}: {gain}");
            assert_eq!(sum_gain(vec![(5, b as i64)]), (b * b) as f64);
        }
    }

    #[test]
    fn the_copy_before_the_first_box_wraps_around() {
        let tripled = Scalable { node: 0, copies: 3 }.sum([(0, 3)].into_iter());
        let terms: Vec<_> = tripled.terms().iter().map(|&(atom, weight)| coefficient(atom.index, weight)).collect();
        assert_eq!(terms, [(0, 1), (1, 1), (N - 1, -1)]);
        assert!((5.9..=6.0).contains(&sum_gain(terms)));
    }
}
