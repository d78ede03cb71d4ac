//! Where a job's objects are: its submission is `jobs/TENANT/ID`, and each [`Piece`] of its data is
//! in `job-data/TENANT/ID.NONCE/`.

use std::collections::HashMap;
use std::fmt;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{Error, ObjectMeta, ObjectStoreExt};
use prost::Message;

use super::frames::{self, Reader, Writer};
use super::record::{self, Attempts, Ending, Job, JobId, JobName, JobRun, ShardResult, Submission};
use crate::failure::Failure;
use crate::store::{JOB_DATA, JOBS, Store};
use crate::tenant::Tenant;

pub(super) struct JobStore(Store);

impl JobStore {
    pub(super) fn new(store: Store) -> Self {
        Self(store)
    }

    /// For work that would have to be done again if a write failed.
    pub(super) fn patient(&self) -> Self {
        Self(self.0.patient())
    }

    pub(super) fn is_shared(&self) -> bool {
        self.0.is_shared
    }

    pub(super) async fn check_present(&self) -> Result<(), Failure> {
        Ok(self.0.check_present().await?)
    }

    pub(super) async fn read(&self, name: &JobName) -> Result<Job, Failure> {
        let submission = self.submission(name).await?;
        let mut job = Job { name: name.clone(), submission, ending: None };
        job.ending = self.get(&Piece::Ending.path(&job.run()), name).await?;
        Ok(job)
    }

    pub(super) async fn submission(&self, name: &JobName) -> Result<Submission, Failure> {
        self.get(&submission_path(name), name).await?.ok_or(Failure::UnknownJob(name.id))
    }

