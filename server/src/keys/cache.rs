//! Keeps expanded keys in memory, within a bound in bytes.
//!
//! A key in use is never dropped. When all are in use, jobs under other keys wait in line, and for the
//! first of them one key takes no new jobs, so that it comes free however busy it is.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use fbs_core::{ExpandedKey, Params};
use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::store::Version;
use super::{KeyName, KeyStore};
use crate::failure::Failure;
use crate::limits::{Bound, Limits};

pub(crate) struct KeyCache {
    store: Arc<KeyStore>,
    limit: u64,
    max_wait: Duration,
    slots: Mutex<Slots>,
    changed: Notify,
    /// A key that is being expanded is in memory in its compact form too.
    loading: Semaphore,
    loads: AtomicU64,
}

impl KeyCache {
    pub(crate) fn new(store: Arc<KeyStore>, limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            store,
            limit: limits.key_cache_bytes,
            max_wait: limits.max_wait,
            slots: Mutex::default(),
            changed: Notify::new(),
            loading: Semaphore::new(MAX_LOADS),
            loads: AtomicU64::new(0),
        })
    }

    pub(crate) fn check_fits(&self, params: &Params) -> Result<(), Failure> {
        match params.memory_bytes() as u64 {
            found if found > self.limit => Err(Failure::TooLarge { found, bound: self.bound("bytes of loaded keys") }),
            _ => Ok(()),
        }
    }

    /// Fails unless the key is in the store, where another replica may have deleted or replaced it.
    pub(crate) async fn confirm(&self, name: &KeyName) -> Result<(), Failure> {
        let is_fresh = |slot: &mut Slot| slot.confirmed.is_some_and(|time| time.elapsed() < CONFIRMED_FOR);
        if self.with_slot(name, is_fresh) == Some(true) {
            return Ok(());
        }
        let (asked, stored) = (Instant::now(), self.store.find(name).await);
        let is_stale = match &stored {
            Err(failure) => matches!(failure, Failure::UnknownKey { .. }),
            Ok(stored) => {
                let is_replaced = |slot: &mut Slot| {
                    slot.confirmed = Some(asked);
                    slot.cell.get().is_some_and(|(_, version)| version != stored.e_tag())
                };
                self.with_slot(name, is_replaced) == Some(true)
            }
        };
        if is_stale {
            self.forget(name);
        }
        stored.map(drop)
    }

    /// Fails unless the stored key is whole, for a job whose client will not be there to upload it again.
    pub(crate) async fn verify(&self, name: &KeyName) -> Result<(), Failure> {
        let stored = self.store.find(name).await?;
        if self.store.is_known_sound(&stored) {
            return Ok(());
        }
        let _turn = self.loading.acquire().await;
        if self.store.is_known_sound(&stored) { Ok(()) } else { self.store.read(name).await.map(drop) }
    }

    /// The key, loaded once however many ask for it together.
    pub(crate) async fn lease(self: &Arc<Self>, name: &KeyName, is_long: bool) -> Result<Lease, Failure> {
        self.check_fits(name.params)?;
        let lease = timeout(self.max_wait, self.wait_for_slot(name, is_long)).await;
        let lease = lease.map_err(|_| self.busy("bytes of keys in use"))??;
        if lease.cell.initialized() {
            return Ok(lease);
        }
        // Expansion cannot be interrupted, so its own task keeps the memory counted if the job goes.
        tokio::spawn(lease.load(name.clone())).await?
    }

    /// Makes the next use read the store again.
    pub(crate) fn forget(&self, name: &KeyName) {
        let mut slots = self.slots.lock();
        slots.all.iter_mut().filter(|slot| slot.name == *name).for_each(|slot| slot.is_forgotten = true);
        slots.drop_dead();
        self.changed.notify_waiters();
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.slots.lock().bytes(|_| true)
    }

    pub(crate) fn loads(&self) -> u64 {
        self.loads.load(Ordering::Relaxed)
    }

    fn with_slot<T>(&self, name: &KeyName, look: impl FnOnce(&mut Slot) -> T) -> Option<T> {
        let mut slots = self.slots.lock();
        slots.position(name).map(|index| look(&mut slots.all[index]))
    }

    async fn wait_for_slot(self: &Arc<Self>, name: &KeyName, is_long: bool) -> Result<Lease, Failure> {
        let mut place = Place { cache: self, number: None };
        loop {
            let changed = self.changed.notified();
            if let Some(cell) = self.try_slot(name, is_long, &mut place)? {
                return Ok(Lease { cache: Arc::clone(self), cell, is_long });
            }
            changed.await;
        }
    }

    fn try_slot(&self, name: &KeyName, is_long: bool, place: &mut Place<'_>) -> Result<Option<Cell>, Failure> {
        let mut slots = self.slots.lock();
        let (bytes, found) = (name.params.memory_bytes() as u64, slots.position(name));
        if !slots.long_jobs_allow(name, is_long, self.limit) {
            return Err(self.busy("bytes of keys that long jobs hold"));
        }
        if let Some(index) = found.filter(|_| slots.closed.as_ref() != Some(name)) {
            let slot = slots.all.remove(index);
            return Ok(Some(slots.add_user(slot, is_long)));
        }
        if found.is_none() && slots.line.front().is_none_or(|first| place.number == Some(*first)) {
            if slots.make_room(self.limit - bytes) {
                let slot = Slot {
                    name: name.clone(),
                    cell: Cell::default(),
                    users: 0,
                    long_users: 0,
                    confirmed: None,
                    is_forgotten: false,
                };
                return Ok(Some(slots.add_user(slot, is_long)));
            }
            let oldest = slots.all.iter().find(|slot| slot.users > 0 && slot.long_users == 0);
            slots.closed = oldest.map(|slot| slot.name.clone());
        }
        place.number.get_or_insert_with(|| slots.join_line());
        Ok(None)
    }

    fn busy(&self, what: &'static str) -> Failure {
        Failure::Busy { bound: self.bound(what), retry_after: Duration::from_secs(1) }
    }

    fn bound(&self, what: &'static str) -> Bound {
        Bound::setting("key-cache-bytes", what, self.limit)
    }
}

