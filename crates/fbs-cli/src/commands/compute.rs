//! The six operations: encrypted, on clear values, or only planned.

use std::io::{self, IsTerminal};

use fbs_client::Stats;
use fbs_core::{Ciphertext, IntType, Method, Operation, Params, Plan, Program, SecretKey, Shape};
use serde_json::{Value, json};

use crate::args::Options;
use crate::args::compute::{Command, Job, Lut};
use crate::failure::{Failure, Result};
use crate::input::{Operand, Source};
use crate::key_folder::KeyFolder;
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
    }
}

async fn named(operation: Operation, operands: &[String], job: &Job, options: &Options) -> Result<()> {
    let inputs = Inputs::read(operands, job, options)?;
    compute(Program::step(operation, job.method), inputs, job, options).await
}

async fn lut(args: &Lut, options: &Options) -> Result<()> {
    let job = &args.inner.job;
    let mut inputs = Inputs::read(&args.inner.operands(), job, options)?;
    let operation = match Operand::read_table(&args.table)? {
        Operand::Clear(values) => {
            let table = values.table(args.out_type.unwrap_or(inputs.ty))?;
            if args.encrypt_table {
                inputs.vectors.push(Vector::Clear(table.out_type(), table.entries().to_vec()));
                Operation::EncryptedLut
            } else {
                Operation::Lut(table)
            }
        }
        Operand::Encrypted(source, table) => {
            inputs.add_encrypted_table(source, table, args.out_type, options)?;
            Operation::EncryptedLut
        }
    };
    compute(Program::step(operation, job.method), inputs, job, options).await
}

