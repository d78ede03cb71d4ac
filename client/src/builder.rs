//! The settings of a client.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use futures_util::FutureExt;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};
use zeroize::Zeroizing;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::link::Dialer;
use crate::replicas::{Replicas, Resolver};
use crate::retry::Policy;
use crate::target::Target;

/// The settings of a [`Client`], made by [`Client::builder`].
///
/// ```no_run
/// # async fn connect(token: &str) -> Result<(), Box<dyn std::error::Error>> {
/// let client = fbs_client::Client::builder("https://localhost:50051")
///     .ca_certificate(std::fs::read("ca.pem")?)
///     .token(token)
///     .timeout(std::time::Duration::from_secs(60))
///     .connect()
///     .await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use = "nothing happens until `connect` is awaited"]
pub struct ClientBuilder {
    url: String,
    token: Option<Zeroizing<String>>,
    ca_certificate: Option<Certificate>,
    identity: Option<(Vec<u8>, Zeroizing<Vec<u8>>)>,
    policy: Policy,
    resolver: Resolver,
    resolve_interval: Duration,
}

impl ClientBuilder {
    pub(crate) fn new(url: &str) -> Self {
        let lookup = |host: String, port| async move { Ok(tokio::net::lookup_host((host, port)).await?.collect()) };
        Self {
            url: url.to_owned(),
            token: None,
            ca_certificate: None,
            identity: None,
            policy: Policy::default(),
            resolver: Arc::new(move |host, port| lookup(host, port).boxed()),
            resolve_interval: RESOLVE_INTERVAL,
        }
    }

    /// Sends this bearer token with every call.
    pub fn token(mut self, token: &str) -> Self {
        self.token = Some(Zeroizing::new(token.to_owned()));
        self
    }

    /// Trusts these certificate authorities, in PEM, in place of the system's.
    pub fn ca_certificate(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.ca_certificate = Some(Certificate::from_pem(pem));
        self
    }

    /// Shows this certificate to a server that asks for one. Both are in PEM.
    pub fn identity(mut self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        self.identity = Some((certificate.as_ref().to_vec(), Zeroizing::new(key.as_ref().to_vec())));
        self
    }

    /// How often a call is made again after an error that [may pass](Error::is_retryable). The
    /// default is [`Client::DEFAULT_RETRIES`]. Leaving a replica that stops in good order for another
    /// does not count.
    pub fn retries(mut self, retries: u32) -> Self {
        self.policy.retries = retries;
        self
    }

    /// Whether a [busy](crate::Reason::Busy) server is asked again, as it is by default.
    pub fn retry_busy(mut self, retry: bool) -> Self {
        self.policy.retries_busy = retry;
        self
    }

    /// The longest pause before the first retry, and before any: 0.1 s and 5 s by default. The
    /// pause doubles each time, and a longer one that the server asks for takes its place.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        (self.policy.first_pause, self.policy.longest_pause) = (first, longest);
        self
    }

    /// Hears of each error that will be retried, and of the pause before that.
    pub fn on_retry(mut self, report: impl Fn(&Error, Duration) + Send + Sync + 'static) -> Self {
        self.policy.on_retry = Arc::new(report);
        self
    }

    /// Bounds each call, with its retries. The server learns the deadline, and stops at it too.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.policy.timeout = Some(timeout);
        self
    }

    /// Finds the addresses of the URL's host and port with this, in place of the system's resolver.
    pub fn resolver<F>(mut self, resolve: impl Fn(String, u16) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static,
    {
        self.resolver = Arc::new(move |host, port| resolve(host, port).boxed());
        self
    }

    /// How old the addresses may be before a call looks them up again: 10 s by default.
    pub fn resolve_every(mut self, interval: Duration) -> Self {
        self.resolve_interval = interval;
        self
    }

    /// Connects to one of the host's addresses.
    pub async fn connect(self) -> Result<Client> {
        let target = Target::parse(&self.url, self.ca_certificate.is_some() || self.identity.is_some())?;
        let token = self.token.as_ref().map(|token| bearer(token)).transpose()?;
        let tls = target.is_tls.then(|| self.tls(&target));
        let replicas = Replicas::new(Dialer::new(target, tls)?, self.resolver, self.resolve_interval);
        let client = Client::new(replicas, self.policy, token);
        client.attempts().run(|_| async { Ok(()) }).await?;
        Ok(client)
    }

    fn tls(&self, target: &Target) -> ClientTlsConfig {
        let config = ClientTlsConfig::new().domain_name(&target.host);
        let config = match &self.ca_certificate {
            Some(authority) => config.ca_certificate(authority.clone()),
            None => config.with_native_roots(),
        };
        match &self.identity {
            Some((certificate, key)) => config.identity(Identity::from_pem(certificate, key)),
            None => config,
        }
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
}

/// A header value that `Debug` hides, HTTP/2 does not index, and its last clone wipes.
fn bearer(token: &str) -> Result<AsciiMetadataValue> {
    let is_word = (1..=MAX_TOKEN_BYTES).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic());
    let header = Bytes::from_owner(Zeroizing::new([b"Bearer ", token.as_bytes()].concat()));
    let mut value = AsciiMetadataValue::try_from(header).ok().filter(|_| is_word).ok_or_else(|| {
        Error::Setting(format!(
            "the token is not one word of printable ASCII within the limit of {MAX_TOKEN_BYTES} bytes"
        ))
    })?;
    value.set_sensitive(true);
    Ok(value)
}

const RESOLVE_INTERVAL: Duration = Duration::from_secs(10);
const MAX_TOKEN_BYTES: usize = 4096;
