//! What a tenant can ask of its stored jobs.

use std::time::Duration;

use fbs_proto::v1::get_job_result_response::Part;
use fbs_proto::v1::{self, JobState};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::end;
use super::index::{Notice, Position, Source};
use super::record::{Ending, Job, JobId, JobName, JobRun};
use super::store::Piece;
use crate::failure::Failure;
use crate::limits::Bound;
use crate::metrics::JobOutcome;
use crate::state::State;
use crate::tenant::Tenant;

pub(crate) async fn describe(state: &State, name: &JobName) -> Result<v1::JobInfo, Failure> {
    // Under the lock, so that no ending is reported before it is synced, and no job half removed.
    let _lock = state.jobs.lock(name).await;
    info_of(state, &state.jobs.store.read(name).await?).await
}

pub(super) async fn info_of(state: &State, job: &Job) -> Result<v1::JobInfo, Failure> {
    let mut info = job.info(state.config.limits.job_retention);
    if job.ending.is_some() {
        return Ok(info);
    }
    let (jobs, run, total) = (&state.jobs, job.run(), info.progress.unwrap_or_default().rotations_total);
    let of_total = |done: u64| v1::Progress { rotations_done: done.min(total), rotations_total: total };
    let progress = if let Some(shards) = &job.submission.shards {
        let pieces = jobs.store.pieces(&run).await?;
        let has_started = pieces.iter().any(|piece| matches!(piece, Piece::Attempts(_) | Piece::Shard(_)));
        info.attempts = has_started.into();
        has_started.then(|| of_total(total * Piece::shards_among(&pieces) as u64 / u64::from(shards.count())))
    } else {
        let attempts = jobs.store.attempts(&run, 0).await?;
        let runs_elsewhere = jobs.store.is_shared() && attempts.is_alive();
        info.attempts = attempts.count;
        jobs.index.progress(&run).or(runs_elsewhere.then(|| of_total(attempts.rotations_done)))
    };
    if progress.is_some() {
        (info.state, info.progress) = (JobState::Running.into(), progress);
    }
    Ok(info)
}

pub(crate) async fn list(
    state: &State,
    tenant: &Tenant,
    request: v1::ListJobsRequest,
) -> Result<v1::ListJobsResponse, Failure> {
    let malformed = || Failure::Malformed("the `page_token` is not one that this call gave".into());
    let token = Some(request.page_token).filter(|token| !token.is_empty());
    let before = token.map(|token| parse_position(&token).ok_or_else(malformed)).transpose()?;
    let size = Some(request.page_size as usize).filter(|size| (1..MAX_PAGE).contains(size)).unwrap_or(MAX_PAGE);

    let mut positions = state.jobs.index.positions(tenant, before);
    let last = (positions.len() > size).then(|| positions[size - 1]);
    positions.truncate(size);
    let read = |(_, id)| async move {
        match describe(state, &JobName { tenant: tenant.clone(), id }).await {
            Err(Failure::UnknownJob(_)) => Ok(None),
            // It is listed all the same, so that its tenant can delete it.
            Err(damaged @ Failure::StoredJobDamaged(_)) => Ok(Some(v1::JobInfo {
                id: id.to_string(),
                state: JobState::Failed.into(),
                error: Some(damaged.to_job_error()),
                ..v1::JobInfo::default()
            })),
            other => other.map(Some),
        }
    };
    let jobs: Vec<_> = stream::iter(positions).map(read).buffered(READS_AT_ONCE).try_collect().await?;
    Ok(v1::ListJobsResponse {
        jobs: jobs.into_iter().flatten().collect(),
        next_page_token: last.map(|(time, id)| format!("{time}.{id}")).unwrap_or_default(),
    })
}

pub(crate) async fn cancel(state: &State, name: &JobName) -> Result<v1::JobInfo, Failure> {
    let store = &state.jobs.store;
    let _lock = state.jobs.lock(name).await;
    let job = store.read(name).await?;
    if job.ending.is_none() {
        let ending = Ending::now(JobState::Cancelled, info_of(state, &job).await?.attempts);
        end(state, store, &job, &ending, JobOutcome::Cancelled).await?;
        tracing::info!(tenant = %name.tenant, job = %name.id, "job cancelled");
    }
    info_of(state, &store.read(name).await?).await
}

pub(crate) async fn delete(state: &State, name: &JobName) -> Result<(), Failure> {
    let _lock = state.jobs.lock(name).await;
    let (run, cut_short) = match state.jobs.store.read(name).await {
        Ok(job) => (job.run(), job.ending.is_none().then_some(job.submission.info.op)),
        Err(Failure::StoredJobDamaged(_)) => (JobRun::damaged(name), None),
        Err(failure) => return Err(failure),
    };
    remove(state, &run).await?;
    if let Some(op) = cut_short {
        state.metrics.count_job(&op, JobOutcome::Cancelled);
    }
    tracing::info!(tenant = %name.tenant, job = %name.id, "job deleted");
    Ok(())
}

/// Succeeds too if the job has gone already. Call it under the job's lock.
pub(super) async fn remove(state: &State, run: &JobRun) -> Result<(), Failure> {
    let jobs = &state.jobs;
    if !jobs.store.claim_removal(run).await? {
        let bound = Bound::fixed("removal of a job at a time", 1);
        return Err(Failure::Busy { bound, retry_after: Duration::from_secs(1) });
    }
    let is_there = match jobs.store.read(&run.name).await {
        Ok(job) => job.run() == *run,
        Err(Failure::StoredJobDamaged(_)) => true,
        Err(Failure::UnknownJob(_)) => false,
        Err(failure) => return Err(failure),
    };
    if is_there {
        jobs.store.remove_submission(&run.name).await?;
    }
    jobs.announce(Notice::Removed(run.clone()), Source::Store).await;
    jobs.store.remove_data(run, |_| true).await;
    Ok(())
}

/// The chunks, read from the store as fast as they are taken, and then the stats.
pub(crate) async fn result(
    state: &State,
    name: &JobName,
) -> Result<impl Stream<Item = Result<Part, Failure>> + use<>, Failure> {
    let _lock = state.jobs.lock(name).await;
    let job = state.jobs.store.read(name).await?;
    let why = match &job.ending {
        Some(ending @ Ending { stats: Some(stats), .. }) => {
            let (piece, length, stats) =
                (Piece::Result(ending.result_nonce), ending.result_bytes, Part::Stats(stats.clone()));
            let reader = state.jobs.store.open(&job.run(), piece, length, length).await?;
            return Ok(stream::try_unfold(Some((reader, stats)), |left| async {
                let Some((mut reader, stats)) = left else { return Ok(None) };
                Ok(Some(match reader.next().await? {
                    Some(chunk) => (Part::Chunk(chunk), Some((reader, stats))),
                    None => (stats, None),
                }))
            }));
        }
        Some(Ending { error: Some(error), .. }) => format!("failed: {}", error.message),
        Some(_) => "was cancelled".to_owned(),
        None => "has not ended".to_owned(),
    };
    Err(Failure::NoResult { id: name.id, why })
}

fn parse_position(token: &str) -> Option<Position> {
    let (time, id) = token.split_once('.')?;
    Some((time.parse().ok()?, JobId::parse(id)?))
}

const MAX_PAGE: usize = 100;
const READS_AT_ONCE: usize = 4;
