//! Whole programs: every operator on every small pair, what the planner shares, and long vectors.

use super::*;
use crate::lab::Keys;

type Inputs<'a> = &'a [(&'a str, &'a str, usize)];

fn parse(text: &str, inputs: Inputs) -> (Program, Vec<Shape>) {
    let inputs: Vec<_> = inputs.iter().map(|&(name, type_name, len)| (name, ty(type_name), len)).collect();
    let shapes = inputs.iter().map(|&(_, ty, len)| Shape::fresh(ty, len, PARAMS).unwrap()).collect();
    (Program::parse(text, &inputs, &[]).unwrap(), shapes)
}

fn check_text(text: &str, ty: IntType, inputs: &[Vec<i128>], variance: f64) -> Plan {
    let declared: Vec<_> = ["a", "b"].into_iter().zip(inputs).map(|(name, values)| (name, ty, values.len())).collect();
    let program = Program::parse(text, &declared, &[]).unwrap();
    let shapes: Vec<_> = inputs.iter().map(|values| Shape::new(ty, values.len(), variance).unwrap()).collect();
    check_outputs(&program, &shapes, inputs, 1, &program.evaluate(&vec![ty; inputs.len()], inputs).unwrap())
}

fn rotations(text: &str, inputs: Inputs) -> u64 {
    let (program, shapes) = parse(text, inputs);
    Plan::new(&program, &shapes, PARAMS, 1).unwrap().rotations()
}

const BINARY: &[&str] = &[
    "a - b",
    "a * b",
    "a < b",
    "a <= b",
    "a > b",
    "a >= b",
    "a == b",
    "a != b",
    "a & b",
    "a | b",
    "a ^ b",
    "min(a, b)",
    "max(a, b)",
    "compare(a, b)",
    "a + b",
    "select(a < b, a + a, b)",
];

#[test]
fn every_operator_on_every_pair_up_to_seven_bits_and_hard_pairs_beyond() {
    let rng = &mut SmallRng::seed_from_u64(20);
    for ty in types((1..=18).chain([31, 32, 63, 64])) {
        let pairs = if ty.bits() <= 7 { every_pair(ty) } else { hard_pairs(ty, 100, rng) };
        for text in BINARY {
            check_text(text, ty, &pairs, *[fresh(), Noise::of(PARAMS).limit].choose(rng).unwrap());
        }
    }
}

#[test]
fn every_operator_with_every_constant_up_to_six_bits() {
    for ty in types(1..=6) {
        for (constant, text) in
            (ty.min()..=ty.max()).flat_map(|constant| BINARY.iter().map(move |text| (constant, text)))
        {
            check_text(&format!("b = {ty}({constant}); {text}"), ty, &every_value(ty), fresh());
        }
    }
}

#[test]
fn every_shift_cast_and_sign_up_to_nine_bits() {
    for ty in types(1..=9) {
        let shifts = (0..ty.bits()).flat_map(|amount| [format!("a << {amount}"), format!("a >> {amount}")]);
        let casts = types((1..=11).chain([64])).map(|to| format!("{to}(a)"));
        for text in shifts.chain(casts).chain(["-a", "~a", "abs(a)", "a * a"].map(String::from)) {
            for variance in [fresh(), Noise::of(PARAMS).limit] {
                check_text(&text, ty, &every_value(ty), variance);
            }
        }
    }
}

#[test]
fn every_ranking_of_small_vectors() {
    for len in 1..=6u32 {
        let texts = (1..=len).map(|count| format!("top_k(a, {count}), argmax(a)"));
        for text in texts.chain(["argmin(a), min(a)".into(), format!("sort_by(a, [0, 1, 2, 3, 4, 5][:{len}])")]) {
            let (program, shapes) = parse(&text, &[("a", "u2", len as usize)]);
            let plan = Plan::new(&program, &shapes, PARAMS, 1).unwrap();
            for code in 0..3i128.pow(len) {
                let inputs = [(0..len).map(|at| code / 3i128.pow(at) % 3).collect()];
                assert_eq!(plan.run_clear(&inputs), program.evaluate(&[ty("u2")], &inputs), "{text}");
            }
        }
    }
}

