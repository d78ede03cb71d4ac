//! Picks the rates of a ramp: doubles or halves until one passes and one fails, then bisects.

pub(crate) struct Search {
    start: f64,
    slowest: f64,
    fastest: f64,
    passed: Option<f64>,
    failed: Option<f64>,
}

impl Search {
    pub(crate) fn new(start: f64, slowest: f64, fastest: f64) -> Self {
        Self { start, slowest, fastest, passed: None, failed: None }
    }

    pub(crate) fn next_rate(&self) -> Option<f64> {
        match (self.passed, self.failed) {
            (None, None) => Some(self.start),
            (Some(passed), None) => Some(passed * 2.0).filter(|&rate| rate <= self.fastest),
            (None, Some(failed)) => Some(failed / 2.0).filter(|&rate| rate >= self.slowest),
            (Some(passed), Some(failed)) => (failed > passed * RESOLUTION).then(|| (passed + failed) / 2.0),
        }
    }

    pub(crate) fn learn(&mut self, rate: f64, has_passed: bool) {
        *(if has_passed { &mut self.passed } else { &mut self.failed }) = Some(rate);
    }
}

const RESOLUTION: f64 = 1.1;

#[cfg(test)]
mod tests {
    use super::*;

    fn rates(start: f64, capacity: f64) -> Vec<f64> {
        let mut search = Search::new(start, 0.2, 100.0);
        std::iter::from_fn(|| search.next_rate().inspect(|&rate| search.learn(rate, rate <= capacity))).collect()
    }

    #[test]
    fn it_closes_in_on_the_capacity_from_either_side() {
        assert_eq!(rates(4.0, 21.0), [4.0, 8.0, 16.0, 32.0, 24.0, 20.0, 22.0]);
        assert_eq!(rates(64.0, 21.0), [64.0, 32.0, 16.0, 24.0, 20.0, 22.0]);
    }

    #[test]
    fn it_ends_when_nothing_passes_or_nothing_fails() {
        assert_eq!(rates(1.0, 0.0), [1.0, 0.5, 0.25]);
        assert_eq!(rates(30.0, f64::INFINITY), [30.0, 60.0]);
    }
}