    /// Whether this job, and not a later one of its id, is in the store.
    pub(super) async fn has(&self, run: &JobRun) -> Result<bool, Failure> {
        match self.submission(&run.name).await {
            Ok(stored) => Ok(stored.nonce == run.nonce),
            Err(Failure::UnknownJob(_)) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// False if there is a job of this name.
    pub(super) async fn create(&self, job: &Job) -> Result<bool, Failure> {
        self.put_new(&submission_path(&job.name), &job.submission).await
    }

    /// False if the job has ended or gone.
    pub(super) async fn end(&self, job: &Job, ending: &Ending) -> Result<bool, Failure> {
        Ok(self.has(&job.run()).await? && self.put_new(&Piece::Ending.path(&job.run()), ending).await?)
    }

    /// The count is only a safeguard, so a damaged one starts again.
    pub(super) async fn attempts(&self, run: &JobRun, part: u32) -> Result<Attempts, Failure> {
        match self.get(&Piece::Attempts(part).path(run), &run.name).await {
            Err(Failure::StoredJobDamaged(_)) => Ok(Attempts::default()),
            other => Ok(other?.unwrap_or_default()),
        }
    }

    pub(super) async fn set_attempts(&self, run: &JobRun, part: u32, attempts: Attempts) -> Result<(), Failure> {
        self.0.put(&Piece::Attempts(part).path(run), frames::seal(&attempts).into()).await?;
        Ok(())
    }

    pub(super) async fn shard(&self, run: &JobRun, index: u32) -> Result<Option<ShardResult>, Failure> {
        self.get(&Piece::Shard(index).path(run), &run.name).await
    }

    /// The first result of a shard is the one that stays.
    pub(super) async fn put_shard(&self, run: &JobRun, index: u32, result: &ShardResult) -> Result<bool, Failure> {
        self.put_new(&Piece::Shard(index).path(run), result).await
    }

    pub(super) fn write(&self, run: &JobRun, piece: Piece) -> Writer {
        Writer::new(self.0.clone(), piece.path(run))
    }

    /// Reads up to `end` of its `length` bytes.
    pub(super) async fn open(&self, run: &JobRun, piece: Piece, length: u64, end: u64) -> Result<Reader, Failure> {
        Reader::open(self.0.clone(), piece.path(run), run.name.id, length, end).await
    }

    /// A store cannot delete on a condition. So that no replica deletes a later job of the same id, only
    /// one at a time may remove a job, and it makes sure of the job once that is its right.
    pub(super) async fn claim_removal(&self, run: &JobRun) -> Result<bool, Failure> {
        let path = Piece::Removal.path(run);
        if !self.is_shared() || self.put_new(&path, &record::nonce()).await? {
            return Ok(true);
        }
        match self.0.head(&path).await {
            Ok(claim) => Ok(age_millis(&claim) > REMOVAL_MILLIS),
            Err(Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// After this the job does not exist, and its data is rubbish.
    pub(super) async fn remove_submission(&self, name: &JobName) -> Result<(), Failure> {
        match self.0.delete(&submission_path(name)).await {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn remove_data(&self, run: &JobRun, is_rubbish: impl Fn(Piece) -> bool) {
        let listed = self.pieces(run).await.unwrap_or_default();
        self.discard(run, listed.into_iter().filter(|&piece| is_rubbish(piece)).collect()).await;
    }

    /// What cannot be deleted now is found again later.
    pub(super) async fn discard(&self, run: &JobRun, pieces: Vec<Piece>) {
        let paths: Vec<_> = pieces.iter().map(|piece| Ok(piece.path(run))).collect();
        let mut deleted = self.0.delete_stream(stream::iter(paths).boxed());
        while let Some(result) = deleted.next().await {
            match result {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => tracing::warn!(%error, "cannot delete a job's data"),
            }
        }
        self.0.remove_if_empty(&data_prefix(run)).await;
    }

    pub(super) async fn pieces(&self, run: &JobRun) -> Result<Vec<Piece>, Failure> {
        Ok(self.list_data(&data_prefix(run)).await?.remove(run).unwrap_or_default().pieces)
    }

    pub(super) async fn all_names(&self) -> Result<Vec<JobName>, Failure> {
        let objects: Vec<_> = self.0.list(Some(&JOBS.into())).try_collect().await?;
        let named = |object: &ObjectMeta| {
            let (tenant, id) = object.location.as_ref().strip_prefix(JOBS)?.strip_prefix('/')?.split_once('/')?;
            Some(JobName { tenant: Tenant::parse(tenant)?, id: JobId::parse(id)? })
        };
        Ok(objects.iter().filter_map(named).collect())
    }

    pub(super) async fn all_data(&self) -> Result<HashMap<JobRun, Data>, Failure> {
        self.list_data(&JOB_DATA.into()).await
    }

    async fn list_data(&self, prefix: &Path) -> Result<HashMap<JobRun, Data>, Failure> {
        let (mut objects, mut all) = (self.0.list(Some(prefix)), HashMap::<_, Data>::new());
        while let Some(object) = objects.try_next().await? {
            if let Some((run, piece)) = Piece::parse(&object.location) {
                let (data, age) = (all.entry(run).or_default(), age_millis(&object));
                data.age_millis = if data.pieces.is_empty() { age } else { age.min(data.age_millis) };
                data.pieces.push(piece);
            }
        }
        Ok(all)
    }

    async fn get<M: Message + Default>(&self, path: &Path, name: &JobName) -> Result<Option<M>, Failure> {
        match self.0.get(path).await {
            Ok(object) => Ok(Some(frames::open(&object.bytes().await?).ok_or(Failure::StoredJobDamaged(name.id))?)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn put_new(&self, path: &Path, message: &impl Message) -> Result<bool, Failure> {
        Ok(self.0.put_new(path, frames::seal(message).into()).await?)
    }
}

/// What a listing shows of one job's data.
#[derive(Default)]
pub(super) struct Data {
    pub(super) pieces: Vec<Piece>,
    /// Of the youngest piece.
    pub(super) age_millis: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Piece {
    /// Its header and inputs.
    Request,
    /// How often a part has started.
    Attempts(u32),
    /// One shard's outputs.
    Shard(u32),
    /// The output chunks of the attempt with this nonce.
    Result(u64),
    Ending,
    /// A replica is removing the job.
    Removal,
}

impl Piece {
    /// Whether a job that has ended with this result still needs it.
    pub(super) fn outlives(self, result_nonce: u64) -> bool {
        matches!(self, Self::Ending | Self::Removal) || self == Self::Result(result_nonce)
    }

    pub(super) fn shards_among(pieces: &[Self]) -> usize {
        pieces.iter().filter(|piece| matches!(piece, Self::Shard(_))).count()
    }

    fn path(self, run: &JobRun) -> Path {
        format!("{}/{self}", data_prefix(run)).into()
    }

    fn parse(path: &Path) -> Option<(JobRun, Self)> {
        let [_, tenant, job, name] = path.as_ref().split('/').collect::<Vec<_>>()[..] else { return None };
        let piece = match name.split_once('-') {
            Some(("attempts", part)) => Self::Attempts(part.parse().ok()?),
            Some(("shard", index)) => Self::Shard(index.parse().ok()?),
            Some(("result", nonce)) => Self::Result(u64::from_str_radix(nonce, 16).ok()?),
            _ => [Self::Request, Self::Ending, Self::Removal].into_iter().find(|piece| piece.to_string() == name)?,
        };
        let (id, nonce) = job.split_once('.')?;
        let name = JobName { tenant: Tenant::parse(tenant)?, id: JobId::parse(id)? };
        Some((JobRun { name, nonce: u64::from_str_radix(nonce, 16).ok()? }, piece))
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request => f.write_str("request"),
            Self::Attempts(part) => write!(f, "attempts-{part}"),
            Self::Shard(index) => write!(f, "shard-{index}"),
            Self::Result(nonce) => write!(f, "result-{nonce:016x}"),
            Self::Ending => f.write_str("ending"),
            Self::Removal => f.write_str("removal"),
        }
    }
}

fn submission_path(name: &JobName) -> Path {
    format!("{JOBS}/{}/{}", name.tenant, name.id).into()
}

fn data_prefix(run: &JobRun) -> Path {
    format!("{JOB_DATA}/{}/{}.{:016x}", run.name.tenant, run.name.id, run.nonce).into()
}

fn age_millis(object: &ObjectMeta) -> i64 {
    record::now_millis() - object.last_modified.timestamp_millis()
}

/// A claim older than this is that of a replica which died.
const REMOVAL_MILLIS: i64 = 120_000;
