//! Every method against plain integer arithmetic, on clear phases with noise.

use proptest::prelude::{ProptestConfig, any, prop, prop_oneof, proptest};
use rand::prelude::*;

use super::*;
use crate::{
    Params,
    circuit::Node,
    noise::Noise,
    params::{DELTA, Precision, decode},
};

const PARAMS: &Params = Params::DEFAULT;

fn ty(name: &str) -> IntType {
    name.parse().unwrap()
}

fn types(widths: impl IntoIterator<Item = u32>) -> impl Iterator<Item = IntType> {
    widths.into_iter().flat_map(|bits| [false, true].into_iter().flat_map(move |signed| IntType::new(signed, bits)))
}

fn wrap(ty: IntType, value: i128) -> i128 {
    (value - ty.min()).rem_euclid(1 << ty.bits()) + ty.min()
}

fn plan(operation: Operation, ty: IntType, lens: &[usize], variance: f64, workers: usize) -> Plan {
    let shapes: Vec<_> = lens.iter().map(|&len| Shape::new(ty, len, variance).unwrap()).collect();
    Plan::new(&Program::step(operation, Method::Auto), &shapes, PARAMS, workers).unwrap()
}

fn fresh() -> f64 {
    Noise::of(PARAMS).fresh
}

fn expected(operation: &Operation, ty: IntType, inputs: &[Vec<i128>]) -> Vec<i128> {
    let (a, b) = (&inputs[0], &inputs[inputs.len() - 1]);
    let each =
        |f: &dyn Fn(i128, i128) -> i128| (0..a.len().max(b.len())).map(|i| f(a[i % a.len()], b[i % b.len()])).collect();
    let pattern = |value: i128| value.rem_euclid(1 << ty.bits()) as usize;
    match operation {
        Operation::Compare => each(&|a, b| a.cmp(&b) as i128),
        Operation::Relu => each(&|a, _| a.max(0)),
        Operation::Add => each(&|a, b| wrap(ty, a + b)),
        Operation::Max if inputs.len() == 2 => each(&i128::max),
        Operation::Max => vec![*a.iter().max().unwrap()],
        Operation::Lut(table) if inputs.len() == 2 => {
            each(&|a, b| table.entries[pattern(a) + (pattern(b) << ty.bits())])
        }
        Operation::Lut(table) => each(&|a, _| table.entries[pattern(a)]),
        Operation::Sort => {
            let mut sorted = a.clone();
            sorted.sort();
            sorted
        }
    }
}

/// Every source gets its modelled deviation with a random sign, a halving gets its ambiguity, and
/// a selector is pushed as far as the budget allows on top. Results must be exact, and no noisier
/// than their shape says.
fn check(program: &Program, ty: IntType, inputs: &[Vec<i128>], variance: f64, workers: usize) -> Plan {
    let shapes: Vec<_> = inputs.iter().map(|values| Shape::new(ty, values.len(), variance).unwrap()).collect();
    let plan = Plan::new(program, &shapes, PARAMS, workers).unwrap();
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(7));
    let mut disturb = |node: &Node| {
        let deviation = match node {
            Node::Input(_) => variance.sqrt(),
            Node::Halve(_) => return rng.random::<u64>() << 63,
            Node::Combine(_) => 0.0,
            Node::Pack(_) => noise.table.sqrt(),
            Node::Rotate { precision, .. } => noise.rotation(*precision).sqrt(),
            Node::Switch(_) => 1.0 / 64.0 - 4.0 * noise.limit.sqrt(),
        };
        (deviation * 2f64.powi(64) * [1.0, -1.0].choose(rng).unwrap()) as i64 as u64
    };
    let phases = plan.clear_phases(inputs, &mut disturb).unwrap();
    let output = plan.outputs()[0];
    let values: Vec<_> = phases.iter().map(|digits| output.ty().join(digits.iter().copied().map(decode))).collect();
    let wanted = expected(program.operation(), ty, inputs);
    assert_eq!(values.len(), wanted.len());
    if let Some(at) = (0..wanted.len()).find(|&at| values[at] != Some(wanted[at])) {
        panic!("{} {ty}, value {at}: {:?}, not {}", program.name(), values[at], wanted[at]);
    }
    let error = |&phase: &u64| (phase.wrapping_sub(decode(phase) * DELTA) as i64 as f64 / 2f64.powi(64)).powi(2);
    let errors: Vec<f64> = phases.iter().flatten().map(error).collect();
    let (count, mean) = (errors.len() as f64, errors.iter().sum::<f64>() / errors.len() as f64);
    assert!(mean <= output.variance() * (1.0 + 12.0 / count.sqrt()), "{} {ty}: {mean:e} in {output:?}", program.name());
    assert!(output.variance() <= noise.limit);
    assert!(plan.log2_failure() <= -128.0 + (plan.rotations() as f64 + count).log2());
    plan
}

