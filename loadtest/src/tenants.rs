//! The clients of a test, and the keys that it has put on the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fbs_client::{Client, ClientBuilder, Reason, Result, ServerInfo};
use fbs_core::{KeyId, Params};

pub(crate) struct Tenants {
    pub(crate) all: Vec<Tenant>,
    retried: Arc<AtomicU64>,
}

pub(crate) struct Tenant {
    pub(crate) info: ServerInfo,
    /// For the jobs that are measured.
    pub(crate) client: Client,
    /// For what comes before and after them, with the usual retries.
    pub(crate) patient: Client,
    pub(crate) keys: Vec<KeyId>,
}

impl Tenants {
    pub(crate) async fn connect(builders: &[ClientBuilder], retries: u32) -> Result<Self> {
        let (mut all, retried) = (Vec::new(), Arc::new(AtomicU64::new(0)));
        for builder in builders {
            let retried = Arc::clone(&retried);
            let measured = builder.clone().retries(retries).retry_busy(false).on_retry(move |_, _| {
                retried.fetch_add(1, Ordering::Relaxed);
            });
            let patient = builder.clone().timeout(SETUP_TIMEOUT).connect().await?;
            let (info, client) = (patient.info().await?, measured.connect().await?);
            all.push(Tenant { info, client, patient, keys: Vec::new() });
        }
        Ok(Self { all, retried })
    }

    pub(crate) fn retried(&self) -> u64 {
        self.retried.load(Ordering::Relaxed)
    }

    /// Gives the ids of those that could not be deleted.
    pub(crate) async fn delete_keys(&self, params: &Params) -> Vec<String> {
        let (mut left, mut is_down) = (Vec::new(), false);
        for tenant in &self.all {
            for &id in &tenant.keys {
                if !is_down {
                    let Err(error) = tenant.patient.delete_key(id, params).await else { continue };
                    if error.reason() == Some(Reason::UnknownKey) {
                        continue;
                    }
                    // Each further key would sit through the same retries.
                    is_down = error.is_retryable();
                }
                left.push(id.to_string());
            }
        }
        left
    }
}

const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
