//! A value read from files, and read again when they change.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};

/// Each use looks at the files' times and sizes, so a change holds from the very next call.
pub(super) struct Watched<T> {
    name: &'static str,
    paths: Vec<PathBuf>,
    load: Box<dyn Fn() -> Result<T, String> + Send + Sync>,
    loaded: Mutex<Loaded<T>>,
}

impl<T> Watched<T> {
    pub(super) fn new(
        name: &'static str,
        paths: Vec<PathBuf>,
        load: impl Fn() -> Result<T, String> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        let stamps = stamps(&paths);
        let loaded = Loaded { value: Arc::new(load()?), stamps, failed: None };
        Ok(Self { name, paths, load: Box::new(load), loaded: Mutex::new(loaded) })
    }

    /// The latest value that could be read.
    pub(super) fn current(&self) -> Arc<T> {
        Arc::clone(&self.refresh().value)
    }

    pub(super) fn is_failing(&self) -> bool {
        self.refresh().failed.is_some()
    }

    fn refresh(&self) -> MutexGuard<'_, Loaded<T>> {
        let mut loaded = self.loaded.lock();
        let stamps = stamps(&self.paths);
        let has_changed = stamps != loaded.stamps;
        // Mending a file's permissions changes neither its time nor its size.
        if !has_changed && loaded.failed.is_none_or(|time| time.elapsed() < RETRY_INTERVAL) {
            return loaded;
        }
        loaded.stamps = stamps;
        match (self.load)() {
            Ok(value) => {
                tracing::info!(files = self.name, "reloaded");
                (loaded.value, loaded.failed) = (Arc::new(value), None);
            }
            Err(cause) => {
                if has_changed {
                    tracing::error!(files = self.name, cause, "cannot reload, so the last good version stays in use");
                }
                loaded.failed = Some(Instant::now());
            }
        }
        loaded
    }
}

struct Loaded<T> {
    value: Arc<T>,
    stamps: Vec<Stamp>,
    failed: Option<Instant>,
}

type Stamp = Option<(SystemTime, u64)>;

fn stamps(paths: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |path| fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
    paths.iter().map(stamp).collect()
}

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
