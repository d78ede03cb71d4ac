//! A store and a token file that the first release wrote.

use std::fs;
use std::path::Path;

use fbs_client::{JobState, Reason, SecretKey};

use crate::fixture::*;

#[tokio::test]
async fn its_results_open_and_its_unfinished_jobs_finish() {
    let (site, frozen) = (Site::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../server/frozen"));
    let secret = SecretKey::from_bytes(&fs::read(frozen.join("secret.key")).unwrap()).unwrap();
    let write = |name: &Path, bytes: &[u8]| {
        fs::create_dir_all(site.path(name).parent().unwrap()).unwrap();
        fs::write(site.path(name), bytes).unwrap();
    };
    for file in site.files(&frozen) {
        write(file.strip_prefix(&frozen).unwrap(), &fs::read(&file).unwrap());
    }
    // An evaluation key is too large to freeze.
    write(format!("store/keys/alice/{}.default", secret.id()).as_ref(), secret.evaluation_key(|_, _| {}).as_bytes());

    let server = site.serve("--tokens tokens --job-retention 1000y");
    let client = server.tenant(fs::read_to_string(frozen.join("alice.token")).unwrap().trim()).await;
    let jobs = client.list_jobs().await.unwrap();
    let named = |key: &str| jobs.iter().find(|job| job.idempotency_key == key).unwrap();
    assert_eq!((jobs.len(), named("cancelled").state), (5, JobState::Cancelled));
    assert_eq!(named("failed").error.as_ref().unwrap().reason, Reason::UnknownKey);
    let sums = (0..600).map(|value| (value + 99) % 256).collect();
    for (key, expected) in [("done", vec![0, 5]), ("started", (1..=16).collect()), ("sharded", sums)] {
        let outputs = client.wait_job(named(key)).await.unwrap().outputs;
        assert_eq!(secret.decrypt(&outputs[0]).unwrap(), expected, "{key}");
    }
    assert_eq!(client.job(named("started").id).await.unwrap().attempts, 2);
    let shards_left = server.metric("fbs_shards_total");
    assert!(shards_left > 0.0 && server.metric("fbs_rotations_total") < named("sharded").progress.total as f64);
}
