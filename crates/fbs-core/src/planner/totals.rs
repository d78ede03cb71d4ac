//! Long sums and dot products, as trees of partial sums that leave a few terms for the fused circuit.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Form, Op, Planner};
use crate::{Method, Result, methods::Sum, plan::Place};

/// `weight ·` a stored number.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub place: Place,
    pub form: Form,
    pub weight: i128,
}

impl Planner<'_> {
    /// Terms that add up to a `sum` or a `dot`, modulo its type.
    ///
    /// Elements of one weight are added first. Where few share a weight, each weight is cut into
    /// hexadecimal digits, which many share (Pippenger's buckets).
    pub(super) fn terms(&mut self, id: usize) -> Result<Vec<Term>> {
        let (items, item) = (self.items, &self.items[id]);
        let vector = self.values[item.operands[0]].clone();
        let weights = item.operands.get(1).map_or(&[1][..], |&weights| match &items[weights].op {
            Op::Constant(weights) => weights,
            _ => unreachable!("a dot product's weights are clear"),
        });
        let terms = || {
            let all = vector.elements().zip(weights.iter().cycle()).map(|((place, form), &weight)| Term {
                place,
                form,
                weight,
            });
            all.filter(|term| term.weight != 0)
        };
        let exact = |planner: &Self, term: Term| Term { form: planner.exact_form(term.place, term.form), ..term };
        let len = items[item.operands[0]].len;
        self.spend(vector.segments().len() + len / 8)?;
        if terms().take(CALL_DIGITS + 1).map(|term| term.form.ty.digits()).sum::<usize>() <= CALL_DIGITS {
            return Ok(terms().map(|term| exact(self, term)).collect());
        }

        let are_shared = weights.iter().collect::<HashSet<_>>().len() <= 16.max(len / 32).min(MAX_BUCKETS);
        let mut trees = Trees { id, buckets: BTreeMap::new(), circuits: HashMap::new() };
        for term in terms() {
            let term = exact(self, term);
            for weight in if are_shared { vec![term.weight] } else { hexadecimal_parts(term.weight) } {
                trees.add(self, Term { weight, ..term }, 0)?;
            }
        }
        let leftovers = std::mem::take(&mut trees.buckets).into_values();
        leftovers.map(|levels| trees.add_up(self, levels.into_iter().flat_map(|(terms, _)| terms).collect())).collect()
    }
}

struct Trees {
    id: usize,
    /// For each weight and each level of its tree, the terms that wait and the count of their digits.
    buckets: BTreeMap<i128, Vec<(Vec<Term>, usize)>>,
    circuits: HashMap<Vec<Form>, usize>,
}

impl Trees {
    fn add(&mut self, planner: &mut Planner, term: Term, level: usize) -> Result<()> {
        let levels = self.buckets.entry(term.weight).or_default();
        levels.resize_with(levels.len().max(level + 1), Default::default);
        levels[level].0.push(term);
        levels[level].1 += term.form.ty.digits();
        if levels[level].1 < CALL_DIGITS {
            return Ok(());
        }
        let (terms, _) = std::mem::take(&mut levels[level]);
        let partial = self.add_up(planner, terms)?;
        self.add(planner, partial, level + 1)
    }

    /// One term for several of one weight.
    fn add_up(&mut self, planner: &mut Planner, terms: Vec<Term>) -> Result<Term> {
        if let [term] = terms[..] {
            return Ok(term);
        }
        let (reads, forms): (Vec<Place>, Vec<Form>) = terms.iter().map(|term| (term.place, term.form)).unzip();
        if !self.circuits.contains_key(&forms) {
            let (item, mut draft) = (&planner.items[self.id], planner.draft(planner.workers));
            draft.begin(item.function().map_or("sum", |function| function.name()), Method::Auto);
            let sum = Sum::of(forms.iter().map(|&form| (draft.input(form), 1)));
            let partial = sum.settle_modulo(&mut draft.builder, item.ty.bits());
            self.circuits.insert(forms.clone(), planner.keep(draft, vec![partial])?);
        }
        let circuit = self.circuits[&forms];
        Ok(Term {
            place: planner.call_once(circuit, &reads)?,
            form: planner.outputs[circuit][0],
            weight: terms[0].weight,
        })
    }
}

/// Multiples of powers of 16, by −8 to 7 and not 0, that add up to the weight.
fn hexadecimal_parts(mut rest: i128) -> Vec<i128> {
    let mut parts = Vec::new();
    while rest != 0 {
        let shift = rest.trailing_zeros() / 4 * 4;
        parts.push(((((rest >> shift) + 8) & 15) - 8) << shift);
        rest -= parts[parts.len() - 1];
    }
    parts
}

/// How many digits one call adds. Its final ripple is then a few per cent of its work.
const CALL_DIGITS: usize = 512;
/// As many as hexadecimal parts can fill.
const MAX_BUCKETS: usize = 256;
