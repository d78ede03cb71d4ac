//! Why a call fails, and the one place that turns that into a gRPC status.

use std::time::Duration;

use fbs_core::{KeyId, Params};
use fbs_proto::v1::ErrorReason;
use fbs_proto::{DecodeError, ERROR_DOMAIN};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Invalid(#[from] fbs_core::Error),
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    KeyMismatch(String),
    #[error("the key has {found} bytes, and one of the set `{}` has {}: it is cut or damaged", params.name(), params.upload_bytes())]
    KeyLength { found: u64, params: &'static Params },
    #[error("the uploaded bytes do not match the header's BLAKE3 digest")]
    DigestMismatch,
    #[error("the stream ended {0}")]
    Incomplete(String),
    #[error("the server has no evaluation key {id} of the set `{}`: upload it first", params.name())]
    UnknownKey { id: KeyId, params: &'static Params },
    #[error("{what} is {found}, past the limit of {limit}")]
    TooLarge { what: &'static str, found: u64, limit: u64 },
    #[error("a message is past the limit of {0} bytes")]
    MessageTooLarge(usize),
    #[error("the server is busy: it is at its limit of {limit} {what}")]
    Busy { what: &'static str, limit: u64, retry_after: Duration },
    #[error("the server is at its limit of {0} stored keys: delete one first")]
    StoreFull(u64),
    #[error("the client {what} within the limit of {limit:?}")]
    Stalled { what: &'static str, limit: Duration },
    #[error("the server's copy of the evaluation key {0} is damaged: upload it again")]
    StoredKeyDamaged(KeyId),
    #[error("the server cannot use its key store; its log says why")]
    Store(#[from] object_store::Error),
    #[error("the server is stopping")]
    ShuttingDown,
    #[error("the server failed; its log says why")]
    Panicked,
}

impl Failure {
    pub(crate) fn reason(&self) -> ErrorReason {
        self.classify().1
    }

    /// Whether the server, and not the request or the load, is the cause.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(self, Self::StoredKeyDamaged(_) | Self::Store(_) | Self::Panicked)
    }

    pub(crate) fn to_status(&self) -> Status {
        let (code, reason) = self.classify();
        let mut details = ErrorDetails::with_error_info(reason.as_str_name(), ERROR_DOMAIN, []);
        if let Self::Busy { retry_after, .. } = self {
            details.set_retry_info(Some(*retry_after));
        }
        Status::with_error_details(code, self.message(), details)
    }

    /// The text for the client and the log. It may quote the request, and travels in a header.
    pub(crate) fn message(&self) -> String {
        let mut message = self.to_string();
        if message.len() > MAX_MESSAGE_TEXT {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_TEXT));
            message.push_str("...");
        }
        message
    }

    fn classify(&self) -> (Code, ErrorReason) {
        use ErrorReason as Reason;
        let invalid = |reason| (Code::InvalidArgument, reason);
        match self {
            Self::Invalid(error) if error.is_limit() => (Code::OutOfRange, Reason::TooLarge),
            Self::Invalid(fbs_core::Error::Format(_)) | Self::KeyLength { .. } => invalid(Reason::DamagedData),
            Self::Invalid(fbs_core::Error::Plan(_)) => invalid(Reason::InvalidProgram),
            Self::Invalid(fbs_core::Error::Key(_)) | Self::KeyMismatch(_) => invalid(Reason::KeyMismatch),
            Self::Invalid(_) => invalid(Reason::InvalidValue),
            Self::Malformed(_) => invalid(Reason::MalformedRequest),
            Self::DigestMismatch => invalid(Reason::DigestMismatch),
            Self::Incomplete(_) => invalid(Reason::IncompleteStream),
            Self::UnknownKey { .. } => (Code::NotFound, Reason::UnknownKey),
            Self::TooLarge { .. } | Self::MessageTooLarge(_) => (Code::OutOfRange, Reason::TooLarge),
            Self::Busy { .. } => (Code::ResourceExhausted, Reason::Busy),
            Self::StoreFull(_) => (Code::ResourceExhausted, Reason::StoreFull),
            Self::Stalled { .. } => (Code::DeadlineExceeded, Reason::Stalled),
            Self::StoredKeyDamaged(_) => (Code::DataLoss, Reason::StoredKeyDamaged),
            Self::Store(_) => (Code::Unavailable, Reason::StoreFailed),
            Self::ShuttingDown => (Code::Unavailable, Reason::ShuttingDown),
            Self::Panicked => (Code::Internal, Reason::Internal),
        }
    }
}

impl From<DecodeError> for Failure {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Invalid(error) => Self::Invalid(error),
            other => Self::Malformed(other.to_string()),
        }
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_panic() { Self::Panicked } else { Self::ShuttingDown }
    }
}

const MAX_MESSAGE_TEXT: usize = 500;
