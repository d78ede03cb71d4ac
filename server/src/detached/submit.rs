//! Takes in a detached job.

use std::sync::Arc;

use fbs_core::{Ciphertext, Shape};
use fbs_proto::DecodeError;
use fbs_proto::v1::{self, JobState, SubmitJobRequest, SubmitJobResponse};

use super::calls::info_of;
use super::frames::PART_BYTES;
use super::index::{Notice, Source};
use super::queue::Part;
use super::record::{self, Job, JobId, JobName, Submission};
use super::shards::{self, Shards};
use super::store::Piece;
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
        1..=MAX_KEY_BYTES => JobId::of_idempotency_key(tenant, &idempotency_key),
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
    state.cache.check_fits(header.key.params)?;
    state.cache.confirm(&header.key).await?;

    let (planned, passing) = state.planner.plan(&header, state.config.workers, passing).await?;
    let submission = describe(&name, &header, planned, idempotency_key);
    state.admission.check_job_size(submission.work)?;
    state.admission.check_amount(Resource::BytesInFlight, submission.memory_bytes)?;
    lasting.take(Resource::BacklogWork, submission.work)?;
    lasting.take(Resource::StoredJobBytes, submission.reserved_bytes)?;
    let inputs = messages.inputs(&header).await?;
    state.cache.verify(&header.key).await?;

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
    let shards = Shards::of(header, &planned);
    let memory_bytes = planned.memory_bytes(header) + result_bytes.min(PART_BYTES as u64);
    // The shards' results lie beside the whole one for a moment, and each has a last chunk.
    let shard_bytes =
        |shards: &Shards| result_bytes + 2 * u64::from(shards.count()) * outputs.len() as u64 * MASK_BYTES;
    let working_bytes = header.input_bytes() + header.encoded.len() as u64 + shards.as_ref().map_or(0, shard_bytes);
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
        memory_bytes: shards.as_ref().map_or(memory_bytes, |shards| shards.memory_bytes(header, memory_bytes)),
        request_bytes: 0,
        reserved_bytes: working_bytes + result_bytes,
        shards,
    }
}

/// From above: a packed digit of two bits takes under 12 bytes, and the last chunk has a whole mask.
fn result_bytes(shape: &Shape) -> u64 {
    shape.len() as u64 * u64::from(shape.ty().bits().div_ceil(2)) * 12 + MASK_BYTES
}

/// The request goes first, so that a job never exists without it.
async fn store(
    state: &State,
    mut job: Job,
    header: &Header,
    inputs: &[Ciphertext],
    ticket: Ticket,
) -> Result<SubmitJobResponse, Failure> {
    let (jobs, run) = (&state.jobs, job.run());
    let mut request = jobs.store.write(&run, Piece::Request);
    request.write(&header.encoded).await?;
    if let Some(shards) = &mut job.submission.shards {
        shards.write(&mut request, inputs).await?;
    } else {
        for (vector, chunk) in shards::chunks_of(inputs) {
            request.write(&shards::message(vector, chunk)).await?;
        }
    }
    job.submission.request_bytes = request.finish().await?;
    job.submission.info.submitted_unix_millis = record::now_millis();

    let lock = jobs.lock(&job.name).await;
    let created = async {
        claim(state, &job, ticket).await?;
        jobs.store.create(&job).await
    };
    let created = match created.await {
        // A write that failed may yet have happened, and a repeat on another replica may have seen it.
        Err(failure) if failure.is_fault() => jobs.store.has(&run).await?.then_some(true).ok_or(failure),
        other => other,
    };
    if !matches!(created, Ok(true)) {
        jobs.announce(Notice::Removed(run.clone()), Source::Store).await;
        drop(lock);
        jobs.store.remove_data(&run, |_| true).await;
        created?;
        return repeat_of(state, &job.name, header).await;
    }
    let summary = job.summary();
    jobs.learn(&Notice::Stored(summary.clone()), Source::Store);
    drop(lock);
    if let Err(cause) = jobs.queue.push(Part::all_of(&summary).collect()).await {
        tracing::warn!(%cause, job = %job.name.id, "cannot queue a job now; it is stored, and will be queued later");
    }
    tracing::info!(tenant = %job.name.tenant, job = %job.name.id, op = header.program.name(), "job submitted");
    Ok(SubmitJobResponse { job: Some(job.submission.info), existed: false })
}

/// Another replica may be taking the same room. Then at least one of the two hears of the other, and refuses.
async fn claim(state: &State, job: &Job, ticket: Ticket) -> Result<(), Failure> {
    let summary = job.summary();
    state.jobs.index.claim(&summary, ticket);
    let Some(peers) = &state.jobs.peers else { return Ok(()) };
    peers.tell(&Notice::Stored(summary)).await;
    peers.catch_up().await;
    let resources = [Resource::StoredJobs, Resource::StoredJobBytes, Resource::BacklogWork];
    resources.into_iter().try_for_each(|resource| state.admission.check_held(&job.name.tenant, resource))
}

const MASK_BYTES: u64 = 8 << 10;
const MAX_KEY_BYTES: u64 = 256;
