//! Every method against plain integer arithmetic, on clear phases with noise.

mod arithmetic;
mod chains;
mod networks;
mod planning;
mod programs;
mod random;
mod tables;
mod wide;

use rand::prelude::*;

use crate::{
    circuit::Node,
    noise::Noise,
    params::{DELTA, Precision, decode},
    program::MAX_GATE_BITS,
    *,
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
            each(&|a, b| table.entries()[pattern(a) + (pattern(b) << ty.bits())])
        }
        Operation::Lut(table) => each(&|a, _| table.entries()[pattern(a)]),
        Operation::EncryptedLut => unreachable!("its entries are an input"),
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
    check_shapes(program, &shapes, inputs, workers, &expected(program.operation().unwrap(), ty, inputs))
}

fn check_shapes(program: &Program, shapes: &[Shape], inputs: &[Vec<i128>], workers: usize, wanted: &[i128]) -> Plan {
    check_outputs(program, shapes, inputs, workers, &[wanted.to_vec()])
}

fn check_outputs(
    program: &Program,
    shapes: &[Shape],
    inputs: &[Vec<i128>],
    workers: usize,
    wanted: &[Vec<i128>],
) -> Plan {
    let ty = shapes[0].ty();
    let plan = Plan::new(program, shapes, PARAMS, workers).unwrap();
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(7));
    let mut disturb = |node: &Node| {
        let deviation = match node {
            Node::Input(operand) => shapes[*operand].variance().sqrt(),

            Node::Halve(_) => return rng.random::<u64>() << 63,
            Node::Combine(_) => 0.0,
            Node::Pack(_) => noise.table.sqrt(),
            Node::Rotate { precision, .. } => noise.rotation(*precision).sqrt(),
            Node::Switch(_) => 1.0 / 64.0 - 4.0 * noise.limit.sqrt(),
            _ => unreachable!("the default set has no other node"),
        };
        (deviation * 2f64.powi(64) * [1.0, -1.0].choose(rng).unwrap()) as i64 as u64
    };
    let outputs = plan.clear_phases(inputs, &mut disturb).unwrap();
    assert_eq!(outputs.len(), wanted.len());
    for (index, ((phases, output), wanted)) in outputs.iter().zip(plan.outputs()).zip(wanted).enumerate() {
        let value = |digits: &[u64]| output.ty().join(digits.iter().copied().map(decode));
        let values: Vec<_> = phases.chunks(output.ty().digits()).map(value).collect();
        assert_eq!(values.len(), wanted.len());
        if let Some(at) = (0..wanted.len()).find(|&at| values[at] != Some(wanted[at])) {
            panic!("{} {ty}, output {index}, value {at}: {:?}, not {}", program.name(), values[at], wanted[at]);
        }
        let error = |&phase: &u64| (phase.wrapping_sub(decode(phase) * DELTA) as i64 as f64 / 2f64.powi(64)).powi(2);
        let (count, mean) = (phases.len() as f64, phases.iter().map(error).sum::<f64>() / phases.len() as f64);
        assert!(
            mean <= output.variance() * (1.0 + 12.0 / count.sqrt()),
            "{} {ty}: {mean:e} in {output:?}",
            program.name()
        );
        assert!(output.variance() <= noise.limit);
    }
    assert!(plan.log2_failure() <= -128.0 + ((plan.rotations() as usize + outputs.concat().len()) as f64).log2());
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

fn every_value(ty: IntType) -> [Vec<i128>; 1] {
    [(ty.min()..=ty.max()).collect()]
}

fn table_of(bits: u32, out: IntType, function: impl Fn(i128) -> i128) -> Operation {
    Operation::Lut(Table::new(out, (0..1 << bits).map(function).collect()).unwrap())
}

/// The plan for one fresh element.
fn plan_by(method: Method, operation: &Operation, ty: IntType, operands: usize) -> Plan {
    let shapes = vec![Shape::fresh(ty, 1, PARAMS).unwrap(); operands];
    Plan::new(&Program::step(operation.clone(), method), &shapes, PARAMS, 1).unwrap()
}

fn random_table(bits: u32, out: IntType, rng: &mut SmallRng) -> Operation {
    let entries = (0..1 << bits).map(|_| rng.random_range(out.min()..=out.max())).collect();
    Operation::Lut(Table::new(out, entries).unwrap())
}
