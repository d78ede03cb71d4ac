//! The steps that rank one vector, on one network. A record has *columns*: its key, its index and
//! any values that are sorted by it. A match moves only the columns that something still needs.

use std::collections::{HashMap, hash_map::Entry};

use super::{
    Form, MAX_EFFORT, Planner, Segment, Vector,
    network::{Match, Network, RESULTS, Record},
    recipes::Pick,
};
use crate::{
    Function, IntType, Method, Result,
    bounds::Bounds,
    methods::Number,
    plan::{Place, Store},
};

/// A set of columns, one bit each.
type Columns = u32;
const KEY: usize = 0;
const INDEX: usize = 1;

/// What all records share of a column.
struct Column {
    elements: Vector,
    ty: IntType,
    bounds: Bounds,
}

struct Ranking {
    network: Network,
    columns: Vec<Column>,
    /// Those that decide a match.
    compared: Columns,
    is_descending: bool,
    /// For each result of each match.
    needed: Vec<[Columns; RESULTS]>,
    /// Each played match's circuit, and its first register.
    played: Vec<(u32, u32)>,
}

impl Planner<'_> {
    pub(super) fn rank(&mut self, keys: usize, is_descending: bool, members: &[usize]) -> Result<()> {
        members
            .chunks(Columns::BITS as usize - 2)
            .try_for_each(|members| self.rank_together(keys, is_descending, members))
    }

    fn rank_together(&mut self, keys: usize, is_descending: bool, members: &[usize]) -> Result<()> {
        let (items, method) = (self.items, self.methods[0]);
        let (len, is_by_gates) = (items[keys].len, matches!(method, Method::Tree | Method::TreeMv));
        let indexes = Bounds { low: 0, high: len as i128 - 1 };
        let index_type = indexes.working_type(IntType::I64);
        let counter = Segment {
            start: 0,
            len,
            place: Place::start_of(Store::Counter(index_type)),
            form: Form::new(index_type, indexes, 0.0),
        };
        let mut columns = vec![self.column(keys), Column { elements: counter.into(), ty: index_type, bounds: indexes }];
        let mut column_of = |id: usize| match items[id].function() {
            Some(Function::ArgMin | Function::ArgMax) => INDEX,
            Some(Function::SortBy) => {
                columns.push(self.column(items[id].operands[1]));
                columns.len() - 1
            }
            _ => KEY,
        };
        let wanted: Vec<(usize, usize)> = members.iter().map(|&id| (id, column_of(id))).collect();
        let places = members.iter().flat_map(|&id| &items[id].needed).map(|range| range.end).max().unwrap_or(1);
        let network = Network::new(len, places, !is_by_gates, (MAX_EFFORT - self.effort) / 2);
        self.spend(network.as_ref().map_or(MAX_EFFORT + 1, |network| network.matches.len()))?;
        let Some(network) = network else { return Ok(()) };

        // The index breaks ties where their order shows.
        let compared = 1 << KEY | Columns::from(columns.len() > 2) << INDEX;
        let (needed, played) = (vec![[0; RESULTS]; network.matches.len()], vec![(0, 0); network.matches.len()]);
        let mut ranking = Ranking { network, columns, compared, is_descending, needed, played };
        let places_of = |id: usize| items[id].needed.iter().cloned().flatten();
        for &(id, column) in &wanted {
            places_of(id).for_each(|place| ranking.need(ranking.network.places[place], 1 << column));
        }
        let order = ranking.needed_matches(places);

        // A sign that shares its digit costs each match a rotation, or each value two. A gate's table
        // knows the order by itself.
        let key_type = ranking.columns[KEY].ty;
        let is_sign_shared = key_type.is_signed() && key_type.bits().is_multiple_of(2) && key_type.digits() > 1;
        let flips = is_sign_shared && !is_by_gates && order.len() > len + places;
        let mut flippers = HashMap::new();
        if flips {
            let Column { elements, bounds, .. } = &ranking.columns[KEY];
            let (mut flipped, bounds) = (Vector::default(), *bounds);
            for (at, element) in elements.elements().enumerate() {
                flipped.push(self.flip(&mut flippers, at, element, key_type, bounds)?);
            }
            let Form { ty, bounds, .. } = flipped.segments()[0].form;
            ranking.columns[KEY] = Column { elements: flipped, ty, bounds };
        }
        let mut circuits = HashMap::new();
        order.into_iter().try_for_each(|at| self.play(&mut ranking, at, &mut circuits))?;

        for (id, column) in wanted {
            for at in places_of(id) {
                let (place, form) = self.cell(&ranking, ranking.network.places[at], column);
                let segment = match column {
                    KEY if flips => self.flip(&mut flippers, at, (place, form), form.ty, form.bounds)?,
                    _ => Segment { start: at, len: 1, place, form },
                };
                self.values[id].push(segment);
            }
        }
        Ok(())
    }

    fn column(&self, id: usize) -> Column {
        let (elements, item) = (self.values[id].clone(), &self.items[id]);
        let forms = || elements.segments().iter().map(|segment| segment.form);
        let ty = Number::common_type(&forms().map(|form| form.ty).collect::<Vec<_>>(), item.ty);
        let bounds = forms().map(|form| form.bounds).reduce(Bounds::hull).unwrap_or(item.bounds);
        Column { elements, ty, bounds }
    }

    fn cell(&self, ranking: &Ranking, record: Record, column: usize) -> (Place, Form) {
        let Some((at, result)) = ranking.network.origin(record) else {
            let segment = ranking.columns[column].elements.segment_from(record as usize);
            return (segment.place, segment.form);
        };
        let (needed, (circuit, first)) = (&ranking.needed[at], ranking.played[at]);
        let before = needed[..result].iter().map(|columns| columns.count_ones()).sum::<u32>();
        let output = before + (needed[result] & ((1 << column) - 1)).count_ones();
        (
            Place { store: Store::Register, index: first + output, step: 1 },
            self.outputs[circuit as usize][output as usize],
        )
    }

    fn play(
        &mut self,
        ranking: &mut Ranking,
        at: usize,
        circuits: &mut HashMap<([Columns; RESULTS], Vec<Form>), usize>,
    ) -> Result<()> {
        let (needed, pairs) = (ranking.needed[at], ranking.pairs(at));
        let cells =
            pairs.iter().flat_map(|&(records, column)| records.map(|record| self.cell(ranking, record, column)));
        let (reads, forms): (Vec<Place>, Vec<Form>) = cells.unzip();
        let key = (needed, forms);
        let circuit = match circuits.get(&key) {
            Some(&circuit) => circuit,
            None => {
                let circuit = self.match_circuit(ranking, at, &pairs, &key.1)?;
                *circuits.entry(key).or_insert(circuit)
            }
        };
        ranking.played[at] = (circuit as u32, self.call_once(circuit, &reads)?.index);
        Ok(())
    }

    fn match_circuit(
        &mut self,
        ranking: &Ranking,
        at: usize,
        pairs: &[([Record; 2], usize)],
        forms: &[Form],
    ) -> Result<usize> {
        let (needed, mut draft) = (ranking.needed[at], self.draft((ranking.network.len / 2).max(1)));
        let name = match (needed[0] != 0 && needed[1] != 0, (needed[0] != 0) == ranking.is_descending) {
            (true, _) => "min-max",
            (_, true) => "max",
            (_, false) => "min",
        };
        draft.begin(name, self.methods[0]);
        let operand = |(&form, &(_, column)): (&Form, &([Record; 2], usize))| {
            let Column { ty, bounds, .. } = ranking.columns[column];
            Number { bounds, ..draft.input(form).in_type(&mut draft.builder, ty) }
        };
        let mut operands: Vec<Number> =
            forms.iter().zip(pairs.iter().flat_map(|pair| [pair; 2])).map(operand).collect();
        let own = pairs.len() - needed[2].count_ones() as usize;
        let mut picks = Vec::new();
        for (result, column) in (0..RESULTS).flat_map(|result| each(needed[result]).map(move |column| (result, column)))
        {
            let skipped = if result == 2 { own } else { 0 };
            let pair =
                skipped + pairs[skipped..].iter().position(|pair| pair.1 == column).expect("a needed column is read");
            // The left one is the winner, unless it is less, in a descending order.
            let side = usize::from((result == 1) == ranking.is_descending);
            let Column { ty: within, bounds, .. } = ranking.columns[column];
            picks.push(Pick { otherwise: 2 * pair + side, if_less: 2 * pair + 1 - side, within, bounds });
        }
        let keys = ranking.compared.count_ones() as usize;
        let outputs = draft.comparator(&mut operands, keys, IntType::I64, &picks, false);
        let in_column = |(number, pick): (Number, &Pick)| Number {
            bounds: pick.bounds,
            ..number.in_type(&mut draft.builder, pick.within)
        };
        let outputs = outputs.into_iter().zip(&picks).map(in_column).collect();
        self.keep(draft, outputs)
    }

    /// An element in `ty`, with its top bit flipped.
    fn flip(
        &mut self,
        circuits: &mut HashMap<Form, usize>,
        start: usize,
        (place, form): (Place, Form),
        ty: IntType,
        bounds: Bounds,
    ) -> Result<Segment> {
        if let Entry::Vacant(circuit) = circuits.entry(form) {
            let mut draft = self.draft(self.workers);
            draft.begin("flip-sign", Method::Auto);
            let number = Number { bounds, ..draft.input(form).in_type(&mut draft.builder, ty) };
            let flipped = number.flipped(&mut draft.builder);
            circuit.insert(self.keep(draft, vec![flipped])?);
        }
        let circuit = circuits[&form];
        Ok(Segment { start, len: 1, place: self.call_once(circuit, &[place])?, form: self.outputs[circuit][0] })
    }
}

