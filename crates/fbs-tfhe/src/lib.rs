//! Moves keys and encrypted integers between tfhe-rs and fbs.
//!
//! With its default parameters, tfhe-rs has the ring key and the digits of fbs's set `default`. So
//! its values go to an fbs server as they are, and tfhe-rs goes on computing with the results.
//!
//! ```no_run
//! use fbs_client::{Client, Program};
//! use fbs_tfhe::Bridge;
//! use tfhe::{ConfigBuilder, FheUint8, prelude::*};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (client_key, server_key) = tfhe::generate_keys(ConfigBuilder::default());
//! let client = Client::connect("http://127.0.0.1:50051").await?;
//! client.upload_key(&fbs_tfhe::secret_key(&client_key)?.evaluation_key(|_, _| ())).await?;
//!
//! let bridge = Bridge::new(&client_key)?;
//! let bids = bridge.import(&[9u8, 4, 7, 1].map(|bid| FheUint8::encrypt(bid, &client_key)))?;
//!
//! // `refreshed` makes the results as clean as tfhe-rs assumes.
//! let program = Program::parse("sort(bids)", &[("bids", bids.shape().ty(), 4)], &[])?.refreshed();
//! let job = client.evaluate(&program, &[bids]).await?;
//! let sorted: Vec<FheUint8> = bridge.export(&job.outputs[0])?;
//!
//! tfhe::set_server_key(server_key);
//! let margin: u8 = (&sorted[3] - &sorted[2]).decrypt(&client_key);
//! assert_eq!(margin, 2);
//! # Ok(())
//! # }
//! ```

mod bridge;
mod error;
mod parameters;
mod value;

pub use bridge::{Bridge, secret_key};
pub use error::{Error, Result};
pub use parameters::nominal_variance;
pub use value::Value;
