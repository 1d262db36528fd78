//! What a command makes of a user's files, and which files that may replace.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aura_contract::json;

use crate::files;

/// The names of what the caller has opened. Behind one may be a file that others are still writing to.
const STREAMS: [&str; 3] = ["/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// A kind of output.
#[derive(Clone, Copy)]
pub enum Product {
    /// A built policy.
    Contract,
    /// A diagram or a plot.
    Drawing,
    /// The outcome of tests, as JUnit XML.
    Report,
    /// What `aura calibrate` found.
    Calibration,
}

impl Product {
    /// Writes it. It replaces only an empty file or one of its own kind, also where `path` is a link.
    /// `-` is standard output.
    pub fn write(self, path: &Path, bytes: &[u8]) -> Result<()> {
        let write = || {
            files::check_size(bytes)?;
            if path == "-" || path == "/dev/stdout" {
                return Ok(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?);
            } else if STREAMS.iter().any(|stream| path.starts_with(stream)) {
                return Ok(File::options().append(true).open(path)?.write_all(bytes)?);
            } else if let Some(old) = fs::canonicalize(path).ok().filter(|old| old.is_file()) {
                ensure!(
                    self.may_replace(&old),
                    "that would replace `{}`, which is no {}: choose another name",
                    old.display(),
                    self.name()
                );
            }
            Ok(files::write_atomically(path, bytes)?)
        };
        write().with_context(|| format!("cannot write `{}`", path.display()))
    }

    fn may_replace(self, old: &Path) -> bool {
        let is_named = |extensions: &[&str]| extensions.iter().any(|extension| files::has_extension(old, extension));
        let starts = |openings: &[&str]| {
            files::read(old).is_ok_and(|old| openings.iter().any(|opening| old.starts_with(opening.as_bytes())))
        };
        old.metadata().is_ok_and(|old| old.len() == 0)
            || match self {
                Self::Contract => is_named(&["wasm"]) || starts(&["\0asm"]),
                Self::Drawing => {
                    is_named(&["svg", "dot", "gv", "mmd", "mermaid"]) || starts(&["<svg", "digraph", "flowchart"])
                }
                Self::Report => is_named(&["xml"]),
                Self::Calibration if old.to_string_lossy().ends_with(".calibration.json") => true,
                // Another name says little, since tool lists and rows are JSON too.
                Self::Calibration => files::read_text(old).is_ok_and(|text| {
                    let members = json::members(&text).unwrap_or_default();
                    ["format", "method"].iter().all(|field| members.iter().any(|(key, _)| key == field))
                }),
            }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Contract => "contract",
            Self::Drawing => "drawing",
            Self::Report => "report",
            Self::Calibration => "calibration",
        }
    }
}
