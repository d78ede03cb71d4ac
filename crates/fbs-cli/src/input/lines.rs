//! Reads a list of values, and a file of one value a line.

use super::{Item, Place, number, push};
use crate::failure::quote;

/// Values parted by commas, semicolons or white space.
pub fn list(text: &str) -> Result<Vec<Item>, String> {
    let text = text.trim();
    let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let mut items = Vec::new();
    for field in text.trim_end().split_terminator([',', ';']) {
        if field.trim().is_empty() {
            return Err(format!("{} is empty", Place::Element(items.len() + 1)));
        }
        for word in field.split_ascii_whitespace() {
            let place = Place::Element(items.len() + 1);
            push(&mut items, word, place)?;
        }
    }
    Ok(items)
}

/// One value a line, or one line that holds a list. Empty lines and `#` comments are skipped.
pub fn read(text: &str) -> Result<Vec<Item>, String> {
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let mut lines = lines
        .map(|(line, number)| (content(line), Place::Line(number)))
        .filter(|(line, _)| !line.is_empty())
        .peekable();
    let Some((first, place)) = lines.next() else {
        return Ok(Vec::new());
    };
    if lines.peek().is_none() {
        let unsigned = first.trim_start_matches('-');
        if number::is_grouped(unsigned, ',') || number::is_grouped(unsigned, ' ') {
            return Err(format!(
                "{place}: {} is ambiguous, as it may be one value or a list; put one value a line, \
                 without thousands separators",
                quote(first)
            ));
        }
        return list(first);
    }
    let mut items = Vec::new();
    for (line, place) in [(first, place)].into_iter().chain(lines) {
        // On a bare line, `1 234` or `1,234,567` may as well be several columns.
        let has_columns = line.contains([',', ';', '\t', ' ']);
        if items.is_empty() && line.starts_with(char::is_alphabetic) {
            return Err(format!(
                "{place}: {} is not an integer; if it is a header, name a column with FILE#COLUMN, \
                 and if it is a title, start its line with #",
                quote(line)
            ));
        } else if has_columns {
            return Err(format!(
                "{place}: {} is not one integer; expected one value a line, without separators, \
                 or FILE#COLUMN for CSV with a header",
                quote(line)
            ));
        }
        push(&mut items, line, place)?;
    }
    Ok(items)
}

/// A line without its comment, and without what a spreadsheet puts round a lone cell.
fn content(line: &str) -> &str {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '\u{feff}' | '\u{1a}');
    let is_comment = |&(at, _): &(usize, &str)| {
        // A spreadsheet's `#N/A` or `#REF!` stands for a value, and skipping it would shift the rest.
        let is_cell_error =
            line[at + 1..].trim_end_matches(is_padding).ends_with(['!', '?']) && !line[at..].trim_end().contains(' ');
        !is_cell_error && !line[at..].starts_with("#N/A")
    };
    let end = line.match_indices('#').next().filter(is_comment).map_or(line.len(), |(at, _)| at);
    let cell = line[..end].trim_matches(is_padding);
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(items: Result<Vec<Item>, String>) -> Result<Vec<i128>, String> {
        Ok(items?.iter().map(|item| item.value).collect())
    }

    #[test]
    fn lists_as_people_type_them() {
        for text in ["9,-4,700", " 9, -4, 700, ", "9 -4 700", "9;-4;700", "[9, -4, 700]"] {
            assert_eq!(values(list(text)), Ok(vec![9, -4, 700]), "{text}");
        }
        assert_eq!(values(list("100,200")), Ok(vec![100, 200]));
        assert_eq!(values(list("1,,2")), Err("element 2 is empty".into()));
    }

    #[test]
    fn files_as_people_save_them() {
        let files = [
            "9\n-4\n700",
            "9\r\n\r\n -4 \r\n700\r\n\r\n",
            "9\r-4\r700\r",
            "# bids\n9 # mine\n\"-4\",\n0x2bc;\n,,\n",
            "9,-4,700\n",
        ];
        for text in files {
            assert_eq!(values(read(text)), Ok(vec![9, -4, 700]), "{text:?}");
        }
    }

    #[test]
    fn an_ambiguous_file_names_the_line_and_the_cause() {
        let problem = |text| values(read(text)).unwrap_err();
        assert!(problem("bid\n1\n").contains("FILE#COLUMN"));
        assert!(problem("1\r\n\r\n17,990\r\n").starts_with("line 3: \"17,990\""));
        assert!(problem("1 200\n2 300\n").contains("one value a line"));
        assert!(problem("17,990\n").contains("ambiguous"));
        assert!(problem("1\n#N/A\n2\n").starts_with("line 2"));
        assert!(problem("1\n#DIV/0!\n2\n").starts_with("line 2"));
    }
}
