//! Keeps evaluation keys in an object store.

use std::error::Error;
use std::sync::Arc;

use fbs_core::{EvaluationKey, KeyId, Params};
use fbs_proto::{DecodeError, v1};
use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::task::spawn_blocking;

use crate::failure::Failure;

pub(crate) struct KeyStore {
    objects: Arc<dyn ObjectStore>,
    max_keys: u64,
    /// Makes counting the keys and adding one a single step.
    adding: tokio::sync::Mutex<()>,
}

impl KeyStore {
    pub(crate) fn in_memory(max_keys: u64) -> Self {
        Self::new(Arc::new(InMemory::new()), max_keys)
    }

    pub(crate) fn in_folder(folder: &std::path::Path, max_keys: u64) -> Result<Self, Box<dyn Error + Send + Sync>> {
        std::fs::create_dir_all(folder)?;
        let files = LocalFileSystem::new_with_prefix(folder)?.with_fsync(true);
        Ok(Self::new(Arc::new(files), max_keys))
    }

    fn new(objects: Arc<dyn ObjectStore>, max_keys: u64) -> Self {
        Self { objects, max_keys, adding: tokio::sync::Mutex::default() }
    }

    /// Refuses a new key when the store is full. Replacing one takes no room.
    pub(crate) async fn check_room(&self, name: KeyName) -> Result<(), Failure> {
        let keys = self.list().await?;
        let others = keys.iter().filter(|key| key.name != name).count();
        if others == keys.len() && others as u64 >= self.max_keys {
            return Err(Failure::StoreFull(self.max_keys));
        }
        Ok(())
    }

    /// Stores the key whole or not at all.
    pub(crate) async fn put(&self, key: EvaluationKey) -> Result<StoredKey, Failure> {
        let name = KeyName::of(&key);
        let _adding = self.adding.lock().await;
        self.check_room(name).await?;
        self.objects.put(&name.path(), key.into_bytes().into()).await?;
        self.find(name).await
    }

    pub(crate) async fn find(&self, name: KeyName) -> Result<StoredKey, Failure> {
        let object = self.objects.head(&name.path()).await;
        let object = object.map_err(|error| name.failure(error))?;
        Ok(StoredKey { name, object })
    }

    pub(crate) async fn read(&self, name: KeyName) -> Result<EvaluationKey, Failure> {
        let damaged = |cause: &dyn std::fmt::Display| {
            tracing::error!(key = %name.id, %cause, "a stored key is damaged");
            Failure::StoredKeyDamaged(name.id)
        };
        let object = self.objects.get(&name.path()).await;
        let object = object.map_err(|error| name.failure(error))?;
        if object.meta.size != name.params.upload_bytes() as u64 {
            return Err(damaged(&"it has the wrong length"));
        }
        let bytes = object.bytes().await?;
        match spawn_blocking(move || EvaluationKey::from_bytes(bytes.into())).await? {
            Ok(key) if KeyName::of(&key) == name => Ok(key),
            Ok(_) => Err(damaged(&"it holds another key than its name says")),
            Err(error) => Err(damaged(&error)),
        }
    }

    pub(crate) async fn list(&self) -> Result<Vec<StoredKey>, Failure> {
        let objects: Vec<_> = self.objects.list(Some(&PREFIX.into())).try_collect().await?;
        let mut keys: Vec<_> = objects
            .into_iter()
            .filter_map(|object| {
                let name = KeyName::from_path(&object.location)?;
                Some(StoredKey { name, object })
            })
            .collect();
        keys.sort_by_key(|key| (key.name.id, key.name.params.name()));
        Ok(keys)
    }

    pub(crate) async fn delete(&self, name: KeyName) -> Result<(), Failure> {
        // Not every store reports deleting what is not there.
        self.find(name).await?;
        let deleted = self.objects.delete(&name.path()).await;
        deleted.map_err(|error| name.failure(error))
    }
}

/// Names an evaluation key. Both parts are checked values, so no request text reaches a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct KeyName {
    pub(crate) id: KeyId,
    pub(crate) params: &'static Params,
}

impl KeyName {
    pub(crate) fn parse(key: Option<&v1::KeyRef>) -> Result<Self, Failure> {
        let (id, params) = key.ok_or(DecodeError::Unset("key"))?.parse()?;
        Ok(Self { id, params })
    }

    pub(crate) fn of(key: &EvaluationKey) -> Self {
        Self { id: key.id(), params: key.params() }
    }

    fn path(self) -> Path {
        format!("{PREFIX}/{}.{}", self.id, self.params.name()).into()
    }

    fn from_path(path: &Path) -> Option<Self> {
        let (id, params) = path.filename()?.split_once('.')?;
        let name = Self { id: id.parse().ok()?, params: Params::by_name(params).ok()? };
        (name.path() == *path).then_some(name)
    }

    fn failure(self, error: object_store::Error) -> Failure {
        match error {
            object_store::Error::NotFound { .. } => Failure::UnknownKey { id: self.id, params: self.params },
            other => other.into(),
        }
    }
}

impl std::fmt::Display for KeyName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of the set `{}`", self.id, self.params.name())
    }
}

pub(crate) struct StoredKey {
    name: KeyName,
    object: ObjectMeta,
}

impl From<StoredKey> for v1::KeyInfo {
    fn from(key: StoredKey) -> Self {
        Self {
            key: Some(v1::KeyRef::new(key.name.id, key.name.params)),
            size_bytes: key.object.size,
            uploaded_unix_seconds: key.object.last_modified.timestamp(),
        }
    }
}

/// The second part is the keys' owner. Every caller is the same one.
const PREFIX: &str = "keys/default";
