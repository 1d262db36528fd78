//! Finds the policies in a project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use aura_grammar::ast::DeclarationKind;

use crate::files;

/// Folders that hold other people's code, or what was built.
const SKIPPED: [&str; 3] = [".git", "node_modules", "target"];

/// Whether a file's text is a policy, and not a part of one that others import. A file with a syntax error counts, since
/// the error may hide its `policy` line.
pub fn is_policy(text: &str) -> bool {
    let parsed = aura_grammar::parse(text.trim_start_matches('\u{feff}'));
    let mut declarations = parsed.file.declarations.iter();
    !parsed.errors.is_empty() || declarations.any(|declaration| matches!(declaration.kind, DeclarationKind::Policy(_)))
}

/// A file itself, or the policies at any depth under a folder, sorted.
pub fn policies(path: &Path) -> Result<Vec<PathBuf>> {
    search(path, is_policy_file)
}

/// As [`policies`], with the parts that they import.
pub fn policies_and_parts(path: &Path) -> Result<Vec<PathBuf>> {
    search(path, |file| files::has_extension(file, "aura"))
}

fn search(path: &Path, is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    if !Path::new(".").join(path).is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (path, mut found) = (path.strip_prefix(".").unwrap_or(path), Vec::new());
    for entry in files::entries(path).with_context(|| format!("cannot read `{}`", path.display()))? {
        if !entry.is_dir() {
            found.extend((!is_litter(&entry) && is_wanted(&entry)).then_some(entry));
        } else if is_searched(&entry) {
            found.extend(search(&entry, is_wanted)?);
        }
    }
    Ok(found)
}

/// Whether a search goes into a folder. It follows no link.
pub(crate) fn is_searched(folder: &Path) -> bool {
    !folder.is_symlink() && !SKIPPED.iter().any(|skipped| folder.ends_with(skipped))
}

/// Emacs locks `p.aura` with a link `.#p.aura`, and macOS keeps its attributes in `._p.aura` on other file systems.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    (name.starts_with(b".#") || name.starts_with(b"._"))
        && (!path.exists() || files::read(path).is_ok_and(|bytes| bytes.starts_with(b"\0")))
}

/// The one policy in the working folder or its `.aura`, for a command that was given none.
pub fn the_policy() -> Result<PathBuf> {
    let mut found = files::entries(Path::new("")).context("cannot read the working folder")?;
    found.extend(files::entries(Path::new(".aura")).unwrap_or_default());
    found.retain(|file| !file.is_dir() && !is_litter(file) && is_policy_file(file));
    match found.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!("there is no policy in this folder: name one, or write one with `aura init`"),
        [one, other, ..] => bail!("name a policy, such as `{}` or `{}`", one.display(), other.display()),
    }
}

/// A file that cannot be read counts, so that whoever opens it next says why.
pub(crate) fn is_policy_file(path: &Path) -> bool {
    files::has_extension(path, "aura") && files::read_text(path).map_or(true, |text| is_policy(&text))
}
