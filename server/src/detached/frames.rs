//! The format of a job's objects, written and read a block at a time.
//!
//! An object is `FBSJ`, a version byte, and frames. A frame is a length (4 bytes, little-endian), a
//! protobuf message of that length, and the first 16 bytes of the message's BLAKE3 hash.

use bytes::{Buf, Bytes, BytesMut};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};
use prost::Message;

use super::JobId;
use crate::failure::Failure;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::store::Store;

/// An object of one frame.
pub(super) fn seal(message: &impl Message) -> Vec<u8> {
    let mut bytes = HEAD.to_vec();
    append(&mut bytes, message);
    bytes
}

pub(super) fn open<M: Message + Default>(bytes: &[u8]) -> Option<M> {
    let frame = bytes.strip_prefix(HEAD)?;
    (frame_len(frame)? == frame.len()).then(|| decode(frame))?
}

/// The object appears whole when this finishes, and not at all otherwise.
pub(super) struct Writer {
    store: Store,
    path: Path,
    buffer: Vec<u8>,
    upload: Option<Box<dyn MultipartUpload>>,
    sent: u64,
}

impl Writer {
    pub(super) fn new(store: Store, path: Path) -> Self {
        Self { store, path, buffer: HEAD.to_vec(), upload: None, sent: 0 }
    }

    pub(super) async fn write(&mut self, message: &impl Message) -> Result<(), Failure> {
        append(&mut self.buffer, message);
        if self.buffer.len() < PART_BYTES {
            return Ok(());
        }
        let upload = match &mut self.upload {
            Some(upload) => upload,
            none => none.insert(self.store.put_multipart(&self.path).await?),
        };
        let rest = self.buffer.split_off(PART_BYTES);
        self.sent += PART_BYTES as u64;
        Ok(upload.put_part(std::mem::replace(&mut self.buffer, rest).into()).await?)
    }

    pub(super) fn len(&self) -> u64 {
        self.sent + self.buffer.len() as u64
    }

    pub(super) fn has_parts(&self) -> bool {
        self.upload.is_some()
    }

    /// Gives the object's length. If this fails it may be called again, unless the object has parts.
    pub(super) async fn finish(&mut self) -> Result<u64, Failure> {
        match &mut self.upload {
            None => self.store.put(&self.path, self.buffer.clone().into()).await?,
            Some(upload) => {
                upload.put_part(self.buffer.clone().into()).await?;
                upload.complete().await?
            }
        };
        self.upload = None;
        Ok(self.len())
    }
}

impl Drop for Writer {
    /// S3 would keep the parts, unlisted.
    fn drop(&mut self) {
        if let (Some(mut upload), Ok(runtime)) = (self.upload.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { upload.abort().await });
        }
    }
}

pub(super) struct Reader {
    store: Store,
    path: Path,
    job: JobId,
    buffer: BytesMut,
    unread: std::ops::Range<u64>,
}

impl Reader {
    /// `length` is what the job's record says, so that an object cut between two frames is noticed.
    /// It reads up to `end`.
    pub(super) async fn open(store: Store, path: Path, job: JobId, length: u64, end: u64) -> Result<Self, Failure> {
        let mut reader = Self { store, path, job, buffer: BytesMut::new(), unread: 0..end };
        let size = reader.store.head(&reader.path).await.map_err(|error| reader.failure(error))?.size;
        if size != length || !reader.fill(HEAD.len()).await?.starts_with(HEAD) {
            return Err(reader.damaged());
        }
        reader.buffer.advance(HEAD.len());
        Ok(reader)
    }

    /// Goes on with the frames in `span`.
    pub(super) fn seek(&mut self, span: std::ops::Range<u64>) {
        self.buffer.clear();
        self.unread = span;
    }

