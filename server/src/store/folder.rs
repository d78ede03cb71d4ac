//! A store in a folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use object_store::local::LocalFileSystem;
use tokio::time::{Instant, sleep};

use super::{JOB_DATA, JOBS, KEYS};

pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Takes the folder for this process alone, or for those that share a queue.
    pub(super) async fn open(path: &Path, is_shared: bool) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let lock = lock(path, is_shared).await?;
        for area in [KEYS, JOBS, JOB_DATA].map(|area| path.join(area)).iter().filter(|area| area.is_dir()) {
            remove_drafts(area, is_shared)?;
        }
        Ok(Self { path: path.into(), _lock: lock })
    }

    /// Every write is synced before it is reported done.
    pub(super) fn objects(&self) -> object_store::Result<LocalFileSystem> {
        Ok(LocalFileSystem::new_with_prefix(&self.path)?.with_fsync(true))
    }

    pub(super) async fn remove_if_empty(&self, prefix: &object_store::path::Path) {
        let _ = tokio::fs::remove_dir(self.path.join(prefix.as_ref())).await;
    }
}

/// Waits a little, as a server that was just killed holds its lock until its memory is freed.
async fn lock(folder: &Path, is_shared: bool) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).open(folder.join("lock"))?;
    let start = Instant::now();
    loop {
        match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_WAIT => sleep(LOCK_WAIT / 100).await,
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another server is using it, and only those with a --queue can share"));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// `object_store` writes to `NAME#N` and then renames. It never lists what a crash leaves of those.
fn remove_drafts(path: &Path, is_shared: bool) -> io::Result<()> {
    let remove = || {
        if path.is_dir() {
            fs::read_dir(path)?.try_for_each(|child| remove_drafts(&child?.path(), is_shared))?;
            let _ = (!is_shared).then(|| fs::remove_dir(path));
            return Ok(());
        }
        let suffix = path.file_name().and_then(|name| name.to_str()?.split_once('#'));
        let is_draft = suffix.is_some_and(|(_, number)| number.parse::<u32>().is_ok());
        if is_draft && (!is_shared || path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > DRAFT_AGE)) {
            fs::remove_file(path)?;
        }
        Ok(())
    };
    remove().or_else(|error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

const LOCK_WAIT: Duration = Duration::from_secs(5);
/// A younger draft may be another server's work in progress.
const DRAFT_AGE: Duration = Duration::from_secs(24 * 3600);
