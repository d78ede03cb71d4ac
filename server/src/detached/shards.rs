//! Cuts an element-wise job into ranges of elements that run apart.
//!
//! The request holds the header, then the inputs that every shard needs whole, then the chunks of the
//! others in the order of their first elements. So a shard reads two spans of it, whatever the job's size.

use std::ops::Range;

use bytes::Bytes;
use fbs_core::{Chunk, Ciphertext};
use fbs_proto::v1::VectorChunk;

use super::element_wise;
use super::frames::{Reader, Writer};
use crate::failure::Failure;
use crate::job::{Header, LONG_WORK, Planned};

/// Stored, so a tag keeps its meaning for good.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Shards {
    /// The elements of the whole job.
    #[prost(uint64, tag = 1)]
    len: u64,
    /// The inputs that are cut.
    #[prost(uint32, repeated, tag = 2)]
    cut_inputs: Vec<u32>,
    /// Where the other inputs end in the request.
    #[prost(uint64, tag = 3)]
    pub(super) common_end: u64,
    /// Where each shard's chunks start and end in it.
    #[prost(uint64, repeated, tag = 4)]
    starts: Vec<u64>,
    #[prost(uint64, repeated, tag = 5)]
    ends: Vec<u64>,
}

impl Shards {
    /// `None` for a job that is short or not element-wise.
    pub(super) fn of(header: &Header, planned: &Planned) -> Option<Self> {
        let len = planned.plan.outputs().first()?.len();
        let cut_inputs = element_wise::cut_inputs(&header.program, &header.shapes, len)?;
        // A shard costs a dozen requests to the store, so a larger job gets larger shards as well as more.
        let count = (planned.work / MIN_WORK).min(planned.work.isqrt() / 2).min(MAX_SHARDS).min(len as u64) as usize;
        if planned.work <= LONG_WORK || count < 2 || planned.plan.outputs().iter().any(|shape| shape.len() != len) {
            return None;
        }
        let shards = Self { len: len as u64, cut_inputs, common_end: 0, starts: vec![0; count], ends: vec![0; count] };
        (shards.opened_bytes(header) <= MAX_OPENED_BYTES).then_some(shards)
    }

    pub(super) fn count(&self) -> u32 {
        self.starts.len() as u32
    }

    pub(super) fn range(&self, shard: u32) -> Range<usize> {
        let start = |shard: u32| (self.len * u64::from(shard) / u64::from(self.count())) as usize;
        start(shard)..start(shard + 1)
    }

    /// The memory of one shard, from that of the whole job.
    pub(super) fn memory_bytes(&self, header: &Header, whole: u64) -> u64 {
        let cut: u64 = self.cut_inputs.iter().map(|&input| header.sizes[input as usize]).sum();
        whole - cut + cut.div_ceil(self.count().into()) + self.opened_bytes(header)
    }

    /// Writes the inputs, and notes where each shard's are.
    pub(super) async fn write(&mut self, request: &mut Writer, inputs: &[Ciphertext]) -> Result<(), Failure> {
        let (mut cut, common): (Vec<_>, _) =
            chunks_of(inputs).partition(|(vector, _)| self.cut_inputs.contains(vector));
        for (vector, chunk) in common {
            request.write(&message(vector, chunk)).await?;
        }
        self.common_end = request.len();
        cut.sort_by_key(|(_, chunk)| chunk.start());
        for (vector, chunk) in cut {
            let start = request.len();
            request.write(&message(vector, chunk)).await?;
            for shard in self.shard_of(chunk.start())..=self.shard_of(chunk.start() + chunk.count() - 1) {
                if self.ends[shard] == 0 {
                    self.starts[shard] = start;
                }
                self.ends[shard] = request.len();
            }
        }
        Ok(())
    }

    /// One shard as a job of its own. `request` has given its header.
    pub(super) async fn read(
        &self,
        shard: u32,
        header: &Header,
        mut request: Reader,
    ) -> Result<(Header, Vec<Ciphertext>), Failure> {
        let mut chunks = vec![Vec::new(); header.shapes.len()];
        let span = self.starts.get(shard as usize).zip(self.ends.get(shard as usize));
        let mut span = Some(span.map(|(&start, &end)| start..end).ok_or_else(|| request.damaged())?);
        loop {
            while let Some(VectorChunk { vector, data }) = request.next().await? {
                chunks.get_mut(vector as usize).ok_or_else(|| request.damaged())?.push(Chunk::from_bytes(&data)?);
            }
            let Some(span) = span.take() else { break };
            request.seek(span);
        }
        let range = self.range(shard);
        let input = |(chunks, vector): (Vec<Chunk>, u32)| match self.cut_inputs.contains(&vector) {
            true => Ciphertext::from_range(&chunks, range.clone()),
            false => Ciphertext::from_chunks(chunks),
        };
        let inputs: Vec<_> = chunks.into_iter().zip(0..).map(input).collect::<Result<_, _>>()?;
        Ok((header.for_shard(element_wise::narrowed(&header.program, self.len as usize, range)?, &inputs), inputs))
    }

    fn shard_of(&self, element: usize) -> usize {
        (((element as u64 + 1) * u64::from(self.count()) - 1) / self.len) as usize
    }

    /// A chunk that a shard has only part of becomes one ciphertext for each digit, at either end.
    fn opened_bytes(&self, header: &Header) -> u64 {
        let elements = self.len.div_ceil(self.count().into());
        let digits = |&input: &u32| elements * u64::from(header.shapes[input as usize].ty().bits().div_ceil(2));
        self.cut_inputs.iter().map(|input| digits(input).min(2 * CHUNK_DIGITS) * OPENED_DIGIT_BYTES).sum()
    }
}

pub(super) fn chunks_of(inputs: &[Ciphertext]) -> impl Iterator<Item = (u32, &Chunk)> + Send {
    let all: Vec<_> =
        (0..).zip(inputs).flat_map(|(vector, input)| std::iter::repeat(vector).zip(input.chunks())).collect();
    all.into_iter()
}

pub(super) fn message(vector: u32, chunk: &Chunk) -> VectorChunk {
    VectorChunk { vector, data: Bytes::copy_from_slice(chunk.as_bytes()) }
}

/// About two seconds of one core.
const MIN_WORK: u64 = 300;
const MAX_SHARDS: u64 = 2048;
const CHUNK_DIGITS: u64 = 2048;
const OPENED_DIGIT_BYTES: u64 = 8400;
const MAX_OPENED_BYTES: u64 = 256 << 20;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_is_in_the_one_shard_that_it_is_said_to_be_in() {
        for (len, count) in (2..40).flat_map(|len| (2..=len).map(move |count| (len, count))) {
            let shards = Shards { len: len as u64, starts: vec![0; count], ..Shards::default() };
            let listed = (0..count).flat_map(|shard| shards.range(shard as u32).map(move |_| shard));
            assert!(listed.eq((0..len).map(|element| shards.shard_of(element))), "{len} in {count}");
            assert!((0..count).all(|shard| !shards.range(shard as u32).is_empty()));
        }
    }
}
