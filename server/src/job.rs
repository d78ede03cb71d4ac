//! The steps that attached and detached jobs share: reading, planning and computing.

mod compute;
mod planner;
mod request;
mod run;

pub(crate) use compute::{Sink, compute};
pub(crate) use planner::{Planned, Planner};
pub(crate) use request::{Header, Inputs};
pub(crate) use run::Run;

/// A job of more work than this, about ten seconds of one core, is not waited for: not by a job that
/// needs its key's place in the cache, nor by a shorter one in the queue, nor by a drain.
pub(crate) const LONG_WORK: u64 = 2000;

/// Up to this much work, a job is so short that waiting for a full batch of another would show.
const BRIEF_WORK: u64 = 64;
