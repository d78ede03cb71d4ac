//! The methods with sets of their own.

use super::*;

fn set(name: &str) -> &'static Params {
    Params::by_name(name).unwrap()
}

/// Pushes every selector nine tenths of the way to its box's edge.
fn check_on(params: &'static Params, program: &Program, ty: IntType, inputs: &[Vec<i128>], variance: f64) -> Plan {
    let shapes: Vec<_> = inputs.iter().map(|values| Shape::new(ty, values.len(), variance).unwrap()).collect();
    let (plan, rng) = (Plan::new(program, &shapes, params, 1).unwrap(), &mut SmallRng::seed_from_u64(1));
    let edge = (params.encoding().unit() / 20 * 9) as i64;
    let mut disturb = |node: &Node| match node {
        Node::Switch(_) => *[edge, -edge].choose(rng).unwrap() as u64,
        Node::CoarseSwitch(_) => *[4 * edge, -4 * edge].choose(rng).unwrap() as u64,
        _ => 0,
    };
    let (phases, out) = (plan.clear_phases(inputs, &mut disturb).unwrap(), plan.outputs()[0]);
    let values = phases[0]
        .chunks(params.encoding().digits(out.ty()))
        .map(|digits| params.encoding().value(out.ty(), digits.iter().copied()).unwrap());
    assert!(values.eq(expected(program.operation().unwrap(), ty, inputs)), "{} {ty}", params.name());
    assert!(out.variance() <= Noise::of(params).limit);
    assert!(plan.log2_failure() <= -128.0 + (2.0 * plan.rotations() as f64).log2());
    plan
}

#[test]
fn a_sorted_set_reads_any_table_that_fits_in_one_rotation() {
    let rng = &mut SmallRng::seed_from_u64(2);
    for (bits, params) in (5..=9).map(|bits| (bits, set(&format!("sorted{bits}")))) {
        for ty in types(1..=bits) {
            let program = auto(random_table(ty.bits(), IntType::new(ty.is_signed(), bits).unwrap(), rng));
            let plan = check_on(params, &program, ty, &every_value(ty), Noise::of(params).limit);
            assert_eq!((plan.rotations(), plan.method()), (1 << ty.bits(), Method::Sorted));
        }
    }
}

#[test]
fn chaining_gates_in_bases_8_and_16_feed_each_other() {
    let rng = &mut SmallRng::seed_from_u64(3);
    for (ty, params) in [(ty("u3"), set("sorted6")), (ty("i4"), set("sorted8"))] {
        let (gate, pairs) = (Program::step(random_table(2 * ty.bits(), ty, rng), Method::Chaining), every_pair(ty));
        let first = check_on(params, &gate, ty, &pairs, fresh());
        let second = check_on(params, &gate, ty, &pairs, first.outputs()[0].variance());
        assert_eq!([first.rotations(), second.rotations()], [pairs[0].len() as u64; 2]);
        assert_eq!(check_on(params, &gate, ty, &pairs, Noise::of(params).limit).rotations(), 3 * first.rotations());
    }
}

#[test]
fn circuit_bootstrapping_reads_whole_tables_to_16_bits() {
    let (rng, params) = (&mut SmallRng::seed_from_u64(4), set("circuit"));
    for ty in types(1..=16) {
        let out = IntType::new(rng.random(), rng.random_range(2..=64)).unwrap();
        let program = Program::step(random_table(ty.bits(), out, rng), Method::Circuit);
        let plan = check_on(params, &program, ty, &every_value(ty), Noise::of(params).limit);
        assert_eq!(plan.rotations(), (ty.digits() as u64) << ty.bits());
        if ty.bits() <= 8 {
            check_on(
                params,
                &Program::step(random_table(2 * ty.bits(), out, rng), Method::Circuit),
                ty,
                &every_pair(ty),
                fresh(),
            );
        }
    }
}

#[test]
fn auto_takes_circuit_bootstrapping_where_it_is_cheapest() {
    let rng = &mut SmallRng::seed_from_u64(5);
    for (name, is_circuit) in [("u4", false), ("u8", false), ("u12", true), ("u16", true)] {
        let program = auto(random_table(ty(name).bits(), ty(name), rng));
        for workers in [1, 2] {
            let plan =
                Plan::new(&program, &[Shape::fresh(ty(name), 1, PARAMS).unwrap()], set("circuit"), workers).unwrap();
            assert_eq!(plan.method() == Method::Circuit, is_circuit, "{name} on {workers}");
        }
    }
}

#[test]
fn a_key_that_lacks_the_means_names_what_to_use() {
    let table = |bits| table_of(bits, ty("u1"), |x| x % 2);
    let cases = [
        ("default", table(8), Method::Circuit, "u8", "the set `circuit`"),
        ("default", table(8), Method::Sorted, "u8", "`sorted5` to `sorted9`"),
        ("default", table(10), Method::Sorted, "u10", "at most 9 bits: use tree-mv"),
        ("sorted5", table(6), Method::Auto, "u6", "a wider sorted set"),
        ("sorted6", table(6), Method::Tree, "u6", "encrypted for the set `default`"),
        ("sorted6", Operation::Relu, Method::Auto, "i6", "the set `default`"),
        ("circuit", Operation::Sort, Method::Circuit, "u8", "use chaining"),
    ];
    for (name, operation, method, of, advice) in cases {
        let shape = Shape::fresh(ty(of), 2, PARAMS).unwrap();
        let message = Plan::new(&Program::step(operation, method), &[shape], set(name), 1).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn a_gate_whose_results_could_not_feed_back_is_refused() {
    let (params, gate) = (set("sorted9"), auto(table_of(8, ty("u4"), |x| x % 13)));
    let message =
        Plan::new(&gate, &[Shape::fresh(ty("u4"), 1, params).unwrap(); 2], params, 1).unwrap_err().to_string();
    assert!(message.contains("too noisy to join") && message.contains("`sorted8`"), "{message}");
}
