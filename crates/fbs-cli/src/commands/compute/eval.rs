//! Reads the program of `fbs eval`, with its inputs and constants.

use std::path::Path;

use fbs_core::{Error, IntType, PlanError, Program};

use super::inputs::Vector;
use crate::args::compute::{Binding, Eval};
use crate::failure::{Failure, Result, printable, quote};
use crate::input::{Operand, Source};

pub fn read(args: &Eval) -> Result<(Program, Vec<Vector>)> {
    let source = args.program.strip_prefix('@').or(Some("-").filter(|&stdin| args.program == stdin));
    let source = source.map(|path| Source::new(Path::new(path)));
    let text = match &source {
        Some(source) => encoding_rs::UTF_8.decode(&source.read()?).0.into_owned(),
        None => args.program.clone(),
    };
    let vectors = each("--input", &args.inputs, |binding| input(binding, args.job.ty))?;
    let constants = each("--const", &args.constants, constant)?;

    let inputs = args.inputs.iter().zip(vectors.iter().map(Vector::type_and_length));
    let inputs: Vec<_> = inputs.map(|(binding, (ty, len))| (&binding.name[..], ty, len)).collect();
    let constants = args.constants.iter().zip(&constants);
    let constants: Vec<_> = constants.map(|(binding, values)| (&binding.name[..], binding.ty, &values[..])).collect();
    let program = Program::parse(&text, &inputs, &constants).map_err(|error| match (&error, source) {
        (Error::Plan(PlanError::InText { .. }), None) if Path::new(&text).is_file() => {
            Failure::Input(format!("{error}; to read that file, put @ before it"))
        }
        (&Error::Plan(PlanError::InText { line, column, .. }), source) => {
            let failure = Failure::Input(format!("{error}\n{}", excerpt(&text, line, column)));
            failure.within(source.map_or("the program".into(), |source| source.to_string()))
        }
        _ => error.into(),
    })?;
    Ok((program.with_method(args.job.method), vectors))
}

fn each<T>(flag: &str, bindings: &[Binding], read: impl Fn(&Binding) -> Result<T>) -> Result<Vec<T>> {
    let named = |binding| read(binding).map_err(|failure| failure.within(format!("{flag} {}", quote(&binding.name))));
    bindings.iter().map(named).collect()
}

fn input(binding: &Binding, default_type: Option<IntType>) -> Result<Vector> {
    let operand = Operand::read(&binding.operand)?;
    let ty = binding.ty.or(operand.ty()).or(default_type);
    Vector::new(operand, ty.ok_or_else(|| Failure::input("give its type after its name, as in a:u8=1,2"))?)
}

fn constant(binding: &Binding) -> Result<Vec<i128>> {
    match Operand::read(&binding.operand)? {
        Operand::Clear(values) => binding.ty.map_or_else(|| Ok(values.untyped()), |ty| values.of_type(ty)),
        Operand::Encrypted(source, _) => Err(Failure::Input(format!("{source} is encrypted; give it with --input"))),
    }
}

/// The line around a place, and a mark under it.
fn excerpt(text: &str, line: usize, column: usize) -> String {
    const SIDE: usize = 50;
    let skipped = column.saturating_sub(SIDE);
    let line = text.trim_start_matches('\u{feff}').lines().nth(line - 1).unwrap_or_default();
    let shown: String = line.chars().skip(skipped).take(2 * SIDE).collect();
    format!("  {}\n  {:>width$}", printable(&shown), '^', width = column - skipped)
}