fn auto(operation: Operation) -> Program {
    Program::step(operation, Method::Auto)
}

fn every_pair(ty: IntType) -> [Vec<i128>; 2] {
    let values = || ty.min()..=ty.max();
    let (a, b) = values().flat_map(|a| values().map(move |b| (a, b))).unzip();
    [a, b]
}

/// Pairs that agree on their high bits, and extremes, are where chains go wrong.
fn hard_pairs(ty: IntType, count: usize, rng: &mut SmallRng) -> [Vec<i128>; 2] {
    let mut pair = |_| {
        let any = i128::from(rng.random::<u64>());
        let a = wrap(ty, *[ty.min(), ty.max(), 0, -1, any, any, any, any].choose(rng).unwrap());
        let changed = rng.random::<u64>() as i128 >> rng.random_range(64 - ty.bits()..=64);
        (a, wrap(ty, [a ^ changed, !a ^ changed, a + changed, -a][rng.random_range(0..4)]))
    };
    let (a, b) = (0..count).map(&mut pair).unzip();
    [a, b]
}

fn random_table(bits: u32, out: IntType, rng: &mut SmallRng) -> Operation {
    let entries = (0..1 << bits).map(|_| rng.random_range(out.min()..=out.max())).collect();
    Operation::Lut(Table::new(out, entries).unwrap())
}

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
fn whole_random_tables() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(2));
    for ty in types(1..=MAX_TABLE_BITS) {
        for method in [Method::TreeMv, Method::Tree] {
            let widest = if ty.bits() <= 8 { 64 } else { 5 };
            let out = IntType::new(rng.random(), rng.random_range(2..=widest)).unwrap();
            let variance = if ty.is_signed() { noise.limit } else { fresh() };
            let program = Program::step(random_table(ty.bits(), out, rng), method);
            check(&program, ty, &[(ty.min()..=ty.max()).collect()], variance, 1);
            if 2 * ty.bits() <= MAX_TABLE_BITS {
                let out = IntType::new(false, rng.random_range(1..=4)).unwrap();
                check(&Program::step(random_table(2 * ty.bits(), out, rng), method), ty, &every_pair(ty), variance, 1);
            }
        }
    }
}

