//! From text to a tree. Operators of one precedence form a flat chain, so only brackets nest.

use super::Fault;
use crate::{Function, PlanError, error::quotable, program::within};

/// The most brackets that may be open at once.
const MAX_NESTING: usize = 64;

pub(super) struct Script<'t> {
    pub assignments: Vec<(&'t str, Tree<'t>)>,
    pub outputs: Vec<Tree<'t>>,
}

pub(super) struct Tree<'t> {
    /// Its first byte.
    pub at: usize,
    pub kind: Kind<'t>,
}

pub(super) enum Kind<'t> {
    Number(&'t str),
    Name(&'t str),
    Call(&'t str, Vec<Tree<'t>>),
    List(Vec<Tree<'t>>),
    /// An operand, and what is done to it in turn, each with its place.
    Chain(Box<Tree<'t>>, Vec<(usize, Link<'t>)>),
}

pub(super) enum Link<'t> {
    Unary(Function),
    /// A shift has its amount still to find.
    Binary(Function, Tree<'t>),
    Index(Tree<'t>),
    Slice(Option<Tree<'t>>, Option<Tree<'t>>),
}

pub(super) fn parse(text: &str) -> Result<Script<'_>, Fault> {
    check_nesting(text)?;
    language::script(text).map_err(|error| {
        let at = error.location.offset;
        let found = match text[at..].chars().next() {
            None => "the end of the program".into(),
            Some('\n' | '\r') => "the end of the line".into(),
            Some(first) => format!("{:?}", language::word(&text[at..]).map_or(first.into(), quotable)),
        };
        let expected: Vec<&str> =
            error.expected.tokens().map(|token| if token == "EOF" { "the end" } else { token }).collect();
        let expected = match &expected[..] {
            [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
            all => all.concat(),
        };
        Fault::new(at, PlanError::Syntax { found, expected: expected + hint(&text[at..]) })
    })
}

/// For what other languages allow.
fn hint(rest: &str) -> &'static str {
    match rest.chars().next() {
        Some('/' | '%') => "; there is no division, but there are `>>`, `&` and `lut`",
        Some('<' | '>') => "; two comparisons need brackets, as in (a < b) & (b < c)",
        Some('=' | '!') if rest[1..].starts_with('=') => "; two comparisons need brackets, as in (a == b) & (b == c)",
        Some('&' | '|' | '!') => "; the logical operators are `&`, `|` and `~`",
        Some('-' | '+' | '*') => "; to continue a line, put the operator at its end",
        _ if language::word(rest) == Ok("as") => "; a cast is written u16(a)",
        _ => "",
    }
}

pub(super) fn is_name(text: &str) -> bool {
    language::name(text).is_ok()
}

/// The parser and the lowering recurse, so this comes first.
fn check_nesting(text: &str) -> Result<(), Fault> {
    let (mut depth, mut is_comment) = (0usize, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' | b'\r' => is_comment = false,
            _ if is_comment => {}
            b'#' => is_comment = true,
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        within("nested brackets", depth, MAX_NESTING).map_err(|cause| Fault::new(at, cause))?;
    }
    Ok(())
}

fn chain<'t>(first: Tree<'t>, links: Vec<(usize, Link<'t>)>) -> Tree<'t> {
    if links.is_empty() { first } else { Tree { at: first.at, kind: Kind::Chain(Box::new(first), links) } }
}

peg::parser! {
    // No rule reads an expression twice, so parsing takes linear time. `open` says that a bracket is
    // open, and a line end is then only space.
    grammar language() for str {
        use Function::*;

        pub rule script() -> Script<'input>
            = gap() assignments:assignment()* outputs:outputs(assignments.is_empty()) gap() { Script { assignments, outputs } }

        rule assignment() -> (&'input str, Tree<'input>)
            = name:quiet!{name:name() space(false) "=" !"=" { name }} space(true) value:expression(false) space(false)
              (quiet!{[';' | '\n' | '\r'] / ![_]} / expected!("`;`")) gap() { (name, value) }

        // Without `return`, a last line that could be meant to continue an assignment is refused.
        rule outputs(is_alone: bool) -> Vec<Tree<'input>>
            = (quiet!{keyword() space(true) / &['~'] / &letter() / {? is_alone.then_some(()).ok_or("") }} / expected!("`return`"))
              outputs:(expression(false) ++ (space(false) comma() space(true))) { outputs }

        rule expression(open: bool) -> Tree<'input>
            = first:or(open) second:link(open, <comparison()>, <or(open)>)? { chain(first, Vec::from_iter(second)) }
        rule or(open: bool) -> Tree<'input> = level(open, <"|" { Or }>, <xor(open)>)
        rule xor(open: bool) -> Tree<'input> = level(open, <"^" { Xor }>, <and(open)>)
        rule and(open: bool) -> Tree<'input> = level(open, <"&" { And }>, <shift(open)>)
        rule shift(open: bool) -> Tree<'input> = level(open, <"<<" { Shl(0) } / ">>" { Shr(0) }>, <sum(open)>)
        rule sum(open: bool) -> Tree<'input> = level(open, <"+" { Add } / "-" { Sub }>, <product(open)>)
        rule product(open: bool) -> Tree<'input> = level(open, <"*" { Mul }>, <unary(open)>)
        rule comparison() -> Function
            = "<=" { LessEqual } / ">=" { GreaterEqual } / "==" { Equal } / "!=" { NotEqual } / "<" { Less } / ">" { Greater }

        rule level(open: bool, operator: rule<Function>, operand: rule<Tree<'input>>) -> Tree<'input>
            = first:operand() links:link(open, <operator()>, <operand()>)* { chain(first, links) }
        rule link(open: bool, operator: rule<Function>, operand: rule<Tree<'input>>) -> (usize, Link<'input>)
            = space(open) at:position!() function:(quiet!{operator()} / expected!("an operator"))
              space(true) operand:operand() { (at, Link::Binary(function, operand)) }

        rule unary(open: bool) -> Tree<'input>
            = at:position!() signs:prefix()* first:primary() places:place(open)* {
                Tree { at, ..chain(first, places.into_iter().chain(signs.into_iter().rev()).collect()) }
            }
        rule prefix() -> (usize, Link<'input>)
            = at:position!() function:quiet!{"-" { Neg } / "~" { Not }} space(true) { (at, Link::Unary(function)) }
        rule place(open: bool) -> (usize, Link<'input>)
            = space(open) quiet!{"["} space(true) at:position!() link:subscript() space(true) square_end() { (at, link) }
        rule subscript() -> Link<'input>
            = end:slice_end() { Link::Slice(None, end) }
            / start:expression(true) end:slice_end()? {
                match end { Some(end) => Link::Slice(Some(start), end), None => Link::Index(start) }
            }
        rule slice_end() -> Option<Tree<'input>> = space(true) (quiet!{":"} / expected!("`:`")) space(true) end:expression(true)? { end }

        rule primary() -> Tree<'input>
            = quiet!{"("} space(true) inner:expression(true) space(true) round_end() { inner }
            / at:position!() kind:(
                quiet!{"["} elements:list() square_end() { Kind::List(elements) }
                / digits:quiet!{$(['0'..='9'] letter()* ("." letter()+)?)} { Kind::Number(digits) }
                / name:quiet!{name()} operands:(space(false) quiet!{"("} operands:list() round_end() { operands })? {
                    match operands { Some(operands) => Kind::Call(name, operands), None => Kind::Name(name) }
                }
            ) { Tree { at, kind } }
            / expected!("a number, a name or a bracket")
        rule list() -> Vec<Tree<'input>>
            = space(true) trees:(expression(true) ++ (space(true) comma() space(true))) space(true) (quiet!{","} space(true))? { trees }

        pub rule name() -> &'input str = !keyword() name:$(!['0'..='9'] letter()+) { name }
        #[no_eof]
        pub rule word() -> &'input str = $(letter()+)
        rule keyword() = "return" !letter()
        rule letter() = [c if c.is_alphanumeric() || c == '_']

        rule comma() = quiet!{","} / expected!("`,`")
        rule square_end() = quiet!{"]"} / expected!("`]`")
        rule round_end() = quiet!{")"} / expected!("`)`")
        rule space(open: bool)
            = quiet!{([c if c.is_whitespace() && (open || !matches!(c, '\n' | '\r'))] / "#" [^ '\n' | '\r']*)*}
        rule gap() = space(true) (quiet!{";"} space(true))*
    }
}
