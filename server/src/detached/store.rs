//! Where a job's objects are.
//!
//! | Object | Holds |
//! | --- | --- |
//! | `jobs/TENANT/ID` | its submission |
//! | `job-data/TENANT/ID.NONCE.request` | its header and inputs, until it ends |
//! | `job-data/TENANT/ID.NONCE.attempts` | how often it has started, until it ends |
//! | `job-data/TENANT/ID.NONCE.result-NONCE` | one run's output chunks |
//! | `job-data/TENANT/ID.NONCE.ending` | how it ended |

use fbs_proto::v1::JobState;
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{Error, ObjectMeta, ObjectStoreExt, PutMode};
use prost::Message;

use super::frames::{self, Reader, Writer};
use super::record::{Ending, Job, JobId, JobName, Submission};
use crate::failure::Failure;
use crate::store::{JOB_DATA, JOBS, Store};
use crate::tenant::Tenant;

pub(super) struct JobStore(Store);

impl JobStore {
    pub(super) fn new(store: Store) -> Self {
        Self(store)
    }

    pub(super) async fn read(&self, name: &JobName) -> Result<Job, Failure> {
        let submission = self.submission(name).await?;
        let mut job = Job { name: name.clone(), submission, ending: None };
        job.ending = self.get(&data_path(&job, ENDING), name).await?;
        Ok(job)
    }

    pub(super) async fn submission(&self, name: &JobName) -> Result<Submission, Failure> {
        self.get(&submission_path(name), name).await?.ok_or(Failure::UnknownJob(name.id))
    }

    /// False if there is a job of this name.
    pub(super) async fn create(&self, job: &Job) -> Result<bool, Failure> {
        self.put_new(&submission_path(&job.name), &job.submission).await
    }

    /// False if the job has ended or gone.
    pub(super) async fn end(&self, job: &Job, ending: &Ending) -> Result<bool, Failure> {
        match self.submission(&job.name).await {
            Ok(stored) if stored.nonce == job.submission.nonce => self.put_new(&data_path(job, ENDING), ending).await,
            Ok(_) | Err(Failure::UnknownJob(_)) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// The count is only a safeguard, so a damaged one starts again.
    pub(super) async fn attempts(&self, job: &Job) -> Result<u32, Failure> {
        match self.get(&data_path(job, ATTEMPTS), &job.name).await {
            Err(Failure::StoredJobDamaged(_)) => Ok(0),
            other => Ok(other?.unwrap_or(0)),
        }
    }

    pub(super) async fn set_attempts(&self, job: &Job, attempts: u32) -> Result<(), Failure> {
        self.0.put(&data_path(job, ATTEMPTS), frames::seal(&attempts).into()).await?;
        Ok(())
    }

    pub(super) fn write_request(&self, job: &Job) -> Writer {
        Writer::new(self.0.clone(), data_path(job, REQUEST))
    }

    pub(super) async fn read_request(&self, job: &Job) -> Result<Reader, Failure> {
        Reader::open(self.0.clone(), data_path(job, REQUEST), job.name.id, job.submission.request_bytes).await
    }

    pub(super) fn write_result(&self, job: &Job, nonce: u64) -> Writer {
        Writer::new(self.0.clone(), result_path(job, nonce))
    }

    pub(super) async fn read_result(&self, job: &Job, ending: &Ending) -> Result<Reader, Failure> {
        Reader::open(self.0.clone(), result_path(job, ending.result_nonce), job.name.id, ending.result_bytes).await
    }

    /// After this the job does not exist, and its data is rubbish.
    pub(super) async fn remove_submission(&self, name: &JobName) -> Result<(), Failure> {
        match self.0.delete(&submission_path(name)).await {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn remove_data(&self, job: &Job) {
        for path in live_data(job) {
            self.discard(&path).await;
        }
    }

    pub(super) async fn remove_working_data(&self, job: &Job) {
        self.discard(&data_path(job, REQUEST)).await;
        self.discard(&data_path(job, ATTEMPTS)).await;
    }

    pub(super) async fn remove_result(&self, job: &Job, nonce: u64) {
        self.discard(&result_path(job, nonce)).await;
    }

    /// What cannot be deleted now is rubbish for the next start to find.
    pub(super) async fn discard(&self, path: &Path) {
        match self.0.delete(path).await {
            Ok(()) | Err(Error::NotFound { .. }) => {}
            Err(error) => tracing::warn!(%error, "cannot delete a job's data"),
        }
    }

    pub(super) async fn list_submissions(&self) -> Result<Vec<(JobName, ObjectMeta)>, Failure> {
        self.list(JOBS.into()).await
    }

    pub(super) async fn list_data(&self, tenant: Option<&Tenant>) -> Result<Vec<(JobName, ObjectMeta)>, Failure> {
        self.list(tenant.map_or(JOB_DATA.into(), |tenant| format!("{JOB_DATA}/{tenant}").into())).await
    }

    async fn list(&self, prefix: Path) -> Result<Vec<(JobName, ObjectMeta)>, Failure> {
        let objects: Vec<_> = self.0.list(Some(&prefix)).try_collect().await?;
        let named = |object: ObjectMeta| {
            let tenant = Tenant::parse(object.location.parts().nth(1)?.as_ref())?;
            let id = JobId::parse(object.location.filename()?.split('.').next()?)?;
            Some((JobName { tenant, id }, object))
        };
        Ok(objects.into_iter().filter_map(named).collect())
    }

    async fn get<M: Message + Default>(&self, path: &Path, name: &JobName) -> Result<Option<M>, Failure> {
        match self.0.get(path).await {
            Ok(object) => Ok(Some(frames::open(&object.bytes().await?).ok_or(Failure::StoredJobDamaged(name.id))?)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn put_new(&self, path: &Path, message: &impl Message) -> Result<bool, Failure> {
        match self.0.put_opts(path, frames::seal(message).into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// The data that the job needs in its present state.
pub(super) fn live_data(job: &Job) -> Vec<Path> {
    match &job.ending {
        None => vec![data_path(job, REQUEST), data_path(job, ATTEMPTS)],
        Some(ending) if ending.state() == JobState::Succeeded => {
            vec![result_path(job, ending.result_nonce), data_path(job, ENDING)]
        }
        Some(_) => vec![data_path(job, ENDING)],
    }
}

fn submission_path(name: &JobName) -> Path {
    format!("{JOBS}/{}/{}", name.tenant, name.id).into()
}

fn data_path(job: &Job, kind: &str) -> Path {
    format!("{JOB_DATA}/{}/{}.{:016x}.{kind}", job.name.tenant, job.name.id, job.submission.nonce).into()
}

fn result_path(job: &Job, nonce: u64) -> Path {
    data_path(job, &format!("result-{nonce:016x}"))
}

const REQUEST: &str = "request";
const ATTEMPTS: &str = "attempts";
const ENDING: &str = "ending";
