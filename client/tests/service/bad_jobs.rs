//! Each bad job gets its own status and message, and leaves the server serving.

use fbs_client::{CoreError, Error, Operation, Params, Reason, SecretKey};
use fbs_proto::v1::{self, ErrorReason};
use futures_util::stream;
use tonic::Code;

use crate::fixture::*;

fn add() -> RawJob {
    RawJob::new(Operation::Add, &[KEYS.encrypt("u8", &[1, 2]), KEYS.encrypt("u8", &[3, 4])])
}

fn lut(unsigned_entries: Vec<u64>) -> RawJob {
    let mut job = RawJob::new(Operation::Relu, &[KEYS.encrypt("u2", &[1])]);
    job.step().operation = v1::Operation::Lut.into();
    job.step().table = Some(v1::Table {
        out_type: Some(v1::IntType { signed: false, bits: 4 }),
        unsigned_entries,
        ..Default::default()
    });
    job
}

fn spoil(mut job: RawJob, change: impl FnOnce(&mut RawJob)) -> RawJob {
    change(&mut job);
    job
}

async fn refused(messages: Vec<v1::EvaluateRequest>, code: Code, reason: ErrorReason, words: &str) {
    assert_status(&refusal_of(&SHARED_URL, stream::iter(messages)).await, code, reason, words);
    KEYS.assert_served_by(&shared_client().await).await;
}

async fn invalid(job: RawJob, reason: ErrorReason, words: &str) {
    refused(job.messages(), Code::InvalidArgument, reason, words).await;
}

#[tokio::test]
async fn unequal_lengths() {
    let inputs = [KEYS.encrypt("u8", &[1, 2]), KEYS.encrypt("u8", &[1, 2, 3])];
    invalid(RawJob::new(Operation::Add, &inputs), ErrorReason::InvalidProgram, "length").await;

    let error = shared_client().await.evaluate(&auto(Operation::Add), &inputs).await.unwrap_err();
    assert!(matches!(error, Error::Input(CoreError::Plan(_))), "{error}");
}

#[tokio::test]
async fn unequal_types_and_a_wrong_number_of_operands() {
    let inputs = [KEYS.encrypt("u8", &[1]), KEYS.encrypt("i8", &[1])];
    invalid(RawJob::new(Operation::Add, &inputs), ErrorReason::InvalidProgram, "i8").await;
    invalid(RawJob::new(Operation::Add, &inputs[..1]), ErrorReason::InvalidProgram, "operand").await;
    invalid(spoil(add(), |job| job.header.inputs.clear()), ErrorReason::InvalidProgram, "operand").await;

    let error = shared_client().await.evaluate(&auto(Operation::Max), &[]).await.unwrap_err();
    assert!(matches!(error, Error::Input(CoreError::Plan(_))), "{error}");
}

#[tokio::test]
async fn a_table_of_the_wrong_length() {
    invalid(lut(vec![0; 8]), ErrorReason::InvalidProgram, "8").await;
    invalid(lut(vec![0; 3]), ErrorReason::InvalidProgram, "3").await;
}

#[tokio::test]
async fn a_table_entry_outside_its_type() {
    invalid(lut(vec![0, 1, 16, 3]), ErrorReason::InvalidProgram, "16").await;
}

#[tokio::test]
async fn a_table_that_is_missing_unasked_for_or_doubled() {
    let malformed = ErrorReason::MalformedRequest;
    invalid(spoil(lut(vec![]), |job| job.step().table = None), malformed, "`table`").await;
    let unasked = spoil(add(), |job| job.step().table = Some(v1::Table::default()));
    invalid(unasked, malformed, "takes no table").await;
    let twice = spoil(lut(vec![0; 4]), |job| job.step().operation = v1::Operation::EncryptedLut.into());
    invalid(twice, malformed, "last input").await;
    let both = spoil(lut(vec![0, 1]), |job| job.step().table.as_mut().unwrap().signed_entries = vec![2, 3]);
    invalid(both, malformed, "has both").await;
}

#[tokio::test]
async fn an_unknown_key() {
    let stranger = SecretKey::generate(Params::DEFAULT);
    let input = [stranger.encrypt("i8".parse().unwrap(), &[1]).unwrap()];
    // No input is ever sent: the header is enough.
    let status = refusal_of(&SHARED_URL, RawJob::new(Operation::Relu, &input).header_only()).await;
    assert_status(&status, Code::NotFound, ErrorReason::UnknownKey, &stranger.id().to_string());

    let error = shared_client().await.evaluate(&auto(Operation::Relu), &input).await.unwrap_err();
    assert_eq!(error.reason(), Some(Reason::UnknownKey));
}

