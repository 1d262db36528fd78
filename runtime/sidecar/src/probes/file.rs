//! A probe that looks at a file in one folder. Its facts are `exists`, `size` and `text`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_contract::input;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use serde::Deserialize;

use super::template::{Arguments, Template};
use super::{Limits, Reply};
use crate::text::quoted_path;

/// The fact for which the file has to be read.
pub const TEXT: &str = "text";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    file: String,
    folder: Option<PathBuf>,
}

pub struct File {
    pub name: Template,
    folder: PathBuf,
}

impl File {
    pub fn new(Settings { file, folder }: Settings, home: &Path) -> Result<Self> {
        let name = Template::parse(&file);
        ensure!(name.is_fixed() || folder.is_some(), "a value chooses the `file`, so name the `folder` that holds it");
        Ok(Self { name, folder: home.join(folder.unwrap_or_default()) })
    }

    pub fn read(&self, arguments: &Arguments<'_>, wants_text: bool, limits: Limits) -> Result<Reply> {
        let (folder, name) = (self.folder.clone(), PathBuf::from(self.name.fill(arguments, str::to_owned)?));
        limits.in_time(move || {
            let unreadable = || format!("cannot read {}", quoted_path(&name));
            let (file, mut bytes) = (open(&folder, &name).with_context(unreadable)?, Vec::new());
            let (exists, size) =
                (file.is_some(), file.as_ref().map_or(Ok(0), |file| file.metadata().map(|it| it.len()))?);
            if let Some(file) = file.filter(|_| wants_text) {
                limits.read(file, &mut bytes)?;
            }
            // In another encoding, a rule would find none of the words that it forbids.
            let text = input::text(bytes).with_context(unreadable)?.trim_start_matches('\u{feff}').to_owned();
            let document =
                if exists { Ok(text.clone()) } else { Err(anyhow!("there is no file {}", quoted_path(&name))) };
            Ok(Reply { facts: vec![("exists", exists.into()), ("size", size.into()), (TEXT, text.into())], document })
        })
    }
}

/// Opens each component from the one before and follows no link, so that no change meanwhile leads out of the folder.
fn open(folder: &Path, name: &Path) -> Result<Option<std::fs::File>> {
    let real = folder.canonicalize().with_context(|| format!("there is no folder {}", quoted_path(folder)))?;
    let below = name.strip_prefix(folder).or_else(|_| name.strip_prefix(&real)).unwrap_or(name);
    let stays_inside = below.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(stays_inside, "it is not below the `folder`, or has `..` in its name");
    // To open a pipe would wait for its writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let mut file = std::fs::File::open(&real)?;
    for part in below {
        file = match rustix::fs::openat(&file, part, flags, Mode::empty()) {
            Ok(inner) => inner.into(),
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            Err(Errno::LOOP) => bail!("a probe follows no symbolic link"),
            Err(error) => bail!(error),
        };
    }
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    Ok(Some(file))
}
