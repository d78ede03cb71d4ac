//! The object store that holds keys and detached jobs.

mod bucket;
mod folder;

use std::error::Error;
use std::sync::Arc;

use bytes::Bytes;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};

pub use bucket::Bucket;
use folder::Folder;

/// Only creating, replacing, reading, listing and deleting whole objects is asked of it.
#[derive(Clone)]
pub(crate) struct Store {
    objects: Arc<dyn ObjectStore>,
    patient: Arc<dyn ObjectStore>,
    folder: Option<Arc<Folder>>,
    /// Whether other servers may be using it.
    pub(crate) is_shared: bool,
}

impl Store {
    pub(crate) fn in_memory() -> Self {
        let objects = Arc::new(InMemory::new());
        Self { patient: objects.clone(), objects, folder: None, is_shared: false }
    }

    pub(crate) async fn in_folder(path: &std::path::Path, is_shared: bool) -> Result<Self, Cause> {
        let folder = Folder::open(path, is_shared).await?;
        let objects = Arc::new(folder.objects()?);
        let store = Self { patient: objects.clone(), objects, folder: Some(Arc::new(folder)), is_shared };
        store.check_format().await?;
        Ok(store)
    }

    /// Fails for bad settings, and does not ask the bucket yet.
    pub(crate) fn in_bucket(bucket: &Bucket) -> Result<Self, String> {
        let [objects, patient] = bucket.clients()?;
        Ok(Self { objects, patient, folder: None, is_shared: true })
    }

    /// A store that would overwrite in spite of the condition could give a job two results.
    pub(crate) async fn check_bucket(&self) -> Result<(), Cause> {
        self.check_format().await?;
        match self.put_opts(&FORMAT_OBJECT.into(), FORMAT.into(), PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
            Err(error) => Err(error.into()),
            Ok(_) => Err("it ignores `If-None-Match`, and fbs needs conditional writes".into()),
        }
    }

    /// The same store, waiting out a slow transfer or an outage of minutes.
    pub(crate) fn patient(&self) -> Self {
        Self { objects: Arc::clone(&self.patient), ..self.clone() }
    }

    /// False if there is another object of this name.
    pub(crate) async fn put_new(&self, path: &Path, bytes: Bytes) -> object_store::Result<bool> {
        match self.put_opts(path, bytes.clone().into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            // A request that was sent again meets its own first write.
            Err(object_store::Error::AlreadyExists { .. }) => Ok(self.get(path).await?.bytes().await? == bytes),
            Err(error) => Err(error),
        }
    }

    /// A folder that has gone, as with a lost mount, would be made again by the next write.
    pub(crate) async fn check_present(&self) -> object_store::Result<()> {
        let is_in_memory = self.folder.is_none() && !self.is_shared;
        if is_in_memory { Ok(()) } else { self.head(&FORMAT_OBJECT.into()).await.map(drop) }
    }

    /// A bucket has no folders to leave behind.
    pub(crate) async fn remove_if_empty(&self, prefix: &Path) {
        if let Some(folder) = &self.folder {
            folder.remove_if_empty(prefix).await;
        }
    }

    async fn check_format(&self) -> Result<(), Cause> {
        let is_known = match self.get(&FORMAT_OBJECT.into()).await {
            Ok(object) => object.bytes().await? == FORMAT,
            Err(object_store::Error::NotFound { .. }) => self.put_new(&FORMAT_OBJECT.into(), FORMAT.into()).await?,
            Err(error) => return Err(error.into()),
        };
        let unknown = || format!("its `{FORMAT_OBJECT}` is not {FORMAT:?}: a later release may have written it").into();
        is_known.then_some(()).ok_or_else(unknown)
    }
}

impl std::ops::Deref for Store {
    type Target = dyn ObjectStore;

    fn deref(&self) -> &Self::Target {
        &*self.objects
    }
}

/// An error for the operator.
pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// Every other object is under `AREA/TENANT/`.
pub(crate) const KEYS: &str = "keys";
pub(crate) const JOBS: &str = "jobs";
pub(crate) const JOB_DATA: &str = "job-data";

const FORMAT_OBJECT: &str = "format";
const FORMAT: &str = "fbs store 1\n";
