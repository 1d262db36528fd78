//! Writes policies and traces from other tools' files.

pub mod logs;
pub mod starter;
pub mod workflow;

/// Whether a policy can hold this text between quotes or backticks. It cannot if a reader would see something else.
fn is_plain(text: &str) -> bool {
    let parses = || aura_grammar::parse(&format!("node `{text}`")).errors.is_empty();
    !text.contains(aura_contract::printing::is_unprintable) && (text.is_ascii() || parses())
}
