//! The methods that a job may ask for, and what each can do.

use std::{fmt, str::FromStr};

use super::{Function, Graph, Kind, PlanError};
use crate::{
    Error, Params, Result, ValueError,
    noise::Noise,
    params::{Family, Precision},
};

/// The widest operands of a min or max gate: one selector each.
pub(crate) const MAX_GATE_BITS: u32 = 4;

/// How bootstraps are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// The cheapest that can do the job.
    #[default]
    Auto,
    /// Each bootstrap passes a carry or a borrow to the next.
    Chaining,
    /// A tree of bootstraps, whose results become the next level's tables.
    Tree,
    /// The tree, with one multi-value bootstrap for its first level.
    TreeMv,
    /// One sorted bootstrap on a value of up to 9 bits. It needs a sorted set.
    Sorted,
    /// Circuit bootstrapping and a CMux tree. It needs the set `circuit`.
    Circuit,
}

impl Method {
    /// Every method.
    pub const ALL: &'static [Self] =
        &[Self::Auto, Self::Chaining, Self::Tree, Self::TreeMv, Self::Sorted, Self::Circuit];

    /// The name that `--method` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Chaining => "chaining",
            Self::Tree => "tree",
            Self::TreeMv => "tree-mv",
            Self::Sorted => "sorted",
            Self::Circuit => "circuit",
        }
    }

    /// The method for the steps of a graph that read no table. Where there are tables, the method
    /// that was asked for is theirs alone.
    pub(crate) fn apart_from_tables(self, graph: &Graph) -> Self {
        if graph.steps().any(|(function, _)| function == Function::Lut) { Self::Auto } else { self }
    }

    pub(crate) fn refusal(self, function: Function, reason: &'static str, instead: Self) -> Error {
        PlanError::Method { method: self, operation: function.name(), reason, instead }.into()
    }

    /// Whether it can run every step. Only a table's structure is left to find out.
    pub(super) fn check(self, graph: &Graph) -> Result<()> {
        use Function::{Cast, Compare, Concat, Greatest, Lut, Max, Relu, Slice, Sort};
        use Method::{Auto, Chaining, Circuit, Sorted, Tree, TreeMv};
        let (others, too_wide) = (self.apart_from_tables(graph), "its gates take operands of at most 4 bits");
        for (function, operands) in graph.steps() {
            let first = &graph.nodes[operands[0]];
            let is_wide = first.ty.bits() > MAX_GATE_BITS;
            let (reason, instead) = match (function, if function == Lut { self } else { others }) {
                (Cast(_) | Slice { .. } | Concat, _) | (_, Auto) => continue,
                (Lut, _) if first.constant().is_some() => continue,
                (Lut, Sorted | Circuit) => ("it reads only clear tables", Tree),
                (Lut, Chaining) => ("the structure of an encrypted table is hidden", Tree),
                (_, Chaining) => continue,
                (_, Sorted | Circuit) => ("it only reads tables", Chaining),
                (Sort, _) if is_wide => (too_wide, Chaining),
                (Max | Greatest, TreeMv) if is_wide => (too_wide, Tree),
                (Compare | Relu | Lut, TreeMv) => ("a multi-value bootstrap reads only clear tables", Tree),
                (Compare | Relu | Lut | Max | Greatest | Sort, _) => continue,
                (Function::Add, _) => ("it is made of chains of carries", Chaining),
                _ => ("only compare, relu, max, sort and lut have a tree", Chaining),
            };
            return Err(self.refusal(function, reason, instead));
        }
        Ok(())
    }

    /// Whether a key of this set has what the method needs.
    pub(crate) fn check_set(self, graph: &Graph, params: &Params) -> Result<()> {
        const BY_DEFAULT: &str = "operands encrypted for the set `default`";
        let refusal = |operation, (reason, instead)| {
            Err(PlanError::Set { set: params.name(), method: self, operation, reason, instead }.into())
        };
        let (is_sorted, only_tables) =
            (params.slicing().is_some(), ("it runs only lut with a clear table", BY_DEFAULT));
        let is_constant = |&node: &usize| matches!(graph.nodes[node].kind, Kind::Constant(_));
        if is_sorted && graph.outputs.iter().any(is_constant) {
            return refusal("a constant", only_tables);
        }
        for (function, operands) in graph.steps() {
            let table = &graph.nodes[operands[0]];
            let is_table = function == Function::Lut && is_constant(&operands[0]);
            let bits = table.len.ilog2().max(table.ty.bits());
            let cause = match (params.family, self) {
                (Family::Sorted(_), _) if operands[usize::from(is_table)..].iter().any(is_constant) => only_tables,
                _ if matches!(function, Function::Slice { .. } | Function::Concat) => continue,
                (Family::Sorted(slicing), _) if is_table => {
                    let (noise, is_gate) = (Noise::of(params), operands.len() == 3);
                    // Results must feed back in, and no refresh makes them cleaner than they are.
                    let joined = f64::from((1 << graph.nodes[operands[1]].ty.bits()) + 1).powi(2)
                        * (noise.rotation(Precision::Fast) + noise.result);
                    match self {
                        Self::Tree | Self::TreeMv | Self::Circuit => ("its values are single digits", BY_DEFAULT),
                        Self::Chaining if !is_gate => ("its values are single digits", BY_DEFAULT),
                        _ if bits > 9 => ("a sorted digit has at most 9 bits", BY_DEFAULT),
                        _ if bits > slicing.digit_bits => (
                            "the table's input or output is wider than its digit",
                            "operands encrypted for a wider sorted set",
                        ),
                        _ if is_gate && joined > noise.limit => (
                            "its results are too noisy to join into one digit",
                            "operands encrypted for `sorted6` or `sorted8`",
                        ),
                        _ => continue,
                    }
                }
                (Family::Sorted(_), _) => only_tables,
                _ if !is_table => continue,
                (_, Self::Sorted) if bits > 9 => {
                    return Err(self.refusal(function, "a sorted digit has at most 9 bits", Self::TreeMv));
                }
                (_, Self::Sorted) => {
                    ("its digits have 2 bits", "method tree-mv, or encrypt for one of the sets `sorted5` to `sorted9`")
                }
                (Family::Radix, Self::Circuit) => {
                    ("its key cannot bootstrap to GGSWs", "method tree-mv, or the set `circuit`")
                }
                _ => continue,
            };
            return refusal(function.name(), cause);
        }
        Ok(())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        ValueError::find("method", name, Self::ALL.iter().copied(), Self::name)
    }
}
