//! `serve`: runs a server until a signal stops it.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::time::Duration;

use fbs_server::{Config, Server};
use serde_json::json;

use crate::args::Options;
use crate::args::server::{Command, Serve};
use crate::failure::{Failure, Result};
use crate::key_folder::data_folder;
use crate::output;

pub async fn run(command: Command, options: &Options) -> Result<()> {
    match command {
        Command::Serve(args) => serve(args, options).await,
    }
}

async fn serve(args: Serve, options: &Options) -> Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(args.log)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .init();
    let config = configure(args, options)?;
    // Before the address is printed, since whoever reads it may signal at once.
    let stop = stop_signal().map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
    let server = Server::start(config.clone()).await?;
    let metrics = server.metrics_address().map(|address| format!("http://{address}/metrics"));
    let metrics = metrics.unwrap_or_default();
    if options.json {
        output::line(json!({ "url": server.url(), "metrics_url": metrics }))?;
    } else {
        output::line(format_args!("listening on {}\nmetrics on {metrics}", server.url()))?;
    }
    tracing::info!(
        address = %server.address(),
        workers = config.workers,
        simd = %config.backend,
        store = ?config.store.unwrap_or_default(),
        "serving"
    );
    if !server.address().ip().is_loopback() {
        tracing::warn!("anyone who can reach this address can run jobs, and replace or delete keys");
    }
    stop.await;
    tracing::info!("stopping");
    server.shutdown().await;
    Ok(())
}

fn configure(args: Serve, options: &Options) -> Result<Config> {
    let mut config = options.server_config();
    config.listen = args.listen;
    let metrics_port = if args.listen.port() == 0 { 0 } else { METRICS_PORT };
    config.metrics_listen = args.metrics_listen.or(Some((Ipv4Addr::LOCALHOST, metrics_port).into()));
    config.store = Some(args.store.map_or_else(|| data_folder("store", "--store"), Ok)?);
    let (limits, flags) = (&mut config.limits, args.limits);
    limits.overall.max_jobs = flags.max_jobs;
    limits.max_job_work = flags.max_job_work;
    limits.overall.max_queued_work = flags.max_queued_work;
    limits.overall.max_bytes_in_flight = flags.max_input_bytes;
    limits.overall.max_uploads = flags.max_uploads;
    limits.overall.max_keys = flags.max_keys;
    limits.key_cache_bytes = flags.key_cache_bytes;
    limits.stall_timeout = Duration::from_secs(flags.stall_timeout);
    Ok(config)
}

#[cfg(unix)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

const METRICS_PORT: u16 = 9464;
