//! Comparison by chaining (Guimarães, Borin and Aranha, *Revisiting the functional bootstrap*).
//!
//! The sign of `a − b` is the sign of a weighted sum of *parts*, each of which outweighs all below
//! it. A part of `w` bits spans `±(2^w − 1)`. Four bits of parts span −15 to 15, whose sign one
//! rotation takes through the padding bit, and that sign is again a part, of one bit. When only
//! `a < b` is wanted, the lowest part can be a borrow, 0 or −1, which takes no bit at all.

use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::{DELTA, Precision::Fast},
};

/// The order in which parts are folded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    /// From the low end, one rotation after another: the fewest rotations.
    Chain,
    /// All at once, level by level: logarithmic depth.
    Tree,
}

/// The digit of an `i2`: −1, 0 or 1.
pub(crate) fn compare(builder: &mut Builder, ty: IntType, a: &[Linear], b: &[Linear]) -> Linear {
    let parts = fold(differences(ty, a, b), Fold::Tree, Part::Sign);
    let difference = sum(builder, &parts);
    // Less 2, the digits 1 and 3 are each other's negatives, as the padding bit needs.
    let table = |difference| if difference == 0 { DELTA.wrapping_mul(2).wrapping_neg() } else { DELTA.wrapping_neg() };
    builder.bootstrap(&difference, table, Fast) + &Linear::digit(2)
}

/// The phase `scale` where `a < b`, and 0 elsewhere.
pub(super) fn less_than(
    builder: &mut Builder,
    ty: IntType,
    a: &[Linear],
    b: &[Linear],
    order: Fold,
    scale: u64,
) -> Linear {
    is_negative(builder, &fold(differences(ty, a, b), order, Part::Borrow), scale)
}

/// The differences of four bits at a time, the lowest first.
pub(super) fn wide_differences(builder: &mut Builder, ty: IntType, a: &[Linear], b: &[Linear]) -> Vec<Linear> {
    differences(ty, a, b).chunks(2).map(|parts| sum(builder, parts)).collect()
}

enum Part {
    Difference {
        value: Linear,
        bits: u32,
    },
    /// The difference of two top digits that each hold a sign and another bit. It is not linear.
    SignedDifference {
        a: Linear,
        b: Linear,
    },
    Sign(Vec<Part>),
    Borrow(Vec<Part>),
}

impl Part {
    fn bits(&self) -> u32 {
        match self {
            Self::Difference { bits, .. } => *bits,
            Self::SignedDifference { .. } => 2,
            Self::Sign(_) => 1,
            Self::Borrow(_) => 0,
        }
    }

    /// A table applies the weight where there is one, which adds no noise.
    fn weighted(&self, builder: &mut Builder, weight: i64) -> Linear {
        let phase = |value: i64| DELTA.wrapping_mul((value * weight) as u64);
        match self {
            Self::Difference { value, .. } => value * weight,
            Self::SignedDifference { a, b } => {
                let signed = |digit: u64| (digit ^ 2) as i64;
                builder.bootstrap(&(b * 4 + a), |both| phase(signed(both % 4) - signed(both / 4)), Fast)
            }
            Self::Sign(parts) => {
                let difference = sum(builder, parts);
                builder.bootstrap(&difference, |difference| phase(i64::from(difference != 0)), Fast)
            }
            Self::Borrow(parts) => &is_negative(builder, parts, DELTA) * -weight,
        }
    }
}

fn differences(ty: IntType, a: &[Linear], b: &[Linear]) -> Vec<Part> {
    let part = |(index, (a, b)): (usize, (&Linear, &Linear))| {
        let (bits, has_sign) = (ty.digit_bits(index), ty.is_signed() && index + 1 == ty.digits());
        match (has_sign, bits) {
            (false, _) => Part::Difference { value: a.clone() - b, bits },
            (true, 1) => Part::Difference { value: b.clone() - a, bits },
            (true, _) => Part::SignedDifference { a: a.clone(), b: b.clone() },
        }
    };
    a.iter().zip(b).enumerate().map(part).collect()
}

/// Folds parts until one rotation can take them all. `lowest` wraps the lowest group.
fn fold(mut parts: Vec<Part>, order: Fold, lowest: fn(Vec<Part>) -> Part) -> Vec<Part> {
    let bits = |parts: &[Part]| parts.iter().map(Part::bits).sum::<u32>();
    while bits(&parts) > SELECTOR_BITS {
        let mut rest = std::mem::take(&mut parts);
        while !rest.is_empty() {
            let fitting = (1..=rest.len()).take_while(|&count| bits(&rest[..count]) <= SELECTOR_BITS).count();
            let is_done = order == Fold::Chain || bits(&parts) + bits(&rest) <= SELECTOR_BITS || fitting == 1;
            if parts.is_empty() {
                parts.push(lowest(rest.drain(..fitting).collect()));
            } else if is_done {
                parts.append(&mut rest);
            } else {
                parts.push(Part::Sign(rest.drain(..fitting).collect()));
            }
        }
    }
    parts
}

fn sum(builder: &mut Builder, parts: &[Part]) -> Linear {
    let (mut sum, mut weight) = (Linear::default(), 1);
    for part in parts {
        sum = sum + &part.weighted(builder, weight);
        weight <<= part.bits();
    }
    sum
}

fn is_negative(builder: &mut Builder, parts: &[Part], scale: u64) -> Linear {
    let difference = sum(builder, parts);
    builder.bootstrap(&difference, |_| (scale / 2).wrapping_neg(), Fast) + &Linear::phase(scale / 2)
}

const SELECTOR_BITS: u32 = 4;
