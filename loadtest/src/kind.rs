//! The kinds of job in a mix, and what plain arithmetic says of each.

use std::fmt;

use fbs_core::{IntType, MAX_LEN, MAX_TABLE_BITS, Operation, Table};

use crate::load_test::Error;

/// One operation on one type and length, and its share of a mix.
#[derive(Clone, Debug, PartialEq)]
pub struct JobKind {
    op: Op,
    pub(crate) ty: IntType,
    pub(crate) length: usize,
    pub(crate) weight: usize,
}

impl JobKind {
    /// Reads `OP[:TYPE[:LENGTH]][=WEIGHT]`, such as `add` or `sort:u16:8=2`. `ty` and `length`
    /// stand in for what it leaves out.
    pub fn parse(text: &str, ty: IntType, length: usize) -> Result<Self, Error> {
        let refuse = |problem: String| Error::Input(format!("the operation {text:?}: {problem}"));
        let number = |what, digits: &str, limit: usize| {
            let number = digits.trim().parse().ok().filter(|number| (1..=limit).contains(number));
            number.ok_or_else(|| refuse(format!("its {what} must be from 1 to the limit of {limit}")))
        };
        let (shape, weight) = text.split_once('=').unwrap_or((text, "1"));
        let mut parts = shape.splitn(3, ':').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let Some(op) = Op::ALL.into_iter().find(|op| op.name().eq_ignore_ascii_case(name)) else {
            return Err(refuse(format!("expected one of {}", Op::ALL.map(Op::name).join(", "))));
        };
        let ty = parts.next().map_or(Ok(ty), str::parse).map_err(|error| refuse(error.to_string()))?;
        if op == Op::Lut && ty.bits() > MAX_TABLE_BITS {
            return Err(refuse(format!("{ty} is past the limit of {MAX_TABLE_BITS} input bits of a table")));
        }
        let length = number("length", parts.next().unwrap_or(&length.to_string()), MAX_LEN)?;
        Ok(Self { op, ty, length, weight: number("weight", weight, MAX_WEIGHT)? })
    }

    /// A `lut` gets a random table.
    pub(crate) fn operation(&self) -> fbs_core::Result<Operation> {
        Ok(match self.op {
            Op::Add => Operation::Add,
            Op::Compare => Operation::Compare,
            Op::Max => Operation::Max,
            Op::Relu => Operation::Relu,
            Op::Sort => Operation::Sort,
            Op::Lut => {
                let entries = (0..1 << self.ty.bits()).map(|_| rand::random_range(self.ty.min()..=self.ty.max()));
                Operation::Lut(Table::new(self.ty, entries.collect())?)
            }
        })
    }

    pub(crate) fn operands(&self) -> usize {
        if matches!(self.op, Op::Add | Op::Compare | Op::Max) { 2 } else { 1 }
    }

    /// One value in eight is an edge of the type, where carries run furthest.
    pub(crate) fn random_operand(&self) -> Vec<i128> {
        let (min, max) = (self.ty.min(), self.ty.max());
        let value = |_| {
            let edge = [min, max, 0, min.max(-1)].get(rand::random_range(0..32)).copied();
            edge.unwrap_or_else(|| rand::random_range(min..=max))
        };
        (0..self.length).map(value).collect()
    }

    /// The right answer. It shares no code with the planner, whose mistakes it is there to find.
    pub(crate) fn expected(&self, table: &[i128], operands: &[&[i128]]) -> Vec<i128> {
        let (min, modulus) = (self.ty.min(), 1 << self.ty.bits());
        let pairs = operands[0].iter().zip(operands[operands.len() - 1]);
        let element = |(&a, &b): (&i128, &i128)| match self.op {
            Op::Add => (a + b - min).rem_euclid(modulus) + min,
            Op::Compare => (a - b).signum(),
            Op::Max => a.max(b),
            Op::Relu => a.max(0),
            Op::Lut => table[a.rem_euclid(modulus) as usize],
            Op::Sort => a,
        };
        let mut values: Vec<_> = pairs.map(element).collect();
        if self.op == Op::Sort {
            values.sort_unstable();
        }
        values
    }
}

impl fmt::Display for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.op.name(), self.ty, self.length)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Add,
    Compare,
    Max,
    Relu,
    Sort,
    Lut,
}

impl Op {
    const ALL: [Self; 6] = [Self::Add, Self::Compare, Self::Max, Self::Relu, Self::Sort, Self::Lut];

    fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Compare => "compare",
            Self::Max => "max",
            Self::Relu => "relu",
            Self::Sort => "sort",
            Self::Lut => "lut",
        }
    }
}

const MAX_WEIGHT: usize = 1000;

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(text: &str) -> Result<JobKind, Error> {
        JobKind::parse(text, "u8".parse().unwrap(), 3)
    }

    #[test]
    fn a_kind_takes_the_defaults_for_what_it_leaves_out() {
        let read = |text| kind(text).map(|kind| format!("{kind}={}", kind.weight)).unwrap();
        assert_eq!(read("add"), "add:u8:3=1");
        assert_eq!(read(" Sort:I16 = 4"), "sort:i16:3=4");
        assert_eq!(read("lut:u4:100"), "lut:u4:100=1");
    }

    #[test]
    fn a_bad_kind_says_what_is_wrong() {
        for (text, words) in [
            ("mul", "one of add"),
            ("add:3", "\"3\""),
            ("add:u8:0", "length"),
            ("add=0", "weight"),
            ("lut:u64", "limit"),
        ] {
            assert!(kind(text).unwrap_err().to_string().contains(words), "{text}");
        }
    }

    #[test]
    fn the_expected_answers_are_those_of_rust() {
        let expected = |text, operands: &[&[i128]]| kind(text).unwrap().expected(&[1, 0, -2, -1], operands);
        let (big, wrapped) = (i128::from(u64::MAX), i128::from(u64::MAX.wrapping_add(5)));
        assert_eq!(expected("add:u64", &[&[big], &[5]]), [wrapped]);
        assert_eq!(expected("add:i8", &[&[127, -128, -3], &[1, -1, 1]]), [-128, 127, -2]);
        assert_eq!(expected("compare:i8", &[&[-5, 0, 5], &[0, 0, 0]]), [-1, 0, 1]);
        assert_eq!(expected("max:i8", &[&[-5, 7], &[-6, 8]]), [-5, 8]);
        assert_eq!(expected("relu:i8", &[&[-5, 7]]), [0, 7]);
        assert_eq!(expected("sort:i8", &[&[3, -1, 2]]), [-1, 2, 3]);
        assert_eq!(expected("lut:i2", &[&[0, 1, -2, -1]]), [1, 0, -2, -1]);
    }
}
