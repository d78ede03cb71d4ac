//! `fbs eval`.

use serde_json::json;

use crate::fixture::User;

#[test]
fn a_program_gives_each_output_encrypted_and_clear() {
    let user = User::with_keys();
    user.write("data.csv", "a,b\n0,7\n0,-9\n");
    user.write("p.txt", "\u{feff}# Two outputs\r\nm = max(a, b)\r\nreturn relu(m - k), argmax(m)\r\n");
    let command = "eval @p.txt --input a:i8=1,-2 --input b:i8=@data.csv#b --const k=3 --input spare:u1=1";
    let (encrypted, clear) = (user.json(command), user.json(&format!("{command} --clear")));
    assert_eq!(encrypted["outputs"], json!([[4, 0], [0]]));
    assert_eq!(clear["outputs"], encrypted["outputs"]);
    assert_eq!(user.ok(&format!("{command} --clear")), "4 0  0");
    assert_eq!(user.piped(b"-a", "eval - --type i4 -i a=3 --clear"), "-3");
    assert_eq!(user.ok("eval -a*2 -i a:i8=3 --clear"), "-6");
}

#[test]
fn outputs_stay_encrypted_and_feed_the_next_program() {
    let user = User::with_keys();
    user.ok("eval sum(a),a>2 --input a:u4=9,2,15 -o total.fbs -o large.fbs");
    assert_eq!(user.ok("decrypt total.fbs"), "26");
    assert_eq!(user.ok("eval select(c,t,1) --input c=@large.fbs --input t=@total.fbs"), "26 1 26");
    user.fails(2, "eval t --input t:u8=@total.fbs", &["total.fbs", "u6", "u8"]);
    user.fails(2, "eval a+t --input a:u6=1 --const t=@total.fbs", &["--const \"t\"", "--input"]);
}

#[test]
fn a_table_in_a_program_picks_the_set_that_its_method_needs() {
    let stats = &User::new().json("eval lut(t,a) --const t=3,1,0,2 --input a:u2=1 --method sorted --dry-run")["stats"];
    assert_eq!((&stats["params"], &stats["rotations"]), (&json!("sorted5"), &json!(1)));
}

#[test]
fn mistakes_are_refused_before_any_key_is_made() {
    let user = User::new();
    user.write("p.txt", "x = a\nreturn x[2]\n");
    let cases: &[(&str, &[&str])] = &[
        ("eval @p.txt -i a:u8=1,2", &["p.txt", "line 2, column 10", "index 2", "  return x[2]\n           ^"]),
        ("eval p.txt -i a:u8=1", &["put @ before it"]),
        ("eval a+b -i a:u8=1 -i b:i8=1", &["column 2", "u8 and i8"]),
        ("eval a+c -i a:u8=1", &["unknown name \"c\""]),
        ("eval a+k -i a:u8=1 --const k=256", &["256 does not fit u8"]),
        ("eval a -i a=1", &["--input \"a\"", "type"]),
        ("eval a -i a:u8", &["NAME:TYPE=OPERAND"]),
        ("eval a -i a:u2=4", &["--input \"a\"", "4 does not fit u2"]),
        ("eval a -i a:u8=1 --const a=1", &["twice"]),
        ("eval 1+1", &["no encrypted input"]),
        ("eval a,a -i a:u8=1 -o x.fbs", &["once for each output"]),
        ("eval a,a -i a:u8=1 -o x.fbs -o ./x.fbs", &["two outputs"]),
        (&format!("eval {}a -i a:u8=1", "(".repeat(1000)), &["limit of 64"]),
    ];
    for (arguments, words) in cases {
        user.fails(2, arguments, words);
    }
    assert_eq!(user.list("."), ["p.txt"]);
}
