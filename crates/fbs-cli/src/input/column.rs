//! Reads one column of a CSV file, whatever its separator and whatever stands above its header.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{Item, Place, push};
use crate::failure::quote;

pub fn read(text: &str, name: &str) -> Result<Vec<Item>, String> {
    // The reader counts lines by their line feeds, and counts a CRLF one row late.
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let header = Header::find(text, name)?;
    let mut items = Vec::new();
    let mut reader = reader(text, header.separator);
    let mut last_label = None;
    for row in reader.records().skip(header.row + 1) {
        let row = row.map_err(|error| error.to_string())?;
        let cells: Vec<_> = row.iter().map(clean).collect();
        let is_blank = width(&cells) == 0;
        let is_comment = cells.len() < header.width && cells[0].starts_with("# ");
        if is_blank || is_comment || cells == header.cells {
            continue;
        }
        let place = line_of(&row, text);
        if cells.len() < header.width || width(&cells) > header.width {
            return Err(format!(
                "{place} has {} cells and the header has {}; look for a missing cell, a note under \
                 the data, or a number with {:?} in it",
                cells.len(),
                header.width,
                char::from(header.separator)
            ));
        }
        if cells[header.column].is_empty() {
            return Err(format!("{place}: the column {} is empty", quote(name)));
        }
        push(&mut items, cells[header.column], place)?;
        last_label = cells.iter().find(|cell| is_total(cell)).map(|cell| (place, quote(cell)));
    }
    match last_label {
        Some((place, label)) => Err(format!("{place}: the row {label} looks like a sum, not data; remove it")),
        None => Ok(items),
    }
}

struct Header {
    separator: u8,
    /// Counted in records, from 0.
    row: usize,
    column: usize,
    cells: Vec<String>,
    width: usize,
}

impl Header {
    /// The widest of the first rows that has the name: a title may repeat a column's name.
    fn find(text: &str, name: &str) -> Result<Self, String> {
        let loose_name = loosen(name);
        let has_name = |row: &Self| row.cells.iter().any(|cell| loosen(cell) == loose_name);
        let rows = || SEPARATORS.into_iter().flat_map(|separator| Self::candidates(text, separator));
        let Some(mut header) = widest(rows().filter(has_name)).filter(|_| !loose_name.is_empty()) else {
            let Some(likely) = widest(rows()) else {
                return Err("it has no header and no values".into());
            };
            let mut names: Vec<_> = likely.cells.iter().take(MAX_NAMES_SHOWN).map(|cell| quote(cell)).collect();
            if likely.width > MAX_NAMES_SHOWN {
                names.push("...".into());
            }
            return Err(format!(
                "no column is named {} within the limit of {MAX_HEADER_ROWS} rows from the top; \
                 the header seems to be {}",
                quote(name),
                names.join(", ")
            ));
        };
        let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..header.cells.len()).filter(|&at| matches(&header.cells[at])).collect()
        };
        let mut found = positions(&|cell| cell == name.trim());
        if found.is_empty() {
            found = positions(&|cell| loosen(cell) == loose_name);
        }
        let [column] = found[..] else {
            return Err(format!("{} columns are named {}; rename one", found.len(), quote(name)));
        };
        header.column = column;
        Ok(header)
    }

    fn candidates(text: &str, separator: u8) -> impl Iterator<Item = Self> {
        let rows = reader(text, separator).into_records().map_while(Result::ok);
        rows.take(MAX_HEADER_ROWS).enumerate().map(move |(row, record)| {
            let cells: Vec<_> = record.iter().map(|cell| clean(cell).to_owned()).collect();
            Self { separator, row, column: 0, width: width(&cells), cells }
        })
    }
}

/// The first of the widest, unless all are empty.
fn widest(rows: impl Iterator<Item = Header>) -> Option<Header> {
    rows.filter(|row| row.width > 0).min_by_key(|row| std::cmp::Reverse(row.width))
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes())
}

/// A record's position is where the reader began, which is before any empty lines that it skipped.
fn line_of(row: &StringRecord, text: &str) -> Place {
    let start = row.position().expect("a reader sets the position");
    let rest = text.as_bytes().iter().skip(start.byte() as usize);
    Place::Line(start.line() as usize + rest.take_while(|&&byte| byte == b'\n').count())
}

/// The reader keeps the quotes of a cell that has a space before it.
fn clean(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}'));
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// The number of cells, less the empty ones at the end.
fn width(cells: &[impl AsRef<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.as_ref().is_empty()).map_or(0, |last| last + 1)
}

/// Makes `Worst Radius` and `worst_radius` one name.
fn loosen(name: &str) -> String {
    let letters = name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-'));
    letters.flat_map(char::to_lowercase).collect()
}

fn is_total(cell: &str) -> bool {
    let labels = ["total", "totals", "grand total", "sum"];
    labels.iter().any(|label| cell.trim_end_matches(':').eq_ignore_ascii_case(label))
}

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_HEADER_ROWS: usize = 100;
const MAX_NAMES_SHOWN: usize = 20;

#[cfg(test)]
mod tests {
    fn read(text: &str) -> Result<Vec<i128>, String> {
        Ok(super::read(text, "top_bid")?.iter().map(|item| item.value).collect())
    }

    #[test]
    fn files_as_people_save_them() {
        let files = [
            "name,top_bid\nann,9\nbob,1200\n",
            "name;top_bid\r\nann, jr;9\r\n;\r\n\r\nbob;1 200\r\n",
            "Name\tTop Bid\t\nann\t9.0\t\nbob\t1200\t\n",
            "sep=|\nBids, 2026\n\nTOP_BID|name\n9|ann\n1200|bob",
            "top_bid\nname,top_bid\n\"ann,\njr\",\"9\"\nname,top_bid\nbob, \"1200\"\n",
            "top_bid\r9\r1200\r",
            "Top_Bid,top_bid\n1,9\n2,1200\n",
        ];
        for text in files {
            assert_eq!(read(text), Ok(vec![9, 1200]), "{text:?}");
        }
    }

    #[test]
    fn an_ambiguous_file_names_the_line_and_the_cause() {
        let problem = |text| read(text).unwrap_err();
        assert!(problem("name,bid\nann,9\n").ends_with("\"name\", \"bid\""));
        assert!(problem("top_bid,top_bid\n1,2\n").starts_with("2 columns"));
        assert!(problem("name,top_bid\r\n\r\nann,9\r\n\r\nbob,\r\n").starts_with("line 5: the column"));
        assert!(problem("name,top_bid\nann,1,200\n").starts_with("line 2 has 3 cells"));
        assert!(problem("top_bid,age\n30\n").starts_with("line 2 has 1 cells"));
        assert!(problem("name,top_bid\nann,\"1,200\"\n").contains("ambiguous"));
        assert!(problem("name,top_bid\nann,9\nTotal,9\n").contains("looks like a sum"));
    }
}
