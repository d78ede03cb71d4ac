//! A file or standard input, read within its limit.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use fbs_core::Ciphertext;

use crate::failure::{Failure, Result};

pub const MAX_CIPHERTEXT_BYTES: u64 = 2 << 30;

pub enum Source {
    File(PathBuf),
    Stdin,
}

pub enum Content {
    Encrypted(Ciphertext),
    Other(Vec<u8>),
}

impl Source {
    pub fn new(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path.to_owned()) }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.rest(Vec::with_capacity(HEAD_BYTES), self.open()?)
    }

    pub fn ciphertext(&self) -> Result<Ciphertext> {
        self.ciphertext_from(self.open()?)
    }

    pub fn content(&self) -> Result<Content> {
        let (mut reader, mut head) = (self.open()?, Vec::with_capacity(HEAD_BYTES));
        reader.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head).map_err(|error| self.unreadable(&error))?;
        if Ciphertext::is_ciphertext(&head) {
            self.ciphertext_from(Cursor::new(head).chain(reader)).map(Content::Encrypted)
        } else if head.len() < HEAD_BYTES {
            // A terminal would wait for a second end of input.
            Ok(Content::Other(head))
        } else {
            self.rest(head, reader).map(Content::Other)
        }
    }

    fn open(&self) -> Result<Box<dyn Read>> {
        static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
        match self {
            Self::File(path) => Ok(Box::new(File::open(path).map_err(|error| self.unreadable(&error))?)),
            Self::Stdin if STDIN_TAKEN.swap(true, Ordering::Relaxed) => {
                Err(Failure::input("only one operand or table can come from standard input"))
            }
            Self::Stdin => Ok(Box::new(io::stdin())),
        }
    }

    fn rest(&self, mut bytes: Vec<u8>, reader: impl Read) -> Result<Vec<u8>> {
        let mut reader = reader.take(MAX_FILE_BYTES + 1 - bytes.len() as u64);
        reader.read_to_end(&mut bytes).map_err(|error| self.unreadable(&error))?;
        if reader.limit() == 0 { Err(self.past(MAX_FILE_BYTES)) } else { Ok(bytes) }
    }

    fn ciphertext_from(&self, reader: impl Read) -> Result<Ciphertext> {
        let mut reader = reader.take(MAX_CIPHERTEXT_BYTES + 1);
        let vector = Ciphertext::read_from(&mut reader).map_err(|error| self.unreadable(&error))?;
        if reader.limit() == 0 {
            return Err(self.past(MAX_CIPHERTEXT_BYTES));
        }
        vector.map_err(|error| Failure::from(error).within(self))
    }

    fn unreadable(&self, error: &io::Error) -> Failure {
        match self {
            Self::File(path) => Failure::file("read", path, error),
            Self::Stdin => Failure::file("read", Path::new("-"), error),
        }
    }

    fn past(&self, limit: u64) -> Failure {
        Failure::Input(format!("{self} is past the limit of {limit} bytes"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{path:?}"),
            Self::Stdin => f.write_str("standard input"),
        }
    }
}

/// A secret key fits, and so leaves no copy behind as its buffer grows.
const HEAD_BYTES: usize = 1024;
const MAX_FILE_BYTES: u64 = 512 << 20;
