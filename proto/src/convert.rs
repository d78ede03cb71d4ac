//! Messages to checked types, and back.

use fbs_core::{Ciphertext, IntType, KeyId, Method, Operation, Params, Program, Shape, StepCost, Table};

use crate::v1;

/// Why a message does not describe a valid value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// A required field is absent, or an enum has its zero value.
    #[error("the field `{0}` is required and is not set")]
    Unset(&'static str),
    /// An enum has a number that this release does not know.
    #[error("the field `{field}` has the unknown enum value {number}")]
    UnknownEnum {
        /// The field's name.
        field: &'static str,
        /// The number that came.
        number: i32,
    },
    /// An operation other than `lut` came with a table.
    #[error("`{0}` takes no table")]
    UnexpectedTable(&'static str),
    /// A lookup in an encrypted table came with a clear one too.
    #[error("an encrypted table is the last input, and the field `table` must not be set")]
    TwoTables,
    /// A table has both signed and unsigned entries.
    #[error("a table has either `unsigned_entries` or `signed_entries`, and this one has both")]
    TwoEntryLists,
    /// The fields are there, and their values are not valid.
    #[error(transparent)]
    Invalid(#[from] fbs_core::Error),
}

impl v1::KeyRef {
    /// Names the evaluation key of `id` in the set `params`.
    pub fn new(id: KeyId, params: &Params) -> Self {
        Self { id: id.as_bytes().to_vec().into(), params: params.name().to_owned() }
    }

    /// Checks the id and finds the parameter set.
    pub fn parse(&self) -> Result<(KeyId, &'static Params), DecodeError> {
        Ok((KeyId::try_from(&self.id[..])?, Params::by_name(&self.params)?))
    }
}

impl From<IntType> for v1::IntType {
    fn from(ty: IntType) -> Self {
        Self { signed: ty.is_signed(), bits: ty.bits() }
    }
}

impl TryFrom<v1::IntType> for IntType {
    type Error = DecodeError;

    fn try_from(ty: v1::IntType) -> Result<Self, DecodeError> {
        Ok(Self::new(ty.signed, ty.bits)?)
    }
}

impl From<&Ciphertext> for v1::Input {
    fn from(vector: &Ciphertext) -> Self {
        let shape = vector.shape();
        let sizes = vector.chunks().iter().map(|chunk| chunk.as_bytes().len() as u64);
        Self {
            r#type: Some(shape.ty().into()),
            length: shape.len() as u64,
            variance: shape.variance(),
            size_bytes: sizes.sum(),
        }
    }
}

impl TryFrom<&v1::Input> for Shape {
    type Error = DecodeError;

    fn try_from(input: &v1::Input) -> Result<Self, DecodeError> {
        let ty = input.r#type.ok_or(DecodeError::Unset("type"))?.try_into()?;
        let len = usize::try_from(input.length).unwrap_or(usize::MAX);
        Ok(Self::new(ty, len, input.variance)?)
    }
}

impl From<&Program> for v1::Program {
    fn from(program: &Program) -> Self {
        let (operation, table) = match program.operation() {
            Operation::Compare => (v1::Operation::Compare, None),
            Operation::Relu => (v1::Operation::Relu, None),
            Operation::Max => (v1::Operation::Max, None),
            Operation::Add => (v1::Operation::Add, None),
            Operation::Sort => (v1::Operation::Sort, None),
            Operation::Lut(table) => (v1::Operation::Lut, Some(table.into())),
            Operation::EncryptedLut => (v1::Operation::EncryptedLut, None),
            // An operation that the API lacks goes out unset, which every server refuses.
            _ => (v1::Operation::Unspecified, None),
        };
        let step = v1::Step { operation: operation.into(), method: v1::Method::from(program.method()).into(), table };
        Self { kind: Some(v1::program::Kind::Step(step)) }
    }
}

impl TryFrom<v1::Program> for Program {
    type Error = DecodeError;

    fn try_from(program: v1::Program) -> Result<Self, DecodeError> {
        let v1::program::Kind::Step(mut step) = program.kind.ok_or(DecodeError::Unset("program.kind"))?;
        let operation = match known_enum("operation", step.operation)? {
            v1::Operation::Unspecified => return Err(DecodeError::Unset("operation")),
            v1::Operation::Compare => Operation::Compare,
            v1::Operation::Relu => Operation::Relu,
            v1::Operation::Max => Operation::Max,
            v1::Operation::Add => Operation::Add,
            v1::Operation::Sort => Operation::Sort,
            v1::Operation::EncryptedLut if step.table.is_some() => return Err(DecodeError::TwoTables),
            v1::Operation::EncryptedLut => Operation::EncryptedLut,
            v1::Operation::Lut => {
                let table = step.table.take().ok_or(DecodeError::Unset("table"))?;
                Operation::Lut(table.try_into()?)
            }
        };
        if step.table.is_some() {
            return Err(DecodeError::UnexpectedTable(operation.name()));
        }
        let method: v1::Method = known_enum("method", step.method)?;
        Ok(Self::step(operation, method.try_into()?))
    }
}

impl From<Method> for v1::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Auto => Self::Auto,
            Method::Chaining => Self::Chaining,
            Method::Tree => Self::Tree,
            Method::TreeMv => Self::TreeMv,
            Method::Sorted => Self::Sorted,
            Method::Circuit => Self::Circuit,
            // A method that the API lacks goes out unset, which every server refuses.
            _ => Self::Unspecified,
        }
    }
}

