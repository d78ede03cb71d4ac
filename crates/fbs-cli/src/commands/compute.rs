//! The named operations and `eval`: encrypted, on clear values, or only planned.

mod eval;
mod inputs;

use std::io::{self, IsTerminal};

use fbs_client::Stats;
use fbs_core::{IntType, Operation, Plan, Program};
use serde_json::{Value, json};

use self::inputs::{Inputs, Vector};
use crate::args::Options;
use crate::args::compute::{Command, Job, Lut};
use crate::failure::{Failure, Result};
use crate::input::Operand;
use crate::output::{self, Destination};
use crate::progress;
use crate::report::{job_stats, plan_stats, step_stats};
use crate::session::Session;

pub async fn run(command: Command, options: &Options) -> Result<()> {
    match command {
        Command::Sort(args) => named(Operation::Sort, &[args.a], &args.job, options).await,
        Command::Relu(args) => named(Operation::Relu, &[args.a], &args.job, options).await,
        Command::Compare(args) => named(Operation::Compare, &[args.a, args.b], &args.job, options).await,
        Command::Add(args) => named(Operation::Add, &[args.a, args.b], &args.job, options).await,
        Command::Max(args) => named(Operation::Max, &args.operands(), &args.job, options).await,
        Command::Lut(args) => lut(&args, options).await,
        Command::Eval(args) => {
            let (program, vectors) = eval::read(&args)?;
            compute(program, vectors, &args.job, options).await
        }
    }
}

async fn named(operation: Operation, operands: &[String], job: &Job, options: &Options) -> Result<()> {
    let (_, vectors) = read_operands(operands, job)?;
    compute(Program::step(operation, job.method), vectors, job, options).await
}

async fn lut(args: &Lut, options: &Options) -> Result<()> {
    let job = &args.inner.job;
    let (ty, mut vectors) = read_operands(&args.inner.operands(), job)?;
    let operation = match Operand::read_table(&args.table)? {
        Operand::Clear(values) if !args.encrypt_table => Operation::Lut(values.table(args.out_type.unwrap_or(ty))?),
        table => {
            let out_type = args.out_type.or(table.ty()).unwrap_or(ty);
            vectors.push(Vector::new(table, out_type)?);
            Operation::EncryptedLut
        }
    };
    compute(Program::step(operation, job.method), vectors, job, options).await
}

/// The operands of a named operation have one type.
fn read_operands(arguments: &[String], job: &Job) -> Result<(IntType, Vec<Vector>)> {
    let operands = arguments.iter().map(|argument| Operand::read(argument)).collect::<Result<Vec<_>>>()?;
    let ty = job.ty.or(operands.iter().find_map(Operand::ty));
    let ty = ty.ok_or_else(|| Failure::input("give the operands' type, such as --type u8 or --type i32"))?;
    Ok((ty, operands.into_iter().map(|operand| Vector::new(operand, ty)).collect::<Result<_>>()?))
}

async fn compute(program: Program, vectors: Vec<Vector>, job: &Job, options: &Options) -> Result<()> {
    // Whatever can fail cheaply does so before keys are made and the job runs.
    let mut inputs = Inputs::new(vectors, options)?;
    let outputs = program.output_types(&inputs.shapes(inputs.params)?)?;
    if options.params.is_none() {
        inputs.choose_set(&program);
    }
    let shapes = inputs.shapes(inputs.params)?;
    if job.detach {
        return detach(&program, inputs, job, options).await;
    } else if !job.dry_run && !job.clear {
        let destinations = Destination::for_outputs(&job.output, outputs.len(), options.json)?;
        return compute_encrypted(&program, inputs, &destinations, options).await;
    }
    let plan = Plan::new(&program, &shapes, inputs.params, options.server_config().workers)?;
    let mut stats = plan_stats(plan.rotations(), plan.packs(), plan.log2_failure(), Some(plan.method()), inputs.params);
    stats["work"] = json!(plan.work().ceil() as u64);
    let steps: Vec<Value> = plan.steps().into_iter().map(|step| step_stats(&step.into())).collect();
    if job.clear {
        stats["steps"] = steps.into();
        output::values(&plan.run_clear(&inputs.into_clear()?)?, Some(stats), options.json)
    } else if options.json {
        stats["steps"] = steps.into();
        output::line(json!({ "stats": stats }))
    } else {
        output::fields(&stats, false)?;
        output::line("")?;
        output::records(&["step", "method", "calls", "rotations", "packs", "work"], &steps)
    }
}

async fn compute_encrypted(
    program: &Program,
    inputs: Inputs,
    destinations: &[Destination],
    options: &Options,
) -> Result<()> {
    let session = Session::open(options).await?;
    let params = inputs.params;
    let secret = inputs.secret_key(destinations.is_empty(), options)?;
    let vectors = inputs.into_encrypted(secret.as_ref())?;

    let evaluation = session.evaluate(program, &vectors, params, options).await?;
    let stats = job_stats(&evaluation.stats, params);
    if !destinations.is_empty() {
        for (destination, output) in destinations.iter().zip(&evaluation.outputs) {
            destination.write_vector(output)?;
        }
        if options.json {
            output::line(json!({ "stats": stats }))?;
        }
    } else {
        let secret = secret.expect("a result to print needs the secret key");
        let decrypted = evaluation.outputs.iter().map(|output| secret.decrypt(output));
        output::values(&decrypted.collect::<Result<Vec<_>, _>>()?, Some(stats), options.json)?;
    }
    if !options.json && io::stderr().is_terminal() {
        let Stats { rotations, compute, .. } = evaluation.stats;
        progress::note(format_args!("{rotations} rotations in {compute:.1?}, set `{}`", params.name()));
    }
    Ok(())
}

async fn detach(program: &Program, inputs: Inputs, job: &Job, options: &Options) -> Result<()> {
    let (session, params) = (Session::remote(options).await?, inputs.params);
    let secret = inputs.secret_key(false, options)?;
    let (vectors, key) = (inputs.into_encrypted(secret.as_ref())?, job.idempotency_key.as_deref());
    super::job::announce(&session.submit(program, &vectors, params, key, options).await?, key.is_some(), options)
}
