//! Tokens, tenants and TLS.

use std::fs;

use fbs_client::{Params, Reason};
use tonic::Code;

use crate::fixture::*;
use crate::raw;

#[tokio::test]
async fn every_call_needs_a_token_and_shows_another_tenant_nothing() {
    let site = Site::new();
    let (alice, bob) = (site.token("alice"), format!("Bearer {}", site.token("bob")));
    let server = site.serve("--tokens tokens --log trace");
    let (owner, mut channel, job) = (server.tenant(&alice).await, raw::connect(&server).await, KEYS.add(1));
    owner.upload_key(&KEYS.evaluation).await.unwrap();
    let submitted = job.submit(&owner).await.unwrap();
    job.check(&owner, &submitted).await;

    let (wrong, stored) = (format!("Bearer {alice}0"), fs::read_to_string(site.path("tokens")).unwrap());
    let hash = format!("Bearer {}", stored.split("sha256:").nth(1).unwrap().split(' ').next().unwrap());
    let (calls, mut seen) = (raw::calls(&submitted.id.to_string()), Vec::new());
    for (call, request) in &calls {
        for header in [None, Some("Bearer "), Some(&*wrong), Some(&*hash), Some(&*alice)] {
            let headers = Vec::from_iter(header.map(|header| ("authorization", header)));
            let (reply, status) = raw::send(&mut channel, call, &headers, request).await;
            assert!(status.code() == Code::Unauthenticated && reply.is_empty(), "{call} with {header:?}: {status}");
        }
        let (reply, status) = raw::send(&mut channel, call, &[("authorization", &bob)], request).await;
        let expected = match *call {
            "GetInfo" | "ListKeys" | "ListJobs" => Code::Ok,
            "UploadKey" => Code::InvalidArgument,
            _ => Code::NotFound,
        };
        assert_eq!(status.code(), expected, "{call}: {status}");
        seen.push((reply, status.to_string()));
    }
    let empty = raw::framed(0, &[]);
    let reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    assert_eq!(raw::send(&mut channel, reflection, &[], &empty).await.1.code(), Code::Unauthenticated);
    assert_eq!(raw::send(&mut channel, "/grpc.health.v1.Health/Check", &[], &empty).await.1.code(), Code::Ok);

    // The other tenant harmed nothing, and hears the very same once there is nothing to hide.
    job.check(&owner, &submitted).await;
    owner.delete_job(submitted.id).await.unwrap();
    owner.delete_key(KEYS.secret.id(), Params::DEFAULT).await.unwrap();
    for ((call, request), before) in calls.iter().zip(seen) {
        let (reply, status) = raw::send(&mut channel, call, &[("authorization", &bob)], request).await;
        assert_eq!((reply, status.to_string()), before, "{call}");
    }
    assert!(site.log().contains("job done") && !site.log().contains(&alice) && !stored.contains(&alice));
}

#[tokio::test]
async fn tokens_change_without_a_restart_and_a_broken_file_changes_nothing() {
    let site = Site::new();
    let first = site.token("alice");
    let server = site.serve("--tokens tokens");
    let (alice, bob) = (server.tenant(&first).await, server.tenant(&site.token("bob")).await);
    assert_eq!((alice.info().await.unwrap().tenant, bob.info().await.unwrap().tenant), ("alice".into(), "bob".into()));

    let listed: serde_json::Value = serde_json::from_str(&site.fbs("token list --tokens tokens --json")).unwrap();
    site.fbs(&format!("token revoke {} --tokens tokens", listed["tokens"][0]["id"]));
    assert_refused(alice.info().await, Reason::Unauthenticated, "revoked");

    fs::write(site.path("tokens"), "nonsense").unwrap();
    bob.info().await.unwrap();
    assert_eq!(server.metric(r#"fbs_reload_failing{files="tokens"}"#), 1.0);
    site.refuses_to_serve(2, "--tokens tokens", "line 1");
}

#[tokio::test]
async fn mutual_tls_admits_only_its_authority_and_certificates_change_without_a_restart() {
    let (site, [old, new, clients]) = (Site::new(), [(); 3].map(|()| Authority::new()));
    old.issue_to(site.path("cert"), site.path("key"));
    fs::write(site.path("clients"), clients.pem()).unwrap();
    let server = site.serve("--tls-cert cert --tls-key key --tls-client-ca clients");
    let call = async |trusted: &Authority, identity: Option<(String, String)>| {
        let builder = server.builder().ca_certificate(trusted.pem());
        identity
            .into_iter()
            .fold(builder, |builder, (cert, key)| builder.identity(cert, key))
            .connect()
            .await?
            .info()
            .await
    };
    call(&old, Some(clients.issue())).await.unwrap();
    call(&old, None).await.unwrap_err();
    call(&old, Some(old.issue())).await.unwrap_err();

    // Half a change leaves the old pair in use.
    fs::write(site.path("cert"), new.issue().0).unwrap();
    call(&old, Some(clients.issue())).await.unwrap();
    assert_eq!(server.metric(r#"fbs_reload_failing{files="tls"}"#), 1.0);
    new.issue_to(site.path("cert"), site.path("key"));
    call(&new, Some(clients.issue())).await.unwrap();
    call(&old, Some(clients.issue())).await.unwrap_err();
}

#[test]
fn an_open_address_needs_tls_and_authentication() {
    let site = Site::new();
    site.token("alice");
    Authority::new().issue_to(site.path("cert"), site.path("key"));
    site.refuses_to_serve(2, "--listen 0.0.0.0:0", "--insecure");
    site.refuses_to_serve(2, "--listen 0.0.0.0:0 --tokens tokens", "needs TLS");
    site.refuses_to_serve(2, "--listen 0.0.0.0:0 --tls-cert cert --tls-key key", "needs authentication");
}
