//! Linear combinations, which cost nothing until a primitive reads them.

use std::ops::{Add, Mul, Sub};

use super::NodeId;
use crate::params::DELTA;

/// A digit of a list, or a box of a rotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Atom {
    pub node: NodeId,
    pub index: usize,
}

/// `Σ weight·atom + constant`. Terms are sorted and merged, so equal sums compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Linear {
    terms: Vec<(Atom, i64)>,
    constant: u64,
}

impl Linear {
    pub fn atom(node: NodeId, index: usize) -> Self {
        Self { terms: vec![(Atom { node, index }, 1)], constant: 0 }
    }

    /// A sum in which no atom comes twice.
    pub(super) fn of_distinct(terms: impl Iterator<Item = (Atom, i64)>) -> Self {
        let mut terms: Vec<_> = terms.filter(|&(_, weight)| weight != 0).collect();
        terms.sort_unstable();
        terms.shrink_to_fit();
        Self { terms, constant: 0 }
    }

    pub fn phase(constant: u64) -> Self {
        Self { terms: vec![], constant }
    }

    pub fn digit(value: u64) -> Self {
        Self::phase(value * DELTA)
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn constant(&self) -> u64 {
        self.constant
    }

    /// The phase, if no ciphertext has a part in it.
    pub fn as_clear(&self) -> Option<u64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.terms.iter().map(|(atom, _)| atom.node)
    }

    /// Replaces each atom. Two that become one stay two terms.
    pub(super) fn rename(&mut self, new: impl Fn(Atom) -> Atom) {
        self.terms.iter_mut().for_each(|(atom, _)| *atom = new(*atom));
        self.terms.sort_unstable();
    }
}

impl Add<&Linear> for Linear {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        for &(atom, weight) in &other.terms {
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => self.terms[at].1 += weight,
                Err(at) => self.terms.insert(at, (atom, weight)),
            }
        }
        self.terms.retain(|&(_, weight)| weight != 0);
        self.constant = self.constant.wrapping_add(other.constant);
        self
    }
}

impl Sub<&Linear> for Linear {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Linear {
    type Output = Linear;

    fn mul(self, factor: i64) -> Linear {
        let terms = self.terms.iter().map(|&(atom, weight)| (atom, weight * factor)).filter(|term| term.1 != 0);
        Linear { terms: terms.collect(), constant: self.constant.wrapping_mul(factor as u64) }
    }
}
