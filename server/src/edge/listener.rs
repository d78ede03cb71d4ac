//! Accepts connections and serves HTTP/2 on each, for as long as it may live.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use super::connections::{Connection, Connections};
use super::gate::Gate;
use crate::limits::Resource;
use crate::metrics::Dropped;

/// Ends once the server drains and its connections have closed.
pub(crate) async fn serve_grpc(gate: Gate, listener: TcpListener) {
    let state = Arc::clone(&gate.state);
    let (mut connections, tasks) = (Connections::new(state.config.limits.max_connections), TaskTracker::new());
    while let Some(socket) = state.draining.run_until_cancelled(accept(&listener)).await {
        match connections.admit() {
            Some(connection) => drop(tasks.spawn(serve_socket(gate.clone(), connection, socket))),
            None => state.metrics.count_dropped(Dropped::Full),
        }
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

pub(super) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            Err(error) => {
                // Most likely out of file descriptors, which only time mends.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve_socket(gate: Gate, connection: Arc<Connection>, socket: TcpStream) {
    let state = &gate.state;
    let _open = state.metrics.open_connection();
    let served = async {
        let _ = socket.set_nodelay(true);
        let Some(tls) = state.credentials.tls() else {
            return serve_http2(&gate, &connection, socket).await;
        };
        match timeout(HANDSHAKE_TIMEOUT, TlsAcceptor::from(tls).accept(socket)).await {
            Ok(Ok(stream)) => serve_http2(&gate, &connection, stream).await,
            failed => {
                tracing::debug!(cause = ?failed.map(Result::err), "a TLS handshake failed");
                state.metrics.count_dropped(Dropped::Handshake);
            }
        }
    };
    // The grace lets a peer see the GOAWAY, or its calls' last statuses.
    let anonymous = async {
        sleep(ANONYMOUS_AGE + CLOSE_GRACE).await;
        if connection.is_known() {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        () = served => {}
        () = anonymous => state.metrics.count_dropped(Dropped::Anonymous),
        () = connection.evicted.cancelled() => state.metrics.count_dropped(Dropped::Evicted),
        () = state.stopping.cancelled().then(|()| sleep(CLOSE_GRACE)) => {}
    }
}

/// Tonic's own server can bound neither connections nor handshakes, nor close one connection.
async fn serve_http2(
    gate: &Gate,
    connection: &Arc<Connection>,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) {
    let limits = &gate.state.config.limits;
    let service = service_fn(|request| gate.clone().pass(Arc::clone(connection), request).map(Ok::<_, Infallible>));
    let served = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        // Above the limit on jobs, so that a client hears a refusal and does not wait for a stream.
        .max_concurrent_streams(limits.per_tenant.get(Resource::Calls).min(MAX_STREAMS) as u32)
        .max_header_list_size(MAX_HEADER_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .serve_connection(TokioIo::new(stream), service);
    let mut served = pin!(served);

    // Up to a tenth early, so that clients which came together do not come back together.
    let share = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    let age = limits.max_connection_age - (limits.max_connection_age / 10).mul_f64(share);
    let anonymous = sleep(ANONYMOUS_AGE).map(|()| (!connection.is_known()).then_some(()));
    tokio::select! {
        _ = &mut served => return,
        () = sleep(age) => {}
        Some(()) = anonymous => {}
        () = gate.state.draining.cancelled() => {}
    }
    served.as_mut().graceful_shutdown();
    let _ = served.await;
}

const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const ANONYMOUS_AGE: Duration = Duration::from_secs(30);
const CLOSE_GRACE: Duration = Duration::from_secs(1);
const MAX_STREAMS: u64 = 1 << 16;
const MAX_HEADER_BYTES: u32 = 16 << 10;
const STREAM_WINDOW_BYTES: u32 = 1 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 4 << 20;
const MAX_FRAME_BYTES: u32 = 256 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(30);
