//! Keeps evaluation keys in the store, as `keys/TENANT/ID.SET`.

use std::collections::HashMap;
use std::fmt;

use fbs_core::{EvaluationKey, KeyId, Params};
use fbs_proto::{DecodeError, v1};
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::failure::Failure;
use crate::limits::{Limits, Resource};
use crate::store::{KEYS, Store};
use crate::tenant::Tenant;

pub(crate) struct KeyStore {
    objects: Store,
    limits: Limits,
    /// Makes counting the keys and adding one a single step.
    adding: tokio::sync::Mutex<()>,
    /// The keys that were whole when last written or read.
    sound: Mutex<HashMap<Path, (Version, Checksum)>>,
}

impl KeyStore {
    pub(crate) fn new(objects: Store, limits: Limits) -> Self {
        Self { objects, limits, adding: tokio::sync::Mutex::default(), sound: Mutex::default() }
    }

    /// Refuses a new key when the store is full. Replacing one takes no room.
    pub(crate) async fn check_room(&self, name: &KeyName) -> Result<(), Failure> {
        self.check_count(name, &self.list_under(KEYS.into()).await?).map(drop)
    }

    /// Stores the key whole or not at all, and says whether that changed anything.
    pub(crate) async fn put(&self, name: &KeyName, key: EvaluationKey) -> Result<(StoredKey, bool), Failure> {
        let (_adding, keys) = (self.adding.lock().await, self.list_under(KEYS.into()).await?);
        let (is_new, checksum) = (self.check_count(name, &keys)?, checksum_of(&key));
        // Jobs that run under the same key keep it, and new ones share it with them.
        let is_same = |stored: &StoredKey| stored.name == *name && self.known_checksum(stored) == Some(checksum);
        if let Some(stored) = keys.into_iter().find(is_same) {
            return Ok((stored, false));
        }
        self.objects.check_present().await?;
        self.objects.patient().put(&name.path(), key.into_bytes().into()).await?;
        if is_new && self.objects.is_shared {
            // Another replica may have taken the same room. Then at least one of the two sees both keys.
            let mut others = self.list_under(KEYS.into()).await?;
            others.retain(|key| key.name != *name);
            if let Err(full) = self.check_count(name, &others) {
                self.objects.delete(&name.path()).await?;
                return Err(full);
            }
        }
        let stored = self.find(name).await?;
        self.note_sound(name, stored.e_tag(), checksum);
        Ok((stored, true))
    }

    pub(super) fn is_known_sound(&self, key: &StoredKey) -> bool {
        self.known_checksum(key).is_some()
    }

    fn known_checksum(&self, key: &StoredKey) -> Option<Checksum> {
        let sound = self.sound.lock();
        sound.get(&key.name.path()).filter(|(version, _)| version == key.e_tag()).map(|(_, checksum)| *checksum)
    }

    fn note_sound(&self, name: &KeyName, version: &Version, checksum: Checksum) {
        let mut sound = self.sound.lock();
        if sound.len() >= MAX_REMEMBERED {
            sound.clear();
        }
        sound.insert(name.path(), (version.clone(), checksum));
    }

    /// Says whether the key is a new one.
    fn check_count(&self, name: &KeyName, keys: &[StoredKey]) -> Result<bool, Failure> {
        if keys.iter().any(|key| key.name == *name) {
            return Ok(false);
        }
        let own = keys.iter().filter(|key| key.name.tenant == name.tenant).count();
        match self.limits.exceeded(Resource::Keys, own as u128 + 1, keys.len() as u128 + 1) {
            Some(bound) => Err(Failure::StoreFull(bound)),
            None => Ok(true),
        }
    }

    pub(crate) async fn find(&self, name: &KeyName) -> Result<StoredKey, Failure> {
        let object = self.objects.head(&name.path()).await;
        let object = object.map_err(|error| name.failure(error))?;
        Ok(StoredKey { name: name.clone(), object })
    }

