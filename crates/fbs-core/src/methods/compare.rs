//! Comparison by chaining (Guimarães, Borin and Aranha, *Revisiting the functional bootstrap*).
//!
//! The sign of `a − b` is the sign of a weighted sum of *parts*, each of which outweighs all below
//! it. A part of `w` bits spans `±(2^w − 1)`. Four bits of parts span −15 to 15, whose sign one
//! rotation takes through the padding bit, and that sign is again a part, of one bit. When only
//! `a < b` is wanted, the lowest part can be a borrow, 0 or −1, which takes no bit at all.
//!
//! A chain goes by each part's own span. That of a clear operand's digit is half as wide, so weights
//! are smaller and more digits fit a rotation.

use std::array::from_fn;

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

/// The digits of two integers of one type.
pub(crate) struct Pair {
    pub ty: IntType,
    pub a: Vec<Linear>,
    pub b: Vec<Linear>,
}

/// The digit of an `i2`: −1, 0 or 1.
pub(crate) fn compare(builder: &mut Builder, ty: IntType, a: &[Linear], b: &[Linear]) -> Linear {
    let parts = fold(differences(ty, a, b), Part::Sign);
    let difference = sum(builder, &parts);
    // Less 2, the digits 1 and 3 are each other's negatives, as the padding bit needs.
    let table = |difference| if difference == 0 { DELTA.wrapping_mul(2).wrapping_neg() } else { DELTA.wrapping_neg() };
    builder.bootstrap(&difference, table, Fast) + &Linear::digit(2)
}

/// 1 where `a < b`, and 0 elsewhere. The last pair decides, and each earlier one breaks its ties.
pub(crate) fn less_than(builder: &mut Builder, pairs: &[Pair], order: Fold) -> Linear {
    if order == Fold::Tree {
        let parts = pairs.iter().flat_map(|pair| differences(pair.ty, &pair.a, &pair.b)).collect();
        let difference = sum(builder, &fold(parts, Part::Borrow));
        return is_negative(builder, &difference);
    }
    let mut below = Spanned::default();
    for (part, span) in pairs.iter().flat_map(spanned_differences) {
        // A part that is above or below 0 must outweigh all below it.
        let weight = |below: &Spanned| outweighing(span, -below.span.0, below.span.1 + 1);
        if !below.has_room(builder, &part, span, weight(&below), -16) {
            below = Spanned { value: &below.borrow(builder) * -1, span: (-1, 0), parts: 0 };
        }
        below = below.with(builder, &part, span, weight(&below));
        if below.span.0 >= 0 || below.span.1 < 0 {
            let borrow = -i64::from(below.span.1 < 0);
            below = Spanned { value: &Linear::digit(1) * borrow, span: (borrow, borrow), parts: 0 };
        }
    }
    below.borrow(builder)
}

/// 1 where `a = b`, and 0 elsewhere. Box 0 of each rotation holds the verdict on the lower digits,
/// and a difference from −15 to 15 reads it only if it is 0.
pub(crate) fn equal(builder: &mut Builder, pair: Pair) -> Linear {
    let patterns = Pair { ty: IntType::sized(false, pair.ty.bits()), ..pair };
    let (mut verdict, mut below) = (Linear::digit(1), Spanned::default());
    let test = |builder: &mut Builder, verdict: Linear, difference: Spanned| match difference.span {
        (0, 0) => verdict,
        (0, 1) | (-1, 0) if verdict == Linear::digit(1) => {
            verdict - &(&difference.value * (difference.span.0 + difference.span.1))
        }
        _ => {
            let table = from_fn(|at| if at == 0 { verdict.clone() } else { Linear::default() });
            builder.rotate(&difference.value, table, Fast).swap_remove(0)
        }
    };
    for (part, span) in spanned_differences(&patterns) {
        if span.0 > 0 || span.1 < 0 {
            return Linear::default();
        }
        let weight = |below: &Spanned| outweighing(span, 1 - below.span.0, below.span.1 + 1);
        if !below.has_room(builder, &part, span, weight(&below), -15) {
            verdict = test(builder, verdict, std::mem::take(&mut below));
        }
        below = below.with(builder, &part, span, weight(&below));
    }
    test(builder, verdict, below)
}

