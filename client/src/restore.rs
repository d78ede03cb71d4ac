//! Uploads a key again, when a job finds it missing or damaged.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use fbs_core::{EvaluationKey, KeyError, KeyId};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::{Error, Reason, Result};
use crate::link::Call;
use crate::request::Request;
use crate::stream::OnProgress;
use crate::upload;

pub(crate) enum KeySource<'a> {
    None,
    Ready(&'a EvaluationKey),
    Lazy(Box<dyn FnMut() -> Result<EvaluationKey> + Send + 'a>),
}

impl<'a> KeySource<'a> {
    pub(crate) fn lazy<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        mut load: impl FnMut() -> Result<EvaluationKey, E> + Send + 'a,
    ) -> Self {
        Self::Lazy(Box::new(move || load().map_err(|error| Error::KeySource(Arc::from(error.into())))))
    }

    /// Uploads the key over the job's own link if that mends `error`, and else gives `error` back.
    pub(crate) async fn mend(
        &mut self,
        error: Error,
        client: &Client,
        call: &Call,
        request: &Request<'_>,
        job_sent: Instant,
    ) -> Result<()> {
        if !matches!(error.reason(), Some(Reason::UnknownKey | Reason::StoredKeyDamaged)) {
            return Err(error);
        }
        let name = (call.link.address, request.key, request.params.name());
        let loaded;
        let mut restored = client.shared.restored.0.lock().await;
        let key = match self {
            Self::None => return Err(error),
            _ if restored.get(&name).is_some_and(|&at| at > job_sent) => return Ok(()),
            Self::Ready(key) => *key,
            Self::Lazy(load) => {
                loaded = load()?;
                &loaded
            }
        };
        if key.id() != request.key {
            return Err(Error::Input(KeyError::WrongKey { expected: key.id(), found: request.key }.into()));
        } else if key.params() != request.params {
            let (expected, found) = (key.params().name(), request.params.name());
            return Err(Error::Input(KeyError::WrongParams { expected, found }.into()));
        }
        let mut unheard: OnProgress = Box::new(|_| {});
        upload::send(call.clone(), key, &mut unheard).await?;
        restored.retain(|_, at| at.elapsed() < REMEMBERED);
        restored.insert(name, Instant::now());
        Ok(())
    }
}

/// When each key was last uploaded where, so that jobs which miss it together upload it once.
#[derive(Default)]
pub(crate) struct Restored(Mutex<HashMap<(SocketAddr, KeyId, &'static str), Instant>>);

const REMEMBERED: Duration = Duration::from_secs(600);
