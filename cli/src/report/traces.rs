//! Saves counterexamples and witnesses as traces.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_contract::trace::Step;
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_verify::Story;

use super::percent_encoded;
use crate::terminal::remark;

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 230;
/// How the field starts by which a later run knows a story that it may replace.
const SEAL: &str = r#","saved":""#;
const SEAL_DIGITS: usize = 16;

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
            path.symlink_metadata().is_err() || makes_way(&path, &lines),
            "`{}` is not as an earlier run left it, so it is not replaced: move it, or choose another folder",
            path.display()
        );
        files::write_atomically(&path, sealed(&path, &lines).as_bytes())
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(path)
    }

    /// Removes the story that an earlier run saved under a name.
    pub fn remove(&mut self, property: &str) -> Result<()> {
        let path = self.path.join(self.file_name(property));
        if makes_way(&path, "") {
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

/// The lines of a story, with a digest of them and of their file's name in a field of the first.
fn sealed(path: &Path, lines: &str) -> String {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let digest = blake3::Hasher::new().update(name).update(lines.as_bytes()).finalize().to_hex();
    lines.replacen("}\n", &format!("{SEAL}{}\"}}\n", &digest[..SEAL_DIGITS]), 1)
}

/// Whether `lines` can take a file's place without loss. One that a person wrote, edited or renamed is theirs.
fn makes_way(path: &Path, lines: &str) -> bool {
    let is_file = path.symlink_metadata().is_ok_and(|it| it.is_file());
    let Some(Ok(old)) = is_file.then(|| files::read_text(path)) else { return false };
    // Git may have changed the ends of its lines.
    let text = old.replace("\r\n", "\n");
    if text.is_empty() || text == lines || is_sealed(path, &text) {
        return true;
    }
    // Without a digest, nothing tells whether a story was edited.
    let copy = path.with_added_extension("old");
    let is_kept = is_laid_out_as_story(&text) && files::create_atomically(&copy, old.as_bytes()).is_ok();
    if is_kept {
        remark(&format!("note: the earlier `{}` is kept as `{}`", path.display(), copy.display()));
    }
    is_kept
}

fn is_sealed(path: &Path, text: &str) -> bool {
    let (first, rest) = text.split_once('\n').unwrap_or_default();
    let lines = first.rsplit_once(SEAL).map(|(event, _)| format!("{event}}}\n{rest}"));
    sealed(path, &lines.unwrap_or_default()) == text
}

fn is_laid_out_as_story(text: &str) -> bool {
    text.contains(r#"{"session":"s1","#)
        && text.lines().all(|line| Step::parse(line).is_ok_and(|step| step.to_json() == line))
}
