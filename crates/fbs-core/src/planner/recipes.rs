//! The ways to build each step that has several.

use super::draft::{Draft, Recipe};
use crate::{
    IntType,
    Method::{self, Chaining, Tree, TreeMv},
    bounds::Bounds,
    circuit::{Builder, Linear, NodeId},
    methods::{self, Chain, Choice, DigitTable, Fold, Number, Pair, Reading, Sum, unary_tree, wide},
    params::Family,
    program::MAX_GATE_BITS,
};

/// One result of a comparator: one of two operands, by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pick {
    pub otherwise: usize,
    pub if_less: usize,
    pub within: IntType,
    pub bounds: Bounds,
}

/// `within` is the operands' type in the program. Each recipe fits on refreshed operands.
impl Draft {
    /// A step that has one recipe.
    pub fn plain(&mut self, operands: &mut [Number], build: impl Fn(&mut Builder, &[Number]) -> Number) -> Number {
        self.one(vec![Recipe::single(Chaining, build)], operands)
    }

    /// A sum of two numbers may cut its ripple into segments, which run side by side.
    pub fn settle(&mut self, sum: Sum, within: IntType, bounds: Bounds) -> Number {
        let ty = bounds.working_type(within);
        let Some(mut pair) =
            sum.as_pair().filter(|_| self.has_idle_workers() && ty.digits() > 2 && self.allows(Chaining))
        else {
            return sum.settle(&mut self.builder, within, bounds);
        };
        let mut recipes = vec![Recipe::single(Chaining, |builder, pair| {
            Sum::of(pair.iter().map(|number| (number.clone(), 1))).settle(builder, within, bounds)
        })];
        let fits =
            pair.iter().all(|number| number.ty.bits() <= ty.bits() && (!number.ty.is_signed() || ty.is_signed()));
        for segment in (2..ty.digits()).step_by(2).filter(|_| fits) {
            recipes.extend([Fold::Chain, Fold::Tree].map(|order| {
                Recipe::single(Chaining, move |builder, operands| {
                    let [a, b] = [0, 1].map(|at| operands[at].digits_in(builder, ty));
                    Number { ty, digits: methods::add(builder, ty, &a, &b, segment, order), bounds }
                })
            }));
        }
        self.one(recipes, &mut pair)
    }

    /// Whether the operand at `left` is less than the other.
    pub fn less(&mut self, operands: &mut [Number], left: usize, within: IntType) -> Number {
        let recipe = |order| {
            Recipe::single(Chaining, move |builder, operands| {
                Number::bit(is_less(builder, &[[&operands[left], &operands[1 - left]]], within, order))
            })
        };
        self.one(self.orders().map(recipe).collect(), operands)
    }

    pub fn compare(&mut self, operands: &mut [Number], within: IntType) -> Number {
        let recipe = |method, compare: fn(&mut Builder, IntType, &[Linear], &[Linear]) -> Linear| {
            Recipe::single(method, move |builder, operands| {
                let Pair { ty, a, b } = pair(builder, [&operands[0], &operands[1]], within);
                Number::of(IntType::ORDERING, vec![compare(builder, ty, &a, &b)])
            })
        };
        self.one(vec![recipe(Chaining, methods::compare), recipe(Tree, unary_tree::compare)], operands)
    }

    pub fn relu(&mut self, operands: &mut [Number], within: IntType, bounds: Bounds, is_last: bool) -> Number {
        let recipe = |method, relu: fn(&mut Builder, IntType, &[Linear]) -> Vec<Linear>| {
            Recipe::single(method, move |builder, operands| {
                Number::of(operands[0].ty, relu(builder, operands[0].ty, &operands[0].digits))
            })
        };
        let by_sign = Recipe::single(Chaining, |builder, operands| {
            let (sign, zero) = (operands[0].sign(builder), Number::constant(0, within));
            methods::choose(builder, &sign, &[Choice { if_0: &operands[0], if_1: &zero, within, bounds }], is_last)
                .swap_remove(0)
        });
        let chaining = if operands[0].ty.bits() % 2 == 1 { by_sign } else { recipe(Chaining, methods::relu) };
        self.one(vec![chaining, recipe(Tree, unary_tree::relu)], operands)
    }

