//! What each command does.

pub mod compute;
pub mod files;
pub mod keys;
pub mod serve;
pub mod status;
