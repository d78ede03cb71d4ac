//! One try at a whole job or at one of its shards.

use std::time::Duration;

use fbs_core::Ciphertext;
use fbs_proto::v1::{self, JobState};
use prost::Message;
use tokio::time::sleep;

use super::assemble::assemble;
use super::end;
use super::frames::{Reader, Writer};
use super::queue::RETRY_PAUSE;
use super::record::{self, Attempts, Ending, Job, JobRun, ShardResult};
use super::shards::Shards;
use super::store::{JobStore, Piece};
use crate::admission::Ticket;
use crate::failure::Failure;
use crate::job::{self, Header, Inputs, LONG_WORK, Sink};
use crate::keys::{KeyName, Lease};
use crate::limits::{Bound, Resource};
use crate::metrics::JobOutcome;
use crate::state::State;

pub(super) struct Attempt<'a> {
    state: &'a State,
    job: &'a Job,
    run: JobRun,
    part: u32,
    /// For what has been computed, which is worth waiting out an outage for.
    patient: JobStore,
    /// The attempts at this part before this one.
    earlier: u32,
    has_started: bool,
    result_nonce: u64,
}

/// A job's result, with all but its end in the store.
pub(super) struct Finished {
    result: Writer,
    stats: v1::Stats,
    attempts: u32,
    started_unix_millis: i64,
}

impl<'a> Attempt<'a> {
    /// `None` if another replica is running the part.
    pub(super) async fn new(state: &'a State, job: &'a Job, part: u32) -> Result<Option<Self>, Failure> {
        let (store, run) = (&state.jobs.store, job.run());
        let attempts = store.attempts(&run, part).await?;
        if store.is_shared() && attempts.is_alive() {
            return Ok(None);
        }
        let (earlier, patient, result_nonce) = (attempts.count, store.patient(), record::nonce());
        Ok(Some(Self { state, job, run, part, patient, earlier, has_started: false, result_nonce }))
    }

    /// `None` while other shards are not done.
    pub(super) async fn run(&mut self) -> Result<Option<Finished>, Failure> {
        match &self.job.submission.shards {
            None => self.run_whole().await.map(Some),
            Some(shards) => self.run_shard(shards).await,
        }
    }

    async fn run_whole(&mut self) -> Result<Finished, Failure> {
        let (ticket, lease) = self.start().await?;
        let (state, started_unix_millis) = (self.state, record::now_millis());
        let (header, request) = self.read_header(self.job.submission.request_bytes).await?;
        let (planned, ticket) = state.planner.plan(&header, state.pool.idle_workers(), ticket).await?;
        let inputs = read_inputs(&header, request).await?;
        let result = self.patient.write(&self.run, Piece::Result(self.result_nonce));
        let mut sink = ToStore { state, run: &self.run, ticket, result };
        let stats = self.showing_life(job::compute(state, &header, &planned, lease, inputs, &mut sink)).await?;
        Ok(Finished { result: sink.result, stats, attempts: self.earlier + 1, started_unix_millis })
    }

    /// Whoever finds all shards done joins them, and acknowledges its own only after that.
    async fn run_shard(&mut self, shards: &Shards) -> Result<Option<Finished>, Failure> {
        let state = self.state;
        if state.jobs.store.shard(&self.run, self.part).await?.is_none() {
            let result = self.compute_shard(shards).await?;
            let is_first = loop {
                match self.patient.put_shard(&self.run, self.part, &result).await {
                    Err(failure) => self.wait_out(failure).await?,
                    Ok(is_first) => break is_first,
                }
            };
            if is_first {
                state.metrics.count_shard();
            }
        }
        let done = Piece::shards_among(&state.jobs.store.pieces(&self.run).await?);
        state.jobs.index.set_shards_done(&self.job.summary(), done);
        if done < shards.count() as usize {
            self.has_started = false;
            state.jobs.store.discard(&self.run, vec![Piece::Attempts(self.part)]).await;
            return Ok(None);
        }
        if !self.has_started {
            self.count().await?;
        }
        let mut result = self.patient.write(&self.run, Piece::Result(self.result_nonce));
        let ShardResult { mut stats, attempts, started_unix_millis, .. } =
            self.showing_life(assemble(&state.jobs.store, self.job, shards, &mut result)).await?;
        stats.compute_seconds = record::since(started_unix_millis).as_secs_f64();
        Ok(Some(Finished { result, stats, attempts, started_unix_millis }))
    }

