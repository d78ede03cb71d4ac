//! Trying several ways to extend a circuit, and keeping one.

use super::{Builder, Cost, Linear, builder::Entry, schedule::depth_first};

/// Nodes that were added and taken back.
pub(crate) struct Attempt {
    /// Of the nodes that its results need.
    pub cost: Cost,
    entries: Vec<Entry>,
}

impl Builder {
    /// Runs `build`, and takes back what it added. `None` if a selector is too noisy, or if one of
    /// its result's `digits` would be as the next job's selector.
    pub fn attempt<T>(
        &mut self,
        build: impl FnOnce(&mut Self) -> T,
        digits: impl Fn(&T) -> Vec<&Linear>,
    ) -> Option<(T, Attempt)> {
        let first = self.entries.len();
        let result = build(self);
        let digits = digits(&result);
        let is_clean = digits.iter().all(|digit| self.variance(digit) <= self.noise.storable());
        let order = depth_first(&self.entries, first, digits.into_iter().flat_map(Linear::nodes));
        let cost = Cost::new(&self.noise, &self.entries, first, &order);
        let entries = self.entries.split_off(first);
        Some((result, Attempt { cost: cost.filter(|_| is_clean)?, entries }))
    }

    /// Adds an attempt's nodes for good. None may have been added since it was made.
    pub fn adopt(&mut self, attempt: Attempt) {
        self.known.extend(attempt.entries.iter().map(|entry| entry.hash).zip(self.entries.len()..));
        self.entries.extend(attempt.entries);
    }
}
