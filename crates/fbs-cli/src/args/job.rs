//! The commands on detached jobs.

use std::path::PathBuf;

use clap::Subcommand;
use fbs_client::JobId;

#[derive(Subcommand)]
pub enum Command {
    /// Wait for a job to end, and print its result
    Wait {
        /// The id that --detach printed
        id: JobId,
        /// Write the result, still encrypted, to a file; once for each output
        #[arg(long, short, value_name = "FILE")]
        output: Vec<PathBuf>,
    },
    /// Show a job's state and progress
    Status {
        /// The id that --detach printed
        id: JobId,
    },
    /// Stop a job
    Cancel {
        /// The id that --detach printed
        id: JobId,
    },
    /// Remove a job and its result from the server, stopping it if need be
    Delete {
        /// The id that --detach printed
        id: JobId,
    },
    /// List your jobs, newest first
    List,
}
