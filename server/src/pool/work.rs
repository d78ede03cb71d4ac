//! What the pool needs of a job.

use std::sync::Arc;

use fbs_core::{Chunk, Class, Done, Execution, ExpandedKey, Task};

/// A job as a state machine of tasks. The methods run under the pool's lock, so they must be cheap.
pub(crate) trait Work: Send + 'static {
    type Key: Send + Sync;
    /// Tasks of one class under one key can run together.
    type Class: Copy;
    type Task;
    type Done;
    type Output: Send;

    fn batch_limit(class: Self::Class) -> usize;
    fn key(&self) -> &Arc<Self::Key>;
    fn next_class(&self) -> Option<Self::Class>;
    fn ready(&self, class: Self::Class) -> usize;
    fn take(&mut self, class: Self::Class, max: usize) -> Vec<Self::Task>;
    fn complete(&mut self, done: Self::Done);
    fn take_outputs(&mut self) -> Vec<Self::Output>;
    fn progress(&self) -> u64;
    fn is_finished(&self) -> bool;
}

impl Work for Execution {
    type Key = ExpandedKey;
    type Class = Class;
    type Task = Task;
    type Done = Done;
    type Output = (usize, Chunk);

    fn batch_limit(class: Class) -> usize {
        class.batch_limit()
    }

    fn key(&self) -> &Arc<ExpandedKey> {
        Execution::key(self)
    }

    fn next_class(&self) -> Option<Class> {
        Execution::next_class(self)
    }

    fn ready(&self, class: Class) -> usize {
        Execution::ready(self, class)
    }

    fn take(&mut self, class: Class, max: usize) -> Vec<Task> {
        Execution::take(self, class, max)
    }

    fn complete(&mut self, done: Done) {
        Execution::complete(self, done);
    }

    fn take_outputs(&mut self) -> Vec<(usize, Chunk)> {
        self.take_chunks()
    }

    fn progress(&self) -> u64 {
        self.rotations_done()
    }

    fn is_finished(&self) -> bool {
        Execution::is_finished(self)
    }
}