/// The differences of four bits at a time, the lowest first.
pub(super) fn wide_differences(builder: &mut Builder, ty: IntType, a: &[Linear], b: &[Linear]) -> Vec<Linear> {
    differences(ty, a, b).chunks(2).map(|parts| sum(builder, parts)).collect()
}

/// The least and the greatest value of a difference.
type Span = (i64, i64);

/// A weighted sum of parts.
#[derive(Default)]
struct Spanned {
    value: Linear,
    span: Span,
    parts: usize,
}

impl Spanned {
    /// Any two parts fit, if their operands are clean enough. More must prove it.
    fn has_room(&self, builder: &mut Builder, part: &Part, span: Span, weight: i64, least: i64) -> bool {
        let sum = self.with(builder, part, span, weight);
        least <= sum.span.0
            && sum.span.1 <= 15
            && (self.parts < 2 || builder.variance(&sum.value) <= builder.noise().limit)
    }

    fn with(&self, builder: &mut Builder, part: &Part, span: Span, weight: i64) -> Self {
        Self {
            value: part.weighted(builder, weight) + &self.value,
            span: (self.span.0 + weight * span.0, self.span.1 + weight * span.1),
            parts: self.parts + usize::from(span.0 < span.1),
        }
    }

    /// 1 where it is negative.
    fn borrow(&self, builder: &mut Builder) -> Linear {
        if self.span.0 >= -1 && self.span.1 <= 0 { &self.value * -1 } else { is_negative(builder, &self.value) }
    }
}

/// The weight of a part: at least `up` if it can be positive, and `down` if it can be negative.
fn outweighing(span: Span, up: i64, down: i64) -> i64 {
    1.max(if span.1 > 0 { up } else { 0 }).max(if span.0 < 0 { down } else { 0 })
}

fn spanned_differences(pair: &Pair) -> impl Iterator<Item = (Part, Span)> {
    let Pair { ty, a, b } = pair;
    let span = |index: usize| {
        let (bits, has_sign) = (ty.digit_bits(index), ty.is_signed() && index + 1 == ty.digits());
        let flip = if has_sign { 1 << (bits - 1) } else { 0 };
        let [a, b] = [&a[index], &b[index]].map(|digit| match digit.as_clear() {
            Some(phase) => ((phase / DELTA) as i64 ^ flip, (phase / DELTA) as i64 ^ flip),
            None => (0, (1 << bits) - 1),
        });
        (a.0 - b.1, a.1 - b.0)
    };
    differences(*ty, a, b).into_iter().zip((0..ty.digits()).map(span))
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
            Self::Borrow(parts) => {
                let difference = sum(builder, parts);
                &is_negative(builder, &difference) * -weight
            }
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

/// Folds parts, level by level, until one rotation can take them all. `lowest` wraps the lowest group.
fn fold(mut parts: Vec<Part>, lowest: fn(Vec<Part>) -> Part) -> Vec<Part> {
    let bits = |parts: &[Part]| parts.iter().map(Part::bits).sum::<u32>();
    while bits(&parts) > SELECTOR_BITS {
        let mut rest = std::mem::take(&mut parts);
        while !rest.is_empty() {
            let fitting = (1..=rest.len()).take_while(|&count| bits(&rest[..count]) <= SELECTOR_BITS).count();
            let is_done = bits(&parts) + bits(&rest) <= SELECTOR_BITS || fitting == 1;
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

fn is_negative(builder: &mut Builder, difference: &Linear) -> Linear {
    builder.bootstrap(difference, |_| (DELTA / 2).wrapping_neg(), Fast) + &Linear::phase(DELTA / 2)
}

const SELECTOR_BITS: u32 = 4;
