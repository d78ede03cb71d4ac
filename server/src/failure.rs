//! Why a call fails, and the one place that turns that into a gRPC status.

use std::collections::HashMap;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use fbs_core::{KeyId, Params};
use fbs_proto::v1::{ErrorReason, JobError};
use fbs_proto::{DecodeError, ERROR_DOMAIN};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::detached::JobId;
use crate::limits::Bound;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the server needs a bearer token, and {0}")]
    Unauthenticated(&'static str),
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
    #[error("the server has no job {0}; a job is removed some time after it ends")]
    UnknownJob(JobId),
    #[error("the job {id} has no result: it {why}")]
    NoResult { id: JobId, why: String },
    #[error("the idempotency key belongs to the job {0}, which has another program, key or shape of inputs")]
    IdempotencyConflict(JobId),
    #[error("the request needs {found}, past {bound}")]
    TooLarge { found: u64, bound: Bound },
    #[error("a message is past the limit of {0} bytes")]
    MessageTooLarge(usize),
    #[error("the server is busy: the request would pass {bound}")]
    Busy { bound: Bound, retry_after: Duration },
    #[error(
        "the server is busy: the job would wait {seconds:.1}s for others, past the limit of {limit:?} (--max-wait), \
         which a detached job does not have"
    )]
    LongWait { seconds: f64, limit: Duration, retry_after: Duration },
    #[error("the request would pass {0}: delete some first")]
    StoreFull(Bound),
    #[error("the call's deadline passed")]
    DeadlineExceeded,
    #[error("the client {what} within the limit of {limit:?}")]
    Stalled { what: &'static str, limit: Duration },
    #[error("the server's copy of the evaluation key {0} is damaged: upload it again")]
    StoredKeyDamaged(KeyId),
    #[error("the server's copy of the job {0} is damaged: delete it and submit it again")]
    StoredJobDamaged(JobId),
    #[error("the server's disk is full")]
    DiskFull(#[source] object_store::Error),
    #[error("the server cannot use its store; its log says why")]
    Store(#[source] object_store::Error),
    #[error("the job was cut short by a crash or a failing store each time, up to {0}")]
    GaveUp(Bound),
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
        use ErrorReason::{DiskFull, Internal, StoreFailed, StoredJobDamaged, StoredKeyDamaged};
        matches!(self.reason(), StoredKeyDamaged | StoredJobDamaged | DiskFull | StoreFailed | Internal)
    }

    /// The flag of the limit that refused the call, if one did.
    pub(crate) fn limit(&self) -> Option<String> {
        match self {
            Self::TooLarge { bound, .. } | Self::Busy { bound, .. } | Self::StoreFull(bound) => bound.flag(),
            Self::LongWait { .. } => Some("max-wait".to_owned()),
            _ => None,
        }
    }

    pub(crate) fn to_status(&self) -> Status {
        let (code, reason) = self.classify();
        let metadata: HashMap<_, _> = self.limit().map(|flag| ("limit".to_owned(), flag)).into_iter().collect();
        let mut details = ErrorDetails::with_error_info(reason.as_str_name(), ERROR_DOMAIN, metadata);
        if let Self::Busy { retry_after, .. } | Self::LongWait { retry_after, .. } = self {
            details.set_retry_info(Some(*retry_after));
        }
        Status::with_error_details(code, self.message(), details)
    }

    pub(crate) fn to_job_error(&self) -> JobError {
        JobError { reason: self.reason().into(), message: self.message() }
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

    /// For the operator, who may see what a client may not.
    pub(crate) fn into_cause(self) -> Box<dyn Error + Send + Sync> {
        match self {
            Self::Store(cause) | Self::DiskFull(cause) => cause.into(),
            other => other.into(),
        }
    }

    fn classify(&self) -> (Code, ErrorReason) {
        use ErrorReason as Reason;
        let invalid = |reason| (Code::InvalidArgument, reason);
        match self {
            Self::Unauthenticated(_) => (Code::Unauthenticated, Reason::Unauthenticated),
            Self::Invalid(error) if error.is_limit() => (Code::OutOfRange, Reason::TooLarge),
            Self::Invalid(fbs_core::Error::Format(_)) | Self::KeyLength { .. } => invalid(Reason::DamagedData),
            Self::Invalid(fbs_core::Error::Plan(_)) => invalid(Reason::InvalidProgram),
            Self::Invalid(fbs_core::Error::Key(_)) | Self::KeyMismatch(_) => invalid(Reason::KeyMismatch),
            Self::Invalid(_) => invalid(Reason::InvalidValue),
            Self::Malformed(_) => invalid(Reason::MalformedRequest),
            Self::DigestMismatch => invalid(Reason::DigestMismatch),
            Self::Incomplete(_) => invalid(Reason::IncompleteStream),
            Self::UnknownKey { .. } => (Code::NotFound, Reason::UnknownKey),
            Self::UnknownJob(_) => (Code::NotFound, Reason::UnknownJob),
            Self::NoResult { .. } => (Code::FailedPrecondition, Reason::NoResult),
            Self::IdempotencyConflict(_) => (Code::AlreadyExists, Reason::IdempotencyConflict),
            Self::TooLarge { .. } | Self::MessageTooLarge(_) => (Code::OutOfRange, Reason::TooLarge),
            Self::Busy { .. } | Self::LongWait { .. } => (Code::ResourceExhausted, Reason::Busy),
            Self::StoreFull(_) => (Code::ResourceExhausted, Reason::StoreFull),
            Self::Stalled { .. } => (Code::DeadlineExceeded, Reason::Stalled),
            Self::StoredKeyDamaged(_) => (Code::DataLoss, Reason::StoredKeyDamaged),
            Self::StoredJobDamaged(_) => (Code::DataLoss, Reason::StoredJobDamaged),
            Self::DeadlineExceeded => (Code::DeadlineExceeded, Reason::DeadlineExceeded),
            Self::DiskFull(_) => (Code::ResourceExhausted, Reason::DiskFull),
            Self::Store(_) => (Code::Unavailable, Reason::StoreFailed),
            Self::ShuttingDown => (Code::Unavailable, Reason::ShuttingDown),
            Self::Panicked | Self::GaveUp(_) => (Code::Internal, Reason::Internal),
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

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let is_full = causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
            matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
        });
        if is_full { Self::DiskFull(error) } else { Self::Store(error) }
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_panic() { Self::Panicked } else { Self::ShuttingDown }
    }
}

const MAX_MESSAGE_TEXT: usize = 500;
