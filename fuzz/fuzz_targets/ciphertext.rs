//! No file makes the parser panic, and what it accepts can be read, joined and written again.

#![no_main]

use std::sync::LazyLock;

use fbs_core::{Chunk, Ciphertext, SecretKey};

static SECRET: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::from_ring_key(&[0, 1].repeat(1024)).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    check(data);
    // Each 24 bytes are a chunk's set, and then its fields after the key id.
    let chunk = |[set, fields @ ..]: &[u8; 24]| {
        let head = [b"FBSC\x01\x00", &[*set][..], SECRET.id().as_bytes(), fields].concat();
        fbs_fuzz::sealed(&head, Chunk::from_bytes)
    };
    check(&data.as_chunks().0.iter().take(4).filter_map(chunk).collect::<Vec<_>>().concat());
});

fn check(bytes: &[u8]) {
    let Ok(vector) = Ciphertext::from_bytes(bytes) else { return };
    assert_eq!(vector.to_bytes(), bytes);
    let twice = Ciphertext::from_bytes(&Ciphertext::join(&[vector.clone(), vector.clone()]).unwrap().to_bytes());
    let (twice, shape) = (twice.unwrap(), vector.shape());
    assert_eq!(twice.shape().len(), 2 * shape.len());
    assert!(vector.lwes().zip(twice.lwes()).take(40).all(|(before, after)| before == after));
    if let Ok(values) = SECRET.decrypt(&vector) {
        assert!(values.len() == shape.len() && values.iter().all(|&value| shape.ty().check(value).is_ok()));
    }
}
