//! Tables by the tree method.

use super::*;

#[test]
fn whole_random_tables() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(2));
    for ty in types(1..=12) {
        for method in [Method::TreeMv, Method::Tree] {
            let widest = if ty.bits() <= 8 { 64 } else { 5 };
            let out = IntType::new(rng.random(), rng.random_range(2..=widest)).unwrap();
            let variance = if ty.is_signed() { noise.limit } else { fresh() };
            let program = Program::step(random_table(ty.bits(), out, rng), method);
            check(&program, ty, &[(ty.min()..=ty.max()).collect()], variance, 1);
            if ty.bits() <= 6 {
                let out = IntType::new(false, rng.random_range(1..=4)).unwrap();
                check(&Program::step(random_table(2 * ty.bits(), out, rng), method), ty, &every_pair(ty), variance, 1);
            }
        }
    }
}

/// Each input runs the whole tree, so the widest tables take one output digit and some inputs.
#[test]
fn random_tables_of_13_to_16_bits() {
    let rng = &mut SmallRng::seed_from_u64(12);
    for (name, operands) in [("u13", 1), ("i7", 2), ("i15", 1), ("u16", 1), ("u8", 2)] {
        let ty = ty(name);
        let table = random_table(ty.bits() * operands as u32, IntType::new(false, 3).unwrap(), rng);
        let mut sample = || {
            [ty.min(), ty.max(), 0].into_iter().chain((0..100).map(|_| rng.random_range(ty.min()..=ty.max()))).collect()
        };
        let inputs: Vec<Vec<i128>> = (0..operands).map(|_| sample()).collect();
        for method in [Method::TreeMv, Method::Tree] {
            let plan = check(&Program::step(table.clone(), method), ty, &inputs, fresh(), 1);
            assert!(method == Method::Tree || plan.circuit(0).cost.held < 100, "a tree is walked depth first");
        }
    }
}

#[test]
#[ignore = "takes two minutes"]
fn whole_random_tables_of_16_bits() {
    let table = random_table(16, ty("u2"), &mut SmallRng::seed_from_u64(13));
    for method in [Method::TreeMv, Method::Tree] {
        check(&Program::step(table.clone(), method), ty("u16"), &every_value(ty("u16")), fresh(), 1);
    }
}

#[test]
fn a_plain_tree_that_would_hold_too_much_is_refused() {
    // The high byte's runs are the low byte's in another order, so each waits for its second use.
    let (u16, rng) = (ty("u16"), &mut SmallRng::seed_from_u64(19));
    let bytes: Vec<i128> = (0..1 << 16).map(|_| rng.random_range(0..256)).collect();
    let table = table_of(16, u16, |x| bytes[x as usize] | bytes[x as usize ^ 16] << 8);
    let shapes = [Shape::fresh(u16, 1, PARAMS).unwrap()];
    let refusal = Plan::new(&Program::step(table.clone(), Method::Tree), &shapes, PARAMS, 1).unwrap_err();
    assert!(refusal.to_string().contains("limit of memory: use tree-mv"), "{refusal}");
    check(&Program::step(table, Method::TreeMv), u16, &[vec![0, 40_000, 65_535]], fresh(), 1);
}

#[test]
fn b_gates() {
    let rng = &mut SmallRng::seed_from_u64(14);
    let cases = [
        ("u2", Method::Chaining, 1),
        ("u2", Method::Tree, 2),
        ("u2", Method::TreeMv, 2),
        ("u3", Method::Tree, 9),
        ("u3", Method::TreeMv, 2),
        ("u4", Method::Tree, 34),
        ("u4", Method::TreeMv, 3),
    ];
    for (name, method, rotations) in cases {
        let (ty, pairs) = (ty(name), every_pair(ty(name)));
        let program = Program::step(random_table(2 * ty.bits(), ty, rng), method);
        assert_eq!(
            check(&program, ty, &pairs, fresh(), 1).rotations(),
            rotations * pairs[0].len() as u64,
            "{name} by {method}"
        );
        check(&program, ty, &pairs, Noise::of(PARAMS).limit, 1);
    }
}

