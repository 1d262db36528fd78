//! The folders that the shell may be in at some point of a line.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::argument::{Argument, Kind};

/// Possibilities that are followed. With more, the folder is unknown.
const MAX_FOLDERS: usize = 16;

/// Bytes of a folder's name. With more, it is unknown.
const MAX_FOLDER_BYTES: usize = 1024;

/// Each is absolute, starts with `~`, or is relative to the call's folder. `None`: it could be any.
#[derive(Clone)]
pub struct Folders(Option<Rc<BTreeSet<String>>>);

/// Where the shell may be after a command, by its status.
#[derive(Clone)]
pub struct Outcome {
    pub success: Folders,
    pub failure: Folders,
}

impl Folders {
    pub const UNKNOWN: Self = Self(None);

    pub fn start() -> Self {
        Self::of([".".to_owned()])
    }

    /// After `exit`.
    pub fn unreachable() -> Self {
        Self::of([])
    }

    fn of(folders: impl IntoIterator<Item = String>) -> Self {
        let folders: BTreeSet<_> = folders.into_iter().collect();
        let is_small = folders.len() <= MAX_FOLDERS && folders.iter().all(|folder| folder.len() <= MAX_FOLDER_BYTES);
        Self(is_small.then(|| Rc::new(folders)))
    }

    /// Never empty, so that no test passes for want of a folder to try.
    pub fn known(&self) -> Option<&BTreeSet<String>> {
        self.0.as_deref().filter(|folders| !folders.is_empty())
    }

    pub fn bytes(&self) -> usize {
        self.known().into_iter().flatten().map(String::len).sum()
    }

    pub fn union(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Some(own), Some(others)) if own == others => self.clone(),
            (Some(own), Some(others)) => Self::of(own.union(others).cloned()),
            _ => Self::UNKNOWN,
        }
    }

    /// After a `cd` that succeeded, which resolves `..` by name.
    pub fn enter(&self, target: &Argument) -> Self {
        let paths = self.paths(target).filter(|_| target.kind == Kind::Literal);
        paths.map_or(Self::UNKNOWN, |paths| Self::of(paths.iter().map(|path| normalised(path))))
    }

    /// After a program has changed its own folder, which resolves `..` through links.
    pub fn enter_physically(&self, target: &Argument) -> Self {
        if target.text.split('/').any(|part| part == "..") { Self::UNKNOWN } else { self.enter(target) }
    }

    /// Every file or pattern that the argument may name, as seen from the call's folder.
    pub fn paths(&self, argument: &Argument) -> Option<Vec<String>> {
        let text = argument.text.as_str();
        match argument.kind {
            Kind::Computed | Kind::Split => return None,
            Kind::Glob if text.split('/').any(may_match_parent) => return None,
            Kind::Glob | Kind::Literal => {}
        }
        // These name the folder of whichever process opens them.
        if text.contains("proc/") && text.split('/').any(|part| part == "cwd") {
            return None;
        }
        if argument.is_home || text.is_empty() || text.starts_with('/') {
            return Some(vec![text.to_owned()]);
        }
        let join = |folder: &String| match folder.as_str() {
            "." if !text.starts_with('~') => text.to_owned(),
            _ => format!("{}/{text}", folder.trim_end_matches('/')),
        };
        Some(self.known()?.iter().map(join).collect())
    }
}

impl Outcome {
    pub fn either(folders: Folders) -> Self {
        Self { success: folders.clone(), failure: folders }
    }

    pub fn any(&self) -> Folders {
        self.success.union(&self.failure)
    }
}

/// Before bash 5.2, `.*` matches `..`.
fn may_match_parent(part: &str) -> bool {
    part.strip_prefix('.').is_some_and(|rest| {
        part != ".." && (rest.contains('[') || matches!(rest.trim_matches('*'), "" | "." | "?") && !rest.is_empty())
    })
}

fn normalised(path: &str) -> String {
    let (root, rest) = match path.strip_prefix('~') {
        Some(rest) => ("~/", rest),
        None => (if path.starts_with('/') { "/" } else { "" }, path),
    };
    let mut parts = Vec::new();
    for part in rest.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() && root != "/" {
            parts.push(part);
        }
    }
    match (root, parts.join("/")) {
        ("", rest) if rest.is_empty() => ".".to_owned(),
        ("~/", rest) if rest.is_empty() => "~".to_owned(),
        ("", rest) if rest.starts_with('~') => format!("./{rest}"),
        (root, rest) => format!("{root}{rest}"),
    }
}
