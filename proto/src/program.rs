//! Programs to messages, and back.

use fbs_core::{IntType, Method, Operation, Program, Table};

use crate::{DecodeError, graph, v1};

impl From<&Program> for v1::Program {
    fn from(program: &Program) -> Self {
        let step =
            program.operation().map(|operation| v1::program::Kind::Step(encode_step(operation, program.method())));
        let graph =
            program.definitions().map(|(definitions, outputs)| graph::encode(definitions, outputs, program.method()));
        Self { kind: step.or(graph.map(v1::program::Kind::Graph)), refresh: program.is_refreshed() }
    }
}

impl TryFrom<v1::Program> for Program {
    type Error = DecodeError;

    fn try_from(message: v1::Program) -> Result<Self, DecodeError> {
        let program = match message.kind.ok_or(DecodeError::Unset("program.kind"))? {
            v1::program::Kind::Step(step) => decode_step(step)?,
            v1::program::Kind::Graph(graph) => graph::decode(graph)?,
        };
        Ok(if message.refresh { program.refreshed() } else { program })
    }
}

fn encode_step(operation: &Operation, method: Method) -> v1::Step {
    let (operation, table) = match operation {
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
    v1::Step { operation: operation.into(), method: v1::Method::from(method).into(), table }
}

fn decode_step(mut step: v1::Step) -> Result<Program, DecodeError> {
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
    Ok(Program::step(operation, method.try_into()?))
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
        let (unsigned_entries, signed_entries) = split_values(table.out_type(), table.entries());
        Self { out_type: Some(table.out_type().into()), unsigned_entries, signed_entries }
    }
}

impl TryFrom<v1::Table> for Table {
    type Error = DecodeError;

    fn try_from(table: v1::Table) -> Result<Self, DecodeError> {
        let out_type = table.out_type.ok_or(DecodeError::Unset("out_type"))?;
        Ok(Self::new(out_type.try_into()?, join_values(table.unsigned_entries, table.signed_entries)?)?)
    }
}

/// The values fit the type, so neither cast loses anything.
pub(crate) fn split_values(ty: IntType, values: &[i128]) -> (Vec<u64>, Vec<i64>) {
    if ty.is_signed() {
        return (vec![], values.iter().map(|&value| value as i64).collect());
    }
    (values.iter().map(|&value| value as u64).collect(), vec![])
}

pub(crate) fn join_values(unsigned: Vec<u64>, signed: Vec<i64>) -> Result<Vec<i128>, DecodeError> {
    if !unsigned.is_empty() && !signed.is_empty() {
        return Err(DecodeError::TwoEntryLists);
    }
    Ok(unsigned.into_iter().map(i128::from).chain(signed.into_iter().map(i128::from)).collect())
}

/// The generated getters read an unknown number as the zero value, which would hide it.
pub(crate) fn known_enum<E: TryFrom<i32>>(field: &'static str, number: i32) -> Result<E, DecodeError> {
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
            let Some(Operation::Lut(table)) = program.operation() else {
                panic!("not a table");
            };
            assert_eq!((table.out_type(), table.entries()), (ty, &entries[..]));
        }
    }
}
