use std::{
    fmt,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;
use tfhe::core_crypto::prelude::{Polynomial, polynomial_algorithms::polynomial_wrapping_add_mul_assign};
use zeroize::Zeroizing;

use super::{ExpandedKey, KeyId, SecretKey};
use crate::{
    Params, Result,
    format::{Format, from_top_bytes, top_bytes},
    params::{Family, Gadget, KEY_DROPPED_BITS, LOG_N, N, Precision, RotationGadget},
    sampling::{Entropy, MaskSeed, SEED_BYTES, encrypt_rings, encrypt_small, expand_rings, expand_small},
};

/// What a server needs to compute, in its compact, checked form. It reveals no secret.
pub struct EvaluationKey {
    params: &'static Params,
    id: KeyId,
    bytes: Vec<u8>,
}

impl EvaluationKey {
    /// Checks the version, length and checksum.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let (params, id, _) = FORMAT.open(&bytes)?;
        FORMAT.verify(&bytes, Self::length(params))?;
        Ok(Self { params, id, bytes })
    }

    /// The key as it is stored and sent.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The key as it is stored and sent.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The id of the secret key that made it.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// Its parameter set.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// Regrows the masks and transforms everything for the kernel, on all cores.
    pub fn expand(&self) -> ExpandedKey {
        ExpandedKey::new(self)
    }

    pub(crate) fn length(params: &Params) -> usize {
        let sections = Section::ALL.map(|section| section.parts(params) * section.part_bytes(params));
        Format::HEAD_BYTES + sections.iter().sum::<usize>() + Format::CHECKSUM_BYTES
    }

    pub(crate) fn generate(secret: &SecretKey, entropy: &mut Entropy, progress: impl Fn(usize, usize) + Sync) -> Self {
        let params = secret.params();
        let (done, total) = (AtomicUsize::new(0), Self::length(params) - Format::HEAD_BYTES - Format::CHECKSUM_BYTES);
        let mut bytes = FORMAT.begin(params, secret.id(), Self::length(params));
        for section in Section::ALL {
            let (start, size) = (bytes.len(), section.part_bytes(params));
            bytes.resize(start + section.parts(params) * size, 0);
            let sources: Vec<Entropy> = (0..section.parts(params)).map(|_| entropy.fork()).collect();
            bytes[start..].par_chunks_mut(size).zip(sources).enumerate().for_each(|(index, (part, mut entropy))| {
                part.copy_from_slice(&section.encrypt(secret, index, &mut entropy));
                progress(done.fetch_add(size, Ordering::Relaxed) + size, total);
            });
        }
        FORMAT.seal(&mut bytes);
        Self { params, id: secret.id(), bytes }
    }

    /// The ring ciphertexts of one part of a rotation or packing section.
    pub(crate) fn rings(&self, section: Section, index: usize) -> Vec<u64> {
        let (seed, bodies) = self.part(section, index);
        expand_rings(seed, from_top_bytes::<BODY_BYTES>(bodies).collect())
    }

    /// The small ciphertexts of one element of the ring key's tail.
    pub(crate) fn small_ciphertexts(&self, index: usize) -> Vec<u32> {
        let (seed, bodies) = self.part(Section::Switch, index);
        expand_small(self.params, seed, bodies.as_chunks().0.iter().map(|&body| u32::from_le_bytes(body)).collect())
    }

    fn part(&self, section: Section, index: usize) -> (MaskSeed, &[u8]) {
        let before = Section::ALL.into_iter().take_while(|&other| other != section);
        let start: usize = before.map(|other| other.parts(self.params) * other.part_bytes(self.params)).sum();
        let size = section.part_bytes(self.params);
        let part = &self.bytes[Format::HEAD_BYTES + start + index * size..][..size];
        let (seed, bodies) = part.split_first_chunk().expect("a part starts with its seed");
        (*seed, bodies)
    }
}

impl fmt::Debug for EvaluationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EvaluationKey({}, {})", self.id, self.params.name())
    }
}

/// A run of equal parts, each a mask seed and the bodies of a few ciphertexts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    /// A part for each element of the ring key's tail.
    Switch,
    /// A part for each step.
    Rotation(Precision),
    /// A part for each automorphism.
    Packing,
    /// The scheme switch's one part.
    Square,
}

impl Section {
    const ALL: [Self; 5] =
        [Self::Switch, Self::Rotation(Precision::Fast), Self::Rotation(Precision::Fine), Self::Packing, Self::Square];

    fn parts(self, params: &Params) -> usize {
        match self {
            Self::Switch => N - params.small_dimension,
            Self::Rotation(precision) => params.steps() * usize::from(params.precisions().contains(&precision)),
            Self::Packing => LOG_N,
            Self::Square => usize::from(params.family == Family::Circuit),
        }
    }

