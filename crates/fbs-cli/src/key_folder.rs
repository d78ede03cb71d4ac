//! The user's keys on disk: `SECRET_NAME.secret`, `KEY_ID.SET.public` and `KEY_ID.SET.eval`.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use fbs_core::{EvaluationKey, KeyId, Params, SecretKey};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::args::Options;
use crate::failure::{Failure, Result};
use crate::progress;

pub struct KeyFolder(PathBuf);

impl KeyFolder {
    pub fn new(options: &Options) -> Result<Self> {
        match options.keys() {
            Some(path) => Ok(Self(path.clone())),
            None => data_folder("keys", "--keys").map(Self),
        }
    }

    pub fn secret_path(&self, params: &Params) -> PathBuf {
        self.0.join(format!("{}.secret", params.secret_name()))
    }

    pub fn public_path(&self, id: KeyId, params: &Params) -> PathBuf {
        self.0.join(format!("{id}.{}.public", params.name()))
    }

    pub fn evaluation_path(&self, id: KeyId, params: &Params) -> PathBuf {
        self.0.join(format!("{id}.{}.eval", params.name()))
    }

    pub fn secret(&self, params: &'static Params) -> Result<Option<SecretKey>> {
        let path = self.secret_path(params);
        let Some(secret) = read_secret(&path)? else {
            return Ok(None);
        };
        let secret = secret.with_params(params);
        secret.map(Some).map_err(|error| Failure::from(error).within(format_args!("{path:?}")))
    }

    /// The secret key of something already encrypted. A new one would be of no use.
    pub fn secret_for(&self, id: KeyId, params: &'static Params) -> Result<SecretKey> {
        let path = self.secret_path(params);
        match self.secret(params)? {
            Some(secret) if secret.id() == id => Ok(secret),
            Some(secret) => Err(Failure::Input(format!(
                "wrong secret key: the data is encrypted under the key {id}, and {path:?} is the \
                 key {}; point --keys at the right folder",
                secret.id()
            ))),
            None => Err(Failure::Input(format!(
                "this needs the secret key {id}, and there is no {path:?}; point --keys at its folder"
            ))),
        }
    }

    /// The secret key, made along with its other keys on first use.
    pub fn secret_or_new(&self, params: &'static Params) -> Result<SecretKey> {
        if let Some(secret) = self.secret(params)? {
            return Ok(secret);
        }
        let (secret, made) = self.make_missing(params)?;
        if made {
            progress::note(format_args!("Made the key {} in {:?}", secret.id(), self.0));
        }
        Ok(secret)
    }

    /// Makes whichever of the three keys is missing, and says whether one was. Of two commands that
    /// race, the second waits and then finds the first one's keys.
    pub fn make_missing(&self, params: &'static Params) -> Result<(SecretKey, bool)> {
        let _lock = self.lock()?;
        let (secret, is_new) = match self.secret(params)? {
            Some(secret) => (secret, false),
            None => (SecretKey::generate(params), true),
        };
        let (evaluation_path, public_path) =
            (self.evaluation_path(secret.id(), params), self.public_path(secret.id(), params));
        let (lacks_evaluation, lacks_public) = (!evaluation_path.exists(), !public_path.exists());
        if lacks_evaluation {
            let bar = progress::counter("Making keys");
            let key = secret.evaluation_key(|done, total| progress::set(&bar, done as u64, total as u64));
            self.write_new(&evaluation_path, key.as_bytes())?;
        }
        // In this order, whoever sees the secret key finds its evaluation key, and nobody can encrypt for
        // a secret key that was never saved.
        if is_new {
            self.write_new(&self.secret_path(params), &secret.to_bytes())?;
        }
        if lacks_public {
            self.write_new(&public_path, secret.public_key().as_bytes())?;
        }
        Ok((secret, lacks_evaluation || lacks_public))
    }

    /// The evaluation key, from its file or else made again from the secret key.
    pub fn evaluation_key(&self, id: KeyId, params: &'static Params) -> Result<EvaluationKey> {
        let path = self.evaluation_path(id, params);
        if !path.exists() {
            if self.secret(params)?.is_none_or(|secret| secret.id() != id) {
                return Err(Failure::Input(format!(
                    "unknown key {id}: the server lacks it, and there is no {path:?} to upload"
                )));
            }
            self.make_missing(params)?;
        }
        let mut bytes = Vec::with_capacity(params.upload_bytes() + 1);
        File::open(&path)
            .and_then(|file| file.take(params.upload_bytes() as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Failure::file("read", &path, &error))?;
        let problem = match EvaluationKey::from_bytes(bytes) {
            Ok(key) if (key.id(), key.params()) == (id, params) => return Ok(key),
            Ok(key) => format!("it holds the key {} of the set `{}`", key.id(), key.params().name()),
            Err(error) => error.to_string(),
        };
        Err(Failure::Input(format!("{path:?}: {problem}; delete the file, and it is made again from the secret key")))
    }

    fn lock(&self) -> Result<File> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.0);
        created.map_err(|error| Failure::file("create the folder", &self.0, &error))?;
        let path = self.0.join(".lock");
        let locked = File::create(&path).and_then(|file| file.lock().map(|()| file));
        locked.map_err(|error| Failure::file("lock", &path, &error))
    }

    /// Writes a whole file or none, never over another. A temporary file has mode 0600 from the start.
    fn write_new(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let mut file = NamedTempFile::new_in(&self.0)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            #[cfg(unix)]
            File::open(&self.0)?.sync_all()?;
            Ok(())
        };
        write().map_err(|error| Failure::file("write", path, &error))
    }
}

/// A folder of fbs in the user's data folder.
pub fn data_folder(name: &str, flag: &str) -> Result<PathBuf> {
    let home = dirs::data_local_dir();
    let home = home.ok_or_else(|| Failure::Input(format!("you have no data folder; pass {flag}")))?;
    Ok(home.join("fbs").join(name))
}

pub fn is_secret_key(path: &Path) -> bool {
    let is_named_so = path.extension().is_some_and(|extension| extension == "secret");
    path.is_file() && (is_named_so || matches!(read_secret(path), Ok(Some(_))))
}

pub fn read_secret(path: &Path) -> Result<Option<SecretKey>> {
    // Room for all of it up front: a vector that grows leaves copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_SECRET_BYTES + 1));
    let file = fs::File::open(path);
    match file.and_then(|file| file.take(MAX_SECRET_BYTES as u64).read_to_end(&mut bytes)) {
        Ok(_) => match SecretKey::from_bytes(&bytes) {
            Ok(secret) => Ok(Some(secret)),
            Err(error) => Err(Failure::from(error).within(format_args!("{path:?}"))),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::file("read", path, &error)),
    }
}

const MAX_SECRET_BYTES: usize = 1 << 18;
