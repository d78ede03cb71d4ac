//! What can go wrong in a call.

use std::time::Duration;

use fbs_proto::ERROR_DOMAIN;
use fbs_proto::v1::ErrorReason;
use tonic::Status;
use tonic_types::StatusExt;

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
    /// No connection could be made.
    #[error("cannot connect to {url}: {cause}")]
    #[non_exhaustive]
    Connect {
        /// The server's URL.
        url: String,
        /// The system's error.
        cause: String,
    },
    /// The program and its operands do not go together. Nothing was sent.
    #[error(transparent)]
    Input(#[from] fbs_core::Error),
    /// The server refused the call, or failed at it.
    #[error("{}", .0.message)]
    Refused(Refusal),
    /// The call broke off, or what answered is not an fbs server.
    #[error("the call to the server failed: {0}")]
    Transport(String),
    /// The reply is damaged, or is not an answer to the request.
    #[error("the server's reply is not valid: {0}")]
    BadReply(String),
}

impl Error {
    /// The server's reason, if it gave one.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Refused(refusal) => Some(refusal.reason),
            _ => None,
        }
    }

    pub(crate) fn from_status(status: Status) -> Self {
        let info = status.get_details_error_info();
        let Some(info) = info.filter(|info| info.domain == ERROR_DOMAIN) else {
            return Self::Transport(match std::error::Error::source(&status) {
                Some(source) => root_cause(source),
                None => format!("{:?} {:?}", status.code(), status.message()),
            });
        };
        Self::Refused(Refusal {
            reason: Reason::named(&info.reason),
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
    /// The server stores as many keys as it may.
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
    /// A reason that this release does not know.
    Other,
}

impl Reason {
    fn named(name: &str) -> Self {
        match ErrorReason::from_str_name(name) {
            Some(ErrorReason::MalformedRequest) => Self::MalformedRequest,
            Some(ErrorReason::InvalidValue) => Self::InvalidValue,
            Some(ErrorReason::InvalidProgram) => Self::InvalidProgram,
            Some(ErrorReason::DamagedData) => Self::DamagedData,
            Some(ErrorReason::KeyMismatch) => Self::KeyMismatch,
            Some(ErrorReason::DigestMismatch) => Self::DigestMismatch,
            Some(ErrorReason::IncompleteStream) => Self::IncompleteStream,
            Some(ErrorReason::UnknownKey) => Self::UnknownKey,
            Some(ErrorReason::TooLarge) => Self::TooLarge,
            Some(ErrorReason::Busy) => Self::Busy,
            Some(ErrorReason::StoreFull) => Self::StoreFull,
            Some(ErrorReason::Stalled) => Self::Stalled,
            Some(ErrorReason::StoredKeyDamaged) => Self::StoredKeyDamaged,
            Some(ErrorReason::StoreFailed) => Self::StoreFailed,
            Some(ErrorReason::ShuttingDown) => Self::ShuttingDown,
            Some(ErrorReason::Internal) => Self::Internal,
            Some(_) | None => Self::Other,
        }
    }
}

/// The outer layers of a transport error only say "transport error".
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