    pub(crate) async fn read(&self, name: &KeyName) -> Result<(EvaluationKey, Version), Failure> {
        let damaged = |cause: &dyn fmt::Display| {
            tracing::error!(path = %name.path(), %cause, "a stored key is damaged");
            self.sound.lock().remove(&name.path());
            Failure::StoredKeyDamaged(name.id)
        };
        let object = self.objects.patient().get(&name.path()).await;
        let object = object.map_err(|error| name.failure(error))?;
        if object.meta.size != name.params.upload_bytes() as u64 {
            return Err(damaged(&"it has the wrong length"));
        }
        let (version, bytes) = (object.meta.e_tag.clone(), object.bytes().await?);
        match spawn_blocking(move || EvaluationKey::from_bytes(bytes.into())).await? {
            Ok(key) if (key.id(), key.params()) == (name.id, name.params) => {
                self.note_sound(name, &version, checksum_of(&key));
                Ok((key, version))
            }
            Ok(_) => Err(damaged(&"it holds another key than its name says")),
            Err(error) => Err(damaged(&error)),
        }
    }

    pub(crate) async fn list(&self, tenant: &Tenant) -> Result<Vec<StoredKey>, Failure> {
        let mut keys = self.list_under(format!("{KEYS}/{tenant}").into()).await?;
        keys.sort_by_key(|key| (key.name.id, key.name.params.name()));
        Ok(keys)
    }

    pub(crate) async fn delete(&self, name: &KeyName) -> Result<(), Failure> {
        // Not every store reports deleting what is not there.
        self.find(name).await?;
        let deleted = self.objects.delete(&name.path()).await;
        deleted.map_err(|error| name.failure(error))
    }

    async fn list_under(&self, prefix: Path) -> Result<Vec<StoredKey>, Failure> {
        let objects: Vec<_> = self.objects.list(Some(&prefix)).try_collect().await?;
        let stored = |object: ObjectMeta| Some(StoredKey { name: KeyName::from_path(&object.location)?, object });
        Ok(objects.into_iter().filter_map(stored).collect())
    }
}

/// Names an evaluation key. All parts are checked values, so no request text reaches a path.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct KeyName {
    pub(crate) tenant: Tenant,
    pub(crate) id: KeyId,
    pub(crate) params: &'static Params,
}

impl KeyName {
    pub(crate) fn parse(tenant: &Tenant, key: Option<&v1::KeyRef>) -> Result<Self, Failure> {
        let (id, params) = key.ok_or(DecodeError::Unset("key"))?.parse()?;
        Ok(Self { tenant: tenant.clone(), id, params })
    }

    /// Another key of the same tenant.
    pub(crate) fn sibling(&self, id: KeyId, params: &'static Params) -> Self {
        Self { tenant: self.tenant.clone(), id, params }
    }

    fn path(&self) -> Path {
        format!("{KEYS}/{}/{}.{}", self.tenant, self.id, self.params.name()).into()
    }

    fn from_path(path: &Path) -> Option<Self> {
        let tenant = Tenant::parse(path.parts().nth(1)?.as_ref())?;
        let (id, params) = path.filename()?.split_once('.')?;
        let name = Self { tenant, id: id.parse().ok()?, params: Params::by_name(params).ok()? };
        (name.path() == *path).then_some(name)
    }

    fn failure(&self, error: object_store::Error) -> Failure {
        match error {
            object_store::Error::NotFound { .. } => Failure::UnknownKey { id: self.id, params: self.params },
            other => other.into(),
        }
    }
}

impl fmt::Display for KeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of the set `{}`", self.id, self.params.name())
    }
}

pub(crate) struct StoredKey {
    name: KeyName,
    object: ObjectMeta,
}

impl StoredKey {
    pub(super) fn e_tag(&self) -> &Version {
        &self.object.e_tag
    }
}

/// Changes when a key is replaced.
pub(super) type Version = Option<String>;

impl From<StoredKey> for v1::KeyInfo {
    fn from(key: StoredKey) -> Self {
        Self {
            key: Some(v1::KeyRef::new(key.name.id, key.name.params)),
            size_bytes: key.object.size,
            uploaded_unix_seconds: key.object.last_modified.timestamp(),
        }
    }
}

/// A key ends in the hash of all that comes before.
fn checksum_of(key: &EvaluationKey) -> Checksum {
    *key.as_bytes().last_chunk().expect("a key is longer than its checksum")
}

type Checksum = [u8; 16];

const MAX_REMEMBERED: usize = 1 << 16;
