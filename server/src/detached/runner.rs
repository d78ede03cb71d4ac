//! Runs the jobs that the queue delivers.

use std::sync::Arc;
use std::time::Duration;

use fbs_core::Ciphertext;
use fbs_proto::v1::{self, JobState};
use prost::Message;
use tokio::time::{Instant, sleep};

use super::end;
use super::frames::{Reader, Writer};
use super::queue::{Delivery, QueuedJob};
use super::record::{self, Ending, Job};
use crate::admission::Ticket;
use crate::failure::Failure;
use crate::job::{self, Header, Inputs, Sink};
use crate::keys::{KeyName, Lease};
use crate::limits::{Bound, Resource};
use crate::metrics::JobOutcome;
use crate::state::State;

/// Ends when the server drains.
pub(crate) async fn dispatch(state: Arc<State>) {
    while let Some(delivery) = state.draining.run_until_cancelled(state.jobs.queue.next()).await {
        state.work.spawn(handle(Arc::clone(&state), delivery));
    }
}

async fn handle(state: Arc<State>, delivery: Box<dyn Delivery>) {
    match see_through(&state, delivery.job()).await {
        Ok(()) | Err(Failure::UnknownJob(_)) => delivery.acknowledge().await,
        Err(Failure::ShuttingDown) => delivery.hand_back(Duration::ZERO).await,
        Err(damaged @ Failure::StoredJobDamaged(_)) => {
            state.report("run", &damaged);
            let name = &delivery.job().name;
            state.jobs.index.insert_damaged(name, record::now_millis(), state.admission.ticket(&name.tenant));
            delivery.acknowledge().await;
        }
        Err(failure) => {
            state.report("run", &failure);
            delivery.hand_back(STORE_RETRY).await;
        }
    }
}

/// Succeeds once the job has ended or gone, whoever saw to that.
async fn see_through(state: &State, queued: &QueuedJob) -> Result<(), Failure> {
    let jobs = &state.jobs;
    let job = jobs.store.read(&queued.name).await?;
    if let Some(ending) = &job.ending {
        jobs.index.settle(&job, ending);
        return Ok(());
    }
    let Some(withdrawn) = jobs.index.withdrawn(&job).filter(|_| job.submission.nonce == queued.nonce) else {
        return Ok(());
    };
    let earlier = jobs.store.attempts(&job).await?;
    let mut attempt = Attempt { state, job: &job, earlier, has_started: false, result_nonce: record::nonce() };

    let stop = if job.is_long() { &state.draining } else { &state.stopping };
    let ran = tokio::select! {
        biased;
        () = withdrawn.cancelled() => {
            // This attempt may have counted itself after the job's data was removed.
            jobs.store.remove_working_data(&job).await;
            return Ok(());
        }
        () = stop.cancelled() => Err(Failure::ShuttingDown),
        ran = state.supervise(None, attempt.run()) => ran,
    };
    let concluded = attempt.conclude(ran).await;
    jobs.index.set_progress(&job, None, job.submission.work);
    concluded
}

struct Attempt<'a> {
    state: &'a State,
    job: &'a Job,
    /// The attempts before this one.
    earlier: u32,
    has_started: bool,
    result_nonce: u64,
}

