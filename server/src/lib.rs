//! The fbs server: a gRPC service that computes on TFHE-encrypted integers.
//!
//! It stores each tenant's evaluation keys and detached jobs, admits jobs by their cost, and runs their
//! blind rotations on a pool of compute threads apart from tokio. It never holds a secret key.
//!
//! ```
//! use fbs_server::{Config, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), fbs_server::StartError> {
//! let mut config = Config::default(); // a free loopback port, keys in memory
//! config.workers = 2;
//! let server = Server::start(config).await?;
//! assert!(server.address().ip().is_loopback());
//! server.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod admission;
mod attached;
mod config;
mod detached;
mod edge;
mod failure;
mod job;
mod keys;
mod limits;
mod metrics;
mod pool;
mod server;
mod service;
mod state;
mod store;
mod tenant;
mod tokens;

pub use config::{Config, Tls};
pub use detached::Nats;
pub use limits::{Limits, Quota};
pub use server::{Server, StartError};
pub use store::Bucket;
pub use tokens::{NewToken, TokenError, TokenFile, TokenInfo};
