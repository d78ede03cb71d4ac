//! Prints the docs' measurements: `speed`, `sorted`, `noise [EFFORT [PLOT.svg]]`, `extract [RUNS]` or `search`.

mod noise;

use fbs_core::{
    Backend, Params,
    lab::{Keys, measure_extract, measure_sorted, measure_speed, search},
};

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let backends = match std::env::var("FBS_SIMD") {
        Ok(name) => vec![name.parse()?],
        Err(_) => Backend::available(),
    };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["speed"] => speed(&backends),
        ["sorted"] => sorted(backends[0]),
        ["noise"] => noise::report(backends[0], 1 << 15, None)?,
        ["noise", effort] => noise::report(backends[0], effort.parse()?, None)?,
        ["noise", effort, plot] => noise::report(backends[0], effort.parse()?, Some(plot))?,
        ["extract"] => extract(1024),
        ["extract", runs] => extract(runs.parse::<usize>()?.max(2)),
        ["search"] => candidates(),
        _ => return Err("expected speed, sorted, noise [EFFORT [PLOT.svg]], extract [RUNS] or search".into()),
    }
    Ok(())
}

fn speed(backends: &[Backend]) {
    println!("| Set | Back end | Kernel | ms, alone | ms, batch of 16 | µs a product, batch of 16 |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for &params in &Params::all()[..2] {
        let keys = &Keys::new(params, 0);
        for &backend in backends {
            let [alone, batched] = [1, 16].map(|batch| measure_speed(keys, backend, batch, 21));
            for (alone, batched) in alone.iter().zip(batched) {
                let product = batched.products.map(|count| format!("{:.2}", batched.seconds * 1e6 / count as f64));
                let (set, kernel, product) = (params.name(), alone.kernel, product.unwrap_or_default());
                let (alone, batched) = (alone.seconds * 1e3, batched.seconds * 1e3);
                println!("| `{set}` | {backend} | {kernel} | {alone:.2} | {batched:.2} | {product} |");
            }
        }
    }
}

fn sorted(backend: Backend) {
    println!("| Set | Published shape | ms | Gain from sorting | Our shape | ms | Gain from sorting |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for &params in Params::all().iter().filter(|params| params.name().starts_with("sorted")) {
        print!("| `{}` |", params.name());
        for row in measure_sorted(&Keys::new(params, 0), backend, 5) {
            print!(" E = {}, d = {} | {:.0} | {:.2}× |", row.slices, row.companions, row.seconds * 1e3, row.gain);
        }
        println!();
    }
}

fn extract(runs: usize) {
    println!("| Set | Rotation | b | b times one | Sum of b, measured | Standard error | Model | Correlation |");
    println!("| --- | --- | --- | --- | --- | --- | --- | --- |");
    for &params in &Params::all()[..2] {
        let keys = &Keys::new(params, 0);
        for row in measure_extract(keys, Backend::best(), runs) {
            let (set, rotation, b, correlation) = (params.name(), row.rotation, row.factor, row.correlation());
            let figures = format!("{:.2} | {:.2} | {:.2}", row.measured, row.standard_error, row.predicted);
            println!("| `{set}` | {rotation} | {b} | {} | {figures} | {correlation:.2} |", b * b);
        }
    }
}

fn candidates() {
    println!("| Key | Set | Budget | Megacycles, in a batch | Megacycles, alone |");
    println!("| --- | --- | --- | --- | --- |");
    for block in [None, Some(3), Some(4), Some(5), Some(6)] {
        let key = block.map_or("uniform".into(), |length| format!("blocks of {length}"));
        for found in search(block).iter().take(3) {
            let (batched, alone) = (found.batched / 1e6, found.alone / 1e6);
            println!("| {key} | {} | {:.0} | {batched:.1} | {alone:.1} |", found.shape, found.budget);
        }
    }
}
