//! The digit network in tfhe-rs. Every value is unsigned, in the fewest blocks that its true range needs.

use tfhe::integer::{IntegerCiphertext, RadixCiphertext, ServerKey, prelude::*};

use super::{
    Way,
    arithmetic::sum,
    numbers,
    tournament::{Tournament, index},
};

pub const TEXT: &str = include_str!("../../../examples/digits/network.txt");

pub const WAYS: &[Way] = &[
    Way {
        name: "each input doubled once, `bitnot` for a minus, one `unchecked_sum_ciphertexts` a unit",
        run: |key, pixels| classify(key, pixels, |weight| if weight == 3 { vec![1, 2] } else { vec![weight] }),
    },
    Way {
        name: "the same, with each input tripled too",
        run: |key, pixels| classify(key, pixels, |weight| vec![weight]),
    },
];

/// The multiples of an input that make up the magnitude of a weight.
type Split = fn(i64) -> Vec<i64>;

fn classify(key: &ServerKey, pixels: Vec<RadixCiphertext>, split: Split) -> Vec<RadixCiphertext> {
    // The peer may know that no pixel is above 16. fbs knows only their type.
    let mut layer = Layer::new(key, pixels, 16, split);
    let activate = |unit: Unit| {
        // A multiple of 256 keeps the sum positive and leaves its four low blocks alone.
        let offset = (-unit.least(16)).max(0).cast_unsigned().next_multiple_of(256);
        let total = layer.apply(&unit, offset as i64, unit.most(16));
        let (low, high) = total.blocks()[2..].split_at(2);
        let (low, high): (RadixCiphertext, RadixCiphertext) = (low.to_vec().into(), high.to_vec().into());
        let is_negative = key.unchecked_scalar_lt_parallelized(&high, offset / 256);
        let is_large = key.unchecked_scalar_gt_parallelized(&high, offset / 256);
        key.if_then_else_parallelized(&is_negative, 0u8, &key.if_then_else_parallelized(&is_large, 15u8, &low))
    };
    let hidden = units("x").map(activate).collect();

    let mut layer = Layer::new(key, hidden, 15, split);
    let offset = -units("hidden").map(|unit| unit.least(15)).min().expect("there are scores");
    let most = units("hidden").map(|unit| unit.most(15)).max().expect("there are scores");
    let scores = units("hidden").map(|unit| layer.apply(&unit, offset, most)).collect();
    vec![index(key, &Tournament::play(key, scores, false).winner_flags(key)[0])]
}

struct Layer<'a> {
    key: &'a ServerKey,
    /// Each input times 1, 2 and 3, made when first needed.
    multiples: Vec<[Option<RadixCiphertext>; 3]>,
    most: i64,
    split: Split,
}

impl<'a> Layer<'a> {
    fn new(key: &'a ServerKey, inputs: Vec<RadixCiphertext>, most: i64, split: Split) -> Self {
        Self { key, multiples: inputs.into_iter().map(|input| [Some(input), None, None]).collect(), most, split }
    }

    /// The unit's sum plus `offset`. The sum is at most `most`.
    fn apply(&mut self, unit: &Unit, offset: i64, most: i64) -> RadixCiphertext {
        let (mut terms, mut constant, width) = (Vec::new(), unit.bias + offset, blocks(most + offset));
        for (input, &weight) in unit.weights.iter().enumerate().filter(|&(_, &weight)| weight != 0) {
            for factor in (self.split)(weight.abs()) {
                let mut term = self.multiple(input, factor);
                if weight < 0 {
                    // The complement of x is 4^blocks − 1 − x, and needs no bootstrap.
                    constant -= (1 << (2 * term.blocks().len())) - 1;
                    self.key.bitnot_assign(&mut term);
                }
                terms.push(term);
            }
        }
        terms.push(self.key.create_trivial_radix(constant.rem_euclid(1 << (2 * width)) as u64, width));
        sum(self.key, terms, width)
    }

    fn multiple(&mut self, input: usize, factor: i64) -> RadixCiphertext {
        if let Some(known) = &self.multiples[input][factor as usize - 1] {
            return known.clone();
        }
        // The scaled blocks have room for their carries.
        let widened = self.key.cast_to_unsigned(self.multiple(input, 1), blocks(factor * self.most));
        let mut product = self.key.unchecked_small_scalar_mul(&widened, factor as u64);
        self.key.full_propagate_parallelized(&mut product);
        self.multiples[input][factor as usize - 1].insert(product).clone()
    }
}

struct Unit {
    weights: Vec<i64>,
    bias: i64,
}

impl Unit {
    fn least(&self, input: i64) -> i64 {
        self.bias + self.weights.iter().map(|weight| weight.min(&0) * input).sum::<i64>()
    }

    fn most(&self, input: i64) -> i64 {
        self.bias + self.weights.iter().map(|weight| weight.max(&0) * input).sum::<i64>()
    }
}

/// From the lines `name = dot(operand, [weights]) ± bias`.
fn units(operand: &str) -> impl Iterator<Item = Unit> {
    let start = format!("dot({operand}, [");
    TEXT.lines().filter_map(move |line| {
        let (weights, bias) = line.split_once(&start)?.1.split_once("])")?;
        Some(Unit { weights: numbers(weights), bias: numbers(&bias.replace(' ', ""))[0] })
    })
}

fn blocks(most: i64) -> usize {
    most.ilog2() as usize / 2 + 1
}
