//! The keys and operands of a test, and one job on them.
//!
//! Operands are encrypted before the clock starts and each job draws from them at random, which keeps
//! the generator off the cores that it may share with the server.

use std::panic::resume_unwind;
use std::sync::Arc;

use fbs_client::{Client, Evaluation};
use fbs_core::{Ciphertext, Method, Operation, Params, Plan, Program, SecretKey, Shape};
use rand::seq::SliceRandom;
use tokio::sync::RwLock;
use tokio::time::Instant;

use crate::kind::JobKind;
use crate::load_test::{Error, LoadTest, Progress};
use crate::tally::{Outcome, Tally};
use crate::tenants::Tenants;

pub(crate) struct Workload {
    cases: Arc<[Case]>,
    /// Indices of cases, each as often as its weight, shuffled.
    schedule: Vec<usize>,
    keys: Vec<Key>,
    detach: bool,
}

impl Workload {
    pub(crate) async fn prepare(
        test: &LoadTest,
        cases: Vec<Case>,
        tenants: &mut Tenants,
        tally: &mut Tally,
        on_progress: &mut impl FnMut(Progress),
    ) -> Result<Self, Error> {
        let (cases, params, mut keys) = (Arc::<[Case]>::from(cases), test.params, Vec::new());
        let warm_up = Case::new(&JobKind::parse("lut", "u1".parse()?, 1)?, Method::Auto, params)?;
        let total = tenants.all.len() * test.keys_per_tenant;
        for done in 0..total {
            on_progress(Progress::Preparing { done, total });
            let (index, cases) = (done % tenants.all.len(), Arc::clone(&cases));
            let make = tokio::task::spawn_blocking(move || {
                let secret = SecretKey::generate(params);
                let operands = cases.iter().map(|case| case.encrypt(&secret)).collect::<Result<Vec<_>, _>>();
                (secret.evaluation_key(|_, _| {}), operands, secret)
            });
            let (evaluation_key, operands, secret) =
                make.await.unwrap_or_else(|error| resume_unwind(error.into_panic()));
            let tenant = &mut tenants.all[index];
            // Noted first, as an upload that is cut short may still have been stored.
            tenant.keys.push(secret.id());
            tenant.patient.upload_key(&evaluation_key).await?;

            // One tiny job has the server load the key.
            let reply = tenant.client.evaluate(&warm_up.program, &warm_up.encrypt(&secret)?[..1]).await;
            tally.note_warm_up(warm_up.judge(reply, &secret, &[0]));
            let (client, submitting) = (tenant.client.clone(), Arc::clone(&tenant.submitting));
            keys.push(Key { tenant: index, client, submitting, secret, operands: operands? });
        }
        let weighted = cases.iter().enumerate().flat_map(|(index, case)| vec![index; case.kind.weight]);
        let mut schedule: Vec<_> = weighted.collect();
        schedule.shuffle(&mut rand::rng());
        Ok(Self { cases, schedule, keys, detach: test.detach })
    }

    /// Jobs take the keys in turn, and each key goes through the whole mix.
    pub(crate) fn job(&self, number: usize) -> Job {
        let (round, key) = (number / self.keys.len(), number % self.keys.len());
        Job { key, tenant: self.keys[key].tenant, case: self.schedule[(round + key) % self.schedule.len()] }
    }

