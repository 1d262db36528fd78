//! `aura diff --since`: every policy of a project, against what it was in a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::printing::quoted;
use aura_driver::git::Commit;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use aura_driver::{discovery, files};
use aura_verify::diff::Leniency;
use serde_json::{Value, json};

use super::{compare, compiled, is_unchanged};
use crate::commands::Format;
use crate::report;
use crate::terminal::{Palette, printable, write_json};

/// Policies by their files.
type Versions = BTreeMap<PathBuf, Outcome>;

/// Passes if each policy that the commit had is still there, is proved never to be more lenient, and needs no review.
pub fn run(reference: &str, paths: &[PathBuf], format: Format) -> Result<Status> {
    let (mut old, mut new) = (Versions::new(), Versions::new());
    for path in if paths.is_empty() { vec![PathBuf::new()] } else { paths.to_vec() } {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        gather(reference, &path, &mut old, &mut new)?;
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    let added: BTreeSet<_> = new.keys().filter(|path| !old.contains_key(*path)).collect();
    let (mut status, mut unmatched) = (Status::Passed, added.clone());
    for (path, before) in &old {
        // History is stored under a policy's name, so a file that was moved or copied is known by it.
        let namesakes = added.iter().copied().filter(|it| is_namesake(before, &new[*it]));
        let successors: Vec<_> = new.contains_key(path).then_some(path).into_iter().chain(namesakes).collect();
        if successors.is_empty() {
            status = status.max(Status::Failed);
            remark(&mut out, [path, path], "deleted", format)?;
        }
        for successor in successors {
            unmatched.remove(successor);
            status = status.max(judge(&mut out, before, &new[successor], format)?);
            out.flush()?;
        }
    }
    unmatched.into_iter().try_for_each(|path| remark(&mut out, [path, path], "new", format))?;
    out.flush()?;
    Ok(status)
}

/// Compiles both versions of each policy that either side has under `path`.
fn gather(reference: &str, path: &Path, old: &mut Versions, new: &mut Versions) -> Result<()> {
    let is_file = files::has_extension(path, "aura") && !path.is_dir();
    let folder = if is_file { path.parent().unwrap_or(path) } else { path };
    let commit = Commit::find(folder, reference)?.with_context(|| {
        format!(
            "{} names no commit of a repository around `{}`",
            quoted(reference),
            Path::new(".").join(path).display()
        )
    })?;
    let mut candidates = BTreeSet::from_iter(is_file.then(|| path.to_owned()));
    if !is_file {
        let listed = commit.listing()?.into_iter().filter(|file| files::has_extension(file, "aura"));
        candidates.extend(listed.map(|file| folder.join(file)));
        candidates.extend(if Path::new(".").join(folder).is_dir() { discovery::policies(folder)? } else { Vec::new() });
    }
    let mut is_found = false;
    for file in candidates {
        let within = file.strip_prefix(folder)?.parent().unwrap_or(Path::new(""));
        let before = commit.within(within).compiled(&file)?;
        let after = file.is_file().then(|| Outcome::compiled(&file)).transpose()?;
        for (version, versions) in [(before, &mut *old), (after, &mut *new)] {
            let is_policy = |it: &Outcome| it.sources.get(0).is_some_and(|root| discovery::is_policy(&root.text));
            if let Some(version) = version.filter(is_policy) {
                is_found = true;
                versions.insert(file.clone(), version);
            }
        }
    }
    ensure!(is_found, "there is no policy in `{}`, and there was none", Path::new(".").join(path).display());
    Ok(())
}

fn is_namesake(one: &Outcome, other: &Outcome) -> bool {
    one.policy.as_ref().zip(other.policy.as_ref()).is_some_and(|(one, other)| one.name == other.name)
}

fn judge(out: &mut impl Write, old: &Outcome, new: &Outcome, format: Format) -> Result<Status> {
    let paths = [&old.path, &new.path];
    if compiled(new).is_err() {
        return remark(out, paths, "broken", format).map(|()| Status::Failed);
    } else if compiled(old).is_err() {
        return remark(out, paths, "was broken", format).map(|()| Status::Unknown);
    } else if is_unchanged(old, new) {
        return remark(out, paths, "unchanged", format).map(|()| Status::Passed);
    }
    let diff = compare(old, new)?;
    match format {
        Format::Text => {
            remark(out, paths, "changed", format)?;
            writeln!(out)?;
            report::diff::write(out, &diff, &[None, None], Palette::of(&std::io::stdout()))?;
            writeln!(out)?;
        }
        Format::Json => write_json(out, &with_state(report::diff::json(&diff, &[None, None]), paths, "changed"))?,
    }
    Ok(match diff.widened {
        _ if report::diff::needs_review(&diff) => Status::Failed,
        Leniency::Shown(_) => Status::Failed,
        Leniency::Unknown(_) => Status::Unknown,
        Leniency::Never => Status::Passed,
    })
}

/// `paths` are the old file and the new one.
fn remark(out: &mut impl Write, paths: [&PathBuf; 2], state: &str, format: Format) -> Result<()> {
    let [old, new] = paths.map(|path| printable(&path.display().to_string()).into_owned());
    match format {
        Format::Text if old == new => writeln!(out, "{new}: {state}")?,
        Format::Text => writeln!(out, "{new}: {state}, compared with {old}")?,
        Format::Json => write_json(out, &with_state(json!({}), paths, state))?,
    }
    Ok(())
}

fn with_state(mut object: Value, [old, new]: [&PathBuf; 2], state: &str) -> Value {
    (object["file"], object["state"]) = (new.display().to_string().into(), state.into());
    if old != new {
        object["old_file"] = old.display().to_string().into();
    }
    object
}
