//! A report as rows and sentences, which the text and the page share.

use std::fmt;

use crate::report::{Report, Summary};

pub(crate) type Row = [String; 11];

pub(crate) fn header(first: &str) -> Row {
    [first, "sent", "ok", "wrong", "rejected", "failed", "ok/s", "p50 ms", "p90 ms", "p99 ms", "max ms"]
        .map(String::from)
}

impl Report {
    pub(crate) fn setting(&self) -> String {
        let keys = if self.keys == 1 { "1 key".to_owned() } else { format!("{} keys", self.keys) };
        let detached = if self.detached { ", detached," } else { "" };
        format!(
            "{}{detached} for {:.1} s; {keys} of the set {}; {}",
            self.load, self.elapsed_s, self.params, self.server
        )
    }

    /// A breakdown into one part would only repeat the total.
    pub(crate) fn rows(&self) -> Vec<Row> {
        let total = if let [only] = &self.ops[..] { &only.name } else { "all" };
        let ops = self.ops.iter().filter(|_| self.ops.len() > 1).map(|op| row(op.name.clone(), &op.summary));
        let tenants = self.tenants.iter().filter(|_| self.tenants.len() > 1);
        let tenants = tenants.map(|tenant| row(format!("tenant {}", tenant.name), &tenant.summary));
        [row(total.to_owned(), &self.summary)].into_iter().chain(ops).chain(tenants).collect()
    }

    pub(crate) fn ramp_rows(&self) -> Vec<Row> {
        let steps = self.ramp.iter().flat_map(|ramp| &ramp.steps);
        let verdict = |has_passed| if has_passed { "passed" } else { "missed" };
        steps.map(|step| row(format!("{} {}", figure(Some(step.rate)), verdict(step.passed)), &step.summary)).collect()
    }

    pub(crate) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some((rate, goal)) = self.ramp.as_ref().and_then(|ramp| Some((ramp.max_rate?, ramp.goal_ms))) {
            remarks.push(format!("The highest rate with a p99 within {goal} ms is {} jobs/s.", figure(Some(rate))));
        }
        remarks.extend(self.problems.iter().map(|it| format!("{} {}, such as: {}", it.count, it.outcome, it.example)));
        if self.summary.rejected > 0 {
            let latency = self.summary.rejected_latency;
            let [p50, p99, max] = [latency.p50_ms, latency.p99_ms, latency.max_ms].map(figure);
            remarks.push(format!("Refusals took {p50} ms at p50, {p99} ms at p99 and {max} ms at most."));
        }
        if self.wrong_warm_ups > 0 {
            remarks.push(format!("Wrong answers before the clock started: {}.", self.wrong_warm_ups));
        }
        if self.abandoned > 0 {
            remarks.push(format!("Jobs in flight at the interruption, which count nowhere else: {}.", self.abandoned));
        }
        if self.retried > 0 {
            remarks.push(format!("Calls made again after a fault or a replica's stop: {}.", self.retried));
        }
        if self.max_send_lag_ms > NOTABLE_LAG_MS {
            let lag = figure(Some(self.max_send_lag_ms));
            remarks.push(format!("The generator was up to {lag} ms late with a job, which the latencies include."));
        }
        if !self.keys_left.is_empty() {
            remarks.push(format!("These keys could not be deleted: {}.", self.keys_left.join(", ")));
        }
        remarks
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![self.setting()];
        for (first, rows) in [("jobs/s", self.ramp_rows()), ("jobs", self.rows())] {
            if !rows.is_empty() {
                lines.push(String::new());
                lines.extend(aligned(&[vec![header(first)], rows].concat()));
            }
        }
        let remarks = self.remarks();
        if !remarks.is_empty() {
            lines.push(String::new());
            lines.extend(remarks);
        }
        // Some of the text is the server's, and must not steer a terminal.
        f.write_str(&lines.iter().map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n"))
    }
}

/// About three digits, with no exponent.
pub(crate) fn figure(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value @ 99.95..) => format!("{value:.0}"),
        Some(value @ 9.995..) => format!("{value:.1}"),
        Some(value) => format!("{value:.2}"),
    }
}

fn row(name: String, summary: &Summary) -> Row {
    let Summary { sent, ok, wrong, rejected, failed, throughput, latency, .. } = *summary;
    let [sent, ok, wrong, rejected, failed] = [sent, ok, wrong, rejected, failed].map(|count| count.to_string());
    let [rate, p50, p90, p99, max] =
        [Some(throughput), latency.p50_ms, latency.p90_ms, latency.p99_ms, latency.max_ms].map(figure);
    [name, sent, ok, wrong, rejected, failed, rate, p50, p90, p99, max]
}

fn aligned(rows: &[Row]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0).min(MAX_WIDTH);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Row| {
        let figures = row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}"));
        format!("{:1$}{2}", row[0], widths[0], figures.collect::<String>())
    };
    rows.iter().map(line).collect()
}

const NOTABLE_LAG_MS: f64 = 50.0;
const MAX_WIDTH: usize = 80;
