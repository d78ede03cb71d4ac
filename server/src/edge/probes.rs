//! The operator's port: `/metrics`, `/livez` and `/readyz`, in plain HTTP with no token.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::listener::accept;
use crate::state::State;

/// Goes on through the drain. A connection gets one answer, and at the limit the oldest gives way.
pub(crate) async fn serve_probes(state: Arc<State>, listener: TcpListener) {
    let service = TowerToHyperService::new(router(&state));
    let mut open = VecDeque::<JoinHandle<_>>::new();
    while let Some(socket) = state.stopping.run_until_cancelled(accept(&listener)).await {
        open.retain(|task| !task.is_finished());
        open.drain(..(open.len() + 1).saturating_sub(MAX_CONNECTIONS)).for_each(|oldest| oldest.abort());
        let served = http1::Builder::new()
            .keep_alive(false)
            .max_buf_size(MAX_REQUEST_BYTES)
            .serve_connection(TokioIo::new(socket), service.clone());
        open.push_back(tokio::spawn(timeout(MAX_AGE, served)));
    }
    open.iter().for_each(JoinHandle::abort);
}

fn router(state: &Arc<State>) -> axum::Router {
    type Shared = axum::extract::State<Arc<State>>;
    let scrape = |state: Shared| async move { ([(CONTENT_TYPE, OPEN_METRICS)], state.metrics.render(&state)) };
    let ready = |state: Shared| async move {
        if state.unready.is_cancelled() {
            (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
        } else {
            (StatusCode::OK, "ok\n")
        }
    };
    axum::Router::new()
        .route("/metrics", get(scrape))
        .route("/livez", get("ok\n"))
        .route("/readyz", get(ready))
        .with_state(Arc::clone(state))
}

const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_AGE: Duration = Duration::from_secs(10);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
