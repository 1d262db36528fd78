//! Each file in `errors/` holds mistakes, set apart by `---` lines. Its snapshot shows each with its diagnostics.

use aura_grammar::{MAX_DEPTH, Span, parse};

fn report(source: &str) -> String {
    let errors = parse(source).errors;
    assert_ne!(errors, [], "in {source}");
    let mut lines = Vec::new();
    let mut start = 0;
    for line in source.split('\n') {
        lines.push(format!("| {line}"));
        let underline = |mark: &str, span: Span, label: &str| {
            let before = line.get(..span.range().start.checked_sub(start)?)?;
            let width = source[span.range()].chars().take_while(|character| *character != '\n').count();
            Some(format!("  {}{} {label}", " ".repeat(before.chars().count()), mark.repeat(width)))
        };
        for error in &errors {
            lines.extend(underline("^", error.span, &error.label));
            lines.extend(error.secondary.iter().filter_map(|(span, label)| underline("-", *span, label)));
        }
        start += line.len() + 1;
    }
    for error in errors {
        lines.push(format!("error[{}]: {}", error.code, error.message));
        lines.extend(error.help.map(|help| format!("  help: {help}")));
    }
    lines.join("\n")
}

#[test]
fn mistakes() {
    insta::glob!("errors/*.txt", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let reports: Vec<_> = text.trim_end().split("\n---\n").map(report).collect();
        insta::assert_snapshot!(reports.join("\n\n"));
    });
}

#[test]
fn limits() {
    let sources = ["[", "-"].map(|nesting| format!("const x = {}1", nesting.repeat(MAX_DEPTH + 1)));
    insta::assert_snapshot!(sources.map(|source| report(&source)).join("\n\n"));
}

#[test]
fn messages_do_not_pass_control_characters_on() {
    let messages = |source| parse(source).errors.into_iter().map(|error| error.message).collect::<Vec<_>>();
    assert_eq!(messages("\x1b"), [r"unexpected character `\u{1b}` (U+001B)"]);
    assert_eq!(messages("const a = \"\u{202e}\""), [r"unexpected character `\u{202e}` (U+202E)"]);
    assert_eq!(messages("label `a\x07`"), ["a name cannot hold a control character"]);
}