    /// Gives the time of the reply, which comes before the check.
    pub(crate) async fn run(&self, job: Job) -> (Instant, Outcome) {
        let (key, case) = (&self.keys[job.key], &self.cases[job.case]);
        let picks: Vec<_> = (0..case.kind.operands()).map(|_| rand::random_range(0..case.operands.len())).collect();
        let inputs: Vec<_> = picks.iter().map(|&pick| key.operands[job.case][pick].clone()).collect();
        let (replied, reply) = if self.detach {
            run_detached(key, case.program.clone(), inputs).await
        } else {
            let reply = key.client.evaluate(&case.program, &inputs).await;
            (Instant::now(), reply)
        };
        (replied, case.judge(reply, &key.secret, &picks))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Job {
    key: usize,
    pub(crate) tenant: usize,
    pub(crate) case: usize,
}

struct Key {
    tenant: usize,
    client: Client,
    submitting: Arc<RwLock<()>>,
    secret: SecretKey,
    /// Those of each case.
    operands: Vec<Vec<Ciphertext>>,
}

/// A kind of job, with its program and the clear values of its operands.
pub(crate) struct Case {
    kind: JobKind,
    program: Program,
    operands: Vec<Vec<i128>>,
}

impl Case {
    /// Fails for what no server could plan, before any key is made.
    pub(crate) fn of_mix(test: &LoadTest, keys: usize) -> Result<Vec<Self>, Error> {
        let elements = keys * test.mix.iter().map(|kind| pool_size(kind) * kind.length).sum::<usize>();
        if elements > MAX_POOL_ELEMENTS {
            return Err(Error::Input(format!(
                "the operands under all keys have {elements} elements, past the limit of {MAX_POOL_ELEMENTS}"
            )));
        }
        let case =
            |kind| Self::new(kind, test.method, test.params).map_err(|error| Error::Input(format!("{kind}: {error}")));
        test.mix.iter().map(case).collect()
    }

    fn new(kind: &JobKind, method: Method, params: &'static Params) -> fbs_core::Result<Self> {
        let program = Program::step(kind.operation()?, method);
        Plan::new(&program, &vec![Shape::fresh(kind.ty, kind.length, params)?; kind.operands()], params, 1)?;
        Ok(Self {
            kind: kind.clone(),
            program,
            operands: (0..pool_size(kind)).map(|_| kind.random_operand()).collect(),
        })
    }

    fn encrypt(&self, secret: &SecretKey) -> fbs_core::Result<Vec<Ciphertext>> {
        self.operands.iter().map(|values| secret.encrypt(self.kind.ty, values)).collect()
    }

    fn judge(&self, reply: fbs_client::Result<Evaluation>, secret: &SecretKey, picks: &[usize]) -> Outcome {
        let found = match reply.map(|evaluation| secret.decrypt(&evaluation.outputs[0])) {
            Ok(Ok(values)) => values,
            Ok(Err(error)) => return Outcome::Wrong(format!("{}: the answer does not decrypt: {error}", self.kind)),
            Err(error) => return Outcome::of_error(error),
        };
        let operands: Vec<_> = picks.iter().map(|&pick| self.operands[pick].as_slice()).collect();
        let table = if let Some(Operation::Lut(table)) = self.program.operation() { table.entries() } else { &[] };
        let expected = self.kind.expected(table, &operands);
        // The client has checked the length.
        match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
            Some(at) => {
                Outcome::Wrong(format!("{}: element {at} is {}; expected {}", self.kind, found[at], expected[at]))
            }
            None => Outcome::Ok,
        }
    }
}

async fn run_detached(
    key: &Key,
    program: Program,
    inputs: Vec<Ciphertext>,
) -> (Instant, fbs_client::Result<Evaluation>) {
    // On its own task, as the server may store a submission that is cut off, after the clean-up has looked.
    let (client, submitter, guard) = (&key.client, key.client.clone(), Arc::clone(&key.submitting).read_owned().await);
    let submit = tokio::spawn(async move {
        let _guard = guard;
        submitter.submit(&program, &inputs).await
    });
    let job = match submit.await.unwrap_or_else(|error| resume_unwind(error.into_panic())) {
        Ok(submission) => submission.job,
        Err(error) => return (Instant::now(), Err(error)),
    };
    let reply = client.wait_job(&job).await;
    let replied = Instant::now();
    // One that stays expires.
    let _ = client.delete_job(job.id).await;
    (replied, reply)
}

/// Short operands need many of them to vary, and a long one varies within itself.
fn pool_size(kind: &JobKind) -> usize {
    (4096 / kind.length).clamp(2, 64)
}

const MAX_POOL_ELEMENTS: usize = 1 << 24;