    async fn compute_shard(&mut self, shards: &Shards) -> Result<ShardResult, Failure> {
        let (ticket, lease) = self.start().await?;
        let (state, started_unix_millis) = (self.state, record::now_millis());
        let (header, request) = self.read_header(shards.common_end).await?;
        let (header, inputs) = shards.read(self.part, &header, request).await?;
        // Other shards keep the other workers busy, so the plan with the least work is the best.
        let (planned, ticket) = state.planner.plan(&header, 1, ticket).await?;
        let mut sink = ToMemory { ticket, chunks: Vec::new() };
        let stats = self.showing_life(job::compute(state, &header, &planned, lease, inputs, &mut sink)).await?;
        Ok(ShardResult { stats, chunks: sink.chunks, attempts: self.earlier + 1, started_unix_millis })
    }

    async fn start(&mut self) -> Result<(Ticket, Lease), Failure> {
        let room = self.wait_for_room().await?;
        self.count().await?;
        Ok(room)
    }

    /// Counts the attempt before any work, as the work may be what kills the server.
    async fn count(&mut self) -> Result<(), Failure> {
        let limit = self.state.config.limits.max_job_attempts;
        if self.earlier >= limit {
            return Err(Failure::GaveUp(Bound::setting("max-job-attempts", "attempts", limit.into())));
        }
        if self.earlier > 0 {
            self.state.metrics.count_retry();
        }
        self.has_started = true;
        self.state.jobs.store.set_attempts(&self.run, self.part, Attempts::running(self.earlier + 1, 0)).await
    }

    /// An acknowledged job waits where an attached one would be refused.
    async fn wait_for_room(&self) -> Result<(Ticket, Lease), Failure> {
        let (state, job) = (self.state, self.job);
        let key = KeyName::parse(&job.name.tenant, job.submission.info.key.as_ref())?;
        loop {
            let mut ticket = state.admission.ticket(&job.name.tenant);
            let taken = async {
                ticket.take(Resource::BytesInFlight, job.submission.memory_bytes)?;
                state.cache.confirm(&key).await?;
                state.cache.lease(&key, job.submission.work / u64::from(job.summary().parts) > LONG_WORK).await
            };
            match taken.await {
                Err(Failure::Busy { .. }) => drop(ticket),
                taken => return Ok((ticket, taken?)),
            }
            sleep(ROOM_RETRY).await;
        }
    }

    async fn read_header(&self, end: u64) -> Result<(Header, Reader), Failure> {
        let length = self.job.submission.request_bytes;
        let mut request = self.state.jobs.store.open(&self.run, Piece::Request, length, end).await?;
        let encoded: Option<Vec<u8>> = request.next().await?;
        let header = encoded.and_then(|bytes| v1::EvaluateHeader::decode(&bytes[..]).ok());
        Ok((Header::parse(&self.job.name.tenant, header.ok_or_else(|| request.damaged())?)?, request))
    }

    /// Lets other replicas answer for the job, and keeps them from starting the part too.
    async fn showing_life<T>(&self, work: impl Future<Output = T>) -> T {
        let (jobs, count) = (&self.state.jobs, self.earlier + 1);
        let beat = async {
            loop {
                sleep(Attempts::HEARTBEAT).await;
                let done = jobs.index.progress(&self.run).unwrap_or_default().rotations_done;
                let _ = jobs.store.set_attempts(&self.run, self.part, Attempts::running(count, done)).await;
            }
        };
        tokio::select! {
            result = work => result,
            never = beat, if jobs.store.is_shared() => never,
        }
    }

