//! The circuit for one element or comparator: its method, its variant, and the refreshes that it needs.

use super::{MAX_GATE_BITS, Method, Table};
use crate::{
    IntType, Shape,
    circuit::{Builder, Circuit, Linear},
    methods::{self, Chain, DigitTable, Fold, Reading, unary_tree, wide},
    noise::Noise,
    params::Family,
};

/// A function of one or two integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gate<'a> {
    Copy,
    FlipSign,
    Compare,
    Relu,
    Add,
    /// The greater operand and, with `both`, the lesser. `is_last` if only outputs follow.
    Max {
        both: bool,
        is_last: bool,
    },
    Lookup(&'a Table),
    /// It knows the table's shape and no more.
    EncryptedLookup(Shape),
}

/// How much of the machine a gate may count on.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// Gates that can run side by side.
    pub copies: usize,
    pub workers: usize,
}

/// A gate's circuit, and how it came about.
#[derive(Debug)]
pub(super) struct Built {
    pub name: &'static str,
    pub method: Method,
    pub circuit: Circuit,
}

impl Gate<'_> {
    /// The best circuit by `method` for operands with these variances, none of which is past the
    /// limit: the one with the least work or, with workers to spare, the one that ends first.
    /// `None` if the method has none.
    pub fn circuit(self, method: Method, ty: IntType, variances: &[f64], noise: Noise, room: Room) -> Option<Built> {
        let table = match self {
            Self::Lookup(table) => Some(DigitTable::of_values(table.out_type(), table.entries())),
            Self::Max { both, .. } if ty.bits() <= MAX_GATE_BITS => Some(DigitTable::max_and_min(ty, both)),
            _ => None,
        };
        let chains = match (&table, method) {
            (Some(table), Method::Auto | Method::Chaining) if !matches!(noise.family, Family::Sorted(_)) => {
                Chain::find(ty, variances.len(), table)
            }
            _ => vec![],
        };
        let mut recipes = self.recipes(ty, room, table.as_ref(), &chains);
        match (noise.family, self, &table) {
            (Family::Circuit, Self::Lookup(_), Some(table)) => recipes.push(Recipe::Multiplexed(table)),
            (Family::Sorted(slicing), _, Some(table)) => recipes = vec![Recipe::Sorted(table, slicing.digit_bits)],
            _ => {}
        }
        recipes.retain(|recipe| match (method, recipe) {
            // The multi-value tree reads runs plainly wherever that is cheaper.
            (Method::Auto, Recipe::Tree(_, Reading::Plain)) => false,
            (Method::Auto, _) | (_, Recipe::Digitwise | Recipe::Sorted(..)) => true,
            _ => recipe.method() == method,
        });
        let build = |recipe: Recipe| {
            let circuit = self.fit(recipe, ty, variances, noise).filter(|circuit| circuit.schedule.held <= MAX_HELD)?;
            let method = if method == Method::Auto { recipe.method() } else { method };
            Some(Built { name: self.name(), method, circuit })
        };
        let rank = |Built { circuit, .. }: &Built| {
            let latency = (room.workers > room.copies).then(|| circuit.cost.latency(room.copies, room.workers));
            (latency, circuit.cost.work)
        };
        recipes
            .into_iter()
            .filter_map(build)
            .reduce(|best, other| if rank(&other) < rank(&best) { other } else { best })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::FlipSign => "flip-sign",
            Self::Compare => "compare",
            Self::Relu => "relu",
            Self::Add => "add",
            Self::Max { both: false, .. } => "max",
            Self::Max { both: true, .. } => "min-max",
            Self::Lookup(_) | Self::EncryptedLookup(_) => "lut",
        }
    }

    /// Every way to build it. Those that buy depth with rotations need workers to spare.
    fn recipes<'a>(
        self,
        ty: IntType,
        room: Room,
        table: Option<&'a DigitTable>,
        chains: &'a [Chain],
    ) -> Vec<Recipe<'a>> {
        let ripple = |order| Recipe::Carry { order, segment: ty.digits() };
        let mut recipes = match self {
            Self::Copy | Self::FlipSign => vec![Recipe::Digitwise],
            Self::Compare | Self::Relu | Self::Max { both: false, .. } => vec![ripple(Fold::Chain), Recipe::UnaryTree],
            Self::Add | Self::Max { both: true, .. } => vec![ripple(Fold::Chain)],
            Self::Lookup(_) => vec![],
            Self::EncryptedLookup(table) => vec![Recipe::EncryptedTree(table)],
        };
        match self {
            _ if room.workers <= room.copies => {}
            Self::Max { .. } => recipes.push(ripple(Fold::Tree)),
            Self::Add => {
                let orders = |segment| [Fold::Chain, Fold::Tree].map(|order| Recipe::Carry { order, segment });
                recipes.extend((2..ty.digits()).step_by(2).flat_map(orders));
            }
            _ => {}
        }
        let readings = [Reading::Plain, Reading::MultiValue];
        recipes.extend(chains.iter().flat_map(|chain| readings.map(|reading| Recipe::Chain(chain, reading))));
        // The plain tree of a lone maximum is the unary one.
        let first = usize::from(matches!(self, Self::Max { both: false, .. }));
        recipes.extend(
            table.iter().flat_map(|table| readings[first..].iter().map(|&reading| Recipe::Tree(table, reading))),
        );
        recipes
    }

    /// Operands are refreshed, the noisiest first, until the circuit fits the budget.
    fn fit(self, recipe: Recipe, ty: IntType, variances: &[f64], noise: Noise) -> Option<Circuit> {
        let mut noisiest_first: Vec<usize> = (0..variances.len()).collect();
        noisiest_first.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        // A select's outputs keep the noise of either operand. With one refreshed, the next layer of a
        // network would need another refresh, unless the other operand has most of its way to go.
        let is_both_or_none = matches!(self, Self::Max { is_last: false, .. })
            && variances.iter().all(|&variance| variance > noise.limit / 400.0);
        (0..=variances.len()).filter(|&refreshed| !(is_both_or_none && refreshed == 1)).find_map(|refreshed| {
            let digits = if let Recipe::Sorted(..) = recipe { 1 } else { ty.digits() };
            let (mut builder, mut operands) = Builder::new(noise, variances.iter().map(|&variance| (digits, variance)));
            for &operand in &noisiest_first[..refreshed] {
                operands[operand] = methods::refresh(&mut builder, &operands[operand]);
            }
            let digits = self.build(&mut builder, recipe, ty, &operands);
            let each = if let Self::Max { .. } = self { ty.digits() } else { digits.len() };
            builder.finish(digits.chunks(each).map(<[_]>::to_vec).collect())
        })
    }

    /// The digits of all outputs, one output after another.
    fn build(self, builder: &mut Builder, recipe: Recipe, ty: IntType, operands: &[Vec<Linear>]) -> Vec<Linear> {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        match (self, recipe) {
            (_, Recipe::Chain(chain, reading)) => chain.build(builder, operands, reading),
            (_, Recipe::Tree(table, reading)) => {
                methods::lookup(builder, ty, operands, table.digits, |index, digit| table.digit(index, digit), reading)
            }
            (_, Recipe::EncryptedTree(table)) => {
                let (node, digits) = (builder.table(table.variance()), table.ty().digits());
                let entry = |index, digit| Linear::atom(node, index * digits + digit);
                methods::lookup(builder, ty, operands, digits, entry, Reading::Plain)
            }
            (_, Recipe::Sorted(table, bits)) => vec![wide::sorted(builder, bits, ty, operands, &table.entries)],
            (_, Recipe::Multiplexed(table)) => wide::multiplexed(builder, ty, operands, table),
            (Self::Copy, _) => a.clone(),
            (Self::FlipSign, _) => methods::flip_sign(builder, a),
            (Self::Compare, Recipe::UnaryTree) => vec![unary_tree::compare(builder, ty, a, b)],
            (Self::Relu, Recipe::UnaryTree) => unary_tree::relu(builder, ty, a),
            (Self::Max { is_last, .. }, Recipe::UnaryTree) => unary_tree::max(builder, ty, [a, b], is_last),
            (Self::Compare, _) => vec![methods::compare(builder, ty, a, b)],
            (Self::Relu, _) => methods::relu(builder, ty, a),
            (Self::Add, Recipe::Carry { order, segment }) => methods::add(builder, ty, a, b, segment, order),
            (Self::Max { both, is_last }, Recipe::Carry { order, .. }) => {
                methods::max_and_min(builder, ty, [a, b], order, both, is_last).concat()
            }
            _ => unreachable!("a gate is built only by its own recipes"),
        }
    }
}

/// One way to build a gate.
#[derive(Clone, Copy)]
enum Recipe<'a> {
    /// Each digit by itself, which suits every method.
    Digitwise,
    /// The operation's own chain. A carry ripples through `segment` digits.
    Carry {
        order: Fold,
        segment: usize,
    },
    Chain(&'a Chain, Reading),
    UnaryTree,
    Tree(&'a DigitTable, Reading),
    EncryptedTree(Shape),
    /// On a digit of this many bits.
    Sorted(&'a DigitTable, u32),
    Multiplexed(&'a DigitTable),
}

impl Recipe<'_> {
    fn method(self) -> Method {
        match self {
            Self::Digitwise | Self::Carry { .. } | Self::Chain(..) => Method::Chaining,
            Self::UnaryTree | Self::Tree(_, Reading::Plain) | Self::EncryptedTree(_) => Method::Tree,
            Self::Tree(_, Reading::MultiValue) => Method::TreeMv,
            Self::Sorted(..) => Method::Sorted,
            Self::Multiplexed(_) => Method::Circuit,
        }
    }
}

/// The most values, of 32 KiB each, that one element may hold for later readers. Only a plain tree
/// with very many repeated sub-tables comes past it.
const MAX_HELD: usize = 10_000;
