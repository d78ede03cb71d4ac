//! Between the sockets and the service: connections, TLS, authentication and the operator's port.

mod connections;
mod gate;
mod inbound;
mod listener;
mod probes;
mod tls;
mod watched;

use std::sync::Arc;

use rustls::ServerConfig;

use crate::config::Config;
use crate::tokens::{TokenFile, Tokens};
pub(crate) use gate::{Caller, Gate};
pub(crate) use inbound::Inbound;
pub(crate) use listener::serve_grpc;
pub(crate) use probes::serve_probes;
pub(crate) use tls::crypto_provider;
use watched::Watched;

/// The files that say who the server is and who may call it.
pub(crate) struct Credentials {
    tokens: Option<Watched<Tokens>>,
    tls: Option<Watched<ServerConfig>>,
}

impl Credentials {
    pub(crate) fn load(config: &Config) -> Result<Self, String> {
        let tokens = config.tokens.as_ref().map(|path| {
            let file = TokenFile::new(path);
            Watched::new("tokens", vec![path.clone()], move || file.load().map_err(|error| error.to_string()))
        });
        let tls = config.tls.clone().map(|files| {
            let paths = [&files.cert, &files.key].into_iter().chain(&files.client_ca).cloned().collect();
            Watched::new("tls", paths, move || tls::load(&files))
        });
        Ok(Self { tokens: tokens.transpose()?, tls: tls.transpose()? })
    }

    /// Each kind of file, and whether its latest change could not be read.
    pub(crate) fn failing(&self) -> [(&'static str, bool); 2] {
        [
            ("tokens", self.tokens.as_ref().is_some_and(Watched::is_failing)),
            ("tls", self.tls.as_ref().is_some_and(Watched::is_failing)),
        ]
    }

    fn tokens(&self) -> Option<Arc<Tokens>> {
        self.tokens.as_ref().map(Watched::current)
    }

    fn tls(&self) -> Option<Arc<ServerConfig>> {
        self.tls.as_ref().map(Watched::current)
    }
}
