use crate::{IntType, Program};

fn ty(name: &str) -> IntType {
    name.parse().unwrap()
}

fn parse(text: &str) -> crate::Result<Program> {
    let inputs = [("a", ty("i8"), 3), ("u", ty("u8"), 3), ("größe", ty("u2"), 1)];
    Program::parse(text, &inputs, &[("k", None, &[1, 2, 3]), ("w", Some(ty("u16")), &[300])])
}

fn run(text: &str) -> Vec<Vec<i128>> {
    let program = parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    program.evaluate(&[ty("i8"), ty("u8"), ty("u2")], &[vec![5, -128, 7], vec![200, 3, 200], vec![2]]).unwrap()
}

#[test]
fn expressions_mean_what_they_do_in_rust() {
    let cases: &[(&str, &[i128])] = &[
        ("1 + 2 * u[1] << 1 & 0xf | 0b1_0000 ^ 1", &[((1 + 2 * 3) << 1) & 0xf | (0b1_0000 ^ 1)]),
        ("u & 1 == 1", &[0, 1, 0]),
        ("10 - a[0] - 2", &[3]),
        ("-a", &[-5, -128, -7]),
        ("- -a[2] * ~a[0]", &[-42]),
        ("a >> 1", &[2, -64, 3]),
        ("a + -128", &[-123, 0, -121]),
        ("u + 100", &[44, 103, 44]),
        ("u & ~1", &[200, 2, 200]),
        ("u8(a)", &[5, 128, 7]),
        ("u16(u) + w", &[500, 303, 500]),
        ("u[1:]", &[3, 200]),
        ("u[:k[1]]", &[200, 3]),
        ("[u[0], 9, u[1:2]]", &[200, 9, 3]),
        ("u * k", &[200, 6, 88]),
        ("sum(u)", &[403]),
        ("dot(a, k)", &[-230]),
        ("dot(u, u)", &[80_009]),
        ("argmax(u)", &[0]),
        ("Argmin(a)", &[1]),
        ("sort_by(u, a)", &[-128, 5, 7]),
        ("top_k(a, 2)", &[7, 5]),
        ("select(a > 5, 1000, -1)", &[-1, -1, 1000]),
        ("lut([3, 2, 1, 0], größe)", &[1]),
        ("lut(i16([3, 2, -300, 0]), größe)", &[-300]),
        ("select(a > 0, 100, 0) + select(u > 9, 100, 0) - 7", &[193, -7, 193]),
        ("u + select(a > 0, 10, 20) * 5", &[250, 103, 250]),
        ("sum(-select(a > 0, 5, 0))", &[-10]),
        ("u & (~0 << 4)", &[192, 0, 192]),
        ("sum(u16(u) * k)", &[806]),
        ("dot(u, 3)", &[1209]),
        ("dot(a[1], a)", &[14_848]),
        ("compare(a, 5)", &[0, -1, 1]),
        ("u < (1 << 7) + 72", &[0, 1, 0]),
    ];
    for (text, values) in cases {
        assert_eq!(run(text), [*values], "{text}");
    }
}

#[test]
fn a_program_may_be_laid_out_in_any_way() {
    let clean = parse("m = max(a, 0); m = m + 1; return m, argmax(m)").unwrap();
    let layouts = [
        "\u{feff}# Title (\r\n\r\nm = max(a, 0)  # so far ]\r\nm = m + 1;\r\n\r\nreturn m, argmax(m)\r\n",
        "m=max(\n\ta,\n\t0,\n);;m=m+\n1\rreturn\u{a0}m,\n  argmax (m);\n",
        "m = (max(a, 0)\n + 1)\nm, argmax(m)",
    ];
    for text in layouts {
        assert_eq!(parse(text).as_ref(), Ok(&clean), "{text}");
    }
}

#[test]
fn errors_point_at_their_place() {
    let cases = [
        ("", "line 1, column 1: found the end of the program: expected a number, a name or a bracket"),
        ("x = a", "column 6: found the end of the program: expected `return` or an operator"),
        ("x = a + a\n  - 1", "line 2, column 3: found \"-\": expected `return`; to continue a line"),
        ("a > 1 & u > 1", "need brackets"),
        ("(a > 1) && (u > 1)", "logical operators"),
        ("a + select(a > 0, 200, 0)", "200 does not fit i8"),
        ("select(a > 0, 1 << 40, 0) * (1 << 40)", "does not fit any type"),
        ("max(a, 1", "column 9: found the end of the program: expected `)`, `,` or an operator"),
        ("a / 2", "column 3: found \"/\""),
        ("a < a < a", "column 7: found \"<\""),
        ("return a\nb = a", "line 2, column 1: found \"b\""),
        ("a + 1.5", "column 5: found \"1.5\": expected a whole number"),
        ("x = größe\r\ngröße + b", "line 2, column 9: unknown name \"b\": expected one of a, größe, k, u, w, x"),
        ("mean(a)", "column 1: unknown function \"mean\""),
        ("a + u", "column 3: the operands have different types, i8 and u8"),
        ("u + 256", "256 does not fit u8"),
        ("u + -1", "-1 does not fit u8"),
        ("u + ~256", "-257 does not fit u8"),
        ("u8(300)", "300 does not fit u8"),
        ("a[3]", "column 3: index 3 is out of range"),
        ("a[-1]", "index -1 is out of range"),
        ("a[2:2]", "slice 2:2 is empty"),
        ("a[größe]", "an index must be one clear number"),
        ("a << 8", "column 6: a shift by 8 is out of range for i8"),
        ("a + a[1:]", "unequal lengths, 3 and 2"),
        ("select(a, a, a)", "the condition has the type i8"),
        ("top_k(a, 4)", "cannot give 4 of 3"),
        ("max(a, a, a)", "one or two operands, not 3"),
        ("lut(k, größe)", "3 entries: 2 input bits need 4"),
        ("sum(u64(u) * u64(u) * 0xffff_ffff_ffff_ffff)", "limit of 64 bits"),
        ("u + (1 << 63) * (1 << 63) * 4", "does not fit any type"),
        ("999999999999999999999999999999999999999999", "does not fit any type"),
    ];
    for (text, cause) in cases {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn names_are_checked() {
    for (names, cause) in
        [(["a", "a"], "twice"), (["a", "2b"], "no name"), (["a", "return"], "no name"), (["a", ""], "no name")]
    {
        let message = Program::parse("a", &names.map(|name| (name, ty("u8"), 1)), &[]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn size_and_nesting_have_limits_that_the_stack_holds() {
    let nested = |depth: usize| format!("{}a{}", "abs(1 | 1 ^ 1 & 1 + 1 * -".repeat(depth), ")".repeat(depth));
    assert_eq!(run(&nested(64)).len(), 1);
    assert_eq!(run(&format!("{}a", "-".repeat(10_000))), [[5, -128, 7]]);
    let products = format!("x = u64(u)\n{}x", "x = x * x\n".repeat(600));
    let constants = format!("x = k << 60\n{}u64(x), a", "x = [x, x]\n".repeat(16));
    let doubling = format!("x = k\n{}x", "x = [x, x]\n".repeat(40));
    for text in [
        nested(65),
        "[".repeat(500_000),
        format!("{}a", "a + ".repeat(20_000)),
        " ".repeat(2 << 20),
        doubling,
        products,
        constants,
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.is_limit() && error.to_string().contains("limit of"), "{error}");
    }
}
