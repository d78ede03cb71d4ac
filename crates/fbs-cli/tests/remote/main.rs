//! The commands that exist for a shared server: credentials, detached jobs and the load tester.

mod credentials;
#[allow(dead_code, reason = "each test binary uses a part of it")]
#[path = "../cli/fixture.rs"]
mod fixture;
mod jobs;
mod loadtest;
