//! A secret key, the compact evaluation key made from it, and that key expanded for the kernel.

mod evaluation;
mod expanded;
mod id;
mod secret;

pub use evaluation::EvaluationKey;
pub use expanded::ExpandedKey;
pub use id::KeyId;
pub use secret::SecretKey;
