//! Receives an evaluation key.

use std::sync::Arc;

use fbs_core::EvaluationKey;
use fbs_proto::v1::upload_key_request::Part;
use fbs_proto::v1::{KeyInfo, UploadKeyRequest};
use tokio::task::spawn_blocking;

use super::KeyName;
use crate::edge::Inbound;
use crate::failure::Failure;
use crate::limits::Resource;
use crate::state::State;
use crate::tenant::Tenant;

/// Nothing reaches the store until the whole key has come and passed every check.
pub(crate) async fn upload(
    state: &Arc<State>,
    tenant: &Tenant,
    mut messages: Inbound<UploadKeyRequest>,
) -> Result<KeyInfo, Failure> {
    let header = match messages.next().await?.map(|message| message.part) {
        Some(Some(Part::Header(header))) => header,
        Some(_) => return Err(malformed("the first message must be the header")),
        None => return Err(Failure::Incomplete("before its header".into())),
    };
    let name = KeyName::parse(tenant, header.key.as_ref())?;
    let size = name.params.upload_bytes();
    if header.size_bytes != size as u64 {
        return Err(Failure::KeyLength { found: header.size_bytes, params: name.params });
    }
    let digest =
        blake3::Hash::from_slice(&header.blake3_digest).map_err(|_| malformed("`blake3_digest` must have 32 bytes"))?;
    state.cache.check_fits(name.params)?;
    let mut ticket = state.admission.ticket(tenant);
    ticket.take(Resource::Uploads, 1)?;
    state.keys.check_room(&name).await?;
    let bytes = receive(&mut messages, size).await?;

    let stored = state.commit(|state| async move {
        let (_ticket, expected) = (ticket, name.clone());
        let key = spawn_blocking(move || check(bytes, digest, expected)).await??;
        let (stored, has_changed) = state.keys.put(&name, key).await?;
        if has_changed {
            state.cache.forget(&name);
        }
        tracing::info!(tenant = %name.tenant, key = %name.id, params = name.params.name(), "key stored");
        Ok(stored.into())
    });
    stored.await
}

async fn receive(messages: &mut Inbound<UploadKeyRequest>, size: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::with_capacity(size);
    while let Some(message) = messages.next().await? {
        let Some(Part::Data(data)) = message.part else {
            return Err(malformed("every message after the header must hold `data`"));
        };
        if data.len() > size - bytes.len() {
            return Err(malformed(&format!("more came than the header's {size} bytes")));
        }
        bytes.extend_from_slice(&data);
    }
    if bytes.len() < size {
        let place = format!("after {} of the key's {size} bytes", bytes.len());
        return Err(Failure::Incomplete(place));
    }
    Ok(bytes)
}

fn check(bytes: Vec<u8>, digest: blake3::Hash, name: KeyName) -> Result<EvaluationKey, Failure> {
    if blake3::hash(&bytes) != digest {
        return Err(Failure::DigestMismatch);
    }
    let key = EvaluationKey::from_bytes(bytes)?;
    let found = name.sibling(key.id(), key.params());
    if found != name {
        let message = format!("the uploaded key is {found}, and the header names {name}");
        return Err(Failure::KeyMismatch(message));
    }
    Ok(key)
}

fn malformed(message: &str) -> Failure {
    Failure::Malformed(message.to_owned())
}
