//! The commands of a server's operator.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use fbs_server::Limits;

#[derive(Subcommand)]
pub enum Command {
    /// Run a server
    Serve(Serve),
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
    #[arg(default_value_t = Limits::default().overall.max_jobs)]
    pub max_jobs: u64,
    /// Estimated work of one job, in fast rotations
    #[arg(long, env = "FBS_MAX_JOB_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().max_job_work)]
    pub max_job_work: u64,
    /// Estimated work left in all admitted jobs, in fast rotations
    #[arg(long, env = "FBS_MAX_QUEUED_WORK", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_queued_work)]
    pub max_queued_work: u64,
    /// Input bytes of all admitted jobs
    #[arg(long, env = "FBS_MAX_INPUT_BYTES", value_name = "BYTES")]
    #[arg(default_value_t = Limits::default().overall.max_bytes_in_flight)]
    pub max_input_bytes: u64,
    /// Uploads in progress at one time
    #[arg(long, env = "FBS_MAX_UPLOADS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_uploads)]
    pub max_uploads: u64,
    /// Stored keys
    #[arg(long, env = "FBS_MAX_KEYS", value_name = "N")]
    #[arg(default_value_t = Limits::default().overall.max_keys)]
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

pub(super) fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.replacen("localhost:", "127.0.0.1:", 1);
    text.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:50051")
}
