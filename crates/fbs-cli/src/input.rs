//! Finds and reads operands, tables and encrypted files.

mod column;
mod lines;
mod number;
mod source;

use std::fmt;
use std::path::Path;

use fbs_core::{Ciphertext, IntType, MAX_LEN, Table};

pub use self::source::{Content, MAX_CIPHERTEXT_BYTES, Source};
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

    /// An encrypted operand's type.
    pub fn ty(&self) -> Option<IntType> {
        match self {
            Self::Clear(_) => None,
            Self::Encrypted(_, vector) => Some(vector.shape().ty()),
        }
    }

    fn read_file(name: &str) -> Result<Self> {
        let (path, column) = split_column(name);
        let source = Source::new(path);
        let bytes = match source.content()? {
            Content::Encrypted(_) if column.is_some() => {
                return Err(Failure::Input(format!("{source} is encrypted and has no columns")));
            }
            Content::Encrypted(vector) => return Ok(Self::Encrypted(source, vector)),
            Content::Other(bytes) => bytes,
        };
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

    pub fn untyped(&self) -> Vec<i128> {
        self.items.iter().map(|item| item.value).collect()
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
