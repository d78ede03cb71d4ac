//! Running a plan on ciphertexts.
//!
//! An [`Execution`] only keeps the books. It hands out ready [`Task`]s, which an [`Evaluator`] on
//! any thread turns into [`Done`]s. Calls start only as fast as their tasks are taken, and a value
//! is dropped after its last reader, so memory does not grow with the vector. A call keeps to a
//! window of its schedule, so memory does not grow with the width of a tree either.

mod evaluator;
mod stores;
mod task;
mod upcoming;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

pub use evaluator::Evaluator;
use stores::Stores;
pub use task::{Class, Done, Task};
use task::{Outcome, Value, Work};
use upcoming::Upcoming;

use crate::{
    Chunk, Ciphertext, ExpandedKey, KeyError, Plan, Result,
    circuit::{Circuit, Node, NodeId},
    kernel::SortedRotation,
    plan::Call,
};

/// The state of one job. Every method is quick.
pub struct Execution {
    plan: Arc<Plan>,
    key: Arc<ExpandedKey>,
    stores: Stores,
    upcoming: Upcoming,
    running: HashMap<Call, Running>,
    /// The values that running calls of long circuits may come to hold.
    reserved: usize,

    ready: [VecDeque<Task>; Class::COUNT],

    rotations_done: u64,
}

impl Execution {
    /// Fails unless the inputs are under `key`, with the shapes that were planned for.
    pub fn new(plan: Arc<Plan>, key: Arc<ExpandedKey>, inputs: Vec<Ciphertext>) -> Result<Self> {
        plan.check_inputs(&inputs, |input, shape| {
            let found = input.shape();
            (found.ty(), found.len()) == (shape.ty(), shape.len()) && found.variance() <= shape.variance()
        })?;
        let first = inputs[0].key_id();
        if let Some(second) = inputs.iter().map(Ciphertext::key_id).find(|&id| id != first) {
            return Err(KeyError::MixedKeys { first, second }.into());
        }
        if first != key.id() {
            return Err(KeyError::WrongKey { expected: key.id(), found: first }.into());
        }
        let foreign = inputs.iter().map(Ciphertext::params).find(|params| !key.params().accepts(params));
        if let Some(other) = foreign.or(Some(plan.params).filter(|&params| params != key.params())) {
            return Err(KeyError::WrongParams { expected: key.params().name(), found: other.name() }.into());
        }
        let mut execution = Self {
            stores: Stores::new(plan.clone(), key.id(), inputs),
            upcoming: Upcoming::new(),
            plan,
            key,
            running: HashMap::new(),
            reserved: 0,

            ready: Default::default(),
            rotations_done: 0,
        };
        execution.start_calls();
        Ok(execution)
    }

    /// The key that its tasks run under.
    pub fn key(&self) -> &Arc<ExpandedKey> {
        &self.key
    }

    /// The class to run next, if any task is ready. Cheap work goes first, because it fills the
    /// batches of rotations.
    pub fn next_class(&self) -> Option<Class> {
        let fuller = if self.ready(Class::FINE) > self.ready(Class::FAST) { Class::FINE } else { Class::FAST };
        [Class::LIGHT, Class::SWITCH, Class::LONE, fuller].into_iter().find(|&class| self.ready(class) > 0)
    }

    /// How many tasks of this class are ready.
    pub fn ready(&self, class: Class) -> usize {
        self.ready[class.index()].len()
    }

    /// Up to `max` ready tasks, the oldest first.
    pub fn take(&mut self, class: Class, max: usize) -> Vec<Task> {
        let count = self.ready(class).min(max);
        let tasks = self.ready[class.index()].drain(..count).collect();
        self.start_calls();
        tasks
    }

    /// Takes back the outcome of one of its own tasks.
    pub fn complete(&mut self, done: Done) {
        match done.0 {
            Outcome::Node { call, node, value } => self.record(call, node, Arc::new(value)),
            Outcome::Chunk { vector, chunk } => {
                self.stores.put_chunk(vector, chunk);
                self.upcoming.note_new_value();
            }
            Outcome::Shared => {}
        }
        self.start_calls();
    }

    /// The result chunks that are new since the last call, in order, each with its output's index.
    pub fn take_chunks(&mut self) -> Vec<(usize, Chunk)> {
        std::iter::from_fn(|| self.stores.take_result()).collect()
    }

    /// How many of the plan's rotations are done.
    pub fn rotations_done(&self) -> u64 {
        self.rotations_done
    }

    /// Whether every result chunk has been made.
    pub fn is_finished(&self) -> bool {
        self.stores.has_all_results()
    }

    fn start_calls(&mut self) {
        while self.reserved < RESERVED_VALUES && self.ready.iter().map(VecDeque::len).sum::<usize>() < READY_TASKS {
            let Some(call) = self.upcoming.pop(&self.plan, &self.stores) else { return };
            self.start(call);
        }
    }

    fn start(&mut self, call: Call) {
        let plan = self.plan.clone();
        let circuit = plan.circuit(call.circuit(&plan));
        let state = |node: usize| NodeState {
            missing: circuit.sources[node].len() + 1,
            unread: circuit.readers[node].len(),
            is_done: false,
            value: None,
        };
        let mut nodes: Vec<NodeState> = (0..circuit.nodes.len()).map(state).collect();
        // A register counts as read even where the circuit has no use for it.
        let mut taken: Vec<_> = (0..call.slots(&plan)).map(|slot| self.stores.take(call.read(&plan, slot))).collect();
        for (id, node) in circuit.nodes.iter().enumerate() {
            if let &(Node::Input(slot) | Node::Table(slot)) = node
                && let Some(value) = taken[slot].take()
            {
                (nodes[id].is_done, nodes[id].value) = (true, Some(value));
                circuit.readers[id].iter().for_each(|&reader| nodes[reader].missing -= 1);
            }
        }
        self.running.insert(call, Running { nodes, done: 0, admitted: 0 });
        self.reserved += reservation(circuit);
        self.advance(call, circuit);
    }