impl TryFrom<v1::Method> for Method {
    type Error = DecodeError;

    fn try_from(method: v1::Method) -> Result<Self, DecodeError> {
        match method {
            v1::Method::Unspecified => Err(DecodeError::Unset("method")),
            v1::Method::Auto => Ok(Self::Auto),
            v1::Method::Chaining => Ok(Self::Chaining),
            v1::Method::Tree => Ok(Self::Tree),
            v1::Method::TreeMv => Ok(Self::TreeMv),
            v1::Method::Sorted => Ok(Self::Sorted),
            v1::Method::Circuit => Ok(Self::Circuit),
        }
    }
}

impl From<&Table> for v1::Table {
    fn from(table: &Table) -> Self {
        let mut message = Self { out_type: Some(table.out_type().into()), ..Self::default() };
        // The entries fit the output type, so neither cast loses anything.
        let entries = table.entries().iter();
        if table.out_type().is_signed() {
            message.signed_entries = entries.map(|&entry| entry as i64).collect();
        } else {
            message.unsigned_entries = entries.map(|&entry| entry as u64).collect();
        }
        message
    }
}

impl TryFrom<v1::Table> for Table {
    type Error = DecodeError;

    fn try_from(table: v1::Table) -> Result<Self, DecodeError> {
        let out_type = table.out_type.ok_or(DecodeError::Unset("out_type"))?;
        if !table.unsigned_entries.is_empty() && !table.signed_entries.is_empty() {
            return Err(DecodeError::TwoEntryLists);
        }
        let unsigned = table.unsigned_entries.into_iter().map(i128::from);
        let signed = table.signed_entries.into_iter().map(i128::from);
        Ok(Self::new(out_type.try_into()?, unsigned.chain(signed).collect())?)
    }
}

impl From<StepCost> for v1::StepStats {
    fn from(step: StepCost) -> Self {
        let StepCost { name, method, calls, rotations, packs, work, .. } = step;
        Self { name: name.to_owned(), method: v1::Method::from(method).into(), calls, rotations, packs, work }
    }
}

impl From<&Params> for v1::ParameterSet {
    fn from(params: &Params) -> Self {
        Self {
            name: params.name().to_owned(),
            security_bits: params.security_bits(),
            log2_failure: params.log2_failure(),
            upload_bytes: params.upload_bytes() as u64,
            memory_bytes: params.memory_bytes() as u64,
        }
    }
}

/// The generated getters read an unknown number as the zero value, which would hide it.
fn known_enum<E: TryFrom<i32>>(field: &'static str, number: i32) -> Result<E, DecodeError> {
    E::try_from(number).map_err(|_| DecodeError::UnknownEnum { field, number })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(program: &Program) -> Program {
        v1::Program::from(program).try_into().unwrap()
    }

    #[test]
    fn every_method_has_a_wire_value() {
        for method in Method::ALL.iter().copied() {
            let program = Program::step(Operation::Add, method);
            assert_eq!(round_trip(&program).method(), method);
        }
    }

    #[test]
    fn tables_keep_the_extremes_of_64_bit_types() {
        for name in ["u64", "i64"] {
            let ty: IntType = name.parse().unwrap();
            let entries = vec![ty.min(), ty.max(), 0, 1];
            let table = Table::new(ty, entries.clone()).unwrap();
            let program = round_trip(&Program::step(Operation::Lut(table), Method::Auto));
            let Operation::Lut(table) = program.operation() else {
                panic!("not a table");
            };
            assert_eq!((table.out_type(), table.entries()), (ty, &entries[..]));
        }
    }
}