async fn compute(program: Program, mut inputs: Inputs, job: &Job, options: &Options) -> Result<()> {
    program.output_types(&inputs.shapes(inputs.params)?)?;
    if options.params.is_none() {
        inputs.choose_set(&program);
    }
    let shapes = inputs.shapes(inputs.params)?;
    if job.detach {
        return detach(&program, inputs, job, options).await;
    } else if !job.dry_run && !job.clear {
        return compute_encrypted(&program, inputs, job, options).await;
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

async fn compute_encrypted(program: &Program, inputs: Inputs, job: &Job, options: &Options) -> Result<()> {
    // Whatever can fail cheaply does so before keys are made and the job runs.
    let destination = job.output.as_deref().map(|path| Destination::new(path, options.json)).transpose()?;
    let session = Session::open(options).await?;
    let params = inputs.params;
    let secret = inputs.secret_key(destination.is_none(), options)?;
    let vectors = inputs.into_encrypted(secret.as_ref())?;

    let evaluation = session.evaluate(program, &vectors, params, options).await?;
    let stats = job_stats(&evaluation.stats, params);
    if let Some(destination) = destination {
        destination.write(&evaluation.outputs[0].to_bytes())?;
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

/// The operands and any table to be sent encrypted, checked against each other and against the flags.
struct Inputs {
    vectors: Vec<Vector>,
    ty: IntType,
    params: &'static Params,
}

enum Vector {
    Clear(IntType, Vec<i128>),
    Encrypted(Source, Ciphertext),
}

impl Inputs {
    fn read(arguments: &[String], job: &Job, options: &Options) -> Result<Self> {
        let operands = arguments.iter().map(|argument| Operand::read(argument));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let encrypted = operands.iter().filter_map(|operand| match operand {
            Operand::Encrypted(source, vector) => Some((source, vector)),
            Operand::Clear(_) => None,
        });
        let first = encrypted.clone().next();
        let ty = job.ty.or(first.map(|(_, vector)| vector.shape().ty()));
        let ty = ty.ok_or_else(|| Failure::input("give the operands' type, such as --type u8 or --type i32"))?;
        let params = options.params.or(first.map(|(_, vector)| vector.params()));
        let params = params.unwrap_or(Params::DEFAULT);

        for (source, vector) in encrypted {
            let (first_source, first_vector) = first.unwrap_or((source, vector));
            let (found_type, found_set) = (vector.shape().ty(), vector.params().name());
            if vector.key_id() != first_vector.key_id() {
                return Err(Failure::Input(format!(
                    "the operands are under different keys: {first_source} under {}, and {source} under {}",
                    first_vector.key_id(),
                    vector.key_id()
                )));
            } else if found_type != ty {
                return Err(Failure::Input(format!("{source} has the type {found_type}; expected {ty}")));
            } else if !params.accepts(vector.params()) {
                let expected = params.name();
                return Err(Failure::Input(format!("{source} is of the set `{found_set}`; expected `{expected}`")));
            }
        }
        let vectors = operands.into_iter().map(|operand| match operand {
            Operand::Clear(values) => values.of_type(ty).map(|values| Vector::Clear(ty, values)),
            Operand::Encrypted(source, vector) => Ok(Vector::Encrypted(source, vector)),
        });
        Ok(Self { vectors: vectors.collect::<Result<_>>()?, ty, params })
    }

    fn add_encrypted_table(
        &mut self,
        source: Source,
        table: Ciphertext,
        out_type: Option<IntType>,
        options: &Options,
    ) -> Result<()> {
        if options.params.is_none() && self.vectors.iter().all(|vector| matches!(vector, Vector::Clear(..))) {
            self.params = table.params();
        }
        let (found_type, found_set) = (table.shape().ty(), table.params().name());
        if let Some(expected) = out_type.filter(|&ty| ty != found_type) {
            return Err(Failure::Input(format!("{source} has the type {found_type}; expected {expected}")));
        } else if !self.params.accepts(table.params()) {
            let expected = self.params.name();
            return Err(Failure::Input(format!("{source} is of the set `{found_set}`; expected `{expected}`")));
        }
        self.vectors.push(Vector::Encrypted(source, table));
        Ok(())
    }

    /// Keeps the operands' set, or `default`, unless only another can do the job by its method: then
    /// it takes the one with the smallest key. Only a table can need another.
    fn choose_set(&mut self, program: &Program) {
        let needs_another = matches!(program.method(), Method::Chaining | Method::Sorted | Method::Circuit);
        let can_do = |&params: &&'static Params| {
            let is_foreign =
                |vector: &Vector| matches!(vector, Vector::Encrypted(_, vector) if !params.accepts(vector.params()));
            params.secret_name() == self.params.secret_name()
                && !self.vectors.iter().any(is_foreign)
                && self.shapes(params).is_ok_and(|shapes| Plan::new(program, &shapes, params, 1).is_ok())
        };
        if needs_another && matches!(program.operation(), Operation::Lut(_)) && !can_do(&self.params) {
            if let Some(params) =
                Params::all().iter().copied().filter(can_do).min_by_key(|params| params.upload_bytes())
            {
                progress::note(format_args!("Using the set `{}`, the smallest that can do this", params.name()));
                self.params = params;
            }
        } else if self.params != Params::DEFAULT {
            progress::note(format_args!("Using the set `{}`, as the operands do", self.params.name()));
        }
    }

    fn shapes(&self, params: &Params) -> Result<Vec<Shape>> {
        let shape = |vector: &Vector| match vector {
            Vector::Clear(ty, values) => Ok(Shape::fresh(*ty, values.len(), params)?),
            Vector::Encrypted(_, vector) => Ok(vector.shape()),
        };
        self.vectors.iter().map(shape).collect()
    }

    /// The secret key, unless there is nothing to encrypt or decrypt.
    fn secret_key(&self, to_decrypt: bool, options: &Options) -> Result<Option<SecretKey>> {
        let to_encrypt = self.vectors.iter().any(|vector| matches!(vector, Vector::Clear(..)));
        if !to_encrypt && !to_decrypt {
            return Ok(None);
        }
        let keys = KeyFolder::new(options)?;
        let id = self.vectors.iter().find_map(|vector| match vector {
            Vector::Encrypted(_, vector) => Some(vector.key_id()),
            Vector::Clear(..) => None,
        });
        let Some(id) = id else {
            return keys.secret_or_new(self.params).map(Some);
        };
        keys.secret_for(id, self.params).map(Some).map_err(|failure| match failure {
            Failure::Input(message) if !to_encrypt => {
                Failure::Input(format!("{message}, or keep the result encrypted with -o FILE"))
            }
            other => other,
        })
    }

    fn into_encrypted(self, secret: Option<&SecretKey>) -> Result<Vec<Ciphertext>> {
        let encrypt = |vector| match vector {
            Vector::Encrypted(_, vector) => Ok(vector),
            Vector::Clear(ty, values) => {
                let secret = secret.expect("a clear operand needs the secret key");
                Ok(secret.encrypt(ty, &values)?)
            }
        };
        self.vectors.into_iter().map(encrypt).collect()
    }

    fn into_clear(self) -> Result<Vec<Vec<i128>>> {
        let clear = |vector| match vector {
            Vector::Clear(_, values) => Ok(values),
            Vector::Encrypted(source, _) => {
                Err(Failure::Input(format!("{source} is encrypted, and --clear needs clear values")))
            }
        };
        self.vectors.into_iter().map(clear).collect()
    }
}
