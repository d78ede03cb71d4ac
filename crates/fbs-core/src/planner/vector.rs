//! Where a vector's elements lie, and what is known of them. Slicing and joining move no data.

use std::ops::Range;

use crate::{IntType, bounds::Bounds, plan::Place};

/// Segments in order. There are gaps where nothing reads the elements.
#[derive(Clone, Debug, Default)]
pub(super) struct Vector(Vec<Segment>);

impl Vector {
    /// One after another, each with its length.
    pub fn joining<'a>(parts: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let (mut segments, mut offset) = (Vec::new(), 0);
        for (part, len) in parts {
            segments.extend(part.0.iter().map(|segment| Segment { start: segment.start + offset, ..*segment }));
            offset += len;
        }
        Self(segments)
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let overlapping = self.0[self.position(range.start)..].iter().take_while(|segment| segment.start < range.end);
        let cut = |segment: &Segment| {
            let rest = segment.from(range.start.max(segment.start));
            Segment { start: rest.start - range.start, len: rest.len.min(range.end - rest.start), ..rest }
        };
        Self(overlapping.map(cut).collect())
    }

    /// The segment that begins with this element, which something reads.
    pub fn segment_from(&self, index: usize) -> Segment {
        self.0[self.position(index)].from(index)
    }

    /// Every element of a vector without gaps.
    pub fn elements(&self) -> impl Iterator<Item = (Place, Form)> {
        self.0.iter().flat_map(|segment| (0..segment.len).map(|at| (segment.place.advanced(at), segment.form)))
    }

    fn position(&self, index: usize) -> usize {
        self.0.partition_point(|segment| segment.start + segment.len <= index)
    }
}

impl From<Segment> for Vector {
    fn from(segment: Segment) -> Self {
        Self(vec![segment])
    }
}

/// Neighbouring elements of one form.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub start: usize,
    pub len: usize,
    pub place: Place,
    pub form: Form,
}

impl Segment {
    fn from(&self, index: usize) -> Self {
        let skipped = index - self.start;
        Self { start: index, len: self.len - skipped, place: self.place.advanced(skipped), form: self.form }
    }
}

/// All that a circuit depends on of a stored number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub ty: IntType,
    pub bounds: Bounds,
    variance_bits: u64,
}

impl Form {
    pub fn new(ty: IntType, bounds: Bounds, variance: f64) -> Self {
        Self { ty, bounds, variance_bits: variance.to_bits() }
    }

    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    pub fn variance(&self) -> f64 {
        f64::from_bits(self.variance_bits)
    }
}
