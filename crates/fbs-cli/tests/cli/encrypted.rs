//! Real keys, through the embedded server and through `fbs serve`.

use std::fs;

use serde_json::json;

use crate::fixture::{User, succeeded};

#[test]
fn two_first_commands_race_and_end_with_one_private_key() {
    let user = User::new();
    let racers = [(); 2].map(|()| user.command("sort --type u8 9,4,7,1").spawn().unwrap());
    for racer in racers {
        assert_eq!(succeeded(racer.wait_with_output().unwrap()), "1 4 7 9");
    }
    let id = user.json("inspect keys/default.secret")["key_id"].as_str().unwrap().to_owned();
    let mut expected =
        [".lock".into(), format!("{id}.default.eval"), format!("{id}.default.public"), "default.secret".into()];
    expected.sort();
    assert_eq!(user.list("keys"), expected);
    assert_eq!(user.list("."), ["keys"]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(user.path("keys/default.secret")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn encrypted_files_are_computed_on_without_the_secret_key() {
    let user = User::with_keys();
    user.ok("encrypt --type i9 -200,7 -o a.fbs");
    user.ok("encrypt --type i9 -1,5 -o b.fbs");
    fs::rename(user.path("keys/default.secret"), user.path("away")).unwrap();
    assert_eq!(user.ok("max @a.fbs @b.fbs -o m.fbs"), "");
    user.fails(2, "max @a.fbs @b.fbs", &["secret key", "-o FILE"]);
    let description = user.json("inspect m.fbs");
    assert_eq!(description["type"], "i9");
    assert_eq!((&description["length"], &description["encoding"]), (&json!(2), &json!("packed")));
    assert_eq!(user.json(&format!("inspect {}", user.evaluation_key_file()))["key_id"], description["key_id"]);

    fs::rename(user.path("away"), user.path("keys/default.secret")).unwrap();
    assert_eq!(user.ok("decrypt m.fbs"), "-1 7");
    assert_eq!(user.json("decrypt m.fbs"), json!({ "outputs": [[-1, 7]] }));
    assert_eq!(user.piped(&user.read("m.fbs"), "add - 1"), "0 8");
}

#[test]
fn all_operations_against_a_server_that_keeps_its_keys() {
    let mut user = User::with_keys();
    user.write("bids.csv", "name,bid,ask\nann,900,40000\nbob,35,35\ncy,65535,2\n");
    user.write("parity.txt", "0\n1\n1\n0\n");
    let server = user.serve("--workers 2");
    assert_eq!(user.ok("health"), "SERVING");
    assert_eq!(user.json("info")["workers"], 2);
    assert_eq!(user.ok("key list"), "");

    let sorted = user.json("sort --type u16 @bids.csv#bid");
    assert_eq!(sorted["outputs"], json!([[35, 900, 65535]]));
    for name in ["rotations", "compute_ms", "sent_bytes", "received_bytes"] {
        assert!(sorted["stats"][name].as_f64().unwrap() > 0.0, "{name}");
    }
    assert!(sorted["stats"]["queue_ms"].is_number() && sorted["stats"]["log2_failure"].is_number());

    // The server is killed, and the user can no longer upload: the key must come from the store.
    drop(server);
    user.fails(1, "health", &["cannot connect"]);
    let _server = user.serve("--workers 1 --max-job-work 500");
    user.write(&user.evaluation_key_file(), "");
    assert_eq!(user.ok("compare --type u16 @bids.csv#bid @bids.csv#ask"), "-1 0 1");
    assert_eq!(user.ok("add --type u16 @bids.csv#bid @bids.csv#ask"), "40900 70 1");
    assert_eq!(user.ok("max --type u16 @bids.csv#ask"), "40000");
    assert_eq!(user.ok("relu --type i8 -5,3"), "0 3");
    assert_eq!(user.ok("lut --type u2 --out-type u1 --table parity.txt 1,3"), "1 0");
    user.fails(2, &format!("sort --type u64 {}", "1,".repeat(64)), &["limit of 500"]);

    let id = user.json("key list")["keys"][0]["key_id"].as_str().unwrap().to_owned();
    assert_eq!(user.ok("key delete"), id);
    user.fails(2, &format!("key delete {id}"), &["no key", &id]);
    fs::remove_file(user.path(user.evaluation_key_file())).unwrap();
    assert_eq!(user.ok("key upload"), id);
    assert!(user.ok("key list").starts_with(&id));
}

#[test]
fn tables_are_sent_encrypted_from_text_or_from_a_file() {
    let user = User::with_keys();
    user.write("table.txt", "-7\n100\n0\n31\n");
    assert_eq!(user.ok("lut --type u2 --out-type i8 --table table.txt --encrypt-table 0,1,3"), "-7 100 31");
    user.ok("encrypt --type i8 @table.txt -o table.fbs");
    let job = user.json("lut --type u2 --table table.fbs 3,0");
    assert_eq!((&job["outputs"], &job["stats"]["steps"][0]["packs"]), (&json!([[31, -7]]), &json!(2)));
    user.fails(2, "lut --type u2 --out-type u8 --table table.fbs 1", &["table.fbs", "i8", "expected u8"]);
    user.fails(2, "lut --type u3 --table table.fbs 1", &["4 entries", "need 8"]);
}

#[test]
fn a_key_that_rots_on_the_server_is_uploaded_again() {
    let mut user = User::with_keys();
    let _server = user.serve("--workers 1");
    let stored = format!("store/keys/default/{}.default", user.ok("key upload"));
    user.write(&stored, "rot");
    assert_eq!(user.ok("relu --type i8 -5,3"), "0 3");
    assert!(user.read(&stored) == user.read(&user.evaluation_key_file()));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_server_cleanly() {
    let mut user = User::new();
    let mut server = user.serve("--workers 1");
    crate::fixture::signal("TERM", &server.0);
    assert!(server.0.wait().unwrap().success());
}
