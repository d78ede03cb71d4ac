//! Tokens and certificates.

use std::io::{BufRead, BufReader};

use rcgen::generate_simple_self_signed;

use crate::fixture::{Served, User, succeeded};

#[test]
fn a_token_comes_from_a_flag_a_variable_or_a_file() {
    let mut user = User::new();
    let token = user.ok("token create alice --tokens tokens");
    let _server = user.serve("--workers 1 --tokens tokens");
    assert_eq!(user.ok("health"), "SERVING");
    user.fails(2, "info", &["--token"]);
    user.fails(2, "job list --token wrong", &["token"]);

    assert_eq!(user.json(&format!("info --token {token}"))["tenant"], "alice");
    let with_variable = |arguments| succeeded(user.command(arguments).env("FBS_TOKEN", &token).output().unwrap());
    assert!(with_variable("info").contains("alice"));
    assert!(!with_variable("info --help").contains(&token));

    let text = format!("\u{feff}# alice\r\n\r\n {token} \r\n");
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        user.write("token", bytes);
        assert_eq!(user.json("info --token-file token")["tenant"], "alice");
    }
    user.fails(2, "info --token-file token --token-file token", &["2 tokens"]);
    user.fails(2, "info --token-file token --token other", &["expected one"]);
    user.write("token", "\n");
    user.fails(2, "info --token-file token", &["no token"]);
}

#[test]
fn health_asks_the_metrics_port_without_any_credential() {
    let user = User::new();
    let mut server = Served(user.command("serve --listen 127.0.0.1:0 --store store --json").spawn().unwrap());
    let line = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let started: serde_json::Value = serde_json::from_str(&line).unwrap();
    let address = started["metrics_url"].as_str().unwrap().split('/').nth(2).unwrap();
    assert_eq!(user.ok(&format!("health --metrics-listen {address}")), "SERVING");
    assert_eq!(user.ok(&format!("health --metrics-listen {}", address.replace("127.0.0.1", "0.0.0.0"))), "SERVING");
    drop(server);
    user.fails(1, &format!("health --metrics-listen {address}"), &["/readyz"]);
}

#[test]
fn both_sides_of_mutual_tls_are_checked() {
    let mut user = User::new();
    for name in ["server", "client"] {
        let made = generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        user.write(&format!("{name}.pem"), made.cert.pem());
        user.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }
    let _server = user.serve("--workers 1 --tls-cert server.pem --tls-key server.key --tls-client-ca client.pem");
    let identity = "--client-cert client.pem --client-key client.key";
    assert_eq!(user.ok(&format!("health --ca-cert server.pem {identity}")), "SERVING");

    user.fails(1, &format!("health --ca-cert client.pem {identity}"), &["TLS", "--ca-cert"]);
    user.fails(1, "health --ca-cert server.pem", &["ertificate"]);
    user.fails(2, "health --ca-cert server.key", &["server.key", "no certificate"]);
    user.fails(2, "health --ca-cert server.pem --client-cert client.pem", &["--client-key"]);
    user.fails(
        2,
        "health --ca-cert server.pem --client-cert client.pem --client-key server.key",
        &["TLS", "--client-key"],
    );
}
