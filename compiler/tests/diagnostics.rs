//! Each file in `errors/` is named after the one code that it shows, and is snapshotted with its diagnostics.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use aura_compiler::{Code, Compilation, Files, compile};
use aura_ir::SourceFiles;
use aura_ir::diagnostic::Label;

struct Folder(PathBuf);

impl Files for Folder {
    fn read(&self, name: &str) -> std::io::Result<String> {
        std::fs::read_to_string(self.0.join(name))
    }
}

fn compile_case(name: &str) -> Compilation {
    compile(&format!("{name}.aura"), &Folder(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/errors")))
}

fn render(compiled: &Compilation) -> Result<String, std::fmt::Error> {
    let mut text = compiled.sources.get(0).map(|root| root.text.clone()).unwrap_or_default();
    for diagnostic in &compiled.diagnostics {
        writeln!(text, "\nerror[{}]: {}", diagnostic.code, diagnostic.message)?;
        underline(&mut text, &compiled.sources, &diagnostic.primary, "^")?;
        diagnostic.secondary.iter().try_for_each(|label| underline(&mut text, &compiled.sources, label, "-"))?;
        diagnostic.notes.iter().try_for_each(|note| writeln!(text, "  note: {note}"))?;
        diagnostic.help.iter().try_for_each(|help| writeln!(text, "  help: {help}"))?;
    }
    Ok(text)
}

fn underline(text: &mut String, sources: &SourceFiles, label: &Label, mark: &str) -> std::fmt::Result {
    let position = sources.position(label.span);
    let line = sources.get(label.span.file).and_then(|file| file.text.lines().nth(position.line as usize - 1));
    let width = sources.text(label.span).lines().next().map_or(1, |first| first.chars().count());
    let file = if label.span.file == 0 { String::new() } else { format!("  ({})", position.file) };
    writeln!(text, "{:>3} | {}{file}", position.line, line.unwrap_or_default())?;
    writeln!(text, "    |{}{} {}", " ".repeat(position.column as usize), mark.repeat(width), label.text)
}

#[test]
fn every_code_has_a_case_that_gives_it_and_no_other() {
    for code in Code::ALL {
        let compiled = compile_case(code.name());
        assert!(compiled.policy.is_none());
        let codes: Vec<_> = compiled.diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
        assert!(!codes.is_empty() && codes.iter().all(|found| *found == code.name()), "{}: {codes:?}", code.name());
        insta::assert_snapshot!(code.name(), render(&compiled).unwrap());
    }
}

#[test]
fn a_syntax_error_hides_only_what_depends_on_it() {
    insta::assert_snapshot!("syntax", render(&compile_case("syntax")).unwrap());
}

#[test]
fn nothing_follows_from_an_error() {
    for (text, code) in [
        ("node a(x: int?) { require r: args.y != null and args.x > 0 }", "unknown_field"),
        ("node a(x: int?) { let ok = nope  require r: ok and args.x > 0 }", "unknown_name"),
        ("const A = nope  const B = A + 1  node a() { require r: started a within (B * 1s) }", "unknown_name"),
        ("fn f(x: int) = x + \"\"  node a() { require r: f(1) > f(2) }", "type_mismatch"),
        ("node a(x: Nope) { require r: sum(args.x) < 1h and args.x.y[0].matches(\"a\") }", "unknown_type"),
        ("node a() -> Nope  node b() { require r: last(succeeded a | b).result.x + 1 == \"\" }", "unknown_type"),
        ("node a()  each b { require r: args.x > 0 }", "unknown_node"),
        ("node a()  node b()  node c()  each * { require r: args.x > 0 }", "unknown_field"),
        ("node a()  flow { start -> b if args.x > 0  start -> a }  prove p: ctl AF end", "unknown_node"),
        ("import \"gone.json\"  node a, \"b*\" { require r: args.x > LIMIT }", "unreadable_file"),
    ] {
        assert_eq!(crate::support::codes(text), [code], "{text}");
    }
}

#[test]
fn control_characters_in_names_are_escaped() {
    let compiled = aura_compiler::compile_text("policy p  node a()  each \"\\u001b[2J\" { ask sure: true }");
    assert_eq!(compiled.diagnostics[0].message, "the glob `\\u{1b}[2J` matches no node");
}
