//! Input at a limit parses, and input past it is refused without exhausting the stack.

use aura_grammar::{MAX_DEPTH, MAX_ERRORS, MAX_FILE_BYTES, parse};

use crate::codes;

/// The start of a declaration, what is repeated before and after the core, and the core.
const NESTINGS: &[(&str, &str, &str, &str)] = &[
    ("const x = ", "(", "1", ")"),
    ("const x = ", "[", "1", "]"),
    ("const x = ", "{1:", "1", "}"),
    ("const x = ", "f(", "1", ")"),
    ("const x = ", "not ", "a", ""),
    ("const x = ", "-", "a", ""),
    ("const x = ", "", "a", "+1"),
    ("const x = ", "", "a", "??1"),
    ("const x = ", "", "a", " implies a"),
    ("const x = ", "", "a", ".b"),
    ("const x = ", "", "a", ".f()"),
    ("const x = ", "", "a", "[0]"),
    ("const x = ", "if a then b else ", "c", ""),
    ("const x = ", "try ", "a", " else b"),
    ("const x = ", "said within (", "a", ")"),
    ("type T = ", "[", "int", "]"),
    ("type T = ", "{a:", "int", "}"),
    ("prove p: ctl ", "AG ", "a", ""),
    ("prove p: ctl ", "a implies ", "a", ""),
];

#[test]
fn depth() {
    for (start, before, core, after) in NESTINGS {
        let nested = |depth| format!("{start}{}{core}{}", before.repeat(depth), after.repeat(depth));
        assert_eq!(codes(&nested(MAX_DEPTH)), [""; 0], "{}", nested(2));
        assert_eq!(codes(&nested(MAX_DEPTH + 1)), ["too_deep"], "{}", nested(2));
        assert_eq!(codes(&nested(20_000)), ["too_deep"], "{}", nested(2));
    }
}

#[test]
fn each_generator_is_a_level() {
    let loops = |count| format!("const x = [1 {}]", "for a in b ".repeat(count));
    assert_eq!(codes(&loops(MAX_DEPTH)), [""; 0]);
    assert_eq!(codes(&loops(MAX_DEPTH + 1)), ["too_deep"]);
}

#[test]
fn wide_is_not_deep() {
    for (start, repeated, end) in [
        ("const x = a", " or a == 1 and b", ""),
        ("const x = [", "1,", "]"),
        ("prove p: ctl a", " or a", ""),
        ("each a", "|a", "{}"),
        ("flow {", "a -> b ", "}"),
    ] {
        assert_eq!(codes(&format!("{start}{}{end}", repeated.repeat(10_000))), [""; 0], "{repeated}");
    }
}

#[test]
fn one_token_may_be_long() {
    for (start, repeated, end) in [("\"", "a\\n", "\""), ("", "1_", ""), ("1 //", "/", ""), ("1", " \n", "")] {
        assert_eq!(codes(&format!("const x = {start}{}{end}", repeated.repeat(200_000))), [""; 0], "{repeated}");
    }
}

#[test]
fn file_size() {
    assert_eq!(codes(&"/".repeat(MAX_FILE_BYTES)), [""; 0]);
    let errors = parse(&"/".repeat(MAX_FILE_BYTES + 1)).errors;
    assert_eq!(errors.len(), 1);
    assert_eq!(
        (errors[0].code, &*errors[0].message),
        ("file_too_large", "this file has 4194305 bytes, above the limit of 4 MiB")
    );
}

#[test]
fn error_count() {
    for mistake in [";", "const x = 1 1\n"] {
        assert_eq!(codes(&mistake.repeat(MAX_ERRORS)).len(), MAX_ERRORS);
        assert_eq!(codes(&mistake.repeat(10_000))[MAX_ERRORS..], ["too_many_errors"]);
    }
}
