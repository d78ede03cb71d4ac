//! Takes what the queue delivers, and answers for it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::sleep;

use super::attempt::Attempt;
use super::index::{Notice, Source};
use super::queue::{Delivery, Part, RETRY_PAUSE};
use crate::failure::Failure;
use crate::state::State;

/// Ends when the server drains.
pub(crate) async fn dispatch(state: Arc<State>) {
    while let Some(delivery) = state.draining.run_until_cancelled(state.jobs.queue.next()).await {
        state.work.spawn(handle(Arc::clone(&state), delivery));
    }
}

async fn handle(state: Arc<State>, delivery: Box<dyn Delivery>) {
    if !state.jobs.running.lock().insert(delivery.part().clone()) {
        return leave(delivery);
    }
    let seen = AssertUnwindSafe(see_through(&state, delivery.part())).catch_unwind().await;
    state.jobs.running.lock().remove(delivery.part());
    match seen.unwrap_or(Err(Failure::Panicked)) {
        Ok(Seen::RunsElsewhere) => leave(delivery),
        Ok(Seen::Done) | Err(Failure::UnknownJob(_)) => delivery.acknowledge().await,
        Err(Failure::ShuttingDown) => delivery.hand_back().await,
        // Once it is forgotten, the next look at the store reads it and reports it.
        Err(Failure::StoredJobDamaged(_)) => {
            state.jobs.learn(&Notice::Removed(delivery.part().run.clone()), Source::Store);
            delivery.acknowledge().await;
        }
        Err(failure) => {
            state.report("run", &failure);
            state.draining.run_until_cancelled(sleep(RETRY_PAUSE)).await;
            delivery.hand_back().await;
        }
    }
}

fn leave(delivery: Box<dyn Delivery>) {
    tracing::debug!(job = %delivery.part().run.name.id, part = delivery.part().index, "a delivered part runs already");
    delivery.leave();
}

enum Seen {
    /// The part is done or its job has ended or gone, whoever saw to that.
    Done,
    RunsElsewhere,
}

async fn see_through(state: &State, part: &Part) -> Result<Seen, Failure> {
    let jobs = &state.jobs;
    if jobs.index.has_ended(&part.run) {
        return Ok(Seen::Done);
    }
    let job = {
        let _lock = jobs.lock(&part.run.name).await;
        let job = jobs.store.read(&part.run.name).await?;
        jobs.learn(&Notice::Stored(job.summary()), Source::Store);
        job
    };
    let Some(withdrawn) = jobs.index.withdrawn(&part.run).filter(|_| job.run() == part.run) else {
        return Ok(Seen::Done);
    };
    let Some(mut attempt) = Attempt::new(state, &job, part.index).await? else { return Ok(Seen::RunsElsewhere) };

    let stop = if job.is_long() { &state.draining } else { &state.stopping };
    let ran = tokio::select! {
        biased;
        () = withdrawn.cancelled() => return Ok(Seen::Done),
        () = stop.cancelled() => Err(Failure::ShuttingDown),
        ran = state.supervise(None, attempt.run()) => ran,
    };
    let concluded = attempt.conclude(ran).await;
    if job.submission.shards.is_none() {
        jobs.index.set_progress(&part.run, None, job.submission.work);
    }
    concluded.map(|()| Seen::Done)
}
