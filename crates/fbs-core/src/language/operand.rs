//! The values of expressions. One that is made of plain numbers has no type until it meets an operand that has.

use std::sync::Arc;

use crate::{Expr, Function, IntType, PlanError, ProgramBuilder, Result, bounds::Bounds};

#[derive(Clone)]
pub(super) enum Operand {
    Typed(Expr),
    /// Made of untyped numbers, as by `select(c, 100, 0)`. It is held as an `i64` that never wraps,
    /// which costs no more than its bounds need.
    Open(Expr),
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
            Self::Typed(expr) | Self::Open(expr) => expr.len(),
            Self::Untyped { values, .. } => values.len(),
        }
    }

    /// Its one clear value.
    pub fn number(&self, builder: &ProgramBuilder) -> Option<i128> {
        let values = match self {
            Self::Typed(expr) | Self::Open(expr) => builder.values(*expr)?,
            Self::Untyped { values, .. } => values,
        };
        (values.len() == 1).then(|| values[0])
    }

    /// Without a type of its own, it takes `ty`, or else the narrowest.
    pub fn typed(&self, builder: &mut ProgramBuilder, ty: Option<IntType>) -> Result<Expr> {
        let ty = self.ty().or(ty).map_or_else(|| narrowest(self.bounds(builder)), Ok)?;
        let (values, is_pattern) = match self {
            Self::Typed(expr) => return Ok(*expr),
            Self::Open(expr) => {
                let Bounds { low, high } = builder.bounds(*expr);
                [low, high].into_iter().try_for_each(|value| check_fit(ty, value))?;
                return builder.apply(Function::Cast(ty), &[*expr]);
            }
            Self::Untyped { values, is_pattern } => (values, *is_pattern),
        };
        let wrapped =
            |&value: &i128| if is_pattern && value < 0 && !value <= ty.max() { ty.wrap(value) } else { value };
        let values: Vec<i128> = values.iter().map(wrapped).collect();
        values.iter().try_for_each(|&value| check_fit(ty, value))?;
        builder.constant(ty, &values)
    }

    fn bounds(&self, builder: &ProgramBuilder) -> Bounds {
        match self {
            Self::Typed(expr) | Self::Open(expr) => builder.bounds(*expr),
            Self::Untyped { values, .. } => Bounds::of_values(values),
        }
    }

    fn ty(&self) -> Option<IntType> {
        match self {
            Self::Typed(expr) => Some(expr.ty()),
            Self::Open(_) | Self::Untyped { .. } => None,
        }
    }

    fn values(&self) -> Option<&[i128]> {
        match self {
            Self::Typed(_) | Self::Open(_) => None,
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
    let given = alike.iter().find_map(Operand::ty);
    let ty = match (function, given, &alike[0]) {
        (_, Some(ty), _) => ty,
        (Cast(ty), _, Operand::Untyped { values, is_pattern: false }) => {
            values.iter().try_for_each(|&value| ty.check(value)).map(|()| ty)?
        }
        (Cast(ty), _, Operand::Untyped { .. }) => ty,
        (Lut, ..) => IntType::sized(false, (operands[0].len().ilog2() / alike.len() as u32).max(1)),
        _ => {
            let all = alike.iter().map(|operand| operand.bounds(builder)).fold(Bounds::only(0), Bounds::hull);
            if all.fits(IntType::I64) { IntType::I64 } else { narrowest(all)? }
        }
    };
    let other_type = match function {
        Select => Some(IntType::BIT),
        Lut => Some(ty),
        _ => None,
    };
    let types = others.iter().map(|_| other_type).chain(std::iter::repeat(Some(ty)));
    let exprs =
        operands.iter().zip(types).map(|(operand, ty)| operand.typed(builder, ty)).collect::<Result<Vec<_>>>()?;
    let result = builder.apply(function, &exprs)?;
    let is_open = given.is_none() && ty == IntType::I64 && (keeps_type || matches!(function, Select | SortBy | Dot));
    match is_open {
        true if builder.bounds(result) == Bounds::of(ty) => Err(PlanError::HugeConstant.into()),
        true => Ok(Operand::Open(result)),
        false => Ok(Operand::Typed(result)),
    }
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
    let is_pattern = function == Function::Not || has_pattern && (is_bitwise || matches!(function, Function::Shl(_)));
    Operand::untyped(function.evaluate(IntType::I64, values).into(), is_pattern)
}

fn narrowest(bounds: Bounds) -> Result<IntType> {
    Ok(bounds.narrowest().ok_or(PlanError::HugeConstant)?)
}

fn check_fit(ty: IntType, value: i128) -> Result<()> {
    ty.check(value).map_err(|_| PlanError::ConstantType { value, ty }.into())
}
