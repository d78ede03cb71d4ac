//! Running a plan on clear phases.

use std::{borrow::Cow, collections::HashMap};

use super::{Call, Place, Plan, Store};
use crate::{FormatError, Result, Shape, circuit::Node};

impl Plan {
    /// Runs the planned circuits on clear values.
    pub fn run_clear(&self, inputs: &[Vec<i128>]) -> Result<Vec<Vec<i128>>> {
        let encoding = self.params.encoding();
        let values = |(phases, shape): (Vec<u64>, &Shape)| {
            let ty = shape.ty();
            let value = |(index, phases): (usize, &[u64])| {
                Ok(encoding.value(ty, phases.iter().copied()).ok_or(FormatError::NotDigits { index, ty })?)
            };
            phases.chunks(encoding.digits(ty)).enumerate().map(value).collect()
        };
        self.clear_phases(inputs, &mut |_| 0)?.into_iter().zip(self.outputs()).map(values).collect()
    }

    /// The phases of each output's digits. `disturb` says what to add to each phase that a node makes,
    /// and sees the plan's input `i` as `Node::Input(i)`.
    pub(crate) fn clear_phases(
        &self,
        inputs: &[Vec<i128>],
        disturb: &mut dyn FnMut(&Node) -> u64,
    ) -> Result<Vec<Vec<u64>>> {
        self.check_inputs(inputs, |values, shape| values.len() == shape.len())?;
        let (encoding, mut vectors) = (self.params.encoding(), Vec::<Vec<u64>>::new());
        for (at, (values, shape)) in inputs.iter().zip(&self.vectors).enumerate() {
            values.iter().try_for_each(|&value| shape.ty().check(value))?;
            let phases = values.iter().flat_map(|&value| encoding.phases(shape.ty(), value));
            vectors.push(phases.map(|phase| phase.wrapping_add(disturb(&Node::Input(at)))).collect());
        }
        vectors.extend(self.vectors[self.input_count..].iter().map(|shape| vec![0; self.digits(shape)]));
        let digits_at = |vector: u32, place: Place| {
            let digits = encoding.digits(self.vectors[vector as usize].ty());
            place.index as usize * digits..(place.index as usize + 1) * digits
        };

        let mut registers: HashMap<u32, (Vec<u64>, u64)> = HashMap::new();
        for call in std::iter::successors(Some(Call::default()), |&call| self.calls.after(call)) {
            let read = |place: Place| match place.store {
                Store::Vector(vector) => Cow::Borrowed(&vectors[vector as usize][digits_at(vector, place)]),
                Store::Table(vector) => Cow::Borrowed(&vectors[vector as usize][..]),
                Store::Register => {
                    let (phases, unread) = registers.remove(&place.index).expect("calls are in an order of evaluation");
                    registers.extend((unread > 1).then(|| (place.index, (phases.clone(), unread - 1))));
                    Cow::Owned(phases)
                }
                _ => Cow::Owned(self.clear_phases_at(place).expect("any other value is clear")),
            };
            let slots: Vec<_> = (0..call.slots(self)).map(|slot| call.read(self, slot)).map(read).collect();
            for (output, phases) in self.circuit(call.circuit(self)).run_clear(&slots, disturb).into_iter().enumerate()
            {
                let place = call.write(self, output);
                match place.store {
                    Store::Vector(vector) => {
                        vectors[vector as usize][digits_at(vector, place)].copy_from_slice(&phases)
                    }
                    _ => drop(registers.insert(place.index, (phases, self.calls.register_reads[place.index as usize]))),
                }
            }
        }
        Ok(vectors.into_iter().skip(self.input_count).take(self.output_count).collect())
    }
}
