//! `serve`: runs a server until a signal stops it.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;

use fbs_server::{Config, Server, Tls};
use serde_json::json;

use crate::args::Options;
use crate::args::server::{Access, Command, Serve};
use crate::commands::token;
use crate::failure::{Failure, Result};
use crate::key_folder::data_folder;
use crate::output;

pub async fn run(command: Command, options: &Options) -> Result<()> {
    match command {
        Command::Serve(args) => serve(*args, options).await,
        Command::Token(args) => token::run(args, options),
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
    let mut signal = stop_signals().map_err(|error| Failure::Other(format!("cannot watch for signals: {error}")))?;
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
        tls = config.tls.is_some(),
        tokens = config.tokens.is_some(),
        store = ?config.store.unwrap_or_default(),
        "serving"
    );
    if config.insecure && !server.address().ip().is_loopback() {
        tracing::warn!("--insecure: without TLS and authentication, others can run jobs and replace keys");
    }
    signal().await;
    tracing::info!(timeout = ?config.drain_timeout, "draining; a second signal stops at once");
    tokio::select! {
        () = server.shutdown() => {}
        () = signal() => {}
    }
    Ok(())
}

fn configure(args: Serve, options: &Options) -> Result<Config> {
    let mut config = options.server_config();
    config.listen = args.listen;
    let metrics_port = if args.listen.port() == 0 { 0 } else { METRICS_PORT };
    config.metrics_listen = args.metrics_listen.or(Some((Ipv4Addr::LOCALHOST, metrics_port).into()));
    config.store = Some(args.store.map_or_else(|| data_folder("store", "--store"), Ok)?);
    config.drain_delay = args.drain_delay.unwrap_or(config.drain_delay);
    config.drain_timeout = args.drain_timeout.unwrap_or(config.drain_timeout);
    args.limits.apply(&mut config.limits);
    let Access { tokens, tls_cert, tls_key, tls_client_ca, insecure } = args.access;
    (config.tokens, config.insecure) = (tokens, insecure);
    config.tls = tls_cert.zip(tls_key).map(|(cert, key)| {
        let mut tls = Tls::new(cert, key);
        tls.client_ca = tls_client_ca;
        tls
    });
    Ok(config)
}

#[cfg(unix)]
pub(super) fn stop_signals() -> io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_signals() -> io::Result<impl AsyncFnMut()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
    })
}

const METRICS_PORT: u16 = 9464;
