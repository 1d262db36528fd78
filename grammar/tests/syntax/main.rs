//! Tests of the parser through its public interface.

mod constructs;
mod diagnostics;
mod limits;
mod mutation;
mod names;
mod precedence;
mod print;
mod recovery;
mod text;

/// A policy that uses every construct of the language.
const EVERYTHING: &str = include_str!("everything.aura");

/// The tree of a valid file, printed on one line with every operation in parentheses.
#[track_caller]
fn tree(source: &str) -> String {
    let parsed = aura_grammar::parse(source);
    assert_eq!(parsed.errors, [], "in {source}");
    print::file(&parsed.file).join(" ")
}

#[track_caller]
fn codes(source: &str) -> Vec<&'static str> {
    aura_grammar::parse(source).errors.iter().map(|error| error.code).collect()
}
