//! Prints the docs' tables of the kernel: `speed`, `noise [RUNS]`, `extract [RUNS]` or `search`.

use fbs_core::{
    Backend, Params,
    lab::{Keys, measure_extract, measure_noise, measure_speed, search},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let backends = match std::env::var("FBS_SIMD") {
        Ok(name) => vec![name.parse()?],
        Err(_) => Backend::available(),
    };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["speed"] => speed(&backends),
        ["noise"] => noise(&backends, 256),
        ["noise", runs] => noise(&backends, runs.parse::<usize>()?.max(2)),
        ["extract"] => extract(1024),
        ["extract", runs] => extract(runs.parse::<usize>()?.max(2)),
        ["search"] => candidates(),
        _ => return Err("expected speed, noise [RUNS], extract [RUNS] or search".into()),
    }
    Ok(())
}

fn speed(backends: &[Backend]) {
    println!("| Set | Back end | Kernel | ms, alone | ms, batch of 16 | µs a product, batch of 16 |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for &params in Params::all() {
        for &backend in backends {
            let [alone, batched] = [1, 16].map(|batch| measure_speed(Keys::shared(params), backend, batch, 21));
            for (alone, batched) in alone.iter().zip(batched) {
                let product = batched.products.map(|count| format!("{:.2}", batched.seconds * 1e6 / count as f64));
                let (set, kernel, product) = (params.name(), alone.kernel, product.unwrap_or_default());
                let (alone, batched) = (alone.seconds * 1e3, batched.seconds * 1e3);
                println!("| `{set}` | {backend} | {kernel} | {alone:.2} | {batched:.2} | {product} |");
            }
        }
    }
}

fn noise(backends: &[Backend], runs: usize) {
    println!("| Set | Back end | Primitive | Runs | log2 measured | Standard error | log2 model |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for &params in Params::all() {
        for &backend in backends {
            for row in measure_noise(Keys::shared(params), backend, runs) {
                let (set, primitive, runs) = (params.name(), row.primitive, row.runs);
                let (measured, predicted) = (row.measured.log2(), row.predicted.log2());
                let error = 100.0 * row.standard_error / row.measured;
                println!(
                    "| `{set}` | {backend} | {primitive} | {runs} | {measured:.2} | {error:.1} % | {predicted:.2} |"
                );
            }
        }
    }
}

fn extract(runs: usize) {
    println!("| Set | Rotation | b | b times one | Sum of b, measured | Standard error | Model | Correlation |");
    println!("| --- | --- | --- | --- | --- | --- | --- | --- |");
    for &params in Params::all() {
        for row in measure_extract(Keys::shared(params), Backend::best(), runs) {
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
