//! Whole computations to messages, and back. A message is replayed on a builder, which checks each step.

use fbs_core::{Definition, Expr, Function, MAX_PROGRAM_NODES, Method, PlanError, Program, ProgramBuilder};

use crate::{
    DecodeError,
    program::{join_values, known_enum, split_values},
    v1::{
        self,
        definition::{Application, Constant, Input, Kind, Range, application::Function as Choice},
    },
};

/// The limits of a program keep every position and length within 32 bits.
pub(crate) fn encode(definitions: Vec<Definition>, outputs: &[usize], method: Method) -> v1::Graph {
    let positions = |positions: &[usize]| positions.iter().map(|&at| at as u32).collect();
    let kind = |definition| match definition {
        Definition::Input { ty, len } => Some(Kind::Input(Input { int_type: Some(ty.into()), length: len as u32 })),
        Definition::Constant { ty, values } => {
            let (unsigned_values, signed_values) = split_values(ty, values);
            Some(Kind::Constant(Constant { int_type: Some(ty.into()), unsigned_values, signed_values }))
        }
        Definition::Apply { function, operands } => {
            Some(Kind::Application(Application { operands: positions(operands), function: encode_function(function) }))
        }
        // What the API lacks goes out unset, which every server refuses.
        _ => None,
    };
    let vectors = definitions.into_iter().map(|definition| v1::Definition { kind: kind(definition) }).collect();
    v1::Graph { vectors, outputs: positions(outputs), method: v1::Method::from(method).into() }
}

pub(crate) fn decode(graph: v1::Graph) -> Result<Program, DecodeError> {
    let method = known_enum::<v1::Method>("method", graph.method)?.try_into()?;
    if graph.vectors.len() > MAX_PROGRAM_NODES {
        let too_many =
            PlanError::TooLarge { what: "vectors in a graph", found: graph.vectors.len(), limit: MAX_PROGRAM_NODES };
        return Err(fbs_core::Error::from(too_many).into());
    }
    let (mut builder, mut vectors) = (ProgramBuilder::new(), Vec::new());
    for definition in graph.vectors {
        vectors.push(match definition.kind.ok_or(DecodeError::Unset("definition.kind"))? {
            Kind::Input(Input { int_type, length }) => {
                builder.input(int_type.ok_or(DecodeError::Unset("int_type"))?.try_into()?, length as usize)?
            }
            Kind::Constant(Constant { int_type, unsigned_values, signed_values }) => {
                let ty = int_type.ok_or(DecodeError::Unset("int_type"))?.try_into()?;
                builder.constant(ty, &join_values(unsigned_values, signed_values)?)?
            }
            Kind::Application(Application { operands, function }) => {
                let function = decode_function(function.ok_or(DecodeError::Unset("application.function"))?)?;
                builder.apply(function, &at_positions(&vectors, &operands)?)?
            }
        });
    }
    Ok(builder.finish(&at_positions(&vectors, &graph.outputs)?)?.with_method(method))
}

fn at_positions(vectors: &[Expr], positions: &[u32]) -> Result<Vec<Expr>, DecodeError> {
    let undefined = |position| DecodeError::UndefinedVector { position, defined: vectors.len() };
    positions.iter().map(|&at| vectors.get(at as usize).copied().ok_or(undefined(at))).collect()
}

fn encode_function(function: Function) -> Option<Choice> {
    Some(match function {
        Function::Shl(amount) => Choice::ShiftLeft(amount),
        Function::Shr(amount) => Choice::ShiftRight(amount),
        Function::Cast(ty) => Choice::Cast(ty.into()),
        Function::Slice { start, end } => Choice::Slice(Range { start: start as u32, end: end as u32 }),
        Function::TopK(count) => Choice::TopK(count as u32),
        _ => Choice::Named(NAMED.iter().find(|pair| pair.0 == function)?.1.into()),
    })
}

fn decode_function(choice: Choice) -> Result<Function, DecodeError> {
    Ok(match choice {
        Choice::ShiftLeft(amount) => Function::Shl(amount),
        Choice::ShiftRight(amount) => Function::Shr(amount),
        Choice::Cast(ty) => Function::Cast(ty.try_into()?),
        Choice::Slice(Range { start, end }) => Function::Slice { start: start as usize, end: end as usize },
        Choice::TopK(count) => Function::TopK(count as usize),
        Choice::Named(number) => {
            let named: v1::Function = known_enum("function", number)?;
            NAMED.iter().find(|pair| pair.1 == named).ok_or(DecodeError::Unset("function"))?.0
        }
    })
}

