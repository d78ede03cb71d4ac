//! The server that a command talks to: the user's, or one inside this process.

use fbs_client::{Client, Evaluation, KeyInfo, Reason};
use fbs_core::{Ciphertext, KeyId, Params, Program};
use fbs_server::Server;

use crate::args::Options;
use crate::failure::{Failure, Result};
use crate::key_folder::KeyFolder;
use crate::progress;

pub struct Session {
    pub client: Client,
    _embedded: Option<Server>,
}

impl Session {
    pub async fn open(options: &Options) -> Result<Self> {
        if options.server().is_some() {
            return Self::remote(options).await;
        }
        // Its keys stay in memory, so it leaves no files. Its one user may queue what they like.
        let mut config = options.server_config();
        config.limits.max_job_work = u64::MAX;
        config.limits.overall.max_queued_work = u64::MAX;
        config.limits.overall.max_bytes_in_flight = u64::MAX;
        let server = Server::start(config).await?;
        Ok(Self { client: Client::connect(&server.url()).await?, _embedded: Some(server) })
    }

    /// For commands that mean nothing to a server that ends with them.
    pub async fn remote(options: &Options) -> Result<Self> {
        let missing = || Failure::input("this command needs a server: pass --server URL or set FBS_SERVER");
        Ok(Self { client: Client::connect(options.server().ok_or_else(missing)?).await?, _embedded: None })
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
        let run = async || {
            let bar = progress::rotations("Computing");
            let job = self.client.evaluate(program, inputs).params(params);
            job.on_progress(|job| progress::set(&bar, job.done, job.total)).await
        };
        // Asking first keeps a first use out of the server's count of failed jobs.
        if self.client.find_key(id, params).await?.is_some() {
            match run().await {
                Err(error) if matches!(error.reason(), Some(Reason::UnknownKey | Reason::StoredKeyDamaged)) => {}
                result => return Ok(result?),
            }
        }
        self.upload(&KeyFolder::new(options)?, id, params).await?;
        Ok(run().await?)
    }
}
