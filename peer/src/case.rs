//! What is timed, and the right answers.

use rand::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    /// A table from four bits to two: one key switch and one fast rotation.
    Bootstrap,
    /// Three-way on our side, and the cheaper `lt` on the peer's.
    Compare,
    Add,
    Max,
    Relu,
    Table,
    Sort,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub operation: Operation,
    pub bits: u32,
    pub len: usize,
    pub threads: usize,
}

impl Case {
    pub fn all() -> Vec<Self> {
        use Operation::*;
        let case = |threads, len| move |(operation, bits)| Self { operation, bits, len, threads };
        let wide = [(Compare, 32), (Add, 32), (Max, 32), (Relu, 32)];
        let mut cases = vec![case(1, 1)((Bootstrap, 4)), case(1, 32)((Bootstrap, 4))];
        cases.extend(wide.map(case(1, 1)));
        cases.extend(wide.map(case(1, 16)));
        cases.extend([case(1, 16)((Sort, 8)), case(1, 1)((Table, 8))]);
        cases.extend(wide.map(case(2, 1)));
        cases
    }

    /// The cases that are timed on one worker and on two.
    pub fn scaling() -> Vec<Self> {
        let case = |(operation, bits, len)| Self { operation, bits, len, threads: 2 };
        [(Operation::Sort, 8, 16), (Operation::Sort, 16, 64), (Operation::Add, 32, 16)].map(case).into()
    }

    pub fn name(&self) -> String {
        let operation = if self.operation == Operation::Bootstrap { "bootstrap" } else { self.command() };
        format!("{operation}, {} × `{}`", self.len, self.ty())
    }

    pub fn command(&self) -> &'static str {
        match self.operation {
            Operation::Bootstrap | Operation::Table => "lut",
            Operation::Compare => "compare",
            Operation::Add => "add",
            Operation::Max => "max",
            Operation::Relu => "relu",
            Operation::Sort => "sort",
        }
    }

    pub fn ty(&self) -> String {
        format!("{}{}", if self.operation == Operation::Relu { 'i' } else { 'u' }, self.bits)
    }

    pub fn out_bits(&self) -> u32 {
        if self.operation == Operation::Bootstrap { 2 } else { self.bits }
    }

    pub fn draw(&self) -> Inputs {
        let (rng, count) = (&mut rand::rng(), 1i64 << self.bits);
        let least = if self.operation == Operation::Relu { -count / 2 } else { 0 };
        let mut values = |len, from, count| (0..len).map(|_| from + rng.random_range(0..count)).collect::<Vec<i64>>();
        let is_binary = matches!(self.operation, Operation::Compare | Operation::Add | Operation::Max);
        Inputs {
            operands: (0..1 + usize::from(is_binary)).map(|_| values(self.len, least, count)).collect(),
            table: (self.command() == "lut").then(|| values(count as usize, 0, 1 << self.out_bits())),
        }
    }

    pub fn expected(&self, inputs: &Inputs) -> Vec<i64> {
        let pairs = inputs.operands[0].iter().zip(&inputs.operands[inputs.operands.len() - 1]);
        let value = |(&a, &b): (&i64, &i64)| match self.operation {
            Operation::Compare => a.cmp(&b) as i64,
            Operation::Add => (a + b) % (1 << self.bits),
            Operation::Max => a.max(b),
            Operation::Relu => a.max(0),
            _ => inputs.table.as_ref().map_or(a, |table| table[a as usize]),
        };
        let mut values: Vec<i64> = pairs.map(value).collect();
        if self.operation == Operation::Sort {
            values.sort();
        }
        values
    }
}

pub struct Inputs {
    pub operands: Vec<Vec<i64>>,
    pub table: Option<Vec<i64>>,
}

/// One run whose answer was right.
#[derive(Clone, Copy)]
pub struct Run {
    pub ms: f64,
    pub rotations: u64,
}
