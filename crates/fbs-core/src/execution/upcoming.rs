//! Which call starts next: the earliest whose operands are all there.

use std::collections::VecDeque;

use super::stores::Stores;
use crate::{Plan, plan::Call};

pub(super) struct Upcoming {
    /// The first call that has not been looked at.
    next: Option<Call>,
    /// Calls that wait, each with the first of its slots that may be missing.
    blocked: VecDeque<(Call, usize)>,
    /// How many of those were looked at since a value was last stored.
    checked: usize,
}

impl Upcoming {
    pub fn new() -> Self {
        Self { next: Some(Call::default()), blocked: VecDeque::new(), checked: 0 }
    }

    pub fn note_new_value(&mut self) {
        self.checked = 0;
    }

    pub fn pop(&mut self, plan: &Plan, stores: &Stores) -> Option<Call> {
        while self.checked < LOOKAHEAD {
            if self.checked == self.blocked.len() {
                let call = self.next?;
                self.blocked.push_back((call, 0));
                self.next = plan.calls.after(call);
            }
            let (call, slot) = &mut self.blocked[self.checked];
            match (*slot..call.slots(plan)).find(|&slot| !stores.has(call.read(plan, slot))) {
                Some(missing) => (*slot, self.checked) = (missing, self.checked + 1),
                None => return self.blocked.remove(self.checked).map(|(call, _)| call),
            }
        }
        None
    }
}

/// How many blocked calls a later one may overtake.
const LOOKAHEAD: usize = 256;
