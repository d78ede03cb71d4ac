//! No file makes a key's parser panic, and a key that is accepted can be used.

#![no_main]

use fbs_core::{Ciphertext, EvaluationKey, IntType, PublicKey, SecretKey};
use fbs_fuzz::sealed;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let ty = IntType::new(false, 5).unwrap();
    let check = |vector: Ciphertext| Ciphertext::from_bytes(&vector.to_bytes()).unwrap();
    for head in [b"", &b"FBSP\x01\x00"[..], b"FBSS\x01\x00", b"FBSK\x01\x00"].map(|start| [start, data].concat()) {
        // A whole one has tens of megabytes, none of which can be invalid.
        assert!(EvaluationKey::from_bytes(head.clone()).is_err());
        if let Some(Ok(key)) = sealed(&head, PublicKey::from_bytes).map(|bytes| PublicKey::from_bytes(&bytes)) {
            assert_eq!(check(key.encrypt(ty, &[19]).unwrap()).key_id(), key.id());
        }
        let Some(mut bytes) = sealed(&head, SecretKey::from_bytes).filter(|bytes| bytes.len() > 279) else { continue };
        let _ = SecretKey::from_bytes(&bytes);
        // The key id is a second checksum.
        let id = blake3::derive_key("fbs key id v1", &bytes[23..279]);
        bytes[7..23].copy_from_slice(&id[..16]);
        let bytes = sealed(&bytes, SecretKey::from_bytes).unwrap();
        let key = SecretKey::from_bytes(&bytes).unwrap();
        assert_eq!(*key.to_bytes(), bytes);
        assert_eq!(key.decrypt(&check(key.encrypt(ty, &[19]).unwrap())).unwrap(), [19]);
    }
});
