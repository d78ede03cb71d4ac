//! Times fbs and tfhe-rs in turns on the same inputs, checks every answer, and prints the tables of
//! `docs/benchmarks.md`. Start it with `peer/run`.

mod case;
mod extended;
mod ours;
mod programs;
#[path = "../../crates/fbs-tfhe/tests/service/server.rs"]
mod server;
mod theirs;

use case::{Case, Operation, Run};
use extended::Extended;
use ours::Fbs;
use programs::Program;
use theirs::Tfhe;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A program with more takes the peer about a minute, and gets one turn.
const MOST_REPEATED_ROTATIONS: u64 = 2000;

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
            _ => word = argument,
        }
    }
    if contenders.is_empty() {
        return Err("start this benchmark with peer/run".into());
    }
    let is_picked = |case: &Case| word == "operations" || case.name().contains(&word);
    let picked = |cases: Vec<Case>| cases.into_iter().filter(is_picked).collect::<Vec<_>>();
    against_the_peer(&picked(Case::all()), &contenders, rounds)?;
    two_workers_against_one(&picked(Case::scaling()), &contenders[0], rounds)?;
    let programs = Program::ALL.iter().filter(|program| word == "programs" || program.name.contains(&word));
    programs_against_the_peer(&programs.collect::<Vec<_>>(), &contenders, rounds)?;
    if "ways".contains(&word) {
        ways_of_the_peer()?;
    }
    if "wide".contains(&word) {
        sorted_against_extended(&contenders[0], rounds)?;
        circuit_against_the_tree(&contenders[0], rounds)?;
    }
    Ok(())
}

fn against_the_peer(cases: &[Case], contenders: &[Fbs], rounds: usize) -> Result<()> {
    if cases.is_empty() {
        return Ok(());
    }
    let peer = Tfhe::new()?;
    let labels: String = contenders.iter().map(|fbs| format!(" {} |", fbs.label)).collect();
    println!("| Case | Threads | Rotations, tfhe-rs / fbs | tfhe-rs |{labels} `block` over `default` |");
    println!("|{}", " --- |".repeat(5 + contenders.len()));
    for case in cases {
        // The peer's runs come first.
        let mut runs = vec![Vec::new(); 1 + contenders.len()];
        // A short case is noisy, and can afford more turns.
        let turns = if case.len == 1 && case.operation != Operation::Table { 5 * rounds } else { rounds };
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

fn programs_against_the_peer(programs: &[&Program], contenders: &[Fbs], rounds: usize) -> Result<()> {
    if programs.is_empty() {
        return Ok(());
    }
    let (peer, labels) = (Tfhe::new()?, contenders.iter().map(|fbs| format!(" {} |", fbs.label)).collect::<String>());
    println!("\n| Program | Rotations, tfhe-rs / fbs | tfhe-rs |{labels}\n|{}", " --- |".repeat(3 + contenders.len()));
    for program in programs {
        let (mut theirs, mut ours) = (Vec::new(), vec![Vec::new(); contenders.len()]);
        for _ in 0..rounds {
            let job = (program.draw)();
            // Ours runs on each side of the peer's long turn, so that a drift in the machine's speed cancels.
            let before = contenders.iter().map(|fbs| fbs.eval(&job)).collect::<Result<Vec<_>>>()?;
            theirs.push(peer.eval(&job, &program.ways[0]));
            for ((fbs, runs), before) in contenders.iter().zip(&mut ours).zip(before) {
                runs.push(Run { ms: (before.ms + fbs.eval(&job)?.ms) / 2.0, ..before });
            }
            if theirs[0].rotations > MOST_REPEATED_ROTATIONS {
                break;
            }
        }
        let cells: String =
            ours.iter().map(|ours| format!(" {:.0} ms, **{:.1}×** |", ms(ours), ratio(&theirs, ours))).collect();
        println!(
            "| {} | {} / {} | {:.0} ms |{cells}",
            program.name,
            theirs[0].rotations,
            ours[0][0].rotations,
            ms(&theirs)
        );
    }
    Ok(())
}

fn ways_of_the_peer() -> Result<()> {
    let peer = Tfhe::for_counting()?;
    println!("\n| Program | Way | Rotations |\n|{}", " --- |".repeat(3));
    for program in Program::ALL {
        let job = (program.draw)();
        for way in program.ways {
            println!("| {} | {} | {} |", program.name, way.name, peer.eval(&job, way).rotations);
        }
    }
    Ok(())
}

fn two_workers_against_one(cases: &[Case], fbs: &Fbs, rounds: usize) -> Result<()> {
    if cases.is_empty() {
        return Ok(());
    }
    println!("\n| Case | One worker | Two workers | Ratio |\n|{}", " --- |".repeat(4));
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

fn sorted_against_extended(fbs: &Fbs, rounds: usize) -> Result<()> {
    println!("\n| Bits | tfhe-rs, extended | `sorted` | Ratio | One value, two workers |\n|{}", " --- |".repeat(5));
    for bits in 5..=9 {
        // Enough values for the peer's coarse clock.
        let case = Case { operation: Operation::Table, bits, len: 1 << (9 - bits), threads: 1 };
        let (lone, set, mut peer) = (Case { len: 1, threads: 2, ..case }, format!("sorted{bits}"), Extended::new(bits));
        let (mut theirs, mut ours, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            let inputs = case.draw();
            theirs.push(peer.run(inputs.table.as_deref().unwrap_or_default(), &inputs.operands[0])?);
            ours.push(fbs.run_by(&set, "sorted", &case, &inputs)?);
            shared.push(fbs.run_by(&set, "sorted", &lone, &lone.draw())?);
        }
        let [theirs_ms, ours_ms] = [&theirs, &ours].map(|runs| ms(runs) / case.len as f64);
        println!(
            "| {bits} | {theirs_ms:.0} ms | {ours_ms:.1} ms | **{:.1}×** | {:.1} ms |",
            ratio(&theirs, &ours),
            ms(&shared)
        );
    }
    Ok(())
}

fn circuit_against_the_tree(fbs: &Fbs, rounds: usize) -> Result<()> {
    println!(
        "\n| Bits, in and out | `tree-mv` | `circuit` | Ratio | `circuit`, in tfhe-rs bootstraps |\n|{}",
        " --- |".repeat(5)
    );
    let (peer, stock) = (Tfhe::new()?, Case { operation: Operation::Bootstrap, bits: 4, len: 8, threads: 1 });
    for bits in [8, 12, 16] {
        let case = Case { operation: Operation::Table, bits, len: 1, threads: 1 };
        let (mut tree, mut circuit, mut bootstraps) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            let inputs = case.draw();
            tree.push(fbs.run_by("default", "tree-mv", &case, &inputs)?);
            circuit.push(fbs.run_by("circuit", "circuit", &case, &inputs)?);
            bootstraps.push(peer.run(&stock, &stock.draw()));
        }
        let (gain, stock) = (ratio(&tree, &circuit), stock.len as f64 * ratio(&circuit, &bootstraps));
        println!("| {bits} | {:.0} ms | {:.0} ms | **{gain:.1}×** | {stock:.1} |", ms(&tree), ms(&circuit));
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
