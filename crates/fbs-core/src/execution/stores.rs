//! The values between calls: the inputs, the registers, and the vectors that are packed chunk by chunk.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::task::{Value, Work};
use crate::{
    Chunk, Ciphertext, KeyId, Plan,
    ciphertext::Header,
    plan::{Place, Store},
};

pub(super) struct Stores {
    plan: Arc<Plan>,
    key_id: KeyId,
    /// The inputs, and each other vector once all of it is packed, if it is no output.
    whole: HashMap<u32, Arc<Value>>,
    /// The values of each chunk that is not full yet, by its vector and its start.
    filling: HashMap<(u32, usize), BTreeMap<usize, Arc<Value>>>,
    chunks: BTreeMap<(u32, usize), Chunk>,
    /// For each vector, the count of its values that are not packed yet.
    unpacked: Vec<usize>,
    unpacked_outputs: usize,
    /// Each with the count of its reads to come.
    registers: HashMap<u32, (Arc<Value>, u64)>,
    /// The result chunk to give next.
    next_result: (u32, usize),
}

impl Stores {
    pub fn new(plan: Arc<Plan>, key_id: KeyId, inputs: Vec<Ciphertext>) -> Self {
        Self {
            key_id,
            whole: (0..).zip(inputs.into_iter().map(|input| Arc::new(Value::Stored(input)))).collect(),
            filling: HashMap::new(),
            chunks: BTreeMap::new(),
            unpacked: plan.vectors.iter().map(|shape| shape.len()).collect(),
            unpacked_outputs: plan.outputs().iter().map(|shape| shape.len()).sum(),
            registers: HashMap::new(),
            next_result: (plan.input_count as u32, 0),
            plan,
        }
    }

    pub fn has(&self, place: Place) -> bool {
        match place.store {
            Store::Vector(_) => self.chunk(place).is_some(),
            Store::Table(vector) => self.whole.contains_key(&vector),
            Store::Register => self.registers.contains_key(&place.index),
            Store::Constant(_) | Store::Counter(_) => true,
        }
    }

    /// The value of a register or a table. Others take a task to read.
    pub fn take(&mut self, place: Place) -> Option<Arc<Value>> {
        match place.store {
            Store::Table(vector) => self.whole.get(&vector).cloned(),
            Store::Register => {
                let (value, unread) = self.registers.remove(&place.index)?;
                self.registers.extend((unread > 1).then(|| (place.index, (value.clone(), unread - 1))));
                Some(value)
            }
            _ => None,
        }
    }

    /// The chunk that holds an element of a vector.
    pub fn chunk(&self, place: Place) -> Option<&Chunk> {
        let Store::Vector(vector) = place.store else { return None };
        match self.whole.get(&vector).map(Arc::as_ref) {
            Some(Value::Stored(whole)) => Some(whole.chunk_of(place.index as usize)),
            _ => self.chunks.get(&(vector, self.header(vector, place).start)),
        }
    }

    /// Gives the work of packing a chunk, once this value fills one.
    pub fn put(&mut self, place: Place, value: Arc<Value>) -> Option<Work> {
        let Store::Vector(vector) = place.store else {
            let reads = self.plan.calls.register_reads[place.index as usize];
            self.registers.extend((reads > 0).then_some((place.index, (value, reads))));
            return None;
        };
        let header = self.header(vector, place);
        let values = self.filling.entry((vector, header.start)).or_default();
        values.insert(place.index as usize, value);
        if values.len() < header.count {
            return None;
        }
        Some(Work::Seal {
            vector,
            header,
            values: self.filling.remove(&(vector, header.start))?.into_values().collect(),
        })
    }

    pub fn put_chunk(&mut self, vector: u32, chunk: Chunk) {
        let is_output = self.is_output(vector);
        self.unpacked[vector as usize] -= chunk.count();
        self.unpacked_outputs -= if is_output { chunk.count() } else { 0 };
        self.chunks.insert((vector, chunk.start()), chunk);
        if self.unpacked[vector as usize] == 0 && !is_output {
            let chunks = self.chunks.extract_if((vector, 0)..(vector + 1, 0), |_, _| true).map(|(_, chunk)| chunk);
            let whole = Ciphertext::from_chunks(chunks.collect()).expect("every chunk of the vector is there");
            self.whole.insert(vector, Arc::new(Value::Stored(whole)));
        }
    }

    /// The next chunk of the results, with its output's index. Each output comes whole before the next.
    pub fn take_result(&mut self) -> Option<(usize, Chunk)> {
        let (vector, start) = Some(self.next_result).filter(|&(vector, _)| self.is_output(vector))?;
        let chunk = self.chunks.remove(&(vector, start))?;
        let end = start + chunk.count();
        self.next_result = if end < chunk.shape().len() { (vector, end) } else { (vector + 1, 0) };
        Some((vector as usize - self.plan.input_count, chunk))
    }

    pub fn has_all_results(&self) -> bool {
        self.unpacked_outputs == 0
    }

    fn is_output(&self, vector: u32) -> bool {
        (vector as usize) < self.plan.input_count + self.plan.output_count
    }

    /// Of the chunk that an element is packed into.
    fn header(&self, vector: u32, element: Place) -> Header {
        let (params, shape, index) = (self.plan.params, self.plan.vectors[vector as usize], element.index as usize);
        let start = index - index % shape.chunk_len(params);
        Header { params, key_id: self.key_id, shape, start, count: shape.chunk_len(params).min(shape.len() - start) }
    }
}
