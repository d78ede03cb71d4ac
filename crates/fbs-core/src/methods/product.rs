//! The product of two encrypted numbers, as a sum of the products of their digits.

use super::{Number, Sum, cleaned, runs::Selector};
use crate::{
    IntType,
    bounds::Bounds,
    circuit::{Builder, Linear},
    params::DELTA,
};

/// `a · b` modulo `2^bits`.
pub(crate) fn product(builder: &mut Builder, [a, b]: [&Number; 2], bits: u32) -> Sum {
    let [(a, a_offset), (b, b_offset)] = [a, b].map(|number| number.unsigned(builder, bits));
    let (mut sum, columns) = (Sum::default(), bits.div_ceil(2) as usize);
    for (i, x) in a.spans().enumerate() {
        for (j, y) in b.spans().enumerate().take(columns.saturating_sub(i)) {
            let (number, factor) = digit_product(builder, x.max(y), x.min(y), i + j + 1 < columns);
            sum.add(number, factor << (2 * (i + j)));
        }
    }
    sum.add(a, b_offset);
    sum.add(b, a_offset);
    sum.add_constant(a_offset * b_offset);
    sum
}

/// A number and its factor. Each digit comes with its greatest value, and a clear one is `y`.
/// One multi-value rotation gives both digits of the product.
fn digit_product(builder: &mut Builder, x: (&Linear, u64), y: (&Linear, u64), has_carry: bool) -> (Number, i128) {
    let number = |digits: Vec<Linear>, most: u64| {
        let bounds = Bounds { low: 0, high: most.into() };
        Number::of(IntType::sized(false, 2 * digits.len() as u32), digits).narrowed(bounds)
    };
    if let Some(phase) = y.0.as_clear() {
        return (number(vec![x.0.clone()], x.1), (phase / DELTA).into());
    }
    let (radix, mask) = (x.1 + 1, if has_carry { 15 } else { 3 });
    let [low, high] = [x.0, y.0].map(|digit| cleaned(builder, digit, builder.noise().limit / 25.0));
    let selector = Selector::opaque(&high * radix as i64 + &low, (radix * (y.1 + 1)) as usize);
    let digits =
        selector.tabulate(builder, 1 + usize::from(has_carry), |both| ((both % radix) * (both / radix)) & mask);
    (number(digits, (x.1 * y.1).min(mask)), 1)
}