impl Attempt<'_> {
    async fn run(&mut self) -> Result<(v1::Stats, Writer), Failure> {
        let (state, job) = (self.state, self.job);
        let limit = state.config.limits.max_job_attempts;
        if self.earlier >= limit {
            return Err(Failure::GaveUp(Bound::setting("max-job-attempts", "attempts", limit.into())));
        }
        let (ticket, lease) = self.wait_for_room().await?;
        let (started, submitted) = (Instant::now(), job.submission.info.submitted_unix_millis);
        let in_backlog = Duration::from_millis((record::now_millis() - submitted).try_into().unwrap_or(0));
        self.has_started = true;
        state.jobs.store.set_attempts(job, self.earlier + 1).await?;

        let mut request = state.jobs.store.read_request(job).await?;
        let header = self.read_header(&mut request).await?;
        let (planned, ticket) = state.planner.plan(&header, state.pool.idle_workers(), ticket).await?;
        let inputs = read_inputs(&header, request).await?;
        let mut sink = ToStore { state, job, ticket, result: state.jobs.store.write_result(job, self.result_nonce) };
        let stats = job::compute(state, &header, &planned, lease, inputs, &mut sink).await?;
        state.metrics.observe_job(header.program.name(), in_backlog + started.elapsed(), in_backlog, &stats);
        Ok((stats, sink.result))
    }

    /// An acknowledged job waits where an attached one would be refused.
    async fn wait_for_room(&self) -> Result<(Ticket, Lease), Failure> {
        let (state, job) = (self.state, self.job);
        let key = KeyName::parse(&job.name.tenant, job.submission.info.key.as_ref())?;
        let take = async || {
            let mut ticket = state.admission.ticket(&job.name.tenant);
            ticket.take(Resource::BytesInFlight, job.submission.memory_bytes)?;
            Ok((ticket, state.cache.lease(&key, job.is_long()).await?))
        };
        loop {
            match take().await {
                Err(Failure::Busy { .. }) => sleep(ROOM_RETRY).await,
                taken => return taken,
            }
        }
    }

    async fn read_header(&self, request: &mut Reader) -> Result<Header, Failure> {
        let encoded: Option<Vec<u8>> = request.next().await?;
        let header = encoded.and_then(|bytes| v1::EvaluateHeader::decode(&bytes[..]).ok());
        Header::parse(&self.job.name.tenant, header.ok_or(Failure::StoredJobDamaged(self.job.name.id))?)
    }

    /// Ends the job, unless it is to be tried again. Nothing cuts this short but a crash.
    async fn conclude(&self, ran: Result<(v1::Stats, Writer), Failure>) -> Result<(), Failure> {
        let (state, job, attempts) = (self.state, self.job, self.earlier + u32::from(self.has_started));
        let stored = async {
            let (stats, result) = ran?;
            let (result_nonce, result_bytes) = (self.result_nonce, result.finish().await?);
            Ok(Ending { stats: Some(stats), result_nonce, result_bytes, ..Ending::now(JobState::Succeeded, attempts) })
        };
        let (ending, outcome) = match stored.await {
            Ok(ending) => (ending, JobOutcome::Ok),
            Err(Failure::ShuttingDown) => {
                if self.has_started {
                    state.jobs.store.set_attempts(job, self.earlier).await?;
                }
                return Err(Failure::ShuttingDown);
            }
            Err(passing @ Failure::Store(_)) => return Err(passing),
            Err(failure) => {
                state.report("run", &failure);
                let error = Some(failure.to_job_error());
                (Ending { error, ..Ending::now(JobState::Failed, attempts) }, JobOutcome::of(&failure))
            }
        };
        let _lock = state.jobs.lock(&job.name).await;
        let ended = end(state, job, ending, outcome).await;
        // A write that failed may yet have happened, so the store says whether this result is the one.
        let is_lost = |stored: Job| stored.ending.is_none_or(|ending| ending.result_nonce != self.result_nonce);
        match ended {
            Ok(true) => {}
            Err(_) if !state.jobs.store.read(&job.name).await.is_ok_and(is_lost) => {}
            Ok(false) | Err(_) => state.jobs.store.remove_result(job, self.result_nonce).await,
        }
        ended.map(drop)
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
    job: &'a Job,
    ticket: Ticket,
    result: Writer,
}

impl Sink for ToStore<'_> {
    async fn progress(&mut self, progress: v1::Progress, work_left: u64) -> Result<(), Failure> {
        self.ticket.set_detached_work(work_left);
        self.state.jobs.index.set_progress(self.job, Some(progress), work_left);
        Ok(())
    }

    async fn chunk(&mut self, chunk: v1::VectorChunk) -> Result<(), Failure> {
        self.result.write(&chunk).await
    }
}

const ROOM_RETRY: Duration = Duration::from_millis(500);
const STORE_RETRY: Duration = Duration::from_secs(5);
