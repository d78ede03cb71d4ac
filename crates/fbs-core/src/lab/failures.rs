//! Failures, made frequent enough to count.

use super::Keys;
use crate::{Backend, noise::Noise};

/// How often a selector left its box. That is exactly when its rotation gives a wrong entry.
#[derive(Debug)]
pub struct Failures {
    /// The variance that was added to the selector.
    pub added: f64,
    /// The share of the box that was taken as right.
    pub width: f64,
    /// Selectors tried.
    pub trials: usize,
    /// Those that left.
    pub observed: usize,
    /// The model's bound on their number.
    pub predicted: f64,
}

impl Failures {
    /// Whether the count is within what the bound allows in 99.9 % of runs.
    pub fn agrees(&self) -> bool {
        self.observed as f64 <= self.predicted + 3.1 * self.predicted.sqrt() + 1.5
    }
}

/// Adds noise until the box's edge is 2.5 and 3 deviations away. That noise drowns the switch's own,
/// so a third count adds none and narrows the box to 3 deviations.
pub fn count_failures(keys: &Keys, backend: Backend, trials: usize) -> Vec<Failures> {
    let noise = Noise::of(keys.secret.params());
    let count = |added: f64, width: f64| {
        let errors = keys.switch_errors(backend, trials, added);
        let observed = errors.iter().filter(|error| error.abs() > width * noise.half_box).count();
        let predicted = errors.len() as f64 * noise.log2_failure((added + noise.switch) / (width * width)).exp2();
        Failures { added, width, trials: errors.len(), observed, predicted }
    };
    let loud = |deviations: f64| count((noise.half_box / deviations).powi(2) - noise.switch, 1.0);
    // The edge lies between two powers of X, as a box's does.
    vec![loud(2.5), loud(3.0), count(0.0, (3.0 * 64.0 * noise.switch.sqrt() / noise.half_box).round() / 64.0)]
}
