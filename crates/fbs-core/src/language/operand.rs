//! The values of expressions. A clear one has no type until it meets an operand that has.

use std::sync::Arc;

use crate::{Expr, Function, IntType, PlanError, ProgramBuilder, Result, bounds::Bounds};

#[derive(Clone)]
pub(super) enum Operand {
    Typed(Expr),
    /// Exact numbers. Where they come from `~`, they are bit patterns, so that `a & ~1` suits an unsigned `a`.
    Untyped {
        values: Arc<[i128]>,
        is_pattern: bool,
    },
}

impl Operand {
    /// Fails for values that no type could hold.
    pub fn untyped(values: Arc<[i128]>, is_pattern: bool) -> Result<Self> {
        if values.iter().any(|value| value.unsigned_abs() > 1 << 64) {
            return Err(PlanError::HugeConstant.into());
        }
        Ok(Self::Untyped { values, is_pattern })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Typed(expr) => expr.len(),
            Self::Untyped { values, .. } => values.len(),
        }
    }

    /// Its one clear value.
    pub fn number(&self, builder: &ProgramBuilder) -> Option<i128> {
        let values = match self {
            Self::Typed(expr) => builder.values(*expr)?,
            Self::Untyped { values, .. } => values,
        };
        (values.len() == 1).then(|| values[0])
    }

    /// Without a type of its own, it takes `ty`, or else the narrowest.
    pub fn typed(&self, builder: &mut ProgramBuilder, ty: Option<IntType>) -> Result<Expr> {
        let (values, is_pattern) = match self {
            Self::Typed(expr) => return Ok(*expr),
            Self::Untyped { values, is_pattern } => (values, *is_pattern),
        };
        let ty = ty.map_or_else(|| narrowest(std::slice::from_ref(self)), Ok)?;
        let wrapped =
            |&value: &i128| if is_pattern && value < 0 && !value <= ty.max() { ty.wrap(value) } else { value };
        builder.constant(ty, &values.iter().map(wrapped).collect::<Vec<_>>())
    }

    fn ty(&self) -> Option<IntType> {
        match self {
            Self::Typed(expr) => Some(expr.ty()),
            Self::Untyped { .. } => None,
        }
    }

    fn values(&self) -> Option<&[i128]> {
        match self {
            Self::Typed(_) => None,
            Self::Untyped { values, .. } => Some(values),
        }
    }
}

pub(super) fn apply(builder: &mut ProgramBuilder, function: Function, operands: &[Operand]) -> Result<Operand> {
    use Function::*;
    function.check_count(operands.len())?;
    let keeps_type = matches!(function, Add | Sub | Mul | Neg | And | Or | Xor | Not | Shl(_) | Shr(_) | Min | Max)
        || matches!(function, Relu | Abs | Slice { .. } | Concat | Sum | Least | Greatest | Sort | TopK(_));
    if let Some(values) = operands.iter().map(Operand::values).collect::<Option<Vec<_>>>().filter(|_| keeps_type) {
        return exact(builder, function, operands, &values);
    }
    let (others, alike) = operands.split_at(function.first_alike());
    let ty = match (function, alike.iter().find_map(Operand::ty)) {
        (_, Some(ty)) | (Cast(ty), None) => ty,
        (Lut, None) => IntType::sized(false, (operands[0].len().ilog2() / alike.len() as u32).max(1)),
        _ => narrowest(alike)?,
    };
    let other_type = match function {
        Select => Some(IntType::BIT),
        Lut => Some(ty),
        _ => None,
    };
    let types = others.iter().map(|_| other_type).chain(std::iter::repeat(Some(ty)));
    let exprs =
        operands.iter().zip(types).map(|(operand, ty)| operand.typed(builder, ty)).collect::<Result<Vec<_>>>()?;
    builder.apply(function, &exprs).map(Operand::Typed)
}

/// On untyped operands, nothing wraps.
fn exact(
    builder: &mut ProgramBuilder,
    function: Function,
    operands: &[Operand],
    values: &[&[i128]],
) -> Result<Operand> {
    let lens: Vec<usize> = values.iter().map(|values| values.len()).collect();
    let len = function.result_len(&lens)?;
    builder.spend(if matches!(function, Function::Slice { .. }) { len } else { lens.iter().sum() })?;
    let bits = |at: usize| values[at].iter().map(|value| 128 - value.unsigned_abs().leading_zeros()).max().unwrap_or(0);
    let overflows = match function {
        Function::Mul => bits(0) + bits(1) > 126,
        Function::Shl(amount) => bits(0) + amount > 126,
        _ => false,
    };
    if overflows {
        return Err(PlanError::HugeConstant.into());
    }
    let has_pattern = operands.iter().any(|operand| matches!(operand, Operand::Untyped { is_pattern: true, .. }));
    let is_bitwise =
        matches!(function, Function::And | Function::Or | Function::Xor | Function::Concat | Function::Slice { .. });
    let is_pattern = function == Function::Not || has_pattern && is_bitwise;
    Operand::untyped(function.evaluate(IntType::I64, values).into(), is_pattern)
}

fn narrowest(operands: &[Operand]) -> Result<IntType> {
    let bounds = operands.iter().filter_map(Operand::values).map(Bounds::of_values).reduce(Bounds::hull);
    Ok(bounds.and_then(Bounds::narrowest).ok_or(PlanError::HugeConstant)?)
}
