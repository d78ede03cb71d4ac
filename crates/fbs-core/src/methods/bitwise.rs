//! Operations on bit patterns, digit by digit.

use super::{Number, Pair, runs::Selector};
use crate::{
    IntType,
    circuit::{Builder, Linear},
    params::DELTA,
};

/// `function` of each two digits. Against clear digits it is free where it is linear, and elsewhere two
/// digits share a rotation.
pub(crate) fn combine(builder: &mut Builder, Pair { ty, a, b }: Pair, function: impl Fn(u64, u64) -> u64) -> Number {
    let masked = |at: usize| {
        let (digit, mask) =
            [(&a[at], &b[at]), (&b[at], &a[at])].into_iter().find(|(_, mask)| mask.as_clear().is_some())?;
        let (mask, most) = (mask.constant() / DELTA, builder.noise().limit / 25.0);
        let can_share = digit.as_clear().is_none() && ty.digit_bits(at) == 2 && builder.variance(digit) <= most;
        (can_share && matches!(mask, 1 | 2)).then_some((at, digit, mask))
    };
    let (masked, mut digits): (Vec<_>, _) = ((0..ty.digits()).filter_map(masked).collect(), vec![None; ty.digits()]);
    for &[(low_at, low, low_mask), (high_at, high, high_mask)] in masked.as_chunks().0 {
        let both = |both: u64| function(both % 4, low_mask) + 4 * function(both / 4, high_mask);
        let mut made = Selector::opaque(high * 4 + low, 16).tabulate(builder, 2, both);
        (digits[high_at], digits[low_at]) = (made.pop(), made.pop());
    }
    let digit = |(at, made): (usize, Option<Linear>)| {
        made.unwrap_or_else(|| of_two(builder, [a[at].clone(), b[at].clone()], [ty.digit_bits(at); 2], &function))
    };
    Number::of(ty, digits.into_iter().enumerate().map(digit).collect())
}

/// `number >> amount`, for a result that is not constant. An even amount only drops digits.
pub(crate) fn shift_right(builder: &mut Builder, number: &Number, amount: u32) -> Number {
    let (from, first) = (number.ty, amount as usize / 2);
    let Ok(ty) = IntType::new(from.is_signed(), from.bits().saturating_sub(amount)) else {
        return Number::of(IntType::ORDERING, vec![number.sign_fill(builder)]);
    };
    let source = |at: usize| number.digits.get(first + at).cloned().unwrap_or_default();
    let bits = |at: usize| from.bits().saturating_sub(2 * (first + at) as u32).min(2);
    let digit = |at: usize| match amount % 2 {
        0 => source(at),
        _ => of_two(builder, [source(at), source(at + 1)], [bits(at), bits(at + 1)], |low, high| {
            (low + 4 * high) >> 1 & 3
        }),
    };
    Number::of(ty, (0..ty.digits()).map(digit).collect())
}

fn of_two(builder: &mut Builder, digits: [Linear; 2], bits: [u32; 2], function: impl Fn(u64, u64) -> u64) -> Linear {
    let clear = digits.each_ref().map(|digit| digit.as_clear().map(|phase| phase / DELTA));
    let open: Vec<_> = digits.into_iter().zip(bits).filter(|(digit, _)| digit.as_clear().is_none()).collect();
    let entry = |at: u64| match clear {
        [Some(a), b] => function(a, b.unwrap_or(at)),
        [None, b] => function(at % (1 << bits[0]), b.unwrap_or(at >> bits[0])),
    };
    match &open[..] {
        [(digit, bits)] if (0..1 << bits).all(|at| entry(at) == at) => digit.clone(),
        _ => Selector::joining(&open).tabulate(builder, 1, entry).swap_remove(0),
    }
}
