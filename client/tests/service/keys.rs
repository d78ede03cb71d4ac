//! The key store and the key cache.

use std::fs;

use fbs_client::{Client, Operation, Params, Reason};

use crate::fixture::*;

async fn refusal_under(keys: &Keys, client: &Client) -> Option<Reason> {
    let input = [keys.encrypt("i4", &[1])];
    client.evaluate(&auto(Operation::Relu), &input).await.unwrap_err().reason()
}

#[tokio::test]
async fn a_key_survives_a_restart_and_its_deletion_does_too() {
    let folder = tempfile::tempdir().unwrap();
    let start = async || own_server(|config| config.store = Some(folder.path().join("store"))).await;
    let (id, size) = (KEYS.secret.id(), Params::DEFAULT.upload_bytes() as u64);

    let (server, client) = start().await;
    let mut last = None;
    let upload = client.upload_key(&KEYS.evaluation).on_progress(|sent| last = Some((sent.done, sent.total)));
    let info = upload.await.unwrap();
    assert_eq!((info.id, info.params.as_str(), info.size_bytes), (id, "default", size));
    assert_eq!(last, Some((size, size)));
    server.shutdown().await;

    let (server, client) = start().await;
    assert_eq!(client.find_key(id, Params::DEFAULT).await.unwrap().as_ref(), Some(&info));
    assert_eq!(client.list_keys().await.unwrap(), [info]);
    KEYS.assert_served_by(&client).await;
    client.delete_key(id, Params::DEFAULT).await.unwrap();
    assert_eq!(refusal_under(&KEYS, &client).await, Some(Reason::UnknownKey));
    assert_eq!(metric(&server, "fbs_key_cache_bytes").await, 0.0);
    server.shutdown().await;

    let (_server, client) = start().await;
    assert_eq!(client.find_key(id, Params::DEFAULT).await.unwrap(), None);
}

#[tokio::test]
async fn a_damaged_stored_key_is_named_and_an_upload_mends_it() {
    let folder = tempfile::tempdir().unwrap();
    let (server, client) = own_server(|config| config.store = Some(folder.path().into())).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let path = folder.path().join(format!("keys/default/{}.default", KEYS.secret.id()));
    let mut bytes = fs::read(&path).unwrap();
    bytes[1 << 20] ^= 1;
    fs::write(&path, bytes).unwrap();

    assert_eq!(refusal_under(&KEYS, &client).await, Some(Reason::StoredKeyDamaged));
    let submitted = client.submit(&auto(Operation::Relu), &[KEYS.encrypt("i4", &[1])]).await;
    assert_eq!(submitted.unwrap_err().reason(), Some(Reason::StoredKeyDamaged));
    assert_eq!(metric(&server, "fbs_key_cache_bytes").await, 0.0);
    client.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.assert_served_by(&client).await;
}

#[tokio::test]
async fn a_full_store_takes_a_replacement_but_no_new_key() {
    let (_server, client) = own_server(|config| config.limits.overall.max_keys = 1).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    let error = client.upload_key(&BLOCK_KEYS.evaluation).await.unwrap_err();
    assert_eq!(error.reason(), Some(Reason::StoreFull));
    assert!(error.to_string().contains("limit of 1"));
    client.upload_key(&KEYS.evaluation).await.unwrap();
    assert_eq!(client.list_keys().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_cache_of_one_key_serves_two_in_turn_and_keeps_the_one_in_use() {
    let room = Params::all().iter().map(|params| params.memory_bytes()).max().unwrap();
    let (server, client) = own_server(|config| config.limits.key_cache_bytes = room as u64).await;
    client.upload_key(&KEYS.evaluation).await.unwrap();
    client.upload_key(&BLOCK_KEYS.evaluation).await.unwrap();
    BLOCK_KEYS.assert_served_by(&client).await;

    // Had each of these loaded its own copy, all but one would be refused.
    futures_util::future::join_all([(); 4].map(|()| KEYS.assert_served_by(&client))).await;
    assert_eq!(metric(&server, "fbs_key_cache_bytes").await, Params::DEFAULT.memory_bytes() as f64);

    let long = crate::load::start_long_job(&client).await;
    assert_eq!(refusal_under(&BLOCK_KEYS, &client).await, Some(Reason::Busy));
    long.abort();
}
