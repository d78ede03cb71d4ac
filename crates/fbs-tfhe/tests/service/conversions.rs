//! Keys and values in each direction, and what is refused.

use fbs_core::{KeyError, Params, SecretKey, ValueError};
use fbs_tfhe::{Bridge, Error, nominal_variance, secret_key};
use tfhe::{
    ClientKey, CompressedCiphertextListBuilder, ConfigBuilder, FheBool, FheInt8, FheInt10, FheInt64, FheUint2,
    FheUint4, FheUint8, FheUint64, FheUint128, Tag,
    integer::{IntegerCiphertext, RadixCiphertext},
    prelude::*,
    shortint::{
        AtomicPatternParameters,
        parameters::{current_params::*, v1_1::V1_1_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128},
    },
};

use crate::Keys;

fn key_with(parameters: impl Into<AtomicPatternParameters>) -> ClientKey {
    ClientKey::generate(ConfigBuilder::with_custom_parameters(parameters))
}

fn radix(value: u8, keys: &Keys) -> RadixCiphertext {
    FheUint8::encrypt(value, &keys.client).into_raw_parts().0
}

fn wrapped(radix: RadixCiphertext) -> FheUint8 {
    FheUint8::from_raw_parts(radix, Default::default(), Tag::default(), Default::default())
}

#[test]
fn each_library_decrypts_what_the_other_encrypts() {
    let Keys { client, bridge, .. } = Keys::shared();
    let secret = secret_key(client).unwrap();
    let extremes = [i64::MIN, -1, 0, i64::MAX];
    let vector = bridge.import(&extremes.map(|value| FheInt64::encrypt(value, client))).unwrap();
    assert_eq!(secret.decrypt(&vector).unwrap(), extremes.map(i128::from));
    let back: Vec<i64> = bridge.export::<FheInt64>(&vector).unwrap().iter().map(|v| v.decrypt(client)).collect();
    assert_eq!(back, extremes);

    let flags = bridge.import(&[FheBool::encrypt(true, client), FheBool::encrypt_trivial(false)]).unwrap();
    assert_eq!((flags.shape().ty().to_string(), secret.decrypt(&flags).unwrap()), ("u1".into(), vec![1, 0]));

    let odd = secret.public_key().encrypt("u7".parse().unwrap(), &[127, 64]).unwrap();
    let (signed, wide): (Vec<FheInt8>, Vec<FheUint128>) = (bridge.export(&odd).unwrap(), bridge.export(&odd).unwrap());
    let values: (i8, u128) = (signed[0].decrypt(client), wide[1].decrypt(client));
    assert_eq!(values, (127, 64));
    assert_eq!(wide[0].tag(), client.tag());
    assert!(wide[0].is_conformant(&client.computation_parameters().into()));
}

#[test]
fn only_the_default_parameters_share_a_key() {
    assert!(secret_key(&key_with(V1_1_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128)).is_ok());
    let others: [(AtomicPatternParameters, _); 3] = [
        (V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128.into(), "message modulus 2, not 4"),
        (V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128.into(), "GLWE noise Gaussian"),
        (V1_8_PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.into(), "multi-bit"),
    ];
    for (parameters, words) in others {
        let message = secret_key(&key_with(parameters)).unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("KS_PBS_TUNIFORM_2M128"), "{message}");
        assert!(Bridge::from_parts(Keys::shared().bridge.key_id(), parameters, Tag::default()).is_err());
    }
}

