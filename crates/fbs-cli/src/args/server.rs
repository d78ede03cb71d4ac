//! The commands of a server's operator.

mod limits;
mod queue;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};

use limits::ServeLimits;
use queue::QueueFlags;

#[derive(Subcommand)]
pub enum Command {
    /// Run a server
    Serve(Box<Serve>),
    /// Manage the bearer tokens that a server accepts
    Token(Token),
}

#[derive(Args)]
pub struct Serve {
    /// Where to serve gRPC; port 0 picks a free one
    #[arg(long, env = "FBS_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    #[arg(default_value = "127.0.0.1:50051")]
    pub listen: SocketAddr,
    /// Where to serve /metrics, /livez and /readyz [default: 127.0.0.1:9464, or a free port if --listen picks one]
    #[arg(long, env = "FBS_METRICS_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    pub metrics_listen: Option<SocketAddr>,
    /// The folder, or s3://BUCKET[/PREFIX], that keeps keys and detached jobs [default: fbs/store in your data folder]
    #[arg(long, env = "FBS_STORE", value_name = "DIR|URL")]
    pub store: Option<PathBuf>,
    /// Trust these PEM authorities for the S3 endpoint, beside the system's
    #[arg(long, env = "FBS_STORE_CA_CERT", value_name = "FILE", requires = "store")]
    pub store_ca_cert: Option<PathBuf>,
    /// The least severe messages to log: error, warn, info, debug or trace
    #[arg(long, env = "FBS_LOG", value_name = "LEVEL", default_value = "info")]
    pub log: tracing::Level,
    /// How long to go on taking calls after a signal has made the server unready [default: 0s]
    #[arg(long, env = "FBS_DRAIN_DELAY", value_name = "TIME", value_parser = parse_time)]
    pub drain_delay: Option<Duration>,
    /// How long to wait after that for the calls in progress [default: 25s]
    #[arg(long, env = "FBS_DRAIN_TIMEOUT", value_name = "TIME", value_parser = parse_time)]
    pub drain_timeout: Option<Duration>,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub queue: QueueFlags,
    #[command(flatten)]
    pub limits: ServeLimits,
}

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct Access {
    /// Accept only the tokens in this file, from `fbs token create`
    #[arg(long, env = "FBS_TOKENS", value_name = "FILE")]
    pub tokens: Option<PathBuf>,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, env = "FBS_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "FBS_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from these PEM authorities
    #[arg(long, env = "FBS_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    pub tls_client_ca: Option<PathBuf>,
    /// Listen beyond loopback even without TLS and authentication
    #[arg(long, env = "FBS_INSECURE", value_parser = BoolishValueParser::new())]
    pub insecure: bool,
}

#[derive(Args)]
pub struct Token {
    #[command(subcommand)]
    pub command: TokenCommand,
    /// The file of hashed tokens, for `fbs serve --tokens` [default: fbs/tokens in your data folder]
    #[arg(long, global = true, env = "FBS_TOKENS", value_name = "FILE")]
    pub tokens: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token and print it, this once
    Create {
        /// Whose it is: lower-case letters, digits, `-` and `_`
        tenant: String,
    },
    /// List the tokens' ids and tenants
    List,
    /// Remove a token; a running server refuses it from the next call on
    Revoke {
        /// The token's id, from `fbs token list`
        id: String,
    },
}

pub(super) fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim().replacen("localhost:", "127.0.0.1:", 1);
    text.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:50051")
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    time.ok_or("expected seconds, or a time such as 500ms, 30s, 5m or 24h")
}
