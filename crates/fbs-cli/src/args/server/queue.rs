//! The queue that replicas share, as flags.

use std::path::PathBuf;

use clap::Args;
use fbs_server::Nats;

#[derive(Args)]
#[command(next_help_heading = "Queue")]
pub struct QueueFlags {
    /// Share detached jobs with the servers of the same store: nats://HOST:PORT or tls://HOST:PORT, or several
    #[arg(long, env = "FBS_QUEUE", hide_env_values = true, value_name = "URL,..", requires = "store")]
    queue: Option<String>,
    /// The name of the stream and the start of its subjects; each store needs its own [default: fbs]
    #[arg(long, env = "FBS_QUEUE_NAME", value_name = "NAME", requires = "queue")]
    queue_name: Option<String>,
    /// How many NATS servers keep a copy of a new stream [default: 1]
    #[arg(long, env = "FBS_QUEUE_REPLICAS", value_name = "N", requires = "queue")]
    queue_replicas: Option<usize>,
    /// The NATS user
    #[arg(long, env = "FBS_QUEUE_USER", value_name = "NAME", requires_all = ["queue", "queue_password"])]
    queue_user: Option<String>,
    /// Its password, best given by the variable
    #[arg(long, env = "FBS_QUEUE_PASSWORD", hide_env_values = true, value_name = "TEXT", requires = "queue_user")]
    queue_password: Option<String>,
    /// A NATS token, best given by the variable
    #[arg(long, env = "FBS_QUEUE_TOKEN", hide_env_values = true, value_name = "TEXT", requires = "queue")]
    queue_token: Option<String>,
    /// A NATS .creds file
    #[arg(long, env = "FBS_QUEUE_CREDENTIALS", value_name = "FILE", requires = "queue")]
    queue_credentials: Option<PathBuf>,
    /// Require TLS to NATS, and trust these PEM authorities
    #[arg(long, env = "FBS_QUEUE_CA_CERT", value_name = "FILE", requires = "queue")]
    queue_ca_cert: Option<PathBuf>,
    /// Show NATS this PEM certificate
    #[arg(long, env = "FBS_QUEUE_CLIENT_CERT", value_name = "FILE", requires_all = ["queue", "queue_client_key"])]
    queue_client_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "FBS_QUEUE_CLIENT_KEY", value_name = "FILE", requires = "queue_client_cert")]
    queue_client_key: Option<PathBuf>,
}

impl QueueFlags {
    pub fn into_nats(self) -> Option<Nats> {
        let mut nats = Nats::new(self.queue?);
        nats.name = self.queue_name.unwrap_or(nats.name);
        nats.replicas = self.queue_replicas.unwrap_or(nats.replicas);
        nats.user = self.queue_user.zip(self.queue_password.map(Into::into));
        nats.token = self.queue_token.map(Into::into);
        nats.credentials = self.queue_credentials;
        nats.ca_cert = self.queue_ca_cert;
        nats.identity = self.queue_client_cert.zip(self.queue_client_key);
        Some(nats)
    }
}