#[test]
fn blocks_with_carries_or_extra_noise_are_refused_until_they_are_propagated() {
    let keys = Keys::shared();
    let (server, clean): (&tfhe::integer::ServerKey, _) = (keys.server.as_ref(), wrapped(radix(1, keys)));
    let carrying = server.unchecked_add(&radix(200, keys), &radix(7, keys));
    // Two bits add up to a clean digit, with twice the noise.
    let (mut noisy, bit) = (radix(0, keys), FheBool::encrypt(true, &keys.client).into_raw_parts());
    noisy.blocks_mut()[3] = AsRef::<tfhe::shortint::ServerKey>::as_ref(server).unchecked_add(&bit, &bit);
    let cases = [
        (carrying, Error::Carry { index: 1, block: 0, degree: 6, most: 3 }, 207),
        (noisy, Error::NoisyBlock { index: 1, block: 3, level: 2 }, 128),
    ];
    for (mut value, error, clear) in cases {
        assert_eq!(keys.bridge.import([&clean, &wrapped(value.clone())]).unwrap_err(), error);
        server.full_propagate_parallelized(&mut value);
        let vector = keys.bridge.import([&wrapped(value)]).unwrap();
        assert_eq!(secret_key(&keys.client).unwrap().decrypt(&vector).unwrap(), [clear]);
    }
}

#[test]
fn values_that_fbs_cannot_hold_are_refused() {
    let keys = Keys::shared();
    let foreign = FheUint8::encrypt(1u8, &key_with(V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128));
    let short = wrapped(radix(1, keys).blocks()[..3].to_vec().into());
    for value in [foreign, short] {
        assert_eq!(keys.bridge.import([&value]).unwrap_err(), Error::Foreign { index: 0 });
    }
    let message = keys.bridge.import([&FheUint128::encrypt(1u8, &keys.client)]).unwrap_err().to_string();
    assert!(message.contains("u128") && message.contains("u64"), "{message}");
    assert_eq!(keys.bridge.import::<FheUint8>([]).unwrap_err(), Error::Core(ValueError::Empty.into()));
}

#[test]
fn vectors_that_tfhe_rs_cannot_hold_are_refused() {
    let Keys { client, bridge, .. } = Keys::shared();
    let encrypt = |secret: &SecretKey, ty: &str| secret.encrypt(ty.parse().unwrap(), &[1]).unwrap();
    let secret = secret_key(client).unwrap();
    let refusals = [
        bridge.export::<FheUint4>(&encrypt(&secret, "u5")).err(),
        bridge.export::<FheInt8>(&encrypt(&secret, "u8")).err(),
        bridge.export::<FheUint8>(&encrypt(&secret, "i8")).err(),
        bridge.export::<FheInt10>(&encrypt(&secret, "i9")).err(),
        bridge.export::<FheBool>(&encrypt(&secret, "u2")).err(),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Some(Error::Type { .. }))), "{refusals:?}");

    let stranger = SecretKey::generate(Params::DEFAULT);
    let wrong_key = KeyError::WrongKey { expected: secret.id(), found: stranger.id() };
    assert_eq!(bridge.export::<FheUint2>(&encrypt(&stranger, "u2")).err(), Some(Error::Core(wrong_key.into())));
    let sorted = secret.with_params(Params::by_name("sorted5").unwrap()).unwrap();
    assert_eq!(bridge.export::<FheUint2>(&encrypt(&sorted, "u2")).err(), Some(Error::Set { set: "sorted5" }));
}

/// With 512 samples, a measured variance is within 40 % of the true one at six deviations.
#[test]
fn the_stated_noise_of_an_import_is_that_of_tfhe_rs() {
    let keys = Keys::shared();
    let fresh = |_| FheUint64::encrypt(rand::random::<u64>(), &keys.client);
    let bootstrapped: Vec<_> = (0..16).map(fresh).map(|value| &value ^ &value).collect();
    let mut list = CompressedCiphertextListBuilder::new();
    list.extend(bootstrapped.iter().cloned());
    let list = list.build().unwrap();
    let decompressed: Vec<FheUint64> = (0..16).map(|at| list.get(at).unwrap().unwrap()).collect();
    for (values, stated) in [
        (&bootstrapped, nominal_variance()),
        (&decompressed, keys.bridge.import(&decompressed).unwrap().shape().variance()),
    ] {
        let share = keys.variance(values) / stated;
        println!("measured over stated: {share}");
        assert!((0.4..1.4).contains(&share), "{share}");
    }
}
