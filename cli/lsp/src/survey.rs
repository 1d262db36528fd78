//! Finds the policies that import a file. Such a file has no `policy`, and means something only as part of one.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use aura_grammar::ast::DeclarationKind;

use crate::locations::beside;

/// Folders that hold what was built or installed, and no policy that anyone edits.
const SKIPPED: [&str; 3] = ["node_modules", "target", "__pycache__"];

/// What a policy file says of its place among the others.
pub struct Links {
    pub is_root: bool,
    imports: Vec<PathBuf>,
}

impl Links {
    pub fn of(path: &Path, text: &str) -> Self {
        let mut links = Self { is_root: false, imports: Vec::new() };
        for declaration in aura_grammar::parse(text).file.declarations {
            match declaration.kind {
                DeclarationKind::Policy(_) => links.is_root = true,
                DeclarationKind::Import { path: name, .. } => links.imports.push(beside(path, &name.value)),
                _ => {}
            }
        }
        links
    }
}

/// The policy files of a workspace.
pub struct Survey(BTreeMap<PathBuf, Links>);

impl Survey {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>, read: impl Fn(&Path) -> Option<String>) -> Self {
        Self(paths.into_iter().filter_map(|path| Some((path.clone(), Links::of(&path, &read(&path)?)))).collect())
    }

    /// The root files that are `path` or import it, however indirectly, in order.
    pub fn roots_of(&self, path: &Path) -> Vec<PathBuf> {
        let roots = self.0.iter().filter(|(root, links)| links.is_root && self.reaches(root, path));
        roots.map(|(root, _)| root.clone()).collect()
    }

    fn reaches(&self, root: &Path, wanted: &Path) -> bool {
        let (mut seen, mut waiting) = (HashSet::from([root]), vec![root]);
        while let Some(file) = waiting.pop() {
            let imports = self.0.get(file).into_iter().flat_map(|links| &links.imports);
            waiting.extend(imports.map(PathBuf::as_path).filter(|import| seen.insert(import)));
        }
        seen.contains(wanted)
    }
}

/// The `.aura` files in a folder, down to `depth` folders below it. Hidden and linked folders are left out.
pub fn policy_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend((name.to_ascii_lowercase().ends_with(".aura") && path.is_file()).then_some(path));
        } else if depth > 0 && !name.starts_with('.') && !SKIPPED.contains(&name.as_str()) {
            files.extend(policy_files(&path, depth - 1));
        }
    }
    files
}
