//! `fbs loadtest`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Output;
use std::thread;

use serde_json::{Value, json};

use crate::fixture::User;
#[cfg(unix)]
use crate::fixture::signal;

#[test]
fn a_mix_reaches_every_tenant_and_leaves_no_key() {
    let mut user = User::new();
    let tokens = ["alice", "bob"].map(|tenant| user.ok(&format!("token create {tenant} --tokens tokens")));
    user.write("both", tokens.join("\n"));
    let _server = user.serve("--workers 2 --tokens tokens --max-wait 1000");
    let mix = "--op add=2,compare:i5,max,relu:i8:2,sort:u2:3,lut --type u4";
    let report = user.json(&format!("loadtest --token-file both {mix} --rate 7 --duration 2s --html report.html"));

    assert_eq!(counts(&report), [14, 14, 0, 0, 0]);
    let column = |list: &str, name: &str| -> Value {
        report[list].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
    };
    assert_eq!(column("ops", "ok"), json!([4, 2, 2, 2, 2, 2]));
    assert_eq!((column("tenants", "name"), column("tenants", "ok")), (json!(["alice", "bob"]), json!([7, 7])));
    assert!(0.0 < report["p50_ms"].as_f64().unwrap() && report["p50_ms"].as_f64() <= report["p99_ms"].as_f64());
    let elapsed = report["elapsed_s"].as_f64().unwrap();
    assert!(elapsed > 13.0 / 7.0 && (report["throughput"].as_f64().unwrap() * elapsed - 14.0).abs() < 0.01);

    let page = String::from_utf8(user.read("report.html")).unwrap();
    assert!(page.matches("<svg").count() == 2 && page.contains("tenant bob") && !page.contains("<script"));
    for token in tokens {
        assert_eq!(user.ok(&format!("key list --token {token}")), "");
    }
}

#[test]
fn refusals_are_counted_and_never_retried() {
    let mut user = User::new();
    let _server = user.serve("--workers 1 --max-jobs 1");
    let report = user.json("loadtest --op add:u32:4 --rate 100 --duration 200ms --retries 5");
    let [sent, ok, wrong, rejected, failed] = counts(&report);
    assert!((sent, wrong, failed) == (20, 0, 0) && ok > 0 && rejected > 0 && ok + rejected == 20, "{report}");
    assert!(report["retried"] == 0 && report["rejected_latency"]["p99_ms"].is_number());
}

#[test]
fn a_wrong_answer_fails_the_test_and_is_still_reported() {
    let mut user = User::new();
    let _server = user.serve("--workers 2 --max-wait 1000");
    user.server = Some(adding_by_max(user.server.as_deref().unwrap()));
    let output = user.command("loadtest --op add:u8:8,relu:i4 --rate 4 --duration 1s --json").output().unwrap();
    let report = failed_report(&output, "wrong answers: 2");
    assert_eq!(counts(&report), [4, 2, 2, 0, 0]);
    assert!(report["problems"][0]["example"].as_str().unwrap().starts_with("add:u8:8: element"));
}

#[test]
fn a_ramp_that_cannot_meet_its_goal_says_so() {
    let arguments = "loadtest --op add:u4 --ramp --rate 4 --duration 1s --latency-goal 1us --json";
    let report = failed_report(&User::new().command(arguments).output().unwrap(), "no rate met");
    let steps = report["ramp"]["steps"].as_array().unwrap();
    assert_eq!(steps.iter().map(|step| counts(step)[1]).collect::<Vec<_>>(), [4, 2, 1]);
    assert!(report["ramp"]["max_rate"].is_null());
}

#[cfg(unix)]
#[test]
fn an_interrupted_test_reports_and_deletes_its_key_and_jobs() {
    let mut user = User::new();
    let _server = user.serve("--workers 1");
    let test =
        start_until(&user, "loadtest --op add:u2 --concurrency 2 --detach --duration 10m --json", "in flight, p99");
    signal("INT", &test);

    let report = failed_report(&test.wait_with_output().unwrap(), "interrupted");
    let [sent, ok, ..] = counts(&report);
    assert!(ok > 0 && ok == sent && report["abandoned"] == 2, "{report}");
    assert_eq!((user.ok("key list"), user.ok("job list")), (String::new(), String::new()));
}

#[cfg(unix)]
#[test]
fn a_hung_server_does_not_hold_back_the_report() {
    let mut user = User::new();
    let server = user.serve("--workers 1");
    let test = start_until(&user, "loadtest --op add:u2 --duration 10m --json", "in flight");
    signal("STOP", &server.0);
    signal("TERM", &test);
    let report = failed_report(&test.wait_with_output().unwrap(), "interrupted");
    assert_eq!(report["keys_left"].as_array().unwrap().len(), 1);
}

#[test]
fn a_test_that_checks_no_answer_fails() {
    let mut user = User::new();
    let _server = user.serve("--workers 1 --max-stored-jobs 1 --max-keys 2");
    user.fails(2, "loadtest --key-count 3", &["limit of 2"]);
    let id = user.ok("relu --type i2 1 --detach");
    let output = user.command("loadtest --detach --rate 4 --duration 500ms --json").output().unwrap();
    assert_eq!(counts(&failed_report(&output, "every job was refused")), [2, 0, 0, 2, 0]);
    assert!(user.ok("job list").starts_with(&id));
}

#[test]
fn bad_settings_are_refused_before_any_key_is_made() {
    let user = User::new();
    for (flags, word) in [
        ("--rate 0", "rate"),
        ("--rate NaN", "rate"),
        ("--rate 1e9", "limit"),
        ("--concurrency 0", "concurrency"),
        ("--rate 1 --concurrency 1", "--concurrency"),
        ("--duration 0s", "above zero"),
        ("--key-count 0", "keys"),
        ("--op mul", "\"mul\""),
        ("--op sort --length 5000", "limit"),
        ("--op add --method tree", "tree"),
        ("--html missing/report.html", "missing"),
    ] {
        user.fails(2, &format!("loadtest {flags}"), &[word]);
    }
}

/// Returns once a line of its progress has these words.
#[cfg(unix)]
fn start_until(user: &User, arguments: &str, words: &str) -> std::process::Child {
    let mut test = user.command(arguments).spawn().unwrap();
    let mut log = BufReader::new(test.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    log.find(|line| line.contains(words)).unwrap();
    test
}

fn counts(report: &Value) -> [u64; 5] {
    ["sent", "ok", "wrong", "rejected", "failed"].map(|name| report[name].as_u64().unwrap())
}

#[track_caller]
fn failed_report(output: &Output, words: &str) -> Value {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(words), "{message}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A relay that turns each `add` into a `max`, whose answer has the right key, type and length.
fn adding_by_max(server: &str) -> String {
    // A `Step` message of four bytes: the operation, then the method `auto`.
    const ADD: [u8; 6] = [0x0a, 4, 0x08, 4, 0x10, 1];
    const MAX: [u8; 6] = [0x0a, 4, 0x08, 3, 0x10, 1];
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.replace("http://", ""));
    let url = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(&server).unwrap();
            let (mut replies, mut to_client) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut replies, &mut to_client));
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 20];
                while let Ok(length @ 1..) = client.read(&mut buffer) {
                    while let Some(at) = buffer[..length].windows(ADD.len()).position(|bytes| bytes == ADD) {
                        buffer[at..][..MAX.len()].copy_from_slice(&MAX);
                    }
                    server.write_all(&buffer[..length])?;
                }
                io::Result::Ok(())
            });
        }
    });
    url
}
