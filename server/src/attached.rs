//! A job whose client waits for it, from its header to its stats.

use std::sync::Arc;
use std::time::Duration;

use fbs_proto::v1::evaluate_response::Part;
use fbs_proto::v1::{self, EvaluateRequest, EvaluateResponse};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tonic::Status;

use crate::admission::Ticket;
use crate::edge::{Caller, Inbound};
use crate::failure::Failure;
use crate::job::{self, Header, LONG_WORK, Sink};
use crate::limits::Resource;
use crate::metrics::JobOutcome;
use crate::state::State;
use crate::tenant::Tenant;

pub(crate) type Reply = Result<EvaluateResponse, Status>;

/// Starts the job. Dropping the receiver cancels it.
pub(crate) fn start(state: Arc<State>, caller: Caller, messages: Inbound<EvaluateRequest>) -> mpsc::Receiver<Reply> {
    let (replies, receiver) = mpsc::channel(REPLY_BUFFER);
    tokio::spawn(serve(state, caller, messages, replies));
    receiver
}

async fn serve(state: Arc<State>, caller: Caller, messages: Inbound<EvaluateRequest>, replies: mpsc::Sender<Reply>) {
    let mut op = "unknown";
    let result = tokio::select! {
        biased;
        () = replies.closed() => None,
        result = state.supervise(caller.deadline, run(&state, &caller.tenant, messages, &replies, &mut op)) => Some(result),
    };
    // A client gives up at its deadline, which by our clock is a little later.
    let was_due = caller.deadline.is_some_and(|deadline| deadline <= Instant::now() + DEADLINE_SLACK);
    let (outcome, last) = match result.or(was_due.then_some(Err(Failure::DeadlineExceeded))) {
        None => {
            tracing::info!(tenant = %caller.tenant, op, "job cancelled");
            return state.metrics.count_job(op, JobOutcome::Cancelled);
        }
        Some(Ok(stats)) => (JobOutcome::Ok, Ok(response(Part::Stats(stats)))),
        Some(Err(failure)) => (JobOutcome::of(&failure), Err(state.report("Evaluate", &failure))),
    };
    state.metrics.count_job(op, outcome);
    // The job holds nothing by now, so this may wait for as long as the stream lives.
    drop(state);
    let _ = replies.send(last).await;
}

/// Refuses as early as it can: the cheap checks come first, and the inputs are read last.
async fn run(
    state: &State,
    tenant: &Tenant,
    mut messages: Inbound<EvaluateRequest>,
    replies: &mpsc::Sender<Reply>,
    op: &mut &'static str,
) -> Result<v1::Stats, Failure> {
    let header = Header::parse(tenant, messages.header().await?)?;
    let arrived = Instant::now();
    *op = header.program.name();
    header.program.output_types(&header.shapes)?;
    let mut ticket = state.admission.ticket(tenant);
    ticket.take(Resource::BytesInFlight, header.memory_bytes())?;
    state.admission.check_work(tenant, state.planner.known_work(&header).unwrap_or(1))?;
    ticket.take(Resource::Jobs, 1)?;
    state.cache.confirm(&header.key).await?;

    let (planned, mut ticket) = state.planner.plan(&header, state.pool.idle_workers(), ticket).await?;
    ticket.take(Resource::BytesInFlight, planned.memory_bytes(&header))?;
    ticket.contend(planned.work)?;

    let inputs = messages.inputs(&header).await?;
    let lease = state.cache.lease(&header.key, planned.work > LONG_WORK).await?;
    let mut client = Client { replies, ticket, stall_timeout: state.config.limits.stall_timeout };
    let stats = job::compute(state, &header, &planned, lease, inputs, &mut client).await?;
    let (took, rotations) = (arrived.elapsed(), stats.rotations);
    state.metrics.observe_job(op, took, Duration::ZERO, &stats);
    // A line for each of these would cost the container runtime a few per cent of what they cost the workers.
    if planned.is_brief() {
        tracing::debug!(%tenant, op = *op, key = %header.key.id, rotations, ?took, "job done");
    } else {
        tracing::info!(%tenant, op = *op, key = %header.key.id, rotations, ?took, "job done");
    }
    Ok(stats)
}

struct Client<'a> {
    replies: &'a mpsc::Sender<Reply>,
    ticket: Ticket,
    stall_timeout: Duration,
}

impl Client<'_> {
    async fn send(&self, part: Part) -> Result<(), Failure> {
        // A closed channel is no error here: `serve` sees it and cancels the job.
        match timeout(self.stall_timeout, self.replies.send(Ok(response(part)))).await {
            Ok(_) => Ok(()),
            Err(_) => Err(Failure::Stalled { what: "did not read the reply", limit: self.stall_timeout }),
        }
    }
}

impl Sink for Client<'_> {
    async fn progress(&mut self, progress: v1::Progress, work_left: u64) -> Result<(), Failure> {
        self.ticket.set_attached_work(work_left);
        self.send(Part::Progress(progress)).await
    }

    async fn chunk(&mut self, chunk: v1::VectorChunk) -> Result<(), Failure> {
        self.send(Part::Chunk(chunk)).await
    }
}

fn response(part: Part) -> EvaluateResponse {
    EvaluateResponse { part: Some(part) }
}

const REPLY_BUFFER: usize = 8;
const DEADLINE_SLACK: Duration = Duration::from_millis(100);
