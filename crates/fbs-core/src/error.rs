//! Everything that a caller can get wrong.

use crate::{IntType, KeyId, PlanError};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused input. Its text is a complete message for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name, value or vector.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// Stored or received bytes.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// A job that cannot be planned.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// Keys and ciphertexts that do not belong together.
    #[error(transparent)]
    Key(#[from] KeyError),
}

impl Error {
    /// Whether the input is sound, but past a limit of size.
    pub fn is_limit(&self) -> bool {
        match self {
            Self::Plan(error) => error.is_limit(),
            other => matches!(other, Self::Value(ValueError::TooLong { .. })),
        }
    }
}

/// What is wrong with a name, value or vector.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ValueError {
    #[error("unknown type {0:?}: expected u1 to u64, or i2 to i64")]
    UnknownType(String),
    #[error("{name:?} is no {what}: expected one of {}", known.join(", "))]
    UnknownName { what: &'static str, name: String, known: Vec<&'static str> },
    #[error("{value} does not fit {ty}: expected {} to {}", ty.min(), ty.max())]
    OutOfRange { value: i128, ty: IntType },
    #[error("the set `{set}` holds values of at most {most} bits, not {ty}")]
    TooWide { ty: IntType, set: &'static str, most: u32 },
    #[error("the vector is empty: expected at least one value")]
    Empty,
    #[error("a vector of {len} values is past the limit of {limit}")]
    TooLong { len: usize, limit: usize },
    #[error("{0:?} is no key id: expected 32 hexadecimal digits")]
    KeyIdText(String),
    #[error("a key id of {0} bytes: expected 16")]
    KeyIdLength(usize),
    #[error("{0} is no bound on noise: expected a variance above 0 and below 1")]
    Variance(f64),
    /// `index` counts the parts from 0.
    #[error("cannot join a vector of the {what} {found} to one of the {what} {expected}")]
    CannotJoin { index: usize, what: &'static str, found: String, expected: String },
    #[error("these are no values of {ty}: expected {} LWE ciphertexts for each, of 2049 elements", ty.digits())]
    NotLwes { ty: IntType },
}

impl ValueError {
    /// The one of `choices` that is called `name`, in any letter case.
    pub(crate) fn find<T: Copy>(
        what: &'static str,
        name: &str,
        choices: impl IntoIterator<Item = T> + Clone,
        name_of: impl Fn(T) -> &'static str,
    ) -> Result<T> {
        let found = choices.clone().into_iter().find(|&choice| name_of(choice).eq_ignore_ascii_case(name));
        let known = || choices.into_iter().map(&name_of).collect();
        Ok(found.ok_or_else(|| Self::UnknownName { what, name: quotable(name), known: known() })?)
    }
}

/// What is wrong with the bytes of a key or ciphertext. `what` names the format.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FormatError {
    #[error("this is not an fbs {what}")]
    WrongKind { what: &'static str },
    #[error("the {what} has format version {found}: this release reads version {supported}")]
    Version { what: &'static str, found: u16, supported: u16 },
    #[error("the {what} is cut short: it has {found} bytes of at least {expected}")]
    Cut { what: &'static str, found: usize, expected: usize },
    #[error("the {what} is followed by {extra} bytes that are no part of it")]
    Trailing { what: &'static str, extra: usize },
    #[error("the {what} is damaged: its checksum does not match")]
    Checksum { what: &'static str },
    #[error("the {what} is damaged, or from a later release: its {field} is invalid")]
    Field { what: &'static str, field: &'static str },
    #[error("the ciphertext is cut short: it has {found} of its {expected} values")]
    MissingChunks { found: usize, expected: usize },
    #[error("the ciphertext's chunks are out of order: one starts at value {found}, expected {expected}")]
    ChunkOrder { found: usize, expected: usize },
    #[error("the ciphertext mixes chunks of different vectors")]
    MixedChunks,
    #[error("value {index} does not decrypt to digits of {ty}: the ciphertext or its evaluation key is damaged")]
    NotDigits { index: usize, ty: IntType },
}

/// Why keys and ciphertexts do not belong together.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum KeyError {
    #[error("the operands are under different keys, {first} and {second}")]
    MixedKeys { first: KeyId, second: KeyId },
    #[error("wrong key: the ciphertext is under key {found}, not under {expected}")]
    WrongKey { expected: KeyId, found: KeyId },
    #[error("the key is for parameter set {expected}, not for {found}")]
    WrongParams { expected: &'static str, found: &'static str },
    #[error("this is no sound ring key: expected 2048 uniformly random bits")]
    NotUniform,
}

/// Enough of a user's text to recognise it by.
pub(crate) fn quotable(text: &str) -> String {
    let mut characters = text.chars();
    let head: String = characters.by_ref().take(64).collect();
    head + if characters.next().is_some() { "…" } else { "" }
}
