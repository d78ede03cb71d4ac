//! How the client copes with real servers that are busy, restart, lose keys and come and go.

mod fixture;
mod jobs;
mod keys;
mod relay;
mod replicas;
mod retries;
mod secure;