#[test]
fn constant_repeated_and_linear_runs_are_free() {
    let u8 = ty("u8");
    type Function = fn(i128) -> i128;
    let tables: [(Function, u64); 7] = [
        (|_| 77, 0),
        (|x| x % 16, 0),
        (|x| x / 64, 0),
        (|x| 255 - x, 0),
        (|x| x % 2 * 255, 1),
        (|x| x % 16 % 3, 1),
        (|x| x % 16 % 3 + x / 128, 2),
    ];
    for (function, rotations) in tables {
        let program = Program::step(table_of(8, u8, function), Method::Tree);
        assert_eq!(check(&program, u8, &every_value(u8), fresh(), 1).rotations(), 256 * rotations);
    }
}

#[test]
fn a_noisy_digit_is_not_read_as_a_linear_stretch() {
    let (u4, noise) = (ty("u4"), Noise::of(PARAMS));
    let program = Program::step(table_of(4, u4, |x| 15 - x), Method::Tree);
    assert_eq!(check(&program, u4, &every_value(u4), 2.0 * noise.rotation(Precision::Fast), 1).rotations(), 16 * 2);
}

#[test]
fn a_sigmoid_is_cheaper_than_the_full_tree() {
    let (i8, u8) = (ty("i8"), ty("u8"));
    let sigmoid = table_of(8, u8, |x| (255.0 / (1.0 + (-wrap(i8, x) as f64 / 16.0).exp())).round() as i128);
    for &method in &[Method::Tree, Method::TreeMv] {
        check(&Program::step(sigmoid.clone(), method), i8, &every_value(i8), fresh(), 1);
    }
    let full = plan_by(Method::Tree, &random_table(8, u8, &mut SmallRng::seed_from_u64(15)), i8, 1);
    assert_eq!((full.rotations(), full.packs()), (68, 4));
    assert!(plan_by(Method::Tree, &sigmoid, i8, 1).rotations() < full.rotations() / 2);
}

#[test]
fn the_multi_value_extract_trades_margin_for_noise() {
    let (u4, noise) = (ty("u4"), Noise::of(PARAMS));
    let program = Program::step(table_of(4, u4, |x| [3, 12][x as usize % 2]), Method::TreeMv);
    // The selector has five deviations of a digit, and just fits in a whole box.
    let [spread, narrow] =
        [fresh(), 0.999 * noise.limit / 25.0].map(|variance| check(&program, u4, &every_value(u4), variance, 1));
    let is_spread =
        |plan: &Plan| plan.circuit(0).nodes.iter().any(|node| matches!(node, Node::Rotate { is_spread: true, .. }));
    assert_eq!((is_spread(&spread), is_spread(&narrow), narrow.rotations()), (true, false, 16));
    assert!(spread.circuit(0).outputs[0].variance < narrow.circuit(0).outputs[0].variance / 2.0);
    assert!(spread.circuit(0).cost.log2_failure > noise.log2_rotation_failure(25.0 * fresh()) + 1.0);
}

#[test]
fn whole_encrypted_tables() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(16));
    for ty in types(1..=9) {
        for operands in (1..=2).filter(|operands| operands * ty.bits() <= 10) {
            let out = IntType::new(rng.random(), rng.random_range(2..=9)).unwrap();
            let clear = random_table(operands * ty.bits(), out, rng);
            let mut inputs = if operands == 1 { every_value(ty).to_vec() } else { every_pair(ty).to_vec() };
            let (wanted, Operation::Lut(table)) = (expected(&clear, ty, &inputs), clear) else { unreachable!() };
            let variance = if ty.is_signed() { noise.limit } else { fresh() };
            let mut shapes = vec![Shape::new(ty, wanted.len(), variance).unwrap(); inputs.len()];
            shapes.push(Shape::new(out, table.entries().len(), variance / 2.0).unwrap());
            inputs.push(table.entries().to_vec());
            assert_eq!(
                check_shapes(&auto(Operation::EncryptedLut), &shapes, &inputs, 1, &wanted).method(),
                Method::Tree
            );
        }
    }
}
