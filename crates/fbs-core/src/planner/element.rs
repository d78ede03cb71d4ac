//! One element of each step of a fused stage, added to its circuit.

use std::collections::HashMap;

use super::{
    Draft, Item, Op,
    recipes::{Pick, pair},
};
use crate::{
    Function, IntType, Method, Result, StepCost,
    bounds::Bounds,
    circuit::{Linear, NodeId},
    methods::{self, Choice, Number, Sum, bitwise},
    params::Family,
};

/// What the circuit has of each item.
pub(super) struct Element<'a> {
    pub items: &'a [Item],
    /// For steps without a table, and with one.
    pub methods: [Method; 2],
    pub numbers: HashMap<usize, Number>,
    pub tables: HashMap<usize, NodeId>,
    /// Sums that wait for their one reader, and the terms of each total.
    pub sums: HashMap<usize, Pending>,
}

/// A value that equals a sum modulo `2^bits`.
pub(super) struct Pending {
    pub sum: Sum,
    pub bits: u32,
    pub bounds: Bounds,
}

impl Element<'_> {
    pub fn compute(&mut self, draft: &mut Draft, id: usize) -> Result<()> {
        let item = &self.items[id];
        let number = match item.op {
            Op::Store { most, .. } => {
                draft.begin(StepCost::COPY, self.methods[1]);
                let number = self.numbers[&item.operands[0]].in_type(&mut draft.builder, item.ty);
                number.cleaned(&mut draft.builder, most)
            }
            Op::Apply(function) => {
                draft.begin(function.name(), self.methods[usize::from(function == Function::Lut)]);
                let Some(number) = self.apply(draft, id, function)? else { return Ok(()) };
                number
            }
            Op::Input(_) | Op::Constant(_) => unreachable!("a view is in no fused stage"),
        };
        self.numbers.insert(id, number);
        Ok(())
    }

    /// `None` for a sum that waits.
    fn apply(&mut self, draft: &mut Draft, id: usize, function: Function) -> Result<Option<Number>> {
        let item = &self.items[id];
        let within = self.items[item.operands[item.operands.len() - 1]].ty;
        let exact = match self.sums.get(&id) {
            Some(total) => total.sum.bounds(),
            None => function.bounds(within, 1, &item.operands.iter().map(|&at| self.bounds(at)).collect::<Vec<_>>()),
        };
        let bounds = Bounds::wrapped(exact, item.ty).meet(item.bounds);
        let has_digits = !matches!(draft.builder.noise().family, Family::Sorted(_));
        if let Some(value) = bounds.single().filter(|_| has_digits) {
            return Ok(Some(Number::constant(value, item.ty)));
        }
        if let Some(mut pending) = self.sum(draft, id, function, bounds) {
            if !exact.is_some_and(|exact| exact.fits(item.ty)) {
                pending.bits = pending.bits.min(item.ty.bits());
            }
            if !self.may_wait(item) || pending.sum.digit_count() > MAX_WAITING_DIGITS {
                return Ok(Some(draft.settle(pending.sum, item.ty, bounds)));
            }
            self.sums.insert(id, pending);
            return Ok(None);
        }

        let mut ids = item.operands[usize::from(function == Function::Lut)..].to_vec();
        if matches!(function, Function::Min | Function::Max) && self.is_tested_as_less(ids[1], ids[0]) {
            ids.reverse();
        }
        let mut operands: Vec<Number> = ids.iter().map(|&operand| self.number(draft, operand)).collect();
        let is_output = |&reader: &usize| matches!(self.items[reader].op, Op::Store { is_plain_output: true, .. });
        let is_last = item.readers.iter().all(is_output);
        let step = Step { function, ty: item.ty, within, bounds, is_last };
        let number = match (function, &self.items[item.operands[0]].op) {
            (Function::Lut, Op::Constant(entries)) => {
                draft.lookup(&mut operands, within, entries, item.ty).ok_or_else(|| unreadable_table(draft.method))?
            }
            (Function::Lut, _) => {
                draft.encrypted_lookup(&mut operands, within, self.tables[&item.operands[0]], item.ty)
            }
            _ => step.build(draft, &mut operands),
        };
        // Later readers get any refresh.
        self.numbers.extend(ids.iter().copied().zip(operands));
        // An output would only have to be widened again.
        let is_kept = !has_digits || is_last && bounds.low < 0;
        Ok(Some(if is_kept { Number { bounds, ..number } } else { number.narrowed(bounds) }))
    }

    /// The step as a sum, if it is one.
    fn sum(&mut self, draft: &mut Draft, id: usize, function: Function, bounds: Bounds) -> Option<Pending> {
        let Item { operands, ty, .. } = &self.items[id];
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let mut total = Pending { sum: Sum::default(), bits: i128::BITS, bounds };
        let terms = match function {
            Function::Sum | Function::Dot => return self.sums.remove(&id).map(|total| Pending { bounds, ..total }),
            Function::Add => vec![(a, 1), (b, 1)],
            Function::Sub => vec![(a, 1), (b, -1)],
            Function::Neg => vec![(a, -1)],
            Function::Cast(_) => vec![(a, 1)],
            Function::Shl(amount) => vec![(a, 1 << amount)],
            Function::Not => {
                total.sum.add_constant(ty.min() + ty.max());
                vec![(a, -1)]
            }
            Function::Mul => match [a, b].map(|operand| self.bounds(operand).single()) {
                [_, Some(factor)] => vec![(a, factor)],
                [Some(factor), _] => vec![(b, factor)],
                _ => {
                    let [a, b] = [a, b].map(|operand| self.number(draft, operand));
                    let is_masked =
                        |mask: &Number, other: &Number| mask.bounds == Bounds::BIT && other.digits.len() > 1;
                    if is_masked(&a, &b) || is_masked(&b, &a) {
                        return None;
                    }
                    let sum = methods::product(&mut draft.builder, [&a, &b], ty.bits());
                    return Some(Pending { sum, bits: ty.bits(), bounds });
                }
            },
            _ => return None,
        };
        for (operand, weight) in terms {
            if self.sums.get(&operand).is_some_and(|pending| pending.bits >= ty.bits()) {
                let pending = self.sums.remove(&operand)?;
                total.sum.absorb(pending.sum, weight);
                total.bits = total.bits.min(pending.bits);
            } else {
                total.sum.add(self.number(draft, operand), weight);
            }
        }
        Some(total)
    }

    /// Whether a step finds out `a < b`, which a minimum or maximum can then share.
    fn is_tested_as_less(&self, a: usize, b: usize) -> bool {
        let tests = |reader: &Item| match reader.function() {
            Some(Function::Less | Function::GreaterEqual) => reader.operands == [a, b],
            Some(Function::Greater | Function::LessEqual) => reader.operands == [b, a],
            _ => false,
        };
        self.items[a].readers.iter().any(|&reader| tests(&self.items[reader]))
    }

    fn may_wait(&self, item: &Item) -> bool {
        use Function::{Add, Cast, Mul, Neg, Not, Shl, Sub};
        let [reader] = item.readers[..] else { return false };
        let reader = &self.items[reader];
        reader.is_fused_with(item) && matches!(reader.function(), Some(Add | Sub | Neg | Not | Shl(_) | Cast(_) | Mul))
    }

    fn number(&mut self, draft: &mut Draft, id: usize) -> Number {
        if let Some(Pending { sum, bounds, .. }) = self.sums.remove(&id) {
            self.numbers.insert(id, draft.settle(sum, self.items[id].ty, bounds));
        }
        self.numbers[&id].clone()
    }

    fn bounds(&self, id: usize) -> Bounds {
        let known =
            self.sums.get(&id).map(|pending| pending.bounds).or(self.numbers.get(&id).map(|number| number.bounds));
        known.unwrap_or(self.items[id].bounds)
    }
}

