//! The commands that run a job.

use std::path::PathBuf;
use std::str::FromStr;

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
    /// Run a whole program as one job
    #[command(after_help = format!("{LANGUAGE_HELP}\n\n{OPERAND_HELP}"))]
    Eval(Eval),
}

#[derive(Args)]
pub struct Job {
    /// The operands' type: u1 to u64, or i2 to i64. Encrypted operands bring their own
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub ty: Option<IntType>,
    /// How to compute: auto, chaining, tree, tree-mv, sorted or circuit
    #[arg(long, value_name = "NAME", default_value_t)]
    pub method: Method,
    /// Write the result, still encrypted, to a file. Give it once for each output
    #[arg(long, short, value_name = "FILE", conflicts_with = "clear")]
    pub output: Vec<PathBuf>,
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

#[derive(Args)]
pub struct Eval {
    /// The program, or @FILE
    #[arg(allow_hyphen_values = true)]
    pub program: String,
    /// An encrypted input. Its type defaults to that of its encrypted file, or to --type
    #[arg(long = "input", short, value_name = "NAME:TYPE=OPERAND")]
    pub inputs: Vec<Binding>,
    /// Clear values, which the server sees. Without a type, they take that of the operand beside them
    #[arg(long = "const", value_name = "NAME[:TYPE]=OPERAND")]
    pub constants: Vec<Binding>,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub ty: Option<IntType>,
    pub operand: String,
}

impl FromStr for Binding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (declared, operand) = text.split_once('=').ok_or("expected NAME:TYPE=OPERAND, such as a:u8=1,2")?;
        let (name, ty) = declared.split_once(':').map_or((declared, None), |(name, ty)| (name, Some(ty.trim())));
        let ty = ty.map(str::parse::<IntType>).transpose().map_err(|error| error.to_string())?;
        Ok(Self { name: name.trim().into(), ty, operand: operand.trim_start().into() })
    }
}

const LANGUAGE_HELP: &str = "\
Example: fbs eval 'm = max(a, b); return relu(m - 3), argmax(m)' --input a:i8=1,-2 --input b:i8=7,4

  operators     + - *   < <= > >= == !=   & | ^ ~   << >>   x[i]   x[i:j]   [a, b]
  element-wise  min(a, b) max(a, b) relu abs compare select(c, a, b) lut(table, a), casts such as u16(a)
  whole vector  sum dot min max argmin argmax sort sort_by(keys, payload) top_k(a, k)";
