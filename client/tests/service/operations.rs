//! Encrypted answers equal the clear ones.

use fbs_client::{IntType, Method, Operation, Program, Table};

use crate::fixture::{BLOCK_KEYS, KEYS, Keys, auto, shared_client};

/// The four operations on pairs and the two on vectors, at the edges of each type.
async fn check_arithmetic(keys: &Keys, types: &[&str]) {
    let client = shared_client().await;
    for &name in types {
        let ty: IntType = name.parse().unwrap();
        let (min, max) = (ty.min(), ty.max());
        let (a, b) = ([min, max, max / 3, max], [max, min, max / 3, max - 1]);
        let pairs = |f: &dyn Fn(i128, i128) -> i128| a.iter().zip(b).map(|(&a, b)| f(a, b)).collect();
        let wrap = |sum: i128| (sum - min).rem_euclid(max - min + 1) + min;
        let cases: [(_, &[&[i128]], Vec<i128>); 6] = [
            (Operation::Compare, &[&a, &b], pairs(&|a, b| (a - b).signum())),
            (Operation::Add, &[&a, &b], pairs(&|a, b| wrap(a + b))),
            (Operation::Max, &[&a, &b], pairs(&i128::max)),
            (Operation::Relu, &[&a], pairs(&|a, _| a.max(0))),
            (Operation::Max, &[&b[1..]], vec![(max - 1).max(max / 3)]),
            (Operation::Sort, &[&b[..3]], vec![min, max / 3, max]),
        ];
        for (operation, operands, expected) in cases {
            let program = auto(operation);
            let found = keys.run(&client, &program, name, operands).await;
            assert_eq!(found, expected, "{} on {name}", program.name());
        }
    }
}

async fn check_table(keys: &Keys, method: Method, ty: &str, out_type: &str, operands: &[&[i128]]) {
    let (bits, out_type) = (ty.parse::<IntType>().unwrap().bits(), out_type.parse::<IntType>().unwrap());
    let span = out_type.max() - out_type.min() + 1;
    let entry = |index: i128| (index + 1) * 0x9e37_79b9_7f4a_7c15 / 7 % span + out_type.min();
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
async fn arithmetic_on_narrow_and_odd_widths() {
    check_arithmetic(&KEYS, &["u1", "i2", "u5", "i7", "u8", "i17"]).await;
}

#[tokio::test]
async fn arithmetic_on_64_bits() {
    check_arithmetic(&KEYS, &["u64", "i64"]).await;
}

#[tokio::test]
async fn tables_of_one_and_two_operands() {
    check_table(&KEYS, Method::Auto, "u8", "u8", &[&[0, 83, 255]]).await;
    check_table(&KEYS, Method::Auto, "i5", "i64", &[&[-16, -1, 15]]).await;
    check_table(&KEYS, Method::Auto, "i3", "u7", &[&[-4, 3, 0], &[1, -1, 2]]).await;
    check_table(&KEYS, Method::Auto, "u12", "i3", &[&[2749]]).await;
}

#[tokio::test]
async fn tables_by_a_named_method() {
    for method in [Method::Tree, Method::TreeMv] {
        check_table(&KEYS, method, "u6", "u4", &[&[0, 37, 63]]).await;
    }
}

#[tokio::test]
async fn all_operations_in_the_block_set() {
    check_arithmetic(&BLOCK_KEYS, &["u8", "i13"]).await;
    check_table(&BLOCK_KEYS, Method::Auto, "u8", "i9", &[&[0, 83, 255]]).await;
}

#[tokio::test]
async fn an_operand_of_length_one_is_repeated() {
    let client = shared_client().await;
    let sums = KEYS.run(&client, &auto(Operation::Add), "u8", &[&[100], &[1, 200, 155]]).await;
    assert_eq!(sums, [101, 44, 255]);
}

#[tokio::test]
async fn results_feed_back_in() {
    let client = shared_client().await;
    let mut clear = [3_i8, -7, 50];
    let step = KEYS.encrypt("i8", &[-9]);
    let mut vector = KEYS.encrypt("i8", &clear.map(i128::from));
    for _ in 0..3 {
        let doubled = client.evaluate(&auto(Operation::Add), &[vector.clone(), vector]).await.unwrap();
        let inputs = [doubled.outputs[0].clone(), step.clone()];
        let clamped = client.evaluate(&auto(Operation::Max), &inputs).await.unwrap();
        let sorted = client.evaluate(&auto(Operation::Sort), &clamped.outputs).await.unwrap();
        assert!(sorted.stats.log2_failure < -100.0);
        vector = sorted.outputs[0].clone();
        clear = clear.map(|value| value.wrapping_add(value).max(-9));
        clear.sort_unstable();
        assert_eq!(KEYS.secret.decrypt(&vector).unwrap(), clear.map(i128::from));
    }
}

#[tokio::test]
async fn a_vector_of_several_chunks_with_progress() {
    let values: Vec<i128> = (0..140).map(|i| (i - 70) * 0x0123_4567_89ab_cdef).collect();
    let input = [KEYS.encrypt("i64", &values)];
    assert!(input[0].chunks().len() > 2);
    let (client, relu, mut reports) = (shared_client().await, auto(Operation::Relu), Vec::new());
    let job = client.evaluate(&relu, &input).on_progress(|progress| reports.push(progress));
    let evaluation = job.await.unwrap();

    let expected: Vec<_> = values.iter().map(|&value| value.max(0)).collect();
    assert_eq!(KEYS.secret.decrypt(&evaluation.outputs[0]).unwrap(), expected);
    assert!(evaluation.outputs[0].chunks().len() > 2);
    assert!(!reports.is_empty() && reports.is_sorted_by_key(|progress| progress.done));
    assert!(reports.iter().all(|progress| progress.total == evaluation.stats.rotations));
}

#[tokio::test]
async fn sixteen_bytes_travel_small() {
    let mut values: Vec<i128> = (0..16).map(|i| i * 167 % 256).collect();
    let (client, input) = (shared_client().await, [KEYS.encrypt("u8", &values)]);
    let evaluation = client.evaluate(&auto(Operation::Sort), &input).await.unwrap();
    values.sort_unstable();
    assert_eq!(KEYS.secret.decrypt(&evaluation.outputs[0]).unwrap(), values);

    let stats = evaluation.stats;
    let payload = |vector: &fbs_client::Ciphertext| vector.chunks()[0].as_bytes().len() as u64;
    assert!((payload(&input[0])..=2000).contains(&stats.sent_bytes), "{stats:?}");
    assert!((payload(&evaluation.outputs[0])..=8000).contains(&stats.received_bytes), "{stats:?}");
}

#[tokio::test]
async fn concurrent_jobs_under_two_keys_get_their_own_answers() {
    let (client, add) = (shared_client().await, auto(Operation::Add));
    let jobs = (0..12).map(async |i| {
        let keys = if i % 3 == 0 { &*BLOCK_KEYS } else { &*KEYS };
        assert_eq!(keys.run(&client, &add, "u8", &[&[i], &[10 * i]]).await, [11 * i]);
    });
    futures_util::future::join_all(jobs).await;
}
