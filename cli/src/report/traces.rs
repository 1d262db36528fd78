//! Saves counterexamples and witnesses as traces.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::trace::Step;
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_verify::Story;

use super::percent_encoded;

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 230;

/// The folder of `--traces`.
pub struct TraceFolder<'a> {
    path: &'a Path,
    /// In lower case, since many file systems fold it.
    taken: HashSet<String>,
}

impl<'a> TraceFolder<'a> {
    /// Makes the folder if need be.
    pub fn create(path: &'a Path) -> Result<Self> {
        std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder `{}`", path.display()))?;
        Ok(Self { path, taken: HashSet::new() })
    }

    /// Writes each property's story, if it has one, and tells where.
    pub fn save(&mut self, outcome: &Outcome) -> Result<Vec<Option<PathBuf>>> {
        let saved =
            outcome.properties.iter().map(|property| Some(self.write(&property.name, property.story.as_ref()?)));
        saved.map(Option::transpose).collect()
    }

    /// Writes one story under a name, and tells where.
    pub fn write(&mut self, property: &str, story: &Story) -> Result<PathBuf> {
        let path = self.path.join(self.file_name(property));
        let lines: String = story.steps.iter().map(|step| step.step.to_json() + "\n").collect();
        ensure!(
            path.symlink_metadata().is_err() || is_saved_story(&path),
            "`{}` is no trace of an earlier run, so it is not replaced: choose another folder",
            path.display()
        );
        files::write_atomically(&path, lines.as_bytes())
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(path)
    }

    /// Removes the story that an earlier run saved under a name.
    pub fn remove(&mut self, property: &str) -> Result<()> {
        let path = self.path.join(self.file_name(property));
        if is_saved_story(&path) {
            std::fs::remove_file(&path).with_context(|| format!("cannot remove `{}`", path.display()))?;
        }
        Ok(())
    }

    /// A name in the folder itself, whatever the property is called, that no earlier trace of this run has.
    fn file_name(&mut self, property: &str) -> String {
        let stem = percent_encoded(property, |char| char.is_alphanumeric() || "_-. ".contains(char));
        let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
        let (mut name, mut copy) = (format!("{stem}.jsonl"), 1);
        while !self.taken.insert(name.to_lowercase()) {
            copy += 1;
            name = format!("{stem}~{copy}.jsonl");
        }
        name
    }
}

/// Whether a file is laid out exactly as stories are saved, which one that a person wrote hardly is.
fn is_saved_story(path: &Path) -> bool {
    let is_saved = |line: &str| Step::parse(line).is_ok_and(|step| step.to_json() == line);
    !path.is_symlink() && files::read(path).and_then(files::text).is_ok_and(|text| text.lines().all(is_saved))
}
