//! The `fbs` command.

mod args;
mod commands;
mod credentials;
mod failure;
mod input;
mod key_folder;
mod output;
mod progress;
mod report;
mod session;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use args::{Cli, Command};
use commands::{compute, files, job, keys, loadtest, serve, status};
use failure::{Failure, Result};

fn main() -> ExitCode {
    let Err(failure) = run(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {failure}");
    failure.exit_code()
}

fn run(Cli { command, options }: Cli) -> Result<()> {
    // A load generator spends more on waking other threads than on its calls, and may share cores with the server.
    let is_generator = matches!(command, Command::Loadtest(_)) && options.server().is_some();
    let mut builder = if is_generator { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime =
        builder.enable_all().build().map_err(|error| Failure::Other(format!("cannot start threads: {error}")))?;
    // Any other command runs on this thread, where blocking holds up neither the client nor a server.
    let result = runtime.block_on(async {
        let options = &options;
        match command {
            Command::Compute(command) => compute::run(command, options).await,
            Command::Files(command) => files::run(command, options),
            Command::Key(command) => keys::manage(command, options).await,
            Command::Job(command) => job::run(command, options).await,
            Command::Loadtest(args) => loadtest::run(args, options).await,
            Command::Server(command) => serve::run(command, options).await,
            Command::Info => status::info(options).await,
            Command::Health { metrics_listen } => status::health(metrics_listen, options).await,
            Command::Params => status::params(options),
        }
    });
    runtime.shutdown_background();
    result
}
