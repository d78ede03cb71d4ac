//! Element-wise steps of one length, as one circuit that is replayed along the vectors.
//!
//! The vectors are cut into pieces wherever an operand's form or the set of needed steps changes.
//! Pieces that are alike share a circuit.

use std::collections::{BTreeSet, HashMap};

use super::{
    Form, Op, Planner, Segment,
    element::{Element, Pending},
    totals::Term,
};
use crate::{
    Function, Result, Shape,
    methods::Sum,
    params::BOXES,
    plan::{Place, Store},
};

/// The longest constant whose every element gets a circuit of its own. A longer one is read like an input.
pub(super) const MAX_SPECIALISED: usize = 4096;

/// All that the circuit of a piece depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Piece {
    steps: Vec<usize>,
    /// What they read from outside.
    operands: Vec<(usize, Form)>,
    tables: Vec<(usize, Form)>,
    /// How many elements one call computes.
    tile: usize,
}

impl Planner<'_> {
    pub(super) fn fuse(&mut self, len: usize, members: &[usize]) -> Result<()> {
        let items = self.items;
        let mut totals = Vec::new();
        for &id in members.iter().filter(|&&id| matches!(items[id].function(), Some(Function::Sum | Function::Dot))) {
            totals.push((id, self.terms(id)?));
        }
        let ends = members.iter().flat_map(|&id| &items[id].needed).flat_map(|range| [range.start, range.end]);
        let (ends, mut known): (BTreeSet<usize>, _) = (ends.collect(), HashMap::new());
        let mut start = 0;
        while let Some(&end) = ends.range(start + 1..).next() {
            let steps: Vec<usize> = members.iter().copied().filter(|&id| items[id].needs(start)).collect();
            self.spend(1 + members.len() / 4)?;
            if steps.is_empty() {
                start = end;
                continue;
            }
            let (piece, mut reads, count) = self.piece(steps, len, start, end);
            reads.extend(totals.iter().flat_map(|(_, terms)| terms).map(|term| term.place));
            if !known.contains_key(&piece) {
                known.insert(piece.clone(), self.fused_circuit(&piece, len, &totals)?);
            }
            let writes = self.writes(&piece, known[&piece], len, start, count)?;
            self.call(known[&piece], count / piece.tile, &reads, &writes)?;
            start += count;
        }
        Ok(())
    }

    /// The piece that begins at `start`, what its first call reads, and its length.
    fn piece(&self, steps: Vec<usize>, len: usize, start: usize, end: usize) -> (Piece, Vec<Place>, usize) {
        let (mut operands, mut tables, mut shares_a_condition) = (BTreeSet::new(), BTreeSet::new(), false);
        for step in steps.iter().map(|&id| &self.items[id]) {
            for (at, &id) in step.operands.iter().enumerate() {
                let operand = &self.items[id];
                match step.function() {
                    Some(Function::Sum | Function::Dot) => {}
                    Some(Function::Lut) if at == 0 => {
                        tables.extend((!matches!(operand.op, Op::Constant(_))).then_some(id))
                    }
                    _ => operands.extend((!step.is_fused_with(operand)).then_some(id)),
                }
                let is_condition = at == 0 && step.function() == Some(Function::Select);
                shares_a_condition |= is_condition && operand.len < len && !matches!(operand.op, Op::Constant(_));
            }
        }
        let segment = |&id: &usize| match self.items[id].len {
            1 => Segment {
                len,
                place: Place { step: 0, ..self.values[id].segment_from(0).place },
                ..self.values[id].segment_from(0)
            },
            _ => self.values[id].segment_from(start),
        };
        let mut segments: Vec<Segment> = operands.iter().map(segment).collect();
        let mut count = segments.iter().map(|segment| segment.len).fold(end - start, usize::min);
        // Elements that are selected by one bit fill the boxes of its rotations together.
        let tile = if shares_a_condition && steps.len() <= MAX_TILED_STEPS { count.min(BOXES) } else { 1 };
        let may_specialise = tile == 1 && len <= MAX_SPECIALISED && self.effort < SPECIALISING_EFFORT;
        for segment in &mut segments {
            let exact = self.exact_form(segment.place, segment.form);
            if exact != segment.form && (may_specialise || segment.place.step == 0) {
                (segment.form, count) = (exact, if segment.place.step == 0 { count } else { 1 });
            }
        }

        let whole = |&id: &usize| match self.values[id].segments()[0] {
            Segment { place: Place { store: Store::Vector(vector), .. }, form, .. } => {
                (Place { store: Store::Table(vector), index: 0, step: 0 }, (id, form))
            }
            _ => unreachable!("an encrypted table is an input or was stored"),
        };
        let (mut reads, tables): (Vec<Place>, _) = tables.iter().map(whole).unzip();
        for at in 0..tile {
            let moving = segments.iter().filter(|segment| at == 0 || segment.place.step > 0);
            reads.extend(moving.map(|segment| segment.place.advanced(at).striding(tile)));
        }
        let operands = operands.into_iter().zip(segments.iter().map(|segment| segment.form)).collect();
        (Piece { steps, operands, tables, tile }, reads, count - count % tile)
    }

    fn fused_circuit(&mut self, piece: &Piece, len: usize, totals: &[(usize, Vec<Term>)]) -> Result<usize> {
        let mut draft = self.draft(len.div_ceil(piece.tile) * self.width(&piece.steps));
        let tables = piece.tables.iter().map(|&(id, form)| (id, draft.table(form))).collect();
        let mut element =
            Element { items: self.items, methods: self.methods, numbers: HashMap::new(), tables, sums: HashMap::new() };
        let mut outputs = Vec::new();
        for at in 0..piece.tile {
            for &(id, form) in piece.operands.iter().filter(|(id, _)| at == 0 || self.items[*id].len > 1) {
                element.numbers.insert(id, draft.input(form));
            }
            element.sums.clear();
            for (id, terms) in totals {
                let sum = Sum::of(terms.iter().map(|term| (draft.input(term.form), term.weight)));
                let (bounds, bits) = (self.items[*id].bounds, self.items[*id].ty.bits());
                let is_exact = sum.bounds().is_some_and(|bounds| bounds.fits(self.items[*id].ty));
                element.sums.insert(*id, Pending { sum, bits: if is_exact { i128::BITS } else { bits }, bounds });
            }
            for &id in &piece.steps {
                element.compute(&mut draft, id)?;
                self.check_effort(draft.builder.effort)?;
            }
            outputs.extend(self.exports(piece).map(|id| element.numbers[&id].clone()));
        }
        self.keep(draft, outputs)
    }

    /// Finds a home for each result of a piece, and gives where its first call writes.
    fn writes(&mut self, piece: &Piece, circuit: usize, len: usize, start: usize, count: usize) -> Result<Vec<Place>> {
        let (exports, mut homes) = (self.exports(piece).collect::<Vec<_>>(), Vec::new());
        for (at, &id) in exports.iter().enumerate() {
            let forms = self.outputs[circuit][at..].iter().step_by(exports.len());
            let (form, variance) = (self.outputs[circuit][at], forms.map(Form::variance).fold(0.0, f64::max));
            let packed = variance + self.noise.result;
            let mut segment = Segment {
                start,
                len: count,
                place: Place::start_of(Store::Register),
                form: Form::new(form.ty, form.bounds, packed),
            };
            match self.items[id].op {
                Op::Store { vector, .. } => {
                    let shape = &mut self.plan.vectors[vector];
                    *shape = Shape::new(shape.ty(), shape.len(), shape.variance().max(packed))?;
                    let (place, form) = (
                        Place::start_of(Store::Vector(vector as u32)),
                        Form::new(form.ty, form.bounds, shape.variance()),
                    );
                    self.values[id] = Segment { start: 0, len, place, form }.into();
                    homes.push(place.advanced(start));
                    continue;
                }
                _ if len > MAX_LOOSE_LEN => {
                    segment.place = Place::start_of(Store::Vector(self.plan.vectors.len() as u32));
                    self.plan.vectors.push(Shape::new(form.ty, count, packed)?);
                    self.spend(16)?;
                }
                _ => {
                    (segment.place, segment.form) =
                        (self.plan.calls.new_registers(count), Form::new(form.ty, form.bounds, variance));
                    self.spend(1 + count / 16)?;
                }
            }
            self.values[id].push(segment);
            homes.push(segment.place);
        }
        Ok((0..piece.tile)
            .flat_map(|at| homes.iter().map(move |home| home.advanced(at).striding(piece.tile)))
            .collect())
    }

    /// The steps whose results leave the circuit.
    fn exports(&self, piece: &Piece) -> impl Iterator<Item = usize> {
        piece.steps.iter().copied().filter(|&id| {
            let item = &self.items[id];
            item.function().is_none() || item.readers.iter().any(|&reader| !self.items[reader].is_fused_with(item))
        })
    }

    /// How many of these steps can run side by side, on average.
    fn width(&self, steps: &[usize]) -> usize {
        let mut depths: HashMap<usize, usize> = HashMap::new();
        for &id in steps.iter().filter(|&&id| self.items[id].function().is_some()) {
            let before = self.items[id].operands.iter().filter_map(|operand| depths.get(operand)).max();
            depths.insert(id, before.map_or(1, |depth| depth + 1));
        }
        depths.values().max().map_or(1, |deepest| depths.len() / deepest)
    }
}

/// A longer vector is packed between stages, as loose digits take 16 KiB each.
const MAX_LOOSE_LEN: usize = 256;
const MAX_TILED_STEPS: usize = 256;
/// Constants get circuits of their own only while the plan is small.
const SPECIALISING_EFFORT: usize = 1 << 20;
