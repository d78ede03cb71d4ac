//! Sends jobs at a pace, and hands what comes of them to the tally.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

use crate::load_test::{LoadTest, Progress};
use crate::report::Summary;
use crate::tally::{Counts, Ended, Outcome, Tally};
use crate::workload::Workload;

#[derive(Clone, Copy)]
pub(crate) enum Pace {
    Rate(f64),
    Concurrency(usize),
}

pub(crate) struct Driver<'a> {
    workload: Arc<Workload>,
    tally: &'a mut Tally,
    on_progress: &'a mut dyn FnMut(Progress),
    in_flight: JoinSet<Ended>,
    started: usize,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(workload: Workload, tally: &'a mut Tally, on_progress: &'a mut dyn FnMut(Progress)) -> Self {
        tally.start_clock();
        Self { workload: Arc::new(workload), tally, on_progress, in_flight: JoinSet::new(), started: 0 }
    }

    /// Sends for `duration`, and waits for the last answer.
    pub(crate) async fn run(&mut self, pace: Pace, duration: Duration) -> Summary {
        let (start, mut counts) = (Instant::now(), Counts::default());
        let (rate, concurrency) = match pace {
            Pace::Rate(rate) => (Some(rate), 0),
            Pace::Concurrency(jobs) => (None, jobs),
        };
        // Each time comes from the job's number, so a late generator does not shift the plan.
        let offsets = (0_u64..).map_while(|number| Duration::try_from_secs_f64(number as f64 / rate?).ok());
        let mut plan = offsets.take_while(|&offset| offset < duration).map(|offset| start + offset).peekable();
        let mut ticks = interval(PROGRESS_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        (0..concurrency).for_each(|_| self.send(start));
        while plan.peek().is_some() || !self.in_flight.is_empty() {
            let due = plan.peek().copied();
            tokio::select! {
                biased;
                _ = ticks.tick() => {
                    let (elapsed, in_flight) = (start.elapsed(), self.in_flight.len());
                    let summary = Box::new(counts.summary(elapsed));
                    (self.on_progress)(Progress::Running { elapsed, rate, in_flight, summary });
                }
                Some(ended) = self.in_flight.join_next() => {
                    let ended = ended.unwrap_or_else(|error| resume_unwind(error.into_panic()));
                    let next = Instant::now() + ended.outcome.pause().min(duration);
                    if concurrency > 0 && next < start + duration {
                        self.send(next);
                    }
                    counts.add(&ended);
                    self.tally.add(ended);
                }
                () = sleep_until(due.unwrap_or(start)), if due.is_some() => {
                    self.send(plan.next().unwrap_or(start));
                }
            }
        }
        counts.summary(start.elapsed())
    }

    fn send(&mut self, planned: Instant) {
        let (workload, job) = (Arc::clone(&self.workload), self.workload.job(self.started));
        let has_room = self.in_flight.len() < LoadTest::MAX_IN_FLIGHT;
        self.started += 1;
        self.in_flight.spawn(async move {
            if planned > Instant::now() {
                sleep_until(planned).await;
            }
            let sent = Instant::now();
            let (replied, outcome) = if has_room { workload.run(job).await } else { (sent, Outcome::Overflow) };
            Ended { job, planned, sent, replied, outcome }
        });
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.tally.abandon(self.in_flight.len());
    }
}

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
