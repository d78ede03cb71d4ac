//! Whom keys, jobs and quotas belong to.

use std::fmt;
use std::sync::Arc;

/// A checked name. It is part of paths in the store, which may be on a disk that ignores letter case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tenant(Arc<str>);

impl Tenant {
    pub(crate) const RULE: &str = "1 to 63 lower-case letters, digits, `-` and `_`, starting with a letter or digit";

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let fits = name.len() <= 63 && name.starts_with(is_plain);
        (fits && name.chars().all(|c| is_plain(c) || matches!(c, '-' | '_'))).then(|| Self(name.into()))
    }
}

/// The one tenant of a server without tokens.
impl Default for Tenant {
    fn default() -> Self {
        Self("default".into())
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