/// A loaded key. The cache neither drops it nor stops counting it while this lives.
pub(crate) struct Lease {
    cache: Arc<KeyCache>,
    cell: Cell,
    is_long: bool,
}

impl Lease {
    pub(crate) fn key(&self) -> &Arc<ExpandedKey> {
        &self.cell.get().expect("a lease is handed out once its key is loaded").0
    }

    async fn load(self, name: KeyName) -> Result<Self, Failure> {
        let expand = || async {
            let _turn = self.cache.loading.acquire().await;
            let (compact, version) = self.cache.store.read(&name).await?;
            let key = spawn_blocking(move || compact.expand()).await?;
            self.cache.loads.fetch_add(1, Ordering::Relaxed);
            tracing::info!(tenant = %name.tenant, key = %name.id, params = name.params.name(), "key loaded");
            Ok::<_, Failure>((Arc::new(key), version))
        };
        self.cell.get_or_try_init(expand).await?;
        Ok(self)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut slots = self.cache.slots.lock();
        // The slot must hold the last reference, so that the memory is free when it stops being counted.
        let cell = std::mem::take(&mut self.cell);
        if let Some(slot) = slots.all.iter_mut().find(|slot| Arc::ptr_eq(&slot.cell, &cell)) {
            slot.users -= 1;
            slot.long_users -= usize::from(self.is_long);
        }
        drop(cell);
        slots.drop_dead();
        self.cache.changed.notify_waiters();
    }
}

/// A place in the line, left on drop.
struct Place<'a> {
    cache: &'a KeyCache,
    number: Option<u64>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let Some(number) = self.number else { return };
        let mut slots = self.cache.slots.lock();
        if slots.line.front() == Some(&number) {
            slots.closed = None;
        }
        slots.line.retain(|&other| other != number);
        self.cache.changed.notify_waiters();
    }
}

#[derive(Default)]
struct Slots {
    /// The least recently used comes first.
    all: Vec<Slot>,
    line: VecDeque<u64>,
    last_number: u64,
    /// The key that is to make way for the first in line.
    closed: Option<KeyName>,
    /// The keys of long jobs that were refused, in the order of their turns, and when each last asked.
    kept_out: Vec<(KeyName, Instant)>,
}

impl Slots {
    fn position(&self, name: &KeyName) -> Option<usize> {
        self.all.iter().position(|slot| slot.name == *name && !slot.is_forgotten)
    }

    fn bytes(&self, counts: impl Fn(&&Slot) -> bool) -> u64 {
        self.all.iter().filter(counts).map(|slot| slot.name.params.memory_bytes() as u64).sum()
    }

    /// Long jobs, but for the first, leave room for short ones to take turns in. While one is kept out, the
    /// keys in its way take no more long jobs, so that its turn comes.
    fn long_jobs_allow(&mut self, name: &KeyName, is_long: bool, limit: u64) -> bool {
        let pinned = self.bytes(|slot| slot.long_users > 0);
        let is_pinned = self.position(name).is_some_and(|index| self.all[index].long_users > 0);
        let spare = if is_long { Params::DEFAULT.memory_bytes() } else { 0 };
        let fits = is_pinned || pinned == 0 || pinned + (name.params.memory_bytes() + spare) as u64 <= limit;
        if !is_long {
            return fits;
        }
        self.kept_out.retain(|(_, asked)| asked.elapsed() < KEPT_OUT_FOR);
        let place = self.kept_out.iter().position(|(key, _)| key == name);
        let is_allowed = fits && (self.kept_out.is_empty() || place == Some(0));
        match place {
            Some(index) => self.kept_out[index].1 = Instant::now(),
            None if is_allowed => {}
            None => self.kept_out.push((name.clone(), Instant::now())),
        }
        is_allowed
    }

    /// Drops idle keys until at most `kept` bytes are left, if that can be done.
    fn make_room(&mut self, kept: u64) -> bool {
        while self.bytes(|_| true) > kept {
            let Some(idle) = self.all.iter().position(|slot| slot.users == 0) else { return false };
            self.all.remove(idle);
        }
        true
    }

    fn add_user(&mut self, mut slot: Slot, is_long: bool) -> Cell {
        self.kept_out.retain(|(key, _)| !is_long || *key != slot.name);
        slot.users += 1;
        slot.long_users += usize::from(is_long);
        let cell = Arc::clone(&slot.cell);
        self.all.push(slot);
        cell
    }

    fn join_line(&mut self) -> u64 {
        self.last_number += 1;
        self.line.push_back(self.last_number);
        self.last_number
    }

    fn drop_dead(&mut self) {
        self.all.retain(|slot| slot.users > 0 || (slot.cell.initialized() && !slot.is_forgotten));
    }
}

struct Slot {
    name: KeyName,
    cell: Cell,
    users: usize,
    long_users: usize,
    /// When the store last had it.
    confirmed: Option<Instant>,
    /// It was deleted or replaced, and stays only for the jobs that have it.
    is_forgotten: bool,
}

type Cell = Arc<OnceCell<(Arc<ExpandedKey>, Version)>>;

/// So a deleted key stops working on all replicas within this time.
const CONFIRMED_FOR: Duration = Duration::from_secs(2);
/// A job that has not asked again for this long has left.
const KEPT_OUT_FOR: Duration = Duration::from_secs(3);
const MAX_LOADS: usize = 2;
