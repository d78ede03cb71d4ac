//! The clients of a test, and the keys that it has put on the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fbs_client::{Client, ClientBuilder, Reason, Result, ServerInfo};
use fbs_core::KeyId;
use tokio::sync::RwLock;

use crate::load_test::LoadTest;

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
    /// Each submission of a detached job holds this for reading until it is answered.
    pub(crate) submitting: Arc<RwLock<()>>,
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
            all.push(Tenant { info, client, patient, keys: Vec::new(), submitting: Arc::default() });
        }
        Ok(Self { all, retried })
    }

    pub(crate) fn retried(&self) -> u64 {
        self.retried.load(Ordering::Relaxed)
    }

    /// Deletes the test's keys, after any detached jobs under them that were given up.
    pub(crate) async fn clean_up(&mut self, test: &LoadTest) {
        for tenant in &mut self.all {
            // Each further tenant would sit through the same retries.
            if tenant.clean_up(test).await.is_err_and(|error| error.is_retryable()) {
                return;
            }
        }
    }

    pub(crate) fn keys_left(&self) -> Vec<String> {
        self.all.iter().flat_map(|tenant| &tenant.keys).map(KeyId::to_string).collect()
    }
}

impl Tenant {
    async fn clean_up(&mut self, test: &LoadTest) -> Result<()> {
        let done = |result: Result<()>| match result {
            Err(error) if matches!(error.reason(), Some(Reason::UnknownKey | Reason::UnknownJob)) => Ok(()),
            result => result,
        };
        let _settled = self.submitting.write().await;
        let jobs = if test.detach { self.patient.list_jobs().await? } else { Vec::new() };
        for job in jobs.iter().filter(|job| job.key.is_some_and(|key| self.keys.contains(&key))) {
            done(self.patient.delete_job(job.id).await)?;
        }
        while let Some(&id) = self.keys.last() {
            done(self.patient.delete_key(id, test.params).await)?;
            self.keys.pop();
        }
        Ok(())
    }
}

const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
