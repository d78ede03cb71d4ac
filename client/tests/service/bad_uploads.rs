//! Each bad upload gets its own status and message, and stores nothing.

use std::time::Duration;

use bytes::Bytes;
use fbs_client::{Client, Params, Reason, SecretKey};
use fbs_proto::v1::{self, ErrorReason, upload_key_request::Part};
use futures_util::{StreamExt, stream};
use tonic::Code;

use crate::fixture::*;

fn header_for(bytes: &[u8]) -> v1::UploadHeader {
    v1::UploadHeader {
        key: Some(v1::KeyRef::new(KEYS.secret.id(), Params::DEFAULT)),
        size_bytes: bytes.len() as u64,
        blake3_digest: Bytes::copy_from_slice(blake3::hash(bytes).as_bytes()),
    }
}

fn messages(header: v1::UploadHeader, bytes: &[u8]) -> Vec<v1::UploadKeyRequest> {
    let pieces = bytes.chunks(1 << 19).map(|piece| Part::Data(Bytes::copy_from_slice(piece)));
    let parts = [Part::Header(header)].into_iter().chain(pieces);
    parts.map(|part| v1::UploadKeyRequest { part: Some(part) }).collect()
}

async fn refused(messages: Vec<v1::UploadKeyRequest>, reason: ErrorReason, words: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (server, client) = own_server(|config| config.store = Some(folder.path().into())).await;
    let mut raw = raw_client(&server.url()).await;
    let status = raw.upload_key(stream::iter(messages)).await.unwrap_err();
    assert_status(&status, Code::InvalidArgument, reason, words);
    assert_eq!(client.list_keys().await.unwrap(), []);
    assert!(!folder.path().join("keys").exists());
}

#[tokio::test]
async fn a_cut_key() {
    let key = KEYS.evaluation.as_bytes();
    let cut = &key[..1000];
    refused(messages(header_for(cut), cut), ErrorReason::DamagedData, "has 1000 bytes").await;
    refused(messages(header_for(key), cut), ErrorReason::IncompleteStream, "after 1000 of").await;
}

#[tokio::test]
async fn a_key_damaged_before_or_on_the_way() {
    let key = KEYS.evaluation.as_bytes();
    let mut damaged = key.to_vec();
    damaged[key.len() / 2] ^= 1;
    refused(messages(header_for(&damaged), &damaged), ErrorReason::DamagedData, "damaged").await;
    refused(messages(header_for(key), &damaged), ErrorReason::DigestMismatch, "digest").await;
}

#[tokio::test]
async fn a_key_under_another_id() {
    let key = KEYS.evaluation.as_bytes();
    let other = SecretKey::generate(Params::DEFAULT).id();
    let mut header = header_for(key);
    header.key = Some(v1::KeyRef::new(other, Params::DEFAULT));
    refused(messages(header, key), ErrorReason::KeyMismatch, &other.to_string()).await;
}

#[tokio::test]
async fn a_malformed_upload() {
    let (key, malformed) = (KEYS.evaluation.as_bytes(), ErrorReason::MalformedRequest);
    let header = header_for(key);
    refused(messages(header.clone(), &[key, &[0]].concat()), malformed, "more came").await;
    refused(messages(header.clone(), &[0]).split_off(1), malformed, "first message").await;
    let no_digest = v1::UploadHeader { blake3_digest: Bytes::new(), ..header };
    refused(messages(no_digest, &[]), malformed, "32 bytes").await;
}

/// Starts an upload that never ends, and returns once it holds the server's only place for one.
async fn hold_upload(url: &str) -> tokio::task::JoinHandle<()> {
    let key = KEYS.evaluation.as_bytes();
    // More than the flow-control windows hold, so the server is reading before the last piece goes.
    let start = messages(header_for(key), &key[..16 << 20]);
    let (sent, all_sent) = tokio::sync::oneshot::channel();
    let hang = stream::once(async move {
        sent.send(()).unwrap();
        std::future::pending().await
    });
    let mut raw = raw_client(url).await;
    let upload = tokio::spawn(async move {
        let _ = raw.upload_key(stream::iter(start).chain(hang)).await;
    });
    all_sent.await.unwrap();
    upload
}

#[tokio::test]
async fn an_abandoned_upload_stores_nothing_and_frees_its_place() {
    let (server, client) = own_server(|config| config.limits.overall.max_uploads = 1).await;
    // On its own runtime, whose end closes the connection as a killed process would.
    let doomed = tokio::runtime::Runtime::new().unwrap();
    let url = server.url();
    doomed.spawn(async move { drop(hold_upload(&url).await) }).await.unwrap();
    let error = client.upload_key(&KEYS.evaluation).await.unwrap_err();
    assert_eq!(error.reason(), Some(Reason::Busy));

    doomed.shutdown_background();
    await_metric(&server, r#"fbs_failures_total{reason="incomplete_stream"}"#, 1.0).await;
    assert_eq!(client.list_keys().await.unwrap(), []);
    client.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.assert_served_by(&Client::connect(&server.url()).await.unwrap()).await;
}

#[tokio::test]
async fn a_stalled_upload_is_dropped() {
    let (server, client) = own_server(|config| config.limits.stall_timeout = Duration::from_millis(50)).await;
    let start = messages(header_for(KEYS.evaluation.as_bytes()), &[0]);
    let mut raw = raw_client(&server.url()).await;
    let status = raw.upload_key(stream::iter(start).chain(stream::pending())).await.unwrap_err();
    assert_status(&status, Code::DeadlineExceeded, ErrorReason::Stalled, "limit of 50ms");
    assert_eq!(client.list_keys().await.unwrap(), []);
}
