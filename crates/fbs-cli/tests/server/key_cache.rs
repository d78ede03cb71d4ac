//! More keys than the cache holds.

use fbs_client::{JobState, Params};
use futures_util::future::join_all;

use crate::fixture::*;

#[tokio::test]
async fn eight_keys_take_turns_in_a_cache_of_two() {
    let (site, keys) = (Site::new(), [(); 8].map(|()| Keys::new()));
    let (bound, compact) = (2 * Params::DEFAULT.memory_bytes() as u64, Params::DEFAULT.upload_bytes() as u64);
    let server = site.serve(&format!("--key-cache-bytes {bound} --max-wait 10m"));
    let client = server.client().await;
    for key in &keys {
        client.upload_key(&key.evaluation).await.unwrap();
    }
    let use_key = async |key: &Keys| {
        let job = key.add(2);
        job.run(&client).await.unwrap();
        assert!(server.metric("fbs_key_cache_bytes") <= bound as f64);
        job.check(&client, &job.submit(&client).await.unwrap()).await;
    };
    join_all(keys.iter().map(use_key)).await;

    let (loads, peak) = (server.metric("fbs_key_loads_total"), server.peak_bytes());
    eprintln!("{loads} loads; the peak of resident memory was {} MB for a bound of {} MB", peak / MB, bound / MB);
    // The overhead that docs/server.md states: two keys being loaded, and the process itself.
    assert!(loads >= 8.0 && peak < bound + 2 * compact + 100 * MB);
}

#[tokio::test]
async fn long_jobs_take_turns_by_key_and_uploading_a_key_again_disturbs_none() {
    let (site, other) = (Site::new(), Keys::new());
    let server = site.serve(&format!("--key-cache-bytes {}", Params::DEFAULT.memory_bytes()));
    let client = server.client_with_key().await;
    client.upload_key(&other.evaluation).await.unwrap();
    let first = KEYS.endless().submit(&client).await.unwrap();
    await_state(&client, &first, JobState::Running).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.add(1).run(&client).await.unwrap();

    let waiting = other.endless().submit(&client).await.unwrap();
    KEYS.add(1).run(&client).await.unwrap();
    let later = KEYS.endless().submit(&client).await.unwrap();
    assert!(KEYS.endless().run(&client).await.is_err_and(|error| error.to_string().contains("--key-cache-bytes")));
    client.cancel_job(first.id).await.unwrap();
    await_state(&client, &waiting, JobState::Running).await;
    assert_eq!(client.job(later.id).await.unwrap().state, JobState::Queued);
}

const MB: u64 = 1_000_000;
