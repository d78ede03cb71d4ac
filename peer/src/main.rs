//! Times fbs and tfhe-rs in turns on the same inputs, checks every answer, and prints the tables of
//! `docs/benchmarks.md`. Start it with `peer/run`.

mod case;
mod ours;
mod theirs;

use case::{Case, Run};
use ours::Fbs;
use theirs::Tfhe;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let (mut contenders, mut rounds, mut word) = (Vec::new(), 5, String::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(format!("{argument} needs a value"));
        match argument.as_str() {
            "--fbs" => {
                let binary = value()?;
                contenders
                    .extend([Fbs::start("`default`", &binary, "default")?, Fbs::start("`block`", &binary, "block")?]);
            }
            "--native-fbs" => contenders.push(Fbs::start("`default`, same flags", &value()?, "default")?),
            "--rounds" => rounds = value()?.parse::<usize>()?.max(1),
            "--bench" => {}
            _ => word = argument,
        }
    }
    if contenders.is_empty() {
        return Err("start this benchmark with peer/run".into());
    }
    let picked = |cases: Vec<Case>| cases.into_iter().filter(|case| case.name().contains(&word)).collect::<Vec<_>>();
    against_the_peer(&picked(Case::all()), &contenders, rounds)?;
    println!();
    two_workers_against_one(&picked(Case::scaling()), &contenders[0], rounds)
}

fn against_the_peer(cases: &[Case], contenders: &[Fbs], rounds: usize) -> Result<()> {
    let peer = Tfhe::new()?;
    let labels: String = contenders.iter().map(|fbs| format!(" {} |", fbs.label)).collect();
    println!("| Case | Threads | Rotations, tfhe-rs / fbs | tfhe-rs |{labels} `block` over `default` |");
    println!("|{}", " --- |".repeat(5 + contenders.len()));
    for case in cases {
        // The peer's runs come first.
        let mut runs = vec![Vec::new(); 1 + contenders.len()];
        // A short case is noisy, and can afford more turns.
        let turns = if case.len == 1 && case.operation != case::Operation::Table { 5 * rounds } else { rounds };
        for _ in 0..turns {
            let inputs = case.draw();
            runs[0].push(peer.run(case, &inputs));
            for (fbs, runs) in contenders.iter().zip(&mut runs[1..]) {
                runs.push(fbs.run(case, &inputs)?);
            }
        }
        let cells: String =
            runs[1..].iter().map(|ours| format!(" {:.1} ms, **{:.1}×** |", ms(ours), ratio(&runs[0], ours))).collect();
        let rotations = format!("{} / {}", runs[0][0].rotations, runs[1][0].rotations);
        println!(
            "| {} | {} | {rotations} | {:.1} ms |{cells} {:.2}× |",
            case.name(),
            case.threads,
            ms(&runs[0]),
            ratio(&runs[1], &runs[2])
        );
    }
    Ok(())
}

fn two_workers_against_one(cases: &[Case], fbs: &Fbs, rounds: usize) -> Result<()> {
    println!("| Case | One worker | Two workers | Ratio |\n|{}", " --- |".repeat(4));
    for case in cases {
        let (mut one, mut two) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            let inputs = case.draw();
            one.push(fbs.run(&Case { threads: 1, ..*case }, &inputs)?);
            two.push(fbs.run(case, &inputs)?);
        }
        println!("| {} | {:.0} ms | {:.0} ms | {:.2}× |", case.name(), ms(&one), ms(&two), ratio(&one, &two));
    }
    Ok(())
}

fn ms(runs: &[Run]) -> f64 {
    median(runs.iter().map(|run| run.ms).collect())
}

/// The median over turns, so that a drift in the machine's speed cancels.
fn ratio(slow: &[Run], fast: &[Run]) -> f64 {
    median(slow.iter().zip(fast).map(|(slow, fast)| slow.ms / fast.ms).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
