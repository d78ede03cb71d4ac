//! `loadtest`.

use std::path::Path;
use std::time::{Duration, Instant};

use fbs_loadtest::{JobKind, Load, LoadTest, Progress};
use serde_json::json;

use super::serve::stop_signals;
use crate::args::{self, Options};
use crate::failure::{Failure, Result};
use crate::output::{self, Destination};
use crate::progress;
use crate::session::Target;

pub async fn run(args: args::loadtest::LoadTest, options: &Options) -> Result<()> {
    let test = configure(&args, options)?;
    if args.html.as_deref() == Some(Path::new("-")) {
        return Err(Failure::input("--html needs a file, as the report goes to standard output"));
    }
    let page = args.html.map(|path| Destination::new(&path, false)).transpose()?;
    let target = Target::open(options).await?;
    let mut stop = stop_signals().map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;

    let (line, mut logged) = (progress::line(), Instant::now());
    let show = |progress| {
        let text = describe(&progress, test.duration);
        // A log, such as a Kubernetes Job's, gets a line now and then.
        if line.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
            logged = Instant::now();
            progress::note(&text);
        }
        line.set_message(text);
    };
    let report = test.run(&target.tenants, stop(), show).await?;
    drop(line);

    if options.json { output::line(json!(report)) } else { output::line(&report) }?;
    if let Some(page) = page {
        page.write(report.to_html().as_bytes())?;
    }
    report.failure().map_or(Ok(()), |failure| Err(Failure::Other(failure)))
}

fn configure(args: &args::loadtest::LoadTest, options: &Options) -> Result<LoadTest> {
    let mix = args.op.iter().map(|op| JobKind::parse(op, args.ty, args.length)).collect::<Result<_, _>>()?;
    let load = match args.rate {
        rate if args.ramp => Load::Ramp { start: rate.unwrap_or(1.0), goal: args.latency_goal.unwrap_or(LATENCY_GOAL) },
        Some(rate) => Load::Rate(rate),
        None => Load::Concurrency(args.concurrency.unwrap_or(1)),
    };
    let mut test = LoadTest::new(mix, load, args.duration);
    test.method = args.method;
    test.params = options.params_or_default();
    test.keys_per_tenant = args.key_count;
    test.detach = args.detach;
    test.retries = options.connection.retries.unwrap_or(0);
    Ok(test)
}

fn describe(progress: &Progress, duration: Duration) -> String {
    match progress {
        Progress::Preparing { done, total, .. } => format!("Making and uploading key {} of {total}", done + 1),
        Progress::Running { elapsed, rate, in_flight, summary, .. } => format!(
            "{}/{} s{}: {} ok, {} wrong, {} rejected, {} failed, {in_flight} in flight{}",
            elapsed.as_secs(),
            duration.as_secs_f64(),
            rate.map(|rate| format!(" at {rate}/s")).unwrap_or_default(),
            summary.ok,
            summary.wrong,
            summary.rejected,
            summary.failed,
            summary.latency.p99_ms.map(|p99| format!(", p99 {p99:.0} ms")).unwrap_or_default(),
        ),
        _ => String::new(),
    }
}

const LATENCY_GOAL: Duration = Duration::from_secs(1);
const LOG_INTERVAL: Duration = Duration::from_secs(5);
