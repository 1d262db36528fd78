//! Results and messages that have reached the model, but not the store.
//!
//! Each is noted in a file before anything can fail, and the file goes once the agent has its answer. Its process holds
//! a lock on it, so a file without one was left by a failure, and the session's next event catches up on it first.

use std::fs::{self, File, TryLockError};
use std::io::{BufReader, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use aura_engine::{Store, UnseenCall};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::agent::{Agent, Moment};
use super::input::Input;
use super::turn;
use crate::text::quoted_path;

/// What is needed of an event to catch up on it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unrecorded {
    /// A part that could not be read is empty.
    Result {
        id: Option<String>,
        call: UnseenCall<'static>,
    },
    Message(String),
    /// The session starts with a conversation that is already under way.
    Resumption,
}

impl Unrecorded {
    pub fn of(moment: Moment, input: &Input) -> Option<Self> {
        match moment {
            Moment::Result | Moment::Failure => Some(Self::Result {
                id: input.call_id().unwrap_or_default(),
                call: UnseenCall {
                    tool: input.tool().unwrap_or_default().into(),
                    args: input.arguments().unwrap_or_default().into(),
                    cwd: input.cwd().unwrap_or_default().map(Into::into),
                },
            }),
            Moment::Prompt if input.check().is_ok() => turn::typed(input).ok()?.map(Self::Message),
            Moment::Start => {
                matches!(&*input.string(&["source"]).ok()??, "resume" | "fork" | "compact").then_some(Self::Resumption)
            }
            _ => None,
        }
    }
}

/// The notes of one session under one contract.
pub struct Backlog {
    folder: Option<PathBuf>,
    prefix: String,
}

/// A note whose process is still at work.
pub struct Note {
    path: PathBuf,
    _lock: File,
}

impl Note {
    /// One that stays only makes the event count again, as an error if it is a result.
    pub fn discard(&self) {
        _ = fs::remove_file(&self.path);
    }
}

impl Backlog {
    pub fn of(agent: Agent, contract: &Path, session: &str) -> Self {
        let contract = std::path::absolute(contract).unwrap_or_else(|_| contract.into());
        let owner = [agent.name().as_bytes(), contract.as_os_str().as_encoded_bytes(), session.as_bytes()].join(&0);
        let folder = Store::default_path().ok().map(|store| store.with_file_name("unrecorded"));
        Self { folder, prefix: blake3::hash(&owner).to_string() }
    }

    pub fn keep(&self, event: &Unrecorded) -> Result<Note> {
        let folder = self.folder.as_ref().context("there is no home folder")?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.as_file().lock()?;
        let written = file.write_all(&serde_json::to_vec(event)?);
        // A full disk mostly still takes an empty file, and a torn note brings every label.
        if let Unrecorded::Message(_) = event {
            written?;
        }
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
        let path = folder.join(format!("{}-{now:024}-{}", self.prefix, std::process::id()));
        Ok(Note { _lock: file.persist(&path)?, path })
    }

    /// Says whether a resumption is noted, for a session that the store has never seen. Once it is opened, nothing
    /// would show that it was new, so each such note is emptied first: a torn one brings every label.
    pub fn confirm_resumptions(&self) -> Result<bool> {
        let mut is_resumed = false;
        for path in self.paths()? {
            let file = match File::options().read(true).write(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file?,
            };
            // A torn one counts even under its lock, since another process may have emptied it just now.
            if let Ok(Unrecorded::Resumption) | Err(_) = serde_json::from_reader(BufReader::new(&file)) {
                file.set_len(0)?;
                is_resumed = true;
            }
        }
        Ok(is_resumed)
    }

    /// Gives `record` each event that was left behind, oldest first.
    pub fn work_off(&self, record: impl Fn(&Unrecorded) -> Result<()>) -> Result<()> {
        for path in self.paths()? {
            let file = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file?,
            };
            // The lock is shared, so that no process passes a note by while another is still recording it.
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => continue,
                locked => locked?,
            }
            if path.try_exists()? {
                // A torn note stands for a result of which nothing is known.
                let unknown = Unrecorded::Result { id: None, call: UnseenCall::default() };
                record(&serde_json::from_reader(BufReader::new(&file)).unwrap_or(unknown))?;
                remove(&path)?;
            }
        }
        Ok(())
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        let Some(folder) = &self.folder else { return Ok(Vec::new()) };
        let entries = match fs::read_dir(folder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            entries => entries.with_context(|| format!("cannot read {}", quoted_path(folder)))?,
        };
        let mut paths = Vec::new();
        for entry in entries {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(self.prefix.as_bytes()) {
                paths.push(entry.path());
            }
        }
        paths.sort();
        Ok(paths)
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", quoted_path(path))),
    }
}
