//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use fbs_core::{Backend, IntType, KeyId, Method, Params};
use fbs_server::{Config, Limits};

const OPERAND_HELP: &str = "\
An operand is a list such as 9,4,-7, or @FILE (one value a line, or a file from `fbs encrypt`), or
@FILE#COLUMN (CSV with a header), or - for standard input. An operand of length one is repeated.";

/// Compute on encrypted integers. The server never sees the values or the secret key.
#[derive(Parser)]
#[command(name = "fbs", version, max_term_width = 110)]
#[command(after_help = "Try: fbs sort --type u8 9,4,7,1")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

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
    /// Encrypt a vector into a file
    #[command(after_help = OPERAND_HELP)]
    Encrypt(Encrypt),
    /// Print the values of an encrypted file
    Decrypt(FileArg),
    /// Describe an encrypted file or a key file; needs no key
    Inspect(FileArg),
    /// Make a secret key and its evaluation key
    Keygen,
    /// Manage the evaluation keys on a server
    #[command(subcommand)]
    Key(KeyCommand),
    /// Run a server
    Serve(Serve),
    /// Show a server's version, parameter sets and limits
    Info,
    /// Exit with status 0 if a server is serving
    Health,
    /// List the parameter sets
    Params,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// The server to use [default: one inside this process]
    #[arg(long, global = true, env = "FBS_SERVER", value_name = "URL")]
    server: Option<String>,
    /// The folder of your keys [default: fbs/keys in your data folder]
    #[arg(long, global = true, env = "FBS_KEYS", value_name = "DIR", value_parser = any_path())]
    keys: Option<PathBuf>,
    /// The parameter set [default: that of the encrypted operands, else `default`]
    #[arg(long, global = true, value_name = "NAME", value_parser = Params::by_name)]
    pub params: Option<&'static Params>,
    /// Compute threads of `serve` or of the embedded server [default: the usable cores]
    #[arg(long, global = true, env = "FBS_WORKERS", value_name = "N", value_parser = workers())]
    workers: Option<usize>,
    /// Force their SIMD back end: avx512, avx2, neon or portable [default: the CPU's best]
    #[arg(long, global = true, env = "FBS_SIMD", value_name = "NAME")]
    simd: Option<Backend>,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    /// An empty `FBS_SERVER` means none, as a script's unset variable would.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref().filter(|url| !url.is_empty())
    }

    pub fn keys(&self) -> Option<&PathBuf> {
        self.keys.as_ref().filter(|path| !path.as_os_str().is_empty())
    }

    pub fn params_or_default(&self) -> &'static Params {
        self.params.unwrap_or(Params::DEFAULT)
    }

    pub fn server_config(&self) -> Config {
        let mut config = Config::default();
        config.workers = self.workers.unwrap_or(config.workers);
        config.backend = self.simd.unwrap_or(config.backend);
        config
    }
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
pub struct Encrypt {
    /// The values
    #[arg(allow_hyphen_values = true, value_parser = parse_operand)]
    pub a: String,
    /// Their type: u1 to u64, or i2 to i64
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub ty: IntType,
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct FileArg {
    /// The file, or - for standard input
    pub file: PathBuf,
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Upload your evaluation key, making it first if need be
    Upload,
    /// List the keys on the server
    List,
    /// Delete a key from the server; your own files stay
    Delete {
        /// The key's id [default: your own key's]
        id: Option<KeyId>,
    },
}

#[derive(Args)]
pub struct Serve {
    /// Where to serve gRPC; port 0 picks a free one
    #[arg(long, env = "FBS_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    #[arg(default_value = "127.0.0.1:50051")]
    pub listen: SocketAddr,
    /// Where to serve /metrics [default: 127.0.0.1:9464, or a free port if --listen picks one]
    #[arg(long, env = "FBS_METRICS_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    pub metrics_listen: Option<SocketAddr>,
    /// The folder that keeps uploaded keys [default: fbs/store in your data folder]
    #[arg(long, env = "FBS_STORE", value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// The least severe messages to log: error, warn, info, debug or trace
    #[arg(long, env = "FBS_LOG", value_name = "LEVEL", default_value = "info")]
    pub log: tracing::Level,
    #[command(flatten)]
    pub limits: ServeLimits,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct ServeLimits {
    /// Jobs admitted at one time
    #[arg(long, env = "FBS_MAX_JOBS", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_jobs)]
    pub max_jobs: u64,
    /// Estimated work of one job, in fast rotations
    #[arg(long, env = "FBS_MAX_JOB_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_job_work)]
    pub max_job_work: u64,
    /// Estimated work left in all admitted jobs, in fast rotations
    #[arg(long, env = "FBS_MAX_QUEUED_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_queued_work)]
    pub max_queued_work: u64,
    /// Input bytes of all admitted jobs
    #[arg(long, env = "FBS_MAX_INPUT_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = Limits::default().max_input_bytes)]
    pub max_input_bytes: u64,
    /// Uploads in progress at one time
    #[arg(long, env = "FBS_MAX_UPLOADS", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_uploads)]
    pub max_uploads: u64,
    /// Stored keys
    #[arg(long, env = "FBS_MAX_KEYS", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_keys)]
    pub max_keys: u64,
    /// Memory for loaded keys
    #[arg(long, env = "FBS_KEY_CACHE_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = Limits::default().key_cache_bytes)]
    pub key_cache_bytes: u64,
    /// How long a client may leave a stream without sending or reading
    #[arg(long, env = "FBS_STALL_TIMEOUT", value_name = "SECONDS")]
    #[arg(default_value_t = Limits::default().stall_timeout.as_secs())]
    pub stall_timeout: u64,
}

/// An operand may start with a minus sign, so a mistyped flag would otherwise pass for one.
fn parse_operand(text: &str) -> Result<String, &'static str> {
    let mut chars = text.chars();
    if chars.next() == Some('-') && chars.next().is_some_and(|c| c == '-' || c.is_alphabetic()) {
        return Err("it is neither a flag of this command nor an operand");
    }
    Ok(text.to_owned())
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.replacen("localhost:", "127.0.0.1:", 1);
    text.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:50051")
}

fn workers() -> RangedU64ValueParser<usize> {
    (1..=Config::MAX_WORKERS as u64).into()
}

/// Clap's own parser for paths refuses an empty one.
fn any_path() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
        assert!(super::parse_operand("-5,3").is_ok() && super::parse_operand("--jsn").is_err());
    }
}
