//! One connection to one address.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fbs_proto::v1::fbs_service_client::FbsServiceClient;
use fbs_proto::v1::fbs_service_server::SERVICE_NAME;
use tokio::time::Instant;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::error::{Cause, Error, Result, causes, root_cause};
use crate::target::Target;

/// Each call holds an `Arc` of its link, so the count of those is the link's load.
pub(crate) struct Link {
    pub(crate) address: SocketAddr,
    channel: Channel,
    is_ready: AtomicBool,
}

impl Link {
    pub(crate) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    /// Keeps new calls away, until the address is dialled again.
    pub(crate) fn retire(&self) {
        self.is_ready.store(false, Ordering::Relaxed);
    }

    pub(crate) async fn is_serving(&self) -> tonic::Result<bool> {
        let request = HealthCheckRequest { service: SERVICE_NAME.to_owned() };
        let reply = HealthClient::new(self.channel.clone()).check(request).await?;
        Ok(reply.get_ref().status() == ServingStatus::Serving)
    }
}

/// A link, with what one attempt at a call tells the server.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) link: Arc<Link>,
    pub(crate) token: Option<AsciiMetadataValue>,
    pub(crate) deadline: Option<Instant>,
}

impl Call {
    pub(crate) fn service(&self) -> Service {
        FbsServiceClient::with_interceptor(self.link.channel.clone(), self.clone())
    }
}

impl Interceptor for Call {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(token) = &self.token {
            request.metadata_mut().insert("authorization", token.clone());
        }
        if let Some(deadline) = self.deadline {
            request.set_timeout(deadline.saturating_duration_since(Instant::now()));
        }
        Ok(request)
    }
}

pub(crate) type Service = FbsServiceClient<InterceptedService<Channel, Call>>;

pub(crate) struct Dialer {
    pub(crate) target: Target,
    tls: Option<ClientTlsConfig>,
}

impl Dialer {
    /// Fails for certificates that cannot be read.
    pub(crate) fn new(target: Target, tls: Option<ClientTlsConfig>) -> Result<Self> {
        let dialer = Self { target, tls };
        dialer.with_tls(Endpoint::from(dialer.target.uri.clone()))?;
        Ok(dialer)
    }

    /// Connects, and asks whether the server is ready. Only an answer shows that it speaks gRPC, and
    /// under TLS 1.3 that it accepts the client's certificate.
    pub(crate) async fn dial(&self, address: SocketAddr) -> Result<Arc<Link>> {
        let scheme = if self.target.is_tls { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{address}"));
        let endpoint = (self.with_tls(endpoint.map_err(|error| self.failure(&error))?)?)
            .origin(self.target.uri.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT);
        let greet = async {
            let channel = endpoint.connect().await.map_err(|error| self.failure(&error))?;
            let link = Link { address, channel, is_ready: AtomicBool::new(true) };
            match link.is_serving().await {
                Ok(false) => link.retire(),
                Err(status) if std::error::Error::source(&status).is_some() => return Err(self.hang_up(&status)),
                // A proxy need not pass health checks on.
                Ok(true) | Err(_) => {}
            }
            Ok(Arc::new(link))
        };
        let late = |_| self.unreachable(format!("no answer within {CONNECT_TIMEOUT:?}"));
        tokio::time::timeout(CONNECT_TIMEOUT, greet).await.map_err(late)?
    }

    pub(crate) fn unreachable(&self, cause: String) -> Error {
        Error::Connect { url: self.target.url(), cause }
    }

    fn with_tls(&self, endpoint: Endpoint) -> Result<Endpoint> {
        let Some(tls) = self.tls.clone() else { return Ok(endpoint) };
        endpoint.tls_config(tls).map_err(|error| Error::Setting(format!("cannot set up TLS: {}", root_cause(&error))))
    }

    fn hang_up(&self, status: &Status) -> Error {
        let hint = if self.target.is_tls { "ask for a client certificate" } else { "need TLS, and an https:// URL" };
        match self.failure(status) {
            Error::Connect { cause, .. } => self.unreachable(format!("{cause}; the server may {hint}")),
            other => other,
        }
    }

    fn failure(&self, error: &Cause) -> Error {
        // This is the kind that tokio-rustls gives to every error of TLS itself.
        let is_tls = |error: &io::Error| self.target.is_tls && error.kind() == io::ErrorKind::InvalidData;
        match causes(error).find(|error| error.downcast_ref().is_some_and(is_tls)) {
            Some(cause) => Error::Tls { url: self.target.url(), cause: cause.to_string() },
            None => self.unreachable(root_cause(error)),
        }
    }
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(20);
