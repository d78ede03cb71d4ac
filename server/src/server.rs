//! Puts the parts together, binds the ports and stops again.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fbs_core::{Evaluator, ExpandedKey};
use fbs_proto::v1::fbs_service_server::FbsServiceServer;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;

use crate::admission::Admission;
use crate::cache::KeyCache;
use crate::config::Config;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::metrics::{self, Metrics};
use crate::pool::Pool;
use crate::service::Service;
use crate::state::State;
use crate::store::KeyStore;

/// A running server. Dropping it stops it without waiting.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    stopping: CancellationToken,
    listeners: JoinSet<()>,
}

impl Server {
    /// Checks the settings, opens the store, binds the ports and serves on the current tokio runtime.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        config.check().map_err(StartError::Config)?;
        let (grpc, address) = bind(config.listen).await?;
        let metrics = match config.metrics_listen {
            Some(address) => Some(bind(address).await?),
            None => None,
        };
        let state = Arc::new(open(config)?);
        let mut server = Self {
            address,
            metrics_address: metrics.as_ref().map(|(_, address)| *address),
            stopping: state.stopping.clone(),
            listeners: JoinSet::new(),
        };
        if let Some((listener, _)) = metrics {
            server.listeners.spawn(serve_metrics(Arc::clone(&state), listener));
        }
        server.listeners.spawn(serve_grpc(state, grpc));
        Ok(server)
    }

    /// The address that gRPC is served on, with the port that was really bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL for a client.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The address that `/metrics` is served on, if any.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Stops serving. Calls in progress end with `UNAVAILABLE`.
    pub async fn shutdown(mut self) {
        self.stopping.cancel();
        let closed = async { while self.listeners.join_next().await.is_some() {} };
        // A client may keep a stream open for ever, such as a health watch.
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, closed).await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is out of range.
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
    /// The system refused a thread.
    #[error("cannot start the workers: {0}")]
    Workers(io::Error),
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let failed = |cause| StartError::Bind { address, cause };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}

fn open(config: Config) -> Result<State, StartError> {
    let limits = &config.limits;
    let store = Arc::new(match &config.store {
        None => KeyStore::in_memory(limits.overall.max_keys),
        Some(folder) => KeyStore::in_folder(folder, limits.overall.max_keys).map_err(|cause| {
            let folder = folder.clone();
            StartError::Store { folder, cause }
        })?,
    });
    let backend = config.backend;
    let new_runner = move || {
        let mut evaluator = Evaluator::new(backend);
        move |key: &ExpandedKey, tasks| evaluator.run(key, tasks)
    };
    Ok(State {
        cache: KeyCache::new(Arc::clone(&store), limits.key_cache_bytes),
        admission: Admission::new(limits.clone(), config.workers),
        pool: Pool::start(config.workers, new_runner).map_err(StartError::Workers)?,
        metrics: Metrics::new(),
        stopping: CancellationToken::new(),
        store,
        config,
    })
}

async fn serve_grpc(state: Arc<State>, listener: TcpListener) {
    let stopped = state.stopping.clone().cancelled_owned();
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<FbsServiceServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(fbs_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let built_in = "the descriptors are built into the program";
    // The builder's own `tcp_nodelay` does not reach a listener that is passed in.
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let served = tonic::transport::Server::builder()
        .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .add_service(FbsServiceServer::new(Service(state)).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(health)
        .add_service(reflection().build_v1().expect(built_in))
        .add_service(reflection().build_v1alpha().expect(built_in))
        .serve_with_incoming_shutdown(incoming, stopped);
    if let Err(error) = served.await {
        tracing::error!(%error, "the gRPC listener failed");
    }
}

async fn serve_metrics(state: Arc<State>, listener: TcpListener) {
    let stopped = state.stopping.clone().cancelled_owned();
    let served = axum::serve(listener, metrics::router(state)).with_graceful_shutdown(stopped);
    if let Err(error) = served.await {
        tracing::error!(%error, "the metrics listener failed");
    }
}

const MAX_STREAMS_PER_CONNECTION: u32 = 512;
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 8 << 20;
const MAX_FRAME_BYTES: u32 = 256 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(30);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