/// A step that is neither a sum nor a table, with a result that is not constant.
struct Step {
    function: Function,
    ty: IntType,
    /// The type of its last operand.
    within: IntType,
    bounds: Bounds,
    is_last: bool,
}

impl Step {
    fn build(&self, draft: &mut Draft, operands: &mut [Number]) -> Number {
        use Function::*;
        let Self { function, ty, within, bounds, is_last } = *self;
        let inverted = |bit: Number| Number::bit(Linear::digit(1) - &bit.digits[0]);
        let select = |builder: &mut _, bit: &Linear, if_0: &Number, if_1: &Number| {
            methods::choose(builder, bit, &[Choice { if_0, if_1, within, bounds }], is_last).swap_remove(0)
        };
        let both = |builder: &mut _, operands: &[Number]| pair(builder, [&operands[0], &operands[1]], within);
        match function {
            Less | Greater => draft.less(operands, usize::from(function == Greater), within),
            GreaterEqual | LessEqual => inverted(draft.less(operands, usize::from(function == LessEqual), within)),
            Equal | NotEqual => draft.plain(operands, |builder, operands| {
                let pair = both(builder, operands);
                let is_equal = Number::bit(methods::equal(builder, pair));
                if function == Equal { is_equal } else { inverted(is_equal) }
            }),
            And | Or | Xor => draft.plain(operands, |builder, operands| {
                let pair = both(builder, operands);
                bitwise::combine(builder, pair, |a, b| {
                    if function == And {
                        a & b
                    } else if function == Or {
                        a | b
                    } else {
                        a ^ b
                    }
                })
            }),
            Shr(amount) => {
                draft.plain(operands, |builder, operands| bitwise::shift_right(builder, &operands[0], amount))
            }
            Min | Max => {
                let if_less = usize::from(function == Max);
                draft
                    .comparator(
                        operands,
                        1,
                        within,
                        &[Pick { otherwise: 1 - if_less, if_less, within, bounds }],
                        is_last,
                    )
                    .swap_remove(0)
            }
            Relu | Abs if operands[0].bounds.low >= 0 => operands[0].clone(),
            Relu => draft.relu(operands, within, bounds, is_last),
            Abs => draft.plain(operands, |builder, operands| {
                let negated = methods::Sum::of([(operands[0].clone(), -1)]);
                let negated_bounds = Bounds::wrapped(negated.bounds(), ty);
                let (negated, sign) = (negated.settle(builder, ty, negated_bounds), operands[0].sign(builder));
                select(builder, &sign, &operands[0], &negated)
            }),
            Compare => draft.compare(operands, within),
            Select => draft.plain(operands, |builder, operands| {
                select(builder, &operands[0].digits[0], &operands[2], &operands[1])
            }),
            Mul => draft.plain(operands, |builder, operands| {
                let mask = usize::from(operands[0].bounds != Bounds::BIT);
                select(builder, &operands[mask].digits[0], &Number::constant(0, ty), &operands[1 - mask])
            }),
            _ => unreachable!("{function:?} is a sum, a table or in another stage"),
        }
    }
}

fn unreadable_table(method: Method) -> crate::Error {
    let reason = match method {
        Method::Chaining => "the table has no carry-like structure",
        _ => "its repeated sub-tables would be past the limit of memory",
    };
    method.refusal(Function::Lut, reason, Method::TreeMv)
}

/// A longer sum is settled, which bounds the work of one step.
const MAX_WAITING_DIGITS: usize = 2048;
