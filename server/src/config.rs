//! The server's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use fbs_core::{Backend, Params};

/// How to run a [`Server`](crate::Server). Start from `Config::default()` and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where to serve gRPC. Default: a free loopback port.
    pub listen: SocketAddr,
    /// Where to serve Prometheus metrics. Default: nowhere.
    pub metrics_listen: Option<SocketAddr>,
    /// The folder that keeps the evaluation keys. Default: none, so they last until the server stops.
    pub store: Option<PathBuf>,
    /// The number of compute threads. Default: the cores that the process may use.
    pub workers: usize,
    /// The SIMD back end. Default: the best that the CPU has.
    pub backend: Backend,
    /// What to refuse.
    pub limits: Limits,
}

impl Config {
    /// The most compute threads that a server may have.
    pub const MAX_WORKERS: usize = 1024;

    /// Says what is wrong with the settings, if anything.
    pub(crate) fn check(&self) -> Result<(), String> {
        let limits = &self.limits;
        if self.workers > Self::MAX_WORKERS {
            return Err(format!("{} workers is past the limit of {}", self.workers, Self::MAX_WORKERS));
        }
        let zeros = [
            ("workers", self.workers == 0),
            ("max-jobs", limits.max_jobs == 0),
            ("max-job-work", limits.max_job_work == 0),
            ("max-queued-work", limits.max_queued_work == 0),
            ("max-input-bytes", limits.max_input_bytes == 0),
            ("max-uploads", limits.max_uploads == 0),
            ("max-keys", limits.max_keys == 0),
            ("stall-timeout", limits.stall_timeout.is_zero()),
        ];
        if let Some((name, _)) = zeros.iter().find(|(_, is_zero)| *is_zero) {
            return Err(format!("{name} is 0, and must be above that"));
        }
        let too_big = |params: &&&Params| params.memory_bytes() as u64 > limits.key_cache_bytes;
        match Params::all().iter().find(too_big) {
            Some(params) => Err(format!(
                "key-cache-bytes is {}, and one key of the set `{}` takes {}",
                limits.key_cache_bytes,
                params.name(),
                params.memory_bytes()
            )),
            None => Ok(()),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            metrics_listen: None,
            store: None,
            workers: cores.min(Self::MAX_WORKERS),
            backend: Backend::best(),
            limits: Limits::default(),
        }
    }
}

/// What a server refuses. Work is counted in units of one fast blind rotation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The jobs admitted at one time.
    pub max_jobs: u64,
    /// The estimated work of one job.
    pub max_job_work: u64,
    /// The estimated work left in all admitted jobs.
    pub max_queued_work: u64,
    /// The input bytes of all admitted jobs, with the memory that planning their tables takes.
    pub max_input_bytes: u64,
    /// The uploads in progress at one time. Each holds a whole key in memory.
    pub max_uploads: u64,
    /// The stored keys.
    pub max_keys: u64,
    /// The memory of the loaded keys, those in use included.
    pub key_cache_bytes: u64,
    /// How long a client may leave a stream without sending or reading.
    pub stall_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_jobs: 256,
            max_job_work: 10_000_000,
            max_queued_work: 20_000_000,
            max_input_bytes: 1 << 30,
            max_uploads: 8,
            max_keys: 100,
            key_cache_bytes: 2 << 30,
            stall_timeout: Duration::from_secs(30),
        }
    }
}

/// The longest request message. The decoder reserves a message's announced length up front.
pub(crate) const MAX_MESSAGE_BYTES: usize = 1 << 20;