    /// Ends the job, unless it is to go on or be tried again. Nothing cuts this short but a crash.
    pub(super) async fn conclude(&self, ran: Result<Option<Finished>, Failure>) -> Result<(), Failure> {
        let Some(ran) = ran.transpose() else { return Ok(()) };
        let failure = match async { self.succeed(ran?).await }.await {
            Ok(()) => return Ok(()),
            Err(failure) => failure,
        };
        match failure {
            Failure::ShuttingDown if self.has_started => {
                let uncounted = Attempts { count: self.earlier, ..Attempts::default() };
                self.state.jobs.store.set_attempts(&self.run, self.part, uncounted).await?;
                Err(failure)
            }
            Failure::ShuttingDown | Failure::Store(_) | Failure::DiskFull(_) => Err(failure),
            _ => {
                let attempts = self.earlier + u32::from(self.has_started);
                let ending = Ending { error: Some(failure.to_job_error()), ..Ending::now(JobState::Failed, attempts) };
                // If the job had ended, its data may have gone from under this attempt, which is no fault.
                if self.end(&ending, JobOutcome::of(&failure)).await? {
                    self.state.report("run", &failure);
                }
                Ok(())
            }
        }
    }

    /// A result that no ending names is swept up later.
    async fn succeed(&self, finished: Finished) -> Result<(), Failure> {
        let Finished { mut result, stats, attempts, started_unix_millis } = finished;
        while let Err(failure) = result.finish().await {
            if result.has_parts() {
                return Err(failure);
            }
            self.wait_out(failure).await?;
        }
        let (result_nonce, result_bytes) = (self.result_nonce, result.len());
        let ending = Ending::now(JobState::Succeeded, attempts);
        let ending = Ending { stats: Some(stats.clone()), result_nonce, result_bytes, ..ending };
        if self.end(&ending, JobOutcome::Ok).await? {
            let (name, info) = (&self.job.name, &self.job.submission.info);
            let took = record::since(info.submitted_unix_millis);
            let in_backlog = took.saturating_sub(record::since(started_unix_millis));
            self.state.metrics.observe_job(&info.op, took, in_backlog, &stats);
            let (op, rotations) = (&info.op, stats.rotations);
            tracing::info!(tenant = %name.tenant, job = %name.id, op, rotations, ?took, "job done");
        }
        Ok(())
    }

    async fn end(&self, ending: &Ending, outcome: JobOutcome) -> Result<bool, Failure> {
        loop {
            let lock = self.state.jobs.lock(&self.job.name).await;
            let ended = end(self.state, &self.patient, self.job, ending, outcome).await;
            drop(lock);
            match ended {
                Err(failure) => self.wait_out(failure).await?,
                ended => return ended,
            }
        }
    }

    /// Keeps what has been computed for as long as the disk is full. Other failures are passed on.
    async fn wait_out(&self, failure: Failure) -> Result<(), Failure> {
        if !matches!(failure, Failure::DiskFull(_)) || self.state.jobs.index.withdrawn(&self.run).is_none() {
            return Err(failure);
        }
        self.state.report("run", &failure);
        self.state.draining.run_until_cancelled(sleep(RETRY_PAUSE)).await.ok_or(Failure::ShuttingDown)
    }
}

async fn read_inputs(header: &Header, mut request: Reader) -> Result<Vec<Ciphertext>, Failure> {
    let mut inputs = Inputs::new(header);
    while let Some(chunk) = request.next().await? {
        inputs.add(&chunk)?;
    }
    inputs.finish()
}

struct ToStore<'a> {
    state: &'a State,
    run: &'a JobRun,
    ticket: Ticket,
    result: Writer,
}

impl Sink for ToStore<'_> {
    async fn progress(&mut self, progress: v1::Progress, work_left: u64) -> Result<(), Failure> {
        self.ticket.set_detached_work(work_left);
        self.state.jobs.index.set_progress(self.run, Some(progress), work_left);
        Ok(())
    }

    async fn chunk(&mut self, chunk: v1::VectorChunk) -> Result<(), Failure> {
        self.result.write(&chunk).await
    }
}

struct ToMemory {
    ticket: Ticket,
    chunks: Vec<v1::VectorChunk>,
}

impl Sink for ToMemory {
    async fn progress(&mut self, _: v1::Progress, work_left: u64) -> Result<(), Failure> {
        self.ticket.set_detached_work(work_left);
        Ok(())
    }

    async fn chunk(&mut self, chunk: v1::VectorChunk) -> Result<(), Failure> {
        self.chunks.push(chunk);
        Ok(())
    }
}

const ROOM_RETRY: Duration = Duration::from_millis(500);
