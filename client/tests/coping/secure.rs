//! TLS and tokens, from the client's side.

use std::fs;

use fbs_client::{Client, Error, Reason};
use fbs_server::{Tls, TokenFile};
use rcgen::generate_simple_self_signed;

use crate::fixture::*;

#[tokio::test]
async fn the_certificate_is_checked_against_the_name_and_not_the_address() {
    let folder = tempfile::tempdir().unwrap();
    let [own, stranger] = [(); 2].map(|()| generate_simple_self_signed(["fbs.test".to_owned()]).unwrap());
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    fs::write(&certificate, own.cert.pem()).unwrap();
    fs::write(&key, own.signing_key.serialize_pem()).unwrap();
    let server = server(|config| config.tls = Some(Tls::new(certificate, key))).await;
    let address = server.address();
    let to = |url| Client::builder(url).resolver(move |_, _| std::future::ready(Ok(vec![address])));

    run_small_job(&to("fbs.test").ca_certificate(own.cert.pem()).connect().await.unwrap()).await.unwrap();
    for builder in [to("other.test").ca_certificate(own.cert.pem()), to("fbs.test").ca_certificate(stranger.cert.pem())]
    {
        let error = builder.on_retry(|error, _| panic!("retried: {error}")).connect().await.unwrap_err();
        assert!(matches!(error, Error::Tls { .. }) && error.to_string().contains("certificate"), "{error}");
    }
    let error = to("fbs.test").retries(0).connect().await.unwrap_err();
    assert!(error.to_string().contains("https://"), "{error}");
}

#[tokio::test]
async fn a_token_names_the_tenant_and_is_never_printed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tokens");
    let token = TokenFile::new(&path).create("alice").unwrap().secret;
    let server = server(|config| config.tokens = Some(path)).await;

    let builder = Client::builder(&server.url()).token(token.as_str());
    let client = builder.clone().connect().await.unwrap();
    assert_eq!(client.info().await.unwrap().tenant, "alice");
    assert!(!format!("{builder:?} {client:?}").contains(token.as_str()));

    let (stranger, retries) = watched(Client::builder(&server.url()).token("hunter2")).await;
    assert_eq!(stranger.info().await.unwrap_err().reason(), Some(Reason::Unauthenticated));
    assert!(stranger.is_serving().await.unwrap() && retries.is_empty());

    let error = Client::builder(&server.url()).token("hunter2\nx: y").connect().await.unwrap_err();
    assert!(matches!(error, Error::Setting(_)) && !format!("{error:?}").contains("hunter2"), "{error}");
}
