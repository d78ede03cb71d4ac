use fbs_core::IntType;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused key or value. Its text is a complete message for the user. Places count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error(
        "the tfhe-rs parameters have {name} {found}, not {expected}: expected the default ones, \
         PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128 or PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128"
    )]
    Parameters { name: &'static str, found: String, expected: String },
    #[error("value {index} was not made with the key's tfhe-rs parameters, or lacks the blocks of its type")]
    Foreign { index: usize },
    #[error(
        "block {block} of value {index} may hold a carry: its degree is {degree}, expected at most {most}; \
         propagate carries first, with `full_propagate_parallelized`"
    )]
    Carry { index: usize, block: usize, degree: u64, most: u64 },
    #[error(
        "block {block} of value {index} has the noise level {level}, expected at most 1; \
         bootstrap it first, with `full_propagate_parallelized`"
    )]
    NoisyBlock { index: usize, block: usize, level: u64 },
    #[error(
        "the vector's noise has a variance of up to 2^{:.2}, and tfhe-rs assumes at most 2^{:.2}; \
         run the job with `Program::refreshed`",
        variance.log2(),
        limit.log2()
    )]
    NoisyResult { variance: f64, limit: f64 },
    #[error("a vector of {ty} cannot be exported as {target}; pick a type that fits, or cast to it in the program")]
    Type { ty: IntType, target: String },
    #[error("the vector is of the set `{set}`, whose digits are not those of tfhe-rs: expected `default` or `circuit`")]
    Set { set: &'static str },
    /// Such as a type wider than 64 bits, an empty vector or another key's result.
    #[error(transparent)]
    Core(#[from] fbs_core::Error),
}
