//! Finds out whether a program can run on a range of its elements, and makes the program that does.

use std::ops::Range;
use std::sync::Arc;

use fbs_core::{Definition, Function, Operation, Program, ProgramBuilder, Shape};

/// The inputs of which a shard needs only its own elements. `None` if an element of the outputs, which
/// have `len`, may depend on others.
pub(super) fn cut_inputs(program: &Program, inputs: &[Shape], len: usize) -> Option<Vec<u32>> {
    let operands = match program.operation() {
        Some(Operation::Compare | Operation::Relu | Operation::Add | Operation::Lut(_)) => inputs.len(),
        Some(Operation::Max) if inputs.len() > 1 => inputs.len(),
        Some(Operation::EncryptedLut) => inputs.len() - 1,
        Some(_) => return None,
        None => {
            let (definitions, outputs) = program.definitions()?;
            let nodes = definitions.iter().zip(cut_nodes(&definitions, outputs, len)?);
            let inputs = nodes.filter(|(definition, _)| matches!(definition, Definition::Input { .. }));
            return Some(inputs.zip(0..).filter_map(|((_, is_cut), input)| is_cut.then_some(input)).collect());
        }
    };
    Some((0..operands).filter(|&input| inputs[input].len() == len).map(|input| input as u32).collect())
}

/// The program for a range of the `len` elements of one that has [`cut_inputs`].
pub(super) fn narrowed(program: &Arc<Program>, len: usize, range: Range<usize>) -> fbs_core::Result<Arc<Program>> {
    let Some((definitions, outputs)) = program.definitions() else { return Ok(Arc::clone(program)) };
    let is_cut = cut_nodes(&definitions, outputs, len).expect("only an element-wise program has shards");
    let (mut builder, mut nodes) = (ProgramBuilder::new(), Vec::new());
    for (definition, is_cut) in definitions.into_iter().zip(is_cut) {
        nodes.push(match definition {
            Definition::Input { ty, len } => builder.input(ty, if is_cut { range.len() } else { len }),
            Definition::Constant { ty, values } => {
                builder.constant(ty, if is_cut { &values[range.clone()] } else { values })
            }
            Definition::Apply { function, operands } => {
                builder.apply(function, &operands.iter().map(|&operand| nodes[operand]).collect::<Vec<_>>())
            }
            _ => unreachable!("a program with another kind of vector has no shards"),
        }?);
    }
    let narrowed = builder.finish(&outputs.iter().map(|&output| nodes[output]).collect::<Vec<_>>())?;
    let narrowed = narrowed.with_method(program.method());
    Ok(Arc::new(if program.is_refreshed() { narrowed.refreshed() } else { narrowed }))
}

/// Whether each vector is cut. Every shard has the others whole: single values and given tables.
fn cut_nodes(definitions: &[Definition<'_>], outputs: &[usize], len: usize) -> Option<Vec<bool>> {
    let (mut lens, mut tables, mut operands_of_steps) = (Vec::new(), Vec::new(), outputs.to_vec());
    for definition in definitions {
        lens.push(match *definition {
            Definition::Input { len, .. } => len,
            Definition::Constant { values, .. } => values.len(),
            Definition::Apply { function, operands } if is_element_wise(function) => {
                let (table, operands) = operands.split_at((function == Function::Lut).into());
                tables.extend_from_slice(table);
                operands_of_steps.extend_from_slice(operands);
                operands.iter().map(|&operand| lens[operand]).max()?
            }
            _ => return None,
        });
    }
    let mut is_cut: Vec<_> = lens.iter().map(|&own| own == len).collect();
    for table in tables {
        if matches!(definitions[table], Definition::Apply { .. }) {
            return None;
        }
        is_cut[table] = false;
    }
    operands_of_steps.into_iter().all(|operand| is_cut[operand] || lens[operand] == 1).then_some(is_cut)
}

fn is_element_wise(function: Function) -> bool {
    use Function::*;
    matches!(function, Add | Sub | Mul | Neg | Min | Max | Relu | Abs | Select | Lut | Cast(_))
        || matches!(function, Compare | Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual)
        || matches!(function, And | Or | Xor | Not | Shl(_) | Shr(_))
}

#[cfg(test)]
mod tests {
    use fbs_core::{IntType, Params, Plan};

    use super::*;

    /// The inputs that are cut, once every range has been seen to give its part of the whole result.
    fn check(text: &str) -> Option<Vec<u32>> {
        let ty: IntType = "u2".parse().unwrap();
        let values = [vec![3, 0, 2, 1], vec![2], vec![1, 3, 3, 0]];
        let shapes = |values: &[Vec<i128>]| -> Vec<_> {
            values.iter().map(|values| Shape::fresh(ty, values.len(), Params::DEFAULT).unwrap()).collect()
        };
        let declared = [("a", ty, 4), ("b", ty, 1), ("t", ty, 4)];
        let program = Arc::new(Program::parse(text, &declared, &[("c", Some(ty), &[0, 0, 1, 3])]).unwrap());
        let (cut, whole) = (cut_inputs(&program, &shapes(&values), 4)?, program.evaluate(&[ty; 3], &values).unwrap());
        for range in [0..1, 0..2, 1..4, 2..3] {
            let mut own = values.clone();
            cut.iter().for_each(|&input| own[input as usize] = values[input as usize][range.clone()].to_vec());
            let plan = Plan::new(&narrowed(&program, 4, range.clone()).unwrap(), &shapes(&own), Params::DEFAULT, 1);
            let expected: Vec<_> = whole.iter().map(|output| &output[range.clone()]).collect();
            assert_eq!(plan.unwrap().run_clear(&own).unwrap(), expected, "{text} on {range:?}");
        }
        Some(cut)
    }

    #[test]
    fn a_program_is_cut_only_where_its_elements_are_independent() {
        assert_eq!(check("return a * c, select(a < b + 1, t, c), u8(a) << 3").unwrap(), [0, 2]);
        assert_eq!(check("lut(t, a) + lut(c, b)").unwrap(), [0]);
        for text in ["lut(t, t)", "lut(t + 1, a)", "a - max(a)", "sort(a)", "a + a[0]", "lut(c, a) + c"] {
            assert_eq!(check(text), None, "{text}");
        }
    }
}
