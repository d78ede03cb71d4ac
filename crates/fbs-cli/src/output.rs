//! Writes results: text or JSON to standard output, ciphertexts to files.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use fbs_core::Ciphertext;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::failure::{Failure, Result, printable};
use crate::key_folder::is_secret_key;

/// Prints one value a line with an empty line between outputs, or `{"outputs": [...], "stats": ...}`.
pub fn values(outputs: &[Vec<i128>], stats: Option<Value>, as_json: bool) -> Result<()> {
    if !as_json {
        return print(|out| {
            outputs.iter().enumerate().try_for_each(|(at, values)| {
                out.write_all(if at > 0 { b"\n" } else { b"" })?;
                values.iter().try_for_each(|value| writeln!(out, "{value}"))
            })
        });
    }
    // Every value fits i64 or u64, so JSON holds it exactly. A `Value` of them all would be a larger copy.
    print(|out| {
        out.write_all(br#"{"outputs":"#)?;
        serde_json::to_writer(&mut *out, outputs)?;
        stats.iter().try_for_each(|stats| write!(out, r#","stats":{stats}"#))?;
        writeln!(out, "}}")
    })
}

/// Prints an object as JSON, or as aligned names and values.
pub fn fields(object: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return line(object);
    }
    let fields = object.as_object().into_iter().flatten();
    table(fields.map(|(name, value)| vec![name.clone(), plain(value)]).collect())
}

/// Prints these fields of each object, in aligned columns under their names.
pub fn records(names: &[&str], objects: &[Value]) -> Result<()> {
    let rows = objects.iter().map(|object| names.iter().map(|name| plain(&object[name])).collect());
    table([names.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows).collect())
}

/// Prints rows in aligned columns.
pub fn table(rows: Vec<Vec<String>>) -> Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    print(|out| {
        rows.iter().try_for_each(|row| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
            writeln!(out, "{}", printable(cells.collect::<String>().trim_end()))
        })
    })
}

pub fn line(text: impl std::fmt::Display) -> Result<()> {
    print(|out| writeln!(out, "{text}"))
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Null => "none".to_owned(),
        other => other.to_string(),
    }
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Other(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Where `-o` points, checked before the work starts so that no result is lost to a bad path.
#[derive(PartialEq)]
pub enum Destination {
    Stdout,
    /// A device or a pipe, which must be written to and not replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Destination {
    pub fn new(path: &Path, as_json: bool) -> Result<Self> {
        if path == Path::new("-") {
            if as_json || io::stdout().is_terminal() {
                return Err(Failure::input("`-o -` writes binary data: not to a terminal, nor with --json"));
            }
            return Ok(Self::Stdout);
        }
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Failure::Input(format!("{path:?} is a folder; expected a file's name")));
        }
        if is_secret_key(path) {
            return Err(Failure::Input(format!("{path:?} is a secret key, and is never overwritten")));
        }
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream(path.to_owned()));
        }
        // Follow a link, so as to replace its target and not the link.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned());
        draft(&path).map_err(|error| Failure::file("write", &path, &error))?;
        Ok(Self::File(path))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|out| out.write_all(bytes))
    }

    pub fn write_vector(&self, vector: &Ciphertext) -> Result<()> {
        self.write_with(|out| vector.chunks().iter().try_for_each(|chunk| out.write_all(chunk.as_bytes())))
    }

    /// One for each of a job's outputs, or none.
    pub fn for_outputs(paths: &[PathBuf], outputs: usize, as_json: bool) -> Result<Vec<Self>> {
        if !paths.is_empty() && paths.len() != outputs {
            let given = paths.len();
            return Err(Failure::Input(format!("give -o once for each output: the job has {outputs}, not {given}")));
        }
        let mut destinations = Vec::new();
        for path in paths {
            let destination = Self::new(path, as_json)?;
            if destinations.contains(&destination) && !matches!(destination, Self::Stream(_)) {
                return Err(Failure::Input(format!("{path:?} is given for two outputs; expected a file for each")));
            }
            destinations.push(destination);
        }
        Ok(destinations)
    }

    /// A file is replaced whole or not at all.
    fn write_with(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (path, written) = match self {
            Self::Stdout => return print(write),
            Self::Stream(path) => (path, fs::File::create(path).and_then(|mut stream| write(&mut stream))),
            Self::File(path) => (path, replace(path, write)),
        };
        written.map_err(|error| Failure::file("write", path, &error))
    }
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut file = draft(path)?;
    write(&mut file)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // Unlike `tempfile_in`, this gives the usual permissions and errors without the draft's name.
    tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))
}
