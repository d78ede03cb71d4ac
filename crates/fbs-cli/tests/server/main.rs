//! `fbs serve` as a process: its flags, signals, memory and crashes. With `--nocapture`, the tests print
//! what they measure.
#![cfg(target_os = "linux")]

mod access;
mod admission;
mod crashes;
mod fixture;
mod frozen;
mod jobs;
mod key_cache;
mod lifecycle;
mod malformed;
mod raw;