#[test]
fn tables_with_structure() {
    let u8 = ty("u8");
    let tables: [fn(i128) -> i128; 4] = [|_| 77, |x| x % 16, |x| x / 64, |x| x % 2 * 255];
    for (function, rotations) in tables.into_iter().zip([0, 1, 1, 1]) {
        let table = Table::new(u8, (0..256).map(function).collect()).unwrap();
        assert_eq!(
            check(&auto(Operation::Lut(table)), u8, &[(0..256).collect()], fresh(), 1).rotations(),
            256 * rotations
        );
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
fn results_feed_back_for_ever() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(4));
    let (i8, table) = (ty("i8"), random_table(8, ty("i8"), rng));
    let operations = [(Operation::Max, 2), (Operation::Relu, 1), (Operation::Sort, 1), (Operation::Add, 2), (table, 1)];
    for cycle in [&operations[..1], &operations[1..2], &operations[2..3], &operations[..]] {
        let mut variance = fresh();
        for (operation, operands) in cycle.iter().cycle().take(3000 / cycle.len().pow(2)) {
            variance = plan(operation.clone(), i8, &[3, 3][..*operands], variance, 1).outputs()[0].variance();
            assert!(variance <= noise.limit);
        }
    }
    let copied = plan(Operation::Relu, ty("u8"), &[1], noise.limit, 1);
    assert_eq!(copied.rotations(), 4);
}

#[test]
fn rotation_counts() {
    let table = random_table(8, ty("u8"), &mut SmallRng::seed_from_u64(5));
    let cases = [
        (Operation::Compare, "u32", &[1, 1][..], 11),
        (Operation::Add, "u32", &[1, 1], 16),
        (Operation::Max, "u8", &[1, 1], 3),
        (Operation::Max, "u32", &[1, 1], 9),
        (Operation::Relu, "i32", &[1], 2),
        (table, "u8", &[1], 5),
        (Operation::Sort, "u8", &[16], 189),
    ];
    for (operation, name, lens, rotations) in cases {
        let after_add = plan(Operation::Add, ty(name), &[1, 1], fresh(), 1).outputs()[0].variance();
        assert_eq!(plan(operation.clone(), ty(name), lens, fresh(), 1).rotations(), rotations, "{operation:?}");
        if operation != Operation::Sort {
            assert_eq!(plan(operation, ty(name), lens, after_add, 1).rotations(), rotations);
        }
    }
}

#[test]
fn idle_workers_buy_depth_with_rotations() {
    for operation in [Operation::Add, Operation::Max] {
        let plans = [1, 64].map(|workers| plan(operation.clone(), ty("u64"), &[1, 1], fresh(), workers));
        let [serial, parallel] = plans.each_ref().map(|plan| &plan.circuit(0).cost);
        assert!(parallel.rotations() > serial.rotations());
        assert!(4.0 * parallel.latency(1, 64) < serial.latency(1, 64));
        assert_eq!(plan(operation, ty("u64"), &[64, 64], fresh(), 64).rotations(), 64 * plans[0].rotations());
    }
}

#[test]
fn refusals_name_their_cause() {
    let shape = |name, len| Shape::fresh(ty(name), len, PARAMS).unwrap();
    let refusal = |program: Program, shapes: &[Shape]| Plan::new(&program, shapes, PARAMS, 1).unwrap_err().to_string();
    let table = || Operation::Lut(Table::new(ty("u2"), vec![0; 4]).unwrap());
    let cases = [
        (refusal(auto(Operation::Add), &[]), "add takes two operands, not 0"),
        (refusal(auto(Operation::Add), &[shape("u8", 1), shape("i8", 1)]), "different types, u8 and i8"),
        (refusal(auto(Operation::Max), &[shape("u8", 2), shape("u8", 3)]), "unequal lengths, 2 and 3"),
        (refusal(auto(Operation::Sort), &[shape("u8", 4097)]), "limit of 4096"),
        (refusal(auto(table()), &[shape("u3", 1)]), "4 entries: 3 input bits need 8"),
        (refusal(auto(table()), &[shape("u64", 1), shape("u64", 1)]), "limit of 12"),
        (refusal(Program::step(table(), Method::Chaining), &[shape("u2", 1)]), "use tree-mv"),
        (refusal(auto(Operation::Relu), &[Shape::new(ty("i8"), 1, 1e-4).unwrap()]), "noise, 2^-13.3, is past"),
        (Table::new(ty("u2"), vec![0, 4]).unwrap_err().to_string(), "input 1 is 4, which does not fit u2"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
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
