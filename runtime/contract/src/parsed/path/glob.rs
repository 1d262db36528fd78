//! Globs. The folders before the first wildcard are resolved like any path, and only the rest is matched as a pattern.
//! So a link in them is followed, and a `*` in the name of the session's folder stays a character.

use std::cell::RefCell;

use foldhash::HashMap;
use globset::{GlobBuilder, GlobSet};

use crate::Text;

/// Bytes of a glob.
pub const MAX_BYTES: usize = 1 << 10;

/// Compiled globs that a thread keeps.
const MAX_KEPT: usize = 1 << 10;

/// Why a glob is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GlobError {
    /// It is empty or too long.
    #[error("a glob has 1 to {MAX_BYTES} bytes")]
    Length,
    /// It has a character that no path has.
    #[error("a glob has no backslash or NUL; write `[*]` for a star")]
    Character,
    /// It has a component that no resolved path has.
    #[error("after a wildcard, `.`, `..`, `//` and a final `/` match nothing")]
    Unresolved,
    /// Its first alternatives do not all start in the session's folder.
    #[error("alternatives cannot start with `/`, `~` or `**`; write one glob for each")]
    Alternatives,
    /// It does not parse.
    #[error("{0}")]
    Syntax(String),
}

/// The path at which a glob starts, and the pattern for what follows that.
pub fn split(glob: &str) -> (&str, &str) {
    let Some(wildcard) = glob.find(['*', '?', '[', '{']) else { return (glob, "") };
    match glob[..wildcard].rfind('/') {
        Some(slash) => (&glob[..slash.max(1)], &glob[slash + 1..]),
        None if glob == "**" || glob.starts_with("**/") => ("/", glob),
        None => (".", glob),
    }
}

/// Whether `rest`, the part of a path that is [`super::below`] the glob's start, matches. `None` matches nothing.
pub fn matches(rest: Option<&str>, glob: &str) -> Result<bool, GlobError> {
    thread_local! {
        static COMPILED: RefCell<HashMap<Text, GlobSet>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        let is_match = |matcher: &GlobSet| match (rest, split(glob).1) {
            (None, _) => false,
            (Some(rest), "") => rest.is_empty() || rest == "/",
            (Some(rest), _) => matcher.is_match(rest),
        };
        if let Some(matcher) = compiled.get(glob) {
            return Ok(is_match(matcher));
        }
        if compiled.len() >= MAX_KEPT {
            compiled.clear();
        }
        let matcher = compile(glob)?;
        Ok(is_match(compiled.entry(glob.into()).or_insert(matcher)))
    })
}

/// The work of [`matches`] on a glob that it has not seen before, apart from [`match_cost`].
pub fn compile_cost(glob: &str) -> u64 {
    (32 << 10) + 2048 * glob.len().min(MAX_BYTES) as u64
}

/// The work of [`matches`] on a path of this length.
pub fn match_cost(path_bytes: usize, glob: &str) -> u64 {
    (path_bytes as u64 + 16) * (4 + glob.len().min(MAX_BYTES) as u64 / 8)
}

fn compile(glob: &str) -> Result<GlobSet, GlobError> {
    let (_, pattern) = split(glob);
    let is_rooted = |alternative: &str| alternative.starts_with(['/', '~']) || alternative.starts_with("**");
    let first_group = glob.strip_prefix('{').and_then(|rest| rest.split('}').next());
    if glob.is_empty() || glob.len() > MAX_BYTES {
        return Err(GlobError::Length);
    } else if glob.contains(['\0', '\\']) {
        return Err(GlobError::Character);
    } else if first_group.is_some_and(|group| group.split([',', '{']).any(is_rooted)) {
        return Err(GlobError::Alternatives);
    } else if !pattern.is_empty() && pattern.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err(GlobError::Unresolved);
    }
    GlobBuilder::new(&format!("/{pattern}"))
        .literal_separator(true)
        .empty_alternates(true)
        .build()
        .and_then(|glob| GlobSet::builder().add(glob).build())
        .map_err(|error| GlobError::Syntax(error.kind().to_string()))
}
