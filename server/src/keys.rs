//! Evaluation keys: received, stored, and kept in memory while they are used.

mod cache;
mod store;
mod upload;

pub(crate) use cache::{KeyCache, Lease};
pub(crate) use store::{KeyName, KeyStore};
pub(crate) use upload::upload;
