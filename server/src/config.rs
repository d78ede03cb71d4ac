//! The server's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use fbs_core::{Backend, Params};

use crate::detached::Nats;
use crate::limits::Limits;
use crate::store::Bucket;

/// How to run a [`Server`](crate::Server). Start from `Config::default()` and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where to serve gRPC. Default: a free loopback port.
    pub listen: SocketAddr,
    /// Where to serve `/metrics`, `/livez` and `/readyz`. Default: nowhere.
    pub metrics_listen: Option<SocketAddr>,
    /// The folder that keeps keys and detached jobs. Default: none, so they last until the server stops.
    pub store: Option<PathBuf>,
    /// An S3 bucket that keeps them in place of a folder. Default: none.
    pub bucket: Option<Bucket>,
    /// The queue that servers with one store share. Default: none, so this server has its own.
    pub queue: Option<Nats>,
    /// The token file, which is read again when it changes. Default: none, so every caller is the
    /// tenant `default`.
    pub tokens: Option<PathBuf>,
    /// Default: none, so calls travel in the clear.
    pub tls: Option<Tls>,
    /// Allows an address other than loopback without both TLS and authentication.
    pub insecure: bool,
    /// The number of compute threads. Default: the cores that the process may use.
    pub workers: usize,
    /// The SIMD back end. Default: the best that the CPU has.
    pub backend: Backend,
    /// How long a stopping server goes on taking calls after it has turned unready. Default: not at all.
    pub drain_delay: Duration,
    /// How long it then waits for the calls in progress. Default: 25 seconds.
    pub drain_timeout: Duration,
    /// What to refuse.
    pub limits: Limits,
}

impl Config {
    /// The most compute threads that a server may have.
    pub const MAX_WORKERS: usize = 1024;

    /// Says what is wrong with the settings, if anything.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.workers == 0 {
            return Err("workers is 0, and must be above that".to_owned());
        }
        if self.workers > Self::MAX_WORKERS {
            return Err(format!("{} workers is past the limit of {}", self.workers, Self::MAX_WORKERS));
        }
        match (&self.store, &self.bucket, &self.queue) {
            (Some(_), Some(_), _) => return Err("a server has one store, not a folder and a bucket".to_owned()),
            (None, None, Some(_)) => return Err("servers that share a queue need a store to share".to_owned()),
            (_, _, queue) => queue.iter().try_for_each(Nats::check)?,
        }
        self.limits.check()?;
        let smallest = Params::all().iter().map(|params| params.memory_bytes() as u64).min().unwrap_or(0);
        if self.limits.key_cache_bytes < smallest {
            let bytes = self.limits.key_cache_bytes;
            return Err(format!("key-cache-bytes is {bytes}, and the smallest key takes {smallest}"));
        }
        self.check_exposure()
    }

    fn check_exposure(&self) -> Result<(), String> {
        if self.insecure || self.listen.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let authenticates = self.tokens.is_some() || self.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
        let missing = match (self.tls.is_some(), authenticates) {
            (true, true) => return Ok(()),
            (true, false) => "authentication (--tokens or --tls-client-ca)",
            (false, true) => "TLS (--tls-cert and --tls-key)",
            (false, false) => "TLS (--tls-cert and --tls-key) and authentication (--tokens)",
        };
        Err(format!("{} is not a loopback address, so it needs {missing}, or else --insecure", self.listen))
    }
}

impl Default for Config {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            metrics_listen: None,
            store: None,
            bucket: None,
            queue: None,
            tokens: None,
            tls: None,
            insecure: false,
            workers: cores.min(Self::MAX_WORKERS),
            backend: Backend::best(),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(25),
            limits: Limits::default(),
        }
    }
}

/// The PEM files for TLS, which are read again when they change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tls {
    /// The server's certificate, then any intermediate ones.
    pub cert: PathBuf,
    /// Its private key.
    pub key: PathBuf,
    /// With this, every client must show a certificate signed by one of these authorities.
    pub client_ca: Option<PathBuf>,
}

impl Tls {
    /// TLS that asks clients for no certificate.
    pub fn new(cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { cert: cert.into(), key: key.into(), client_ca: None }
    }
}
