//! Key switch, blind rotation and automorphisms. All SIMD and all `unsafe` live here.

mod backend;
mod butterfly;
mod fft;
mod gadget;
mod lanes;
mod linear;
mod memory;
mod modulus;
mod monomial;
mod mux;
mod pack;
mod rotate;
mod sorted;
mod stepper;
mod switch;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub(crate) use gadget::GadgetKey;
pub(crate) use linear::{Lwe, Ring, add_extract, add_multiple, zero_lwe, zero_ring};
pub(crate) use modulus::Switched;
pub(crate) use mux::{bit_ggsw, gadget_table, multiplex};
pub(crate) use pack::{PackingKey, widen_to_boxes};
pub(crate) use rotate::{RotationKey, RotationScratch};
pub(crate) use sorted::{SortedRotation, SortedSelector};
pub(crate) use switch::SwitchingKey;
