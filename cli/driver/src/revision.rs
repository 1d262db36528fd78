//! A policy as it was: at a git ref, or in a snapshot.

use std::path::Path;

use anyhow::{Result, bail};
use aura_contract::printing::quoted;

use crate::git::Commit;
use crate::outcome::Outcome;
use crate::snapshots::Shelf;

/// Compiles the policy at `path`, with its imports, as it was at `reference`: a git ref, a snapshot's name, or the start
/// of a snapshot's digest. `git:` or `snapshot:` in front says which. There is none if the reference names nothing, or
/// a commit without that file. The file need not exist today.
pub fn compiled_at(path: &Path, reference: &str) -> Result<Option<Outcome>> {
    let (as_git, as_snapshot) = match reference.split_once(':') {
        Some(("git", name)) => (Some(name), None),
        Some(("snapshot", name)) => (None, Some(name)),
        _ => (Some(reference), Some(reference)),
    };
    let shelf = Shelf::beside(path);
    let snapshot = as_snapshot.map(|name| shelf.find(&path.file_name().unwrap_or_default().to_string_lossy(), name));
    let commit = as_git.map(|name| Commit::find(path.parent().unwrap_or(path), name));
    match (snapshot.transpose()?.flatten(), commit.transpose()?.flatten()) {
        (Some(_), Some(_)) => {
            bail!("{} names a snapshot and a commit: put `snapshot:` or `git:` in front of it", quoted(reference))
        }
        (Some(snapshot), None) => shelf.compiled(&snapshot).map(Some),
        (None, Some(commit)) => commit.compiled(path),
        (None, None) => Ok(None),
    }
}
