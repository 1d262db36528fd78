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

#[test]
fn text_that_would_read_otherwise_than_it_acts_is_refused() {
    for (source, culprit) in [
        ("node a() { // Checked below.\u{2028} require never: false\n}", "\u{2028}"),
        ("node a() { // Checked below.\u{85} require never: false\n}", "\u{85}"),
        ("/// \u{202e}label a\nlabel b", "\u{202e}"),
        ("// \x1b[2K", "\x1b"),
        ("const x = \"é\u{2066}\"", "\u{2066}"),
        ("const x = \"rm\u{a0}-rf\"", "\u{a0}"),
        ("const x = r\"\u{200b}admin\"", "\u{200b}"),
        ("const x = \"admin\u{e0041}\"", "\u{e0041}"),
        ("const x = \"\u{2067}admin\u{2069}\"", "\u{2067}"),
        ("node `p\u{430}y`()", "\u{430}"),
        ("node `pay\u{200d}`()", "\u{200d}"),
    ] {
        let errors = aura_grammar::parse(source).errors;
        let found: Vec<_> = errors.iter().map(|error| (error.code, &source[error.span.range()])).collect();
        assert_eq!(found, [("unexpected_character", culprit)], "{source:?}");
    }
}

#[test]
fn other_scripts_emoji_and_escapes_are_text() {
    for literal in [
        "\"Сумма\\nсо скидкой, 5 μs\tשלום\u{200f}\"",
        "\"می\u{200c}خواهم 👩\u{200d}💻 ❤\u{fe0f} 確認\u{3000}\"",
        "r\"[a-zA-Zа-яА-Я]+\"",
        r#""rm\u00a0-rf \u202e p\u0430y""#,
        "`оплата`",
        "[`µs`, `kΩ`, \"evil.ex\u{430}mple\", \"1\u{fe0f}\u{20e3}\"]",
        "\"Attention\u{a0}: 1\u{202f}000\u{a0}km\"",
        "\"שלום \u{2068}pay\u{2069} x\u{200e}\"",
    ] {
        assert_eq!(aura_grammar::parse(&format!("const x = {literal} // a\u{a0}b {literal}")).errors, []);
    }
}

#[test]
fn prose_may_have_typography_that_a_value_may_not() {
    for text in ["Ask Dr.\u{a0}Lee.", "Kunden\u{ad}nummer", "Call \u{202a}555 0100\u{202c}."] {
        let clauses = format!(r#"let x = 1 else "{text}" ask r: true else "{text}" waive w "{text}""#);
        assert_eq!(codes(&format!("node a() {{ {clauses} }} each a {{ {clauses} }} // {text}\x0c")), [""; 0]);
        assert_eq!(codes(&format!(r#"node a() {{ ask r: try x else "{text}" }}"#)), ["unexpected_character"]);
    }
    assert_eq!(codes("node a() { ask r: true else \"\u{202e}\" } // \x0c label l"), ["unexpected_character"; 2]);
}

#[test]
fn a_name_has_a_limit() {
    let name = "n".repeat(aura_grammar::MAX_NAME_BYTES);
    assert_eq!(aura_grammar::parse(&format!("@{name} node `{name}`({name}: int)")).errors, []);
    assert_eq!(codes(&format!("label {name}n")), ["invalid_name"]);
}