#[tokio::test]
async fn operands_under_different_keys() {
    let stranger = SecretKey::generate(Params::DEFAULT);
    let inputs = [KEYS.encrypt("u8", &[1]), stranger.encrypt("u8".parse().unwrap(), &[1]).unwrap()];
    let id = stranger.id().to_string();
    invalid(RawJob::new(Operation::Add, &inputs), ErrorReason::KeyMismatch, &id).await;

    let error = shared_client().await.evaluate(&auto(Operation::Add), &inputs).await.unwrap_err();
    assert!(matches!(error, Error::Input(CoreError::Key(_))), "{error}");
}

#[tokio::test]
async fn a_cut_or_damaged_ciphertext() {
    let cut = spoil(add(), |job| {
        let data = &mut job.chunks[1].data;
        data.truncate(data.len() - 1);
    });
    invalid(cut, ErrorReason::DamagedData, "cut").await;
    let damaged = spoil(add(), |job| {
        let mut data = job.chunks[1].data.to_vec();
        *data.iter_mut().nth_back(40).unwrap() ^= 1;
        job.chunks[1].data = data.into();
    });
    invalid(damaged, ErrorReason::DamagedData, "damaged").await;
}

#[tokio::test]
async fn an_unset_or_unknown_enum() {
    let malformed = ErrorReason::MalformedRequest;
    invalid(spoil(add(), |job| job.step().operation = 0), malformed, "`operation` is required").await;
    invalid(spoil(add(), |job| job.step().operation = 99), malformed, "unknown enum value 99").await;
    invalid(spoil(add(), |job| job.step().method = 0), malformed, "`method` is required").await;
    invalid(spoil(add(), |job| job.step().method = -1), malformed, "unknown enum value -1").await;
}

#[tokio::test]
async fn a_missing_field() {
    let malformed = ErrorReason::MalformedRequest;
    invalid(spoil(add(), |job| job.header.key = None), malformed, "`key`").await;
    invalid(spoil(add(), |job| job.header.program = None), malformed, "`program`").await;
    invalid(spoil(add(), |job| job.header.inputs[0].r#type = None), malformed, "`type`").await;
}

#[tokio::test]
async fn a_bad_value_in_the_header() {
    let value = ErrorReason::InvalidValue;
    let wide = v1::IntType { signed: false, bits: 65 };
    invalid(spoil(add(), |job| job.header.inputs[0].r#type = Some(wide)), value, "65").await;
    invalid(spoil(add(), |job| job.header.inputs[0].length = 0), value, "").await;
    invalid(spoil(add(), |job| job.header.key.as_mut().unwrap().id.truncate(3)), value, "id").await;
    // The message quotes the name, and must still fit in a header.
    let name = "../é\n".repeat(100_000);
    invalid(spoil(add(), |job| job.header.key.as_mut().unwrap().params = name), value, "../").await;
}

#[tokio::test]
async fn inputs_that_disagree_with_the_header() {
    let malformed = ErrorReason::MalformedRequest;
    invalid(spoil(add(), |job| job.header.inputs[1].length = 1), malformed, "announces 1 x u8").await;
    invalid(spoil(add(), |job| job.header.inputs[1].variance *= 2.0), malformed, "variance").await;
    invalid(spoil(add(), |job| job.chunks[1].vector = 2), malformed, "input 2").await;
    invalid(spoil(add(), |job| job.chunks.push(job.chunks[0].clone())), malformed, "more than").await;
    invalid(spoil(add(), |job| job.chunks.truncate(1)), ErrorReason::IncompleteStream, "input 1").await;
}

#[tokio::test]
async fn messages_out_of_order() {
    let (code, malformed) = (Code::InvalidArgument, ErrorReason::MalformedRequest);
    let messages = add().messages();
    refused(vec![], code, ErrorReason::IncompleteStream, "before its header").await;
    refused(messages[1..].to_vec(), code, malformed, "first message").await;
    refused(vec![messages[0].clone(), messages[0].clone()], code, malformed, "after the header").await;
}

#[tokio::test]
async fn sizes_past_a_limit() {
    let too_large = [
        spoil(add(), |job| job.header.inputs[0].length = u64::MAX),
        spoil(add(), |job| job.header.inputs[0].size_bytes = u64::MAX),
        spoil(add(), |job| job.chunks[0].data = vec![0; 2 << 20].into()),
        spoil(add(), |job| {
            for input in &mut job.header.inputs {
                (input.length, input.r#type) = (4_000_000, Some(v1::IntType { signed: false, bits: 64 }));
            }
        }),
    ];
    for job in too_large {
        refused(job.messages(), Code::OutOfRange, ErrorReason::TooLarge, "limit").await;
    }
}

#[tokio::test]
async fn the_wrong_secret_key() {
    let client = shared_client().await;
    let result = client.evaluate(&auto(Operation::Relu), &[KEYS.encrypt("i4", &[3])]).await.unwrap();
    let error = SecretKey::generate(Params::DEFAULT).decrypt(&result.outputs[0]).unwrap_err();
    assert!(matches!(error, CoreError::Key(_)), "{error}");
}
