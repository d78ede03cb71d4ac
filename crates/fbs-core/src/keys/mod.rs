//! A secret key, the public and evaluation keys made from it, and the last expanded for the kernel.

mod evaluation;
mod expanded;
mod id;
mod public;
mod secret;

pub use evaluation::EvaluationKey;
pub use expanded::ExpandedKey;
pub use id::KeyId;
pub use public::PublicKey;
pub use secret::SecretKey;
