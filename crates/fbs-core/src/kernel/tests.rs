//! Every back end against exact integer arithmetic, stock tfhe-rs and the noise model.

use rand::prelude::*;
use tfhe::core_crypto::prelude::{polynomial_algorithms::*, *};

use super::{Backend, RotationKey, SortedRotation, Switched, add_extract, widen_to_boxes, zero_lwe, zero_ring};
use crate::{
    Params,
    lab::Keys,
    noise::TRANSFORM_ERROR,
    params::{BOX, BOXES, DELTA, N, Precision, Slicing, decode},
};

fn radix_sets() -> impl Iterator<Item = &'static Params> {
    Params::all().iter().copied().filter(|params| params.slicing().is_none())
}

fn each_set_and_backend() -> impl Iterator<Item = (&'static Params, Backend)> {
    radix_sets().flat_map(|params| Backend::available().into_iter().map(move |backend| (params, backend)))
}

fn times_monomial(coefficients: &[u64], power: usize) -> Vec<u64> {
    let mut polynomial = Polynomial::from_container(coefficients.to_vec());
    polynomial_wrapping_monic_monomial_mul_assign(&mut polynomial, MonomialDegree(power));
    polynomial.into_container()
}

#[test]
fn a_step_equals_the_exact_product_but_for_the_modelled_error() {
    let rng = &mut StdRng::seed_from_u64(1);
    for ((params, backend), precision) in
        each_set_and_backend().flat_map(|case| [(case, Precision::Fast), (case, Precision::Fine)])
    {
        let (mut params, gadget) = (params.clone(), params.gadget(precision));
        params.small_dimension = params.grouping.bits();
        let (patterns, units) =
            (params.grouping.patterns(), (0..gadget.digits).map(|digit| gadget.unit_log(digit)).collect::<Vec<_>>());
        let rows: Vec<u64> = (0..patterns * units.len() * 2 * N).map(|_| rng.random()).collect();
        let mask: Vec<u32> = (0..params.small_dimension).map(|_| rng.random()).collect();
        let selector = Switched::new(params.grouping, &mask, rng.random());

        // The table is made from its digits, so that decomposing it has one answer.
        let sizes = [gadget.mask_bits, gadget.body_bits].repeat(3);
        let mut digit =
            |bits: u32| (0..N).map(|_| rng.random_range(1 - (1i64 << (bits - 1))..1 << (bits - 1)) as u64).collect();
        let digits: Vec<Vec<u64>> = sizes[..units.len()].iter().map(|&bits| digit(bits)).collect();
        let mut exact = vec![0u64; 2 * N];
        for (index, digit) in digits.iter().enumerate() {
            slice_algorithms::slice_wrapping_add_scalar_mul_assign(
                &mut exact[index % 2 * N..][..N],
                digit,
                1 << (64 - units[index]),
            );
        }
        let mut tables = [zero_ring()];
        tables[0].as_mut().copy_from_slice(
            &exact.chunks(N).flat_map(|part| times_monomial(part, selector.body())).collect::<Vec<_>>(),
        );
        for (at, row) in rows.chunks(N).enumerate() {
            let (pattern, digit) = (at / 2 / units.len(), &digits[at / 2 % units.len()]);
            let power = (selector.body() + 2 * N - selector.phase(&[Some(pattern)])) % (2 * N);
            let weighted: Vec<u64> = times_monomial(digit, power)
                .iter()
                .zip(digit)
                .map(|(moved, digit)| moved.wrapping_sub(*digit))
                .collect();
            let mut sum = Polynomial::from_container(&mut exact[at % 2 * N..][..N]);
            polynomial_wrapping_add_mul_assign(
                &mut sum,
                &Polynomial::from_container(weighted),
                &Polynomial::from_container(row),
            );
        }

        RotationKey::new(&params, gadget, |_| rows.clone()).rotate(
            backend,
            &[&selector],
            &mut tables,
            &mut Default::default(),
        );
        let error = |(found, exact): (&u64, &u64)| (found.wrapping_sub(*exact) as i64 as f64 / 2f64.powi(64)).powi(2);
        let measured = tables[0].as_ref().iter().zip(&exact).map(error).sum::<f64>() / (2 * N) as f64;
        let digit_squares: f64 = sizes[..units.len()].iter().map(|&bits| 4f64.powi(bits as i32) / 12.0).sum();
        let relative = measured / (2.0 * (patterns * N) as f64 * digit_squares / 12.0) / TRANSFORM_ERROR;
        assert!(relative < 1.0, "{} {backend} {precision:?}: {relative} times the model", params.name());
    }
}

#[test]
fn the_key_switch_is_the_same_on_every_backend() {
    for (params, backend) in each_set_and_backend() {
        let keys = Keys::shared(params);
        let inputs: Vec<_> = (0..32).map(|value| keys.encrypt(value * DELTA)).collect();
        let batch = keys.expanded.switching.switch(backend, &inputs);
        for (value, (selector, input)) in batch.iter().zip(inputs).enumerate() {
            assert_eq!(keys.power(selector) / BOX, value);
            assert!(*selector == keys.expanded.switching.switch("portable".parse().unwrap(), &[input])[0]);
        }
    }
}

