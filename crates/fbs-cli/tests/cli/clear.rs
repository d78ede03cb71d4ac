//! What needs neither keys nor a server: operands, tables, `--clear`, `--dry-run`.

use serde_json::json;

use crate::fixture::User;

#[test]
fn every_operation_on_clear_values_makes_no_keys() {
    let user = User::new();
    user.write("square.txt", "0\n1\n0x4\n0X1\n");
    assert_eq!(user.ok("sort --type u8 9,4,7,1 --clear"), "1 4 7 9");
    assert_eq!(user.ok("compare --clear -300,0,5 0 --type I16"), "-1 0 1");
    assert_eq!(user.ok("add --clear --type u32 4294967295,1 2"), "1 3");
    assert_eq!(user.ok("max --clear --type i8 -5,3 -7"), "-5 3");
    assert_eq!(user.ok("max --clear --type i8 -5,-3,-9"), "-3");
    assert_eq!(user.ok("relu --clear --type i8 -5,3"), "0 3");
    assert_eq!(user.ok("lut --clear --type i2 --out-type u3 --table square.txt -2,-1,1"), "4 1 1");
    assert_eq!(user.ok("lut --clear --type u1 --out-type u3 --table @square.txt 0,1 1,0"), "4 1");
    assert_eq!(user.list("."), ["square.txt"]);
}

#[test]
fn json_holds_64_bit_values_exactly() {
    let user = User::new();
    assert_eq!(user.json("max --clear --type u64 0xffffffffffffffff 1")["outputs"], json!([[u64::MAX]]));
    assert_eq!(user.json("sort --clear --type i64 0,-9223372036854775808")["outputs"], json!([[i64::MIN, 0]]));
}

#[test]
fn operands_come_from_files_columns_and_standard_input() {
    let user = User::new();
    let utf16: Vec<u8> = "\u{feff}3\r\n1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    user.write("wide.txt", utf16);
    user.write("lot#7.txt", "\u{feff}3\n\n1\n");
    user.write("lot#7.csv", b"Ench\xe8res\r\n\r\nname;Bid\r\nZo\xe9;3\r\nann;1\r\n;\r\n");
    for operand in ["@wide.txt", "@lot#7.txt", "@lot#7.csv#bid"] {
        assert_eq!(user.ok(&format!("sort --clear --type u8 {operand}")), "1 3");
    }
    assert_eq!(user.piped(b"3\n1\n", "add --clear --type u8 10 -"), "13 11");
    assert_eq!(user.piped(b"a,b\n1,2\n", "add --clear --type u8 10 @-#b"), "12");
}

#[test]
fn a_dry_run_reports_the_planned_rotations() {
    let user = User::new();
    user.write("table.txt", (0..256).map(|i| format!("{}\n", i * i * 37 % 251)).collect::<String>());
    let ceilings = [
        ("compare --type u32 1 2", 11),
        ("add --type u32 1 2", 16),
        ("max --type u8 1 2", 3),
        ("max --type u32 1 2", 9),
        ("relu --type i32 1", 2),
        ("lut --type u8 --table table.txt 1", 5),
        ("sort --type u8 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", 189),
    ];
    for (job, ceiling) in ceilings {
        let stats = &user.json(&format!("{job} --dry-run --workers 1"))["stats"];
        assert!((1..=ceiling).contains(&stats["rotations"].as_u64().unwrap()), "{job}: {stats}");
        assert!(stats["log2_failure"].as_f64().unwrap() < -120.0, "{job}: {stats}");
    }
    assert!(user.ok("add --type u8 1 2 --dry-run --params block").contains("block"));
    assert_eq!(user.list("."), ["table.txt"]);
}

#[test]
fn a_dry_run_names_each_step_and_its_method() {
    let user = User::new();
    let plan = user.ok("sort --type u4 3,1,2,0 --method tree-mv --dry-run");
    assert!(plan.split_whitespace().collect::<Vec<_>>().join(" ").contains("work min-max tree-mv 5 "), "{plan}");
    user.fails(2, "add --type u8 1 2 --method tree --dry-run", &["tree", "use chaining"]);

    // The plan for an encrypted table is the same whatever it holds.
    user.write("zeros.txt", "0\n".repeat(64));
    user.write("squares.txt", (0..64).map(|i| format!("{}\n", i * i % 61)).collect::<String>());
    let stats =
        |table| user.json(&format!("lut --type u6 --table {table} --encrypt-table 1 --dry-run"))["stats"].clone();
    assert_eq!(stats("zeros.txt"), stats("squares.txt"));
    assert_eq!(stats("zeros.txt")["steps"][0]["method"], "tree");
    assert_eq!(user.ok("lut --type u6 --table squares.txt --encrypt-table 0,9,63 --clear"), "0 20 4");
}

#[test]
fn params_and_the_embedded_server_describe_themselves() {
    let user = User::new();
    assert!(user.ok("params").contains("block"));
    assert_eq!(user.json("params")["params"][0]["name"], "default");
    let info = user.json("info --workers 3 --simd portable");
    assert_eq!((&info["workers"], &info["simd"]), (&json!(3), &json!("portable")));
    assert!(user.list(".").is_empty());
}

#[test]
fn the_smallest_set_that_can_run_a_method_is_picked() {
    let user = User::new();
    user.write("t.txt", (0..64).map(|x| format!("{}\n", (x * x * x / 5 + x / 3) % 8)).collect::<String>());
    let cases = [
        ("--type u6 63 --method sorted", "sorted6"),
        ("--type u6 63 --method sorted --out-type u8", "sorted8"),
        ("--type u3 7 7 --method chaining", "sorted6"),
        ("--type u6 63 --method circuit", "circuit"),
        ("--type u6 63", "default"),
    ];
    for (flags, set) in cases {
        let reply = user.json(&format!("lut --clear --table t.txt {flags}"));
        assert_eq!(
            (&reply["stats"]["params"], &reply["outputs"]),
            (&json!(set), &json!([[(63 * 63 * 63 / 5 + 21) % 8]]))
        );
    }
    user.fails(2, "lut --clear --table t.txt --type u6 0 --method circuit --params default", &["the set `circuit`"]);
}
