//! Seeds and words from the repository's own files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::pieces::string_end;

/// The files in these folders, at any depth, whose names end so. A path is from the repository's root.
pub fn files(places: &[&str], ending: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (mut pending, mut found) = (Vec::from_iter(places.iter().map(|place| root.join(place))), Vec::new());
    while let Some(path) = pending.pop() {
        assert!(path.exists(), "{} is missing", path.display());
        if !path.is_dir() {
            found.extend(path.to_string_lossy().ends_with(ending).then_some(path));
        } else if !path.ends_with("node_modules") {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    found.sort();
    found
}

/// The texts of [`files`].
pub fn texts(places: &[&str], ending: &str) -> Vec<String> {
    files(places, ending).into_iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// Each policy there, with the trace beside it, if there is one.
pub fn cases(places: &[&str]) -> Vec<(String, String)> {
    let case = |path: PathBuf| {
        (fs::read_to_string(&path).unwrap(), fs::read_to_string(path.with_extension("jsonl")).unwrap_or_default())
    };
    files(places, ".aura").into_iter().map(case).collect()
}

/// The string literals of the Rust there, less those with an escape that JSON lacks.
pub fn literals(places: &[&str]) -> Vec<String> {
    let mut found = BTreeSet::new();
    for text in texts(places, ".rs") {
        for mut line in text.lines() {
            while let Some(start) = line.find('"') {
                let (before, rest) = line.split_at(start);
                let (literal, after) = match rest[1..].split_once("\"#").filter(|_| before.ends_with("r#")) {
                    Some((raw, after)) => (Some(raw.to_owned()), after),
                    None => {
                        let (quoted, after) = rest.split_at(string_end(rest).unwrap_or(1));
                        (serde_json::from_str(quoted).ok(), after)
                    }
                };
                found.extend(literal.filter(|literal| !literal.is_empty()));
                line = after;
            }
        }
    }
    found.into_iter().collect()
}
