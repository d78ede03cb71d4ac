//! Random programs, against arithmetic that shares no code with the builder or the planner.

use std::cmp::Reverse;

use super::*;
use crate::{Function::*, lab::Keys};

#[test]
fn random_programs_equal_plain_arithmetic() {
    let noise = Noise::of(PARAMS);
    let count = std::env::var("FBS_TEST_PROGRAMS").map_or(3000, |count| count.parse().unwrap());
    for seed in 0..count {
        let (case, rng) =
            (Case::new(seed, 64, if seed % 16 == 0 { 300 } else { 9 }), &mut SmallRng::seed_from_u64(seed));
        let variance =
            |rng: &mut SmallRng| *[fresh(), fresh(), noise.rotation(Precision::Fast), noise.limit].choose(rng).unwrap();
        let shapes: Vec<_> = case
            .inputs
            .iter()
            .map(|input| Shape::new(input.expr.ty(), input.expr.len(), variance(rng)).unwrap())
            .collect();
        let (inputs, wanted) = (values(&case.inputs), values(&case.outputs));
        let program = if seed % 7 == 0 { case.program.clone().refreshed() } else { case.program.clone() };
        let workers = *[1, 1, 2, 100].choose(rng).unwrap();
        let outcome = std::panic::catch_unwind(|| {
            assert_eq!(program.evaluate(&shapes.iter().map(Shape::ty).collect::<Vec<_>>(), &inputs).unwrap(), wanted);
            let plan = check_outputs(&program, &shapes, &inputs, workers, &wanted);
            assert!(!program.is_refreshed() || plan.outputs().iter().all(|shape| shape.variance().log2() < -32.0));
        });
        assert!(
            outcome.is_ok(),
            "seed {seed}: {:#?}",
            program
                .definitions()
                .map(|(all, outputs)| (all.iter().map(|one| format!("{one:?}")).collect::<Vec<_>>(), outputs))
        );
    }
}

#[test]
fn random_programs_run_on_ciphertexts() {
    let (keys, mut evaluator, mut work) = (Keys::shared(PARAMS), Evaluator::new(Backend::best()), 0.0);
    for seed in 0.. {
        let case = Case::new(seed, 6, 4);
        let encrypt = |input: &Vector| keys.secret.encrypt(input.expr.ty(), &input.values).unwrap();
        let inputs: Vec<_> = case.inputs.iter().map(encrypt).collect();
        let plan =
            Plan::new(&case.program, &inputs.iter().map(Ciphertext::shape).collect::<Vec<_>>(), PARAMS, 1).unwrap();
        work += plan.work() + 1.0;
        let outputs = evaluator.finish(Execution::new(plan.into(), keys.expanded.clone(), inputs).unwrap()).unwrap();
        let decrypted: Vec<_> = outputs.iter().map(|output| keys.secret.decrypt(output).unwrap()).collect();
        assert_eq!(decrypted, values(&case.outputs), "seed {seed}");
        if work > 1500.0 {
            break;
        }
    }
}

struct Case {
    program: Program,
    inputs: Vec<Vector>,
    outputs: Vec<Vector>,
}

impl Case {
    fn new(seed: u64, most_bits: u32, longest: usize) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let len = rng.random_range(1..=longest);
        let mut maker = Maker { builder: ProgramBuilder::new(), rng, most_bits, inputs: vec![], made: vec![] };
        let ty = maker.any_type();
        let first = maker.leaf(ty, len, true);
        maker.made.push(first);
        for _ in 0..maker.rng.random_range(1..=12) {
            let vector = maker.step();
            maker.made.extend(vector);
        }
        let mut outputs: Vec<_> = (0..maker.rng.random_range(0..3)).map(|_| maker.recent()).collect();
        outputs.extend(maker.made.pop());
        let program = maker.builder.finish(&outputs.iter().map(|output| output.expr).collect::<Vec<_>>()).unwrap();
        Self { program, inputs: maker.inputs, outputs }
    }
}

#[derive(Clone)]
struct Vector {
    expr: Expr,
    values: Vec<i128>,
}

