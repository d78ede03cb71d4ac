//! The commands in each example's README, as written.

use std::fs;
use std::path::Path;

use crate::fixture::{User, succeeded};

#[test]
fn auction() {
    follow("auction", &User::new());
}

#[test]
fn screen() {
    follow("screen", &User::with_keys());
}

#[test]
fn digits() {
    follow("digits", &User::with_keys());
}

/// Runs each `sh` block. A `text` block is the output of the one before it.
fn follow(example: &str, user: &User) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(example);
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        fs::copy(file.path(), user.path(file.file_name())).unwrap();
    }
    let (readme, mut output, mut compared) = (String::from_utf8(user.read("README.md")).unwrap(), String::new(), 0);
    for block in readme.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => output = succeeded(user.shell(script).output().unwrap()),
            ("text", expected) => {
                assert_eq!(output, expected.lines().collect::<Vec<_>>().join(" "));
                compared += 1;
            }
            (language, _) => panic!("{example} has a block of {language:?}"),
        }
    }
    assert!(compared > 0, "{example} shows no output");
}
