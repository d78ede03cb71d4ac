//! The command line.

pub mod compute;
pub mod connection;
pub mod files;
pub mod job;
pub mod loadtest;
mod operand;
pub mod server;

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use fbs_core::{Backend, KeyId, Params};
use fbs_server::Config;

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
    #[command(flatten)]
    Compute(compute::Command),
    #[command(flatten)]
    Files(files::Command),
    /// Manage the evaluation keys on a server
    #[command(subcommand)]
    Key(KeyCommand),
    /// Follow the jobs that --detach has started
    #[command(subcommand)]
    Job(job::Command),
    /// Put a server under load, and check every answer
    Loadtest(loadtest::LoadTest),
    #[command(flatten)]
    Server(server::Command),
    /// Show a server's version, parameter sets and limits
    Info,
    /// Exit with status 0 if a server is ready
    Health {
        /// Without --server, ask /readyz on this metrics port, which needs no certificate
        #[arg(long, env = "FBS_METRICS_LISTEN", value_name = "ADDR", value_parser = server::parse_address)]
        metrics_listen: Option<SocketAddr>,
    },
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
    #[command(flatten)]
    pub connection: connection::Connection,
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
    }
}
