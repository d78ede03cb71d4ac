//! The `fbs.v1` gRPC API, and conversions between its messages and the checked types of [`fbs_core`].
//!
//! The generated types follow the `.proto` file, and gain fields and variants when it does. Build
//! messages with `..Default::default()`, or use the `fbs-client` crate, which hides them.

mod convert;
mod graph;
mod program;

pub use convert::DecodeError;

/// The generated messages, client and server of package `fbs.v1`.
#[allow(missing_docs)]
pub mod v1 {
    tonic::include_proto!("fbs.v1");
}

/// The encoded `FileDescriptorSet` of the API, for gRPC reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The domain of the `google.rpc.ErrorInfo` that comes with a refusal.
pub const ERROR_DOMAIN: &str = "fbs";
