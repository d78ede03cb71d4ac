//! `kill -9` at random moments.

use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::time::{Duration, Instant};

use fbs_client::{JobState, Params};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::sleep;

use crate::fixture::*;

#[tokio::test]
async fn fifty_kills_lose_nothing_acknowledged_and_show_nothing_partial() {
    let (site, job, mut random) = (Site::new(), KEYS.add(1), StdRng::seed_from_u64(50));
    let (worker, uploader) = (site.token("worker"), site.token("uploader"));
    let mut server = site.serve("--tokens tokens");
    let (client, start) = (server.tenant(&worker).await, Instant::now());
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let upload_time = start.elapsed();
    let (mut jobs, mut results, mut keys_acknowledged, mut drafts) = (Vec::new(), HashMap::new(), 0, 0);

    for round in 0..50 {
        let (client, other) = (server.tenant(&worker).await, server.tenant(&uploader).await);
        let mut has_key = false;
        if round % 3 == 1 {
            // The first submission after a start is slow, as it checks the key.
            jobs.push(job.submit(&client).await.unwrap());
        }
        let writes = async {
            if round % 3 == 0 {
                has_key = other.upload_key(&KEYS.evaluation).await.is_ok();
            } else {
                for _ in 0..4 {
                    jobs.extend(job.submit(&client).await);
                }
            }
        };
        let kill = async {
            let results =
                || site.files("store/job-data").iter().filter(|path| path.to_string_lossy().contains("result")).count();
            let span = match round % 3 {
                0 => upload_time.mul_f64(2.0),
                1 => Duration::from_millis(20),
                _ => {
                    let (before, start) = (results(), Instant::now());
                    while results() == before {
                        assert!(start.elapsed().as_secs() < 300, "no job ends");
                        sleep(Duration::from_millis(1)).await;
                    }
                    Duration::from_millis(2)
                }
            };
            sleep(span.mul_f64(random.random())).await;
            server.process.0.kill().unwrap();
        };
        tokio::join!(writes, kill);
        server.process.wait();
        drafts += site.files("store").iter().filter(|path| path.to_string_lossy().contains('#')).count();

        server = site.serve("--tokens tokens");
        let (client, other) = (server.tenant(&worker).await, server.tenant(&uploader).await);
        let is_listed = !other.list_keys().await.unwrap().is_empty();
        assert!(is_listed || !has_key, "round {round} lost a key");
        keys_acknowledged += u32::from(has_key);
        if is_listed {
            assert!(fs::read(&site.files("store/keys/uploader")[0]).unwrap() == KEYS.evaluation.as_bytes());
            other.delete_key(KEYS.secret.id(), Params::DEFAULT).await.unwrap();
        }
        let listed = client.list_jobs().await.unwrap();
        assert!(jobs.iter().all(|job| listed.iter().any(|known| known.id == job.id)), "round {round} lost a job");
        for done in listed.iter().filter(|job| job.state == JobState::Succeeded) {
            if let Entry::Vacant(first) = results.entry(done.id) {
                first.insert((done.ended, job.check(&client, done).await));
            }
        }
    }

    // Those that were stored and never acknowledged must be whole too.
    let client = server.tenant(&worker).await;
    let listed = client.list_jobs().await.unwrap();
    for one in &listed {
        let result = (job.check(&client, one).await, client.job(one.id).await.unwrap().ended);
        assert!(results.get(&one.id).is_none_or(|(ended, first)| (first, ended) == (&result.0, &result.1)));
    }
    eventually("no rubbish is left", async || site.files("store/job-data").len() == 2 * listed.len()).await;
    eprintln!(
        "{keys_acknowledged} of 17 keys and {} of {} stored jobs were acknowledged; the kills cut {drafts} files short",
        jobs.len(),
        listed.len()
    );
    assert!(!jobs.is_empty() && !site.log().contains("ERROR"));
}
