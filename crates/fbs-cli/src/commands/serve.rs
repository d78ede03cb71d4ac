//! `serve`: runs a server until a signal stops it.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::time::Duration;

use fbs_server::{Bucket, Config, Server, Tls};
use serde_json::json;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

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
    // Below warnings the libraries are noisy, and some would log credentials.
    let levels = Targets::new().with_default(args.log.min(Level::WARN)).with_target("fbs", args.log);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry().with(lines).with(levels).init();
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
           store = ?config.store.or(config.bucket.map(|bucket| bucket.url.into())).unwrap_or_default(),
    queue = ?config.queue,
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
    let store = args.store.map_or_else(|| data_folder("store", "--store"), Ok)?;
    match store.to_str().filter(|store| store.contains("://")) {
        Some(url) => {
            let text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
            let bucket = config.bucket.insert(Bucket::new(url, env::vars_os().filter_map(text)));
            bucket.ca_cert = args.store_ca_cert;
        }
        None if args.store_ca_cert.is_some() => return Err(Failure::input("--store-ca-cert needs an s3:// store")),
        None => config.store = Some(store),
    }
    config.queue = args.queue.into_nats();
    if config.queue.is_some() {
        config.limits.max_connection_age = REPLICA_CONNECTION_AGE;
        config.limits.max_job_attempts = REPLICA_ATTEMPTS;
    }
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

/// Behind a balancer of connections, a new replica gets its share within a minute.
const REPLICA_CONNECTION_AGE: Duration = Duration::from_secs(45);
/// A crash then costs only the jobs of one replica an attempt, and a job that causes it kills each in turn.
const REPLICA_ATTEMPTS: u32 = 10;
const METRICS_PORT: u16 = 9464;
