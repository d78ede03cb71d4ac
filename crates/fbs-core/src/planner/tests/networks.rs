//! Sorting, and the maximum of a vector.

use proptest::prelude::{ProptestConfig, any, prop, prop_oneof, proptest};

use super::*;

#[test]
fn every_pair_of_eight_bits_through_a_comparator() {
    for ty in types([7, 8]) {
        let plan = plan(Operation::Sort, ty, &[2], fresh(), 1);
        let [a, b] = every_pair(ty);
        for (a, b) in a.into_iter().zip(b) {
            assert_eq!(plan.run_clear(&[vec![a, b]]).unwrap(), [[a.min(b), a.max(b)]]);
        }
    }
}

#[test]
fn networks_sort_all_zeros_and_ones() {
    for len in 1..=12 {
        let plan = plan(Operation::Sort, ty("u1"), &[len], fresh(), 1);
        for bits in 0..1i128 << len {
            let inputs = [(0..len).map(|at| bits >> at & 1).collect()];
            assert_eq!(plan.run_clear(&inputs).unwrap()[0], expected(&Operation::Sort, ty("u1"), &inputs));
        }
    }
}

#[test]
fn long_networks_refresh_and_stay_exact() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let [short, long] = [1000, 4099].map(|len| [(0..len).map(|_| rng.random_range(-128..128)).collect::<Vec<i128>>()]);
    let sort = check(&auto(Operation::Sort), ty("i8"), &short, fresh(), 1);
    assert!(sort.rotations() > 3 * 23_499 + 2 * 1000, "55 layers cannot do without a refresh");
    check(&auto(Operation::Max), ty("i8"), &long, fresh(), 1);
}

#[test]
fn circuits_of_min_and_max_gates() {
    let rng = &mut SmallRng::seed_from_u64(9);
    for ty in types(1..=MAX_GATE_BITS) {
        for method in [Method::Auto, Method::Chaining, Method::Tree, Method::TreeMv] {
            let (sort, [a, b]) = (Program::step(Operation::Sort, method), every_pair(ty));
            let pair = Plan::new(&sort, &[Shape::fresh(ty, 2, PARAMS).unwrap()], PARAMS, 1).unwrap();
            for (a, b) in a.into_iter().zip(b) {
                assert_eq!(pair.run_clear(&[vec![a, b]]).unwrap(), [[a.min(b), a.max(b)]], "{ty} by {method}");
            }
            for (len, variance) in [(1, fresh()), (4, Noise::of(PARAMS).limit), (70, fresh())] {
                let values = [(0..len).map(|_| rng.random_range(ty.min()..=ty.max())).collect()];
                check(&sort, ty, &values, variance, 1);
                check(&Program::step(Operation::Max, method), ty, &values, variance, 1);
            }
        }
    }
}

#[test]
fn the_min_and_max_gates_share_a_rotation() {
    let rotations = |operation, method, name, lens: &[usize]| {
        let shapes: Vec<_> = lens.iter().map(|&len| Shape::fresh(ty(name), len, PARAMS).unwrap()).collect();
        Plan::new(&Program::step(operation, method), &shapes, PARAMS, 1).unwrap().rotations()
    };
    assert_eq!(rotations(Operation::Max, Method::TreeMv, "u4", &[1, 1]), 1 + 2);
    assert_eq!(rotations(Operation::Sort, Method::TreeMv, "u4", &[2]), 1 + 2 + 2);
    assert_eq!(rotations(Operation::Sort, Method::Chaining, "u2", &[2]), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_vector_sorts_and_has_a_maximum(
        signed: bool,
        bits in 2..=64u32,
        raw in prop::collection::vec(prop_oneof![any::<i64>(), -3..3i64], 1..70),
        noisiness in 0.0..=1.0f64,
        workers in 1..200usize,
    ) {
        let ty = IntType::new(signed, bits).unwrap();
        let variance = fresh().max(Noise::of(PARAMS).limit * noisiness.powi(8));
        let inputs = [raw.into_iter().map(|value| wrap(ty, value.into())).collect::<Vec<_>>()];
        check(&auto(Operation::Sort), ty, &inputs, variance, workers);
        check(&auto(Operation::Max), ty, &inputs, variance, workers);
        check(&auto(Operation::Compare), ty, &[vec![inputs[0][0]], inputs[0].clone()], variance, workers);
    }
}

#[test]
fn refreshes_add_little_to_a_long_sort() {
    let steps = plan(Operation::Sort, ty("u32"), &[4096], fresh(), 1).steps();
    assert!(steps[0].rotations < 11 * steps[0].calls, "{steps:?}");
}
