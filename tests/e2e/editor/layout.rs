//! What the formatter's layout is.

use aura_driver::with_deep_stack;
use aura_grammar::{FormatError, MAX_DEPTH, format};

const SAMPLE: &str = include_str!("layout.aura");

#[test]
fn the_sample_is_in_the_layout() {
    assert_eq!(format(SAMPLE).unwrap(), SAMPLE);
}

#[test]
fn spacing_commas_and_comments_find_their_places() {
    for (text, expected) in [
        ("", ""),
        ("\n\n// a  \n\n\n// b\n\n", "// a\n\n// b\n"),
        ("const A=[1,- 2,]const B=A [ 0 ]-- 1", "const A = [1, -2]\nconst B = A[0] - -1\n"),
        ("node a ( ) { }", "node a() {}\n"),
        ("node a() {\n// none\n}", "node a() {\n  // none\n}\n"),
        ("state{a:int,input b:[int]taints x,}", "state {\n  a: int\n  input b: [int] taints x\n}\n"),
        ("const A = [1 // one\n, 2 // two\n]", "const A = [\n  1, // one\n  2, // two\n]\n"),
        ("const A = a and // why\nb", "const A =\n  a // why\n  and b\n"),
        ("node // why\na", "node // why\n  a\n"),
        ("\u{feff}policy p // a\r\nnode a\n", "\u{feff}policy p // a\r\n\r\nnode a\r\n"),
        ("policy p // a\rnode a\r", "policy p // a\n\nnode a\n"),
    ] {
        assert_eq!(format(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_line_may_be_120_characters_long() {
    let lines = |length: usize| format(&format!("const A = \"{}\"", "é".repeat(length - 12))).unwrap().lines().count();
    assert_eq!([lines(120), lines(121)], [1, 2]);
}

#[test]
fn the_deepest_nesting_is_formatted_and_deeper_is_refused() {
    for (before, after) in [
        ("(", ")"),
        ("[", "]"),
        ("{1:", "}"),
        ("f(a, ", ")"),
        ("not ", ""),
        ("a + ", ""),
        ("if a then ", " else b"),
        ("if a then b else ", ""),
        ("[a for a in ", "]"),
        ("(a or // why\n", ")"),
    ] {
        let nested = |depth| format!("const X = {}a{}", before.repeat(depth), after.repeat(depth));
        let deeply = |text: &str| with_deep_stack(|| Ok(format(text)?)).unwrap();
        let formatted = deeply(&nested(MAX_DEPTH));
        assert_eq!(deeply(&formatted), formatted, "{before}");
        assert!(matches!(format(&nested(MAX_DEPTH + 1)), Err(FormatError::Syntax(_))), "{before}");
    }
}

#[test]
fn a_result_that_could_not_be_parsed_again_is_refused() {
    let text = format!("const X = {}a{}{}", "(".repeat(40), " or a".repeat(70_000), ")".repeat(40));
    assert_eq!(format(&text), Err(FormatError::TooLarge));
}
