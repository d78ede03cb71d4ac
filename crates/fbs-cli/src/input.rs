//! Finds and reads operands, tables and encrypted files.

mod column;
mod lines;
mod number;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use fbs_core::{Ciphertext, IntType, MAX_LEN, Table};

use crate::failure::{Failure, Result, quote};

pub enum Operand {
    Clear(Values),
    Encrypted(Source, Ciphertext),
}

impl Operand {
    /// Reads a list, `@FILE`, `@FILE#COLUMN` or `-`.
    pub fn read(argument: &str) -> Result<Self> {
        match argument.strip_prefix('@') {
            Some(file) => Self::read_file(file),
            None if argument == "-" || argument.starts_with("-#") => Self::read_file(argument),
            None => {
                let origin = format!("operand {}", quote(argument));
                Values::new(origin, lines::list(argument)).map(Self::Clear).map_err(|failure| {
                    if split_column(argument).0.is_file() {
                        return Failure::Input(format!("{failure}; to read that file, put @ before it"));
                    }
                    failure
                })
            }
        }
    }

    /// Reads a table's file, whose name may start with `@` like an operand's.
    pub fn read_table(name: &str) -> Result<Self> {
        Self::read_file(name.strip_prefix('@').unwrap_or(name))
    }

    fn read_file(name: &str) -> Result<Self> {
        let (path, column) = split_column(name);
        let source = Source::new(path);
        let bytes = source.read()?;
        if Ciphertext::is_ciphertext(&bytes) {
            if column.is_some() {
                return Err(Failure::Input(format!("{source} is encrypted and has no columns")));
            }
            let vector = source.ciphertext(&bytes)?;
            return Ok(Self::Encrypted(source, vector));
        }
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            let problem = "is neither text nor a whole ciphertext; save text as UTF-8";
            return Err(Failure::Input(format!("{source} {problem}")));
        }
        let values = match column {
            Some(column) => column::read(&text, column),
            None => lines::read(&text),
        };
        Values::new(source.to_string(), values).map(Self::Clear)
    }
}

/// Clear values that remember where they were written.
pub struct Values {
    origin: String,
    items: Vec<Item>,
}

impl Values {
    fn new(origin: String, items: Result<Vec<Item>, String>) -> Result<Self> {
        match items {
            Ok(items) if items.is_empty() => Err(Failure::Input(format!("{origin} holds no values"))),
            Ok(items) => Ok(Self { origin, items }),
            Err(problem) => Err(Failure::Input(problem).within(origin)),
        }
    }

    pub fn of_type(&self, ty: IntType) -> Result<Vec<i128>> {
        let checked = |item: &Item| match ty.check(item.value) {
            Ok(()) => Ok(item.value),
            Err(error) => Err(Failure::from(error).within(item.place).within(&self.origin)),
        };
        self.items.iter().map(checked).collect()
    }

    pub fn table(&self, out_type: IntType) -> Result<Table> {
        Table::new(out_type, self.of_type(out_type)?).map_err(|error| Failure::from(error).within(&self.origin))
    }
}

struct Item {
    value: i128,
    place: Place,
}

/// Parses one more value onto `items`.
fn push(items: &mut Vec<Item>, text: &str, place: Place) -> Result<(), String> {
    if items.len() == MAX_LEN {
        return Err(format!("it is past the limit of {MAX_LEN} values"));
    }
    let value = number::parse(text).map_err(|problem| format!("{place}: {problem}"))?;
    items.push(Item { value, place });
    Ok(())
}

/// Counted from 1.
#[derive(Clone, Copy)]
enum Place {
    Line(usize),
    Element(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Element(number) => write!(f, "element {number}"),
        }
    }
}

/// A file's own name may hold `#`, so the first reading that names an existing file wins.
fn split_column(name: &str) -> (&Path, Option<&str>) {
    let whole = (Path::new(name), None);
    let mut splits = name.match_indices('#').map(|(at, _)| (Path::new(&name[..at]), Some(&name[at + 1..])));
    let mut readings = [whole].into_iter().chain(splits.clone());
    let existing = readings.find(|(path, _)| *path == Path::new("-") || path.exists());
    existing.or(splits.next_back()).unwrap_or(whole)
}

pub enum Source {
    File(PathBuf),
    Stdin,
}

impl Source {
    pub fn new(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path.to_owned()) }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
        let (path, read) = match self {
            Self::File(path) => (path.as_path(), File::open(path).and_then(read_limited)),
            Self::Stdin if STDIN_TAKEN.swap(true, Ordering::Relaxed) => {
                return Err(Failure::input("only one operand or table can come from standard input"));
            }
            Self::Stdin => (Path::new("-"), read_limited(io::stdin())),
        };
        let read = read.map_err(|error| Failure::file("read", path, &error))?;
        read.map_err(|limit| Failure::Input(format!("{self} is past the limit of {limit} bytes")))
    }

    pub fn ciphertext(&self, bytes: &[u8]) -> Result<Ciphertext> {
        Ciphertext::from_bytes(bytes).map_err(|error| Failure::from(error).within(self))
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

/// The bytes, or the limit that they are past.
fn read_limited(mut reader: impl Read) -> io::Result<Result<Vec<u8>, u64>> {
    const HEAD_BYTES: u64 = 1024;
    let mut bytes = Vec::new();
    reader.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
    let is_encrypted = Ciphertext::is_ciphertext(&bytes);
    let limit = if is_encrypted { MAX_CIPHERTEXT_BYTES } else { MAX_FILE_BYTES };
    if bytes.len() as u64 == HEAD_BYTES {
        reader.take(limit + 1 - HEAD_BYTES).read_to_end(&mut bytes)?;
    }
    Ok(if bytes.len() as u64 > limit { Err(limit) } else { Ok(bytes) })
}

const MAX_FILE_BYTES: u64 = 512 << 20;
pub const MAX_CIPHERTEXT_BYTES: u64 = 2 << 30;
