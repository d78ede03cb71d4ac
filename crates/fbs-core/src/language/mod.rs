//! The expression language of `fbs eval`: a [`grammar`] gives a tree, which [`lower`] hands to a builder.

mod grammar;
mod lower;
mod operand;
#[cfg(test)]
mod tests;

use crate::{Error, IntType, PlanError, Program, Result, program::within};

/// The longest text of a program.
pub const MAX_PROGRAM_TEXT_BYTES: usize = 1 << 20;

impl Program {
    /// Reads the language of `fbs eval`.
    ///
    /// Each encrypted input has a name, a type and a length. A constant without a type takes that of
    /// the operand beside it. An error in the text is a [`PlanError::InText`].
    ///
    /// ```
    /// let i8 = "i8".parse()?;
    /// let text = "m = max(a, floor); return relu(m - 3), argmax(m)";
    /// let program = fbs_core::Program::parse(text, &[("a", i8, 3)], &[("floor", None, &[2])])?;
    /// assert_eq!(program.evaluate(&[i8], &[vec![1, 9, -4]])?, [vec![0, 6, 0], vec![1]]);
    /// # Ok::<(), fbs_core::Error>(())
    /// ```
    pub fn parse(
        text: &str,
        inputs: &[(&str, IntType, usize)],
        constants: &[(&str, Option<IntType>, &[i128])],
    ) -> Result<Self> {
        within("bytes of a program's text", text.len(), MAX_PROGRAM_TEXT_BYTES)?;
        let text = text.trim_start_matches('\u{feff}');
        let mut lowering = lower::Lowering::new(inputs, constants)?;
        let outputs =
            grammar::parse(text).and_then(|script| lowering.script(&script)).map_err(|fault| fault.in_text(text))?;
        lowering.finish(&outputs)
    }
}

/// An error, and the byte of the text that it is about.
struct Fault {
    at: usize,
    cause: Error,
}

impl Fault {
    fn new(at: usize, cause: impl Into<Error>) -> Self {
        Self { at, cause: cause.into() }
    }

    fn in_text(self, text: &str) -> PlanError {
        let lines = || text[..self.at].split('\n');
        let column = 1 + lines().next_back().map_or(0, |line| line.chars().count());
        PlanError::InText { line: lines().count(), column, cause: Box::new(self.cause) }
    }
}
