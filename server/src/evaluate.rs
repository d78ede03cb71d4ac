//! One job, from its header to its stats.

mod request;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fbs_core::{Execution, Plan};
use fbs_proto::v1::evaluate_response::Part;
use fbs_proto::v1::{self, EvaluateRequest, EvaluateResponse};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};
use tonic::Status;

use crate::admission::Ticket;
use crate::failure::Failure;
use crate::inbound::Inbound;
use crate::metrics::JobOutcome;
use crate::pool::{JobHandle, Outcome, Timing};
use crate::state::State;
use request::Header;

pub(crate) type Reply = Result<EvaluateResponse, Status>;

/// Starts the job. Dropping the receiver cancels it.
pub(crate) fn start(state: Arc<State>, messages: Inbound<EvaluateRequest>) -> mpsc::Receiver<Reply> {
    let (replies, receiver) = mpsc::channel(REPLY_BUFFER);
    let call = Call { state, replies, op: "unknown" };
    tokio::spawn(call.serve(messages));
    receiver
}

struct Call {
    state: Arc<State>,
    replies: mpsc::Sender<Reply>,
    /// The operation's name, once the header has been read.
    op: &'static str,
}

impl Call {
    async fn serve(mut self, messages: Inbound<EvaluateRequest>) {
        let (state, replies) = (Arc::clone(&self.state), self.replies.clone());
        let result = tokio::select! {
            biased;
            () = replies.closed() => None,
            result = state.until_stopped(self.run(messages)) => Some(result),
        };
        let (outcome, last) = match result {
            None => {
                tracing::info!(op = self.op, "job cancelled");
                return state.metrics.count_job(self.op, JobOutcome::Cancelled);
            }
            Some(Ok(stats)) => (JobOutcome::Ok, Ok(response(Part::Stats(stats)))),
            Some(Err(failure)) => (JobOutcome::of(&failure), Err(state.report("Evaluate", &failure))),
        };
        state.metrics.count_job(self.op, outcome);
        // The job holds nothing by now, so this may wait for as long as the stream lives.
        drop((self, state));
        let _ = replies.send(last).await;
    }

    /// Refuses as early as it can: the cheap checks come first, and the inputs are read last.
    async fn run(&mut self, mut messages: Inbound<EvaluateRequest>) -> Result<v1::Stats, Failure> {
        let state = Arc::clone(&self.state);
        let header = Header::read(&mut messages).await?;
        let arrived = Instant::now();
        self.op = header.program.name();
        header.program.output_types(&header.shapes)?;
        let table_bytes = header.program.table_bytes(&header.shapes);
        let ticket = state.admission.admit_job(header.input_bytes().saturating_add(table_bytes))?;
        state.store.find(header.key).await?;
        let (plan, planning, mut ticket) = self.plan(&header, ticket).await?;
        ticket.add_work(plan.work().ceil() as u64)?;

        let inputs = header.read_inputs(&mut messages).await?;
        let lease = state.cache.lease(header.key).await?;
        let execution = Execution::new(Arc::clone(&plan), Arc::clone(&lease.key), inputs)?;
        let job = state.pool.submit(execution);
        let timing = self.follow(&job, &plan, &mut ticket).await?;

        state.admission.record_speed(plan.work(), timing.worker_time);
        let metrics = &state.metrics;
        metrics.observe_job(self.op, arrived.elapsed(), timing.queued, plan.log2_failure());
        tracing::info!(
            op = self.op,
            key = %header.key.id,
            rotations = plan.rotations(),
            queued = ?timing.queued,
            computing = ?timing.computing,
            "job done"
        );
        Ok(v1::Stats {
            rotations: plan.rotations(),
            log2_failure: plan.log2_failure(),
            method: v1::Method::from(plan.method()).into(),
            compute_seconds: timing.computing.as_secs_f64(),
            queue_seconds: timing.queued.as_secs_f64(),
            plan_seconds: planning.as_secs_f64(),
            packs: plan.packs(),
            steps: plan.steps().into_iter().map(Into::into).collect(),
        })
    }

    /// The ticket goes along, so that planning for a client that has left still holds a place.
    async fn plan(&self, header: &Header, ticket: Ticket) -> Result<(Arc<Plan>, Duration, Ticket), Failure> {
        let (program, shapes) = (header.program.clone(), header.shapes.clone());
        let params = header.key.params;
        let workers = self.state.pool.idle_workers().max(1);
        let planned = spawn_blocking(move || {
            let start = Instant::now();
            let plan = Plan::new(&program, &shapes, params, workers)?;
            Ok((Arc::new(plan), start.elapsed(), ticket))
        });
        planned.await?
    }

    /// Passes on the job's progress and results until it ends.
    async fn follow(&self, job: &JobHandle<Execution>, plan: &Plan, ticket: &mut Ticket) -> Result<Timing, Failure> {
        let total = plan.rotations();
        let (mut done, mut reported) = (0, Instant::now());
        self.send_progress(done, total).await?;
        loop {
            // Results wake this at once; the timeout only paces the progress messages.
            let _ = timeout(PROGRESS_INTERVAL, job.changed()).await;
            let update = job.update();
            let now_done = match update.outcome {
                Some(Outcome::Panicked) => return Err(Failure::Panicked),
                Some(Outcome::Finished(_)) => total,
                None => update.progress,
            };
            let advance = now_done.saturating_sub(done);
            done += advance;
            self.state.metrics.count_rotations(advance);
            for (vector, chunk) in update.outputs {
                self.send(Part::Chunk(v1::VectorChunk {
                    vector: vector as u32,
                    data: Bytes::copy_from_slice(chunk.as_bytes()),
                }))
                .await?;
            }
            if let Some(Outcome::Finished(timing)) = update.outcome {
                return Ok(timing);
            }
            if advance > 0 || reported.elapsed() >= KEEPALIVE_INTERVAL {
                let left = 1.0 - done as f64 / total.max(1) as f64;
                ticket.reduce_work_to((plan.work() * left).ceil() as u64);
                self.send_progress(done, total).await?;
                reported = Instant::now();
            }
        }
    }

    async fn send_progress(&self, done: u64, total: u64) -> Result<(), Failure> {
        self.send(Part::Progress(v1::Progress { rotations_done: done, rotations_total: total })).await
    }

    async fn send(&self, part: Part) -> Result<(), Failure> {
        let limit = self.state.config.limits.stall_timeout;
        // A closed channel is no error here: `serve` sees it and cancels the job.
        match timeout(limit, self.replies.send(Ok(response(part)))).await {
            Ok(_) => Ok(()),
            Err(_) => Err(Failure::Stalled { what: "did not read the reply", limit }),
        }
    }
}

fn response(part: Part) -> EvaluateResponse {
    EvaluateResponse { part: Some(part) }
}

const REPLY_BUFFER: usize = 8;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// Proxies drop a stream that stays silent, whatever pings its connection carries.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
