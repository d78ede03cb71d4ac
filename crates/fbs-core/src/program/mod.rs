//! Operations, the checks on their operands, and the planner.

mod error;
mod gate;
mod network;
mod plan;
#[cfg(test)]
mod tests;

use std::{fmt, str::FromStr};

pub use error::PlanError;
pub(crate) use plan::{Call, Place};
pub use plan::{Plan, StepCost};

use crate::{
    Error, IntType, Params, Result, Shape, ValueError,
    noise::Noise,
    params::{Family, Precision},
};

/// The most values in one sort.
pub const MAX_SORT_LEN: usize = 4096;
/// The most input bits of a table, over all its operands.
pub const MAX_TABLE_BITS: u32 = 16;
/// The most values whose greatest one job finds.
pub const MAX_REDUCED_LEN: usize = 1 << 20;

/// The widest operands of a min or max gate: one selector each.
const MAX_GATE_BITS: u32 = 4;

/// What a job computes.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    operation: Operation,
    method: Method,
}

impl Program {
    /// A program of one named operation.
    pub fn step(operation: Operation, method: Method) -> Self {
        Self { operation, method }
    }

    /// Its operation.
    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    /// The method that was asked for.
    pub fn method(&self) -> Method {
        self.method
    }

    /// A name from a closed set, fit for a metric's label.
    pub fn name(&self) -> &'static str {
        self.operation.name()
    }

    /// The type and length of each output. This is cheap, and makes every check on the inputs
    /// but those of their noise and of a table's structure.
    pub fn output_types(&self, inputs: &[Shape]) -> Result<Vec<(IntType, usize)>> {
        let (counts, expected) = match self.operation {
            Operation::Relu | Operation::Sort => (1..=1, "one operand"),
            Operation::Compare | Operation::Add => (2..=2, "two operands"),
            Operation::Max | Operation::Lut(_) => (1..=2, "one or two operands"),
            Operation::EncryptedLut => (2..=3, "two or three inputs, the last its table"),
        };
        if !counts.contains(&inputs.len()) {
            return Err(PlanError::OperandCount { operation: self.name(), expected, found: inputs.len() }.into());
        }
        let operands = self.operands(inputs);
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if first.ty() != last.ty() {
            return Err(PlanError::MixedTypes { first: first.ty(), second: last.ty() }.into());
        }
        if first.len() != last.len() && first.len().min(last.len()) > 1 {
            return Err(PlanError::UnequalLengths { first: first.len(), second: last.len() }.into());
        }
        let (ty, len) = (first.ty(), first.len().max(last.len()));
        self.check_method(ty)?;
        let bits = ty.bits() * operands.len() as u32;
        Ok(vec![match &self.operation {
            Operation::Compare => (IntType::ORDERING, len),
            Operation::Max if operands.len() == 1 => {
                within("values in a maximum", len, MAX_REDUCED_LEN).map(|()| (ty, 1))?
            }
            Operation::Sort => within("values in a sort", len, MAX_SORT_LEN).map(|()| (ty, len))?,
            Operation::Lut(table) => check_table(table.entries.len(), bits).map(|()| (table.out_type, len))?,
            Operation::EncryptedLut => {
                let table = inputs[operands.len()];
                check_table(table.len(), bits).map(|()| (table.ty(), len))?
            }
            Operation::Relu | Operation::Max | Operation::Add => (ty, len),
        }])
    }

    /// An estimate, from above, of the memory that planning takes for a table's digits.
    pub fn table_bytes(&self, inputs: &[Shape]) -> u64 {
        let digits = match (&self.operation, inputs.last()) {
            (Operation::Lut(table), _) => table.entries.len() * table.out_type.digits(),
            (Operation::EncryptedLut, Some(table)) => table.len() * table.ty().digits(),
            _ => 0,
        };
        digits as u64 * BYTES_A_TABLE_DIGIT
    }

    /// The inputs but an encrypted table.
    fn operands<'a>(&self, inputs: &'a [Shape]) -> &'a [Shape] {
        &inputs[..inputs.len() - usize::from(matches!(self.operation, Operation::EncryptedLut))]
    }

    fn check_method(&self, ty: IntType) -> Result<()> {
        use Method::{Chaining, Circuit, Sorted, Tree, TreeMv};
        let (is_wide, too_wide) = (ty.bits() > MAX_GATE_BITS, "its gates take operands of at most 4 bits");
        let (reason, instead) = match (&self.operation, self.method) {
            (Operation::Lut(_), _) => return Ok(()),
            (Operation::EncryptedLut, Sorted | Circuit) => ("it reads only clear tables", Tree),
            (_, Sorted | Circuit) => ("it only reads tables", Chaining),
            (Operation::Add, Tree | TreeMv) => ("a sum is a chain of carries", Chaining),
            (Operation::Sort, Tree | TreeMv) if is_wide => (too_wide, Chaining),
            (Operation::Max, TreeMv) if is_wide => (too_wide, Tree),
            (Operation::Compare | Operation::Relu | Operation::EncryptedLut, TreeMv) => {
                ("a multi-value bootstrap reads only clear tables", Tree)
            }
            (Operation::EncryptedLut, Chaining) => ("the structure of an encrypted table is hidden", Tree),
            _ => return Ok(()),
        };
        Err(self.refusal(reason, instead))
    }

    /// Whether a key of this set has what the method needs. The inputs have passed `output_types`.
    fn check_set(&self, inputs: &[Shape], params: &Params) -> Result<()> {
        const BY_DEFAULT: &str = "operands encrypted for the set `default`";
        let (reason, instead) = match (params.family, &self.operation, self.method) {
            (Family::Sorted(slicing), Operation::Lut(table), method) => {
                let (bits, noise) = (table.entries.len().ilog2().max(table.out_type.bits()), Noise::of(params));
                let is_gate = inputs.len() == 2;
                // Results must feed back in, and no refresh makes them cleaner than they are.
                let joined = f64::from((1 << inputs[0].ty().bits()) + 1).powi(2)
                    * (noise.rotation(Precision::Fast) + noise.result);
                match method {
                    Method::Tree | Method::TreeMv | Method::Circuit => ("its values are single digits", BY_DEFAULT),
                    Method::Chaining if !is_gate => ("its values are single digits", BY_DEFAULT),
                    _ if bits > 9 => ("a sorted digit has at most 9 bits", BY_DEFAULT),
                    _ if bits > slicing.digit_bits => (
                        "the table's input or output is wider than its digit",
                        "operands encrypted for a wider sorted set",
                    ),
                    _ if is_gate && joined > noise.limit => (
                        "its results are too noisy to join into one digit",
                        "operands encrypted for `sorted6` or `sorted8`",
                    ),
                    _ => return Ok(()),
                }
            }
            (Family::Sorted(_), ..) => ("it runs only lut with a clear table", BY_DEFAULT),
            (_, Operation::Lut(table), Method::Sorted) if table.entries.len() > 1 << 9 || table.out_type.bits() > 9 => {
                return Err(self.refusal("a sorted digit has at most 9 bits", Method::TreeMv));
            }
            (_, _, Method::Sorted) => {
                ("its digits have 2 bits", "method tree-mv, or encrypt for one of the sets `sorted5` to `sorted9`")
            }
            (Family::Radix, _, Method::Circuit) => {
                ("its key cannot bootstrap to GGSWs", "method tree-mv, or the set `circuit`")
            }
            _ => return Ok(()),
        };
        Err(PlanError::Set { set: params.name(), method: self.method, operation: self.name(), reason, instead }.into())
    }

    fn refusal(&self, reason: &'static str, instead: Method) -> Error {
        PlanError::Method { method: self.method, operation: self.name(), reason, instead }.into()
    }
}

