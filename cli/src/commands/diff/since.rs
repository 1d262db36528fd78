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
use serde_json::json;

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
    let mut added: BTreeSet<_> = new.keys().filter(|path| !old.contains_key(*path)).collect();
    let mut status = Status::Passed;
    for (path, before) in &old {
        // History is stored under a policy's name, so a file that has moved is known by it.
        let namesakes: Vec<_> = added.iter().copied().filter(|it| is_namesake(before, &new[*it])).collect();
        let successors = if new.contains_key(path) { vec![path] } else { namesakes };
        if successors.is_empty() {
            status = status.max(Status::Failed);
            remark(&mut out, path, "deleted", format)?;
        }
        for successor in successors {
            added.remove(successor);
            status = status.max(judge(&mut out, before, &new[successor], format)?);
            out.flush()?;
        }
    }
    added.into_iter().try_for_each(|path| remark(&mut out, path, "new", format))?;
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
        let listed = commit.listing()?.into_iter().filter(|file| discovery::is_searched(file));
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
    if compiled(new).is_err() {
        return remark(out, &new.path, "broken", format).map(|()| Status::Failed);
    } else if compiled(old).is_err() {
        return remark(out, &new.path, "was broken", format).map(|()| Status::Unknown);
    } else if is_unchanged(old, new) {
        return remark(out, &new.path, "unchanged", format).map(|()| Status::Passed);
    }
    let (diff, file) = (compare(old, new)?, new.path.display().to_string());
    match format {
        Format::Text => {
            writeln!(out, "{}: changed\n", printable(&file))?;
            report::diff::write(out, &diff, &[None, None], Palette::of(&std::io::stdout()))?;
            writeln!(out)?;
        }
        Format::Json => {
            let mut object = report::diff::json(&diff, &[None, None]);
            (object["file"], object["state"]) = (file.into(), "changed".into());
            write_json(out, &object)?;
        }
    }
    Ok(match diff.widened {
        _ if report::diff::needs_review(&diff) => Status::Failed,
        Leniency::Shown(_) => Status::Failed,
        Leniency::Unknown(_) => Status::Unknown,
        Leniency::Never => Status::Passed,
    })
}

fn remark(out: &mut impl Write, path: &Path, state: &str, format: Format) -> Result<()> {
    let file = path.display().to_string();
    match format {
        Format::Text => writeln!(out, "{}: {state}", printable(&file))?,
        Format::Json => write_json(out, &json!({ "file": file, "state": state }))?,
    }
    Ok(())
}