    fn part_bytes(self, params: &Params) -> usize {
        let bodies = match self {
            Self::Switch => params.switch.levels * size_of::<u32>(),
            Self::Rotation(precision) => params.grouping.patterns() * params.gadget(precision).digits * N * BODY_BYTES,
            Self::Packing | Self::Square => params.packing.levels * N * BODY_BYTES,
        };
        SEED_BYTES + bodies
    }

    fn encrypt(self, secret: &SecretKey, index: usize, entropy: &mut Entropy) -> Vec<u8> {
        let (params, key) = (secret.params(), secret.bits());
        let messages = match self {
            Self::Switch => return switch_part(secret, index, entropy),
            Self::Rotation(precision) => rotation_messages(secret, params.gadget(precision), index),
            Self::Packing => times_units(&negated_automorphism(key, index + 1), params.packing),
            Self::Square => times_units(&square(key), params.packing),
        };
        let (seed, bodies) = encrypt_rings(params, key, &messages, entropy);
        seed.into_iter().chain(top_bytes::<BODY_BYTES>(bodies)).collect()
    }
}

/// The tail's bit times each level's unit.
fn switch_part(secret: &SecretKey, index: usize, entropy: &mut Entropy) -> Vec<u8> {
    let params = secret.params();
    let bit = secret.bits()[params.small_dimension + index] as u32;
    let levels = 1..params.switch.levels as u32 + 1;
    let messages = Zeroizing::new(levels.map(|level| bit << (32 - level * params.switch.bits)).collect::<Vec<_>>());
    let (seed, bodies) = encrypt_small(params, secret.bits(), &messages, entropy);
    seed.into_iter().chain(bodies.into_iter().flat_map(u32::to_le_bytes)).collect()
}

/// A GGSW for each pattern. A mask digit's row holds `−key·unit`, and a body digit's holds `unit`,
/// times whether the step's key bits are that pattern.
fn rotation_messages(secret: &SecretKey, gadget: RotationGadget, step: usize) -> Zeroizing<Vec<u64>> {
    let mut messages = Zeroizing::new(vec![0; secret.params().grouping.patterns() * gadget.digits * N]);
    for (row, message) in messages.chunks_mut(N).enumerate() {
        let (pattern, digit) = (row / gadget.digits, row % gadget.digits);
        let unit = secret.holds(step, pattern) << (64 - gadget.unit_log(digit));
        if digit % 2 == 1 {
            message[0] = unit;
        } else {
            message.iter_mut().zip(secret.bits()).for_each(|(to, bit)| *to = (bit * unit).wrapping_neg());
        }
    }
    messages
}

/// `−key(X^(2^level + 1))`
fn negated_automorphism(key: &[u64], level: usize) -> Zeroizing<Vec<u64>> {
    let mut moved = Zeroizing::new(vec![0; N]);
    for (i, &bit) in key.iter().enumerate() {
        let exponent = i * ((1 << level) + 1) % (2 * N);
        moved[exponent % N] = if exponent < N { bit.wrapping_neg() } else { bit };
    }
    moved
}

fn square(key: &[u64]) -> Zeroizing<Vec<u64>> {
    let (mut square, key) = (Zeroizing::new(vec![0; N]), Polynomial::from_container(key));
    polynomial_wrapping_add_mul_assign(&mut Polynomial::from_container(&mut square[..]), &key, &key);
    square
}

fn times_units(polynomial: &[u64], gadget: Gadget) -> Zeroizing<Vec<u64>> {
    Zeroizing::new((0..gadget.levels * N).map(|at| polynomial[at % N] << (64 - gadget.unit_log(at / N))).collect())
}

const FORMAT: Format = Format { what: "evaluation key", magic: *b"FBSK", version: 1 };
const BODY_BYTES: usize = (64 - KEY_DROPPED_BITS as usize) / 8;

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_mask_repeats() {
        let key = SecretKey::generate(Params::by_name("circuit").unwrap()).evaluation_key(|_, _| ());
        let mut masks = HashSet::new();
        for section in Section::ALL {
            for index in 0..section.parts(key.params) {
                let starts: Vec<u64> = match section {
                    Section::Switch => {
                        let small = key.small_ciphertexts(index);
                        small
                            .chunks(key.params.small_dimension + 1)
                            .map(|mask| u64::from(mask[1]) << 32 | u64::from(mask[0]))
                            .collect()
                    }
                    _ => key.rings(section, index).into_iter().step_by(2 * N).collect(),
                };
                assert!(starts.into_iter().all(|start| masks.insert(start)));
            }
        }
    }
}
