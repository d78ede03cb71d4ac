//! The peer's extended bootstrap (Lee and Yoon), with the parameters published for 5 to 9 bits.

use std::fs;

use tfhe::core_crypto::{experimental::prelude::*, prelude::*};

use crate::{Result, case::Run};

pub struct Extended {
    bits: u32,
    factor: LweBootstrapExtensionFactor,
    small: LweSecretKeyOwned<u64>,
    ring: GlweSecretKeyOwned<u64>,
    key: FourierLweBootstrapKeyOwned,
    random: EncryptionRandomGenerator<DefaultRandomGenerator>,
}

impl Extended {
    pub fn new(bits: u32) -> Self {
        let (base, levels) = if bits == 5 { (23, 1) } else { (15, 2) };
        let (base, levels) = (DecompositionBaseLog(base), DecompositionLevelCount(levels));
        let dimension = LweDimension([905, 922, 966, 994, 1033][bits as usize - 5]);
        let mut seeder = new_seeder();
        let secret = &mut SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let mut random = EncryptionRandomGenerator::new(seeder.seed(), seeder.as_mut());
        let small = LweSecretKey::generate_new_binary(dimension, secret);
        let ring = GlweSecretKey::generate_new_binary(GlweDimension(1), SIZE, secret);
        let standard =
            par_allocate_and_generate_new_lwe_bootstrap_key(&small, &ring, base, levels, NOISE, MODULUS, &mut random);
        let mut key = FourierLweBootstrapKey::new(dimension, GlweSize(2), SIZE, base, levels);
        convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut key);
        Self { bits, factor: LweBootstrapExtensionFactor::new(1 << (bits - 3)), small, ring, key, random }
    }

    /// It always starts a thread for each slice. So the time is all threads' user time, which leaves
    /// out their waiting for each other. It leaves out the key switch too.
    pub fn run(&mut self, table: &[i64], values: &[i64]) -> Result<Run> {
        let (fft, unit, factor) = (Fft::new(SIZE), 1u64 << (63 - self.bits), self.factor);
        let wide = PolynomialSize(SIZE.0 * factor.get());
        let accumulator =
            generate_programmable_bootstrap_glwe_lut(wide, GlweSize(2), table.len(), MODULUS, unit, |value| {
                table[value as usize] as u64
            });
        let room = extended_programmable_bootstrap_lwe_ciphertext_mem_optimized_parallelized_requirement::<u64>(
            GlweSize(2),
            SIZE,
            factor,
            fft.as_view(),
        );
        let buffer = || {
            let mut buffer = ComputationBuffers::new();
            buffer.resize(room.unaligned_bytes_required());
            buffer
        };
        let (mut shared, mut each): (_, Vec<_>) = (buffer(), (0..factor.get()).map(|_| buffer()).collect());
        let mut stacks: Vec<_> = each.iter_mut().map(ComputationBuffers::stack).collect();

        let (mut output, start) = (LweCiphertext::new(0, LweSize(SIZE.0 + 1), MODULUS), user_ms()?);
        for &value in values {
            let input = allocate_and_encrypt_new_lwe_ciphertext(
                &self.small,
                Plaintext(value as u64 * unit),
                NOISE,
                MODULUS,
                &mut self.random,
            );
            extended_programmable_bootstrap_lwe_ciphertext_mem_optimized_parallelized(
                &self.key,
                &mut output,
                &input,
                &accumulator,
                factor,
                fft.as_view(),
                shared.stack(),
                &mut stacks,
            );
            let phase = decrypt_lwe_ciphertext(&self.ring.as_lwe_secret_key(), &output).0;
            assert_eq!((phase.wrapping_add(unit / 2) / unit) as i64, table[value as usize], "tfhe-rs is wrong");
        }
        Ok(Run { ms: user_ms()? - start, rotations: values.len() as u64 })
    }
}

/// Field 14 of the process's status, which counts hundredths of a second.
fn user_ms() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let ticks = status.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(11));
    Ok(10.0 * ticks.ok_or("no user time")?.parse::<f64>()?)
}

const SIZE: PolynomialSize = PolynomialSize(2048);
const MODULUS: CiphertextModulus<u64> = CiphertextModulus::new_native();
const NOISE: DynamicDistribution<u64> = DynamicDistribution::new_t_uniform(17);