const NAMED: &[(Function, v1::Function)] = &[
    (Function::Add, v1::Function::Add),
    (Function::Sub, v1::Function::Sub),
    (Function::Mul, v1::Function::Mul),
    (Function::Neg, v1::Function::Neg),
    (Function::Less, v1::Function::Less),
    (Function::LessEqual, v1::Function::LessEqual),
    (Function::Greater, v1::Function::Greater),
    (Function::GreaterEqual, v1::Function::GreaterEqual),
    (Function::Equal, v1::Function::Equal),
    (Function::NotEqual, v1::Function::NotEqual),
    (Function::And, v1::Function::And),
    (Function::Or, v1::Function::Or),
    (Function::Xor, v1::Function::Xor),
    (Function::Not, v1::Function::Not),
    (Function::Min, v1::Function::Min),
    (Function::Max, v1::Function::Max),
    (Function::Relu, v1::Function::Relu),
    (Function::Abs, v1::Function::Abs),
    (Function::Compare, v1::Function::Compare),
    (Function::Select, v1::Function::Select),
    (Function::Lut, v1::Function::Lut),
    (Function::Concat, v1::Function::Concat),
    (Function::Sum, v1::Function::Sum),
    (Function::Dot, v1::Function::Dot),
    (Function::Least, v1::Function::Least),
    (Function::Greatest, v1::Function::Greatest),
    (Function::ArgMin, v1::Function::ArgMin),
    (Function::ArgMax, v1::Function::ArgMax),
    (Function::Sort, v1::Function::Sort),
    (Function::SortBy, v1::Function::SortBy),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn program() -> Program {
        let text =
            "t = u2(a); return a + b, a - b, a * b, -a, a < b, a <= b, a > b, a >= b, a == b, a != b, a & b, a | b,
            a ^ b, ~a, a << 1, a >> 2, min(a, b), max(a, b), relu(a), abs(a), compare(a, b), select(a < 0, a, -3),
            lut(i64([1, -2, 3, 4]), t), u64(a) + 0xffff_ffff_ffff_ffff, a[1:3], [a, b], sum(a), dot(a, b),
            dot(a, [1, 2, 3, 4]), min(a), max(a), argmin(a), argmax(a), sort(a), sort_by(a, t), top_k(a, 2)";
        let i8 = "i8".parse().unwrap();
        Program::parse(text, &[("a", i8, 4), ("unused", i8, 7), ("b", i8, 1)], &[]).unwrap()
    }

    #[test]
    fn every_function_comes_back_as_it_went() {
        let program = program().with_method(Method::Chaining).refreshed();
        assert_eq!(Program::try_from(v1::Program::from(&program)).unwrap(), program);
    }

    #[test]
    fn a_malformed_graph_is_refused_with_its_cause() {
        let application = |operands: &[u32], function| v1::Definition {
            kind: Some(Kind::Application(Application { operands: operands.into(), function })),
        };
        let add = Some(Choice::Named(v1::Function::Add.into()));
        let cases = [
            (v1::Definition::default(), "definition.kind"),
            (application(&[0, 3], add), "vector 3"),
            (application(&[], add), "two operands, not 0"),
            (application(&[0, 1], add), "unequal lengths"),
            (application(&[0], None), "application.function"),
            (application(&[0], Some(Choice::Named(0))), "function"),
            (application(&[0], Some(Choice::Named(99))), "99"),
            (application(&[0], Some(Choice::ShiftLeft(8))), "shift by 8"),
            (application(&[0], Some(Choice::Slice(Range { start: 3, end: u32::MAX }))), "out of range"),
        ];
        let program = program();
        let (definitions, outputs) = program.definitions().unwrap();
        let graph = encode(definitions, outputs, Method::Auto);
        for (definition, cause) in cases {
            let mut graph = graph.clone();
            graph.vectors[3] = definition;
            let message = decode(graph).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        let too_many = v1::Graph { vectors: vec![v1::Definition::default(); MAX_PROGRAM_NODES + 1], ..graph };
        assert!(decode(too_many).unwrap_err().to_string().contains("limit of 16384"));
    }
}