/// A named operation. All but `Sort` and the one-operand `Max` are element-wise, and repeat an
/// operand of length one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// −1, 0 or 1 as an `i2`, where the first operand is less than, equal to or above the second.
    Compare,
    /// The operand, or 0 where it is negative.
    Relu,
    /// The greater of two operands, or the greatest value of one.
    Max,
    /// The wrapping sum of two operands.
    Add,
    /// The operand's values in ascending order.
    Sort,
    /// The table's entry at the operand's bit pattern. For two operands of `w` bits, at `a + 2^w·b`.
    Lut(Table),
    /// The same from an encrypted table, which is the job's last input: a vector of the entries.
    EncryptedLut,
}

impl Operation {
    /// The name of its command.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Compare => "compare",
            Self::Relu => "relu",
            Self::Max => "max",
            Self::Add => "add",
            Self::Sort => "sort",
            Self::Lut(_) | Self::EncryptedLut => "lut",
        }
    }
}

/// A clear lookup table.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    out_type: IntType,
    entries: Vec<i128>,
}

impl Table {
    /// Fails for too many entries, or for one outside `out_type`.
    pub fn new(out_type: IntType, entries: Vec<i128>) -> Result<Self> {
        within("entries in a table", entries.len(), 1 << MAX_TABLE_BITS)?;
        match entries.iter().position(|&entry| out_type.check(entry).is_err()) {
            Some(index) => Err(PlanError::TableEntry { index, value: entries[index], ty: out_type }.into()),
            None => Ok(Self { out_type, entries }),
        }
    }

    /// The type of its entries.
    pub fn out_type(&self) -> IntType {
        self.out_type
    }

    /// Its entries, by the input's bit pattern.
    pub fn entries(&self) -> &[i128] {
        &self.entries
    }
}

/// How bootstraps are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// The cheapest that can do the job.
    #[default]
    Auto,
    /// Each bootstrap passes a carry or a borrow to the next.
    Chaining,
    /// A tree of bootstraps, whose results become the next level's tables.
    Tree,
    /// The tree, with one multi-value bootstrap for its first level.
    TreeMv,
    /// One sorted bootstrap on a value of up to 9 bits. It needs a sorted set.
    Sorted,
    /// Circuit bootstrapping and a CMux tree. It needs the set `circuit`.
    Circuit,
}

impl Method {
    /// Every method.
    pub const ALL: &'static [Self] =
        &[Self::Auto, Self::Chaining, Self::Tree, Self::TreeMv, Self::Sorted, Self::Circuit];

    /// The name that `--method` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Chaining => "chaining",
            Self::Tree => "tree",
            Self::TreeMv => "tree-mv",
            Self::Sorted => "sorted",
            Self::Circuit => "circuit",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        ValueError::find("method", name, Self::ALL.iter().copied(), Self::name)
    }
}

fn check_table(entries: usize, bits: u32) -> Result<()> {
    within("input bits of a table", bits as usize, MAX_TABLE_BITS as usize)?;
    if entries != 1 << bits {
        return Err(PlanError::TableLength { found: entries, bits }.into());
    }
    Ok(())
}

fn within(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(PlanError::TooLarge { what, found, limit }.into());
    }
    Ok(())
}

/// The widest encrypted table, which takes the most, measures 145.
const BYTES_A_TABLE_DIGIT: u64 = 160;
