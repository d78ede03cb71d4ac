//! Several servers on a real S3 server and a real NATS server. These need `minio` and `nats-server` on
//! the path: `cargo test --release --test replicas -- --ignored`.
#![cfg(target_os = "linux")]

mod faults;
#[path = "../server/fixture.rs"]
mod fixture;
mod services;
mod sharing;
