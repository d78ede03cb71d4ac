use std::fmt;

use tfhe::core_crypto::prelude::{
    GlweSecretKey, LweSecretKey, MonomialDegree, PlaintextList, PolynomialSize, decrypt_glwe_ciphertext,
    decrypt_lwe_ciphertext, extract_lwe_sample_from_glwe_ciphertext,
};
use zeroize::Zeroizing;

use super::{EvaluationKey, KeyId, PublicKey};
use crate::{
    Chunk, ChunkLayout, Ciphertext, FormatError, IntType, KeyError, Params, Result,
    format::Format,
    kernel::{Ring, zero_lwe},
    noise::Noise,
    params::{Grouping, N},
    sampling::{Entropy, encrypt_rings},
};

/// The ring key. It is wiped on drop, and `Debug` shows only its id.
pub struct SecretKey {
    params: &'static Params,
    id: KeyId,
    bits: Zeroizing<Vec<u64>>,
}

impl SecretKey {
    /// Draws a new key from the system's generator.
    pub fn generate(params: &'static Params) -> Self {
        Self::generate_from(params, &mut Entropy::System)
    }

    pub(crate) fn generate_from(params: &'static Params, entropy: &mut Entropy) -> Self {
        let random = Zeroizing::new(entropy.draw::<N>());
        let mut bits = Zeroizing::new(random.iter().map(|&byte| u64::from(byte & 1)).collect::<Vec<_>>());
        if let Grouping::Blocks(length) = params.grouping {
            for block in bits[..params.small_dimension].chunks_mut(length) {
                // The remainder's bias is below 2^−125.
                let one = u128::from_le_bytes(entropy.draw()) % (length as u128 + 1);
                for (at, bit) in block.iter_mut().enumerate() {
                    *bit = u64::from(at as u128 == one);
                }
            }
        }
        Self::new(params, bits)
    }

    /// A key of the set `default` that another library drew: the ring key's 2048 coefficients, each 0 or 1.
    ///
    /// It is only secure if they are uniformly random. A key whose weight shows otherwise is refused.
    pub fn from_ring_key(coefficients: &[u64]) -> Result<Self> {
        let is_binary = coefficients.len() == N && coefficients.iter().all(|&bit| bit <= 1);
        // Eight deviations, which a uniform key passes once in 10^15.
        if !is_binary || coefficients.iter().sum::<u64>().abs_diff(N as u64 / 2) > 181 {
            return Err(KeyError::NotUniform.into());
        }
        Ok(Self::new(Params::DEFAULT, Zeroizing::new(coefficients.to_vec())))
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (params, id, _) = FORMAT.open(bytes)?;
        let packed = &FORMAT.verify(bytes, LENGTH)?[Format::HEAD_BYTES..];
        let key = Self::new(params, Zeroizing::new((0..N).map(|i| u64::from(packed[i / 8] >> (i % 8) & 1)).collect()));
        if key.id != id {
            return Err(FORMAT.invalid("key id").into());
        }
        Ok(key)
    }

