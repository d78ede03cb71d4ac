//! Gathering output values into chunks, and chunks into order.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::task::{Value, Work};
use crate::{Chunk, ExpandedKey, Shape, ciphertext::Header};

pub(super) struct Results {
    /// What all chunks share.
    header: Header,
    /// The values of each unfinished chunk, by its start.
    values: HashMap<usize, BTreeMap<usize, Arc<Value>>>,
    chunks: HashMap<usize, Chunk>,
    packed: usize,
    taken: usize,
}

impl Results {
    pub fn new(key: &ExpandedKey, shape: Shape) -> Self {
        let header = Header { params: key.params(), key_id: key.id(), shape, start: 0, count: 0 };
        Self { header, values: HashMap::new(), chunks: HashMap::new(), packed: 0, taken: 0 }
    }

    /// Gives the work of packing a chunk, once this value completes one.
    pub fn add_value(&mut self, index: usize, value: Arc<Value>) -> Option<Work> {
        let shape = self.header.shape;
        let start = index - index % shape.chunk_len(self.header.params);
        let (count, values) =
            (shape.chunk_len(self.header.params).min(shape.len() - start), self.values.entry(start).or_default());
        values.insert(index, value);
        if values.len() < count {
            return None;
        }
        let values = self.values.remove(&start)?.into_values().collect();
        Some(Work::Seal { header: Header { start, count, ..self.header }, values })
    }

    pub fn add_chunk(&mut self, chunk: Chunk) {
        self.packed += chunk.count();
        self.chunks.insert(chunk.start(), chunk);
    }

    pub fn take_chunks(&mut self) -> impl Iterator<Item = Chunk> {
        std::iter::from_fn(|| self.chunks.remove(&self.taken).inspect(|chunk| self.taken += chunk.count()))
    }

    pub fn is_complete(&self) -> bool {
        self.packed == self.header.shape.len()
    }
}
