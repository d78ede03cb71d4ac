//! The named operations, each of which is a program of one step.

use super::{Function, Graph, MAX_TABLE_BITS, PlanError, ProgramBuilder, function::check_table_length, within};
use crate::{IntType, Result, Shape};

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

    pub(super) fn graph(&self, inputs: &[Shape]) -> Result<Graph> {
        let (counts, expected) = match self {
            Self::Relu | Self::Sort => (1..=1, "one operand"),
            Self::Compare | Self::Add => (2..=2, "two operands"),
            Self::Max | Self::Lut(_) => (1..=2, "one or two operands"),
            Self::EncryptedLut => (2..=3, "two or three inputs, the last its table"),
        };
        if !counts.contains(&inputs.len()) {
            return Err(PlanError::OperandCount { operation: self.name(), expected, found: inputs.len() }.into());
        }
        let mut builder = ProgramBuilder::new();
        let mut operands =
            inputs.iter().map(|input| builder.input(input.ty(), input.len())).collect::<Result<Vec<_>>>()?;
        let function = match self {
            Self::Compare => Function::Compare,
            Self::Relu => Function::Relu,
            Self::Max if inputs.len() == 1 => Function::Greatest,
            Self::Max => Function::Max,
            Self::Add => Function::Add,
            Self::Sort => Function::Sort,
            Self::Lut(table) => {
                check_table_length(table.entries.len(), inputs[0].ty(), inputs.len())?;
                operands.insert(0, builder.constant(table.out_type, &table.entries)?);
                Function::Lut
            }
            Self::EncryptedLut => {
                operands.rotate_right(1);
                Function::Lut
            }
        };
        let result = builder.apply(function, &operands)?;
        builder.graph(&[result])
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
