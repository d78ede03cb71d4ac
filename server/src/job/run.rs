//! A job as the pool sees it.

use std::sync::Arc;

use fbs_core::{Chunk, Ciphertext, Class, Done, Execution, Plan, Task};

use crate::failure::Failure;
use crate::keys::Lease;
use crate::pool::Work;

pub(crate) struct Run {
    /// Before the lease, so that it lets go of the key first.
    execution: Execution,
    lease: Arc<Lease>,
    plan: Arc<Plan>,
    inputs: Vec<Ciphertext>,
    /// How many values of each output have been given out, so that a restart gives none twice.
    given: Vec<usize>,
}

impl Run {
    pub(super) fn new(plan: Arc<Plan>, lease: Lease, inputs: Vec<Ciphertext>) -> Result<Self, Failure> {
        let execution = Execution::new(Arc::clone(&plan), Arc::clone(lease.key()), inputs.clone())?;
        Ok(Self { execution, lease: Arc::new(lease), given: vec![0; plan.outputs().len()], plan, inputs })
    }
}

impl Work for Run {
    type Key = Lease;
    type Class = Class;
    type Task = Task;
    type Done = Done;
    type Output = (usize, Chunk);

    fn batch_limit(class: Class) -> usize {
        class.batch_limit()
    }

    fn is_cheap(class: Class) -> bool {
        class.is_cheap()
    }

    fn key(&self) -> &Arc<Lease> {
        &self.lease
    }

    fn is_same_key(one: &Lease, other: &Lease) -> bool {
        Arc::ptr_eq(one.key(), other.key())
    }

    fn next_class(&self) -> Option<Class> {
        self.execution.next_class()
    }

    fn ready(&self, class: Class) -> usize {
        self.execution.ready(class)
    }

    fn take(&mut self, class: Class, max: usize) -> Vec<Task> {
        self.execution.take(class, max)
    }

    fn complete(&mut self, done: Done) {
        self.execution.complete(done);
    }

    fn take_outputs(&mut self) -> Vec<(usize, Chunk)> {
        let mut chunks = self.execution.take_chunks();
        chunks.retain(|(output, chunk)| {
            let is_new = chunk.start() >= self.given[*output];
            self.given[*output] = self.given[*output].max(chunk.start() + chunk.count());
            is_new
        });
        chunks
    }

    fn progress(&self) -> u64 {
        self.execution.rotations_done()
    }

    fn is_finished(&self) -> bool {
        self.execution.is_finished()
    }

    fn restart(&mut self) {
        let again = Execution::new(Arc::clone(&self.plan), Arc::clone(self.lease.key()), self.inputs.clone());
        self.execution = again.expect("the same inputs were accepted before");
    }
}
