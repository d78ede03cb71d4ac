//! Comparator networks that rank a vector's first few places, or all of them.
//!
//! A *record* is an element, or one result of a match. Lists of records are sorted by Batcher's
//! odd-even merge, and cut to the wanted places after each merge.
//! For one place that is a tournament.

use std::ops::Range;

pub(super) type Record = u32;

/// `second` wins only if it is strictly better.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub first: Record,
    pub second: Record,
    /// One that goes with each of them. The third result is the winner's.
    pub riders: Option<[Record; 2]>,
    /// The matches in a row that lead to it.
    pub depth: u32,
}

/// The results of a match: its winner, its loser and the winner's rider.
pub(super) const RESULTS: usize = 3;

pub(super) struct Network {
    pub len: usize,
    /// Each after those whose results it reads.
    pub matches: Vec<Match>,
    /// The best first. Among equals, the first place goes to the first element.
    pub places: Vec<Record>,
}

impl Network {
    /// `None` past `most` matches. `may_ride` lets the second place travel with the first.
    pub fn new(len: usize, places: usize, may_ride: bool, most: usize) -> Option<Self> {
        let mut network = Self { len, matches: vec![], places: vec![] };
        network.places = network.best(0..len, places, may_ride, most)?;
        Some(network)
    }

    /// The match that made a record, and which of its results it is.
    pub fn origin(&self, record: Record) -> Option<(usize, usize)> {
        (record as usize).checked_sub(self.len).map(|at| (at / RESULTS, at % RESULTS))
    }

    fn best(&mut self, elements: Range<usize>, places: usize, may_ride: bool, most: usize) -> Option<Vec<Record>> {
        if elements.len() == 1 {
            return Some(vec![elements.start as Record]);
        }
        let middle = elements.start + elements.len() / 2;
        let first = self.best(elements.start..middle, places, may_ride, most)?;
        let second = self.best(middle..elements.end, places, may_ride, most)?;
        let merged = match (&first[..], &second[..]) {
            // The second place goes to the loser or to the winner's runner-up, which saves a comparison.
            (&[a, after_a], &[b, after_b]) if places == 2 && may_ride => {
                let [winner, loser, rider] = self.play(a, b, Some([after_a, after_b]));
                vec![winner, self.play(loser, rider, None)[0]]
            }
            _ => self.merge(&first, &second, places),
        };
        (self.matches.len() <= most).then_some(merged)
    }

    /// The first `places` of two sorted lists.
    fn merge(&mut self, a: &[Record], b: &[Record], places: usize) -> Vec<Record> {
        let (a, b) = (&a[..a.len().min(places)], &b[..b.len().min(places)]);
        let mut merged = match (a, b) {
            ([], rest) | (rest, []) => rest.to_vec(),
            (&[a], &[b]) => self.play(a, b, None)[..2].to_vec(),
            _ => {
                let every_other = |list: &[Record], first: usize| -> Vec<Record> {
                    list.iter().skip(first).step_by(2).copied().collect()
                };
                let even = self.merge(&every_other(a, 0), &every_other(b, 0), places / 2 + 1);
                let odd = self.merge(&every_other(a, 1), &every_other(b, 1), places / 2);
                let mut merged = vec![even[0]];
                for at in 0..odd.len().max(even.len() - 1) {
                    match (odd.get(at), even.get(at + 1)) {
                        (Some(&x), Some(&y)) => merged.extend(&self.play(x, y, None)[..2]),
                        (x, y) => merged.extend(x.or(y)),
                    }
                }
                merged
            }
        };
        merged.truncate(places);
        merged
    }

    fn play(&mut self, first: Record, second: Record, riders: Option<[Record; 2]>) -> [Record; RESULTS] {
        let depth = |record| self.origin(record).map_or(0, |(at, _)| self.matches[at].depth + 1);
        let depth = [first, second].into_iter().chain(riders.into_iter().flatten()).map(depth).max().unwrap_or(0);
        self.matches.push(Match { first, second, riders, depth });
        std::array::from_fn(|result| (self.len + (self.matches.len() - 1) * RESULTS + result) as Record)
    }
}
