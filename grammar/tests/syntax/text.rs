//! Literals, and files as people save them.

use crate::{EVERYTHING, codes, tree};

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let expected = tree(EVERYTHING);
    for line_end in ["\n", "\r\n", "\r", "\n\n\t"] {
        assert_eq!(tree(&format!("\u{feff}{}", EVERYTHING.replace('\n', line_end))), expected);
    }
    let code: Vec<_> = EVERYTHING.lines().filter(|line| !line.starts_with("//")).collect();
    assert_eq!(tree(&code.join(" ")), expected);
}

#[test]
fn a_file_may_hold_nothing() {
    for source in ["", "\u{feff}", " \r\n", "// only this", "///"] {
        assert_eq!(tree(source), "");
    }
}

#[test]
fn literals() {
    for (source, expected) in [
        ("1_000.000_1", "1000.0001"),
        ("9007199254740993", "9007199254740993"),
        ("[5e0, 1E-3, 2.5e+1_0]", "[5e0, 1E-3, 2.5e+10]"),
        ("[1_500ms, 1e2s, 1.5h]", "[<1500 of 1ms>, <1e2 of 1000ms>, <1.5 of 3600000ms>]"),
        ("1.abs()", "method abs(1)"),
        (r#""\"\\\/\n\u00e9\ud83d\ude00 // é""#, r#""\"\\/\né😀 // é""#),
        (r#"[r"\d\", r"", "\\", r]"#, r#"["\\d\\", "", "\\", r]"#),
        ("`größe in cm`", "größe in cm"),
    ] {
        assert_eq!(tree(&format!("const x = {source}")), format!("const x = {expected}"));
    }
}

#[test]
fn half_a_surrogate_pair_is_refused() {
    for literal in [r#""\ud83d""#, r#""\ude00""#, r#""\ud83d\u0041""#, r#""\ud83dabcdef""#] {
        assert_eq!(codes(&format!("const x = {literal}")), ["invalid_escape"]);
    }
}
