//! Plans jobs on blocking threads, a few at a time, and remembers what they cost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fbs_core::Plan;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::{BRIEF_WORK, Header};
use crate::admission::Ticket;
use crate::failure::Failure;
use crate::tenant::Tenant;

/// Small programs wait only for their own tenant's small ones. Large ones share a few threads, and a
/// tenant has one of them in that line at a time.
pub(crate) struct Planner {
    threads: usize,
    large: Arc<Semaphore>,
    lanes: Mutex<HashMap<(Tenant, bool), Arc<Semaphore>>>,
    /// By the header's digest.
    known_work: Mutex<HashMap<blake3::Hash, u64>>,
}

impl Planner {
    pub(crate) fn new(workers: usize) -> Self {
        let threads = 1 + workers.div_ceil(8);
        Self {
            threads,
            large: Arc::new(Semaphore::new(threads)),
            lanes: Mutex::default(),
            known_work: Mutex::default(),
        }
    }

    /// The work that the same header came to lately, so that a flood is refused without planning.
    pub(crate) fn known_work(&self, header: &Header) -> Option<u64> {
        self.known_work.lock().get(&header.digest).copied()
    }

    /// The ticket goes along, so that planning for a client that has left still holds a place.
    pub(crate) async fn plan(
        &self,
        header: &Header,
        idle_workers: usize,
        ticket: Ticket,
    ) -> Result<(Planned, Ticket), Failure> {
        let is_large = header.encoded.len() > SMALL_HEADER_BYTES || header.planning_bytes() > SMALL_PLANNING_BYTES;
        let own_turn = self.lane(&header.key.tenant, is_large).acquire_owned().await;
        let shared_turn = if is_large { Some(Arc::clone(&self.large).acquire_owned().await) } else { None };

        let (program, shapes, params) = (Arc::clone(&header.program), header.shapes.clone(), header.key.params);
        let planning = spawn_blocking(move || {
            let (_turns, start) = ((own_turn, shared_turn), Instant::now());
            let plan = Plan::new(&program, &shapes, params, idle_workers.max(1))?;
            let work = plan.work().ceil() as u64;
            Ok::<_, Failure>((Planned { plan: Arc::new(plan), work, took: start.elapsed() }, ticket))
        });
        let (planned, ticket) = planning.await??;

        let mut known = self.known_work.lock();
        if known.len() >= MAX_KNOWN {
            known.clear();
        }
        // A plan for idle workers may have more work than one for a busy server.
        known.entry(header.digest).and_modify(|work| *work = planned.work.min(*work)).or_insert(planned.work);
        Ok((planned, ticket))
    }

    fn lane(&self, tenant: &Tenant, is_large: bool) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        let new = || Arc::new(Semaphore::new(if is_large { 1 } else { self.threads }));
        Arc::clone(lanes.entry((tenant.clone(), is_large)).or_insert_with(new))
    }
}

pub(crate) struct Planned {
    pub(crate) plan: Arc<Plan>,
    pub(crate) work: u64,
    pub(crate) took: Duration,
}

impl Planned {
    pub(crate) fn is_brief(&self) -> bool {
        self.work <= BRIEF_WORK
    }

    /// The memory that the job takes while it runs.
    pub(crate) fn memory_bytes(&self, header: &Header) -> u64 {
        header.memory_bytes().saturating_add(self.plan.memory_bytes())
    }
}

const SMALL_HEADER_BYTES: usize = 4 << 10;
const SMALL_PLANNING_BYTES: u64 = 1 << 20;
const MAX_KNOWN: usize = 4096;
