//! A policy as it was: at a git ref, in a snapshot, or when a contract was built.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use aura_contract::printing::quoted;
use aura_contract::{sections, signing};

use crate::git::Commit;
use crate::outcome::Outcome;
use crate::snapshots::{Shelf, root_name};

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

/// Compiles the policy that a contract carries, given the contract's path and bytes. Sources that do not give that very
/// contract would vouch for other code.
pub fn rebuilt(path: &Path, file: &[u8]) -> Result<Outcome> {
    let (_, wasm) = signing::verify(file)?;
    let (manifest, sources) = (sections::manifest(wasm)?, sections::sources(wasm)?);
    let outcome = Outcome::compiled_again(&path.with_file_name(root_name(wasm)?), sources);
    let policy = outcome.policy.as_ref().context("the sources that the contract carries do not compile")?;
    ensure!(
        aura_codegen::is_contract_of(wasm, policy, &outcome.sources, &manifest.assurance),
        "the sources that the contract carries do not reproduce it: it was altered, or built by another version of Aura"
    );
    Ok(outcome)
}
