//! The token file. Each line is `sha256:HASH TENANT [CREATED]`, blank, or a comment after `#`.
//!
//! A token is 256 random bits, so a plain hash of it cannot be searched, and looking one up by its
//! hash tells nothing through its timing.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ring::digest::{SHA256, digest};
use zeroize::Zeroizing;

use crate::tenant::Tenant;

/// A file of hashed bearer tokens, for [`Config::tokens`](crate::Config::tokens).
#[derive(Clone, Debug)]
pub struct TokenFile {
    path: PathBuf,
}

impl TokenFile {
    /// Names the file, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Adds a token for `tenant`, making the file if need be.
    pub fn create(&self, tenant: &str) -> Result<NewToken, TokenError> {
        let tenant = Tenant::parse(tenant).ok_or_else(|| TokenError::Tenant(tenant.chars().take(80).collect()))?;
        let mut bytes = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *bytes).map_err(|error| self.failed(io::Error::other(error.to_string())))?;
        let secret = Zeroizing::new(["fbs_", &Zeroizing::new(hex::encode(bytes.as_slice()))].concat());
        let hash = hash(secret.as_bytes());
        let created = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();

        fs::create_dir_all(self.path.parent().unwrap_or(Path::new(""))).map_err(|cause| self.failed(cause))?;
        self.change(|text, _| Ok(format!("{text}sha256:{} {tenant} {created}\n", hex::encode(hash))))?;
        Ok(NewToken { id: id_of(&hash), secret })
    }

    /// The tokens, in the order of the file.
    pub fn list(&self) -> Result<Vec<TokenInfo>, TokenError> {
        Ok(self.parse(&self.read()?)?.iter().map(Entry::info).collect())
    }

    /// Removes the token of this id.
    pub fn revoke(&self, id: &str) -> Result<TokenInfo, TokenError> {
        let is_named = |entry: &&Entry| id_of(&entry.hash).eq_ignore_ascii_case(id);
        let unknown = || TokenError::Unknown { path: self.path.clone() };
        let revoked = self.parse(&self.read()?)?.iter().find(is_named).ok_or_else(unknown)?.info();
        self.change(|text, entries| {
            let gone = entries.iter().find(is_named).ok_or_else(unknown)?;
            let kept = text.lines().zip(1..).filter(|&(_, line)| line != gone.line);
            Ok(kept.flat_map(|(text, _)| [text, "\n"]).collect())
        })?;
        Ok(revoked)
    }

    pub(crate) fn load(&self) -> Result<Tokens, TokenError> {
        let entries = self.parse(&self.read()?)?;
        Ok(Tokens(entries.into_iter().map(|entry| (entry.hash, entry.tenant)).collect()))
    }

    /// Replaces the file whole, so that a server never reads half of it, and under a lock, so that
    /// no change is lost.
    fn change(&self, edit: impl FnOnce(&str, &[Entry]) -> Result<String, TokenError>) -> Result<(), TokenError> {
        // Follow a link, so as to replace its target and not the link.
        let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path));
        let path = path.map_err(|cause| self.failed(cause))?;
        let lock = File::create(path.with_added_extension("lock")).map_err(|cause| self.failed(cause))?;
        lock.lock().map_err(|cause| self.failed(cause))?;

        let text = if path.exists() { self.read()? } else { HEADING.to_owned() };
        let text = edit(&text, &self.parse(&text)?)?;
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(self.too_large());
        }
        replace(&path, &text).map_err(|cause| self.failed(cause))
    }

    /// The text, with plain line ends and no byte-order mark.
    fn read(&self) -> Result<String, TokenError> {
        let mut text = String::new();
        let read = File::open(&self.path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
        if read.map_err(|cause| self.failed(cause))? as u64 > MAX_FILE_BYTES {
            return Err(self.too_large());
        }
        Ok(text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect())
    }

    fn parse(&self, text: &str) -> Result<Vec<Entry>, TokenError> {
        let (mut entries, mut lines_by_hash) = (Vec::new(), HashMap::new());
        for (text, line) in text.lines().zip(1..) {
            let fields: Vec<_> = text.split('#').next().unwrap_or_default().split_whitespace().collect();
            if fields.is_empty() {
                continue;
            }
            let bad = |problem| TokenError::Line { path: self.path.clone(), line, problem };
            let entry = Entry::parse(&fields, line).map_err(bad)?;
            if let Some(first) = lines_by_hash.insert(entry.hash, line) {
                return Err(bad(format!("its hash is also on line {first}")));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn failed(&self, cause: io::Error) -> TokenError {
        TokenError::Io { path: self.path.clone(), cause }
    }

    fn too_large(&self) -> TokenError {
        self.failed(io::Error::new(io::ErrorKind::InvalidInput, format!("past the limit of {MAX_FILE_BYTES} bytes")))
    }
}

/// A token as it is made: the only time that its secret is known.
#[non_exhaustive]
pub struct NewToken {
    /// What names it in lists. It is no secret.
    pub id: String,
    /// What a client sends.
    pub secret: Zeroizing<String>,
}

/// What the file says of a token.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenInfo {
    /// The first digits of its hash.
    pub id: String,
    /// Whose it is.
    pub tenant: String,
    /// When it was made, if its line says.
    pub created: Option<SystemTime>,
}

/// Why a token file cannot be read or changed. No message quotes the file, or what may be a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// The system refused.
    #[error("cannot use the token file {path:?}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// A line is not valid.
    #[error("line {line} of the token file {path:?}: {problem}")]
    #[non_exhaustive]
    Line {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// The name is not fit for a tenant.
    #[error("{0:?} is not a tenant's name; expected {rule}", rule = Tenant::RULE)]
    Tenant(String),
    /// No token has the id.
    #[error("the token file {path:?} has no token of that id; expected the 16 digits that its list shows")]
    #[non_exhaustive]
    Unknown {
        /// The file.
        path: PathBuf,
    },
}

/// The tenant of each token.
pub(crate) struct Tokens(HashMap<Hash, Tenant>);

impl Tokens {
    pub(crate) fn tenant_of(&self, token: &[u8]) -> Option<Tenant> {
        self.0.get(&hash(token)).cloned()
    }
}

struct Entry {
    hash: Hash,
    tenant: Tenant,
    created: Option<u64>,
    line: usize,
}

impl Entry {
    fn parse(fields: &[&str], line: usize) -> Result<Self, String> {
        let (&[digest, tenant] | &[digest, tenant, _]) = fields else {
            return Err("expected `sha256:HASH TENANT [CREATED]`".to_owned());
        };
        let (digest, mut hash) = (digest.to_ascii_lowercase(), [0; 32]);
        let decoded = digest.strip_prefix("sha256:").and_then(|digits| hex::decode_to_slice(digits, &mut hash).ok());
        decoded.ok_or("expected `sha256:` and 64 hexadecimal digits first")?;
        let tenant = Tenant::parse(tenant).ok_or(format!("expected a tenant's name of {}", Tenant::RULE))?;
        let seconds = |text: &&str| text.parse::<u32>().map(u64::from);
        let created = fields.get(2).map(seconds).transpose().map_err(|_| "expected seconds since 1970 last")?;
        Ok(Self { hash, tenant, created, line })
    }

    fn info(&self) -> TokenInfo {
        let created = self.created.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
        TokenInfo { id: id_of(&self.hash), tenant: self.tenant.to_string(), created }
    }
}

/// A new file is for its owner alone, and an old one keeps its owner and permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
        }
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    // A revocation must not be undone by a power cut.
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}

fn hash(token: &[u8]) -> Hash {
    digest(&SHA256, token).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

fn id_of(hash: &Hash) -> String {
    hex::encode(&hash[..8])
}

type Hash = [u8; 32];

const HEADING: &str = "# fbs tokens: hash, tenant, and creation time in seconds since 1970\n";
const MAX_FILE_BYTES: u64 = 16 << 20;