    /// Compares the first `keys` pairs of operands, the last pair first, and makes each pick by the verdict.
    pub fn comparator(
        &mut self,
        operands: &mut [Number],
        keys: usize,
        within: IntType,
        picks: &[Pick],
        is_last: bool,
    ) -> Vec<Number> {
        let by_select = |order| {
            Recipe::new(Chaining, move |builder, operands| {
                let keys: Vec<_> = operands[..2 * keys].chunks(2).map(|pair| [&pair[0], &pair[1]]).collect();
                let choice = |&Pick { otherwise, if_less, within, bounds }: &Pick| Choice {
                    if_0: &operands[otherwise],
                    if_1: &operands[if_less],
                    within,
                    bounds,
                };
                let bit = is_less(builder, &keys, within, order);
                methods::choose(builder, &bit, &picks.iter().map(choice).collect::<Vec<_>>(), is_last)
            })
        };
        let ty = Number::common_type(&[operands[0].ty, operands[1].ty], within);
        let ranks: Vec<usize> = picks.iter().map(|pick| pick.if_less).collect();
        let is_lone_max = operands.len() == 2 && ranks == [1];
        let table = (operands.len() == 2 && ty.bits() <= MAX_GATE_BITS).then(|| DigitTable::of_ranks(ty, &ranks));
        let chains = table.as_ref().map_or(vec![], |table| self.chains(ty, 2, table));

        let mut recipes: Vec<Recipe> = self.orders().map(by_select).collect();
        if is_lone_max {
            recipes.push(Recipe::single(Tree, |builder, operands| {
                let Pair { ty, a, b } = pair(builder, [&operands[0], &operands[1]], within);
                Number::of(ty, unary_tree::max(builder, ty, [&a, &b], is_last))
            }));
        }
        if let Some(table) = &table {
            recipes.extend(table_recipes(ty, table, &chains, ty, self.method == Tree && !is_lone_max));
        }
        // A select's outputs keep the noise of either operand. With one key refreshed, the next layer of
        // a network would need another refresh, unless the other key has most of its way to go.
        let limit = self.builder.noise().limit;
        let above = |key: f64, other: f64| {
            let is_above = |&at: &usize| {
                self.builder.greatest_variance(&operands[at].digits) > if at < 2 * keys { key } else { other }
            };
            (0..operands.len()).filter(is_above).collect()
        };
        let refreshes = [vec![], above(limit, limit / 2.0), above(limit / 400.0, limit / 2.0), above(0.0, 0.0)];
        self.best_refreshing(recipes, operands, &refreshes).expect("the method was checked")
    }

    /// `None` if the method cannot read this table.
    pub fn lookup(
        &mut self,
        operands: &mut [Number],
        within: IntType,
        entries: &[i128],
        out: IntType,
    ) -> Option<Number> {
        let (ty, index) = narrowed_index(operands, within);
        let table =
            DigitTable::of_values(out, (0..1 << (ty.bits() as usize * operands.len())).map(|at| entries[index(at)]));
        let (family, chains) = (self.builder.noise().family, self.chains(ty, operands.len(), &table));
        let mut recipes = table_recipes(ty, &table, &chains, out, self.method == Tree);
        self.builder.effort += (1 + recipes.len()) * table.entries.len() * table.digits / 8;
        match family {
            Family::Radix => {}
            Family::Circuit => recipes.push(Recipe::single(Method::Circuit, |builder, operands| {
                let operands = in_type(builder, operands, ty);
                Number::of(out, wide::multiplexed(builder, ty, &operands, &table))
            })),
            Family::Sorted(slicing) => {
                let (method, entries) =
                    (if self.method == Chaining { Chaining } else { Method::Sorted }, &table.entries);
                recipes = vec![Recipe::single(method, move |builder, operands| {
                    let operands = in_type(builder, operands, ty);
                    Number::of(out, vec![wide::sorted(builder, slicing.digit_bits, ty, &operands, entries)])
                })];
            }
        }
        self.best(recipes, operands)?.pop()
    }

