use std::fmt;

use tfhe::core_crypto::prelude::LweCompactPublicKeyOwned;
use zeroize::Zeroizing;

use super::{KeyId, SecretKey};
use crate::{
    Chunk, Ciphertext, IntType, Params, Result,
    format::{Format, from_top_bytes, top_bytes},
    noise::Noise,
    params::N,
    sampling::{Entropy, SEED_BYTES, encrypt_publicly, expand_public_key, make_public_key},
};

/// Lets anyone encrypt for a [`SecretKey`] that they do not hold. It is tfhe-rs's compact public key.
///
/// Nothing proves that what comes back from such a sender is well formed: see `docs/public-keys.md`.
///
/// ```
/// use fbs_core::*;
///
/// let secret = SecretKey::generate(Params::DEFAULT);
/// let public = PublicKey::from_bytes(secret.public_key().as_bytes())?;
/// let bids = [public.encrypt("u16".parse()?, &[900])?, public.encrypt("u16".parse()?, &[35])?];
/// assert_eq!(secret.decrypt(&Ciphertext::join(&bids)?)?, [900, 35]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct PublicKey {
    params: &'static Params,
    id: KeyId,
    bytes: Vec<u8>,
    expanded: LweCompactPublicKeyOwned<u64>,
}

impl PublicKey {
    /// Checks the version, length and checksum.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (params, id, mut reader) = FORMAT.open(bytes)?;
        let body = &FORMAT.verify(bytes, LENGTH)?[Format::HEAD_BYTES + SEED_BYTES..];
        let expanded = expand_public_key(reader.take()?, from_top_bytes::<8>(body).collect());
        Ok(Self { params, id, bytes: bytes.to_vec(), expanded })
    }

    /// Whether these bytes start like a public key.
    pub fn is_public_key(bytes: &[u8]) -> bool {
        bytes.starts_with(&FORMAT.magic)
    }

    /// The key as it is stored and sent.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The id of the secret key that made it. Only that key's holder can tell whether this is true.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The set that it encrypts for.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// Encrypts a vector. Fails for a value outside `ty`.
    pub fn encrypt(&self, ty: IntType, values: &[i128]) -> Result<Ciphertext> {
        self.encrypt_from(ty, values, &mut Entropy::System)
    }

    fn encrypt_from(&self, ty: IntType, values: &[i128], entropy: &mut Entropy) -> Result<Ciphertext> {
        // The key's noise and the mask's each meet a binary vector, and the body has its own. The chunk is
        // then rounded like a result, which adds far more.
        let noise = Noise::of(self.params);
        let variance = (2 * N + 1) as f64 * noise.fresh + noise.result;
        Ciphertext::encrypt(self.params, self.id, (ty, values), variance, |header, phases| {
            let mut message = Zeroizing::new(vec![0; N]);
            let coefficients = message.iter_mut().step_by(header.packed_stride());
            coefficients.zip(phases).for_each(|(coefficient, phase)| *coefficient = phase);
            Chunk::packed(header, &encrypt_publicly(self.params, &self.expanded, &message, entropy))
        })
    }

    pub(super) fn generate(secret: &SecretKey, entropy: &mut Entropy) -> Self {
        let (seed, body) = make_public_key(secret.params(), secret.bits(), entropy);
        let mut bytes = FORMAT.begin(secret.params(), secret.id(), LENGTH);
        bytes.extend(seed.into_iter().chain(top_bytes::<8>(body)));
        FORMAT.seal(&mut bytes);
        Self::from_bytes(&bytes).expect("the key was just written")
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({}, {})", self.id, self.params.name())
    }
}

const FORMAT: Format = Format { what: "public key", magic: *b"FBSP", version: 1 };
const LENGTH: usize = Format::HEAD_BYTES + SEED_BYTES + 8 * N + Format::CHECKSUM_BYTES;

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_square(phases: &[u64]) -> f64 {
        phases.iter().map(|&phase| (phase as i64 as f64 / 2f64.powi(64)).powi(2)).sum::<f64>() / phases.len() as f64
    }

    fn keys(params: &'static Params) -> (SecretKey, PublicKey, Entropy) {
        let mut entropy = Entropy::repeatable(params.name().as_bytes());
        let secret = SecretKey::generate_from(params, &mut entropy);
        let public = PublicKey::generate(&secret, &mut entropy);
        (secret, public, entropy)
    }

    #[test]
    fn the_stated_variance_bounds_the_measured_one_closely() {
        for params in Params::all() {
            let (secret, public, mut entropy) = keys(params);
            let zeros = public.encrypt_from("u2".parse().unwrap(), &vec![0; 128 * N], &mut entropy).unwrap();
            let phases: Vec<u64> = zeros.chunks().iter().flat_map(|c| secret.phases(&c.ring()).to_vec()).collect();
            let share = mean_square(&phases) / zeros.shape().variance();
            assert!((0.5..1.0).contains(&share), "{}: {share}", params.name());
        }
    }

    /// Rounding hides this noise from the test above, and security rests on it.
    #[test]
    fn the_key_and_each_encryption_have_their_own_noise() {
        let (secret, public, mut entropy) = keys(Params::DEFAULT);
        let mut encrypt = || encrypt_publicly(Params::DEFAULT, &public.expanded, &[0; N], &mut entropy);
        let rings: Vec<_> = (0..64).map(|_| encrypt()).collect();
        assert_ne!(rings[0].as_ref()[0] >> 32, rings[1].as_ref()[0] >> 32);
        let phases: Vec<u64> = rings.iter().flat_map(|ring| secret.phases(ring).to_vec()).collect();
        let share = mean_square(&phases) / Noise::of(Params::DEFAULT).fresh / N as f64;
        assert!((0.7..2.0).contains(&share), "{share}");
    }

    #[test]
    fn values_of_every_set_come_back() {
        for params in Params::all() {
            let secret = SecretKey::generate(params);
            let ty = IntType::new(true, params.encoding().most_bits().min(37)).unwrap();
            for len in [1, 3, 250] {
                let values: Vec<_> = [ty.min(), ty.max(), -1, 0, 5].into_iter().cycle().take(len).collect();
                assert_eq!(secret.decrypt(&secret.public_key().encrypt(ty, &values).unwrap()).unwrap(), values);
            }
        }
    }
}
