//! Which circuit runs on which values. An element-wise step takes one entry, however long its vector.

use super::Plan;
use crate::IntType;

/// Runs in an order of evaluation.
#[derive(Debug, Default)]
pub(crate) struct Calls {
    runs: Vec<Run>,
    places: Vec<Place>,
    /// For each register, how often it is read.
    pub register_reads: Vec<u64>,
}

impl Calls {
    /// `count` calls of a circuit, which read and write these places at the first.
    pub fn push(&mut self, circuit: usize, count: usize, reads: &[Place], writes: &[Place]) {
        for place in reads.iter().filter(|place| place.store == Store::Register) {
            let first = place.index as usize;
            match place.step {
                0 => self.register_reads[first] += count as u64,
                step => self.register_reads[first..]
                    .iter_mut()
                    .step_by(step as usize)
                    .take(count)
                    .for_each(|reads| *reads += 1),
            }
        }
        self.runs.push(Run { circuit: circuit as u32, count: count as u32, places: self.places.len() as u32 });
        self.places.extend(reads.iter().chain(writes));
    }

    /// The first of `count` new registers.
    pub fn new_registers(&mut self, count: usize) -> Place {
        let first = self.register_reads.len();
        self.register_reads.resize(first + count, 0);
        Place { store: Store::Register, index: first as u32, step: 1 }
    }

    /// The first call of each run, and the count of its calls.
    pub fn runs(&self) -> impl Iterator<Item = (Call, usize)> {
        self.runs
            .iter()
            .enumerate()
            .map(|(run, Run { count, .. })| (Call { run: run as u32, turn: 0 }, *count as usize))
    }

    pub fn after(&self, Call { run, turn }: Call) -> Option<Call> {
        if turn + 1 < self.runs[run as usize].count {
            return Some(Call { run, turn: turn + 1 });
        }
        (run as usize + 1 < self.runs.len()).then_some(Call { run: run + 1, turn: 0 })
    }
}

#[derive(Debug)]
struct Run {
    circuit: u32,
    count: u32,
    /// Where its reads begin. Its writes follow them.
    places: u32,
}

/// One run of a circuit. The default is a plan's first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    run: u32,
    turn: u32,
}

impl Call {
    pub fn circuit(self, plan: &Plan) -> usize {
        plan.calls.runs[self.run as usize].circuit as usize
    }

    pub fn read(self, plan: &Plan, slot: usize) -> Place {
        let place = plan.calls.places[plan.calls.runs[self.run as usize].places as usize + slot];
        place.advanced(self.turn as usize)
    }

    pub fn write(self, plan: &Plan, output: usize) -> Place {
        self.read(plan, self.slots(plan) + output)
    }

    pub fn slots(self, plan: &Plan) -> usize {
        plan.circuits[self.circuit(plan)].slots
    }
}

/// Where an integer lives, and how much further on the next one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub store: Store,
    pub index: u32,
    pub step: u32,
}

impl Place {
    pub fn start_of(store: Store) -> Self {
        Self { store, index: 0, step: 1 }
    }

    pub fn advanced(self, steps: usize) -> Self {
        Self { index: self.index + self.step * steps as u32, ..self }
    }

    /// For calls that each move on by this many integers.
    pub fn striding(self, stride: usize) -> Self {
        Self { step: self.step * stride as u32, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Store {
    /// One of the plan's vectors, in chunks.
    Vector(u32),
    /// One of the plan's vectors as a whole.
    Table(u32),
    /// Loose digits, which are dropped after their last read.
    Register,
    /// One of the plan's constants.
    Constant(u32),
    /// The index itself.
    Counter(IntType),
}
