//! Reading many short tables, or *runs*, at one selector: a level of a tree or a link of a chain.

use std::{array::from_fn, collections::HashMap};

use crate::{
    circuit::{Builder, Linear},
    params::{BOXES, DELTA, Precision},
};

/// How clear runs are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    /// Each from a rotation's boxes.
    Plain,
    /// All from one rotation, wherever that saves any: the multi-value bootstrap.
    MultiValue,
}

/// An encrypted index into runs of `len` entries: up to 16, or 17 if they are all clear.
pub(super) struct Selector {
    pub value: Linear,
    pub len: usize,
    /// The digits that make up the value, with their widths and the lowest first, if any do.
    pub digits: Vec<(Linear, u32)>,
}

impl Selector {
    pub fn opaque(value: Linear, len: usize) -> Self {
        Self { value, len, digits: vec![] }
    }

    pub fn joining(digits: &[(Linear, u32)]) -> Self {
        let join =
            |(value, len): (Linear, usize), (digit, bits): &(Linear, u32)| (digit * len as i64 + &value, len << bits);
        let (value, len) = digits.iter().fold((Linear::default(), 1), join);
        Self { value, len, digits: digits.to_vec() }
    }

    /// The selected entry of each run.
    ///
    /// A run that is constant or linear in the digits costs nothing. Runs that are equal, or that
    /// rise alike from different starts, are read once. Short runs share a rotation.
    pub fn pick(
        &self,
        builder: &mut Builder,
        runs: impl Iterator<Item = Vec<Linear>>,
        reading: Reading,
        precision: Precision,
    ) -> Vec<Linear> {
        if let Some(phase) = self.value.as_clear() {
            return runs.map(|mut run| run.swap_remove((phase / DELTA) as usize)).collect();
        }
        let (mut known, mut waiting) = (HashMap::new(), Vec::new());
        let mut sort = |mut run: Vec<Linear>| {
            let (start, run) = match offsets(&run) {
                Some(offsets) => match self.stretch(builder, &offsets) {
                    Some(stretch) => return (stretch + &run[0], None),
                    None => (run.swap_remove(0), Run::Clear(offsets)),
                },
                // It fills a rotation by itself, and the builder knows one that it has seen.
                None if self.len == BOXES => {
                    let table = run.try_into().expect("a run is as long as its selector says");
                    return (builder.rotate(&self.value, table, precision).swap_remove(0), None);
                }
                None => (Linear::default(), Run::Encrypted(run)),
            };
            let index = known.entry(run).or_insert_with_key(|run| {
                waiting.push(run.clone());
                waiting.len() - 1
            });
            (start, Some(*index))
        };
        let picks: Vec<(Linear, Option<usize>)> = runs.map(&mut sort).collect();
        let read = self.read(builder, &waiting, reading, precision);
        let settle = |(start, index): (Linear, Option<usize>)| match index {
            Some(index) => read[index].clone() + &start,
            None => start,
        };
        picks.into_iter().map(settle).collect()
    }

    /// Each of `count` digits of a clear function of the selector, which gives their bit pattern.
    pub fn tabulate(&self, builder: &mut Builder, count: usize, function: impl Fn(u64) -> u64) -> Vec<Linear> {
        // The last digit takes all that is left, which a carry may need.
        let mask = |digit: usize| if digit + 1 < count { 3 } else { u64::MAX };
        let run =
            |digit| (0..self.len as u64).map(|at| Linear::digit(function(at) >> (2 * digit) & mask(digit))).collect();
        self.pick(builder, (0..count).map(run), Reading::MultiValue, Precision::Fast)
    }

