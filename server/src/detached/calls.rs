//! What a tenant can ask of its stored jobs.

use fbs_proto::v1::get_job_result_response::Part;
use fbs_proto::v1::{self, JobState};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::end;
use super::index::Position;
use super::record::{Ending, Job, JobId, JobName};
use crate::failure::Failure;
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
    if job.ending.is_none() {
        if let Some(progress) = state.jobs.index.progress(job) {
            (info.state, info.progress) = (JobState::Running.into(), Some(progress));
        }
        info.attempts = state.jobs.store.attempts(job).await?;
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
        let ending = Ending::now(JobState::Cancelled, store.attempts(&job).await?);
        end(state, &job, ending, JobOutcome::Cancelled).await?;
        tracing::info!(tenant = %name.tenant, job = %name.id, "job cancelled");
    }
    info_of(state, &store.read(name).await?).await
}

pub(crate) async fn delete(state: &State, name: &JobName) -> Result<(), Failure> {
    let _lock = state.jobs.lock(name).await;
    remove(state, name).await?;
    tracing::info!(tenant = %name.tenant, job = %name.id, "job deleted");
    Ok(())
}

/// Call it under the job's lock.
pub(super) async fn remove(state: &State, name: &JobName) -> Result<(), Failure> {
    let jobs = &state.jobs;
    let job = match jobs.store.read(name).await {
        Ok(job) => Some(job),
        Err(Failure::StoredJobDamaged(_)) => None,
        Err(unknown @ Failure::UnknownJob(_)) => {
            jobs.index.remove(name);
            return Err(unknown);
        }
        Err(failure) => return Err(failure),
    };
    jobs.store.remove_submission(name).await?;
    jobs.index.remove(name);
    let Some(job) = job else {
        for (_, object) in jobs.store.list_data(Some(&name.tenant)).await?.iter().filter(|(owner, _)| owner == name) {
            jobs.store.discard(&object.location).await;
        }
        return Ok(());
    };
    if job.ending.is_none() {
        state.metrics.count_job(&job.submission.info.op, JobOutcome::Cancelled);
        jobs.queue.withdraw(&job.queued());
    }
    jobs.store.remove_data(&job).await;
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
            let (reader, stats) = (state.jobs.store.read_result(&job, ending).await?, Part::Stats(stats.clone()));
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
