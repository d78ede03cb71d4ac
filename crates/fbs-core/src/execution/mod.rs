//! Running a plan on ciphertexts.
//!
//! An [`Execution`] only keeps the books. It hands out ready [`Task`]s, which an [`Evaluator`] on
//! any thread turns into [`Done`]s. Calls start only as fast as their tasks are taken, and a value
//! is dropped after its last reader, so memory does not grow with the vector. A call keeps to a
//! window of its schedule, so memory does not grow with the width of a tree either.

mod evaluator;
mod results;
mod task;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

pub use evaluator::Evaluator;
use results::Results;
pub use task::{Class, Done, Task};
use task::{Outcome, Value, Work};

use crate::{
    Chunk, Ciphertext, ExpandedKey, KeyError, Plan, Result,
    circuit::{Circuit, Node, NodeId},
    kernel::SortedRotation,
    program::{Call, Place},
};

/// The state of one job. Every method is quick.
pub struct Execution {
    plan: Arc<Plan>,
    key: Arc<ExpandedKey>,
    inputs: Vec<Ciphertext>,
    /// The encrypted table, which all calls share.
    table: Option<Arc<Value>>,
    /// The first call that has not been looked at.
    next_call: usize,
    /// Calls that wait for a register.
    blocked: VecDeque<usize>,
    running: HashMap<usize, Running>,
    /// The values that running calls of long circuits may come to hold.
    reserved: usize,
    registers: HashMap<u32, Arc<Value>>,
    ready: [VecDeque<Task>; Class::COUNT],
    results: Results,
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
        if let Some(other) = foreign.or(Some(plan.params()).filter(|&params| params != key.params())) {
            return Err(KeyError::WrongParams { expected: key.params().name(), found: other.name() }.into());
        }
        let mut execution = Self {
            results: Results::new(&key, plan.outputs()[0]),
            table: plan.table().map(|at| Arc::new(Value::Stored(inputs[at].clone()))),
            plan,
            key,
            inputs,
            next_call: 0,
            blocked: VecDeque::new(),
            running: HashMap::new(),
            reserved: 0,
            registers: HashMap::new(),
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
            Outcome::Chunk(chunk) => self.results.add_chunk(chunk),
            Outcome::Shared => {}
        }
        self.start_calls();
    }

    /// The result chunks that are new since the last call, in order, each with its output's index.
    pub fn take_chunks(&mut self) -> Vec<(usize, Chunk)> {
        self.results.take_chunks().map(|chunk| (0, chunk)).collect()
    }

    /// How many of the plan's rotations are done.
    pub fn rotations_done(&self) -> u64 {
        self.rotations_done
    }

    /// Whether every result chunk has been made.
    pub fn is_finished(&self) -> bool {
        self.results.is_complete()
    }

    fn start_calls(&mut self) {
        while self.reserved < RESERVED_VALUES && self.ready.iter().map(VecDeque::len).sum::<usize>() < READY_TASKS {
            let Some(call) = self.next_unblocked() else { return };
            self.start(call);
        }
    }

    fn next_unblocked(&mut self) -> Option<usize> {
        let is_missing =
            |place: &Place| matches!(place, Place::Register(register) if !self.registers.contains_key(register));
        let can_start = |call: usize| !self.plan.call(call).reads.iter().any(is_missing);
        if let Some(at) = self.blocked.iter().position(|&call| can_start(call)) {
            return self.blocked.remove(at);
        }
        while self.next_call < self.plan.call_count() && self.blocked.len() < LOOKAHEAD {
            let call = self.next_call;
            self.next_call += 1;
            if can_start(call) {
                return Some(call);
            }
            self.blocked.push_back(call);
        }
        None
    }

    fn start(&mut self, index: usize) {
        let (plan, call) = (self.plan.clone(), self.plan.call(index));
        let circuit = plan.circuit(call.circuit);
        let state = |node: usize| NodeState {
            missing: circuit.sources[node].len() + 1,
            unread: circuit.readers[node].len(),
            is_done: false,
            value: None,
        };
        let nodes = (0..circuit.nodes.len()).map(state).collect();
        self.running.insert(index, Running { call, nodes, done: 0, admitted: 0 });
        self.reserved += reservation(circuit);

        self.advance(index, circuit);
        if let Some((table, node)) = self.table.clone().zip(circuit.nodes.iter().position(|node| *node == Node::Table))
        {
            self.record(index, node, table);
        }
        for (node, place) in call.reads.into_iter().enumerate().take(circuit.inputs) {
            match place {
                Place::Input { operand, index: element } => {
                    let chunk = self.inputs[usize::from(operand)].chunk_of(element as usize).clone();
                    self.push(Class::LIGHT, Work::Load { call: index, node, chunk, element: element as usize });
                }
                Place::Register(register) => {
                    let value = self.registers.remove(&register).expect("a call starts once its registers are written");
                    self.record(index, node, value);
                }
                Place::Output(_) => unreachable!("no call reads an output"),
            }
        }
    }

    fn record(&mut self, index: usize, node: NodeId, value: Arc<Value>) {
        let (plan, running) = (self.plan.clone(), self.running.get_mut(&index).expect("the task is this job's"));
        let (call, circuit) = (running.call, plan.circuit(running.call.circuit));
        running.nodes[node].is_done = true;
        running.nodes[node].value = (running.nodes[node].unread > 0).then(|| value.clone());
        let mut released = circuit.readers[node].clone();
        released.retain(|&reader| {
            running.nodes[reader].missing -= 1;
            running.nodes[reader].missing == 0
        });
        released.into_iter().for_each(|reader| self.release(index, reader));
        self.advance(index, circuit);
        self.rotations_done += u64::from(circuit.nodes[node].is_rotation());

        match circuit.outputs.iter().position(|output| output.node == node).map(|slot| call.writes[slot]) {
            Some(Place::Register(register)) => drop(self.registers.insert(register, value)),
            Some(Place::Output(element)) => {
                if let Some(work) = self.results.add_value(element as usize, value) {
                    self.push(Class::LIGHT, work);
                }
            }
            Some(Place::Input { .. }) | None => {}
        }
    }

    /// Moves a call's window past the nodes that are done, and ends the call after the last.
    fn advance(&mut self, index: usize, circuit: &Circuit) {
        let (running, order) = (self.running.get_mut(&index).expect("the call is running"), &circuit.schedule.order);
        running.done += order[running.done..].iter().take_while(|&&node| running.nodes[node].is_done).count();
        if running.done == order.len() {
            self.running.remove(&index);
            self.reserved -= reservation(circuit);
            return;
        }
        let end = order.len().min(running.done + WINDOW);
        let mut released = order[std::mem::replace(&mut running.admitted, end)..end].to_vec();
        released.retain(|&node| {
            running.nodes[node].missing -= 1;
            running.nodes[node].missing == 0 && !matches!(circuit.nodes[node], Node::Input(_) | Node::Table)
        });
        released.into_iter().for_each(|node| self.release(index, node));
    }

    /// Makes a task of a node whose sources are all done.
    fn release(&mut self, index: usize, node: NodeId) {
        let running = self.running.get_mut(&index).expect("a call runs until its last node is done");
        let (plan, circuit) = (self.plan.clone(), running.call.circuit);
        let read = |&source: &NodeId| {
            let state = &mut running.nodes[source];
            state.unread -= 1;
            if state.unread == 0 { state.value.take() } else { state.value.clone() }
        };
        let sources: Vec<_> = plan.circuit(circuit).sources[node].iter().filter_map(read).collect();
        let class = Class::of(&plan.circuit(circuit).nodes[node]);
        if let Node::Sorted { table, .. } = &plan.circuit(circuit).nodes[node] {
            let rotation = Arc::new(SortedRotation::new(sources[0].sorted_selector(), table, true));
            return (0..plan.lanes())
                .for_each(|_| self.push(class, Work::Share { call: index, node, rotation: rotation.clone() }));
        }
        self.push(class, Work::Node(task::NodeWork { call: index, plan, circuit, node, sources }));
    }

    fn push(&mut self, class: Class, work: Work) {
        self.ready[class.index()].push_back(Task(work));
    }
}

/// Short circuits reserve nothing: the count of ready tasks paces them.
fn reservation(circuit: &Circuit) -> usize {
    if circuit.nodes.len() > WINDOW { circuit.schedule.held + WINDOW } else { 0 }
}

struct Running {
    call: Call,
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
/// How many blocked calls a later one may overtake.
const LOOKAHEAD: usize = 256;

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
