//! A load generator for the fbs service. It decrypts every answer and checks it against plain integer
//! arithmetic, and it counts a refusal instead of retrying it.
//!
//! ```no_run
//! use std::time::Duration;
//! use fbs_loadtest::{JobKind, Load, LoadTest};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let add = JobKind::parse("add", "u8".parse()?, 1)?;
//! let test = LoadTest::new(vec![add], Load::Rate(5.0), Duration::from_secs(30));
//! let tenant = fbs_client::Client::builder("http://127.0.0.1:50051");
//! let report = test.run(&[tenant], std::future::pending(), |_| {}).await?;
//! println!("{report}");
//! # Ok(())
//! # }
//! ```

mod driver;
mod html;
mod kind;
mod load_test;
mod plot;
mod ramp;
mod report;
mod table;
mod tally;
mod tenants;
mod workload;

pub use kind::JobKind;
pub use load_test::{Error, Load, LoadTest, Progress};
pub use report::{Group, Interval, Latency, Problem, Ramp, Report, Step, Summary};
