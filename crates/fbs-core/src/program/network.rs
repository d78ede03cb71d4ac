//! Whole-vector operations, as networks of a few small circuits.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use super::{
    Call, Method, Place,
    gate::{Built, Gate, Room},
};
use crate::{IntType, Shape, noise::Noise};

/// Calls in an order of evaluation. Each register is written once and read once.
pub(super) struct Network {
    pub circuits: Vec<Built>,
    pub calls: Vec<Call>,
    /// Of the noisiest output.
    pub variance: f64,
    method: Method,
    input: Shape,
    noise: Noise,
    room: Room,
    /// A circuit depends on its operands' noise, which repeats from call to call.
    known: HashMap<[u64; 2], Vec<(Gate<'static>, usize)>>,
}

impl Network {
    /// Batcher's odd-even merge sort.
    pub fn sort(method: Method, input: Shape, noise: Noise, workers: usize) -> Self {
        let mut network = Self::new(method, input, noise, workers);
        let (ty, comparators) = (input.ty(), odd_even_merge(input.len()));
        let mut wires: Vec<Wire> = (0..input.len()).map(|index| network.input(index)).collect();
        // A sign that shares its digit costs each comparator a rotation, or each value two. A
        // gate's table knows the order by itself.
        let is_by_gates = matches!(method, Method::Tree | Method::TreeMv) || ty.digits() == 1;
        let flips =
            !is_by_gates && ty.is_signed() && ty.bits().is_multiple_of(2) && comparators.len() > 2 * input.len();
        let order = IntType::new(ty.is_signed() && !flips, ty.bits()).expect("the width is the input's");
        let flip_all = |network: &mut Self, wires: &mut [Wire]| {
            for wire in wires.iter_mut().filter(|_| flips) {
                [*wire] = network.call(Gate::FlipSign, ty, [*wire]);
            }
        };
        flip_all(&mut network, &mut wires);
        for (low, high) in comparators {
            let gate = Gate::Max { both: true, is_last: input.len() == 2 };
            [wires[high], wires[low]] = network.call(gate, order, [wires[low], wires[high]]);
        }
        flip_all(&mut network, &mut wires);
        network.finish(wires)
    }

    /// A tournament.
    pub fn maximum(method: Method, input: Shape, noise: Noise, workers: usize) -> Self {
        let mut network = Self::new(method, input, noise, workers);
        let winner = network.winner(0..input.len());
        network.finish(vec![winner])
    }

    fn new(method: Method, input: Shape, noise: Noise, workers: usize) -> Self {
        let room = Room { copies: (input.len() / 2).max(1), workers };
        Self { circuits: vec![], calls: vec![], variance: 0.0, method, input, noise, room, known: HashMap::new() }
    }

    /// Heats are played out one after another, so few winners wait in memory.
    fn winner(&mut self, values: Range<usize>) -> Wire {
        if values.len() == 1 {
            return self.input(values.start);
        }
        let heat = HEAT.pow((values.len() - 1).ilog(HEAT));
        let heats = values.clone().step_by(heat).map(|start| start..values.end.min(start + heat));
        let mut wires: VecDeque<Wire> = heats.map(|heat| self.winner(heat)).collect();
        loop {
            let first = wires.pop_front().expect("a heat has a value");
            let Some(second) = wires.pop_front() else { return first };
            let gate = Gate::Max { both: false, is_last: self.calls.len() + 2 == self.input.len() };
            let [winner] = self.call(gate, self.input.ty(), [first, second]);
            wires.push_back(winner);
        }
    }

    fn input(&self, index: usize) -> Wire {
        Wire { place: Place::Input { operand: 0, index: index as u32 }, variance: self.input.variance() }
    }

    fn call<const IN: usize, const OUT: usize>(
        &mut self,
        gate: Gate<'static>,
        ty: IntType,
        reads: [Wire; IN],
    ) -> [Wire; OUT] {
        let ends = [reads[0], reads[IN - 1]];
        let known = self.known.entry(ends.map(|wire| wire.variance.to_bits())).or_default();
        let found = known.iter().find(|known| known.0 == gate).map(|known| known.1);
        let circuit = found.unwrap_or_else(|| {
            known.push((gate, self.circuits.len()));
            let built = gate.circuit(self.method, ty, &reads.map(|wire| wire.variance), self.noise, self.room);
            self.circuits.push(built.expect("the method was checked, and fits on refreshed operands"));
            self.circuits.len() - 1
        });
        let writes = [0, 1].map(|slot| Place::Register(2 * self.calls.len() as u32 + slot));
        self.calls.push(Call { circuit, reads: ends.map(|wire| wire.place), writes });
        std::array::from_fn(|slot| Wire {
            place: writes[slot],
            variance: self.circuits[circuit].circuit.outputs[slot].variance,
        })
    }

    /// Points the calls that wrote these wires at the output.
    fn finish(mut self, wires: Vec<Wire>) -> Self {
        for (index, mut wire) in wires.into_iter().enumerate() {
            if let Place::Input { .. } = wire.place {
                [wire] = self.call(Gate::Copy, self.input.ty(), [wire]);
            }
            if let Place::Register(register) = wire.place {
                self.calls[register as usize / 2].writes[register as usize % 2] = Place::Output(index as u32);
            }
            self.variance = self.variance.max(wire.variance);
        }
        self
    }
}

#[derive(Clone, Copy)]
struct Wire {
    place: Place,
    variance: f64,
}

/// Comparators layer by layer, for any length: the merge exchange of Knuth's Algorithm 5.2.2M.
fn odd_even_merge(len: usize) -> Vec<(usize, usize)> {
    let halvings =
        |from: usize| std::iter::successors(Some(from), |power| Some(power / 2)).take_while(|&power| power > 0);
    let (top, mut comparators) = (len.next_power_of_two() / 2, Vec::new());
    for p in halvings(top) {
        let later = halvings(top).take_while(|&q| q > p).map(|q| (q - p, p));
        for (distance, bit) in [(p, 0)].into_iter().chain(later) {
            comparators.extend((0..len - distance).filter(|i| i & p == bit).map(|i| (i, i + distance)));
        }
    }
    comparators
}

const HEAT: usize = 64;
