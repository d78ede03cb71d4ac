//! What replicas send each other, in the frames of stored objects. A tag keeps its meaning for good.

use crate::detached::frames;
use crate::detached::index::{Notice, Summary};
use crate::detached::queue::{Lane, Part};
use crate::detached::record::{JobName, JobRun};
use crate::tenant::Tenant;

impl Part {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        frames::seal(&PartMessage { run: (&self.run).into(), lane: self.lane.into(), index: self.index })
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let message: PartMessage = frames::open(bytes)?;
        Some(Self { run: message.run.parse()?, lane: message.lane.try_into().ok()?, index: message.index })
    }
}

impl Notice {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        frames::seal(&match self {
            Self::Removed(run) => NoticeMessage { run: run.into(), is_removed: true, ..NoticeMessage::default() },
            Self::Stored(job) => NoticeMessage {
                run: (&job.run).into(),
                is_removed: false,
                lane: job.lane.into(),
                parts: job.parts,
                submitted: job.submitted,
                ended: job.ended,
                result_nonce: job.result_nonce,
                bytes: job.bytes,
                work: job.work,
            },
        })
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let NoticeMessage { run, is_removed, lane, parts, submitted, ended, result_nonce, bytes, work } =
            frames::open(bytes)?;
        let (run, lane) = (run.parse()?, lane.try_into().ok()?);
        if is_removed {
            return Some(Self::Removed(run));
        }
        Some(Self::Stored(Summary { run, lane, parts, submitted, ended, result_nonce, bytes, work }))
    }
}

#[derive(Clone, PartialEq, prost::Message)]
struct PartMessage {
    #[prost(message, required, tag = 1)]
    run: RunMessage,
    #[prost(enumeration = "Lane", tag = 2)]
    lane: i32,
    #[prost(uint32, tag = 3)]
    index: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
struct NoticeMessage {
    #[prost(message, required, tag = 1)]
    run: RunMessage,
    #[prost(bool, tag = 2)]
    is_removed: bool,
    #[prost(enumeration = "Lane", tag = 3)]
    lane: i32,
    #[prost(uint32, tag = 4)]
    parts: u32,
    #[prost(int64, tag = 5)]
    submitted: i64,
    #[prost(int64, optional, tag = 6)]
    ended: Option<i64>,
    #[prost(fixed64, tag = 7)]
    result_nonce: u64,
    #[prost(uint64, tag = 8)]
    bytes: u64,
    #[prost(uint64, tag = 9)]
    work: u64,
}

#[derive(Clone, PartialEq, prost::Message)]
struct RunMessage {
    #[prost(string, tag = 1)]
    tenant: String,
    #[prost(string, tag = 2)]
    id: String,
    #[prost(fixed64, tag = 3)]
    nonce: u64,
}

impl RunMessage {
    fn parse(&self) -> Option<JobRun> {
        Some(JobRun { name: JobName::parse(&Tenant::parse(&self.tenant)?, &self.id).ok()?, nonce: self.nonce })
    }
}

impl From<&JobRun> for RunMessage {
    fn from(run: &JobRun) -> Self {
        Self { tenant: run.name.tenant.to_string(), id: run.name.id.to_string(), nonce: run.nonce }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frozen_messages_open_and_are_written_the_same() {
        let name = JobName::parse(&Tenant::parse("alice").unwrap(), "00112233445566778899aabbccddeeff").unwrap();
        let (run, lane) = (JobRun { name, nonce: 0x0123_4567_89ab_cdef }, Lane::Shards);
        let part = Part { run: run.clone(), lane, index: 7 };
        let ended = Some(1_800_000_060_000);
        let job = Summary {
            run: run.clone(),
            lane,
            parts: 9,
            submitted: 1_800_000_000_000,
            ended,
            result_nonce: 5,
            bytes: 6,
            work: 4,
        };
        let (stored, removed) = (Notice::Stored(job), Notice::Removed(run));

        let frozen: Vec<_> = include_str!("../../../frozen/messages.hex").lines().collect();
        assert_eq!([part.to_bytes(), stored.to_bytes(), removed.to_bytes()].map(hex::encode), frozen[..]);
        let bytes = |line: usize| hex::decode(frozen[line]).unwrap();
        assert_eq!(Part::from_bytes(&bytes(0)), Some(part));
        assert_eq!([1, 2].map(|line| Notice::from_bytes(&bytes(line))), [Some(stored), Some(removed)]);
    }
}
