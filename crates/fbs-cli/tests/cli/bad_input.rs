//! Bad input gives status 2, a message that names the cause, and nothing on standard output.

use fbs_core::{Params, SecretKey};

use crate::fixture::User;

#[test]
fn bad_values_are_refused_before_any_key_is_made() {
    let user = User::new();
    user.write("a.csv", "name,bid\nann,9\nbob,300\n");
    user.fails(2, "sort --type u8 1,256", &["element 2", "256", "u8"]);
    user.fails(2, "relu --type u8 -1", &["-1", "u8"]);
    user.fails(2, "sort --type u8 @a.csv#bid", &["a.csv", "line 3", "300"]);
    user.fails(2, "sort --type u8 @a.csv#ask", &["\"ask\"", "\"bid\""]);
    user.fails(2, "sort --type u8 @a.csv", &["FILE#COLUMN"]);
    user.fails(2, "sort --type u8 a.csv#bid", &["put @ before it"]);
    user.fails(2, "sort --type u8 @absent.txt", &["absent.txt"]);
    user.fails(2, "sort --type u8 1.5,2", &["\"1.5\"", "not an integer"]);
    user.fails(2, "sort --type u8 -", &["standard input", "no values"]);
    user.fails(2, "add --type u8 1,2 1,2,3", &["length", "2", "3"]);
    user.fails(2, "encrypt --type u4 16 -o a.fbs", &["16", "u4"]);
    assert_eq!(user.list("."), ["a.csv"]);
}

#[test]
fn bad_flags() {
    let user = User::new();
    user.fails(2, "sort 1,2", &["--type"]);
    user.fails(2, "sort --type u65 1", &["u65"]);
    user.fails(2, "max --type u8 1 --jsn", &["--jsn", "flag"]);
    user.fails(2, "sort --type u8 1 --method quick", &["quick"]);
    user.fails(2, "sort --type u8 1 --params tiny", &["tiny"]);
    user.fails(2, "sort --type u8 1 --simd mmx", &["mmx"]);
    user.fails(2, "sort --type u8 1 --workers 0", &["--workers"]);
    user.fails(2, "sort --type u8 1 --server ftp://127.0.0.1:1", &["ftp://"]);
    user.fails(2, "sort --type u8 1 -o absent/out.fbs", &["absent/out.fbs"]);
    user.fails(2, "key list", &["--server"]);
    user.fails(2, "serve --listen 127.0.0.1:0 --max-jobs 0", &["max-jobs"]);
    assert!(user.list(".").is_empty());
}

#[test]
fn bad_tables() {
    let user = User::new();
    user.write("four.txt", "0\n1\n2\n16\n");
    user.write("three.txt", "0\n1\n2\n");
    user.fails(2, "lut --type u2 --out-type u4 --table four.txt 1", &["four.txt", "line 4", "16"]);
    user.fails(2, "lut --type u5 --table four.txt 1", &["4", "32"]);
    user.fails(2, "lut --type u2 --table three.txt 1", &["3"]);
    user.fails(2, "lut --type u17 --table four.txt 1", &["limit", "16"]);
}

#[test]
fn bad_ciphertexts() {
    let user = User::with_keys();
    user.ok("encrypt --type u8 1,2 -o a.fbs");
    let mut bytes = user.read("a.fbs");
    user.write("cut.fbs", &bytes[..bytes.len() - 1]);
    *bytes.iter_mut().nth_back(40).unwrap() ^= 1;
    user.write("damaged.fbs", bytes);
    let stranger = SecretKey::generate(Params::DEFAULT);
    user.write("other.fbs", stranger.encrypt("u8".parse().unwrap(), &[1]).unwrap().to_bytes());
    let id = stranger.id().to_string();

    user.fails(2, "decrypt cut.fbs", &["cut.fbs", "cut"]);
    user.fails(2, "sort @damaged.fbs", &["damaged.fbs", "checksum"]);
    user.fails(2, "decrypt other.fbs", &["wrong secret key", &id]);
    user.fails(2, "add @a.fbs @other.fbs -o out.fbs", &["different keys", &id]);
    user.fails(2, "sort @other.fbs -o out.fbs", &["unknown key", &id]);
    user.fails(2, "sort @a.fbs --type i8", &["a.fbs", "u8", "i8"]);
    user.fails(2, "sort @a.fbs --params block", &["a.fbs", "block"]);
    user.fails(2, "sort @a.fbs --clear", &["a.fbs", "--clear"]);
    assert!(!user.path("out.fbs").exists());
}

#[test]
fn keys_are_never_overwritten_even_when_damaged() {
    let user = User::with_keys();
    let secret = user.read("keys/default.secret");
    user.fails(2, "keygen", &["default.secret", "never overwritten"]);
    user.fails(2, "encrypt --type u8 1 -o keys/default.secret", &["never overwritten"]);
    assert_eq!(user.read("keys/default.secret"), secret);

    let evaluation = user.evaluation_key_file();
    user.write(&evaluation, &user.read(&evaluation)[..1000]);
    user.fails(2, "relu --type i8 1", &[&evaluation, "delete the file"]);

    user.write("keys/default.secret", &secret[..secret.len() - 1]);
    user.fails(2, "relu --type i8 1", &["default.secret"]);
    user.fails(2, "keygen", &["default.secret"]);
    assert_eq!(user.read("keys/default.secret"), secret[..secret.len() - 1]);
}