fn values(vectors: &[Vector]) -> Vec<Vec<i128>> {
    vectors.iter().map(|vector| vector.values.clone()).collect()
}

struct Maker {
    builder: ProgramBuilder,
    rng: SmallRng,
    most_bits: u32,
    inputs: Vec<Vector>,
    made: Vec<Vector>,
}

impl Maker {
    /// `None` for a total past 64 bits.
    fn step(&mut self) -> Option<Vector> {
        let a = self.recent();
        let (ty, len, to) = (a.expr.ty(), a.expr.len(), self.any_type());
        let (amount, start) = (self.rng.random_range(0..ty.bits()), self.rng.random_range(0..len));
        let end = self.rng.random_range(start + 1..=len);
        let functions = [
            Add,
            Add,
            Sub,
            Sub,
            Mul,
            Mul,
            Neg,
            Less,
            LessEqual,
            Greater,
            GreaterEqual,
            Equal,
            NotEqual,
            And,
            Or,
            Xor,
            Not,
            Shl(amount),
            Shr(amount),
            Min,
            Max,
            Relu,
            Abs,
            Compare,
            Select,
            Select,
            Lut,
            Lut,
            Cast(to),
            Cast(to),
            Cast(to),
            Slice { start, end },
            Concat,
            Sum,
            Dot,
            Dot,
            Least,
            Greatest,
            ArgMin,
            ArgMax,
            Sort,
            SortBy,
            TopK(end),
            TopK(len.min(2)),
        ];
        let function = *functions.choose(&mut self.rng).unwrap();
        let other_len = *[len, len, 1].choose(&mut self.rng).unwrap();
        let mut operands = match function {
            Neg | Not | Shl(_) | Shr(_) | Relu | Abs | Cast(_) | Slice { .. } | Sum => vec![a],
            Least | Greatest | ArgMin | ArgMax | Sort | TopK(_) => vec![a],
            SortBy => vec![a, self.operand(to, len)],
            Lut => {
                let count = self.rng.random_range(1..=2);
                let index = IntType::new(ty.is_signed(), ty.bits().min(6 / count)).unwrap();
                let mut operands = vec![self.operand(to, 1 << (count * index.bits())), self.apply(Cast(index), &[a])?];
                operands.extend((count == 2).then(|| self.operand(index, other_len)));
                operands
            }
            _ => {
                let mut pair = vec![a, self.operand(ty, other_len)];
                pair.shuffle(&mut self.rng);
                pair
            }
        };
        if function == Select {
            let condition_len = *[len, 1].choose(&mut self.rng).unwrap();
            operands.insert(0, self.operand(IntType::BIT, condition_len));
        }
        self.apply(function, &operands)
    }

