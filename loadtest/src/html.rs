//! A report as one page, with no script and nothing to fetch.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;

use crate::plot::{Line, Plot};
use crate::report::{Interval, Ramp, Report, Step};
use crate::table::{Row, figure, header};

impl Report {
    /// A self-contained page with the tables, and plots of latency and throughput.
    pub fn to_html(&self) -> String {
        let (summary, remarks) = (&self.summary, self.remarks());
        let rate = match &self.ramp {
            Some(ramp) => (figure(ramp.max_rate), "highest rate"),
            None => (figure(Some(summary.throughput)), "ok a second"),
        };
        let best = self.ramp.as_ref().and_then(|ramp| ramp.steps.iter().find(|step| Some(step.rate) == ramp.max_rate));
        let latency = best.map_or(summary.latency, |step| step.summary.latency);
        let tiles = [
            rate,
            (figure(latency.p50_ms), "p50, ms"),
            (figure(latency.p99_ms), "p99, ms"),
            (summary.rejected.to_string(), "rejected"),
            (summary.failed.to_string(), "failed"),
            (summary.wrong.to_string(), "wrong"),
        ];
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "fbs load test: " (self.load) }
                    style { (PreEscaped(include_str!("report.css"))) }
                }
                body {
                    h1 { "fbs load test" }
                    p.quiet { (self.setting()) }
                    @match self.failure() {
                        Some(failure) => p.verdict.bad { "Failed: " (failure) "." },
                        None => p.verdict { "Answers decrypted and found right: " (summary.ok) ". None was wrong." },
                    }
                    div.tiles { @for (value, label) in tiles { div { b { (value) } (label) } } }
                    @if !remarks.is_empty() { ul { @for remark in remarks { li { (remark) } } } }
                    @if let Some(ramp) = &self.ramp {
                        (ramp_plot(ramp).render())
                        (table("jobs/s", &self.ramp_rows()))
                    }
                    (self.latency_plot().render())
                    (self.throughput_plot().render())
                    (table("jobs", &self.rows()))
                }
            }
        };
        page.into_string()
    }

    fn latency_plot(&self) -> Plot {
        let lines = vec![
            self.line("p99", ORANGE, |interval| interval.latency.p99_ms),
            self.line("p90", GREY, |interval| interval.latency.p90_ms),
            self.line("p50", BLUE, |interval| interval.latency.p50_ms),
        ];
        Plot { title: "Latency of right answers", x_label: "seconds", x_end: self.elapsed_s, y_label: "ms", lines }
    }

    fn throughput_plot(&self) -> Plot {
        // A sliver of an interval at the end would make a spike of one job.
        let width = self.timeline.first().map_or(0.0, |interval| interval.seconds);
        let rate =
            |count: u64, interval: &Interval| (interval.seconds > width / 2.0).then(|| count as f64 / interval.seconds);
        let lines = vec![
            self.line("sent", GREY, |interval| rate(interval.sent, interval)),
            self.line("rejected", ORANGE, |interval| rate(interval.rejected, interval)),
            self.line("ok", BLUE, |interval| rate(interval.ok, interval)),
            self.line("failed", PURPLE, |interval| rate(interval.failed, interval)),
            self.line("wrong", RED, |interval| rate(interval.wrong, interval)),
        ];
        Plot { title: "Throughput", x_label: "seconds", x_end: self.elapsed_s, y_label: "jobs a second", lines }
    }

    fn line(&self, name: &'static str, color: RGBColor, value: impl Fn(&Interval) -> Option<f64>) -> Line {
        let point = |interval: &Interval| Some((interval.start_s + interval.seconds / 2.0, value(interval)?));
        Line { name, color, points: self.timeline.iter().filter_map(point).collect() }
    }
}

fn ramp_plot(ramp: &Ramp) -> Plot {
    let mut steps: Vec<_> = ramp.steps.iter().collect();
    steps.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    let line = |name, color, value: fn(&Step) -> Option<f64>| Line {
        name,
        color,
        points: steps.iter().filter_map(|step| Some((step.rate, value(step)?))).collect(),
    };
    let ends = [0.0, steps.last().map_or(1.0, |step| step.rate)];
    let lines = vec![
        Line { name: "goal", color: GREY, points: ends.map(|rate| (rate, ramp.goal_ms)).to_vec() },
        line("p99", ORANGE, |step| step.summary.latency.p99_ms),
        line("p50", BLUE, |step| step.summary.latency.p50_ms),
    ];
    Plot { title: "Latency by rate", x_label: "jobs a second", x_end: ends[1], y_label: "ms", lines }
}

fn table(first: &str, rows: &[Row]) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for name in header(first) { th { (name) } } } }
                tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
            }
        }
    }
}

const BLUE: RGBColor = RGBColor(0, 114, 178);
const ORANGE: RGBColor = RGBColor(230, 145, 0);
const GREY: RGBColor = RGBColor(160, 168, 180);
const PURPLE: RGBColor = RGBColor(140, 80, 170);
const RED: RGBColor = RGBColor(200, 30, 45);