    /// It knows the table's type and no more.
    pub fn encrypted_lookup(
        &mut self,
        operands: &mut [Number],
        within: IntType,
        table: NodeId,
        out: IntType,
    ) -> Number {
        let (ty, index) = narrowed_index(operands, within);
        // A tree is too large to build twice. Its selectors join two digits, or two bits.
        let joined = if ty.bits() == 1 { 3.0 } else { 5.0 };
        let most = self.builder.noise().limit / (joined * joined);
        operands.iter_mut().for_each(|operand| *operand = operand.cleaned(&mut self.builder, most));
        let recipe = Recipe::single(Tree, |builder, operands| {
            let entry = |at, digit| Linear::atom(table, index(at) * out.digits() + digit);
            let operands = in_type(builder, operands, ty);
            Number::of(out, methods::lookup(builder, ty, &operands, out.digits(), entry, Reading::Plain))
        });
        self.one(vec![recipe], operands)
    }

    fn one(&mut self, recipes: Vec<Recipe>, operands: &mut [Number]) -> Number {
        self.best(recipes, operands).and_then(|mut results| results.pop()).expect("the method was checked")
    }

    fn allows(&self, method: Method) -> bool {
        self.method == Method::Auto || self.method == method
    }

    fn orders(&self) -> impl Iterator<Item = Fold> + use<> {
        [Fold::Chain, Fold::Tree].into_iter().take(1 + usize::from(self.has_idle_workers()))
    }

    fn chains(&self, ty: IntType, operands: usize, table: &DigitTable) -> Vec<Chain> {
        let has_digits = !matches!(self.builder.noise().family, Family::Sorted(_));
        if has_digits && self.allows(Chaining) { Chain::find(ty, operands, table) } else { vec![] }
    }
}

/// Both numbers in one type.
pub(super) fn pair(builder: &mut Builder, [a, b]: [&Number; 2], within: IntType) -> Pair {
    let ty = Number::common_type(&[a.ty, b.ty], within);
    Pair { ty, a: a.digits_in(builder, ty), b: b.digits_in(builder, ty) }
}

fn is_less(builder: &mut Builder, keys: &[[&Number; 2]], within: IntType, order: Fold) -> Linear {
    match keys {
        [[a, b]] if a.bounds.high < b.bounds.low => Linear::digit(1),
        [[a, b]] if a.bounds.low >= b.bounds.high => Linear::default(),
        [[a, b]] if b.bounds.single() == Some(0) => a.sign(builder),
        _ => {
            let pairs: Vec<Pair> = keys.iter().map(|&numbers| pair(builder, numbers, within)).collect();
            methods::less_than(builder, &pairs, order)
        }
    }
}

/// The recipes for a clear table of operands in `ty`, whose entries are numbers in `out`, one after another.
/// The multi-value tree reads runs plainly wherever that is cheaper, so the plain tree is only on request.
fn table_recipes<'a>(
    ty: IntType,
    table: &'a DigitTable,
    chains: &'a [Chain],
    out: IntType,
    is_plain: bool,
) -> Vec<Recipe<'a>> {
    let recipe = |method, chain: Option<&'a Chain>, reading| {
        Recipe::new(method, move |builder, operands| {
            let operands = in_type(builder, operands, ty);
            let digits = match chain {
                Some(chain) => chain.build(builder, &operands, reading),
                None => {
                    methods::lookup(builder, ty, &operands, table.digits, |at, digit| table.digit(at, digit), reading)
                }
            };
            digits.chunks(out.digits()).map(|digits| Number::of(out, digits.to_vec())).collect()
        })
    };
    let tree = if is_plain { recipe(Tree, None, Reading::Plain) } else { recipe(TreeMv, None, Reading::MultiValue) };
    let readings = |chain| [Reading::Plain, Reading::MultiValue].map(|reading| recipe(Chaining, Some(chain), reading));
    chains.iter().flat_map(readings).chain([tree]).collect()
}

/// The narrowest type for a table's operands, and the index in the whole table of each index in that type.
fn narrowed_index(operands: &[Number], within: IntType) -> (IntType, impl Fn(usize) -> usize + use<>) {
    let ty = Number::common_type(&operands.iter().map(|operand| operand.ty).collect::<Vec<_>>(), within);
    let count = operands.len() as u32;
    let part = move |index: usize, at: u32| {
        within.pattern(ty.wrap((index >> (at * ty.bits())) as i128)) << (at * within.bits())
    };
    (ty, move |index| (0..count).map(|at| part(index, at) as usize).sum())
}

fn in_type(builder: &mut Builder, operands: &[Number], ty: IntType) -> Vec<Vec<Linear>> {
    operands.iter().map(|operand| operand.digits_in(builder, ty)).collect()
}