    /// The key's stored form, unencrypted.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(FORMAT.begin(self.params, self.id, LENGTH));
        bytes.extend(packed(&self.bits).iter());
        FORMAT.seal(&mut bytes);
        bytes
    }

    /// The id that this key's ciphertexts and evaluation keys carry.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The set that it was made for.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// The same key, to encrypt and make evaluation keys for another set that shares it.
    pub fn with_params(self, params: &'static Params) -> Result<Self> {
        if params.secret_name() != self.params.secret_name() {
            return Err(KeyError::WrongParams { expected: self.params.name(), found: params.name() }.into());
        }
        Ok(Self { params, ..self })
    }

    /// Makes the key that a server computes with, on all cores. `progress` hears the parts done
    /// and their total.
    pub fn evaluation_key(&self, progress: impl Fn(usize, usize) + Sync) -> EvaluationKey {
        EvaluationKey::generate(self, &mut Entropy::System, progress)
    }

    /// Makes a key with which anyone can encrypt for this one.
    pub fn public_key(&self) -> PublicKey {
        PublicKey::generate(self, &mut Entropy::System)
    }

    /// Encrypts a vector. Fails for a value outside `ty`.
    pub fn encrypt(&self, ty: IntType, values: &[i128]) -> Result<Ciphertext> {
        self.encrypt_from(ty, values, &mut Entropy::System)
    }

    pub(crate) fn encrypt_from(&self, ty: IntType, values: &[i128], entropy: &mut Entropy) -> Result<Ciphertext> {
        Ciphertext::encrypt(self.params, self.id, (ty, values), Noise::of(self.params).fresh, |header, phases| {
            let mut message = Zeroizing::new(vec![0; N]);
            message.iter_mut().zip(phases).for_each(|(coefficient, phase)| *coefficient = phase);
            let (seed, body) = encrypt_rings(self.params, &self.bits, &message, entropy);
            Chunk::seeded(header, seed, &body)
        })
    }

    /// Decrypts a vector. Fails for one under another key.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Vec<i128>> {
        if ciphertext.key_id() != self.id {
            return Err(KeyError::WrongKey { expected: self.id, found: ciphertext.key_id() }.into());
        }
        let (ty, mut values) = (ciphertext.shape().ty(), Vec::with_capacity(ciphertext.shape().len()));
        for chunk in ciphertext.chunks() {
            let phases = self.chunk_phases(chunk);
            for index in chunk.start()..chunk.start() + chunk.count() {
                let digits = chunk.coefficients(index).map(|at| phases[at]);
                values.push(chunk.params().encoding().value(ty, digits).ok_or(FormatError::NotDigits { index, ty })?);
            }
        }
        Ok(values)
    }

    pub(crate) fn bits(&self) -> &[u64] {
        &self.bits
    }

    /// Exact phases give the key away, so they are wiped too.
    pub(crate) fn phases(&self, ring: &Ring) -> Zeroizing<Vec<u64>> {
        let mut phases = Zeroizing::new(vec![0; N]);
        let key = GlweSecretKey::from_container(self.bits(), PolynomialSize(N));
        decrypt_glwe_ciphertext(&key, ring, &mut PlaintextList::from_container(&mut phases[..]));
        phases
    }

    /// Whether the small key's bits of this step are this pattern, without a branch on them.
    pub(crate) fn holds(&self, step: usize, pattern: usize) -> u64 {
        let grouping = self.params.grouping;
        let group = self.bits[step * grouping.bits()..][..grouping.bits()].iter().enumerate();
        group.fold(1, |all, (at, bit)| all & (bit ^ u64::from(!grouping.pattern_has_bit(pattern, at))))
    }

    fn chunk_phases(&self, chunk: &Chunk) -> Zeroizing<Vec<u64>> {
        let (key, mut phases) = (LweSecretKey::from_container(self.bits()), Zeroizing::new(vec![0; N]));
        let digits = || (chunk.start()..chunk.start() + chunk.count()).flat_map(|index| chunk.coefficients(index));
        if chunk.layout() == ChunkLayout::Lwe {
            phases.iter_mut().zip(chunk.lwes()).for_each(|(phase, lwe)| *phase = decrypt_lwe_ciphertext(&key, &lwe).0);
        } else if digits().count() <= FEW_DIGITS {
            let (ring, mut lwe) = (chunk.ring(), zero_lwe());
            for at in digits() {
                extract_lwe_sample_from_glwe_ciphertext(&ring, &mut lwe, MonomialDegree(at));
                phases[at] = decrypt_lwe_ciphertext(&key, &lwe).0;
            }
        } else {
            return self.phases(&chunk.ring());
        }
        phases
    }

    fn new(params: &'static Params, bits: Zeroizing<Vec<u64>>) -> Self {
        let (mut hasher, mut id) = (Zeroizing::new(blake3::Hasher::new_derive_key("fbs key id v1")), [0; 16]);
        Zeroizing::new(hasher.update(&packed(&bits)).finalize_xof()).fill(&mut id);
        Self { params, id: KeyId::new(id), bits }
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey({})", self.id)
    }
}

fn packed(bits: &[u64]) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8)).collect())
}

/// Up to this many, a dot product for each is quicker than the product of whole polynomials.
const FEW_DIGITS: usize = 64;
const FORMAT: Format = Format { what: "secret key", magic: *b"FBSS", version: 1 };
const LENGTH: usize = Format::HEAD_BYTES + N / 8 + Format::CHECKSUM_BYTES;
