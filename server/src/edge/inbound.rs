//! Reads a client's stream, within the time limits.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tonic::{Code, Streaming};

use crate::failure::Failure;
use crate::limits::MAX_MESSAGE_BYTES;

pub(crate) struct Inbound<T> {
    stream: Streaming<T>,
    stall_timeout: Duration,
    opened: Instant,
}

impl<T> Inbound<T> {
    pub(crate) fn new(stream: Streaming<T>, stall_timeout: Duration) -> Self {
        Self { stream, stall_timeout, opened: Instant::now() }
    }

    /// The next message. `None` proves nothing: tonic ends a cancelled stream like a finished one.
    pub(crate) async fn next(&mut self) -> Result<Option<T>, Failure> {
        if self.opened.elapsed() > MAX_SENDING_TIME {
            return Err(Failure::Stalled { what: "did not finish sending", limit: MAX_SENDING_TIME });
        }
        let Ok(received) = timeout(self.stall_timeout, self.stream.message()).await else {
            return Err(Failure::Stalled {
                what: "neither sent a message nor closed its stream",
                limit: self.stall_timeout,
            });
        };
        received.map_err(|status| match status.code() {
            Code::OutOfRange => Failure::MessageTooLarge(MAX_MESSAGE_BYTES),
            // The decoder's code for bytes that are not the expected message.
            Code::Internal => Failure::Malformed(status.message().to_owned()),
            _ => Failure::Incomplete(format!("with an error: {}", status.message())),
        })
    }
}

/// Keeps a client that trickles messages from holding its place for ever.
const MAX_SENDING_TIME: Duration = Duration::from_secs(3600);
