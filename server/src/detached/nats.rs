//! What replicas share through NATS: the queue, in JetStream, and news of jobs.

mod messages;
mod peers;
mod queue;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectOptions, ServerAddr};
use zeroize::Zeroizing;

use crate::store::Cause;
use crate::tenant::Tenant;
pub(super) use peers::Peers;
pub(super) use queue::NatsQueue;

/// A NATS service with JetStream, through which servers with one store share their detached jobs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Nats {
    /// `nats://HOST:PORT` or `tls://HOST:PORT`, or several parted by commas. `USER:PASSWORD@` or `TOKEN@`
    /// may stand before the host.
    pub url: Zeroizing<String>,
    /// The name of the stream and the start of every subject. Default: `fbs`.
    pub name: String,
    /// How many NATS servers keep a copy of the stream, if it has to be made. Default: 1.
    pub replicas: usize,
    /// A user's name and password.
    pub user: Option<(String, Zeroizing<String>)>,
    /// A token.
    pub token: Option<Zeroizing<String>>,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// PEM authorities to trust in place of the system's. With this, TLS is required.
    pub ca_cert: Option<PathBuf>,
    /// The PEM files of a client certificate and its key. With these, TLS is required.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Nats {
    /// With no credentials but those in the URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: Zeroizing::new(url.into()),
            name: "fbs".to_owned(),
            replicas: 1,
            user: None,
            token: None,
            credentials: None,
            ca_cert: None,
            identity: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if Tenant::parse(&self.name).is_none() {
            return Err(format!("queue-name is {:?}; expected {}", self.name, Tenant::RULE));
        }
        if !(1..=5).contains(&self.replicas) {
            return Err(format!("queue-replicas is {}; expected 1 to 5", self.replicas));
        }
        let identity = self.identity.iter().flat_map(|(cert, key)| [cert, key]);
        for path in self.credentials.iter().chain(&self.ca_cert).chain(identity) {
            std::fs::File::open(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
        }
        self.addresses().map(drop)
    }

    /// The hosts, with no secret.
    pub(crate) fn hosts(&self) -> String {
        let host = |address: &ServerAddr| format!("{}:{}", address.host(), address.port());
        self.addresses().unwrap_or_default().iter().map(host).collect::<Vec<_>>().join(",")
    }

    /// Fails at once if NATS is not there. After that it connects again for as long as it takes.
    pub(super) async fn connect(&self) -> Result<Client, Cause> {
        let addresses = self.addresses()?;
        let mut options = ConnectOptions::new()
            .name("fbs")
            .ping_interval(PING_INTERVAL)
            .require_tls(self.ca_cert.is_some() || self.identity.is_some());
        // The library leaves a URL's credentials to its caller.
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        options = match addresses.iter().find_map(|address| Some((address.username()?, address.password()))) {
            Some((user, Some(password))) => options.user_and_password(decoded(user), decoded(password)),
            Some((token, None)) => options.token(decoded(token)),
            None => options,
        };
        if let Some((user, password)) = &self.user {
            options = options.user_and_password(user.clone(), password.to_string());
        }
        if let Some(token) = &self.token {
            options = options.token(token.to_string());
        }
        if let Some(path) = &self.credentials {
            options = options.credentials_file(path).await?;
        }
        if let Some(path) = &self.ca_cert {
            options = options.add_root_certificates(path.clone());
        }
        if let Some((cert, key)) = &self.identity {
            options = options.add_client_certificate(cert.clone(), key.clone());
        }
        // It logs its addresses.
        let bare = |address: &ServerAddr| {
            let mut url = address.clone().into_inner();
            let _ = (url.set_username(""), url.set_password(None));
            ServerAddr::from_url(url)
        };
        let addresses: Vec<_> = addresses.iter().map(bare).collect::<Result<_, _>>()?;
        let _ = crate::edge::crypto_provider().install_default();
        Ok(options.connect(addresses).await?)
    }

    /// No message quotes the URL, which may hold a password.
    fn addresses(&self) -> Result<Vec<ServerAddr>, String> {
        let parse = |url: &str| {
            let parsed = reqwest::Url::parse(url.trim()).ok().filter(|url| url.has_host())?;
            matches!(parsed.scheme(), "nats" | "tls").then(|| ServerAddr::from_url(parsed).ok())?
        };
        let addresses: Option<_> = self.url.split(',').map(parse).collect();
        addresses.ok_or_else(|| "expected a queue of the form nats://HOST:PORT or tls://HOST:PORT".to_owned())
    }
}

impl fmt::Debug for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nats").field("hosts", &self.hosts()).field("name", &self.name).finish_non_exhaustive()
    }
}

/// A few missed pings show that the connection is dead.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// The longest that a call or a drain waits for NATS.
const PATIENCE: Duration = Duration::from_secs(2);