#[test]
fn long_totals_are_exact_at_their_extremes() {
    let rng = &mut SmallRng::seed_from_u64(21);
    for ty in ["u1", "i3", "u16", "i32"].map(ty) {
        let mut random =
            || (0..3000).map(|_| rng.random_range(ty.min()..=ty.max()) >> (ty.bits() / 3)).collect::<Vec<_>>();
        let (weights, values) = (random(), random());
        for values in [values, vec![ty.min(); 3000], vec![ty.max(); 3000]] {
            check_text(&format!("sum(a), dot(a, {weights:?}), sum(a > 0)"), ty, &[values], fresh());
        }
    }
}

#[test]
fn the_planner_shares_what_it_can() {
    let inputs = &[("a", "u16", 16), ("b", "u16", 16), ("c", "u1", 1), ("n", "u4", 16)];
    let cost = |text: &str| rotations(text, inputs);
    assert_eq!(cost("x = a * b; a + b, b + a"), cost("a + b"), "dead code and common subexpressions");
    assert_eq!(16 * cost("(a + b)[3]"), cost("a + b"), "dead elements");
    assert_eq!(cost("max(a, b), min(a, b), a < b"), cost("max(a, b)") + 16, "one comparison, and one select");
    assert_eq!(cost("select(c, a, b)"), 8, "sixteen digits a rotation");
    assert!(cost("u16(n) + u16(n + 1)") < cost("a + b"), "ranges");
    assert_eq!(cost("u16(n) < 16, a[2:], ~a, a << 2, a >> 4, u32(a), u8(a)"), 0);
    assert!(2 * cost("sum(a)") < 15 * cost("a[0] + b[0]"), "delayed carries");
    assert!(2 * cost("top_k(a, 2), argmax(a)") < cost("sort(a)"));
    assert_eq!(cost("max(a, b), a > b"), cost("max(a, b), a < b"));
    assert!(cost("dot(a, 3)").max(cost("sum(u18(a) * 3)")) < 2 * cost("sum(a)"));
    assert_eq!(cost("n + select(c, 1, 2) * 3"), cost("n + select(c, u4(1), 2) * 3"));
    assert_eq!(2 * cost("a & 0x5555"), cost("a & b"));
    assert!(cost("a == 0") < cost("a == b"));
    let constants: Vec<u64> = (1..=16).map(|at| at * 40_503 % 65_536).collect();
    for operator in ["+", "*", "<", "&"] {
        assert!(cost(&format!("a {operator} {constants:?}")) < cost(&format!("a {operator} b")), "{operator}");
    }
}

#[test]
fn a_plan_past_its_limit_is_refused() {
    let (program, shapes) = parse(&format!("{}a", "a = sort(a) + 1\n".repeat(300)), &[("a", "u16", 4096)]);
    let error = Plan::new(&program, &shapes, PARAMS, 1).unwrap_err();
    assert!(error.is_limit() && error.to_string().contains("limit of"), "{error}");
}

#[test]
fn a_million_elements_take_a_few_entries_of_a_plan() {
    let (program, shapes) = parse("~a, a[1:] + a[:999999]", &[("a", "u8", 1_000_000)]);
    let plan = Plan::new(&program, &shapes, PARAMS, 1).unwrap();
    assert!(plan.calls.runs().count() < 5 && plan.memory_bytes() < 200 << 20, "{}", plan.memory_bytes());
}

/// Past 256 elements a vector is packed between stages, and so is a table that the program computes.
#[test]
fn packed_vectors_pass_between_stages_on_ciphertexts() {
    let text = "n = ~a; return [n[1:], n[0]] >> 2, lut(~t, t), sum(u1(n[2040:2060])), 7";
    let (program, shapes) = parse(text, &[("a", "u4", 2100), ("t", "u2", 4)]);
    let (keys, values) = (Keys::shared(PARAMS), [(0..2100).map(|at| at * at % 13).collect(), vec![2, 0, 3, 1]]);
    let inputs = shapes.iter().zip(&values).map(|(shape, values)| keys.secret.encrypt(shape.ty(), values).unwrap());
    let plan = Plan::new(&program, &shapes, PARAMS, 1).unwrap();
    assert!(plan.vectors.len() >= 2 + 4 + 2);
    let execution = Execution::new(plan.into(), keys.expanded.clone(), inputs.collect()).unwrap();
    let outputs = Evaluator::new(Backend::best()).finish(execution).unwrap();
    let decrypted: Result<Vec<_>> = outputs.iter().map(|output| keys.secret.decrypt(output)).collect();
    assert_eq!(decrypted, program.evaluate(&[ty("u4"), ty("u2")], &values));
}