#[test]
fn bootstraps_agree_with_stock_tfhe_rs() {
    let (mut seeder, modulus) = (new_seeder(), CiphertextModulus::new_native());
    let random = &mut EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), seeder.as_mut());
    let mut table = zero_ring();
    table.as_mut()[N..].iter_mut().enumerate().for_each(|(at, entry)| *entry = (at / BOX * 7 % 16) as u64 * DELTA);

    for params in radix_sets() {
        let keys = Keys::shared(params);
        let ring = GlweSecretKey::from_container(keys.secret.bits(), PolynomialSize(N));
        let (big, small) =
            (ring.as_lwe_secret_key(), LweSecretKey::from_container(&keys.secret.bits()[..params.small_dimension]));
        let small_noise = Gaussian::from_dispersion_parameter(StandardDev(params.small_deviation()), 0.0);
        let (bits, levels) = (DecompositionBaseLog(2), DecompositionLevelCount(8));
        let switching =
            allocate_and_generate_new_lwe_keyswitch_key(&big, &small, bits, levels, small_noise, modulus, random);
        let (bits, levels, noise) =
            (DecompositionBaseLog(23), DecompositionLevelCount(1), DynamicDistribution::new_t_uniform(17));
        let standard =
            par_allocate_and_generate_new_lwe_bootstrap_key(&small, &ring, bits, levels, noise, modulus, random);
        let mut fourier =
            FourierLweBootstrapKey::new(small.lwe_dimension(), GlweSize(2), PolynomialSize(N), bits, levels);
        convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut fourier);

        let inputs: Vec<_> = (0..32).map(|value| keys.encrypt(value * DELTA)).collect();
        let stock = |input: &LweCiphertextOwned<u64>| {
            let (mut switched, mut output) =
                (LweCiphertext::new(0, small.lwe_dimension().to_lwe_size(), modulus), zero_lwe());
            keyswitch_lwe_ciphertext(&switching, input, &mut switched);
            lwe_ciphertext_plaintext_add_assign(&mut switched, Plaintext(DELTA / 2));
            programmable_bootstrap_lwe_ciphertext(&switched, &mut output, &table, &fourier);
            decode(decrypt_lwe_ciphertext(&big, &output).0)
        };
        let expected: Vec<u64> = inputs.iter().map(stock).collect();

        for (backend, precision) in
            Backend::available().into_iter().flat_map(|b| [(b, Precision::Fast), (b, Precision::Fine)])
        {
            let (selectors, mut tables) = (keys.expanded.switching.switch(backend, &inputs), vec![table.clone(); 32]);
            keys.expanded.rotation(precision).rotate(
                backend,
                &selectors.iter().collect::<Vec<_>>(),
                &mut tables,
                &mut Default::default(),
            );
            let ours = |table| {
                let mut output = zero_lwe();
                add_extract(backend, &mut output, 1, table, 0);
                decode(decrypt_lwe_ciphertext(&big, &output).0)
            };
            assert_eq!(
                tables.iter().map(ours).collect::<Vec<_>>(),
                expected,
                "{} {backend} {precision:?}",
                params.name()
            );
        }
    }
}

#[test]
fn packing_fills_each_box_with_its_digit() {
    for (params, backend) in each_set_and_backend() {
        let keys = Keys::shared(params);
        let digits: Vec<_> =
            (0..BOXES as u64).map(|at| (at % 5 != 3).then(|| keys.encrypt((at + 9) * DELTA))).collect();
        let sparse = keys.expanded.packing.pack(backend, &digits.iter().map(Option::as_ref).collect::<Vec<_>>());
        for (at, &phase) in keys.secret.phases(&widen_to_boxes(&sparse)).iter().enumerate() {
            assert_eq!(
                decode(phase) as usize,
                if at / BOX % 5 == 3 { 0 } else { at / BOX + 9 },
                "{backend}, coefficient {at}"
            );
        }
    }
}

#[test]
fn sorting_and_sharing_change_no_entry() {
    for (name, backend) in
        ["sorted5", "sorted6"].into_iter().flat_map(|name| Backend::available().into_iter().map(move |b| (name, b)))
    {
        let keys = Keys::shared(Params::by_name(name).unwrap());
        let (own, unit) = (keys.secret.params().slicing().unwrap(), keys.secret.params().encoding().unit());
        let (len, key) = (1 << own.digit_bits, keys.expanded.rotation(Precision::Fast));
        let table: Vec<u64> = (0..len).map(|at| (at * 11 + 5) % len * unit).collect();
        let wide = Slicing { slices: 2 * own.slices, companions: 150, ..own };
        for (value, slicing, is_sorted, threads) in [(0, own, true, 1), (len - 1, own, false, 2), (9, wide, true, 3)] {
            let rotation =
                SortedRotation::new(&keys.sorted_selector(backend, slicing, value * unit), &table, is_sorted);
            let rings: Vec<_> = std::thread::scope(|scope| {
                let shares: Vec<_> = (0..threads).map(|_| scope.spawn(|| rotation.run(backend, key))).collect();
                shares.into_iter().filter_map(|share| share.join().unwrap()).collect()
            });
            assert_eq!(rings.len(), 1);
            assert_eq!(
                keys.secret.phases(&rings[0])[0].wrapping_add(unit / 2) / unit * unit,
                table[value as usize],
                "{name} {backend}"
            );
        }
    }
}
