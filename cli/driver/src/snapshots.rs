//! Versions of contracts, kept under their digests in `.aura/snapshots` beside a policy.
//!
//! The folder holds each contract as `DIGEST.wasm`, and `log.jsonl`, with one [`Snapshot`] to a line, oldest first.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use aura_contract::printing::quoted;
use aura_contract::{sections, signing, time};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::outcome::Outcome;

/// The version of the log's lines.
const FORMAT_VERSION: u32 = 1;
/// Fewer digits than these could be anything.
const MIN_DIGITS: usize = 4;
const MAX_NAME_LENGTH: usize = 100;

/// One version that was kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The version of this layout.
    pub format: u32,
    /// The name of the policy's root file.
    pub file: String,
    /// The BLAKE3 digest of the contract's bytes, in hexadecimal.
    pub digest: String,
    /// When it was kept, in RFC 3339.
    pub at: String,
    /// What its author called it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// The snapshots of the policies in one folder.
pub struct Shelf {
    policies: PathBuf,
    folder: PathBuf,
}

impl Shelf {
    /// The shelf of this policy or contract. It need not exist yet.
    pub fn beside(file: &Path) -> Self {
        let policies = file.parent().unwrap_or(file).to_owned();
        let is_hidden =
            std::path::absolute(file).is_ok_and(|file| file.parent().is_some_and(|it| it.ends_with(".aura")));
        Self { folder: policies.join(if is_hidden { "snapshots" } else { ".aura/snapshots" }), policies }
    }

    /// The versions of the policy whose root file has this name, oldest first.
    pub fn list(&self, file: &str) -> Result<Vec<Snapshot>> {
        Ok(self.log()?.1.into_iter().filter(|snapshot| snapshot.file == file).collect())
    }

    /// The version of that policy which has this name, or else a digest that starts so.
    pub fn find(&self, file: &str, reference: &str) -> Result<Option<Snapshot>> {
        let mut all = self.list(file)?;
        if let Some(named) = all.iter().find(|snapshot| snapshot.name.as_deref() == Some(reference)) {
            return Ok(Some(named.clone()));
        }
        let digits = reference.to_ascii_lowercase();
        all.retain(|snapshot| digits.len() >= MIN_DIGITS && snapshot.digest.starts_with(&digits));
        let is_one = all.windows(2).all(|pair| pair[0].digest == pair[1].digest);
        ensure!(is_one, "the digests of several snapshots start with {}: give more of it", quoted(reference));
        Ok(all.pop())
    }

    /// Keeps a contract, and tells whether that added to the log. The latest version is not listed again.
    pub fn keep(&self, wasm: &[u8], name: Option<&str>) -> Result<(Snapshot, bool)> {
        name.map(check_name).transpose()?;
        files::check_size(wasm)?;
        let mut snapshot = Snapshot {
            format: FORMAT_VERSION,
            file: root_name(wasm)?,
            digest: blake3::hash(wasm).to_string(),
            at: time::format(time::now()),
            name: name.map(String::from),
        };
        snapshot.at.replace_range("2000-01-01T00:00:00".len().., "Z");
        let unwritable = || format!("cannot write to `{}`", self.folder.display());
        let lock = fs::create_dir_all(&self.folder).and_then(|()| File::open(&self.folder)).with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;

        let (log, mut earlier) = self.log()?;
        earlier.retain(|earlier| earlier.file == snapshot.file);
        let namesake = earlier.iter().find(|earlier| name.is_some() && earlier.name == snapshot.name);
        if let Some(taken) = namesake.filter(|namesake| namesake.digest != snapshot.digest) {
            bail!("{} is already the name of the snapshot {}", quoted(name.unwrap_or_default()), taken.digest);
        }
        let path = self.path(&snapshot);
        // The folder may have come with a repository, and a link in it could lead to any file of the user's.
        if let Some(link) = [&path, &self.log_path()].into_iter().find(|file| file.is_symlink()) {
            bail!("`{}` is a link, and no snapshot is written through one", link.display());
        } else if !files::read(&path).is_ok_and(|kept| kept == wasm) {
            files::write_atomically(&path, wasm).with_context(unwritable)?;
        }
        let is_listed = |latest: &&Snapshot| latest.digest == snapshot.digest && (name.is_none() || namesake.is_some());
        if let Some(latest) = earlier.last().filter(is_listed) {
            return Ok((latest.clone(), false));
        }
        let log = format!("{}\n{}\n", log.trim_end(), serde_json::to_string(&snapshot)?);
        files::write_atomically(&self.log_path(), log.trim_start().as_bytes()).with_context(unwritable)?;
        Ok((snapshot, true))
    }

    /// Where a version's contract is.
    pub fn path(&self, snapshot: &Snapshot) -> PathBuf {
        self.folder.join(&snapshot.digest).with_extension("wasm")
    }

    /// Compiles the sources that a version carries.
    pub fn compiled(&self, snapshot: &Snapshot) -> Result<Outcome> {
        let path = self.path(snapshot);
        let compile = || {
            let file = files::read(&path)?;
            ensure!(blake3::hash(&file).to_string() == snapshot.digest, "it has changed since it was kept");
            let (_, wasm) = signing::verify(&file)?;
            // Under another version of the language, the same sources may mean something else.
            sections::manifest(wasm)?;
            Ok(Outcome::compiled_again(&self.policies.join(root_name(wasm)?), sections::sources(wasm)?))
        };
        compile().with_context(|| format!("cannot use the snapshot `{}`", path.display()))
    }

    fn log_path(&self) -> PathBuf {
        self.folder.join("log.jsonl")
    }

    /// The log's text, and what it says.
    fn log(&self) -> Result<(String, Vec<Snapshot>)> {
        let path = self.log_path();
        let text = match files::read_text(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => String::new(),
            text => text.with_context(|| format!("cannot read `{}`", path.display()))?,
        };
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let read = |(number, line)| entry(line).with_context(|| format!("in `{}`: line {number}", path.display()));
        let snapshots = lines.map(read).collect::<Result<_>>()?;
        Ok((text, snapshots))
    }
}

/// The name of the root file that a contract was built from.
pub fn root_name(wasm: &[u8]) -> Result<String> {
    let sources = sections::sources(signing::verify(wasm)?.1)?;
    Ok(sources.files.first().context("the contract carries no sources")?.0.to_string())
}

fn entry(line: &str) -> Result<Snapshot> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = serde_json::from_str(line)?;
    ensure!(format == FORMAT_VERSION, "it has format {format}, and this version of Aura reads format {FORMAT_VERSION}");
    let snapshot: Snapshot = serde_json::from_str(line)?;
    ensure!(blake3::Hash::from_hex(&snapshot.digest).is_ok(), "{} is no digest", quoted(&snapshot.digest));
    Ok(snapshot)
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|char| char.is_alphanumeric() || "._-/".contains(char));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= MAX_NAME_LENGTH,
        "a snapshot's name starts with a letter or digit, and has at most {MAX_NAME_LENGTH} of them, `.`, `_`, `-` and `/`"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_not_be_read_back_is_not_kept() {
        let folder = tempfile::tempdir().unwrap();
        let long = vec![0; aura_contract::input::MAX_FILE_BYTES as usize + 1];
        let error = Shelf::beside(&folder.path().join("p.aura")).keep(&long, None).unwrap_err();
        assert!(error.to_string().contains("256 MB"), "{error}");
    }
}
