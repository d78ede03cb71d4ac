//! What each function gives on clear values, and on bounds.

use std::cmp::Reverse;

use super::Function::{self, *};
use crate::{IntType, bounds::Bounds};

impl Function {
    /// The result modulo 2^128, for checked operands the last of which has the type `ty`.
    pub(crate) fn evaluate(self, ty: IntType, operands: &[&[i128]]) -> Vec<i128> {
        let first = operands[0];
        let each = |function: &dyn Fn([i128; 3]) -> i128| -> Vec<i128> {
            let operands = &operands[usize::from(self == Lut)..];
            let element =
                |at: usize| [0, 1, 2].map(|which| operands.get(which).map_or(0, |values| values[at % values.len()]));
            (0..operands.iter().map(|values| values.len()).max().unwrap_or(0)).map(element).map(function).collect()
        };
        let ranked = |is_descending: bool| {
            let mut order: Vec<usize> = (0..first.len()).collect();
            if is_descending {
                order.sort_by_key(|&at| Reverse(first[at]))
            } else {
                order.sort_by_key(|&at| first[at])
            }
            order.into_iter()
        };
        match self {
            Add => each(&|[a, b, _]| a + b),
            Sub => each(&|[a, b, _]| a - b),
            Mul => each(&|[a, b, _]| a.wrapping_mul(b)),
            Neg => each(&|[a, ..]| -a),
            Less => each(&|[a, b, _]| (a < b).into()),
            LessEqual => each(&|[a, b, _]| (a <= b).into()),
            Greater => each(&|[a, b, _]| (a > b).into()),
            GreaterEqual => each(&|[a, b, _]| (a >= b).into()),
            Equal => each(&|[a, b, _]| (a == b).into()),
            NotEqual => each(&|[a, b, _]| (a != b).into()),
            And => each(&|[a, b, _]| a & b),
            Or => each(&|[a, b, _]| a | b),
            Xor => each(&|[a, b, _]| a ^ b),
            Not => each(&|[a, ..]| !a),
            Shl(amount) => each(&|[a, ..]| a << amount),
            Shr(amount) => each(&|[a, ..]| a >> amount),
            Min => each(&|[a, b, _]| a.min(b)),
            Max => each(&|[a, b, _]| a.max(b)),
            Relu => each(&|[a, ..]| a.max(0)),
            Abs => each(&|[a, ..]| a.abs()),
            Compare => each(&|[a, b, _]| a.cmp(&b) as i128),
            Select => each(&|[condition, a, b]| if condition == 1 { a } else { b }),
            Lut => each(&|[a, b, _]| first[(ty.pattern(a) | ty.pattern(b) << ty.bits()) as usize]),
            Cast(_) => first.to_vec(),
            Slice { start, end } => first[start..end].to_vec(),
            Concat => operands.concat(),
            Sum => vec![first.iter().sum()],
            Dot => vec![Mul.evaluate(ty, operands).into_iter().fold(0, i128::wrapping_add)],
            Least | Greatest => ranked(self == Greatest).take(1).map(|at| first[at]).collect(),
            ArgMin | ArgMax => ranked(self == ArgMax).take(1).map(|at| at as i128).collect(),
            Sort | SortBy => ranked(false).map(|at| operands[operands.len() - 1][at]).collect(),
            TopK(count) => ranked(true).take(count).map(|at| first[at]).collect(),
        }
    }

    /// Bounds on the result before it wraps, for operands of up to `len` elements the last of which has
    /// the type `ty`. `None` past 128 bits.
    pub(crate) fn bounds(self, ty: IntType, len: usize, operands: &[Bounds]) -> Option<Bounds> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let between = |low: i128, high: i128| Bounds { low, high };
        let negated = |bounds: Bounds| between(-bounds.high, -bounds.low);
        let verdict = |surely: bool, possibly: bool| between(surely.into(), possibly.into());
        let (are_same, overlap) = (a == b && a.low == a.high, a.low <= b.high && b.low <= a.high);
        Some(match self {
            Add => a.plus(b)?,
            Sub => a.plus(negated(b))?,
            Mul => a.times(b)?,
            Neg => negated(a),
            Less => verdict(a.high < b.low, a.low < b.high),
            LessEqual => verdict(a.high <= b.low, a.low <= b.high),
            Greater => verdict(a.low > b.high, a.high > b.low),
            GreaterEqual => verdict(a.low >= b.high, a.high >= b.low),
            Equal => verdict(are_same, overlap),
            NotEqual => verdict(!overlap, !are_same),
            And if a.low >= 0 || b.low >= 0 => {
                between(0, [a, b].iter().filter(|operand| operand.low >= 0).map(|operand| operand.high).min()?)
            }
            And | Or | Xor => Bounds::of(a.hull(b).narrowest()?),
            Not => negated(a).plus(Bounds::only(ty.min() + ty.max()))?,
            Shl(amount) => a.times(Bounds::only(1 << amount))?,
            Shr(amount) => between(a.low >> amount, a.high >> amount),
            Min => between(a.low.min(b.low), a.high.min(b.high)),
            Max => between(a.low.max(b.low), a.high.max(b.high)),
            Relu => between(a.low.max(0), a.high.max(0)),
            Abs => between(a.low.max(-a.high).max(0), a.high.max(-a.low)),
            Compare => between((a.low - b.high).signum(), (a.high - b.low).signum()),
            Select => a.single().map_or(operands[1].hull(b), |condition| operands[2 - condition as usize]),
            Concat => operands.iter().copied().reduce(Bounds::hull)?,
            Sum => a.times(Bounds::only(len as i128))?,
            Dot => a.times(b)?.times(Bounds::only(len as i128))?,
            ArgMin | ArgMax => between(0, len as i128 - 1),
            SortBy => b,
            Lut | Cast(_) | Slice { .. } | Least | Greatest | Sort | TopK(_) => a,
        })
    }
}
