//! What the streaming calls share.

use fbs_proto::v1;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

/// How far a call is: bytes of an upload, or blind rotations of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is done.
    pub done: u64,
    /// What there is to do in all.
    pub total: u64,
}

impl Progress {
    pub(crate) fn from_message(progress: v1::Progress) -> Self {
        Self { done: progress.rotations_done, total: progress.rotations_total }
    }
}

pub(crate) type OnProgress<'a> = Box<dyn FnMut(Progress) + Send + 'a>;

/// Runs a call that streams `messages`. tonic wants a stream that borrows nothing; feeding it through
/// a channel spares a copy of the whole key or vector.
pub(crate) async fn call_with<M: Send + 'static, F: Future>(
    messages: impl Iterator<Item = M>,
    call: impl FnOnce(ReceiverStream<M>) -> F,
) -> F::Output {
    let (sender, receiver) = mpsc::channel(4);
    let feed = async move {
        for message in messages {
            if sender.send(message).await.is_err() {
                break;
            }
        }
        drop(sender);
        // Only the call's own end says how it went, and a refusal may come before all is sent.
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = feed => never,
        output = call(ReceiverStream::new(receiver)) => output,
    }
}

pub(crate) fn wire_bytes(message: &impl Message) -> u64 {
    const GRPC_PREFIX_BYTES: u64 = 5;
    GRPC_PREFIX_BYTES + message.encoded_len() as u64
}
