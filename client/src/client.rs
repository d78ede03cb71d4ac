//! A client of a service, and its calls.

use std::fmt;
use std::sync::Arc;

use fbs_core::{Ciphertext, EvaluationKey, KeyId, Params, Program};
use fbs_proto::v1;
use tonic::metadata::AsciiMetadataValue;

use crate::builder::ClientBuilder;
use crate::error::{Error, Reason, Result};
use crate::evaluate::Evaluate;
use crate::info::{KeyInfo, ServerInfo};
use crate::job::{JobId, JobInfo};
use crate::replicas::Replicas;
use crate::restore::Restored;
use crate::retry::{Attempts, Policy};
use crate::submit::Submit;
use crate::upload::Upload;
use crate::wait::Wait;

/// A client of an fbs server, or of all the replicas behind one name. Clones share its connections,
/// and calls may run side by side.
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub(crate) replicas: Arc<Replicas>,
    pub(crate) policy: Policy,
    pub(crate) token: Option<AsciiMetadataValue>,
    pub(crate) restored: Restored,
}

impl Client {
    /// How often a call is made again by default. The pauses come to 6 to 11 seconds.
    pub const DEFAULT_RETRIES: u32 = 7;

    /// Connects to `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT` with the default settings.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Starts the settings of a client: its token, certificates, retries and deadline.
    pub fn builder(url: &str) -> ClientBuilder {
        ClientBuilder::new(url)
    }

    /// The server's version, parameter sets and limits.
    pub async fn info(&self) -> Result<ServerInfo> {
        let reply =
            self.attempts().ask(|call| async move { call.service().get_info(v1::GetInfoRequest {}).await }).await?;
        Ok(ServerInfo::from_message(reply.into_inner()))
    }

    /// Asks the standard gRPC health service whether the server, or any replica, is ready.
    pub async fn is_serving(&self) -> Result<bool> {
        self.attempts().ask(|call| async move { call.link.is_serving().await }).await
    }

