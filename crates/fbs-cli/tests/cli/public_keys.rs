//! Senders who hold only a public key, and joining their files.

use std::fs;

use fbs_core::{Params, SecretKey};

use crate::fixture::User;

#[test]
fn a_sender_needs_no_key_folder_and_the_joined_file_is_an_operand() {
    let (owner, sender) = (User::with_keys(), User::new());
    sender.write("owner.public", owner.read(&owner.key_file(".public")));
    sender.ok("encrypt --public-key owner.public --type i9 -200,7 -o a.fbs");
    sender.ok("encrypt --public-key @owner.public --type i9 -200,7 -o b.fbs");
    assert_ne!(sender.read("a.fbs"), sender.read("b.fbs"));
    sender.ok("join a.fbs @b.fbs -o ab.fbs");
    assert_eq!(sender.list("."), ["a.fbs", "ab.fbs", "b.fbs", "owner.public"]);
    let key = sender.json("inspect owner.public");
    assert_eq!(key["kind"], "public key");
    assert_eq!(key["key_id"], owner.json("inspect keys/default.secret")["key_id"]);

    owner.write("ab.fbs", sender.read("ab.fbs"));
    owner.ok("encrypt --type i9 255 -o own.fbs");
    owner.ok("add --type i9 -4 1 -o result.fbs");
    assert_eq!(owner.json("join own.fbs ab.fbs result.fbs -o ab.fbs")["encoding"], "mixed");
    assert_eq!(owner.ok("decrypt ab.fbs"), "255 -200 7 -200 7 -3");
    assert_eq!(owner.ok("sort @ab.fbs"), "-200 -200 -3 7 7 255");
}

#[test]
fn keygen_makes_a_missing_public_key_again() {
    let user = User::with_keys();
    let public = user.key_file(".public");
    fs::remove_file(user.path(&public)).unwrap();
    assert_eq!(user.json("keygen")["public_key"], public);
    user.ok(&format!("encrypt --public-key {public} --type u64 18446744073709551615 -o a.fbs"));
    assert_eq!(user.ok("decrypt a.fbs"), "18446744073709551615");
}

#[test]
fn bad_public_keys_and_parts() {
    let (user, secret) = (User::new(), SecretKey::generate(Params::DEFAULT));
    let mut public = secret.public_key().as_bytes().to_vec();
    user.write("good", &public);
    user.write("cut", &public[..100]);
    public[100] ^= 1;
    user.write("damaged", public);
    user.write("secret", secret.to_bytes());
    user.write("other", SecretKey::generate(Params::DEFAULT).public_key().as_bytes());

    let encrypt = |key| format!("encrypt --type u8 1 -o out.fbs --public-key {key}");
    user.fails(2, &encrypt("cut"), &["\"cut\"", "cut short"]);
    user.fails(2, &encrypt("damaged"), &["checksum"]);
    user.fails(2, "inspect damaged", &["public key", "checksum"]);
    user.fails(2, &encrypt("secret"), &["not an fbs public key"]);
    user.fails(2, &encrypt("absent"), &["absent"]);
    user.fails(2, &encrypt("good --params block"), &["`default`", "`block`"]);
    user.fails(2, "encrypt --type u8 256 -o out.fbs --public-key good", &["256", "u8"]);

    user.ok("encrypt --type u8 1 -o a.fbs --public-key good");
    user.ok("encrypt --type u9 1 -o wide.fbs --public-key good");
    user.ok("encrypt --type u8 1 -o other.fbs --public-key other");
    user.fails(2, "join a.fbs a.fbs wide.fbs -o out.fbs", &["wide.fbs", "u9", "u8"]);
    user.fails(2, "join a.fbs other.fbs -o out.fbs", &["other.fbs", &secret.id().to_string()]);
    user.fails(2, "join a.fbs good -o out.fbs", &["\"good\"", "not an fbs ciphertext"]);
    user.fails(2, "join -o out.fbs", &["FILE"]);
    assert!(!user.path("out.fbs").exists() && !user.path("keys").exists());
}
