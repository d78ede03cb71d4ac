//! The named parameter sets.

mod gadget;
mod sets;

pub(crate) use gadget::{Gadget, Grouping, Precision, RotationGadget, Slicing};

use crate::{EvaluationKey, ExpandedKey, Result, ValueError, encoding::Encoding, noise::Noise};

/// A named parameter set. Every size in a key or ciphertext follows from one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Params {
    name: &'static str,
    summary: &'static str,
    /// Names the set in stored formats.
    pub(crate) code: u8,
    /// The length of the ring key's prefix that rotations are driven by.
    pub(crate) small_dimension: usize,
    pub(crate) grouping: Grouping,
    /// The small key's Gaussian noise has deviation 2^(−this/100) of the torus.
    pub(crate) small_noise_centibits: u32,
    /// The ring key's noise is TUniform, up to 2^this of 2^64.
    pub(crate) ring_noise_bits: u32,
    pub(crate) switch: Gadget,
    pub(crate) fast: RotationGadget,
    pub(crate) fine: RotationGadget,
    /// Of the automorphisms and the scheme switch.
    pub(crate) packing: Gadget,
    pub(crate) family: Family,
}

impl Params {
    /// Uniform binary keys.
    pub const DEFAULT: &'static Self = &sets::DEFAULT;

    /// Every set, the default first.
    pub fn all() -> &'static [&'static Self] {
        sets::ALL
    }

    /// The set with this name.
    pub fn by_name(name: &str) -> Result<&'static Self> {
        ValueError::find("parameter set", name, Self::all().iter().copied(), Self::name)
    }

    /// The name that `--params` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What sets it apart, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Sets with the same secret name share one secret key.
    pub fn secret_name(&self) -> &'static str {
        if self.grouping.is_uniform() { "default" } else { "block" }
    }

    /// Whether a key of this set computes on ciphertexts made under `other`.
    pub fn accepts(&self, other: &Self) -> bool {
        (self.secret_name(), self.encoding()) == (other.secret_name(), other.encoding())
    }

    /// No known attack costs less than 2^this.
    pub fn security_bits(&self) -> u32 {
        128
    }

    /// log2 of a rotation's failure probability, for the noisiest input that the planner allows.
    pub fn log2_failure(&self) -> f64 {
        let noise = Noise::of(self);
        noise.log2_rotation_failure(noise.limit)
    }

    /// The length of a serialised evaluation key.
    pub fn upload_bytes(&self) -> usize {
        EvaluationKey::length(self)
    }

    /// The memory that an expanded key holds.
    pub fn memory_bytes(&self) -> usize {
        ExpandedKey::bytes(self)
    }

    pub(crate) fn by_code(code: u8) -> Option<&'static Self> {
        Self::all().iter().copied().find(|params| params.code == code)
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.slicing().map_or(Encoding::Radix, |slicing| Encoding::Whole(slicing.digit_bits))
    }

    pub(crate) fn slicing(&self) -> Option<Slicing> {
        if let Family::Sorted(slicing) = self.family { Some(slicing) } else { None }
    }

    /// The rotation keys that it has.
    pub(crate) fn precisions(&self) -> &'static [Precision] {
        if self.slicing().is_some() { &[Precision::Fast] } else { &[Precision::Fast, Precision::Fine] }
    }

    /// External products in one rotation.
    pub(crate) fn steps(&self) -> usize {
        self.small_dimension / self.grouping.bits()
    }

    pub(crate) fn small_deviation(&self) -> f64 {
        (-f64::from(self.small_noise_centibits) / 100.0).exp2()
    }

    pub(crate) fn gadget(&self, precision: Precision) -> RotationGadget {
        match precision {
            Precision::Fast => self.fast,
            Precision::Fine => self.fine,
        }
    }
}

/// What a set's key can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    /// Every method on 2-bit digits but circuit bootstrapping.
    Radix,
    /// That too.
    Circuit,
    /// One table on one wide digit.
    Sorted(Slicing),
}

pub(crate) const LOG_N: usize = 11;
/// The ring's degree.
pub(crate) const N: usize = 1 << LOG_N;
/// Entries in a rotation's table.
pub(crate) const BOXES: usize = 16;
/// Coefficients to an entry.
pub(crate) const BOX: usize = N / BOXES;
/// The phase of a digit 1: sixteen boxes, under a padding bit.
pub(crate) const DELTA: u64 = 1 << 59;
/// The gadget of a GGSW that circuit bootstrapping makes.
pub(crate) const BIT_GADGET: Gadget = Gadget { bits: 5, levels: 4 };
/// Low bits of a key's ring bodies that are rounded off for the upload. They are below the noise.
pub(crate) const KEY_DROPPED_BITS: u32 = 16;
/// Bits kept of each coefficient of a result.
pub(crate) const RESULT_BITS: u32 = 24;

/// The digit nearest to a phase, padding bit included.
pub(crate) fn decode(phase: u64) -> u64 {
    phase.wrapping_add(DELTA / 2) / DELTA
}
