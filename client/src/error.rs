//! What can go wrong in a call.

use std::sync::Arc;
use std::time::Duration;

use fbs_proto::ERROR_DOMAIN;
use fbs_proto::v1::ErrorReason;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::job::JobId;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text is a complete message for a user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's URL is not usable.
    #[error("the server URL {url:?} {problem}; expected one like http://127.0.0.1:50051")]
    #[non_exhaustive]
    Url {
        /// The URL as given.
        url: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A token, certificate or job id is not usable. Nothing was sent.
    #[error("{0}")]
    Setting(String),
    /// No connection could be made.
    #[error("cannot connect to {url}: {cause}")]
    #[non_exhaustive]
    Connect {
        /// The server's URL.
        url: String,
        /// The system's error.
        cause: String,
    },
    /// One side does not accept the other's certificate, or the server does not speak TLS.
    #[error("cannot connect to {url} with TLS: {cause}")]
    #[non_exhaustive]
    Tls {
        /// The server's URL.
        url: String,
        /// The error of TLS.
        cause: String,
    },
    /// The program and its operands do not go together. Nothing was sent.
    #[error(transparent)]
    Input(#[from] fbs_core::Error),
    /// The server refused the call, or failed at it.
    #[error("{}", .0.message)]
    Refused(Refusal),
    /// The server lacks the evaluation key, and the caller's source of it failed.
    #[error("{0}")]
    KeySource(Arc<dyn std::error::Error + Send + Sync>),
    /// The connection closed before the server took the call.
    #[error("the call did not reach the server: {0}")]
    Unsent(String),
    /// The call broke off.
    #[error("the call to the server failed: {0}")]
    Transport(String),
    /// What answered is not an fbs server, or is one of a release that lacks this call.
    #[error("the server does not take the call: {0}")]
    Protocol(String),
    /// The client's own timeout passed.
    #[error("the deadline passed: no result within the timeout of {0:?}")]
    Timeout(Duration),
    /// A detached job ended without a result.
    #[error("the job {id} failed: {}", cause.message)]
    #[non_exhaustive]
    JobFailed {
        /// The job.
        id: JobId,
        /// What the server recorded.
        cause: Refusal,
    },
    /// A detached job was cancelled.
    #[error("the job {0} was cancelled")]
    JobCancelled(JobId),
    /// The reply is damaged, or is not an answer to the request.
    #[error("the server's reply is not valid: {0}")]
    BadReply(String),
}

impl Error {
    /// The server's reason, if it gave one.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Refused(cause) | Self::JobFailed { cause, .. } => Some(cause.reason),
            _ => None,
        }
    }

    /// Whether the same call may work later. The client has by now made its own retries.
    pub fn is_retryable(&self) -> bool {
        self.is_replica_fault() || self.retry_after().is_some()
    }

    /// How long the server asks to be left alone, if it does.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused(refusal) => refusal.retry_after,
            _ => None,
        }
    }

    /// Whether another replica may do better.
    pub(crate) fn is_replica_fault(&self) -> bool {
        match self {
            Self::Connect { .. } | Self::Unsent(_) | Self::Transport(_) => true,
            Self::Refused(refusal) => matches!(refusal.reason, Reason::ShuttingDown | Reason::StoreFailed),
            _ => false,
        }
    }

    /// Whether this is what a replica does when it stops in good order.
    pub(crate) fn is_farewell(&self) -> bool {
        matches!(self, Self::Unsent(_)) || self.reason() == Some(Reason::ShuttingDown)
    }

    pub(crate) fn from_status(status: Status) -> Self {
        let info = status.get_details_error_info();
        let Some(info) = info.filter(|info| info.domain == ERROR_DOMAIN) else {
            let text = format!("{:?} {:?}", status.code(), status.message());
            return match (std::error::Error::source(&status), status.code()) {
                (Some(source), _) if causes(source).any(shows_unsent) => Self::Unsent(root_cause(source)),
                (Some(source), _) => Self::Transport(root_cause(source)),
                // What tonic or a proxy makes of a stream that is cut.
                (None, Code::Unavailable | Code::Cancelled | Code::Unknown | Code::Internal) => Self::Transport(text),
                (None, _) => Self::Protocol(text),
            };
        };
        Self::Refused(Refusal {
            reason: Reason::from_message(ErrorReason::from_str_name(&info.reason).unwrap_or_default()),
            message: status.message().to_owned(),
            retry_after: status.get_details_retry_info().and_then(|info| info.retry_delay),
        })
    }

    pub(crate) fn bad_reply(cause: impl ToString) -> Self {
        Self::BadReply(cause.to_string())
    }
}

