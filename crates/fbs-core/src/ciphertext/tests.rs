use super::*;
use crate::{Error, KeyError, SecretKey};

fn ty(name: &str) -> IntType {
    name.parse().unwrap()
}

fn as_lwes(vector: &Ciphertext) -> Ciphertext {
    let (lwes, shape): (Vec<_>, _) = (vector.lwes().collect(), vector.shape());
    let lwes: Vec<_> = lwes.iter().map(Vec::as_slice).collect();
    Ciphertext::from_lwes(vector.key_id(), shape.ty(), shape.variance(), &lwes).unwrap()
}

/// Changes a chunk's bytes, as a sender could.
fn forged(chunk: &Chunk, at: usize, field: &[u8]) -> Result<Chunk> {
    let mut bytes = chunk.as_bytes()[..chunk.as_bytes().len() - 16].to_vec();
    bytes[at..][..field.len()].copy_from_slice(field);
    FORMAT.seal(&mut bytes);
    Chunk::from_bytes(&bytes)
}

#[test]
fn parts_of_every_layout_and_length_join_in_order() {
    let (secret, ty) = (SecretKey::generate(Params::DEFAULT), ty("i21"));
    let (public, values): (_, Vec<i128>) = (secret.public_key(), (0..700).map(|at| at * 2991 - (1 << 20)).collect());
    let parts = [
        secret.encrypt(ty, &values[..200]).unwrap(),
        public.encrypt(ty, &values[200..201]).unwrap(),
        as_lwes(&secret.encrypt(ty, &values[201..206]).unwrap()),
        public.encrypt(ty, &values[206..]).unwrap(),
    ];
    let joined = Ciphertext::from_bytes(&Ciphertext::join(&parts).unwrap().to_bytes()).unwrap();
    assert_eq!(secret.decrypt(&joined).unwrap(), values);
    assert_eq!(joined.shape().variance(), parts[1].shape().variance());
    for index in 0..values.len() {
        let chunk = joined.chunk_of(index);
        assert!((chunk.start()..chunk.start() + chunk.count()).contains(&index));
    }
    // This reads every layout as a server does.
    assert_eq!(secret.decrypt(&as_lwes(&joined)).unwrap(), values);
}

#[test]
fn only_parts_of_one_key_type_and_encoding_join() {
    let secret = SecretKey::generate(Params::DEFAULT);
    let encrypt = |set, name| {
        let secret = SecretKey::from_bytes(&secret.to_bytes()).unwrap().with_params(Params::by_name(set).unwrap());
        secret.unwrap().encrypt(ty(name), &[3]).unwrap()
    };
    let (first, stranger) = (encrypt("default", "u5"), SecretKey::generate(Params::DEFAULT));
    let odd = [
        (stranger.encrypt(ty("u5"), &[3]).unwrap(), "key"),
        (encrypt("sorted5", "u5"), "parameter set"),
        (encrypt("default", "i5"), "type"),
    ];
    for (part, expected) in odd {
        let error = Ciphertext::join(&[first.clone(), first.clone(), part]).unwrap_err();
        assert!(matches!(error, Error::Value(ValueError::CannotJoin { index: 2, what, .. }) if what == expected));
    }
    assert_eq!(secret.decrypt(&Ciphertext::join(&[first, encrypt("circuit", "u5")]).unwrap()).unwrap(), [3, 3]);
    assert_eq!(Ciphertext::join(&[]).unwrap_err(), ValueError::Empty.into());
    let long = secret.encrypt(ty("u1"), &vec![0; MAX_LEN / 64]).unwrap();
    assert!(Ciphertext::join(&vec![long; 65]).unwrap_err().is_limit());
}

#[test]
fn a_chunk_holds_at_least_one_value_and_stays_within_its_layout_and_vector() {
    let seeded = SecretKey::generate(Params::DEFAULT).encrypt(ty("u64"), &[7; 100]).unwrap();
    let (lwes, start, count) = (as_lwes(&seeded), 30, 34);
    assert_eq!(lwes.chunks()[0].as_bytes().len(), MAX_CHUNK_BYTES);
    let cases = [(&seeded, count, 0), (&seeded, count, 65), (&seeded, start, 37), (&seeded, start, u32::MAX)];
    for (vector, at, value) in cases.into_iter().chain([(&lwes, count, 2)]) {
        let error = forged(&vector.chunks()[0], at, &value.to_le_bytes()).unwrap_err();
        assert_eq!(error, FORMAT.invalid("range of values").into());
    }
}

#[test]
fn foreign_keys_and_ciphertexts_are_checked_as_far_as_they_can_be() {
    let secret = SecretKey::generate(Params::DEFAULT);
    assert_eq!(SecretKey::from_ring_key(secret.bits()).unwrap().id(), secret.id());
    for key in [&secret.bits()[1..], &[0; 2048], &[0, 2, 0, 0].repeat(512)] {
        assert_eq!(SecretKey::from_ring_key(key).unwrap_err(), KeyError::NotUniform.into());
    }
    let (lwe, ty) = (&[0; 2049][..], ty("u4"));
    for lwes in [&[lwe][..], &[lwe, &lwe[1..]]] {
        assert_eq!(Ciphertext::from_lwes(secret.id(), ty, 1e-9, lwes).unwrap_err(), ValueError::NotLwes { ty }.into());
    }
    assert_eq!(Ciphertext::from_lwes(secret.id(), ty, 0.0, &[lwe; 2]).unwrap_err(), ValueError::Variance(0.0).into());
}
