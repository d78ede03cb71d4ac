//! Running tasks on the kernel.

use super::{
    Done, Execution, Task,
    task::{NodeWork, Outcome, Value, Work},
};
use crate::{
    Backend, Chunk, Ciphertext, ExpandedKey, Result,
    ciphertext::Opened,
    circuit::{Boxes, Linear, Node, coefficient},
    kernel::{
        Lwe, Ring, RotationScratch, SortedSelector, Switched, add_extract, add_multiple, bit_ggsw, gadget_table,
        multiplex, widen_to_boxes, zero_lwe, zero_ring,
    },
    params::{BOX, N, Precision},
};

/// One thread's scratch space.
pub struct Evaluator {
    backend: Backend,
    accumulators: RotationScratch,
}

impl Evaluator {
    /// An evaluator that computes with this instruction set.
    pub fn new(backend: Backend) -> Self {
        Self { backend, accumulators: RotationScratch::default() }
    }

    /// Runs tasks of executions under `key`, and gives their outcomes in the same order.
    /// Neighbours of one class go through the key together.
    pub fn run(&mut self, key: &ExpandedKey, tasks: Vec<Task>) -> Vec<Done> {
        let class = |task: &Task| task.node_work().map(|work| super::Class::of(work.node()));
        let (mut done, mut open) = (Vec::with_capacity(tasks.len()), OpenChunks::default());
        for batch in tasks.chunk_by(|a, b| class(a) == class(b)) {
            let works: Vec<&NodeWork> = batch.iter().filter_map(Task::node_work).collect();
            match works.first().map(|work| work.node()) {
                Some(Node::Switch(_) | Node::CoarseSwitch(_)) => done.extend(self.switch(key, &works)),
                Some(&Node::Rotate { precision, .. }) => done.extend(self.rotate(key, precision, &works)),
                _ => done.extend(batch.iter().map(|task| self.run_alone(key, &task.0, &mut open))),
            }
        }
        done
    }

    /// Runs a new execution to its end on this thread, and gives its results.
    pub fn finish(&mut self, mut execution: Execution) -> Result<Vec<Ciphertext>> {
        let key = execution.key().clone();
        while let Some(class) = execution.next_class() {
            let tasks = execution.take(class, class.batch_limit());
            self.run(&key, tasks).into_iter().for_each(|done| execution.complete(done));
        }
        let chunks = execution.take_chunks();
        let vector = |chunks: &[(usize, Chunk)]| {
            Ciphertext::from_chunks(chunks.iter().map(|(_, chunk)| chunk.clone()).collect())
        };
        chunks.chunk_by(|a, b| a.0 == b.0).map(vector).collect()
    }

    fn switch(&self, key: &ExpandedKey, works: &[&NodeWork]) -> Vec<Done> {
        let input = |work: &&NodeWork| {
            let (Node::Switch(value) | Node::CoarseSwitch(value)) = work.node() else {
                unreachable!("a batch has one class")
            };
            self.sum(work, value, &mut OpenChunks::default())
        };
        let finish = |index: usize, mask: &[u32], body| {
            let (work, params) = (works[index], key.params());
            work.done(match (work.node(), params.slicing()) {
                (Node::CoarseSwitch(_), _) => Value::Selector(Switched::coarse(params.grouping, mask, body)),
                (_, None) => Value::Selector(Switched::new(params.grouping, mask, body)),
                (_, Some(slicing)) => Value::SortedSelector(SortedSelector::new(slicing, mask, body)),
            })
        };
        key.switching.switch_with(self.backend, &works.iter().map(input).collect::<Vec<_>>(), finish)
    }

    fn rotate(&mut self, key: &ExpandedKey, precision: Precision, works: &[&NodeWork]) -> Vec<Done> {
        let (mut selectors, mut tables) = (Vec::new(), Vec::new());
        for work in works {
            let Node::Rotate { selector, table, .. } = work.node() else { unreachable!("a batch has one class") };
            selectors.push(work.source(*selector).selector());
            tables.push(match table {
                Boxes::Clear(phases) => add_to_boxes(zero_ring(), phases.iter().copied()),
                Boxes::Packed(node) => work.source(*node).table().clone(),
                Boxes::Gadget => gadget_table(),
            });
        }
        key.rotation(precision).rotate(self.backend, &selectors, &mut tables, &mut self.accumulators);
        works.iter().zip(tables).map(|(work, table)| work.done(Value::Table(table))).collect()
    }

