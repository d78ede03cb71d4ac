//! What each command does.

pub mod compute;
pub mod files;
pub mod job;
pub mod keys;
pub mod loadtest;
pub mod serve;
pub mod status;
pub mod token;
