//! Exact computation on encrypted integers with TFHE functional bootstraps.
//!
//! This crate is the cryptography of fbs: no network, no files, no async. A [`Program`] and the
//! [`Shape`]s of its operands make a [`Plan`], which knows its cost and failure bound. A plan runs
//! on clear values, or on ciphertexts as an [`Execution`] whose tasks any threads can take.
//!
//! ```
//! use std::sync::Arc;
//! use fbs_core::*;
//!
//! let secret = SecretKey::generate(Params::DEFAULT);
//! let key = Arc::new(secret.evaluation_key(|_, _| ()).expand());
//! let input = secret.encrypt("u8".parse()?, &[9, 4, 7, 1])?;
//!
//! let program = Program::step(Operation::Sort, Method::Auto);
//! let plan = Plan::new(&program, &[input.shape()], Params::DEFAULT, 1)?;
//! assert!(plan.log2_failure() < -120.0);
//!
//! let execution = Execution::new(Arc::new(plan), key, vec![input])?;
//! let outputs = Evaluator::new(Backend::best()).finish(execution)?;
//! assert_eq!(secret.decrypt(&outputs[0])?, [1, 4, 7, 9]);
//! # Ok::<(), Error>(())
//! ```

// Kernels index small arrays by constants, so that the compiler keeps them in registers.
#![allow(clippy::needless_range_loop)]

mod bounds;
mod ciphertext;
mod circuit;
mod encoding;
mod error;
mod execution;
mod format;
#[cfg(test)]
mod frozen;
mod int_type;
mod kernel;
mod keys;
#[doc(hidden)]
pub mod lab;
mod language;
mod methods;
mod noise;
mod params;
mod plan;
mod planner;
mod program;
mod sampling;

pub use ciphertext::*;
pub use error::{Error, FormatError, KeyError, Result, ValueError};
pub use execution::{Class, Done, Evaluator, Execution, Task};
pub use int_type::IntType;
pub use kernel::Backend;
pub use keys::*;
pub use language::MAX_PROGRAM_TEXT_BYTES;
pub use params::Params;
pub use plan::{Plan, StepCost};
pub use program::{
    Definition, Expr, Function, MAX_PROGRAM_NODES, MAX_PROGRAM_VECTORS, MAX_REDUCED_LEN, MAX_SORT_LEN, MAX_TABLE_BITS,
    Method, Operation, PlanError, Program, ProgramBuilder, Table,
};
