//! Messages to checked types, and back.

use fbs_core::{Ciphertext, IntType, KeyId, Params, Shape, StepCost};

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
    /// A table or a constant has both signed and unsigned entries.
    #[error("a table or a constant fills either its unsigned list or its signed one, and this one has both")]
    TwoEntryLists,
    /// A graph reads a vector that it has not defined by then.
    #[error("the graph reads vector {position} when it has defined only {defined}: positions count from 0")]
    UndefinedVector {
        /// The position that was read.
        position: u32,
        /// How many vectors come before.
        defined: usize,
    },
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