    /// The offsets as a sum of multiples of the digits, unless that is noisier than a rotation.
    fn stretch(&self, builder: &Builder, offsets: &Offsets) -> Option<Linear> {
        let (mut slopes, mut shift) = (Vec::new(), 0);
        for (digit, bits) in &self.digits {
            slopes.push((digit, i64::from(offsets[1 << shift]), shift, (1 << bits) - 1));
            shift += bits;
        }
        let on_line =
            |at: usize| slopes.iter().map(|&(_, slope, shift, mask)| slope * (at as i64 >> shift & mask)).sum::<i64>();
        if (0..self.len).any(|at| on_line(at) != i64::from(offsets[at])) {
            return None;
        }
        let sum = slopes.iter().fold(Linear::default(), |sum, &(digit, slope, ..)| sum + &(digit * slope));
        (builder.variance(&sum) <= builder.noise().rotation(Precision::Fast)).then_some(sum)
    }

    fn read(&self, builder: &mut Builder, runs: &[Run], reading: Reading, precision: Precision) -> Vec<Linear> {
        let (clear, encrypted): (Vec<usize>, Vec<usize>) =
            (0..runs.len()).partition(|&at| runs[at].offsets().is_some());
        let to_a_rotation = (BOXES / self.len).max(1);
        let spared = runs.len().div_ceil(to_a_rotation) - encrypted.len().div_ceil(to_a_rotation);
        let (mut read, mut plain) = (vec![Linear::default(); runs.len()], encrypted);
        if reading == Reading::MultiValue && spared > 1 || self.len > BOXES {
            let sums = self.sums_of_steps(builder, runs.iter().filter_map(Run::offsets));
            clear.into_iter().zip(sums).for_each(|(at, sum)| read[at] = sum);
        } else {
            plain.extend(clear);
        }
        for group in plain.chunks(to_a_rotation) {
            let entry = |at: usize| group.get(at / self.len).map(|&run| runs[run].entry(at % self.len));
            let boxes = builder.rotate(&self.value, from_fn(|at| entry(at).unwrap_or_default()), precision);
            group.iter().zip(boxes.into_iter().step_by(self.len)).for_each(|(&at, entry)| read[at] = entry);
        }
        read
    }

    /// Box `k` of a constant table of ½ is ½ while `selector + k < 16` and −½ from there on. So
    /// `½ − box[16 − i]` is 1 where `selector ≥ i`, and a run is a sum of such steps.
    fn sums_of_steps<'a>(&self, builder: &mut Builder, runs: impl Iterator<Item = &'a Offsets> + Clone) -> Vec<Linear> {
        let rises = |run: &'a Offsets| (1..self.len).map(move |at| (at, i64::from(run[at] - run[at - 1])));
        let is_steep = runs.clone().flat_map(rises).any(|(_, rise)| rise.abs() > 1);
        let steps = builder.rotate_to_scale(&self.value, [DELTA / 2; BOXES], Precision::Fine, is_steep);
        let sum = |run: &'a Offsets| {
            let halves = Linear::phase((DELTA / 2).wrapping_mul(run[self.len - 1] as u64));
            steps.sum(rises(run).map(|(at, rise)| (BOXES - at, -rise))) + &halves
        };
        runs.map(sum).collect()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Run {
    Clear(Offsets),
    Encrypted(Vec<Linear>),
}

impl Run {
    fn offsets(&self) -> Option<&Offsets> {
        match self {
            Self::Clear(offsets) => Some(offsets),
            Self::Encrypted(_) => None,
        }
    }

    fn entry(&self, at: usize) -> Linear {
        match self {
            Self::Clear(offsets) => Linear::phase(DELTA.wrapping_mul(offsets[at] as u64)),
            Self::Encrypted(entries) => entries[at].clone(),
        }
    }
}

/// How far each entry of a run is above the first.
type Offsets = [i8; BOXES + 1];

/// `None` unless the entries differ by clear amounts.
fn offsets(run: &[Linear]) -> Option<Offsets> {
    let offset = |entry: &Linear| (entry.constant().wrapping_sub(run[0].constant()) as i64 / DELTA as i64) as i8;
    run.iter().all(|entry| entry.terms() == run[0].terms()).then(|| from_fn(|at| run.get(at).map_or(0, offset)))
}
