//! How long a new job would wait for others under fair sharing, in units of work.
//!
//! Jobs that share evenly all advance alike, so by the time one of work `w` ends, another with `v` left
//! has taken `min(v, w)` from it. A long job thus costs a short one no more than the short one's own
//! length. Tenants share evenly too, so the same holds between them.
//!
//! Against other tenants and detached jobs only the first slice of a job counts. Otherwise someone
//! else's job of hours would keep a tenant from running any long job at all, though half the workers
//! are its due.

use std::collections::HashMap;

use crate::job::LONG_WORK;

/// The work left in one tenant's jobs, by ticket.
#[derive(Default)]
pub(super) struct Contenders {
    pub(super) attached: HashMap<u64, f64>,
    pub(super) detached: HashMap<u64, f64>,
}

impl Contenders {
    pub(super) fn work(&self) -> f64 {
        self.attached.values().chain(self.detached.values()).sum()
    }

    pub(super) fn has_long_job(&self) -> bool {
        self.attached.values().any(|&left| left > LONG_WORK as f64)
    }

    pub(super) fn remove(&mut self, ticket: u64) {
        self.attached.remove(&ticket);
        self.detached.remove(&ticket);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.attached.is_empty() && self.detached.is_empty()
    }
}

pub(super) struct Wait {
    pub(super) work: f64,
    /// Roughly how much must be done before the wait is within the limit.
    pub(super) until_admitted: f64,
}

pub(super) fn estimate<'a>(
    own: Option<&Contenders>,
    others: impl Iterator<Item = &'a Contenders>,
    work: f64,
    limit: f64,
) -> Wait {
    let slice = work.min(limit * SLICE_OF_LIMIT);
    let attached = || own.into_iter().flat_map(|own| own.attached.values());
    let detached = own.into_iter().flat_map(|own| own.detached.values());
    let within: f64 = attached().map(|left| left.min(work)).chain(detached.map(|left| left.min(slice))).sum();
    let across: f64 = others.map(|other| other.work().min(within + slice)).sum();

    // If one job is too much by itself, all of it but the limit must go first.
    let blocking = attached().filter(|left| left.min(work) > limit).fold(0.0, |most, &left| left.max(most));
    Wait { work: within + across, until_admitted: (within + across).max(blocking) - limit }
}

/// So it takes fifty busy tenants for a tenant with no other job to be refused.
const SLICE_OF_LIMIT: f64 = 0.02;
