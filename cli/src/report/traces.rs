//! Saves counterexamples and witnesses as traces.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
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
        std::fs::write(&path, lines).with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(path)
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
