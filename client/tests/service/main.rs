//! The service through real gRPC, with real parameters. One binary, so that each key is made once.

mod bad_jobs;
mod bad_uploads;
mod fixture;
mod keys;
mod load;
mod operations;
mod sets;
mod standard;
mod tables;