    pub(super) async fn next<M: Message + Default>(&mut self) -> Result<Option<M>, Failure> {
        if self.buffer.is_empty() && self.unread.is_empty() {
            return Ok(None);
        }
        let length = frame_len(self.fill(LENGTH_BYTES).await?).filter(|&length| length <= MAX_FRAME_BYTES);
        let length = length.ok_or_else(|| self.damaged())?;
        let message = decode(self.fill(length).await?).ok_or_else(|| self.damaged())?;
        self.buffer.advance(length);
        Ok(Some(message))
    }

    /// The next `count` bytes.
    async fn fill(&mut self, count: usize) -> Result<&[u8], Failure> {
        while self.buffer.len() < count {
            let block = self.unread.start..self.unread.end.min(self.unread.start + BLOCK_BYTES);
            if block.is_empty() {
                return Err(self.damaged());
            }
            self.unread.start = block.end;
            let bytes: Bytes = self.store.get_range(&self.path, block).await.map_err(|error| self.failure(error))?;
            self.buffer.extend_from_slice(&bytes);
        }
        Ok(&self.buffer[..count])
    }

    pub(super) fn damaged(&self) -> Failure {
        Failure::StoredJobDamaged(self.job)
    }

    fn failure(&self, error: object_store::Error) -> Failure {
        if matches!(error, object_store::Error::NotFound { .. }) { self.damaged() } else { error.into() }
    }
}

fn append(bytes: &mut Vec<u8>, message: &impl Message) {
    let encoded = message.encode_to_vec();
    bytes.extend((encoded.len() as u32).to_le_bytes());
    bytes.extend(&encoded);
    bytes.extend(&blake3::hash(&encoded).as_bytes()[..CHECKSUM_BYTES]);
}

/// The whole length of the frame that starts here.
fn frame_len(bytes: &[u8]) -> Option<usize> {
    (u32::from_le_bytes(*bytes.first_chunk()?) as usize).checked_add(LENGTH_BYTES + CHECKSUM_BYTES)
}

fn decode<M: Message + Default>(frame: &[u8]) -> Option<M> {
    let (message, checksum) = frame[LENGTH_BYTES..].split_last_chunk::<CHECKSUM_BYTES>()?;
    blake3::hash(message).as_bytes().starts_with(checksum).then(|| M::decode(message).ok())?
}

const HEAD: &[u8] = b"FBSJ\x01";
const LENGTH_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 16;
/// A message may grow when it is encoded again.
const MAX_FRAME_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
/// The least that S3 takes as a part of an object.
pub(super) const PART_BYTES: usize = 5 << 20;
const BLOCK_BYTES: u64 = 512 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    async fn read_all(store: &Store, length: u64) -> Result<Vec<Vec<u8>>, Failure> {
        let mut reader = Reader::open(store.clone(), "object".into(), JobId::random(), length, length).await?;
        let mut messages = Vec::new();
        while let Some(message) = reader.next().await? {
            messages.push(message);
        }
        Ok(messages)
    }

    #[tokio::test]
    async fn an_object_of_several_parts_appears_only_when_finished() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path(), false).await.unwrap();
        let messages: Vec<_> = (0..12).map(|index| vec![index; 1_000_003]).collect();
        let mut writer = Writer::new(store.clone(), "object".into());
        for message in &messages {
            writer.write(message).await.unwrap();
        }
        assert!(!folder.path().join("object").exists());
        let length = writer.finish().await.unwrap();
        assert!(read_all(&store, length).await.unwrap() == messages);
    }

    #[tokio::test]
    async fn every_flipped_byte_and_every_cut_is_noticed() {
        let (store, sound) = (Store::in_memory(), seal(&b"a message".to_vec()));
        assert_eq!(open::<Vec<u8>>(&sound).unwrap(), b"a message");
        for at in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[at] ^= 0x10;
            for damaged in [flipped, sound[..at].to_vec()] {
                assert_eq!(open::<Vec<u8>>(&damaged), None);
                store.put(&"object".into(), damaged.into()).await.unwrap();
                assert!(matches!(read_all(&store, sound.len() as u64).await, Err(Failure::StoredJobDamaged(_))));
            }
        }
    }
}
