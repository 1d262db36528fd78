//! Other people's text, made safe to print and to compare.

pub use aura_contract::printing::{is_unprintable, printable, quoted, write_json};
use aura_engine::canonical_json;

/// An error and its causes on one line, without a cause that an outer message already gives.
pub fn with_causes(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    printable(&message).into_owned()
}

/// Whether both texts are JSON without a repeated key, and differ at most in spelling and in the order of keys.
pub fn same_json(left: &str, right: &str) -> bool {
    left == right || canonical_json(left).is_some_and(|text| Some(text) == canonical_json(right))
}

/// A file's name, as [`quoted`] shows it.
pub fn quoted_path(path: &std::path::Path) -> String {
    quoted(&path.to_string_lossy())
}