    fn apply(&mut self, function: Function, operands: &[Vector]) -> Option<Vector> {
        let expr = match self.builder.apply(function, &operands.iter().map(|operand| operand.expr).collect::<Vec<_>>())
        {
            Err(Error::Plan(PlanError::TotalTooWide { .. })) => return None,
            other => other.unwrap(),
        };
        let (a, b) = (&operands[0].values, &operands[operands.len() - 1].values);
        let element = |operand: usize, at: usize| {
            operands.get(operand).map_or(0, |vector| vector.values[at % vector.values.len()])
        };
        let each = |f: &dyn Fn(i128, i128, i128) -> i128| -> Vec<i128> {
            (0..expr.len())
                .map(|at| wrap(expr.ty(), f(element(0, at), element(1, at), element(2, at)) as i64 as i128))
                .collect()
        };
        let (least, greatest, bits) =
            (*a.iter().min()?, *a.iter().max()?, operands[operands.len() - 1].expr.ty().bits());
        let mut pairs: Vec<_> = a.iter().copied().zip(b.iter().copied()).collect();
        let values = match function {
            Add => each(&|a, b, _| a + b),
            Sub => each(&|a, b, _| a - b),
            Mul => each(&|a, b, _| a.wrapping_mul(b)),
            Neg => each(&|a, _, _| -a),
            Less => each(&|a, b, _| i128::from(a < b)),
            LessEqual => each(&|a, b, _| i128::from(a <= b)),
            Greater => each(&|a, b, _| i128::from(a > b)),
            GreaterEqual => each(&|a, b, _| i128::from(a >= b)),
            Equal => each(&|a, b, _| i128::from(a == b)),
            NotEqual => each(&|a, b, _| i128::from(a != b)),
            And => each(&|a, b, _| a & b),
            Or => each(&|a, b, _| a | b),
            Xor => each(&|a, b, _| a ^ b),
            Not => each(&|a, _, _| -1 - a),
            Shl(amount) => each(&|a, _, _| a * (1 << amount)),
            Shr(amount) => each(&|a, _, _| a.div_euclid(1 << amount)),
            Min => each(&|a, b, _| a.min(b)),
            Max => each(&|a, b, _| a.max(b)),
            Relu => each(&|a, _, _| a.max(0)),
            Abs => each(&|a, _, _| a.abs()),
            Compare => each(&|a, b, _| (a - b).signum()),
            Select => each(&|condition, a, b| condition * a + (1 - condition) * b),
            Lut => each(&|_, low, high| a[(low.rem_euclid(1 << bits) + (high.rem_euclid(1 << bits) << bits)) as usize]),
            Cast(_) => each(&|a, _, _| a),
            Slice { start, end } => a[start..end].to_vec(),
            Concat => [&a[..], b].concat(),
            Sum => vec![a.iter().sum()],
            Dot => vec![(0..a.len().max(b.len())).map(|at| element(0, at) * element(1, at)).sum()],
            Least => vec![least],
            Greatest => vec![greatest],
            ArgMin => vec![a.iter().position(|&value| value == least)? as i128],
            ArgMax => vec![a.iter().position(|&value| value == greatest)? as i128],
            Sort | SortBy => {
                pairs.sort_by_key(|pair| pair.0);
                pairs.iter().map(|pair| pair.1).collect()
            }
            TopK(count) => {
                pairs.sort_by_key(|pair| Reverse(pair.0));
                pairs[..count].iter().map(|pair| pair.0).collect()
            }
        };
        Some(Vector { expr, values })
    }

    /// Mostly an earlier vector, cut and cast to fit.
    fn operand(&mut self, ty: IntType, len: usize) -> Vector {
        let earlier = self.made.iter().filter(|vector| vector.expr.len() >= len).choose(&mut self.rng).cloned();
        match (earlier, self.rng.random_range(0..4)) {
            (Some(earlier), 0 | 1) => {
                let start = self.rng.random_range(0..=earlier.expr.len() - len);
                let cut = self.apply(Slice { start, end: start + len }, &[earlier]).unwrap();
                self.apply(Cast(ty), &[cut]).unwrap()
            }
            (_, choice) => self.leaf(ty, len, choice % 2 == 0),
        }
    }

    fn leaf(&mut self, ty: IntType, len: usize, is_encrypted: bool) -> Vector {
        let bits = *[2, 4, 64, 64].choose(&mut self.rng).unwrap();
        let value = |_| {
            let any = i128::from(self.rng.random::<i64>() >> (64 - bits));
            let extremes = [ty.min(), ty.max(), 0, any, any, any, any, any];
            wrap(ty, if bits == 64 { *extremes.choose(&mut self.rng).unwrap() } else { any })
        };
        let values: Vec<i128> = (0..len).map(value).collect();
        let expr = if is_encrypted { self.builder.input(ty, len) } else { self.builder.constant(ty, &values) };
        let vector = Vector { expr: expr.unwrap(), values };
        self.inputs.extend(is_encrypted.then(|| vector.clone()));
        vector
    }

    fn recent(&mut self) -> Vector {
        self.made[self.made.len().saturating_sub(3)..].choose(&mut self.rng).unwrap().clone()
    }

    fn any_type(&mut self) -> IntType {
        let widest = self.most_bits.min(*[4, 9, 9, 17, 64].choose(&mut self.rng).unwrap());
        let bits = self.rng.random_range(1..=widest);
        IntType::new(bits > 1 && self.rng.random(), bits).unwrap()
    }
}
