//! Takes in a detached job.

use std::sync::Arc;

use bytes::Bytes;
use fbs_core::{Ciphertext, Shape};
use fbs_proto::DecodeError;
use fbs_proto::v1::{self, JobState, SubmitJobRequest, SubmitJobResponse};

use super::calls::info_of;
use super::frames::PART_BYTES;
use super::record::{self, Job, JobId, JobName, Submission};
use crate::admission::Ticket;
use crate::edge::Inbound;
use crate::failure::Failure;
use crate::job::{Header, Planned};
use crate::limits::{Bound, Resource};
use crate::metrics::JobOutcome;
use crate::state::State;
use crate::tenant::Tenant;

/// The job is checked and planned now, so that one which is acknowledged can run.
pub(crate) async fn submit(
    state: &Arc<State>,
    tenant: &Tenant,
    mut messages: Inbound<SubmitJobRequest>,
) -> Result<SubmitJobResponse, Failure> {
    let v1::SubmitHeader { job, idempotency_key } = messages.header().await?;
    let header = Header::parse(tenant, job.ok_or(DecodeError::Unset("job"))?)?;
    let op = header.program.name();
    let submitted = receive(state, header, idempotency_key, messages).await;
    submitted.inspect_err(|failure| state.metrics.count_job(op, JobOutcome::of(failure)))
}

async fn receive(
    state: &Arc<State>,
    header: Header,
    idempotency_key: String,
    mut messages: Inbound<SubmitJobRequest>,
) -> Result<SubmitJobResponse, Failure> {
    let (tenant, bound) = (&header.key.tenant, Bound::fixed("bytes in an idempotency key", MAX_KEY_BYTES));
    let id = match idempotency_key.len() as u64 {
        0 => JobId::random(),
        ..=MAX_KEY_BYTES => JobId::of_idempotency_key(tenant, &idempotency_key),
        found => return Err(Failure::TooLarge { found, bound }),
    };
    let name = JobName { tenant: tenant.clone(), id };
    header.program.output_types(&header.shapes)?;
    // Before the limits, which the earlier submission may have been the one to fill.
    match repeat_of(state, &name, &header).await {
        Err(Failure::UnknownJob(_)) => {}
        answer => return answer,
    }

    let [mut passing, mut lasting] = [(); 2].map(|()| state.admission.ticket(tenant));
    passing.take(Resource::BytesInFlight, header.memory_bytes())?;
    passing.take(Resource::Jobs, 1)?;
    lasting.take(Resource::StoredJobs, 1)?;
    lasting.take(Resource::StoredJobBytes, header.input_bytes())?;
    lasting.take(Resource::BacklogWork, state.planner.known_work(&header).unwrap_or(1))?;
    state.keys.find(&header.key).await?;
    state.cache.check_fits(header.key.params)?;

    let (planned, passing) = state.planner.plan(&header, state.config.workers, passing).await?;
    let submission = describe(&name, &header, planned, idempotency_key);
    state.admission.check_job_size(submission.work)?;
    state.admission.check_amount(Resource::BytesInFlight, submission.memory_bytes)?;
    lasting.take(Resource::BacklogWork, submission.work)?;
    lasting.take(Resource::StoredJobBytes, submission.reserved_bytes)?;
    let inputs = messages.inputs(&header).await?;

    let job = Job { name, submission, ending: None };
    let stored = state.commit(|state| async move {
        let _passing = passing;
        store(&state, job, &header, &inputs, lasting).await
    });
    stored.await
}

async fn repeat_of(state: &State, name: &JobName, header: &Header) -> Result<SubmitJobResponse, Failure> {
    // A submission in progress has its record in the store a moment before it is synced.
    let job = {
        let _lock = state.jobs.lock(name).await;
        state.jobs.store.read(name).await?
    };
    if job.submission.header_digest != header.digest.as_bytes() {
        return Err(Failure::IdempotencyConflict(name.id));
    }
    Ok(SubmitJobResponse { job: Some(info_of(state, &job).await?), existed: true })
}

fn describe(name: &JobName, header: &Header, planned: Planned, idempotency_key: String) -> Submission {
    let outputs = planned.plan.outputs();
    let output = |shape: &Shape| v1::JobOutput { r#type: Some(shape.ty().into()), length: shape.len() as u64 };
    let result_bytes: u64 = outputs.iter().map(result_bytes).sum();
    Submission {
        nonce: record::nonce(),
        info: v1::JobInfo {
            id: name.id.to_string(),
            state: JobState::Queued.into(),
            key: Some(v1::KeyRef::new(header.key.id, header.key.params)),
            op: header.program.name().to_owned(),
            outputs: outputs.iter().map(output).collect(),
            progress: Some(v1::Progress { rotations_done: 0, rotations_total: planned.plan.rotations() }),
            idempotency_key,
            ..v1::JobInfo::default()
        },
        header_digest: header.digest.as_bytes().to_vec(),
        work: planned.work,
        memory_bytes: planned.memory_bytes(header) + result_bytes.min(PART_BYTES as u64),
        request_bytes: 0,
        reserved_bytes: header.input_bytes() + header.encoded.len() as u64 + result_bytes,
    }
}

/// From above: a packed digit of two bits takes under 12 bytes, and the last chunk has a whole mask.
fn result_bytes(shape: &Shape) -> u64 {
    shape.len() as u64 * u64::from(shape.ty().bits().div_ceil(2)) * 12 + (16 << 10)
}

/// The request goes first, so that a job never exists without it.
async fn store(
    state: &State,
    mut job: Job,
    header: &Header,
    inputs: &[Ciphertext],
    ticket: Ticket,
) -> Result<SubmitJobResponse, Failure> {
    let jobs = &state.jobs;
    let mut request = jobs.store.write_request(&job);
    request.write(&header.encoded).await?;
    for (input, vector) in inputs.iter().zip(0..) {
        for chunk in input.chunks() {
            request.write(&v1::VectorChunk { vector, data: Bytes::copy_from_slice(chunk.as_bytes()) }).await?;
        }
    }
    job.submission.request_bytes = request.finish().await?;
    job.submission.info.submitted_unix_millis = record::now_millis();

    let lock = jobs.lock(&job.name).await;
    match jobs.store.create(&job).await {
        Ok(true) => jobs.index.insert(&job, ticket),
        Ok(false) => {
            drop(lock);
            jobs.store.remove_data(&job).await;
            return repeat_of(state, &job.name, header).await;
        }
        Err(failure) => {
            undo(state, &job).await?;
            return Err(failure);
        }
    }
    jobs.queue.push(job.queued()).await?;
    tracing::info!(tenant = %job.name.tenant, job = %job.name.id, op = header.program.name(), "job submitted");
    Ok(SubmitJobResponse { job: Some(job.submission.info), existed: false })
}

/// A write that failed may yet have happened.
async fn undo(state: &State, job: &Job) -> Result<(), Failure> {
    let store = &state.jobs.store;
    match store.submission(&job.name).await {
        Ok(stored) if stored.nonce == job.submission.nonce => store.remove_submission(&job.name).await?,
        Ok(_) | Err(Failure::UnknownJob(_)) => {}
        Err(failure) => return Err(failure),
    }
    store.remove_data(job).await;
    Ok(())
}

const MAX_KEY_BYTES: u64 = 256;
