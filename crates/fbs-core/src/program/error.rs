use crate::{Error, IntType, Method};

/// Why a program cannot be read, built or planned.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum PlanError {
    #[error("{operation} takes {expected}, not {found}")]
    OperandCount { operation: &'static str, expected: &'static str, found: usize },
    #[error("the operands have different types, {first} and {second}: cast one of them")]
    MixedTypes { first: IntType, second: IntType },
    #[error("the operands have unequal lengths, {first} and {second}: expected equal lengths, or one of length 1")]
    UnequalLengths { first: usize, second: usize },
    #[error("the table has {found} entries: {bits} input bits need {}", 1u64 << bits)]
    TableLength { found: usize, bits: u32 },
    #[error("the table's entry for input {index} is {value}, which does not fit {ty}: expected {} to {}", ty.min(), ty.max())]
    TableEntry { index: usize, value: i128, ty: IntType },
    #[error("method {method} cannot run {operation}, because {reason}: use {instead}")]
    Method { method: Method, operation: &'static str, reason: &'static str, instead: Method },
    #[error("the set `{set}` cannot run {operation} by method {method}, because {reason}: use {instead}")]
    Set { set: &'static str, method: Method, operation: &'static str, reason: &'static str, instead: &'static str },
    #[error("{found} {what} are past the limit of {limit}")]
    TooLarge { what: &'static str, found: usize, limit: usize },
    #[error("an operand's noise, 2^{:.1}, is past the 2^{:.1} that a bootstrap can take", variance.log2(), limit.log2())]
    TooNoisy { variance: f64, limit: f64 },
    #[error("operand {index} differs in type, length or noise from the one that was planned for")]
    ShapeMismatch { index: usize },
    #[error("the program takes {expected} inputs, not {found}")]
    InputCount { expected: usize, found: usize },
    #[error("input {index} is {} × {}: the program takes {} × {}", found.1, found.0, expected.1, expected.0)]
    InputMismatch { index: usize, expected: (IntType, usize), found: (IntType, usize) },
    #[error("the program has no {0}: expected at least one")]
    Lacks(&'static str),
    #[error("an operand comes from another builder")]
    ForeignExpr,
    #[error("index {index} is out of range for a length of {len}: expected 0 to {}", len - 1)]
    Index { index: i128, len: usize },
    #[error("the slice {start}:{end} is empty or out of range for a length of {len}")]
    Slice { start: usize, end: usize, len: usize },
    #[error("a shift by {amount} is out of range for {ty}: expected 0 to {}", ty.bits() - 1)]
    Shift { amount: i128, ty: IntType },
    #[error("the condition has the type {0}: expected u1, such as a comparison gives")]
    Condition(IntType),
    #[error("top_k cannot give {count} of {len} values: expected 1 to {len}")]
    TopK { count: usize, len: usize },
    #[error("sort_by has {keys} keys and {values} values: expected as many of each")]
    SortByLengths { keys: usize, values: usize },
    #[error("the {operation} of {len} × {ty} could be past the limit of 64 bits: cast to a narrower type first")]
    TotalTooWide { operation: &'static str, len: usize, ty: IntType },
    #[error("the program's plan is past the limit of {limit} MiB: split it into several jobs")]
    PlanTooLarge { limit: usize },
    #[error("found {found}: expected {expected}")]
    Syntax { found: String, expected: String },
    #[error("unknown {what} {name:?}: expected {expected}")]
    Unknown { what: &'static str, name: String, expected: String },
    #[error("{0:?} is no name: expected a letter or _, then letters, digits or _, and not `return`")]
    BadName(String),
    #[error("the name {0:?} is given twice")]
    NameTwice(String),
    #[error("{0} must be one clear number, and not negative")]
    NotCount(&'static str),
    #[error(
        "{value} does not fit {ty}, which it takes from the operand beside it: expected {} to {}, or a cast to a wider type",
        ty.min(),
        ty.max()
    )]
    ConstantType { value: i128, ty: IntType },
    #[error(
        "the clear constants take {bytes} bytes, past the limit of {limit}: give the longest as an encrypted input"
    )]
    ConstantsTooLarge { bytes: usize, limit: usize },
    #[error("a constant does not fit any type: the widest has 64 bits")]
    HugeConstant,
    /// Lines and columns count characters, from 1.
    #[error("line {line}, column {column}: {cause}")]
    InText { line: usize, column: usize, cause: Box<Error> },
}

impl PlanError {
    pub(crate) fn is_limit(&self) -> bool {
        match self {
            Self::InText { cause, .. } => cause.is_limit(),
            other => {
                matches!(other, Self::TooLarge { .. } | Self::PlanTooLarge { .. } | Self::ConstantsTooLarge { .. })
            }
        }
    }
}
