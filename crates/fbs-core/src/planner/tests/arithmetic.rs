//! Comparison, addition, maximum and ReLU.

use super::*;

#[test]
fn every_pair_up_to_eight_bits() {
    for ty in types(1..=8) {
        let pairs = every_pair(ty);
        for operation in [Operation::Compare, Operation::Add, Operation::Max] {
            check(&auto(operation), ty, &pairs, fresh(), 1);
        }
        check(&auto(Operation::Relu), ty, &[(ty.min()..=ty.max()).collect()], fresh(), 1);
    }
}

#[test]
fn every_width_at_every_noise_and_worker_count() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(1));
    for ty in types(1..=64) {
        let pairs = hard_pairs(ty, 200, rng);
        for variance in [fresh(), noise.rotation(Precision::Fast), noise.limit] {
            for workers in [1, 400, 1600, 20_000] {
                for operation in [Operation::Compare, Operation::Add, Operation::Max] {
                    check(&auto(operation), ty, &pairs, variance, workers);
                }
            }
            check(&auto(Operation::Relu), ty, &pairs[..1], variance, 1);
        }
    }
}

#[test]
fn each_named_method_at_every_width() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(8));
    for ty in types(1..=64) {
        let pairs = if ty.bits() <= 6 { every_pair(ty) } else { hard_pairs(ty, 200, rng) };
        for variance in [fresh(), noise.rotation(Precision::Fast), noise.limit] {
            for method in [Method::Chaining, Method::Tree] {
                for (operation, operands) in [(Operation::Compare, 2), (Operation::Max, 2), (Operation::Relu, 1)] {
                    assert_eq!(
                        check(&Program::step(operation, method), ty, &pairs[..operands], variance, 1).method(),
                        method
                    );
                }
            }
            if ty.bits() <= MAX_GATE_BITS {
                check(&Program::step(Operation::Max, Method::TreeMv), ty, &pairs, variance, 1);
            }
        }
    }
}
