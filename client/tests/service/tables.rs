//! Table lookups by each method, at samples that include the first and last entries.

use fbs_client::{IntType, Method, Operation, Program, Reason, Table};

use crate::fixture::{BLOCK_KEYS, KEYS, Keys, auto, shared_client};

pub fn scrambled(index: i128, ty: IntType) -> i128 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_right(32);
    i128::from(mixed) % (ty.max() - ty.min() + 1) + ty.min()
}

fn lookup(bits: u32, out_type: &str, entry: impl Fn(i128) -> i128, method: Method) -> Program {
    let table = Table::new(out_type.parse().unwrap(), (0..1 << bits).map(entry).collect());
    Program::step(Operation::Lut(table.unwrap()), method)
}

pub async fn check_table(keys: &Keys, method: Method, ty: &str, out_type: &str, operands: &[&[i128]]) {
    let (bits, out_type) = (ty.parse::<IntType>().unwrap().bits(), out_type.parse::<IntType>().unwrap());
    let entry = |index| scrambled(index, out_type);
    let entries = (0..1 << (bits * operands.len() as u32)).map(entry).collect();
    let program = Program::step(Operation::Lut(Table::new(out_type, entries).unwrap()), method);
    let index = |at: usize| {
        let patterns = operands.iter().rev().map(|operand| operand[at].rem_euclid(1 << bits));
        patterns.fold(0, |index, pattern| index << bits | pattern)
    };
    let expected: Vec<_> = (0..operands[0].len()).map(|at| entry(index(at))).collect();
    let found = keys.run(&shared_client().await, &program, ty, operands).await;
    assert_eq!(found, expected, "{ty} to {out_type} by {method}");
}

#[tokio::test]
async fn tables_of_one_and_two_operands() {
    check_table(&KEYS, Method::Auto, "u8", "u8", &[&[0, 83, 255]]).await;
    check_table(&KEYS, Method::Auto, "i5", "i64", &[&[-16, -1, 15]]).await;
    check_table(&KEYS, Method::Auto, "i3", "u7", &[&[-4, 3, 0], &[1, -1, 2]]).await;
    check_table(&KEYS, Method::Auto, "u12", "i3", &[&[2749]]).await;
}

#[tokio::test]
async fn trees_of_each_depth() {
    for method in [Method::Tree, Method::TreeMv] {
        check_table(&KEYS, method, "u4", "u4", &[&[0, 9, 15]]).await;
        check_table(&KEYS, method, "u6", "u4", &[&[0, 37, 63]]).await;
        check_table(&KEYS, method, "u9", "u2", &[&[0, 511]]).await;
    }
    check_table(&KEYS, Method::TreeMv, "u16", "u1", &[&[0, 65535]]).await;
}

#[tokio::test]
async fn b_gates() {
    check_table(&KEYS, Method::Chaining, "u2", "u2", &[&[0, 1, 3], &[0, 2, 3]]).await;
    for method in [Method::Tree, Method::TreeMv] {
        for (ty, top) in [("u2", 3), ("u3", 7), ("u4", 15)] {
            check_table(&KEYS, method, ty, ty, &[&[0, 1, top], &[0, 2, top]]).await;
        }
    }
}

#[tokio::test]
async fn tables_with_structure() {
    let (client, values) = (shared_client().await, [0, 2861, 2862, 4095]);
    let functions: [fn(i128) -> i128; 4] =
        [|x| i128::from(x.count_ones() % 2), |x| i128::from(x >= 2862), |x| (x + 1234) % 4096, |x| 4095 - x];
    for function in functions {
        for method in [Method::Chaining, Method::TreeMv] {
            let found = KEYS.run(&client, &lookup(12, "u12", function, method), "u12", &[&values]).await;
            assert_eq!(found, values.map(function), "{method}");
        }
    }
}

#[tokio::test]
async fn the_server_reports_its_steps_and_refuses_a_chain_without_structure() {
    let (client, input) = (shared_client().await, [KEYS.encrypt("u8", &[1, 2])]);
    let program = |method| lookup(8, "u8", |index| scrambled(index, input[0].shape().ty()), method);
    let stats = client.evaluate(&program(Method::Auto), &input).await.unwrap().stats;
    let steps: Vec<_> = stats.steps.iter().map(|step| (&*step.name, step.method, step.calls, step.rotations)).collect();
    assert_eq!((steps, stats.packs), (vec![("lut", Some(Method::TreeMv), 2, 10)], 8));

    let error = client.evaluate(&program(Method::Chaining), &input).await.unwrap_err();
    assert_eq!(error.reason(), Some(Reason::InvalidProgram));
    assert!(error.to_string().contains("use tree-mv"), "{error}");
}

#[tokio::test]
async fn an_encrypted_table_whose_runs_cross_chunks() {
    // A chunk holds 227 entries of nine digits.
    let (client, out_type) = (shared_client().await, "i17".parse().unwrap());
    let entries: Vec<i128> = (0..256).map(|index| scrambled(index, out_type)).collect();
    let inputs = [KEYS.encrypt("u8", &[0, 227, 255]), KEYS.encrypt("i17", &entries)];
    assert_eq!(inputs[1].chunks()[1].start(), 227);
    let evaluation = client.evaluate(&auto(Operation::EncryptedLut), &inputs).await.unwrap();
    assert_eq!(KEYS.secret.decrypt(&evaluation.outputs[0]).unwrap(), [0, 227, 255].map(|at| entries[at]));
}

#[tokio::test]
async fn a_result_serves_as_an_encrypted_gate() {
    let (client, keys) = (shared_client().await, &BLOCK_KEYS);
    let sorted = client.evaluate(&auto(Operation::Sort), &[keys.encrypt("u4", &[9, 4, 7, 1])]).await.unwrap();
    let inputs = [keys.encrypt("u1", &[0, 1, 0, 1]), keys.encrypt("u1", &[0, 0, 1, 1]), sorted.outputs[0].clone()];
    let evaluation = client.evaluate(&auto(Operation::EncryptedLut), &inputs).await.unwrap();
    assert_eq!(keys.secret.decrypt(&evaluation.outputs[0]).unwrap(), [1, 4, 7, 9]);
}
