//! The addresses of a name, and the choice of one for each call.
//!
//! tonic's balanced channel picks at random and hides its choice. Jobs differ too much in length for
//! the first, and a retry needs the second. Nothing here runs unless calls are made.

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rand::seq::SliceRandom;
use tokio::time::Instant;

use crate::error::Result;
use crate::link::{Dialer, Link};

pub(crate) type Resolver = Arc<dyn Fn(String, u16) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> + Send + Sync>;

pub(crate) struct Replicas {
    pub(crate) dialer: Arc<Dialer>,
    resolver: Resolver,
    resolve_interval: Duration,
    resolving: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The one that was picked longest ago comes first.
    replicas: Vec<Replica>,
    resolved: Option<Instant>,
    lookup_failure: String,
}

impl Replicas {
    pub(crate) fn new(dialer: Dialer, resolver: Resolver, resolve_interval: Duration) -> Arc<Self> {
        let (resolving, state) = Default::default();
        Arc::new(Self { dialer: Arc::new(dialer), resolver, resolve_interval, resolving, state })
    }

    /// The ready replica with the fewest calls from this client, or else any that answers.
    pub(crate) async fn pick(self: &Arc<Self>) -> Result<Arc<Link>> {
        let (age, interval) = (self.age(), self.resolve_interval);
        if age > interval.saturating_mul(3) {
            // The client has been idle, and may know only of replicas that are gone.
            self.resolve_after(interval).await;
        } else if age > interval {
            let replicas = Arc::clone(self);
            tokio::spawn(async move { replicas.resolve_after(interval).await });
        }
        if let Some(link) = self.least_loaded() {
            return Ok(link);
        }
        self.resolve_after(interval.min(URGENT_RESOLVE_INTERVAL)).await;
        let mut dials = self.dial_several();
        let mut best = Err(self.dialer.unreachable(self.state().lookup_failure.clone()));
        while let Some(dialled) = dials.next().await {
            match dialled {
                Ok(link) if link.is_ready() => return Ok(link),
                // One that is not ready can still say why, and a fault of TLS says more than a closed port.
                Ok(link) => best = Ok(link),
                Err(_) if !best.as_ref().is_err_and(|error| error.is_retryable()) => {}
                Err(error) => best = Err(error),
            }
        }
        best
    }

    /// Also dials one more replica, so that connections grow with use and come back after a fault.
    fn least_loaded(&self) -> Option<Arc<Link>> {
        let replicas = &mut self.state().replicas;
        let ready = replicas.iter().enumerate().filter_map(|(index, replica)| Some((index, replica.ready()?)));
        let (index, link) = ready.min_by_key(|(_, link)| Arc::strong_count(link))?;
        let link = Arc::clone(link);
        replicas[index..].rotate_left(1);
        let down = replicas.iter_mut().filter(|replica| replica.is_down()).min_by_key(|replica| replica.dialled);
        if let Some(replica) = down.filter(|replica| replica.dialled.is_none_or(|at| at.elapsed() > REDIAL_INTERVAL)) {
            replica.redial(&self.dialer);
        }
        Some(link)
    }

    fn dial_several(&self) -> FuturesUnordered<Dial> {
        let replicas = &mut self.state().replicas;
        replicas.sort_by_key(|replica| (replica.is_down(), replica.dialled));
        let dial = |replica: &mut Replica| {
            if replica.is_down() {
                replica.redial(&self.dialer);
            }
            replica.dial.clone()
        };
        replicas.iter_mut().take(DIALS_AT_ONCE).filter_map(dial).collect()
    }

    /// A lookup that fails or finds nothing leaves the addresses as they were.
    async fn resolve_after(&self, age: Duration) {
        let _alone = self.resolving.lock().await;
        if self.age() <= age {
            return;
        }
        let target = &self.dialer.target;
        let found = tokio::time::timeout(RESOLVE_TIMEOUT, (self.resolver)(target.host.clone(), target.port)).await;
        let mut state = self.state();
        state.resolved = Some(Instant::now());
        match found.unwrap_or_else(|_| Err(io::Error::other("looking its name up takes too long"))) {
            Ok(addresses) if addresses.is_empty() => state.lookup_failure = "its name has no address".into(),
            Ok(addresses) => state.keep(addresses),
            Err(error) => state.lookup_failure = error.to_string(),
        }
    }

    fn age(&self) -> Duration {
        self.state().resolved.map_or(Duration::MAX, |at| at.elapsed())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Calls on an address that is gone run to their end.
    fn keep(&mut self, addresses: Vec<SocketAddr>) {
        let mut new: HashSet<_> = addresses.into_iter().collect();
        self.replicas.retain(|replica| new.remove(&replica.address));
        let known = self.replicas.len();
        self.replicas.extend(new.into_iter().map(|address| Replica { address, dial: None, dialled: None }));
        // Or every client would start at the same one.
        self.replicas[known..].shuffle(&mut rand::rng());
    }
}

struct Replica {
    address: SocketAddr,
    dial: Option<Dial>,
    dialled: Option<Instant>,
}

impl Replica {
    fn ready(&self) -> Option<&Arc<Link>> {
        self.dial.as_ref()?.peek()?.as_ref().ok().filter(|link| link.is_ready())
    }

    /// Neither ready nor being dialled.
    fn is_down(&self) -> bool {
        self.dial.as_ref().is_none_or(|dial| dial.peek().is_some()) && self.ready().is_none()
    }

    fn redial(&mut self, dialer: &Arc<Dialer>) {
        let (dialer, address) = (Arc::clone(dialer), self.address);
        let dial = async move { dialer.dial(address).await }.boxed().shared();
        tokio::spawn(dial.clone().map(drop));
        (self.dial, self.dialled) = (Some(dial), Some(Instant::now()));
    }
}

type Dial = Shared<BoxFuture<'static, Result<Arc<Link>>>>;

const DIALS_AT_ONCE: usize = 8;
const REDIAL_INTERVAL: Duration = Duration::from_secs(1);
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(10);
/// While no replica is ready.
const URGENT_RESOLVE_INTERVAL: Duration = Duration::from_secs(1);