impl Ranking {
    fn need(&mut self, record: Record, columns: Columns) {
        if let Some((at, result)) = self.network.origin(record) {
            self.needed[at][result] |= columns;
        }
    }

    /// Spreads the needs back to the elements, and gives the matches that have any. They come in heats,
    /// so that few results wait in memory, and layer by layer within a heat, so that batches fill.
    fn needed_matches(&mut self, places: usize) -> Vec<usize> {
        let mut order = Vec::new();
        for at in (0..self.needed.len()).rev() {
            if self.needed[at] != [0; RESULTS] {
                order.push(at);
                for (records, column) in self.pairs(at) {
                    records.into_iter().for_each(|record| self.need(record, 1 << column));
                }
            }
        }
        order.reverse();
        order.chunks_mut(HEAT * places).for_each(|heat| heat.sort_by_key(|&at| self.network.matches[at].depth));
        order
    }

    /// The cells that a match reads: those that it compares, the deciding one last, then its other
    /// columns, then its riders'. The left key is less exactly where the second record wins.
    fn pairs(&self, at: usize) -> Vec<([Record; 2], usize)> {
        let (Match { first, second, riders, .. }, [winner, loser, rider]) = (self.network.matches[at], self.needed[at]);
        let oriented = |[a, b]: [Record; 2]| if self.is_descending { [a, b] } else { [b, a] };
        let own = each(self.compared).rev().chain(each((winner | loser) & !self.compared));
        let riding = riders.into_iter().flat_map(|riders| each(rider).map(move |column| (oriented(riders), column)));
        own.map(|column| (oriented([first, second]), column)).chain(riding).collect()
    }
}

fn each(columns: Columns) -> impl DoubleEndedIterator<Item = usize> {
    (0..(Columns::BITS - columns.leading_zeros()) as usize).filter(move |column| columns >> column & 1 == 1)
}

/// The matches in one heat, for each place.
const HEAT: usize = 256;
