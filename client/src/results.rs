//! Collects a job's result, and takes no chunk that the job does not call for.

use fbs_core::{Chunk, Ciphertext, IntType, KeyId};
use fbs_proto::v1;

use crate::error::{Error, Result};
use crate::stats::Stats;

/// A finished job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// Its encrypted results, checked to be of the right key, types and lengths.
    pub outputs: Vec<Ciphertext>,
    /// What it cost.
    pub stats: Stats,
}

pub(crate) struct Results<'a> {
    key: KeyId,
    params: &'a str,
    outputs: Vec<Output>,
}

struct Output {
    ty: IntType,
    len: usize,
    received: usize,
    chunks: Vec<Chunk>,
}

impl<'a> Results<'a> {
    pub(crate) fn expected(key: KeyId, params: &'a str, outputs: &[(IntType, usize)]) -> Self {
        let output = |&(ty, len)| Output { ty, len, received: 0, chunks: Vec::new() };
        Self { key, params, outputs: outputs.iter().map(output).collect() }
    }

    pub(crate) fn add(&mut self, message: &v1::VectorChunk) -> Result<()> {
        let output = self.outputs.get_mut(message.vector as usize);
        let output = output.ok_or_else(|| Error::bad_reply("it has too many outputs"))?;
        let chunk = Chunk::from_bytes(&message.data).map_err(Error::bad_reply)?;
        if (chunk.key_id(), chunk.params().name()) != (self.key, self.params) {
            return Err(Error::BadReply(format!(
                "a result is under the key {} of the set `{}`, and the job under the key {} of the set `{}`",
                chunk.key_id(),
                chunk.params().name(),
                self.key,
                self.params
            )));
        }
        let (ty, len) = (chunk.shape().ty(), chunk.shape().len());
        if (ty, len) != (output.ty, output.len) {
            return Err(Error::BadReply(format!(
                "a result is {len} x {ty}, and should be {} x {}",
                output.len, output.ty
            )));
        }
        if chunk.start() != output.received {
            return Err(Error::bad_reply("a result's chunks are out of order"));
        }
        output.received += chunk.count();
        output.chunks.push(chunk);
        Ok(())
    }

    /// A result is whole only once its stats have come.
    pub(crate) fn finish(self, stats: Option<v1::Stats>, sent_bytes: u64, received_bytes: u64) -> Result<Evaluation> {
        let stats = Stats::from_message(stats.ok_or_else(|| Error::bad_reply("it ends before the job does"))?)?;
        let outputs = self.outputs.into_iter().map(|output| Ciphertext::from_chunks(output.chunks));
        Ok(Evaluation {
            outputs: outputs.collect::<Result<_, _>>().map_err(Error::bad_reply)?,
            stats: Stats { sent_bytes, received_bytes, ..stats },
        })
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use fbs_core::{Params, SecretKey};

    use super::*;

    #[test]
    fn a_reply_that_does_not_answer_the_request_is_refused() {
        let [secret, other] = [(); 2].map(|()| SecretKey::generate(Params::DEFAULT));
        let encrypt = |key: &SecretKey, ty: &str, values: &[i128]| key.encrypt(ty.parse().unwrap(), values).unwrap();
        let input = [encrypt(&secret, "u8", &[2, 1])];
        let mut results = Results::expected(secret.id(), "default", &[(input[0].shape().ty(), 2)]);
        let mut add = |vector, result: &Ciphertext| {
            let data = Bytes::copy_from_slice(result.chunks()[0].as_bytes());
            results.add(&v1::VectorChunk { vector, data }).map_err(|error| error.to_string())
        };

        assert!(add(0, &encrypt(&other, "u8", &[1, 2])).unwrap_err().contains("under the key"));
        assert!(add(0, &encrypt(&secret, "i8", &[1, 2])).unwrap_err().contains("2 x i8"));
        assert!(add(0, &encrypt(&secret, "u8", &[1])).unwrap_err().contains("1 x u8"));
        assert!(add(1, &input[0]).unwrap_err().contains("too many outputs"));
        add(0, &input[0]).unwrap();
        assert!(add(0, &input[0]).unwrap_err().contains("out of order"));
    }
}
