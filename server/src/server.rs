//! Puts the parts together, binds the ports and stops again.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fbs_core::Evaluator;
use fbs_proto::v1::fbs_service_server::SERVICE_NAME;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::admission::Admission;
use crate::config::Config;
use crate::detached::{self, Jobs, Nats};
use crate::edge::{self, Credentials, Gate};
use crate::job::Planner;
use crate::keys::{KeyCache, KeyStore, Lease};
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::state::State;
use crate::store::Store;

/// A running server. Dropping it stops it without waiting.
pub struct Server {
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    state: Arc<State>,
    health: HealthReporter,
    /// Ends when the last connection has closed.
    grpc: TaskTracker,
    loops: TaskTracker,
}

impl Server {
    /// Checks the settings, binds the ports, opens the store, queues the detached jobs in it that have
    /// not ended, and serves on the current tokio runtime.
    pub async fn start(mut config: Config) -> Result<Self, StartError> {
        config.check().map_err(StartError::Config)?;
        config.limits = config.limits.in_force(config.tokens.is_some());
        let credentials = Credentials::load(&config).map_err(StartError::Config)?;
        let (grpc, address) = bind(config.listen).await?;
        let probes = match config.metrics_listen {
            Some(address) => Some(bind(address).await?),
            None => None,
        };
        let state = open(config, credentials).await?;

        let (health, health_service) = tonic_health::server::health_reporter();
        let metrics_address = probes.as_ref().map(|(_, address)| *address);
        let server = Self {
            address,
            metrics_address,
            state: Arc::clone(&state),
            health,
            grpc: TaskTracker::new(),
            loops: TaskTracker::new(),
        };
        server.set_health(ServingStatus::Serving).await;
        if let Some((listener, _)) = probes {
            server.loops.spawn(edge::serve_probes(Arc::clone(&state), listener));
        }
        server.loops.spawn(detached::dispatch(Arc::clone(&state)));
        server.loops.spawn(detached::follow_store(Arc::clone(&state)));
        server.loops.spawn(detached::follow_peers(Arc::clone(&state)));
        server.loops.spawn(detached::expire(Arc::clone(&state)));
        server.grpc.spawn(edge::serve_grpc(Gate::new(state, health_service), grpc));
        Ok(server)
    }

    /// The address that gRPC is served on, with the port that was really bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL for a client.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.state.config.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// The address that `/metrics`, `/livez` and `/readyz` are served on, if any.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Turns unready, and after [`Config::drain_delay`] takes no more calls. Those in progress get
    /// [`Config::drain_timeout`] to end, and are then cut off with `UNAVAILABLE`. Detached jobs that
    /// have not ended stay in the store.
    pub async fn shutdown(self) {
        let state = &self.state;
        state.unready.cancel();
        self.set_health(ServingStatus::NotServing).await;
        sleep(state.config.drain_delay).await;

        state.draining.cancel();
        [&state.work, &self.grpc, &self.loops].into_iter().for_each(|tasks| _ = tasks.close());
        let drained = async {
            // A call may be on its way while the GOAWAY is.
            let _ = timeout(GOAWAY_WAIT, self.grpc.wait()).await;
            state.work.wait().await;
        };
        if timeout(state.config.drain_timeout, drained).await.is_err() && !state.work.is_empty() {
            tracing::warn!("the drain's time is up, so the calls that are left are cut off");
        }

        state.stopping.cancel();
        let _ = timeout(CLOSE_TIMEOUT, async { tokio::join!(self.grpc.wait(), self.loops.wait(), state.work.wait()) })
            .await;
    }

    async fn set_health(&self, status: ServingStatus) {
        for service in ["", SERVICE_NAME] {
            self.health.set_service_status(service, status).await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        [&self.state.unready, &self.state.draining, &self.state.stopping]
            .into_iter()
            .for_each(CancellationToken::cancel);
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Server({})", self.url())
    }
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is out of range, or a file that it names cannot be used.
    #[error("{0}")]
    Config(String),
    /// An address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {cause}")]
    Bind {
        /// The address asked for.
        address: SocketAddr,
        /// The system's error.
        cause: io::Error,
    },
    /// The store cannot be opened.
    #[error("cannot open the store {folder:?}: {cause}")]
    Store {
        /// The store's folder.
        folder: PathBuf,
        /// The store's error.
        cause: Box<dyn Error + Send + Sync>,
    },
    /// The bucket or the queue does not answer, or refuses this server.
    #[error("cannot use {service}: {cause}")]
    #[non_exhaustive]
    Service {
        /// Which it is.
        service: String,
        /// Its error.
        cause: Box<dyn Error + Send + Sync>,
    },
    /// The system refused a thread.
    #[error("cannot start the workers: {0}")]
    Workers(io::Error),
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let failed = |cause| StartError::Bind { address, cause };
    let start = Instant::now();
    let listener = loop {
        match TcpListener::bind(address).await {
            // A server that was just killed holds its port until its memory is freed.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && start.elapsed() < BIND_WAIT => {
                sleep(BIND_WAIT / 50).await;
            }
            bound => break bound.map_err(failed)?,
        }
    };
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}

async fn open(config: Config, credentials: Credentials) -> Result<Arc<State>, StartError> {
    let (folder, url) = (config.store.clone(), config.bucket.as_ref().map(|bucket| bucket.url.clone()));
    let unusable = |cause| match &url {
        Some(url) => StartError::Service { service: format!("the store {url}"), cause },
        None => StartError::Store { folder: folder.clone().unwrap_or_default(), cause },
    };
    let store = match (&folder, &config.bucket) {
        (None, None) => Store::in_memory(),
        (Some(folder), _) => Store::in_folder(folder, config.queue.is_some()).await.map_err(unusable)?,
        (_, Some(bucket)) => {
            let store = Store::in_bucket(bucket).map_err(StartError::Config)?;
            store.check_bucket().await.map_err(unusable)?;
            store
        }
    };
    let (admission, draining) = (Admission::new(config.limits.clone(), config.workers), CancellationToken::new());
    let jobs = Jobs::open(&config, store.clone(), Arc::clone(&admission), draining.clone()).await.map_err(|cause| {
        let hosts = config.queue.as_ref().map(Nats::hosts).unwrap_or_default();
        StartError::Service { service: format!("the queue at {hosts}"), cause }
    })?;
    let (limits, backend) = (&config.limits, config.backend);
    let new_runner = move || {
        let mut evaluator = Evaluator::new(backend);
        move |lease: &Lease, tasks| evaluator.run(lease.key(), tasks)
    };
    let keys = Arc::new(KeyStore::new(store, limits.clone()));
    let state = Arc::new(State {
        credentials,
        admission,
        cache: KeyCache::new(Arc::clone(&keys), limits),
        keys,
        planner: Planner::new(config.workers),
        pool: Pool::start(config.workers, new_runner).map_err(StartError::Workers)?,
        jobs,
        metrics: Metrics::new(),
        work: TaskTracker::new(),
        unready: CancellationToken::new(),
        draining,
        stopping: CancellationToken::new(),
        config,
    });
    let unless_recovered = state.draining.clone().drop_guard();
    detached::recover(&state).await.map_err(|failure| unusable(failure.into_cause()))?;
    unless_recovered.disarm();
    Ok(state)
}

const BIND_WAIT: Duration = Duration::from_secs(3);
const GOAWAY_WAIT: Duration = Duration::from_secs(1);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
