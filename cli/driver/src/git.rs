//! Reads files out of a git commit, and leaves the working tree alone.

use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use aura_compiler::Files;
use aura_contract::printing::quoted;

use crate::files;
use crate::outcome::Outcome;

/// Git's modes.
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// A file, link or submodule of a tree.
struct Entry {
    mode: String,
    id: String,
    path: PathBuf,
}

/// A commit, seen from one folder of its repository.
pub struct Commit {
    /// Its full hash.
    pub id: String,
    /// The top of the working tree.
    top: PathBuf,
    /// The folder, from the top.
    folder: PathBuf,
}

impl Commit {
    /// The commit that `reference` names in the repository around `folder`, which need not exist any more.
    pub fn find(folder: &Path, reference: &str) -> Result<Option<Self>> {
        let folder = std::path::absolute(Path::new(".").join(folder))?;
        // The path as written comes first: a link in today's tree says nothing about the commit.
        let is_direct = !folder.components().any(|part| part == Component::ParentDir);
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        let locate = |folder: &PathBuf| {
            let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
            Some((top.to_owned(), folder.strip_prefix(top).ok()?.to_owned()))
        };
        let located = locate(&folder).filter(|_| is_direct).or_else(|| locate(&real));
        let Some((top, folder)) = located else { return Ok(None) };
        // In two steps, because a suffix would change the meaning of a reference such as `:/text`.
        let Some(object) = resolve(&top, reference)? else { return Ok(None) };
        let Some(id) = resolve(&top, &format!("{object}^{{commit}}"))? else { return Ok(None) };
        Ok(Some(Self { id, top, folder }))
    }

    /// The same commit, seen from a folder inside this one.
    #[must_use]
    pub fn within(&self, folder: &Path) -> Self {
        Self { id: self.id.clone(), top: self.top.clone(), folder: self.folder.join(folder) }
    }