    fn record(&mut self, call: Call, node: NodeId, value: Arc<Value>) {
        let (plan, running) = (self.plan.clone(), self.running.get_mut(&call).expect("the task is this job's"));
        let circuit = plan.circuit(call.circuit(&plan));
        running.nodes[node].is_done = true;
        running.nodes[node].value = (running.nodes[node].unread > 0).then(|| value.clone());
        let mut released = circuit.readers[node].clone();
        released.retain(|&reader| {
            running.nodes[reader].missing -= 1;
            running.nodes[reader].missing == 0
        });
        released.into_iter().for_each(|reader| self.release(call, reader));
        self.advance(call, circuit);
        self.rotations_done += u64::from(circuit.nodes[node].is_rotation());

        if let Ok(output) = circuit.outputs.binary_search_by_key(&node, |output| output.node) {
            self.upcoming.note_new_value();
            if let Some(seal) = self.stores.put(call.write(&plan, output), value) {
                self.push(Class::LIGHT, seal);
            }
        }
    }

    /// Moves a call's window past the nodes that are done, and ends the call after the last.
    fn advance(&mut self, call: Call, circuit: &Circuit) {
        let running = self.running.get_mut(&call).expect("the call is running");
        running.done += running.nodes[running.done..].iter().take_while(|node| node.is_done).count();
        if running.done == running.nodes.len() {
            self.running.remove(&call);
            self.reserved -= reservation(circuit);
            return;
        }
        let end = running.nodes.len().min(running.done + WINDOW);
        let mut released: Vec<NodeId> = (std::mem::replace(&mut running.admitted, end)..end).collect();
        released.retain(|&node| {
            running.nodes[node].missing -= 1;
            running.nodes[node].missing == 0 && !running.nodes[node].is_done
        });
        released.into_iter().for_each(|node| self.release(call, node));
    }

    /// Makes a task of a node whose sources are all done.
    fn release(&mut self, call: Call, node: NodeId) {
        let running = self.running.get_mut(&call).expect("a call runs until its last node is done");
        let (plan, circuit) = (self.plan.clone(), call.circuit(&self.plan));
        let read = |&source: &NodeId| {
            let state = &mut running.nodes[source];
            state.unread -= 1;
            if state.unread == 0 { state.value.take() } else { state.value.clone() }
        };
        let sources: Vec<_> = plan.circuit(circuit).sources[node].iter().filter_map(read).collect();
        let class = Class::of(&plan.circuit(circuit).nodes[node]);
        match &plan.circuit(circuit).nodes[node] {
            &Node::Input(slot) => self.push(class, self.load(call, node, slot)),
            Node::Sorted { table, .. } => {
                let rotation = Arc::new(SortedRotation::new(sources[0].sorted_selector(), table, true));
                (0..plan.lanes).for_each(|_| self.push(class, Work::Share { call, node, rotation: rotation.clone() }));
            }
            _ => self.push(class, Work::Node(task::NodeWork { call, plan, circuit, node, sources })),
        }
    }

    fn load(&self, call: Call, node: NodeId, slot: usize) -> Work {
        let place = call.read(&self.plan, slot);
        match self.plan.clear_phases_at(place) {
            Some(phases) => Work::Embed { call, node, phases },
            None => {
                let chunk = self.stores.chunk(place).expect("a call starts once its operands are there").clone();
                Work::Load { call, node, chunk, element: place.index as usize }
            }
        }
    }

    fn push(&mut self, class: Class, work: Work) {
        self.ready[class.index()].push_back(Task(work));
    }
}

/// Short circuits reserve nothing: the count of ready tasks paces them.
fn reservation(circuit: &Circuit) -> usize {
    if circuit.nodes.len() > WINDOW { circuit.cost.held + WINDOW } else { 0 }
}

struct Running {
    nodes: Vec<NodeState>,
    /// How much of the schedule is done without a gap.
    done: usize,
    /// How much of it has come into the window.
    admitted: usize,
}

struct NodeState {
    /// Sources that are not done, and one more until it comes into the window.
    missing: usize,
    /// Readers that have not been given the value.
    unread: usize,
    is_done: bool,
    value: Option<Arc<Value>>,
}

/// New calls start while fewer tasks than this are ready: enough for a few full batches.
const READY_TASKS: usize = 64;
/// How far a call may run ahead of its first node that is not done.
const WINDOW: usize = 256;
/// New calls start while fewer values than this are reserved: 64 MiB of tables.
const RESERVED_VALUES: usize = 2048;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Method, Operation, Params, Program, lab::Keys};

    #[test]
    fn a_wide_tree_starts_only_a_window_of_a_few_elements() {
        let keys = Keys::shared(Params::DEFAULT);
        let encrypt = |ty: &str, len| keys.secret.encrypt(ty.parse().unwrap(), &vec![1; len]).unwrap();
        let inputs = vec![encrypt("u14", 100), encrypt("u2", 1 << 14)];
        let program = Program::step(Operation::EncryptedLut, Method::Auto);
        let plan = Plan::new(&program, &[inputs[0].shape(), inputs[1].shape()], Params::DEFAULT, 1).unwrap();
        let mut execution = Execution::new(Arc::new(plan), keys.expanded.clone(), inputs).unwrap();

        // All 102,400 packs of the first level read only the table. No task comes back.
        let started = std::iter::from_fn(|| execution.take(Class::LIGHT, 1).pop()).count();
        assert!((WINDOW / 4..=RESERVED_VALUES).contains(&started), "{started}");
    }
}
