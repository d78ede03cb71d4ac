use crate::{IntType, Method};

/// Why a job cannot be planned.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum PlanError {
    #[error("{operation} takes {expected}, not {found}")]
    OperandCount { operation: &'static str, expected: &'static str, found: usize },
    #[error("the operands have different types, {first} and {second}")]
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
    #[error("the encrypted table has gathered too much noise: add 0 to it, which refreshes it")]
    NoisyTable,
    #[error("operand {index} differs in type, length or noise from the one that was planned for")]
    ShapeMismatch { index: usize },
}

impl PlanError {
    pub(crate) fn is_limit(&self) -> bool {
        matches!(self, Self::TooLarge { .. })
    }
}
