//! Files from earlier releases still open: see `frozen/README.md`.

use std::{fs, path::Path};

use crate::{ChunkLayout::*, Ciphertext, EvaluationKey, Params, PublicKey, SecretKey, sampling::Entropy};

fn read(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("frozen/v1").join(name)).unwrap()
}

fn secret(params: &'static Params) -> SecretKey {
    let bytes = read(&format!("{}.secret", params.secret_name()));
    SecretKey::from_bytes(&bytes).unwrap().with_params(params).unwrap()
}

fn sets() -> [&'static Params; 8] {
    ["default", "block", "circuit", "sorted5", "sorted6", "sorted7", "sorted8", "sorted9"]
        .map(|name| Params::by_name(name).unwrap())
}

#[test]
fn every_layout_decrypts() {
    let cases: [(_, &[_], &[_]); 5] = [
        ("seeded.fbs", &[Seeded], &[-4, 3, 1]),
        ("public.fbs", &[Packed], &[2, -1, 1]),
        ("lwe.fbs", &[Lwe], &[-3]),
        ("result.fbs", &[Packed], &[-2, 2, 2]),
        ("joined.fbs", &[Seeded, Packed, Seeded], &[-4, 3, 1, 2, -1, 1, -4, 3, 1]),
    ];
    for (name, layouts, values) in cases {
        let vector = Ciphertext::from_bytes(&read(name)).unwrap();
        assert_eq!(vector.chunks().iter().map(|chunk| chunk.layout()).collect::<Vec<_>>(), layouts, "{name}");
        assert_eq!(vector.shape().ty().to_string(), "i3");
        assert_eq!(secret(Params::DEFAULT).decrypt(&vector).unwrap(), values, "{name}");
    }
}

#[test]
fn every_other_set_keeps_its_code_and_encoding() {
    for &params in &sets()[1..] {
        let vector = Ciphertext::from_bytes(&read(&format!("{}.fbs", params.name()))).unwrap();
        assert_eq!(vector.params(), params);
        assert_eq!(secret(params).decrypt(&vector).unwrap(), [-16, 15, 6], "{}", params.name());
    }
}

#[test]
fn the_public_key_still_encrypts_for_its_secret_key() {
    let public = PublicKey::from_bytes(&read("default.public")).unwrap();
    let vector = public.encrypt("u16".parse().unwrap(), &[50_530]).unwrap();
    assert_eq!(secret(Params::DEFAULT).decrypt(&vector).unwrap(), [50_530]);
}

/// Other tests compute with the keys that this release writes, so it also reads the old ones.
#[test]
fn evaluation_keys_are_written_as_they_were() {
    let frozen = String::from_utf8(read("evaluation-keys.txt")).unwrap();
    assert_eq!(sets().map(fingerprint), frozen.lines().collect::<Vec<_>>()[..]);
}

fn fingerprint(params: &'static Params) -> String {
    let key = EvaluationKey::generate(&secret(params), &mut Entropy::repeatable(params.name().as_bytes()), |_, _| ());
    format!("{} {} {}", params.name(), key.as_bytes().len(), blake3::hash(key.as_bytes()))
}
