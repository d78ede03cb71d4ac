//! Uploads an evaluation key.

use std::iter;

use bytes::Bytes;
use fbs_core::EvaluationKey;
use fbs_proto::v1::{self, upload_key_request::Part};
use futures_util::future::BoxFuture;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::info::KeyInfo;
use crate::link::Call;
use crate::stream::{OnProgress, Progress, call_with};

/// An upload, made by [`Client::upload_key`](crate::Client::upload_key). Await it to run it.
#[must_use = "an upload does nothing until it is awaited"]
pub struct Upload<'a> {
    client: Client,
    key: &'a EvaluationKey,
    on_progress: OnProgress<'a>,
}

impl<'a> Upload<'a> {
    pub(crate) fn new(client: Client, key: &'a EvaluationKey) -> Self {
        Self { client, key, on_progress: Box::new(|_| {}) }
    }

    /// Reports the bytes sent as they go.
    pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }

    async fn run(mut self) -> Result<KeyInfo> {
        let mut attempts = self.client.attempts();
        loop {
            if let Some(info) = attempts.next(|call| send(call, self.key, &mut self.on_progress)).await? {
                return Ok(info);
            }
        }
    }
}

impl<'a> IntoFuture for Upload<'a> {
    type Output = Result<KeyInfo>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

pub(crate) async fn send(call: Call, key: &EvaluationKey, on_progress: &mut OnProgress<'_>) -> Result<KeyInfo> {
    let bytes = key.as_bytes();
    let total = bytes.len() as u64;
    let header = Part::Header(v1::UploadHeader {
        key: Some(v1::KeyRef::new(key.id(), key.params())),
        size_bytes: total,
        blake3_digest: Bytes::copy_from_slice(blake3::hash(bytes).as_bytes()),
    });
    let mut done = 0;
    let pieces = bytes.chunks(PIECE_BYTES).map(|piece| {
        done += piece.len() as u64;
        on_progress(Progress { done, total });
        Part::Data(Bytes::copy_from_slice(piece))
    });
    let messages = iter::once(header).chain(pieces).map(|part| v1::UploadKeyRequest { part: Some(part) });
    let mut service = call.service();
    let reply = call_with(messages, |stream| service.upload_key(stream)).await;
    let reply = reply.map_err(Error::from_status)?.into_inner();
    KeyInfo::of_key(reply.info, key.id(), key.params())
}

const PIECE_BYTES: usize = 256 << 10;
