//! The circuit for one element or comparator: its variant, and the refreshes that it needs.

use super::Table;
use crate::{
    IntType,
    circuit::{Builder, Circuit, Linear},
    methods::{self, FirstLevel, Fold},
    noise::Noise,
};

/// A function of one or two integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gate<'a> {
    Copy,
    FlipSign,
    Compare,
    Relu,
    Add,
    /// The greater operand and, with `both`, the lesser. `is_last` if only outputs follow.
    Max {
        both: bool,
        is_last: bool,
    },
    Lookup(&'a Table, FirstLevel),
}

/// How much of the machine a gate may count on.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// Gates that can run side by side.
    pub copies: usize,
    pub workers: usize,
}

impl Gate<'_> {
    /// The best circuit for operands with these variances, none of which is past the limit.
    /// Operands are refreshed, the noisiest first, until a circuit fits the budget.
    pub fn circuit(self, ty: IntType, variances: &[f64], noise: Noise, room: Room) -> Circuit {
        let mut noisiest_first: Vec<usize> = (0..variances.len()).collect();
        noisiest_first.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        let build = |refreshed: &[usize], variant| {
            let (mut builder, mut operands) =
                Builder::new(noise, variances.iter().map(|&variance| (ty.digits(), variance)));
            for &operand in refreshed {
                operands[operand] = methods::refresh(&mut builder, &operands[operand]);
            }
            let outputs = self.build(&mut builder, ty, &operands, variant);
            builder.finish(outputs)
        };
        let rank = |circuit: &Circuit| (circuit.cost.latency(room.copies, room.workers), circuit.cost.work);
        let best = |count| {
            let fitting =
                self.variants(ty, room).into_iter().filter_map(|variant| build(&noisiest_first[..count], variant));
            fitting.reduce(|best, other| if rank(&other) < rank(&best) { other } else { best })
        };
        (0..=variances.len()).find_map(best).expect("every gate fits the budget on refreshed operands")
    }

    /// With no worker to spare, only the variant with the fewest rotations.
    fn variants(self, ty: IntType, room: Room) -> Vec<Variant> {
        let mut variants = vec![Variant { order: Fold::Chain, segment: ty.digits() }];
        match self {
            _ if room.workers <= room.copies => {}
            Self::Max { .. } => variants.push(Variant { order: Fold::Tree, ..variants[0] }),
            Self::Add => {
                let segments = (2..ty.digits()).step_by(2);
                variants.extend(
                    segments.flat_map(|segment| [Fold::Chain, Fold::Tree].map(|order| Variant { order, segment })),
                );
            }
            _ => {}
        }
        variants
    }

    fn build(self, builder: &mut Builder, ty: IntType, operands: &[Vec<Linear>], variant: Variant) -> Vec<Vec<Linear>> {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        vec![match self {
            Self::Copy => a.clone(),
            Self::FlipSign => methods::flip_sign(builder, a),
            Self::Compare => vec![methods::compare(builder, ty, a, b)],
            Self::Relu => methods::relu(builder, ty, a),
            Self::Add => methods::add(builder, ty, a, b, variant.segment, variant.order),
            Self::Max { both, is_last } => {
                return methods::max_and_min(builder, ty, [a, b], variant.order, both, is_last);
            }
            Self::Lookup(table, first) => {
                methods::lookup(builder, ty, operands, table.entries(), table.out_type(), first)
            }
        }]
    }
}

#[derive(Clone, Copy)]
struct Variant {
    order: Fold,
    /// Digits that a carry ripples through.
    segment: usize,
}
