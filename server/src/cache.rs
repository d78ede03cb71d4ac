//! Keeps expanded keys in memory, within a bound in bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fbs_core::ExpandedKey;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::failure::Failure;
use crate::store::{KeyName, KeyStore};

pub(crate) struct KeyCache {
    store: Arc<KeyStore>,
    limit: u64,
    /// The bytes of all live slots, which includes forgotten ones that a job still uses.
    used: Arc<AtomicU64>,
    /// The least recently used comes first.
    slots: Mutex<Vec<Arc<Slot>>>,
}

impl KeyCache {
    pub(crate) fn new(store: Arc<KeyStore>, limit: u64) -> Arc<Self> {
        Arc::new(Self { store, limit, used: Arc::default(), slots: Mutex::default() })
    }

    /// The key, loaded once however many ask for it together.
    pub(crate) async fn lease(self: &Arc<Self>, name: KeyName) -> Result<Lease, Failure> {
        let slot = self.slot(name)?;
        if let Some(key) = slot.key.get().cloned() {
            return Ok(Lease { key, _slot: slot });
        }
        // Expansion cannot be interrupted, so its own task keeps the memory counted if the job goes.
        tokio::spawn(Arc::clone(self).load(slot)).await?
    }

    /// Makes the next use read the store again.
    pub(crate) fn forget(&self, name: KeyName) {
        self.slots.lock().retain(|slot| slot.name != name);
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.used.load(Ordering::Relaxed)
    }

    /// Finds the key's slot, or makes room for one by dropping idle keys.
    fn slot(&self, name: KeyName) -> Result<Arc<Slot>, Failure> {
        let mut slots = self.slots.lock();
        if let Some(index) = slots.iter().position(|slot| slot.name == name) {
            let slot = slots.remove(index);
            slots.push(Arc::clone(&slot));
            return Ok(slot);
        }
        let bytes = name.params.memory_bytes() as u64;
        while self.bytes() + bytes > self.limit {
            let idle = slots.iter().position(|slot| Arc::strong_count(slot) == 1);
            slots.remove(idle.ok_or(Failure::Busy {
                what: "bytes of keys in use",
                limit: self.limit,
                retry_after: Duration::from_secs(1),
            })?);
        }
        self.used.fetch_add(bytes, Ordering::Relaxed);
        let slot = Arc::new(Slot { name, key: OnceCell::new(), used: Arc::clone(&self.used) });
        slots.push(Arc::clone(&slot));
        Ok(slot)
    }

    async fn load(self: Arc<Self>, slot: Arc<Slot>) -> Result<Lease, Failure> {
        let expand = || async {
            let compact = self.store.read(slot.name).await?;
            let key = spawn_blocking(move || compact.expand()).await?;
            tracing::info!(key = %slot.name.id, params = slot.name.params.name(), "key loaded");
            Ok(Arc::new(key))
        };
        match slot.key.get_or_try_init(expand).await.cloned() {
            Ok(key) => Ok(Lease { key, _slot: slot }),
            Err(failure) => {
                self.slots.lock().retain(|other| !Arc::ptr_eq(other, &slot));
                Err(failure)
            }
        }
    }
}

/// A loaded key. The cache neither drops it nor stops counting it while this lives.
pub(crate) struct Lease {
    pub(crate) key: Arc<ExpandedKey>,
    _slot: Arc<Slot>,
}

struct Slot {
    name: KeyName,
    key: OnceCell<Arc<ExpandedKey>>,
    used: Arc<AtomicU64>,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let bytes = self.name.params.memory_bytes() as u64;
        self.used.fetch_sub(bytes, Ordering::Relaxed);
    }
}
