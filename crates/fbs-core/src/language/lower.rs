//! From a tree to calls of a builder: names, functions and indexes.

use std::collections::HashMap;

use super::{
    Fault,
    grammar::{Kind, Link, Script, Tree, is_name},
    operand::{Operand, apply},
};
use crate::{Expr, Function, IntType, MAX_LEN, PlanError, Program, ProgramBuilder, Result, Shape, error::quotable};

pub(super) struct Lowering {
    builder: ProgramBuilder,
    names: HashMap<String, Operand>,
}

impl Lowering {
    pub fn new(inputs: &[(&str, IntType, usize)], constants: &[(&str, Option<IntType>, &[i128])]) -> Result<Self> {
        let mut lowering = Self { builder: ProgramBuilder::new(), names: HashMap::new() };
        for &(name, ty, len) in inputs {
            let input = lowering.builder.input(ty, len)?;
            lowering.declare(name, Operand::Typed(input))?;
        }
        for &(name, ty, values) in constants {
            Shape::new(IntType::I64, values.len(), f64::MIN_POSITIVE)?;
            let constant = match ty {
                Some(ty) => Operand::Typed(lowering.builder.constant(ty, values)?),
                None => Operand::untyped(values.into(), false)?,
            };
            lowering.declare(name, constant)?;
        }
        Ok(lowering)
    }

    /// Gives the outputs. A later assignment to a name replaces its value, like Rust's `let`.
    pub fn script(&mut self, script: &Script) -> Result<Vec<Expr>, Fault> {
        for (name, tree) in &script.assignments {
            let value = self.value(tree)?;
            self.names.insert(name.to_string(), value);
        }
        let output =
            |tree: &Tree| self.value(tree)?.typed(&mut self.builder, None).map_err(|cause| Fault::new(tree.at, cause));
        script.outputs.iter().map(output).collect()
    }

    pub fn finish(self, outputs: &[Expr]) -> Result<Program> {
        self.builder.finish(outputs)
    }

    fn declare(&mut self, name: &str, value: Operand) -> Result<()> {
        if !is_name(name) {
            return Err(PlanError::BadName(quotable(name)).into());
        }
        match self.names.insert(name.into(), value) {
            Some(_) => Err(PlanError::NameTwice(quotable(name)).into()),
            None => Ok(()),
        }
    }

    fn value(&mut self, tree: &Tree) -> Result<Operand, Fault> {
        let value = match &tree.kind {
            Kind::Number(digits) => number(digits).and_then(|value| Operand::untyped([value].into(), false)),
            Kind::Name(name) => self.names.get(*name).cloned().ok_or_else(|| self.unknown_name(name).into()),
            Kind::List(elements) => {
                let elements = self.values(elements)?;
                apply(&mut self.builder, Function::Concat, &elements)
            }
            Kind::Call(name, operands) if name.eq_ignore_ascii_case("top_k") && operands.len() == 2 => {
                let (vector, count) = (self.value(&operands[0])?, self.count(&operands[1], "the count of a top_k")?);
                apply(&mut self.builder, Function::TopK(count), &[vector])
            }
            Kind::Call(name, operands) => {
                let function = function(name, operands.len()).map_err(|cause| Fault::new(tree.at, cause))?;
                let operands = self.values(operands)?;
                apply(&mut self.builder, function, &operands)
            }
            Kind::Chain(first, links) => {
                let first = self.value(first)?;
                return links.iter().try_fold(first, |value, (at, link)| self.link(value, *at, link));
            }
        };
        value.map_err(|cause| Fault::new(tree.at, cause))
    }

    fn values(&mut self, trees: &[Tree]) -> Result<Vec<Operand>, Fault> {
        trees.iter().map(|tree| self.value(tree)).collect()
    }

    fn link(&mut self, value: Operand, at: usize, link: &Link) -> Result<Operand, Fault> {
        let (len, mut operands) = (value.len(), vec![value]);
        let function = match link {
            Link::Unary(function) => *function,
            Link::Binary(shift @ (Function::Shl(_) | Function::Shr(_)), tree) => {
                let amount = self.number(tree, "the amount of a shift")?;
                let ty = if let Operand::Typed(expr) = &operands[0] { expr.ty() } else { IntType::I64 };
                if !(0..ty.bits().into()).contains(&amount) {
                    return Err(Fault::new(tree.at, PlanError::Shift { amount, ty }));
                }
                if *shift == Function::Shl(0) { Function::Shl(amount as u32) } else { Function::Shr(amount as u32) }
            }
            Link::Binary(function, tree) => {
                operands.push(self.value(tree)?);
                *function
            }
            Link::Index(tree) => match self.number(tree, "an index")? {
                index if (0..len as i128).contains(&index) => {
                    Function::Slice { start: index as usize, end: index as usize + 1 }
                }
                index => return Err(Fault::new(at, PlanError::Index { index, len })),
            },
            Link::Slice(start, end) => {
                let mut bound = |tree: &Option<Tree>, or| {
                    tree.as_ref().map_or(Ok(or), |tree| self.count(tree, "each end of a slice"))
                };
                Function::Slice { start: bound(start, 0)?, end: bound(end, len)? }
            }
        };
        apply(&mut self.builder, function, &operands).map_err(|cause| Fault::new(at, cause))
    }

    fn number(&mut self, tree: &Tree, what: &'static str) -> Result<i128, Fault> {
        self.value(tree)?.number(&self.builder).ok_or(Fault::new(tree.at, PlanError::NotCount(what)))
    }

    fn count(&mut self, tree: &Tree, what: &'static str) -> Result<usize, Fault> {
        match self.number(tree, what)? {
            ..0 => Err(Fault::new(tree.at, PlanError::NotCount(what))),
            count => Ok(usize::try_from(count).unwrap_or(MAX_LEN + 1)),
        }
    }

    fn unknown_name(&self, name: &str) -> PlanError {
        let mut known: Vec<String> = self.names.keys().map(|name| quotable(name)).collect();
        known.sort_unstable();
        let expected = match known.len() {
            1..=12 => format!("one of {}", known.join(", ")),
            _ => "an input, a constant or a name that was assigned above".into(),
        };
        PlanError::Unknown { what: "name", name: quotable(name), expected }
    }
}

fn number(text: &str) -> Result<i128> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (&digits[..], 10),
    };
    i128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => PlanError::HugeConstant.into(),
        _ => {
            let expected = "a whole number, such as 1_000, 0xff or 0b101".into();
            PlanError::Syntax { found: format!("{:?}", quotable(text)), expected }.into()
        }
    })
}

fn function(name: &str, operands: usize) -> Result<Function> {
    use Function::*;
    const NAMED: [Function; 14] =
        [Min, Max, Relu, Abs, Compare, Select, Lut, Sum, Dot, ArgMin, ArgMax, Sort, SortBy, TopK(0)];
    let miscounted = |operation, expected| Err(PlanError::OperandCount { operation, expected, found: operands }.into());
    match (NAMED.into_iter().find(|function| function.name().eq_ignore_ascii_case(name)), operands) {
        (Some(Min), 1) => Ok(Least),
        (Some(Max), 1) => Ok(Greatest),
        (Some(function @ (Min | Max)), 3..) => miscounted(function.name(), "one or two operands"),
        (Some(TopK(_)), _) => miscounted("top_k", "a vector and a count"),
        (Some(function), _) => Ok(function),
        (None, _) => name.parse().map(Cast).map_err(|_| {
            let expected = format!("{}, or a type such as u16", NAMED.map(Function::name).join(", "));
            PlanError::Unknown { what: "function", name: quotable(name), expected }.into()
        }),
    }
}
