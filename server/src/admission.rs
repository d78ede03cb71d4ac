//! Keeps account of what each tenant holds, and refuses what would pass a limit.

#[cfg(test)]
mod tests;
mod wait;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::failure::Failure;
use crate::job::LONG_WORK;
use crate::limits::{Bound, Limits, Resource};
use crate::tenant::Tenant;
use wait::Contenders;

pub(crate) struct Admission {
    limits: Limits,
    workers: usize,
    ledger: Mutex<Ledger>,
}

impl Admission {
    pub(crate) fn new(limits: Limits, workers: usize) -> Arc<Self> {
        let ledger = Ledger {
            overall: Amounts::default(),
            tenants: HashMap::new(),
            last_ticket: 0,
            measured_seconds: FIRST_GUESS_SECONDS * FIRST_GUESS_WEIGHT,
            measured_work: FIRST_GUESS_WEIGHT,
        };
        Arc::new(Self { limits, workers, ledger: Mutex::new(ledger) })
    }

    /// A ticket that holds nothing yet.
    pub(crate) fn ticket(self: &Arc<Self>, tenant: &Tenant) -> Ticket {
        let mut ledger = self.ledger.lock();
        ledger.last_ticket += 1;
        let (admission, tenant) = (Arc::clone(self), tenant.clone());
        Ticket { admission, tenant, number: ledger.last_ticket, held: Amounts::default() }
    }

    /// Says whether an attached job of this much work would be admitted now.
    pub(crate) fn check_work(&self, tenant: &Tenant, work: u64) -> Result<(), Failure> {
        self.check_contender(&self.ledger.lock(), tenant, work)
    }

    pub(crate) fn check_job_size(&self, work: u64) -> Result<(), Failure> {
        let bound = Bound::setting("max-job-work", "rotations of work in one job", self.limits.max_job_work);
        if work > bound.value { Err(Failure::TooLarge { found: work, bound }) } else { Ok(()) }
    }

    /// Refuses an amount that is past a limit all by itself.
    pub(crate) fn check_amount(&self, resource: Resource, amount: u64) -> Result<(), Failure> {
        let exceeded = self.limits.exceeded(resource, amount.into(), amount.into());
        exceeded.map_or(Ok(()), |bound| Err(Failure::TooLarge { found: amount, bound }))
    }

    /// Refuses if what is held already is past a limit.
    pub(crate) fn check_held(&self, tenant: &Tenant, resource: Resource) -> Result<(), Failure> {
        self.check(&self.ledger.lock(), tenant, resource, 0)
    }

    /// Learns from a finished job how long a unit of work takes here.
    pub(crate) fn record_speed(&self, work: f64, worker_time: Duration) {
        let mut ledger = self.ledger.lock();
        ledger.measured_seconds = ledger.measured_seconds * DECAY + worker_time.as_secs_f64();
        ledger.measured_work = ledger.measured_work * DECAY + work;
    }

    /// How long all workers together need for the attached jobs and the detached ones that run.
    pub(crate) fn queued_seconds(&self) -> f64 {
        let ledger = self.ledger.lock();
        let work = ledger.tenants.values().fold(0.0, |sum, account| sum + account.contenders.work());
        work * self.seconds_per_work(&ledger)
    }

    /// How long they need for all detached jobs that have not ended.
    pub(crate) fn backlog_seconds(&self) -> f64 {
        let ledger = self.ledger.lock();
        ledger.overall[Resource::BacklogWork as usize] as f64 * self.seconds_per_work(&ledger)
    }

    pub(crate) fn held(&self, resource: Resource) -> u64 {
        self.ledger.lock().overall[resource as usize].try_into().unwrap_or(u64::MAX)
    }

    fn check(&self, ledger: &Ledger, tenant: &Tenant, resource: Resource, amount: u64) -> Result<(), Failure> {
        let own = ledger.tenants.get(tenant).map_or(0, |account| account.held[resource as usize]);
        let (own, overall) = (own + u128::from(amount), ledger.overall[resource as usize] + u128::from(amount));
        let Some(bound) = self.limits.exceeded(resource, own, overall) else { return Ok(()) };
        let excess = (if bound.is_per_tenant { own } else { overall } - u128::from(bound.value)) as f64;
        let seconds = match resource {
            Resource::Keys | Resource::StoredJobs | Resource::StoredJobBytes => return Err(Failure::StoreFull(bound)),
            Resource::QueuedWork | Resource::BacklogWork => excess * self.seconds_per_work(ledger),
            Resource::Uploads | Resource::Calls => 1.0,
            // Until an average job's worth of work is done.
            Resource::Jobs | Resource::BytesInFlight => {
                let [work, jobs] = [Resource::QueuedWork, Resource::Jobs].map(|at| ledger.overall[at as usize] as f64);
                (work / jobs.max(1.0) * self.seconds_per_work(ledger)).min(5.0)
            }
        };
        Err(Failure::Busy { bound, retry_after: retry_delay(seconds) })
    }

