//! The load tester's flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use fbs_core::{IntType, Method};

use super::connection::parse_duration;

#[derive(Args)]
#[command(after_help = "Try: fbs loadtest --op add --type u8 --rate 5 --duration 30s")]
pub struct LoadTest {
    /// add, compare, max, relu, sort or lut. For a mix, several, each OP[:TYPE[:LENGTH]][=WEIGHT]
    #[arg(long, value_name = "OP", value_delimiter = ',', default_value = "add")]
    pub op: Vec<String>,
    /// The operands' type
    #[arg(long = "type", short = 't', value_name = "TYPE", default_value = "u8")]
    pub ty: IntType,
    /// The elements of each operand
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub length: usize,
    /// How to compute: auto, chaining, tree, tree-mv, sorted or circuit
    #[arg(long, value_name = "NAME", default_value_t)]
    pub method: Method,
    /// Send this many jobs a second, whatever the server does. It may be fractional
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub rate: Option<f64>,
    /// Keep this many jobs in flight [default: 1, without --rate or --ramp]
    #[arg(long, value_name = "N", conflicts_with_all = ["rate", "ramp", "latency_goal"])]
    pub concurrency: Option<usize>,
    /// Find the highest rate within the latency goal, starting from --rate or 1
    #[arg(long)]
    pub ramp: bool,
    /// The highest 99th percentile that a step of the ramp may have [default: 1s]
    #[arg(long, value_name = "TIME", requires = "ramp", value_parser = parse_duration)]
    pub latency_goal: Option<Duration>,
    /// How long to send, in each step of a ramp
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub duration: Duration,
    /// The keys to make for each tenant. Each token of --token-file is a tenant
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub key_count: usize,
    /// Send detached jobs: submit each, wait for it and delete it
    #[arg(long)]
    pub detach: bool,
    /// Also write the report as a page with plots
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}
