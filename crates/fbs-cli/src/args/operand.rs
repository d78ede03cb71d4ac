//! What every operand on the command line shares.

pub(super) const OPERAND_HELP: &str = "\
An operand is a list such as 9,4,-7, or @FILE (one value a line, or a file from `fbs encrypt`), or
@FILE#COLUMN (CSV with a header), or - for standard input. An operand of length one is repeated.";

/// An operand may start with a minus sign, so a mistyped flag would otherwise pass for one.
pub(super) fn parse_operand(text: &str) -> Result<String, &'static str> {
    let mut chars = text.chars();
    if chars.next() == Some('-') && chars.next().is_some_and(|c| c == '-' || c.is_alphabetic()) {
        return Err("it is neither a flag of this command nor an operand");
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mistyped_flag_is_no_operand() {
        assert!(super::parse_operand("-5,3").is_ok() && super::parse_operand("--jsn").is_err());
    }
}