/// A server's answer to a call that it did not carry out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The cause, for a program.
    pub reason: Reason,
    /// The cause, for a person.
    pub message: String,
    /// How long to wait before trying again, where that can help.
    pub retry_after: Option<Duration>,
}

/// The cause of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The request breaks the protocol, or uses something that the server's release lacks.
    MalformedRequest,
    /// An unknown type or parameter set, or a value outside its type.
    InvalidValue,
    /// The operands, table or method do not suit the operation.
    InvalidProgram,
    /// A key or ciphertext is cut, damaged or of an unknown format version.
    DamagedData,
    /// A ciphertext or an uploaded key is not of the key that the request names.
    KeyMismatch,
    /// The uploaded bytes do not have the announced digest.
    DigestMismatch,
    /// The request ended early.
    IncompleteStream,
    /// The server lacks the evaluation key: upload it.
    UnknownKey,
    /// The request is past a limit whatever the server's load.
    TooLarge,
    /// The server is at a limit for now: try again after [`Refusal::retry_after`].
    Busy,
    /// The server stores as many keys or jobs as it may.
    StoreFull,
    /// The client stopped sending or reading.
    Stalled,
    /// The server's copy of the key is damaged: upload it again.
    StoredKeyDamaged,
    /// The server cannot read or write its store.
    StoreFailed,
    /// The server is stopping.
    ShuttingDown,
    /// A fault in the server.
    Internal,
    /// The call has no token, or one that is unknown or revoked.
    Unauthenticated,
    /// The tenant has no detached job of this id. It may have expired.
    UnknownJob,
    /// The detached job has not succeeded.
    NoResult,
    /// The idempotency key belongs to another job.
    IdempotencyConflict,
    /// The server's disk is full.
    DiskFull,
    /// The server's copy of the detached job is damaged: submit it again.
    StoredJobDamaged,
    /// The call's deadline passed.
    DeadlineExceeded,
    /// A reason that this release does not know.
    Other,
}

impl Reason {
    pub(crate) fn from_message(reason: ErrorReason) -> Self {
        match reason {
            ErrorReason::MalformedRequest => Self::MalformedRequest,
            ErrorReason::InvalidValue => Self::InvalidValue,
            ErrorReason::InvalidProgram => Self::InvalidProgram,
            ErrorReason::DamagedData => Self::DamagedData,
            ErrorReason::KeyMismatch => Self::KeyMismatch,
            ErrorReason::DigestMismatch => Self::DigestMismatch,
            ErrorReason::IncompleteStream => Self::IncompleteStream,
            ErrorReason::UnknownKey => Self::UnknownKey,
            ErrorReason::TooLarge => Self::TooLarge,
            ErrorReason::Busy => Self::Busy,
            ErrorReason::StoreFull => Self::StoreFull,
            ErrorReason::Stalled => Self::Stalled,
            ErrorReason::StoredKeyDamaged => Self::StoredKeyDamaged,
            ErrorReason::StoreFailed => Self::StoreFailed,
            ErrorReason::ShuttingDown => Self::ShuttingDown,
            ErrorReason::Internal => Self::Internal,
            ErrorReason::Unauthenticated => Self::Unauthenticated,
            ErrorReason::UnknownJob => Self::UnknownJob,
            ErrorReason::NoResult => Self::NoResult,
            ErrorReason::IdempotencyConflict => Self::IdempotencyConflict,
            ErrorReason::DiskFull => Self::DiskFull,
            ErrorReason::StoredJobDamaged => Self::StoredJobDamaged,
            ErrorReason::DeadlineExceeded => Self::DeadlineExceeded,
            ErrorReason::Unspecified => Self::Other,
        }
    }
}

/// The outer layers of a transport error only say "transport error".
pub(crate) fn root_cause(error: &Cause) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

pub(crate) fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |error| error.source())
}

/// A GOAWAY fails only the streams that the server has not begun, and hyper cancels only queued calls.
fn shows_unsent(cause: &Cause) -> bool {
    let is_turned_away = |error: &h2::Error| match error.reason() {
        Some(h2::Reason::NO_ERROR) => error.is_go_away() && error.is_remote(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    };
    cause.is::<tonic::ConnectError>()
        || cause.downcast_ref().is_some_and(hyper::Error::is_canceled)
        || cause.downcast_ref().is_some_and(is_turned_away)
}

pub(crate) type Cause = dyn std::error::Error + 'static;
