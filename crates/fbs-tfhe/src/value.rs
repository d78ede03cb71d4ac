//! The encrypted types of tfhe-rs, as lists of blocks.

use tfhe::{
    FheBool, FheInt, FheIntId, FheUint, FheUintId,
    integer::{
        IntegerRadixCiphertext,
        ciphertext::{DataKind, Expandable},
    },
    shortint::Ciphertext as Block,
};

/// An `FheUint`, an `FheInt` or an `FheBool`. In fbs the last is a `u1`.
pub trait Value: Blocks {}

impl<T: Blocks> Value for T {}

/// Nobody else can name this, so nobody else implements [`Value`].
pub trait Blocks: Clone + tfhe::prelude::Tagged {
    const IS_SIGNED: bool;

    fn bits() -> u32;

    fn into_blocks(self) -> Vec<Block>;

    /// Takes exactly the blocks of its type.
    fn from_blocks(blocks: Vec<Block>) -> Self;

    fn name() -> String {
        match Self::bits() {
            1 => "FheBool".into(),
            bits => format!("{}{bits}", if Self::IS_SIGNED { "FheInt" } else { "FheUint" }),
        }
    }
}

impl<Id: FheUintId> Blocks for FheUint<Id> {
    const IS_SIGNED: bool = false;

    fn bits() -> u32 {
        Id::num_bits() as u32
    }

    fn into_blocks(self) -> Vec<Block> {
        self.into_raw_parts().0.into_blocks()
    }

    fn from_blocks(blocks: Vec<Block>) -> Self {
        Self::from_raw_parts(blocks.into(), Id::default(), Default::default(), Default::default())
    }
}

impl<Id: FheIntId> Blocks for FheInt<Id> {
    const IS_SIGNED: bool = true;

    fn bits() -> u32 {
        Id::num_bits() as u32
    }

    fn into_blocks(self) -> Vec<Block> {
        self.into_raw_parts().0.into_blocks()
    }

    fn from_blocks(blocks: Vec<Block>) -> Self {
        Self::from_raw_parts(blocks.into(), Id::default(), Default::default(), Default::default())
    }
}

impl Blocks for FheBool {
    const IS_SIGNED: bool = false;

    fn bits() -> u32 {
        1
    }

    fn into_blocks(self) -> Vec<Block> {
        vec![self.into_raw_parts()]
    }

    fn from_blocks(blocks: Vec<Block>) -> Self {
        Self::from_expanded_blocks(blocks, DataKind::Boolean).expect("a boolean is one block")
    }
}