    fn check_contender(&self, ledger: &Ledger, tenant: &Tenant, work: u64) -> Result<(), Failure> {
        self.check_job_size(work)?;
        self.check_amount(Resource::QueuedWork, work)?;
        // A long job may fill this limit by itself. Short ones are bounded by their wait and their number.
        if work > LONG_WORK || !ledger.tenants.values().any(|account| account.contenders.has_long_job()) {
            self.check(ledger, tenant, Resource::QueuedWork, work)?;
        }
        let (seconds_per_work, limit) = (self.seconds_per_work(ledger), self.limits.max_wait.as_secs_f64());
        let own = ledger.tenants.get(tenant).map(|account| &account.contenders);
        let others = ledger.tenants.iter().filter(|(other, _)| *other != tenant).map(|(_, other)| &other.contenders);
        let wait = wait::estimate(own, others, work as f64, limit / seconds_per_work);
        let seconds = wait.work * seconds_per_work;
        if seconds <= limit {
            return Ok(());
        }
        let retry_after = retry_delay(wait.until_admitted * seconds_per_work);
        Err(Failure::LongWait { seconds, limit: self.limits.max_wait, retry_after })
    }

    fn seconds_per_work(&self, ledger: &Ledger) -> f64 {
        (ledger.measured_seconds / ledger.measured_work.max(1.0)).max(1e-6) / self.workers as f64
    }
}

/// What one call or job holds, given back on drop.
pub(crate) struct Ticket {
    admission: Arc<Admission>,
    tenant: Tenant,
    number: u64,
    held: Amounts,
}

impl Ticket {
    /// Makes sure of `amount` in all, unless that would pass a limit.
    pub(crate) fn take(&mut self, resource: Resource, amount: u64) -> Result<(), Failure> {
        let admission = Arc::clone(&self.admission);
        admission.check_amount(resource, amount)?;
        let mut ledger = admission.ledger.lock();
        let more = amount.saturating_sub(self.held[resource as usize] as u64);
        if more > 0 {
            admission.check(&ledger, &self.tenant, resource, more)?;
        }
        self.record(&mut ledger, resource, amount);
        Ok(())
    }

    /// Holds `amount` whatever the limits: it is less than before, or it is already there.
    pub(crate) fn hold(&mut self, resource: Resource, amount: u64) {
        let admission = Arc::clone(&self.admission);
        self.record(&mut admission.ledger.lock(), resource, amount);
    }

    /// Enters an attached job in the contest for the workers, unless it would wait too long.
    pub(crate) fn contend(&mut self, work: u64) -> Result<(), Failure> {
        let admission = Arc::clone(&self.admission);
        let mut ledger = admission.ledger.lock();
        admission.check_contender(&ledger, &self.tenant, work)?;
        self.record_attached(&mut ledger, work);
        Ok(())
    }

    /// Gives back the work that is done, so that a long job makes room as it goes.
    pub(crate) fn set_attached_work(&mut self, left: u64) {
        let admission = Arc::clone(&self.admission);
        self.record_attached(&mut admission.ledger.lock(), left);
    }

    /// Lets attached jobs reckon with a detached one that runs.
    pub(crate) fn set_detached_work(&mut self, left: u64) {
        self.admission.ledger.lock().account(&self.tenant).contenders.detached.insert(self.number, left as f64);
    }

    fn record_attached(&mut self, ledger: &mut Ledger, work: u64) {
        self.record(ledger, Resource::QueuedWork, work);
        ledger.account(&self.tenant).contenders.attached.insert(self.number, work as f64);
    }

    fn record(&mut self, ledger: &mut Ledger, resource: Resource, amount: u64) {
        let (at, amount) = (resource as usize, u128::from(amount));
        let before = std::mem::replace(&mut self.held[at], amount);
        let change = |total: &mut u128| *total = *total - before + amount;
        change(&mut ledger.overall[at]);
        change(&mut ledger.account(&self.tenant).held[at]);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut ledger = self.admission.ledger.lock();
        let release = |totals: &mut Amounts| totals.iter_mut().zip(self.held).for_each(|(total, own)| *total -= own);
        release(&mut ledger.overall);
        let account = ledger.account(&self.tenant);
        release(&mut account.held);
        account.contenders.remove(self.number);
        if account.held == Amounts::default() && account.contenders.is_empty() {
            ledger.tenants.remove(&self.tenant);
        }
    }
}

struct Ledger {
    overall: Amounts,
    /// Only those that hold something.
    tenants: HashMap<Tenant, Account>,
    last_ticket: u64,
    /// Decaying sums over finished jobs, so that a large job weighs more than a small one.
    measured_seconds: f64,
    measured_work: f64,
}

impl Ledger {
    fn account(&mut self, tenant: &Tenant) -> &mut Account {
        self.tenants.entry(tenant.clone()).or_default()
    }
}

#[derive(Default)]
struct Account {
    held: Amounts,
    contenders: Contenders,
}

/// By [`Resource`]. Wide enough that no sum of announced sizes overflows.
type Amounts = [u128; Resource::COUNT];

fn retry_delay(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.1, 30.0))
}

const FIRST_GUESS_SECONDS: f64 = 0.005;
const FIRST_GUESS_WEIGHT: f64 = 10.0;
const DECAY: f64 = 0.95;
