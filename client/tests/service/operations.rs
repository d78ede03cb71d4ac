//! Encrypted answers equal the clear ones.

use fbs_client::{IntType, Method, Operation, Program};

use crate::fixture::{BLOCK_KEYS, KEYS, Keys, auto, shared_client};
use crate::tables::check_table;

/// The four operations on pairs and the two on vectors, at the edges of each type.
async fn check_arithmetic(keys: &Keys, method: Method, types: &[&str]) {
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
            let is_chained = matches!(operation, Operation::Add | Operation::Sort);
            let program = Program::step(operation, if is_chained { Method::Auto } else { method });
            let found = keys.run(&client, &program, name, operands).await;
            assert_eq!(found, expected, "{} on {name}", program.name());
        }
    }
}

#[tokio::test]
async fn arithmetic_on_narrow_and_odd_widths() {
    check_arithmetic(&KEYS, Method::Auto, &["u1", "i2", "u5", "i7", "u8", "i17"]).await;
}

#[tokio::test]
async fn arithmetic_on_64_bits() {
    check_arithmetic(&KEYS, Method::Auto, &["u64", "i64"]).await;
}

#[tokio::test]
async fn arithmetic_by_a_named_method() {
    for method in [Method::Chaining, Method::Tree] {
        check_arithmetic(&KEYS, method, &["u5", "i8"]).await;
    }
}

#[tokio::test]
async fn sorting_by_gates() {
    let client = shared_client().await;
    for method in [Method::Chaining, Method::Tree, Method::TreeMv] {
        for (ty, top) in [("u2", 3), ("u3", 7), ("u4", 15)] {
            let sorted = KEYS.run(&client, &Program::step(Operation::Sort, method), ty, &[&[top, 2, 0]]).await;
            assert_eq!(sorted, [0, 2, top], "{ty} by {method}");
        }
    }
}

#[tokio::test]
async fn all_operations_in_the_block_set() {
    check_arithmetic(&BLOCK_KEYS, Method::Auto, &["u8", "i13"]).await;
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
