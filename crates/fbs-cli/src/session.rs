//! The server that a command talks to: the user's, or one inside this process.

use std::time::Duration;

use fbs_client::{Client, ClientBuilder, Evaluation, KeyInfo, Submission};
use fbs_core::{Ciphertext, KeyId, Params, Program};
use fbs_server::{Quota, Server};

use crate::args::Options;
use crate::failure::{Failure, Result, printable};
use crate::key_folder::KeyFolder;
use crate::{credentials, progress};

pub struct Session {
    pub client: Client,
    _target: Target,
}

impl Session {
    pub async fn open(options: &Options) -> Result<Self> {
        Self::connect(Target::open(options).await?).await
    }

    /// For commands that mean nothing to a server that ends with them.
    pub async fn remote(options: &Options) -> Result<Self> {
        Self::connect(Target::remote(options)?).await
    }

    pub async fn connect(target: Target) -> Result<Self> {
        let [builder] = &target.tenants[..] else {
            let count = target.tenants.len();
            return Err(Failure::Input(format!("--token-file gives {count} tokens; expected one")));
        };
        Ok(Self { client: builder.clone().connect().await?, _target: target })
    }

    pub async fn upload(&self, keys: &KeyFolder, id: KeyId, params: &'static Params) -> Result<KeyInfo> {
        let key = keys.evaluation_key(id, params)?;
        let bar = progress::bytes("Uploading the key");
        let upload = self.client.upload_key(&key);
        Ok(upload.on_progress(|sent| progress::set(&bar, sent.done, sent.total)).await?)
    }

    /// Runs the job, after uploading its key if the server lacks a sound one.
    pub async fn evaluate(
        &self,
        program: &Program,
        inputs: &[Ciphertext],
        params: &'static Params,
        options: &Options,
    ) -> Result<Evaluation> {
        let id = inputs[0].key_id();
        self.upload_if_missing(id, params, options).await?;
        let bar = progress::rotations("Computing");
        let job = self.client.evaluate(program, inputs).params(params);
        let job = job.upload_if_missing_with(|| KeyFolder::new(options)?.evaluation_key(id, params));
        Ok(job.on_progress(|job| progress::restartable(&bar, job)).await?)
    }

    /// The same for a detached job.
    pub async fn submit(
        &self,
        program: &Program,
        inputs: &[Ciphertext],
        params: &'static Params,
        idempotency_key: Option<&str>,
        options: &Options,
    ) -> Result<Submission> {
        let id = inputs[0].key_id();
        self.upload_if_missing(id, params, options).await?;
        let job =
            self.client.submit(program, inputs).params(params).idempotency_key(idempotency_key.unwrap_or_default());
        Ok(job.upload_if_missing_with(|| KeyFolder::new(options)?.evaluation_key(id, params)).await?)
    }

    /// Asking first gives the upload a progress bar, and keeps a first use out of the server's count of failed jobs.
    async fn upload_if_missing(&self, id: KeyId, params: &'static Params, options: &Options) -> Result<()> {
        if self.client.find_key(id, params).await?.is_none() {
            self.upload(&KeyFolder::new(options)?, id, params).await?;
        }
        Ok(())
    }
}

/// A server, and the settings of a client for each tenant that the flags name.
pub struct Target {
    pub tenants: Vec<ClientBuilder>,
    _embedded: Option<Server>,
}

impl Target {
    pub async fn open(options: &Options) -> Result<Self> {
        if options.server().is_some() {
            return Self::remote(options);
        }
        // Its keys stay in memory, so it leaves no files. Its one user may queue what they like.
        let mut config = options.server_config();
        config.limits.overall = Quota::UNLIMITED;
        config.limits.max_job_work = u64::MAX;
        config.limits.max_wait = Duration::MAX;
        let server = Server::start(config).await?;
        Ok(Self { tenants: vec![with_patience(Client::builder(&server.url()), options)], _embedded: Some(server) })
    }

    pub fn remote(options: &Options) -> Result<Self> {
        let missing = || Failure::input("this command needs a server: pass --server URL or set FBS_SERVER");
        let builders = credentials::builders(options.server().ok_or_else(missing)?, &options.connection)?;
        Ok(Self {
            tenants: builders.into_iter().map(|builder| with_patience(builder, options)).collect(),
            _embedded: None,
        })
    }
}

fn with_patience(builder: ClientBuilder, options: &Options) -> ClientBuilder {
    let builder = builder.retries(options.connection.retries.unwrap_or(Client::DEFAULT_RETRIES));
    let builder = builder.on_retry(|error, pause| {
        if pause >= NOTICEABLE_PAUSE {
            progress::note(format_args!("Trying again in {pause:.1?}: {}", printable(&error.to_string())));
        }
    });
    options.connection.timeout.into_iter().fold(builder, ClientBuilder::timeout)
}

const NOTICEABLE_PAUSE: Duration = Duration::from_millis(400);