    /// Compiles the policy at `path`, which lies in this commit's folder, unless the commit has no such file.
    pub fn compiled(&self, path: &Path) -> Result<Option<Outcome>> {
        match self.read(&path.file_name().unwrap_or_default().to_string_lossy()) {
            Ok(_) => Ok(Some(Outcome::compiled_from(path, self))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read `{}` at {}", path.display(), self.id)),
        }
    }

    /// The files under the folder, at any depth, by their paths from it. Those of a linked folder count, and so do those
    /// of a submodule that is at hand.
    pub fn listing(&self) -> Result<Vec<PathBuf>> {
        let (folder, mut listed) = (self.locate("")?, Vec::new());
        let is_near = |entry: &Entry| entry.path.starts_with(&folder) || folder.starts_with(&entry.path);
        for entry in entries(&self.top, &self.id)?.into_iter().filter(is_near) {
            let inner = match entry.mode.as_str() {
                SUBMODULE => self.submodule(&entry).and_then(|inner| inner.listing()).unwrap_or_default(),
                LINK => self.linked(&entry.path)?,
                _ => Vec::new(),
            };
            listed.extend(inner.iter().map(|file| entry.path.join(file)));
            listed.extend(inner.is_empty().then_some(entry.path));
        }
        Ok(listed.iter().filter_map(|file| Some(file.strip_prefix(&folder).ok()?.into())).collect())
    }

    /// The files of the folder that a link leads to, if it leads to one of the commit's.
    fn linked(&self, link: &Path) -> io::Result<Vec<PathBuf>> {
        let answer = self.ask("--batch-check=%(objecttype) %(objectname)", link)?;
        let Some(tree) = answer.strip_prefix(b"tree ") else { return Ok(Vec::new()) };
        Ok(entries(&self.top, String::from_utf8_lossy(tree).trim())?.into_iter().map(|entry| entry.path).collect())
    }

    /// The commit that a submodule was at.
    fn submodule(&self, Entry { id, path, .. }: &Entry) -> Result<Self> {
        let top = self.top.join(path);
        ensure!(
            top.join(".git").exists() && resolve(&top, &format!("{id}^{{commit}}"))?.is_some(),
            "the submodule `{}` was at {id}: check it out, and fetch that commit",
            path.display()
        );
        Ok(Self { id: id.clone(), top, folder: PathBuf::new() })
    }

    /// What `git cat-file` says of a path from the top.
    fn ask(&self, question: &str, path: &Path) -> io::Result<Vec<u8>> {
        let path = path.to_string_lossy();
        // Asked for under another name, the file would seem to be new.
        if path.contains(|char: char| char.is_control() || char == char::REPLACEMENT_CHARACTER) {
            return Err(io::Error::other(format!("the name {} is not plain UTF-8 text", quoted(&path))));
        }
        let mut request = tempfile::tempfile()?;
        writeln!(request, "{}:{path}", self.id)?;
        request.rewind()?;
        succeeded(git(&self.top, &["cat-file", "--follow-symlinks", question], request.into())?)
    }

    /// A file's path from the top.
    fn locate(&self, name: &str) -> io::Result<PathBuf> {
        let mut located = PathBuf::new();
        for part in self.folder.join(name).components() {
            match part {
                Component::Normal(part) => located.push(part),
                Component::CurDir => {}
                Component::ParentDir if located.pop() => {}
                _ => return Err(io::Error::other("it lies outside the repository")),
            }
        }
        Ok(located)
    }
}

impl Files for Commit {
    fn are_earlier(&self) -> bool {
        true
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let located = self.locate(name)?;
        // Git gets each `..`, since after a link it leads elsewhere than it seems to.
        let written: PathBuf = self.folder.join(name).components().filter(|part| *part != Component::CurDir).collect();
        let answer = self.ask("--batch=%(objecttype)", &written)?;
        if let Some(blob) = answer.strip_prefix(b"blob\n").and_then(|blob| blob.strip_suffix(b"\n")) {
            return files::text(blob.to_vec());
        }
        for entry in entries(&self.top, &self.id)?.iter().filter(|entry| entry.mode == SUBMODULE) {
            if let Ok(inside) = located.strip_prefix(&entry.path) {
                return self.submodule(entry).map_err(io::Error::other)?.read(&inside.to_string_lossy());
            }
        }
        Err(if answer.ends_with(b" missing\n") && answer.starts_with(self.id.as_bytes()) {
            io::Error::new(ErrorKind::NotFound, "the commit has no such file")
        } else {
            io::Error::other("in the commit it is a folder, or a link that leads to none of its files")
        })
    }
}

/// All that a commit or tree holds, at any depth, but its folders.
fn entries(top: &Path, tree: &str) -> io::Result<Vec<Entry>> {
    let lines = succeeded(git(top, &["ls-tree", "-r", "-z", tree], Stdio::null())?)?;
    let entry = |line: &str| {
        let (head, path) = line.split_once('\t')?;
        Some(Entry { mode: head.split(' ').next()?.into(), id: head.rsplit(' ').next()?.into(), path: path.into() })
    };
    Ok(String::from_utf8_lossy(&lines).split_terminator('\0').filter_map(entry).collect())
}

/// The hash that `name` stands for.
fn resolve(top: &Path, name: &str) -> Result<Option<String>> {
    if name.starts_with('-') || name.contains(char::is_control) {
        return Ok(None);
    }
    let output = git(top, &["rev-parse", "--verify", "--quiet", "--end-of-options", name], Stdio::null())?;
    let hash = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if output.status.success() {
        return Ok(hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(hash));
    }
    // A name such as `HEAD@{9}` fails just as a broken repository does, so that is asked separately.
    if let Err(error) = succeeded(git(top, &["rev-parse", "--git-dir"], Stdio::null())?) {
        bail!("cannot read the repository in `{}`: {error}", top.display());
    }
    Ok(None)
}

fn git(top: &Path, arguments: &[&str], input: Stdio) -> io::Result<Output> {
    let mut command = Command::new("git");
    // Inside a git hook these name the hook's repository, which may be another.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_COMMON_DIR");
    let output = command.current_dir(top).args(arguments).stdin(input).output();
    output.map_err(|error| io::Error::other(format!("cannot run `git`: {error}")))
}

fn succeeded(output: Output) -> io::Result<Vec<u8>> {
    let complaint = || io::Error::other(format!("git says: {}", String::from_utf8_lossy(&output.stderr).trim()));
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}
