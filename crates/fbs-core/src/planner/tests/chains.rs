//! Tables by the chaining method.

use super::*;

#[test]
fn carry_like_tables_take_rotations_linear_in_their_digits() {
    for bits in [5, 8, 11, 16] {
        let (ty, top) = (IntType::new(false, bits).unwrap(), 1 << bits);
        let tables = [
            table_of(bits, super::ty("u1"), |x| i128::from(x.count_ones() % 2)),
            table_of(bits, super::ty("u1"), |x| i128::from(x >= top * 5 / 7)),
            table_of(bits, super::ty("u2"), |x| x % 3),
            table_of(bits, ty, |x| (x + top * 3 / 7) % top),
            table_of(bits, ty, |x| x * 3 % top),
            table_of(bits, ty, |x| x / 3),
        ];
        for (index, table) in tables.into_iter().enumerate() {
            let rotations = plan_by(Method::Chaining, &table, ty, 1).rotations();
            assert!(rotations <= ty.digits() as u64, "table {index} on {ty}: {rotations}");
            let variance = if bits == 8 { Noise::of(PARAMS).limit } else { fresh() };
            check(&Program::step(table, Method::Chaining), ty, &every_value(ty), variance, 1);
        }
    }
}

#[test]
fn two_operands_are_read_in_step() {
    for ty in types([3, 6, 7]) {
        let (bits, top) = (ty.bits(), 1 << ty.bits());
        let functions: [fn(i128, i128) -> i128; 4] =
            [|a, b| a + b, |a, b| a - b, |a, b| a ^ b, |a, b| i128::from(a < b)];
        for function in functions {
            let table = table_of(2 * bits, ty, |x| wrap(ty, function(x % top, x / top)));
            assert!(plan_by(Method::Chaining, &table, ty, 2).rotations() <= ty.digits() as u64);
            check(&Program::step(table, Method::Chaining), ty, &every_pair(ty), fresh(), 1);
        }
    }
}

#[test]
fn whole_random_automata() {
    let (u10, rng) = (ty("u10"), &mut SmallRng::seed_from_u64(17));
    for states in (1..=4).cycle().take(40) {
        let moves: [[(i128, usize); 16]; 5] =
            std::array::from_fn(|_| std::array::from_fn(|_| (rng.random_range(0..4), rng.random_range(0..states))));
        let step = |x: i128, (output, state): (i128, usize), at: usize| {
            let (digit, next) = moves[at][4 * state + (x >> (2 * at)) as usize % 4];
            (output | digit << (2 * at), next)
        };
        let table = table_of(10, u10, |x| (0..5).fold((0, 0), |so_far, at| step(x, so_far, at)).0);
        let variance = *[fresh(), Noise::of(PARAMS).limit].choose(rng).unwrap();
        check(&Program::step(table, Method::Chaining), u10, &every_value(u10), variance, 1);
    }
}

#[test]
fn any_table_of_four_bits_is_one_link() {
    let rng = &mut SmallRng::seed_from_u64(18);
    for ty in types(1..=4) {
        let table = random_table(ty.bits(), super::ty("i64"), rng);
        assert!(plan_by(Method::Chaining, &table, ty, 1).rotations() <= 1);
        check(&Program::step(table, Method::Chaining), ty, &every_value(ty), fresh(), 1);
    }
}
