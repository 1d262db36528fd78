//! The open buffers, and the policies that they belong to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;
use std::{fs, io};

use aura_compiler::insight::{self, Insight};
use aura_driver::files;
use lsp_types::Uri;

use crate::locations::{self, beside};
use crate::project::{self, Project};
use crate::survey::{Links, Survey, policy_files};

/// How far below a workspace's folder policies are looked for.
const SURVEY_DEPTH: usize = 32;

/// Texts that stand in for files, to see what an edit would do.
pub type Drafts = HashMap<PathBuf, String>;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
    /// Unlike `version`, this does not start again when a file is opened again.
    revision: u64,
    is_root: bool,
}

/// Tells whether a file has changed.
#[derive(PartialEq)]
enum Stamp {
    Buffer(u64),
    Disk(Option<(SystemTime, u64)>),
}

type Inputs = Vec<(PathBuf, Stamp)>;

#[derive(Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    pub documents: BTreeMap<PathBuf, Document>,
    /// By root file, the policies that the open buffers belong to.
    projects: BTreeMap<PathBuf, (Rc<Project>, Inputs)>,
    /// For an open file that has no `policy`, the root that a survey found.
    importers: HashMap<PathBuf, Option<PathBuf>>,
    revisions: u64,
}

impl Workspace {
    pub fn edit(&mut self, uri: Uri, version: i32, text: String) {
        let path = locations::path_of(&uri);
        self.revisions += 1;
        let is_root = Links::of(&path, &text).is_root;
        self.documents.insert(path, Document { uri, version, text, revision: self.revisions, is_root });
    }

    /// Has the next [`Self::refresh`] look again for the policies that import the open files.
    pub fn forget_importers(&mut self) {
        self.importers.clear();
    }

    /// Compiles what has changed, in a buffer or on disk. Tells whether anything had.
    pub fn refresh(&mut self) -> bool {
        let mut old = std::mem::take(&mut self.projects);
        let is_policy =
            |path: &&PathBuf| !project::is_pack_copy(path) && path.extension().is_none_or(|kind| kind != "json");
        let mut open: Vec<_> = self.documents.keys().filter(is_policy).cloned().collect();
        open.sort_by_key(|path| !self.documents[path].is_root);
        let mut has_changed = false;
        for path in open {
            if !self.documents[&path].is_root && self.project_of(&path).is_some() {
                continue;
            }
            for root in self.importer(&path).into_iter().chain([path.clone()]) {
                if !self.projects.contains_key(&root) {
                    let kept = old.remove(&root).filter(|(_, inputs)| self.is_current(inputs));
                    has_changed |= kept.is_none();
                    let project = kept.unwrap_or_else(|| self.build(&root, &Drafts::new()));
                    self.projects.insert(root, project);
                }
                if self.project_of(&path).is_some() {
                    break;
                }
            }
        }
        has_changed || !old.is_empty()
    }

    fn importer(&mut self, path: &Path) -> Option<PathBuf> {
        if self.documents.get(path)?.is_root {
            return None;
        }
        if !self.importers.contains_key(path) {
            self.importers.insert(path.to_owned(), self.survey(path).roots_of(path).into_iter().next());
        }
        self.importers.get(path)?.clone()
    }

    /// Reads the policy files of the workspace, the open ones, and those in the folder of `near` and the one above.
    pub fn survey(&self, near: &Path) -> Survey {
        let mut paths: BTreeSet<_> = self.documents.keys().cloned().collect();
        paths.extend(self.folders.iter().flat_map(|folder| policy_files(folder, SURVEY_DEPTH)));
        paths.extend(near.ancestors().skip(1).take(2).flat_map(|folder| policy_files(folder, 0)));
        Survey::of(paths, |path| self.read(path).ok())
    }

    pub fn projects(&self) -> impl Iterator<Item = &Rc<Project>> {
        self.projects.values().map(|(project, _)| project)
    }

    /// The policy that a file is the root or else a part of, and the file's position in it.
    pub fn project_of(&self, path: &Path) -> Option<(&Rc<Project>, u32)> {
        let own = self.projects.get(path).map(|(project, _)| project);
        own.into_iter().chain(self.projects()).find_map(|project| Some((project, project.file_at(path)?)))
    }

    /// A policy, open or not, with `drafts` in place of those files.
    pub fn project(&self, root: &Path, drafts: &Drafts) -> Rc<Project> {
        let open = self.projects.get(root).filter(|_| drafts.is_empty());
        open.map_or_else(|| self.build(root, drafts).0, |(project, _)| project.clone())
    }

    /// As [`Self::project`], for the compiler's view alone.
    pub fn inspect(&self, root: &Path, drafts: &Drafts) -> Insight {
        self.compile(root, drafts).0
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.documents.get(path).map(|document| document.uri.clone()).or_else(|| locations::uri_of(path))
    }

    fn build(&self, root: &Path, drafts: &Drafts) -> (Rc<Project>, Inputs) {
        let (insight, inputs) = self.compile(root, drafts);
        (Rc::new(Project::new(root, insight)), inputs)
    }

    fn compile(&self, root: &Path, drafts: &Drafts) -> (Insight, Inputs) {
        let reader = Reader { workspace: self, root, drafts, inputs: RefCell::default() };
        (insight::inspect(&root.file_name().unwrap_or_default().to_string_lossy(), &reader), reader.inputs.into_inner())
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        match self.documents.get(path) {
            // The compiler drops a byte order mark, but one that the client sent counts as a column.
            Some(Document { text, .. }) => {
                Ok(text.strip_prefix('\u{feff}').map_or_else(|| text.clone(), |rest| format!(" {rest}")))
            }
            None if path.is_relative() => Err(io::Error::other("save this file first, so that it has a folder")),
            None if !fs::metadata(path)?.is_file() => Err(io::Error::other("it is not a regular file")),
            None => files::read_text(path),
        }
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let on_disk = || fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
        self.documents.get(path).map_or_else(|| Stamp::Disk(on_disk()), |document| Stamp::Buffer(document.revision))
    }

    fn is_current(&self, inputs: &Inputs) -> bool {
        inputs.iter().all(|(path, stamp)| self.stamp(path) == *stamp)
    }
}

/// Gives the compiler its files, and notes each that it asks for, even if it is missing.
struct Reader<'a> {
    workspace: &'a Workspace,
    root: &'a Path,
    drafts: &'a Drafts,
    inputs: RefCell<Inputs>,
}

impl aura_compiler::Files for Reader<'_> {
    fn read(&self, name: &str) -> io::Result<String> {
        let path = beside(self.root, name);
        self.inputs.borrow_mut().push((path.clone(), self.workspace.stamp(&path)));
        self.drafts.get(&path).map_or_else(|| self.workspace.read(&path), |draft| Ok(draft.clone()))
    }
}
