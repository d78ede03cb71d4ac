//! The commands that run a job.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fbs_core::{IntType, Method};

use super::operand::{OPERAND_HELP, parse_operand};

#[derive(Subcommand)]
pub enum Command {
    /// Sort a vector in ascending order
    #[command(after_help = OPERAND_HELP)]
    Sort(OneOperand),
    /// Compare each pair: -1 if A is less, 0 if equal, 1 if greater
    #[command(after_help = OPERAND_HELP)]
    Compare(TwoOperands),
    /// Add each pair, wrapping in the type
    #[command(after_help = OPERAND_HELP)]
    Add(TwoOperands),
    /// The larger of each pair or, with one operand, its largest element
    #[command(after_help = OPERAND_HELP)]
    Max(OneOrTwoOperands),
    /// Replace each negative element by zero
    #[command(after_help = OPERAND_HELP)]
    Relu(OneOperand),
    /// Look each element, or each pair, up in a table
    #[command(after_help = OPERAND_HELP)]
    Lut(Lut),
}

#[derive(Args)]
pub struct Job {
    /// The operands' type: u1 to u64, or i2 to i64. Encrypted operands bring their own
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub ty: Option<IntType>,
    /// How to compute: auto, chaining, tree, tree-mv, sorted or circuit
    #[arg(long, value_name = "NAME", default_value_t)]
    pub method: Method,
    /// Write the result, still encrypted, to a file
    #[arg(long, short, value_name = "FILE", conflicts_with = "clear")]
    pub output: Option<PathBuf>,
    /// Only plan the job and print its cost, with no keys and no server
    #[arg(long, conflicts_with = "clear")]
    pub dry_run: bool,
    /// Run the planned circuit on clear values, with no keys and no server
    #[arg(long)]
    pub clear: bool,
    /// Leave the job with --server, and print its id for `fbs job wait`
    #[arg(long, conflicts_with_all = ["clear", "dry_run", "output"])]
    pub detach: bool,
    /// Name the detached job, so that running the command again gives the same one
    #[arg(long, value_name = "KEY", requires = "detach")]
    pub idempotency_key: Option<String>,
}

#[derive(Args)]
pub struct OneOperand {
    /// The operand
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    pub a: String,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Args)]
pub struct TwoOperands {
    /// The first operand
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    pub a: String,
    /// The second operand
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    pub b: String,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Args)]
pub struct OneOrTwoOperands {
    /// The first operand
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    a: String,
    /// The second operand
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    b: Option<String>,
    #[command(flatten)]
    pub job: Job,
}

impl OneOrTwoOperands {
    pub fn operands(&self) -> Vec<String> {
        [&self.a].into_iter().chain(&self.b).cloned().collect()
    }
}

#[derive(Args)]
pub struct Lut {
    #[command(flatten)]
    pub inner: OneOrTwoOperands,
    /// The outputs, one a line: line i is for the input whose bit pattern is i, or a + 2^w * b
    #[arg(long, value_name = "FILE")]
    pub table: String,
    /// The type of the outputs [default: the operands' type]
    #[arg(long, value_name = "TYPE")]
    pub out_type: Option<IntType>,
    /// Send the table encrypted, so that the server never sees it. A table from `fbs encrypt` always is
    #[arg(long)]
    pub encrypt_table: bool,
}
