//! How much memory a plan takes to run.

use super::{Plan, Store};
use crate::{circuit::Node, params::N};

impl Plan {
    /// An estimate of the memory that one execution works in, apart from its key, inputs and results.
    pub fn memory_bytes(&self) -> u64 {
        let running = |built: &super::Built| {
            let held = built.circuit.cost.held as u64;
            (held * built.uses.min(CALLS_AT_ONCE)).min(held + RUNNING_DIGITS)
        };
        let calls = self.circuits.iter().map(running).max().unwrap_or(0);
        let kept = &self.vectors[self.input_count + self.output_count..];
        let packed: usize = kept.iter().map(|shape| self.digits(shape).div_ceil(N) * CHUNK_BYTES).sum();
        (calls + self.most_waiting_digits()) * DIGIT_BYTES + packed as u64
    }

    /// In registers, and in chunks that are not full yet.
    fn most_waiting_digits(&self) -> u64 {
        let (mut unread, mut sizes) = (self.calls.register_reads.clone(), vec![0u8; self.calls.register_reads.len()]);
        let (mut waiting, mut most) = (0, 0);
        for (call, count) in self.calls.runs() {
            let (circuit, mut open) = (self.circuit(call.circuit(self)), 0);
            for (at, output) in circuit.outputs.iter().enumerate() {
                let Node::Combine(digits) = &circuit.nodes[output.node] else { continue };
                let place = call.write(self, at);
                if place.store != Store::Register {
                    // One chunk fills while another is packed.
                    open += (count * digits.len()).min(2 * N / place.step.max(1) as usize) as u64;
                    continue;
                }
                for register in (0..count).map(|turn| place.advanced(turn).index as usize).filter(|&at| unread[at] > 0)
                {
                    sizes[register] = digits.len() as u8;
                    waiting += digits.len() as u64;
                }
            }
            most = most.max(waiting + open);
            for place in
                (0..call.slots(self)).map(|slot| call.read(self, slot)).filter(|place| place.store == Store::Register)
            {
                let (registers, reads) = if place.step == 0 { (1, count) } else { (count, 1) };
                for register in (0..registers).map(|turn| place.advanced(turn).index as usize) {
                    unread[register] -= reads as u64;
                    waiting -= if unread[register] == 0 { sizes[register].into() } else { 0 };
                }
            }
        }
        most
    }
}

const DIGIT_BYTES: u64 = 8 * (N as u64 + 1);
const CHUNK_BYTES: usize = 7 * N;
/// About how many calls, and how many of their digits, an execution's pacing keeps going.
const CALLS_AT_ONCE: u64 = 64;
const RUNNING_DIGITS: u64 = 4096;
