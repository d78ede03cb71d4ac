//! The client library of fbs, a gRPC service that computes on TFHE-encrypted integers.
//!
//! The secret key stays with the caller. The server gets an evaluation key once, and then ciphertexts.
//!
//! ```
//! use fbs_client::{Client, Method, Operation, Params, Program, SecretKey};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = fbs_server::Server::start(Default::default()).await?;
//! # let url = server.url();
//! let secret = SecretKey::generate(Params::DEFAULT);
//! let client = Client::connect(&url).await?;
//! client.upload_key(&secret.evaluation_key(|_, _| {})).await?;
//!
//! let bids = secret.encrypt("u8".parse()?, &[9, 4, 7, 1])?;
//! let sort = Program::step(Operation::Sort, Method::Auto);
//! let sorted = client.evaluate(&sort, &[bids]).await?;
//! assert_eq!(secret.decrypt(&sorted.outputs[0])?, [1, 4, 7, 9]);
//!
//! // A result is a valid input.
//! let max = Program::step(Operation::Max, Method::Auto);
//! let highest = client
//!     .evaluate(&max, &sorted.outputs)
//!     .on_progress(|progress| eprintln!("{} of {}", progress.done, progress.total))
//!     .await?;
//! assert_eq!(secret.decrypt(&highest.outputs[0])?, [9]);
//! # Ok(())
//! # }
//! ```
//!
//! Making keys and encrypting are CPU work that blocks: a busy async program should run them with
//! `tokio::task::spawn_blocking`.

mod builder;
mod client;
mod error;
mod evaluate;
mod info;
mod job;
mod link;
mod replicas;
mod request;
mod restore;
mod results;
mod retry;
mod stats;
mod stream;
mod submit;
mod target;
mod upload;
mod wait;

pub use builder::ClientBuilder;
pub use client::Client;
pub use error::{Error, Reason, Refusal, Result};
pub use evaluate::Evaluate;
pub use fbs_core::{
    Ciphertext, Error as CoreError, EvaluationKey, IntType, KeyId, Method, Operation, Params, Program, SecretKey, Table,
};
pub use info::{KeyInfo, Limits, ParameterSet, Quota, ServerInfo};
pub use job::{JobId, JobInfo, JobState};
pub use results::Evaluation;
pub use stats::{Stats, StepStats};
pub use stream::Progress;
pub use submit::{Submission, Submit};
pub use upload::Upload;
pub use wait::Wait;
