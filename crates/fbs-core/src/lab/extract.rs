//! The noise of scaling by the multi-value extract, as in Figure 4 of *Revisiting the functional
//! bootstrap*.

use super::Keys;
use crate::{
    Backend,
    circuit::sum_gain,
    kernel::zero_ring,
    params::{N, Precision},
};

/// The variance of a sum of neighbouring coefficients, over one coefficient's. Multiplying one
/// coefficient by `factor` gives `factor²`.
#[derive(Debug)]
pub struct Scaling {
    /// `fast` or `fine`.
    pub rotation: &'static str,
    /// How many coefficients are added.
    pub factor: usize,
    /// Over every place in every run.
    pub measured: f64,
    /// The standard error of `measured`, from the spread between runs.
    pub standard_error: f64,
    /// The model's bound.
    pub predicted: f64,
}

impl Scaling {
    /// The ρ of `measured = factor + ρ·factor·(factor − 1)`.
    pub fn correlation(&self) -> f64 {
        (self.measured / self.factor as f64 - 1.0) / (self.factor - 1) as f64
    }
}

/// Runs each rotation `runs` times, at least twice.
pub fn measure_extract(keys: &Keys, backend: Backend, runs: usize) -> Vec<Scaling> {
    let mut rows = Vec::new();
    for (rotation, precision) in [("fast", Precision::Fast), ("fine", Precision::Fine)] {
        let errors: Vec<Vec<f64>> = (0..runs).map(|_| errors(keys, backend, precision)).collect();
        let squares = |factor: usize| -> Vec<f64> {
            let square = |window: &[f64]| window.iter().sum::<f64>().powi(2) / (N + 1 - factor) as f64;
            errors.iter().map(|run| run.windows(factor).map(square).sum()).collect()
        };
        let (singles, total) = (squares(1), squares(1).iter().sum::<f64>());
        rows.extend([2, 3, 4, 8, 16].map(|factor| {
            let sums = squares(factor);
            let measured = sums.iter().sum::<f64>() / total;
            let spread: f64 = sums.iter().zip(&singles).map(|(sum, single)| (sum - measured * single).powi(2)).sum();
            let standard_error = (spread * runs as f64 / (runs - 1) as f64).sqrt() / total;
            let predicted = sum_gain((0..factor).map(|at| (at, 1)).collect());
            Scaling { rotation, factor, measured, standard_error, predicted }
        }));
    }
    rows
}

/// The error of each coefficient of one rotation.
fn errors(keys: &Keys, backend: Backend, precision: Precision) -> Vec<f64> {
    // Rotating a table of zeros would add no noise. This one is ±¼, whatever the selector.
    let mut tables = [zero_ring()];
    tables[0].as_mut()[N..].fill(QUARTER);
    let selectors = keys.expanded.switching.switch(backend, &[keys.encrypt(0)]);
    keys.expanded.rotation(precision).rotate(backend, &[&selectors[0]], &mut tables, &mut Default::default());
    let error = |phase: &u64| (phase.wrapping_sub(QUARTER) << 1) as i64 as f64;
    keys.secret.phases(&tables[0]).iter().map(error).collect()
}

const QUARTER: u64 = 1 << 62;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Params;

    #[test]
    fn neighbours_are_correlated_but_no_more_than_modelled() {
        for row in measure_extract(Keys::shared(Params::DEFAULT), Backend::best(), 48) {
            assert!(row.measured <= row.predicted + 6.0 * row.standard_error, "{row:?}");
            // A fine rotation's noise is mostly its key's own, which neighbours do not share.
            assert!(row.rotation == "fine" || row.correlation() > 0.05, "{row:?}");
        }
    }
}
