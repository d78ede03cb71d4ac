//! Opens the object store that holds keys and detached jobs.

use std::error::Error;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use tokio::time::{Instant, sleep};

/// Only creating, replacing, reading, listing and deleting whole objects is asked of it.
#[derive(Clone)]
pub(crate) struct Store {
    objects: Arc<dyn ObjectStore>,
    _folder_lock: Option<Arc<File>>,
}

impl Store {
    pub(crate) fn in_memory() -> Self {
        Self { objects: Arc::new(InMemory::new()), _folder_lock: None }
    }

    /// Takes the folder for this process alone. Every write is synced before it is reported done.
    pub(crate) async fn in_folder(folder: &Path) -> Result<Self, Box<dyn Error + Send + Sync>> {
        fs::create_dir_all(folder)?;
        let lock = lock(folder).await?;
        remove_drafts(folder)?;
        let files = LocalFileSystem::new_with_prefix(folder)?.with_fsync(true);
        Ok(Self { objects: Arc::new(files), _folder_lock: Some(Arc::new(lock)) })
    }
}

impl std::ops::Deref for Store {
    type Target = dyn ObjectStore;

    fn deref(&self) -> &Self::Target {
        &*self.objects
    }
}

/// Waits a little, as a server that was just killed holds its lock until its memory is freed.
async fn lock(folder: &Path) -> io::Result<File> {
    let (file, start) = (File::create(folder.join("lock"))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_WAIT => sleep(LOCK_WAIT / 100).await,
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another server is using it")),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// `object_store` writes to `NAME#N` and then renames. It never lists what a crash leaves of those.
fn remove_drafts(folder: &Path) -> io::Result<()> {
    let children = |folder: &Path| -> io::Result<Vec<_>> {
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
    };
    for area in [KEYS, JOBS, JOB_DATA] {
        for tenant in children(&folder.join(area))? {
            for file in children(&tenant)? {
                let suffix = file.file_name().and_then(|name| name.to_str()?.split_once('#'));
                if suffix.is_some_and(|(_, number)| number.parse::<u32>().is_ok()) {
                    fs::remove_file(file)?;
                }
            }
        }
    }
    Ok(())
}

/// Every object is `AREA/TENANT/NAME`.
pub(crate) const KEYS: &str = "keys";
pub(crate) const JOBS: &str = "jobs";
pub(crate) const JOB_DATA: &str = "job-data";

const LOCK_WAIT: Duration = Duration::from_secs(5);
