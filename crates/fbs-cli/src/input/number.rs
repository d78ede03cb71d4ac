//! Reads one integer as people and spreadsheets write it, and guesses at nothing.

use crate::failure::quote;

pub fn parse(text: &str) -> Result<i128, String> {
    let text = text.trim();
    let (is_negative, unsigned) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    let hex = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let (digits, radix) = match hex {
        Some(digits) => (digits.replace('_', ""), 16),
        None if is_ambiguous(unsigned) => {
            return Err(format!(
                "{} is ambiguous, as its separator may mark thousands or decimals; write it without",
                quote(text)
            ));
        }
        None => (ungroup(without_zero_fraction(unsigned)), 10),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(format!("{} is not an integer; expected decimal or 0x hex", quote(text)));
    }
    let magnitude = i128::from_str_radix(&digits, radix)
        .map_err(|_| format!("{} does not fit any type; the widest has 64 bits", quote(text)))?;
    Ok(if is_negative { -magnitude } else { magnitude })
}

/// Whether the digits come in threes, as in `1,234,567` or `12 345`.
pub fn is_grouped(text: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.split_once(separator).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && is_digits(first)
            && !first.starts_with('0')
            && rest.split(separator).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// `1,234` and `1.000` are thousands in some countries and fractions in others.
fn is_ambiguous(text: &str) -> bool {
    [',', '.'].into_iter().any(|mark| is_grouped(text, mark) && text.matches(mark).count() == 1)
}

/// `12.0` and `1,200.00`, which is how a column of floats writes whole numbers.
fn without_zero_fraction(text: &str) -> &str {
    let Some(at) = text.rfind(['.', ',']) else {
        return text;
    };
    let (whole, mark, fraction) = (&text[..at], &text[at..=at], &text[at + 1..]);
    let is_zero = !fraction.is_empty() && fraction.bytes().all(|byte| byte == b'0');
    // After a comma, `5,0` could as well be two values.
    let is_fraction = mark == "." || fraction.len() > 1;
    if is_zero && is_fraction && !whole.contains(mark) { whole } else { text }
}

fn ungroup(text: &str) -> String {
    const SEPARATORS: [char; 8] = [',', '.', '_', '\'', '\u{2019}', ' ', '\u{a0}', '\u{202f}'];
    match SEPARATORS.into_iter().find(|&separator| is_grouped(text, separator)) {
        Some(separator) => text.replace(separator, ""),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn every_clear_spelling_gives_its_value() {
        let spellings = [
            (" +12 ", 12),
            ("\u{2212}5", -5),
            ("007", 7),
            ("0xFf", 255),
            ("-0X10", -16),
            ("12.0", 12),
            ("12,00", 12),
            ("0.000", 0),
            ("17990.000", 17990),
            ("1,200.00", 1200),
            ("1.200,00", 1200),
            ("17\u{a0}990", 17990),
            ("1,000,000", 1_000_000),
            ("18446744073709551615", u64::MAX.into()),
        ];
        for (text, value) in spellings {
            assert_eq!(parse(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn the_rest_is_refused_with_its_cause() {
        for text in ["1,234", "1.000", "-17,990"] {
            assert!(parse(text).unwrap_err().contains("ambiguous"), "{text}");
        }
        for text in ["", "-", "--1", "+-1", "0x", "0x-1", "1.5", "5,0", "1e3", "12 34", "NaN", "٣"] {
            assert!(parse(text).unwrap_err().contains("not an integer"), "{text}");
        }
        assert!(parse(&"9".repeat(50)).unwrap_err().contains("does not fit"));
    }
}
