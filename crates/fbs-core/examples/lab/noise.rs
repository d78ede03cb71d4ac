//! The noise model against measurements: two tables and a plot.

use fbs_core::{
    Backend, Params,
    lab::{Failures, Keys, Measurement, count_failures, measure_noise},
};
use plotters::prelude::*;
use rayon::prelude::*;

use crate::Result;

const SEEDS: [u8; 3] = [11, 12, 13];

/// One primitive of one set, on each key.
struct Row {
    set: &'static str,
    keys: Vec<Measurement>,
}

/// Fails, after printing all, if any figure disagrees with the model.
pub fn report(backend: Backend, effort: usize, plot: Option<&str>) -> Result {
    let (mut rows, mut counts) = (Vec::new(), Vec::new());
    for &params in Params::all() {
        let measure = |seed| {
            let keys = Keys::new(params, seed);
            (
                measure_noise(&keys, backend, effort).into_iter(),
                count_failures(&keys, backend, (8 * effort).min(1 << 16)),
            )
        };
        let (mut measured, counted): (Vec<_>, Vec<_>) = SEEDS.into_par_iter().map(measure).unzip();
        while let Some(keys) = measured.iter_mut().map(Iterator::next).collect() {
            rows.push(Row { set: params.name(), keys });
        }
        counts.push((params.name(), counted));
    }
    print_variances(&rows);
    print_failures(&counts);
    if let Some(path) = plot {
        draw(&rows, path)?;
    }
    let counts_agree = counts.iter().flat_map(|(_, keys)| keys.iter().flatten()).all(Failures::agrees);
    if !counts_agree || !rows.iter().flat_map(|row| &row.keys).all(Measurement::agrees) {
        return Err("the figures marked ✗ disagree with the model".into());
    }
    Ok(())
}

fn print_variances(rows: &[Row]) {
    println!("| Set | Primitive | Runs | Samples | Model | Key 1 | Key 2 | Key 3 |\n|{}", " --- |".repeat(8));
    for Row { set, keys } in rows {
        let Measurement { primitive, runs, samples, predicted, .. } = keys[0];
        let cell = |key: &Measurement| {
            let (measured, width) = (key.measured.log2(), (key.interval[1] / key.measured).log2());
            format!(" {measured:.2} ± {width:.2}{} |", mark(key.agrees()))
        };
        println!(
            "| `{set}` | {primitive} | {runs} | {samples} | {:.2} |{}",
            predicted.log2(),
            keys.iter().map(cell).collect::<String>()
        );
    }
}

fn print_failures(counts: &[(&str, Vec<Vec<Failures>>)]) {
    println!("\n| Set | Trials | Edge at 2.5 σ | Edge at 3 σ | Narrowed box |\n|{}", " --- |".repeat(5));
    for (set, keys) in counts {
        let cell = |at: usize| {
            let observed: Vec<String> =
                keys.iter().map(|key| format!("{}{}", key[at].observed, mark(key[at].agrees()))).collect();
            format!(" {} of ≤ {:.0} |", observed.join(", "), keys[0][at].predicted)
        };
        println!("| `{set}` | {} |{}", keys[0][0].trials, (0..keys[0].len()).map(cell).collect::<String>());
    }
}

fn mark(agrees: bool) -> &'static str {
    if agrees { "" } else { " ✗" }
}

fn draw(rows: &[Row], path: &str) -> Result {
    let area = SVGBackend::new(path, (820, 70 + 20 * rows.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(190)
        .build_cartesian_2d(0.3..1.3, rows.len() as f64 - 0.5..-0.5)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .y_labels(0)
        .label_style(("sans-serif", 15))
        .x_desc("measured variance over the model's, with its 99.9 % interval, on three keys")
        .draw()?;
    let band = [(0.5, -0.5), (1.0, rows.len() as f64 - 0.5)];
    chart.draw_series([Rectangle::new(band, GREEN.mix(0.1).filled())])?;
    for (at, Row { set, keys }) in rows.iter().enumerate() {
        let (_, height) = chart.backend_coord(&(0.3, at as f64));
        area.draw(&Text::new(format!("{set}: {}", keys[0].primitive), (10, height - 6), ("sans-serif", 15)))?;
        for (index, key) in keys.iter().enumerate() {
            let (y, colour) = (at as f64 + 0.25 * (index as f64 - 1.0), [BLUE, RED, BLACK][index]);
            let point = |variance: f64| (variance / key.predicted, y);
            chart.draw_series([PathElement::new(key.interval.map(point), colour)])?;
            chart.draw_series([Circle::new(point(key.measured), 2, colour.filled())])?;
        }
    }
    Ok(area.present()?)
}
