//! Errors, sorted by whose fault they are.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitCode;

use fbs_client::Reason;
use fbs_server::StartError;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The user's input is at fault.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn input(message: impl ToString) -> Self {
        Self::Input(message.to_string())
    }

    /// A path that cannot be used is the user's to fix; a full or failing disk is not.
    pub fn file(action: &str, path: &Path, error: &io::Error) -> Self {
        let message = format!("cannot {action} {path:?}: {error}");
        match error.kind() {
            ErrorKind::NotFound
            | ErrorKind::PermissionDenied
            | ErrorKind::AlreadyExists
            | ErrorKind::IsADirectory
            | ErrorKind::NotADirectory
            | ErrorKind::InvalidFilename
            | ErrorKind::InvalidInput => Self::Input(message),
            _ => Self::Other(message),
        }
    }

    /// Says where the fault is.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Other(message) => Self::Other(format!("{place}: {message}")),
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Input(_) => ExitCode::from(2),
            Self::Other(_) => ExitCode::FAILURE,
        }
    }
}

impl From<fbs_core::Error> for Failure {
    fn from(error: fbs_core::Error) -> Self {
        Self::input(error)
    }
}

impl From<fbs_client::Error> for Failure {
    fn from(error: fbs_client::Error) -> Self {
        use fbs_client::Error;
        let mut message = printable(&error.to_string());
        if matches!(error, Error::Tls { .. } | Error::Setting(_)) {
            let hint = TLS_HINTS.iter().find(|(words, _)| message.contains(words));
            message.extend(hint.map(|(_, hint)| format!("; {hint}")));
        }
        let refusal = match &error {
            Error::Url { .. } | Error::Setting(_) | Error::Input(_) => return Self::Input(message),
            Error::KeySource(cause) => return cause.downcast_ref().cloned().unwrap_or(Self::Other(message)),
            Error::Refused(refusal) => refusal,
            _ => return Self::Other(message),
        };
        match (refusal.reason, refusal.retry_after) {
            (Reason::Unauthenticated, _) => Self::Input(format!("{message} (see --token, FBS_TOKEN and --token-file)")),
            (
                Reason::InvalidValue
                | Reason::InvalidProgram
                | Reason::DamagedData
                | Reason::KeyMismatch
                | Reason::UnknownKey
                | Reason::UnknownJob
                | Reason::IdempotencyConflict
                | Reason::TooLarge,
                _,
            ) => Self::Input(message),
            (_, Some(delay)) => Self::Other(format!("{message}; try again in {delay:.1?}")),
            (_, None) => Self::Other(message),
        }
    }
}

impl From<fbs_loadtest::Error> for Failure {
    fn from(error: fbs_loadtest::Error) -> Self {
        match error {
            fbs_loadtest::Error::Client(error) => error.into(),
            other => Self::input(other),
        }
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Config(_) | StartError::Store { .. } => Self::input(error),
            _ => Self::Other(error.to_string()),
        }
    }
}

/// Quotes a user's text for a message: escaped, and short enough to read.
pub fn quote(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Keeps a server's text from steering the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// What to do about the errors of rustls that users meet first.
const TLS_HINTS: [(&str, &str); 5] = [
    (
        "CaUsedAsEndEntity",
        "the server's certificate is marked as an authority's: make it with \
         `openssl req -addext basicConstraints=critical,CA:FALSE`",
    ),
    ("UnknownIssuer", "no trusted authority signed the server's certificate: give its own with --ca-cert"),
    ("BadSignature", "no trusted authority signed the server's certificate: give its own with --ca-cert"),
    ("CertificateRequired", "the server asks for --client-cert and --client-key"),
    ("KeyMismatch", "--client-key is not the key of --client-cert"),
];