    fn run_alone(&self, key: &ExpandedKey, work: &Work, open: &mut OpenChunks) -> Done {
        match *work {
            Work::Load { call, node, ref chunk, element } => {
                let (opened, digits) = (open.get(chunk), chunk.params().encoding().digits(chunk.shape().ty()));
                let extract = |at| {
                    let mut digit = zero_lwe();
                    opened.add_digit(self.backend, &mut digit, 1, element, at);
                    digit
                };
                Done(Outcome::Node { call, node, value: Value::Digits((0..digits).map(extract).collect()) })
            }
            Work::Embed { call, node, ref phases } => Done(Outcome::Node {
                call,
                node,
                value: Value::Digits(phases.iter().copied().map(noiseless).collect()),
            }),
            Work::Share { call, node, ref rotation } => {
                Done(match rotation.run(self.backend, key.rotation(Precision::Fast)) {
                    Some(table) => Outcome::Node { call, node, value: Value::Table(table) },
                    None => Outcome::Shared,
                })
            }
            Work::Seal { vector, header, ref values } => {
                let digits: Vec<_> = values.iter().flat_map(|value| value.digits()).map(Some).collect();
                Done(Outcome::Chunk { vector, chunk: Chunk::packed(header, &key.packing.pack(self.backend, &digits)) })
            }
            Work::Node(ref work) => work.done(match work.node() {
                Node::Combine(values) => {
                    Value::Digits(values.iter().map(|value| self.sum(work, value, open)).collect())
                }
                Node::Halve(values) => {
                    Value::Digits(values.iter().map(|value| halve(self.sum(work, value, open))).collect())
                }
                Node::Pack(values) => Value::Table(self.pack(key, work, values, open)),
                &Node::Bit { rotation, bit } => {
                    let square = key.square.as_ref().expect("only a set with this key is planned with bits");
                    Value::Bit(bit_ggsw(self.backend, &key.packing, square, work.source(rotation).table(), bit))
                }
                Node::Mux { bits, entries, digits } => {
                    let bits: Vec<_> = bits.iter().map(|&bit| work.source(bit).bit()).collect();
                    Value::Digits(multiplex(self.backend, &bits, entries, *digits))
                }
                node => unreachable!("{node:?} is loaded or runs in a batch"),
            }),
        }
    }

    /// Clear entries are added afterwards, which saves their automorphisms.
    fn pack(&self, key: &ExpandedKey, work: &NodeWork, values: &[Linear], open: &mut OpenChunks) -> Ring {
        let digit = |value: &Linear| value.as_clear().is_none().then(|| self.sum(work, value, open));
        let digits: Vec<Option<Lwe>> = values.iter().map(digit).collect();
        let sparse = key.packing.pack(self.backend, &digits.iter().map(Option::as_ref).collect::<Vec<_>>());
        add_to_boxes(widen_to_boxes(&sparse), values.iter().map(|value| value.as_clear().unwrap_or(0)))
    }

    fn sum(&self, work: &NodeWork, value: &Linear, open: &mut OpenChunks) -> Lwe {
        let mut sum = noiseless(value.constant());
        for &(atom, weight) in value.terms() {
            match work.source(atom.node) {
                Value::Table(table) => {
                    let (at, weight) = coefficient(atom.index, weight);
                    add_extract(self.backend, &mut sum, weight, table, at);
                }
                Value::Stored(table) => {
                    let digits = table.shape().ty().digits();
                    let (entry, digit) = (atom.index / digits, atom.index % digits);
                    open.get(table.chunk_of(entry)).add_digit(self.backend, &mut sum, weight, entry, digit);
                }
                list => add_multiple(self.backend, &mut sum, weight, &list.digits()[atom.index]),
            }
        }
        sum
    }
}

/// The chunks that a batch read last. Neighbouring tasks read the same few, and expanding one takes
/// longer than extracting a value.
#[derive(Default)]
struct OpenChunks(Vec<Opened>);

impl OpenChunks {
    const CAPACITY: usize = 4;

    fn get(&mut self, chunk: &Chunk) -> &Opened {
        if let Some(at) = self.0.iter().position(|opened| opened.is_of(chunk)) {
            return &self.0[at];
        }
        self.0.truncate(Self::CAPACITY - 1);
        self.0.insert(0, chunk.open());
        &self.0[0]
    }
}

fn noiseless(phase: u64) -> Lwe {
    let mut digit = zero_lwe();
    *digit.get_mut_body().data = phase;
    digit
}

fn add_to_boxes(mut table: Ring, phases: impl Iterator<Item = u64>) -> Ring {
    for (coefficients, phase) in table.as_mut()[N..].chunks_mut(BOX).zip(phases) {
        coefficients.iter_mut().for_each(|coefficient| *coefficient = coefficient.wrapping_add(phase));
    }
    table
}

fn halve(mut digit: Lwe) -> Lwe {
    digit.as_mut().iter_mut().for_each(|element| *element >>= 1);
    digit
}
