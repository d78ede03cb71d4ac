//! The peer's side: the integer API of tfhe-rs, with its default parameters.

use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tfhe::{
    MatchValues,
    integer::{RadixCiphertext, SignedRadixCiphertext, prelude::*},
    shortint::parameters::{KeySwitch32PBSParameters, PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128},
};

use crate::{
    Result,
    case::{Case, Inputs, Operation, Run},
    programs::{Job, Way},
};

pub struct Tfhe {
    client: tfhe::integer::ClientKey,
    server: tfhe::integer::ServerKey,
    pools: [ThreadPool; 2],
}

impl Tfhe {
    pub fn new() -> Result<Self> {
        Self::with(PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128)
    }

    /// A tiny, insecure key: the same rotations, in a small part of the time.
    pub fn for_counting() -> Result<Self> {
        let mut parameters = PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128;
        parameters.lwe_dimension.0 = 8;
        Self::with(parameters)
    }

    fn with(parameters: KeySwitch32PBSParameters) -> Result<Self> {
        let client = tfhe::integer::ClientKey::new(parameters);
        let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(Self {
            server: tfhe::integer::ServerKey::new_radix_server_key(&client),
            client,
            pools: [pool(1)?, pool(2)?],
        })
    }

    /// Times the operation alone, without encryption and decryption.
    pub fn run(&self, case: &Case, inputs: &Inputs) -> Run {
        let (run, values) = self.pools[case.threads - 1].install(|| self.evaluate(case, inputs));
        let mut expected = case.expected(inputs);
        if case.operation == Operation::Compare {
            expected.iter_mut().for_each(|ordering| *ordering = i64::from(*ordering < 0));
        }
        assert_eq!(values, expected, "tfhe-rs is wrong on {}", case.name());
        run
    }

    /// On one thread. Each input has the fewest blocks that hold its type.
    pub fn eval(&self, job: &Job, way: &Way) -> Run {
        let values = job.inputs.iter().flat_map(|(_, values)| values);
        let inputs = values.map(|&value| self.client.encrypt_radix(value as u64, job.blocks)).collect();
        let decrypt = |value: &RadixCiphertext| self.client.decrypt_radix::<u64>(value) as i64;
        let (run, values) = self.pools[0].install(|| timed(|| (way.run)(&self.server, inputs), decrypt));
        assert_eq!(values, job.expected, "tfhe-rs is wrong by {}", way.name);
        run
    }

    fn evaluate(&self, case: &Case, inputs: &Inputs) -> (Run, Vec<i64>) {
        let (client, server, blocks) = (&self.client, &self.server, case.bits as usize / 2);
        let encrypt = |values: &Vec<i64>| {
            values.iter().map(|&value| client.encrypt_radix(value as u64, blocks)).collect::<Vec<_>>()
        };
        let decrypt = |value: &RadixCiphertext| client.decrypt_radix::<u64>(value) as i64;
        let (first, table) = (&inputs.operands[0], inputs.table.as_deref().unwrap_or_default());
        let (a, b) = (encrypt(first), encrypt(&inputs.operands[inputs.operands.len() - 1]));
        let pairs = a.iter().zip(&b);
        match case.operation {
            Operation::Bootstrap => {
                let (client, server): (&tfhe::shortint::ClientKey, &tfhe::shortint::ServerKey) =
                    (client.as_ref(), server.as_ref());
                let blocks: Vec<_> = first.iter().map(|&value| client.unchecked_encrypt(value as u64)).collect();
                let table = server.generate_lookup_table(|value| table[value as usize] as u64);
                timed(
                    || blocks.iter().map(|block| server.apply_lookup_table(block, &table)).collect(),
                    |block| client.decrypt(block) as i64,
                )
            }
            Operation::Compare => timed(
                || pairs.map(|(a, b)| server.lt_parallelized(a, b)).collect(),
                |bit| client.decrypt_bool(bit).into(),
            ),
            Operation::Add => timed(|| pairs.map(|(a, b)| server.add_parallelized(a, b)).collect(), decrypt),
            Operation::Max => timed(|| pairs.map(|(a, b)| server.max_parallelized(a, b)).collect(), decrypt),
            Operation::Relu => {
                let signed: Vec<SignedRadixCiphertext> =
                    first.iter().map(|&value| client.encrypt_signed_radix(value, blocks)).collect();
                timed(
                    || signed.iter().map(|a| server.scalar_max_parallelized(a, 0i32)).collect(),
                    |value| client.decrypt_signed_radix(value),
                )
            }
            Operation::Table => {
                let matches = MatchValues::new((0..=u8::MAX).zip(table.iter().map(|&entry| entry as u8)).collect())
                    .expect("inputs are distinct");
                timed(|| a.iter().map(|a| server.match_value_parallelized(a, &matches).0).collect(), decrypt)
            }
            Operation::Sort => timed(|| self.sort(a.clone()), decrypt),
        }
    }

    /// Batcher's odd-even merge sort of a power of two: the network that fbs uses.
    fn sort(&self, mut values: Vec<RadixCiphertext>) -> Vec<RadixCiphertext> {
        if values.len() < 2 {
            return values;
        }
        let upper = values.split_off(values.len() / 2);
        self.merge(self.sort(values), self.sort(upper))
    }

    fn merge(&self, a: Vec<RadixCiphertext>, b: Vec<RadixCiphertext>) -> Vec<RadixCiphertext> {
        let order = |a: &RadixCiphertext, b: &RadixCiphertext| -> [RadixCiphertext; 2] {
            self.server.flip_parallelized(&self.server.gt_parallelized(a, b), a, b).into()
        };
        if a.len() == 1 {
            return order(&a[0], &b[0]).into();
        }
        let every_other = |values: &[RadixCiphertext]| values.iter().step_by(2).cloned().collect();
        let [even, odd] = [0, 1].map(|first| self.merge(every_other(&a[first..]), every_other(&b[first..])));
        let middle = odd.iter().zip(&even[1..]).flat_map(|(odd, even)| order(odd, even));
        even[..1].iter().cloned().chain(middle).chain(odd.last().cloned()).collect()
    }
}

fn timed<T>(compute: impl FnOnce() -> Vec<T>, decrypt: impl Fn(&T) -> i64) -> (Run, Vec<i64>) {
    tfhe::reset_pbs_count();
    let start = Instant::now();
    let results = compute();
    let run = Run { ms: start.elapsed().as_secs_f64() * 1e3, rotations: tfhe::get_pbs_count() };
    (run, results.iter().map(decrypt).collect())
}
