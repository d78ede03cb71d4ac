//! Whole programs: the examples, a sum and a product. Each has its ways in tfhe-rs, the fastest first.

mod arithmetic;
mod auction;
mod network;
mod tournament;

use rand::prelude::*;
use tfhe::integer::{RadixCiphertext, ServerKey};

pub struct Program {
    pub name: &'static str,
    pub draw: fn() -> Job,
    pub ways: &'static [Way],
}

impl Program {
    pub const ALL: &[Self] = &[
        Self { name: "second-price auction, 16 × `u16`", draw: bids, ways: auction::WAYS },
        Self { name: "threshold and count, 569 × `u16`", draw: radii, ways: arithmetic::COUNT },
        Self { name: "one digit image", draw: image, ways: network::WAYS },
        Self { name: "sum, 64 × `u16`", draw: terms, ways: arithmetic::SUM },
        Self { name: "product, 2 × `u16`", draw: factors, ways: arithmetic::PRODUCT },
    ];
}

pub struct Job {
    pub text: &'static str,
    /// By `NAME:TYPE`.
    pub inputs: Vec<(&'static str, Vec<i64>)>,
    pub constant: Option<(&'static str, u16)>,
    /// Of each input value, in tfhe-rs.
    pub blocks: usize,
    /// Every output is one value.
    pub expected: Vec<i64>,
}

pub struct Way {
    pub name: &'static str,
    /// From the values of all inputs to those of all outputs.
    pub run: fn(&ServerKey, Vec<RadixCiphertext>) -> Vec<RadixCiphertext>,
}

fn bids() -> Job {
    let bids = random(16);
    let mut order: Vec<_> = (0..bids.len()).collect();
    order.sort_by_key(|&at| -bids[at]);
    let (text, expected) = (include_str!("../../examples/auction/auction.txt"), vec![order[0] as i64, bids[order[1]]]);
    Job { text, inputs: vec![("bids:u16", bids)], constant: None, blocks: 8, expected }
}

fn radii() -> Job {
    let radii: Vec<i64> = rows(include_str!("../../examples/screen/tumours.csv")).map(|row| row[1]).collect();
    Job {
        text: include_str!("../../examples/screen/screen.txt"),
        expected: vec![radii.iter().filter(|&&radius| radius > THRESHOLD.into()).count() as i64],
        inputs: vec![("radius:u16", radii)],
        constant: Some(("threshold", THRESHOLD)),
        blocks: 8,
    }
}

fn image() -> Job {
    let row =
        rows(include_str!("../../examples/digits/images.csv")).choose(&mut rand::rng()).expect("there are images");
    let inputs = vec![("pixels:u5", row[..64].to_vec())];
    Job { text: network::TEXT, inputs, constant: None, blocks: 3, expected: vec![row[65]] }
}

fn terms() -> Job {
    let terms = random(64);
    Job {
        text: "sum(a)",
        expected: vec![terms.iter().sum()],
        inputs: vec![("a:u16", terms)],
        constant: None,
        blocks: 8,
    }
}

fn factors() -> Job {
    let (a, b) = (random(1), random(1));
    let expected = vec![a[0] * b[0] % (1 << 16)];
    Job { text: "a * b", inputs: vec![("a:u16", a), ("b:u16", b)], constant: None, blocks: 8, expected }
}

fn random(len: usize) -> Vec<i64> {
    rand::random_iter::<u16>().take(len).map(i64::from).collect()
}

fn rows(csv: &str) -> impl Iterator<Item = Vec<i64>> {
    csv.lines().skip(1).map(numbers)
}

fn numbers(list: &str) -> Vec<i64> {
    list.split(',').map(|number| number.parse().expect("the examples hold integers")).collect()
}

const THRESHOLD: u16 = 16_800;
