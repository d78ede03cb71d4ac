//! The key folder and the encrypted files of the first release.

use std::fs;
use std::path::Path;

use crate::fixture::User;

#[test]
fn old_files_of_every_layout_are_operands() {
    let (user, frozen) = (User::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../fbs-core/frozen/v1"));
    for name in ["default.secret", "joined.fbs", "lwe.fbs", "result.fbs"] {
        fs::copy(frozen.join(name), user.path(name)).unwrap();
    }
    assert_eq!(user.ok("add @joined.fbs @lwe.fbs --keys ."), "1 0 -2 -1 -4 -2 1 0 -2");
    assert_eq!(user.ok("relu @result.fbs --keys ."), "0 2 2");
    let id = user.json("inspect result.fbs")["key_id"].as_str().unwrap().to_owned();
    assert!(user.path(format!("{id}.default.eval")).exists());
}
