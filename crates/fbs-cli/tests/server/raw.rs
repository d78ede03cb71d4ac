//! Every call of the API, as bytes.

use fbs_client::Params;
use fbs_proto::v1::{self, evaluate_request, submit_job_request, upload_key_request};
use futures_util::future::poll_fn;
use http_body_util::{BodyExt, Full};
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{Service, http};
use tonic::transport::{Channel, Endpoint};
use tonic_types::StatusExt;

use crate::fixture::*;

/// Each call's name and a sound request, about the shared key and this job. An upload has only its start.
pub fn calls(job: &str) -> Vec<(&'static str, Vec<u8>)> {
    let (key, id) = (Some(v1::KeyRef::new(KEYS.secret.id(), Params::DEFAULT)), || job.to_owned());
    let bytes = KEYS.evaluation.as_bytes();
    let blake3_digest = blake3::hash(bytes).as_bytes().to_vec().into();
    let upload = [
        upload_key_request::Part::Header(v1::UploadHeader {
            key: key.clone(),
            size_bytes: bytes.len() as u64,
            blake3_digest,
        }),
        upload_key_request::Part::Data(bytes[..100].to_vec().into()),
    ];
    let (header, chunks) = parts(&KEYS.add(1));
    let submit = submit_job_request::Part::Header(v1::SubmitHeader { job: Some(header), ..Default::default() });
    let submit = [submit].into_iter().chain(chunks.into_iter().map(submit_job_request::Part::Chunk));
    let calls = vec![
        ("GetInfo", frame(v1::GetInfoRequest {})),
        ("UploadKey", upload.into_iter().flat_map(|part| frame(v1::UploadKeyRequest { part: Some(part) })).collect()),
        ("GetKey", frame(v1::GetKeyRequest { key: key.clone() })),
        ("ListKeys", frame(v1::ListKeysRequest {})),
        ("DeleteKey", frame(v1::DeleteKeyRequest { key })),
        ("Evaluate", evaluate(&KEYS.add(1))),
        ("SubmitJob", submit.flat_map(|part| frame(v1::SubmitJobRequest { part: Some(part) })).collect()),
        ("GetJob", frame(v1::GetJobRequest { id: id() })),
        ("ListJobs", frame(v1::ListJobsRequest::default())),
        ("CancelJob", frame(v1::CancelJobRequest { id: id() })),
        ("DeleteJob", frame(v1::DeleteJobRequest { id: id() })),
        ("GetJobResult", frame(v1::GetJobResultRequest { id: id() })),
    ];
    let proto = include_str!("../../../../proto/fbs/v1/fbs.proto");
    let declared = proto.lines().filter_map(|line| line.trim().strip_prefix("rpc ")?.split('(').next());
    assert!(declared.eq(calls.iter().map(|(name, _)| *name)), "a call of the API is not listed here");
    calls
}

pub fn evaluate(job: &Job) -> Vec<u8> {
    let (header, chunks) = parts(job);
    let parts = [evaluate_request::Part::Header(header)].into_iter();
    let parts = parts.chain(chunks.into_iter().map(evaluate_request::Part::Chunk));
    parts.flat_map(|part| frame(v1::EvaluateRequest { part: Some(part) })).collect()
}

fn parts(job: &Job) -> (v1::EvaluateHeader, Vec<v1::VectorChunk>) {
    let header = v1::EvaluateHeader {
        key: Some(v1::KeyRef::new(job.keys.secret.id(), Params::DEFAULT)),
        program: Some((&job.program).into()),
        inputs: job.inputs.iter().map(Into::into).collect(),
    };
    let chunks = job.inputs.iter().zip(0..).flat_map(|(input, vector)| {
        input.chunks().iter().map(move |chunk| v1::VectorChunk { vector, data: chunk.as_bytes().to_vec().into() })
    });
    (header, chunks.collect())
}

fn frame(message: impl Message) -> Vec<u8> {
    framed(message.encoded_len() as u32, &message.encode_to_vec())
}

pub fn framed(announced: u32, bytes: &[u8]) -> Vec<u8> {
    [&[0], &announced.to_be_bytes()[..], bytes].concat()
}

pub async fn connect(server: &Served) -> Channel {
    Endpoint::from_shared(server.url.clone()).unwrap().connect().await.unwrap()
}

/// The reply's messages and its status. `call` is a call of the API, or a whole path.
pub async fn send(channel: &mut Channel, call: &str, headers: &[(&str, &str)], body: &[u8]) -> (Vec<u8>, Status) {
    let path = if call.starts_with('/') { call.to_owned() } else { format!("/fbs.v1.FbsService/{call}") };
    let request = http::Request::post(path).header("content-type", "application/grpc").header("te", "trailers");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    poll_fn(|context| channel.poll_ready(context)).await.unwrap();
    let body = Body::new(Full::new(prost::bytes::Bytes::copy_from_slice(body)));
    let reply = match channel.call(request.body(body).unwrap()).await {
        Ok(reply) => reply,
        Err(error) => return (Vec::new(), Status::from_error(error.into())),
    };
    if let Some(status) = Status::from_header_map(reply.headers()) {
        return (Vec::new(), status);
    }
    let whole = reply.into_body().collect().await.unwrap();
    let status = Status::from_header_map(whole.trailers().expect("the reply has no status")).unwrap();
    (whole.to_bytes().into(), status)
}

/// Such as `UNKNOWN_KEY`.
pub fn reason(status: &Status) -> String {
    status.get_details_error_info().map_or_else(String::new, |info| info.reason.replace("ERROR_REASON_", ""))
}
