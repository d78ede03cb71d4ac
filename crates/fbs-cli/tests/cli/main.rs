//! The `fbs` binary, run as a user runs it. One test binary, so that the key is made once.

mod bad_input;
mod clear;
mod encrypted;
#[cfg(unix)]
mod examples;
mod fixture;
mod frozen;
mod programs;
mod public_keys;
