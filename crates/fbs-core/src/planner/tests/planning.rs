//! What the planner picks, counts and refuses.

use super::*;

#[test]
fn results_feed_back_for_ever() {
    let (noise, rng) = (Noise::of(PARAMS), &mut SmallRng::seed_from_u64(4));
    let (i8, table) = (ty("i8"), random_table(8, ty("i8"), rng));
    let operations = [(Operation::Max, 2), (Operation::Relu, 1), (Operation::Sort, 1), (Operation::Add, 2), (table, 1)];
    for cycle in [&operations[..1], &operations[1..2], &operations[2..3], &operations[..]] {
        let mut variance = fresh();
        for (operation, operands) in cycle.iter().cycle().take(3000 / cycle.len().pow(2)) {
            variance = plan(operation.clone(), i8, &[3, 3][..*operands], variance, 1).outputs()[0].variance();
            assert!(variance <= noise.limit);
        }
    }
    let copied = plan(Operation::Relu, ty("u8"), &[1], noise.limit, 1);
    assert_eq!(copied.rotations(), 4);
}

#[test]
fn rotation_counts() {
    let table = random_table(8, ty("u8"), &mut SmallRng::seed_from_u64(5));
    let cases = [
        (Operation::Compare, "u32", &[1, 1][..], 8),
        (Operation::Add, "u32", &[1, 1], 16),
        (Operation::Max, "u8", &[1, 1], 3),
        (Operation::Max, "u32", &[1, 1], 9),
        (Operation::Relu, "i32", &[1], 2),
        (table, "u8", &[1], 5),
        (Operation::Sort, "u8", &[16], 189),
    ];
    for (operation, name, lens, rotations) in cases {
        let after_add = plan(Operation::Add, ty(name), &[1, 1], fresh(), 1).outputs()[0].variance();
        assert_eq!(plan(operation.clone(), ty(name), lens, fresh(), 1).rotations(), rotations, "{operation:?}");
        if operation != Operation::Sort {
            assert_eq!(plan(operation, ty(name), lens, after_add, 1).rotations(), rotations);
        }
    }
}

#[test]
fn idle_workers_buy_depth_with_rotations() {
    for operation in [Operation::Add, Operation::Max] {
        let plans = [1, 64].map(|workers| plan(operation.clone(), ty("u64"), &[1, 1], fresh(), workers));
        let [serial, parallel] = plans.each_ref().map(|plan| &plan.circuit(0).cost);
        assert!(parallel.rotations() > serial.rotations());
        assert!(4.0 * parallel.latency(1, 64) < serial.latency(1, 64));
        assert_eq!(plan(operation, ty("u64"), &[64, 64], fresh(), 64).rotations(), 64 * plans[0].rotations());
    }
}

#[test]
fn refusals_name_their_cause() {
    let shape = |name, len| Shape::fresh(ty(name), len, PARAMS).unwrap();
    let refusal = |program: Program, shapes: &[Shape]| Plan::new(&program, shapes, PARAMS, 1).unwrap_err().to_string();
    let table = || Operation::Lut(Table::new(ty("u2"), vec![0; 4]).unwrap());
    let cases = [
        (refusal(auto(Operation::Add), &[]), "add takes two operands, not 0"),
        (refusal(auto(Operation::Add), &[shape("u8", 1), shape("i8", 1)]), "different types, u8 and i8"),
        (refusal(auto(Operation::Max), &[shape("u8", 2), shape("u8", 3)]), "unequal lengths, 2 and 3"),
        (refusal(auto(Operation::Sort), &[shape("u8", 4097)]), "limit of 4096"),
        (refusal(auto(table()), &[shape("u3", 1)]), "4 entries: 3 input bits need 8"),
        (refusal(auto(table()), &[shape("u64", 1), shape("u64", 1)]), "limit of 16"),
        (refusal(auto(Operation::EncryptedLut), &[shape("u2", 4)]), "the last its table, not 1"),
        (refusal(auto(Operation::EncryptedLut), &[shape("u3", 1), shape("u2", 4)]), "4 entries: 3 input bits need 8"),
        (refusal(auto(Operation::Relu), &[Shape::new(ty("i8"), 1, 1e-4).unwrap()]), "noise, 2^-13.3, is past"),
        (Table::new(ty("u2"), vec![0, 4]).unwrap_err().to_string(), "input 1 is 4, which does not fit u2"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn auto_takes_the_method_with_the_least_work() {
    let rng = &mut SmallRng::seed_from_u64(10);
    let cases = [
        (Operation::Compare, "u32", 2, Method::Tree),
        (Operation::Relu, "i8", 1, Method::Tree),
        (Operation::Relu, "i32", 1, Method::Chaining),
        (Operation::Max, "i8", 2, Method::Chaining),
        (random_table(4, ty("u2"), rng), "u2", 2, Method::Chaining),
        (random_table(8, ty("u4"), rng), "u4", 2, Method::TreeMv),
        (table_of(12, ty("u12"), |x| (x + 1234) % 4096), "u12", 1, Method::Chaining),
    ];
    for (operation, name, operands, cheapest) in cases {
        let (picked, shapes) = (
            plan_by(Method::Auto, &operation, ty(name), operands),
            vec![Shape::fresh(ty(name), 1, PARAMS).unwrap(); operands],
        );
        assert_eq!(picked.method(), cheapest, "{} on {name}", operation.name());
        let plans = Method::ALL
            .iter()
            .flat_map(|&method| Plan::new(&Program::step(operation.clone(), method), &shapes, PARAMS, 1));
        assert_eq!(plans.map(|plan| plan.work()).reduce(f64::min), Some(picked.work()));
    }
}

#[test]
fn steps_add_up_to_the_job() {
    let plan = plan(Operation::Sort, ty("i8"), &[16], fresh(), 1);
    let steps = plan.steps();
    assert_eq!(
        steps.iter().map(|step| (step.name, step.calls)).collect::<Vec<_>>(),
        [("flip-sign", 32), ("min-max", 63)]
    );
    assert_eq!(steps.iter().map(|step| step.rotations).sum::<u64>(), plan.rotations());
    assert_eq!((steps[1].packs, plan.packs()), (63, 63));
}

#[test]
fn a_method_that_cannot_do_a_job_names_one_that_can() {
    let shape = |name, len| Shape::fresh(ty(name), len, PARAMS).unwrap();
    let (one, two, hidden) = ([shape("u8", 2)], [shape("u8", 1); 2], [shape("u8", 1), shape("u3", 256)]);
    let random = random_table(8, ty("u8"), &mut SmallRng::seed_from_u64(11));
    let cases = [
        (Operation::Add, Method::Tree, &two[..], "carries"),
        (Operation::Compare, Method::TreeMv, &two, "clear tables"),
        (Operation::Relu, Method::TreeMv, &one, "clear tables"),
        (Operation::Max, Method::TreeMv, &two, "4 bits"),
        (Operation::Sort, Method::Tree, &one, "4 bits"),
        (random, Method::Chaining, &one, "no carry-like structure"),
        (Operation::EncryptedLut, Method::Chaining, &hidden, "hidden"),
        (Operation::EncryptedLut, Method::TreeMv, &hidden, "clear tables"),
    ];
    for (operation, method, shapes, cause) in cases {
        let plan = |method| Plan::new(&Program::step(operation.clone(), method), shapes, PARAMS, 1);
        let Err(Error::Plan(PlanError::Method { reason, instead, .. })) = plan(method) else {
            panic!("{method}: {cause}")
        };
        assert!(reason.contains(cause), "{reason}");
        assert_eq!(plan(instead).unwrap().method(), instead);
    }
}
