//! `--detach` and `fbs job`.

use serde_json::json;

use crate::fixture::User;

#[test]
fn a_detached_job_gives_its_result_in_the_clear_or_encrypted() {
    let mut user = User::with_keys();
    user.fails(2, "sort --type u8 9,4 --detach", &["--server"]);
    let _server = user.serve("--workers 2");
    let id = user.ok("sort --type u8 9,4,7 --detach --idempotency-key bids");
    assert_eq!(user.ok("sort --type u8 9,4,7 --detach --idempotency-key bids"), id);
    user.fails(2, "sort --type u8 9,4 --detach --idempotency-key bids", &["idempotency"]);

    assert_eq!(user.ok(&format!("job wait {id}")), "4 7 9");
    assert_eq!(user.json(&format!("job wait {}", id.to_uppercase()))["outputs"], json!([[4, 7, 9]]));
    user.fails(2, &format!("job wait {id} --keys elsewhere"), &["secret key", "-o FILE"]);
    user.fails(2, &format!("job wait {id} -o a.fbs -o b.fbs"), &["once for each output"]);
    assert_eq!(user.ok(&format!("job wait {id} --keys elsewhere -o sorted.fbs")), "");
    assert_eq!(user.ok("decrypt sorted.fbs"), "4 7 9");

    let status = user.json(&format!("job status {id}"));
    assert_eq!((&status["state"], &status["percent"]), (&json!("succeeded"), &json!(100)));
    assert_eq!(user.json("job list")["jobs"], json!([status]));
    assert_eq!(user.ok(&format!("job cancel {id}")), "succeeded");
    user.ok(&format!("job delete {id}"));
    user.fails(2, &format!("job status {id}"), &["job"]);
    user.fails(2, "job status 12", &["32 hexadecimal digits"]);
}

#[test]
fn a_long_job_outlasts_a_timeout_only_if_it_is_detached() {
    let mut user = User::with_keys();
    let _server = user.serve("--workers 1");
    let sort = format!("sort --type u16 {}", ["7"; 256].join(","));
    let id = user.ok(&format!("{sort} --detach"));
    user.fails(1, &format!("{sort} --timeout 2s"), &["timeout of 2s"]);
    user.fails(1, &format!("job wait {id} --timeout 0.5"), &["timeout of 500ms"]);

    assert_eq!(user.ok(&format!("job cancel {id}")), "cancelled");
    user.fails(1, &format!("job wait {id}"), &["cancelled"]);
    assert!(user.ok("job list").starts_with(&format!("{id}  cancelled  sort")));
}
