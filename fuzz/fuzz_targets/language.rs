//! No text makes the parser or the planner panic, and a plan gives what plain arithmetic does.

#![no_main]

use fbs_core::{IntType, Params, Plan, Program, Shape};

/// Name, type and length. The last three are those of the examples.
const INPUTS: [(&str, &str, usize); 9] = [
    ("a", "u8", 3),
    ("b", "u8", 3),
    ("c", "u1", 3),
    ("s", "i5", 4),
    ("w", "i64", 1),
    ("v", "u64", 2),
    ("bids", "u16", 5),
    ("radius", "u16", 9),
    ("pixels", "u5", 64),
];
const CONSTANTS: [(&str, Option<IntType>, &[i128]); 3] =
    [("threshold", None, &[16_800]), ("k", None, &[1, 0, 3]), ("t", None, &[3, 0, 2, 1])];
/// Past this many rotations a clear run is slow, and finds nothing new.
const MAX_ROTATIONS: u64 = 3000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let inputs = INPUTS.map(|(name, ty, len)| (name, ty.parse().unwrap(), len));
    let program = match Program::parse(text, &inputs, &CONSTANTS) {
        Ok(program) => program,
        Err(error) => return assert!(error.to_string().len() < 2000, "{error}"),
    };
    let shapes = inputs.map(|(_, ty, len)| Shape::fresh(ty, len, Params::DEFAULT).unwrap());
    // The text picks the workers and the values, so that a finding repeats.
    let mut random = blake3::Hasher::new().update(text.as_bytes()).finalize_xof();
    let mut draw = || {
        let mut bytes = [0; 8];
        random.fill(&mut bytes);
        i128::from(u64::from_le_bytes(bytes))
    };
    let plan = match Plan::new(&program, &shapes, Params::DEFAULT, 1 + draw() as usize % 3) {
        Ok(plan) if plan.rotations() > MAX_ROTATIONS => return,
        Ok(plan) => plan,
        Err(error) => return assert!(error.is_limit(), "{error}"),
    };
    for _ in 0..3 {
        let mut value = |ty: IntType| {
            let any = ty.min() + draw() % (ty.max() - ty.min() + 1);
            [ty.min(), ty.max(), 0, any, any, any][draw() as usize % 6]
        };
        let values = inputs.map(|(_, ty, len)| (0..len).map(|_| value(ty)).collect::<Vec<_>>());
        let expected = program.evaluate(&inputs.map(|(_, ty, _)| ty), &values).unwrap();
        assert_eq!(plan.run_clear(&values).unwrap(), expected, "on {values:?}");
    }
});
