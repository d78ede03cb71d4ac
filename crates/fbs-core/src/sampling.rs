//! Seeded encryption on tfhe-rs. Every call draws a new public seed for its masks, and another,
//! secret one for its noise, so no mask ever repeats.

use tfhe::core_crypto::{
    commons::{
        generators::NoiseRandomGenerator,
        math::random::{CompressionSeed, Seed},
    },
    prelude::*,
};
use zeroize::Zeroizing;

use crate::params::{N, Params};

pub(crate) const SEED_BYTES: usize = 16;
pub(crate) type MaskSeed = [u8; SEED_BYTES];

/// Where keys, seeds and noise come from.
pub(crate) enum Entropy {
    System,
    /// For measurements that repeat. No key that leaves this crate is made from it.
    Repeatable(Box<blake3::OutputReader>),
}

impl Entropy {
    pub fn repeatable(label: &[u8]) -> Self {
        Self::Repeatable(Box::new(blake3::Hasher::new().update(label).finalize_xof()))
    }

    pub fn draw<const LEN: usize>(&mut self) -> [u8; LEN] {
        let mut bytes = [0; LEN];
        match self {
            Self::System => getrandom::fill(&mut bytes).expect("the system's random generator failed"),
            Self::Repeatable(stream) => stream.fill(&mut bytes),
        }
        bytes
    }

    /// An independent source, for another thread.
    pub fn fork(&mut self) -> Self {
        match self {
            Self::System => Self::System,
            Self::Repeatable(_) => Self::repeatable(&self.draw::<32>()),
        }
    }
}

impl Seeder for Entropy {
    fn seed(&mut self) -> Seed {
        Seed(u128::from_le_bytes(self.draw()))
    }

    fn is_available() -> bool {
        true
    }
}

/// Encrypts polynomials under the ring key, and gives the masks' seed and the bodies.
pub(crate) fn encrypt_rings(
    params: &Params,
    key: &[u64],
    messages: &[u64],
    entropy: &mut Entropy,
) -> (MaskSeed, Vec<u64>) {
    let seed = entropy.draw();
    let mut list = ring_list(seed, vec![0; messages.len()]);
    let key = GlweSecretKey::from_container(key, PolynomialSize(N));
    let noise = DynamicDistribution::new_t_uniform(params.ring_noise_bits);
    encrypt_seeded_glwe_ciphertext_list(&key, &mut list, &PlaintextList::from_container(messages), noise, entropy);
    (seed, list.into_container())
}

/// Each ciphertext's mask and body in turn.
pub(crate) fn expand_rings(seed: MaskSeed, bodies: Vec<u64>) -> Vec<u64> {
    ring_list(seed, bodies).decompress_into_glwe_ciphertext_list().into_container()
}

/// Encrypts values modulo 2^32 under the ring key's prefix.
pub(crate) fn encrypt_small(
    params: &Params,
    key: &[u64],
    messages: &[u32],
    entropy: &mut Entropy,
) -> (MaskSeed, Vec<u32>) {
    let seed = entropy.draw();
    let mut list = small_list(params, seed, vec![0; messages.len()]);
    let prefix = Zeroizing::new(key[..params.small_dimension].iter().map(|&bit| bit as u32).collect::<Vec<_>>());
    let key = LweSecretKey::from_container(&prefix[..]);
    let noise = Gaussian::from_dispersion_parameter(StandardDev(params.small_deviation()), 0.0);
    encrypt_seeded_lwe_ciphertext_list(&key, &mut list, &PlaintextList::from_container(messages), noise, entropy);
    (seed, list.into_container())
}

pub(crate) fn expand_small(params: &Params, seed: MaskSeed, bodies: Vec<u32>) -> Vec<u32> {
    small_list(params, seed, bodies).decompress_into_lwe_ciphertext_list().into_container()
}

/// The mask's seed and the body of a compact public key.
pub(crate) fn make_public_key(params: &Params, key: &[u64], entropy: &mut Entropy) -> (MaskSeed, Vec<u64>) {
    let seed = entropy.draw();
    let (mut public, noise) =
        (public_key(seed, vec![0; N]), DynamicDistribution::new_t_uniform(params.ring_noise_bits));
    generate_seeded_lwe_compact_public_key(&LweSecretKey::from_container(key), &mut public, noise, entropy);
    (seed, public.into_container())
}

pub(crate) fn expand_public_key(seed: MaskSeed, body: Vec<u64>) -> LweCompactPublicKeyOwned<u64> {
    public_key(seed, body).decompress_into_lwe_compact_public_key()
}

/// Encrypts one polynomial under the ring key that the public key was made from.
pub(crate) fn encrypt_publicly(
    params: &Params,
    key: &LweCompactPublicKeyOwned<u64>,
    message: &[u64],
    entropy: &mut Entropy,
) -> GlweCiphertextOwned<u64> {
    let (modulus, noise) =
        (CiphertextModulus::new_native(), DynamicDistribution::new_t_uniform(params.ring_noise_bits));
    let mut list = LweCompactCiphertextList::new(0, LweSize(N + 1), LweCiphertextCount(N), modulus);
    let (message, random) = (PlaintextList::from_container(message), &mut NoiseRandomGenerator::new(entropy));
    encrypt_lwe_compact_ciphertext_list_with_compact_public_key::<_, _, _, _, _, _, DefaultRandomGenerator>(
        key, &mut list, &message, noise, noise, random,
    );
    // Ciphertext j of the list has the mask `a(X)·X^j`. That is sample j of the ring mask `a(1/X)`.
    let mut ring = list.into_container();
    ring[1..N].reverse();
    ring[1..N].iter_mut().for_each(|coefficient| *coefficient = coefficient.wrapping_neg());
    GlweCiphertext::from_container(ring, PolynomialSize(N), modulus)
}

fn public_key(seed: MaskSeed, body: Vec<u64>) -> SeededLweCompactPublicKeyOwned<u64> {
    SeededLweCompactPublicKey::from_container(body, stream(seed), CiphertextModulus::new_native())
}

fn ring_list(seed: MaskSeed, bodies: Vec<u64>) -> SeededGlweCiphertextListOwned<u64> {
    SeededGlweCiphertextList::from_container(
        bodies,
        GlweSize(2),
        PolynomialSize(N),
        stream(seed),
        CiphertextModulus::new_native(),
    )
}

fn small_list(params: &Params, seed: MaskSeed, bodies: Vec<u32>) -> SeededLweCiphertextListOwned<u32> {
    SeededLweCiphertextList::from_container(
        bodies,
        LweSize(params.small_dimension + 1),
        stream(seed),
        CiphertextModulus::new_native(),
    )
}

fn stream(seed: MaskSeed) -> CompressionSeed {
    Seed(u128::from_le_bytes(seed)).into()
}
