//! Bounds what the server has taken on: jobs, their estimated work, their inputs, and uploads.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::failure::Failure;
use crate::limits::Limits;

pub(crate) struct Admission {
    limits: Limits,
    workers: usize,
    load: Mutex<Load>,
}

impl Admission {
    pub(crate) fn new(limits: Limits, workers: usize) -> Arc<Self> {
        let load = Load {
            held: Share::default(),
            measured_seconds: FIRST_GUESS_SECONDS * FIRST_GUESS_WEIGHT,
            measured_work: FIRST_GUESS_WEIGHT,
        };
        Arc::new(Self { limits, workers, load: Mutex::new(load) })
    }

    /// Gives a job its place. Its work is added once it is planned.
    pub(crate) fn admit_job(self: &Arc<Self>, input_bytes: u64) -> Result<Ticket, Failure> {
        let limits = &self.limits;
        if input_bytes > limits.overall.max_bytes_in_flight {
            return Err(Failure::TooLarge {
                what: "the size of the job's inputs in bytes",
                found: input_bytes,
                limit: limits.overall.max_bytes_in_flight,
            });
        }
        let mut load = self.load.lock();
        if load.held.jobs >= limits.overall.max_jobs {
            return Err(self.busy(&load, "jobs", limits.overall.max_jobs));
        }
        if input_bytes > limits.overall.max_bytes_in_flight - load.held.input_bytes {
            return Err(self.busy(&load, "bytes of queued inputs", limits.overall.max_bytes_in_flight));
        }
        load.held.jobs += 1;
        load.held.input_bytes += input_bytes;
        Ok(self.ticket(Share { jobs: 1, input_bytes, ..Share::default() }))
    }

    pub(crate) fn admit_upload(self: &Arc<Self>) -> Result<Ticket, Failure> {
        let mut load = self.load.lock();
        if load.held.uploads >= self.limits.overall.max_uploads {
            return Err(Failure::Busy {
                what: "uploads at one time",
                limit: self.limits.overall.max_uploads,
                retry_after: Duration::from_secs(1),
            });
        }
        load.held.uploads += 1;
        Ok(self.ticket(Share { uploads: 1, ..Share::default() }))
    }

    /// Learns from a finished job how long a unit of work takes here.
    pub(crate) fn record_speed(&self, work: f64, worker_time: Duration) {
        let mut load = self.load.lock();
        load.measured_seconds = load.measured_seconds * DECAY + worker_time.as_secs_f64();
        load.measured_work = load.measured_work * DECAY + work;
    }

    /// How long all workers together need for the admitted work.
    pub(crate) fn queued_seconds(&self) -> f64 {
        self.load.lock().worker_seconds() / self.workers as f64
    }

    fn ticket(self: &Arc<Self>, share: Share) -> Ticket {
        Ticket { admission: Arc::clone(self), share }
    }

    /// Suggests coming back when an average job's worth of work is done.
    fn busy(&self, load: &Load, what: &'static str, limit: u64) -> Failure {
        let seconds = load.worker_seconds() / self.workers as f64 / load.held.jobs.max(1) as f64;
        Failure::Busy { what, limit, retry_after: Duration::from_secs_f64(seconds.clamp(0.1, 30.0)) }
    }
}

/// A place in the server, given back on drop.
pub(crate) struct Ticket {
    admission: Arc<Admission>,
    share: Share,
}

impl Ticket {
    pub(crate) fn add_work(&mut self, work: u64) -> Result<(), Failure> {
        let limits = &self.admission.limits;
        let job_limit = limits.max_job_work.min(limits.overall.max_queued_work);
        if work > job_limit {
            return Err(Failure::TooLarge {
                what: "the job's estimated work in rotations",
                found: work,
                limit: job_limit,
            });
        }
        let mut load = self.admission.load.lock();
        if work > limits.overall.max_queued_work - load.held.work {
            let what = "rotations of queued work";
            return Err(self.admission.busy(&load, what, limits.overall.max_queued_work));
        }
        load.held.work += work;
        self.share.work += work;
        Ok(())
    }

    /// Gives back the work that is done, so that a long job makes room as it goes.
    pub(crate) fn reduce_work_to(&mut self, left: u64) {
        let done = self.share.work.saturating_sub(left);
        self.admission.load.lock().held.work -= done;
        self.share.work -= done;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let held = &mut self.admission.load.lock().held;
        held.jobs -= self.share.jobs;
        held.work -= self.share.work;
        held.input_bytes -= self.share.input_bytes;
        held.uploads -= self.share.uploads;
    }
}

#[derive(Default)]
struct Share {
    jobs: u64,
    work: u64,
    input_bytes: u64,
    uploads: u64,
}

struct Load {
    held: Share,
    /// Decaying sums over finished jobs, so that a large job weighs more than a small one.
    measured_seconds: f64,
    measured_work: f64,
}

impl Load {
    fn worker_seconds(&self) -> f64 {
        self.held.work as f64 * self.measured_seconds / self.measured_work.max(1.0)
    }
}

const FIRST_GUESS_SECONDS: f64 = 0.003;
const FIRST_GUESS_WEIGHT: f64 = 10.0;
const DECAY: f64 = 0.95;

#[cfg(test)]
mod tests {
    use fbs_proto::v1::ErrorReason::{Busy, TooLarge};

    use super::*;

    fn admission() -> Arc<Admission> {
        let mut limits = Limits { max_job_work: 800, ..Limits::default() };
        (limits.overall.max_queued_work, limits.overall.max_bytes_in_flight) = (1000, 100);
        Admission::new(limits, 2)
    }

    #[test]
    fn input_bytes_are_bounded_and_given_back() {
        let admission = admission();
        assert_eq!(admission.admit_job(101).err().unwrap().reason(), TooLarge);
        let first = admission.admit_job(60).unwrap();
        assert_eq!(admission.admit_job(41).err().unwrap().reason(), Busy);
        drop(first);
        assert!(admission.admit_job(100).is_ok());
    }

    #[test]
    fn a_job_makes_room_as_it_advances() {
        let admission = admission();
        let mut first = admission.admit_job(0).unwrap();
        let mut second = admission.admit_job(0).unwrap();
        assert_eq!(first.add_work(801).unwrap_err().reason(), TooLarge);
        first.add_work(800).unwrap();
        assert_eq!(second.add_work(300).unwrap_err().reason(), Busy);
        first.reduce_work_to(700);
        second.add_work(300).unwrap();
        drop((first, second));
        assert_eq!(admission.queued_seconds(), 0.0);
    }

    #[test]
    fn queued_seconds_follow_the_measured_speed() {
        let admission = admission();
        admission.record_speed(100_000.0, Duration::from_secs(1000));
        let mut ticket = admission.admit_job(0).unwrap();
        ticket.add_work(800).unwrap();
        // 800 units of 10 ms on two workers.
        assert!((admission.queued_seconds() - 4.0).abs() < 0.01);
    }
}