    /// Stores an evaluation key on the server, in place of one with the same id and set.
    pub fn upload_key<'a>(&self, key: &'a EvaluationKey) -> Upload<'a> {
        Upload::new(self.clone(), key)
    }

    /// Looks up a stored key.
    ///
    /// ```
    /// use fbs_client::{Client, Params, Reason, SecretKey};
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = fbs_server::Server::start(Default::default()).await?;
    /// let client = Client::connect(&server.url()).await?;
    /// let secret = SecretKey::generate(Params::DEFAULT);
    /// assert!(client.find_key(secret.id(), secret.params()).await?.is_none());
    ///
    /// let error = client.delete_key(secret.id(), secret.params()).await.unwrap_err();
    /// assert_eq!(error.reason(), Some(Reason::UnknownKey));
    /// # Ok(())
    /// # }
    /// ```
    pub async fn find_key(&self, id: KeyId, params: &Params) -> Result<Option<KeyInfo>> {
        let request = &v1::GetKeyRequest { key: Some(v1::KeyRef::new(id, params)) };
        match self.attempts().ask(|call| async move { call.service().get_key(request.clone()).await }).await {
            Ok(reply) => KeyInfo::of_key(reply.into_inner().info, id, params).map(Some),
            Err(error) if error.reason() == Some(Reason::UnknownKey) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// All of the tenant's stored keys, ordered by id and set.
    pub async fn list_keys(&self) -> Result<Vec<KeyInfo>> {
        let reply =
            self.attempts().ask(|call| async move { call.service().list_keys(v1::ListKeysRequest {}).await }).await?;
        reply.into_inner().keys.into_iter().map(KeyInfo::from_message).collect()
    }

    /// Deletes a stored key. Jobs that already run under it finish.
    pub async fn delete_key(&self, id: KeyId, params: &Params) -> Result<()> {
        let request = &v1::DeleteKeyRequest { key: Some(v1::KeyRef::new(id, params)) };
        let mut attempts = self.attempts();
        match attempts.ask(|call| async move { call.service().delete_key(request.clone()).await }).await {
            Err(error) if error.reason() == Some(Reason::UnknownKey) && attempts.is_in_doubt => Ok(()),
            result => result.map(drop),
        }
    }

    /// Runs a program on encrypted vectors, which must share one key, and waits for its result.
    ///
    /// Dropping the future cancels the job on the server.
    pub fn evaluate<'a>(&self, program: &'a Program, inputs: &'a [Ciphertext]) -> Evaluate<'a> {
        Evaluate::new(self.clone(), program, inputs)
    }

    /// Stores a detached job, which runs whether or not this client stays.
    ///
    /// ```
    /// use fbs_client::{Client, Method, Operation, Params, Program, SecretKey};
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let server = fbs_server::Server::start(Default::default()).await?;
    /// let secret = SecretKey::generate(Params::DEFAULT);
    /// let (key, bids) = (secret.evaluation_key(|_, _| {}), secret.encrypt("u8".parse()?, &[9, 4])?);
    /// let client = Client::connect(&server.url()).await?;
    ///
    /// let sort = Program::step(Operation::Sort, Method::Auto);
    /// let id = client.submit(&sort, &[bids]).upload_if_missing(&key).await?.job.id;
    ///
    /// // Later, in any process:
    /// let sorted = client.wait_job(&client.job(id).await?).await?;
    /// assert_eq!(secret.decrypt(&sorted.outputs[0])?, [4, 9]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn submit<'a>(&self, program: &'a Program, inputs: &'a [Ciphertext]) -> Submit<'a> {
        Submit::new(self.clone(), program, inputs)
    }

    /// Describes a detached job, with its progress.
    pub async fn job(&self, id: JobId) -> Result<JobInfo> {
        JobInfo::fetch(&mut self.attempts(), id).await
    }

    /// Waits for a detached job to end, and fetches a result with the key, types and lengths that
    /// `job` states. Dropping the future leaves the job running.
    pub fn wait_job<'a>(&self, job: &'a JobInfo) -> Wait<'a> {
        Wait::new(self.clone(), job)
    }

    /// All of the tenant's detached jobs, newest first.
    pub async fn list_jobs(&self) -> Result<Vec<JobInfo>> {
        let (mut attempts, mut jobs, mut page_token) = (self.attempts(), Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let request = &v1::ListJobsRequest { page_token, ..Default::default() };
            let page = attempts.ask(|call| async move { call.service().list_jobs(request.clone()).await }).await?;
            let page = page.into_inner();
            for job in page.jobs {
                jobs.push(JobInfo::from_message(job)?);
            }
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(jobs);
            }
        }
        Err(Error::BadReply(format!("its list of jobs is past the limit of {MAX_PAGES} pages")))
    }

    /// Stops a detached job, and gives it as it then is: one that had ended stays so.
    pub async fn cancel_job(&self, id: JobId) -> Result<JobInfo> {
        let request = &v1::CancelJobRequest { id: id.to_string() };
        let reply = self.attempts().ask(|call| async move { call.service().cancel_job(request.clone()).await }).await?;
        JobInfo::of_job(reply.into_inner().job, id)
    }

    /// Stops a detached job if need be, and removes it with its result.
    pub async fn delete_job(&self, id: JobId) -> Result<()> {
        let (request, mut attempts) = (&v1::DeleteJobRequest { id: id.to_string() }, self.attempts());
        match attempts.ask(|call| async move { call.service().delete_job(request.clone()).await }).await {
            Err(error) if error.reason() == Some(Reason::UnknownJob) && attempts.is_in_doubt => Ok(()),
            result => result.map(drop),
        }
    }

    pub(crate) fn new(replicas: Arc<Replicas>, policy: Policy, token: Option<AsciiMetadataValue>) -> Self {
        Self { shared: Arc::new(Shared { replicas, policy, token, restored: Restored::default() }) }
    }

    pub(crate) fn attempts(&self) -> Attempts<'_> {
        Attempts::new(self)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.shared.replicas.dialer.target.url()).finish_non_exhaustive()
    }
}

const MAX_PAGES: usize = 10_000;
