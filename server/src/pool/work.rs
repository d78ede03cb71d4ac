//! What the pool needs of a job.

use std::sync::Arc;

/// A job as a state machine of tasks. The methods run under the pool's lock, so they must be cheap.
pub(crate) trait Work: Send + 'static {
    type Key: Send + Sync;
    /// Tasks of one class under one key can run together.
    type Class: Copy;
    type Task;
    type Done;
    type Output: Send;

    fn batch_limit(class: Self::Class) -> usize;
    /// Whether such tasks only prepare the costly ones.
    fn is_cheap(class: Self::Class) -> bool;
    fn is_same_key(one: &Self::Key, other: &Self::Key) -> bool;
    fn key(&self) -> &Arc<Self::Key>;
    fn next_class(&self) -> Option<Self::Class>;
    fn ready(&self, class: Self::Class) -> usize;
    fn take(&mut self, class: Self::Class, max: usize) -> Vec<Self::Task>;
    fn complete(&mut self, done: Self::Done);
    fn take_outputs(&mut self) -> Vec<Self::Output>;
    fn progress(&self) -> u64;
    fn is_finished(&self) -> bool;
    /// Begins again, and will not repeat the outputs that were taken.
    fn restart(&mut self);
}
