//! Bounds the open connections, so that idle or anonymous ones cannot keep a tenant out.

use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(super) struct Connections {
    limit: u64,
    open: Vec<Weak<Connection>>,
}

impl Connections {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, open: Vec::new() }
    }

    /// At the limit, closes a connection that has no call: an anonymous one if there is any, and the
    /// one that has been idle longest. If all have calls, there is no room.
    pub(super) fn admit(&mut self) -> Option<Arc<Connection>> {
        self.open.retain(|connection| connection.strong_count() > 0);
        if self.open.len() as u64 >= self.limit {
            let idle = self.open.iter().enumerate().filter_map(|(index, connection)| {
                let connection = connection.upgrade()?;
                let usage = *connection.usage.lock();
                (usage.calls == 0).then_some(((usage.is_known, usage.last_call), index, connection))
            });
            let (_, index, evicted) = idle.min_by_key(|(rank, ..)| *rank)?;
            evicted.evicted.cancel();
            self.open.swap_remove(index);
        }
        let connection = Arc::new(Connection {
            usage: Mutex::new(Usage { is_known: false, calls: 0, last_call: Instant::now() }),
            health_calls: Arc::new(Semaphore::new(MAX_HEALTH_CALLS)),
            evicted: CancellationToken::new(),
        });
        self.open.push(Arc::downgrade(&connection));
        Some(connection)
    }
}

pub(super) struct Connection {
    usage: Mutex<Usage>,
    /// These need no token, so no tenant's limit bounds them.
    pub(super) health_calls: Arc<Semaphore>,
    pub(super) evicted: CancellationToken,
}

impl Connection {
    /// Whether a tenant has made a call on it.
    pub(super) fn is_known(&self) -> bool {
        self.usage.lock().is_known
    }

    pub(super) fn begin_call(self: &Arc<Self>) -> OpenCall {
        let mut usage = self.usage.lock();
        usage.is_known = true;
        usage.calls += 1;
        OpenCall(Arc::clone(self))
    }
}

/// Keeps its connection from being evicted.
pub(super) struct OpenCall(Arc<Connection>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        usage.calls -= 1;
        usage.last_call = Instant::now();
    }
}

#[derive(Clone, Copy)]
struct Usage {
    is_known: bool,
    calls: usize,
    last_call: Instant,
}

pub(super) const MAX_HEALTH_CALLS: usize = 16;
