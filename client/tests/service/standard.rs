//! Server info, health and reflection.

use fbs_client::{Client, Error};
use fbs_core::Backend;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

use crate::fixture::*;

#[tokio::test]
async fn info_gives_the_settings_and_a_forced_back_end_computes() {
    let (_server, client) = own_server(|config| {
        config.backend = "portable".parse::<Backend>().unwrap();
        config.limits.overall.max_jobs = 7;
    })
    .await;
    let info = client.info().await.unwrap();
    assert_eq!((info.simd.as_str(), info.workers, info.limits.overall.max_jobs), ("portable", 2, 7));
    let default = info.parameter_sets.iter().find(|set| set.name == "default").unwrap();
    assert_eq!(default.upload_bytes, KEYS.evaluation.as_bytes().len() as u64);
    assert!(default.upload_bytes <= 100_000_000 && default.memory_bytes <= 256_000_000);

    client.upload_key(&KEYS.evaluation).await.unwrap();
    KEYS.assert_served_by(&client).await;
}

#[tokio::test]
async fn health_follows_the_server() {
    let (server, client) = own_server(|_| {}).await;
    assert!(client.is_serving().await.unwrap());
    server.shutdown().await;
    assert!(matches!(client.is_serving().await, Err(Error::Transport(_) | Error::Connect { .. })));
}

#[tokio::test]
async fn the_metrics_port_is_not_taken_for_a_server() {
    let (server, _) = own_server(|_| {}).await;
    let url = server.metrics_address().unwrap().to_string();
    let error = async { Client::connect(&url).await?.info().await }.await.unwrap_err();
    assert!(matches!(error, Error::Protocol(_) | Error::Connect { .. }), "{error}");
}

#[tokio::test]
async fn reflection_lists_the_services() {
    let (server, _) = own_server(|_| {}).await;
    let request = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    };
    let mut reflection = ServerReflectionClient::new(channel(&server.url()).await);
    let replies = reflection.server_reflection_info(futures_util::stream::iter([request])).await;
    let reply = replies.unwrap().into_inner().message().await.unwrap().unwrap();
    let Some(MessageResponse::ListServicesResponse(list)) = reply.message_response else {
        panic!("not a list of services");
    };
    let names: Vec<_> = list.service.iter().map(|service| service.name.as_str()).collect();
    assert!(names.contains(&"fbs.v1.FbsService") && names.contains(&"grpc.health.v1.Health"));
}
