//! The `fbs` command.

mod args;
mod commands;
mod failure;
mod input;
mod key_folder;
mod output;
mod progress;
mod session;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};
use commands::{compute, files, keys, serve, status};
use failure::{Failure, Result};
use fbs_core::Operation;

fn main() -> ExitCode {
    let Err(failure) = run(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {failure}");
    failure.exit_code()
}

fn run(Cli { command, options }: Cli) -> Result<()> {
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Failure::Other(format!("cannot start threads: {error}")))?;
    // The command runs on this thread, where blocking holds up neither the client nor a server.
    let result = runtime.block_on(async {
        let options = &options;
        match command {
            Command::Sort(args) => compute::run(Operation::Sort, &[args.a], &args.job, options).await,
            Command::Relu(args) => compute::run(Operation::Relu, &[args.a], &args.job, options).await,
            Command::Compare(args) => compute::run(Operation::Compare, &[args.a, args.b], &args.job, options).await,
            Command::Add(args) => compute::run(Operation::Add, &[args.a, args.b], &args.job, options).await,
            Command::Max(args) => compute::run(Operation::Max, &args.operands(), &args.job, options).await,
            Command::Lut(args) => compute::lut(&args, options).await,
            Command::Encrypt(args) => files::encrypt(&args, options),
            Command::Decrypt(args) => files::decrypt(&args.file, options),
            Command::Inspect(args) => files::inspect(&args.file, options),
            Command::Keygen => keys::generate(options),
            Command::Key(command) => keys::manage(command, options).await,
            Command::Serve(args) => serve::run(args, options).await,
            Command::Info => status::info(options).await,
            Command::Health => status::health(options).await,
            Command::Params => status::params(options),
        }
    });
    runtime.shutdown_background();
    result
}
