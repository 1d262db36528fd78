//! Reading inputs and writing outputs.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use aura_contract::input::MAX_FILE_BYTES;
pub use aura_contract::input::{read, read_text, text};

/// The folder of a root file, against which its imports resolve.
pub struct Folder<'a>(pub &'a Path);

impl aura_compiler::Files for Folder<'_> {
    fn read(&self, name: &str) -> io::Result<String> {
        let path = self.0.join(name);
        if is_special(&path) { Err(io::Error::other("it is a pipe or a device")) } else { read_text(&path) }
    }
}

/// Whether a file's name ends in this extension, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The files and folders in a folder, sorted. The empty path is the working folder.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(Path::new(".").join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        paths.extend((entry.file_type()?.is_file() || !is_special(&path)).then_some(path));
    }
    paths.sort();
    Ok(paths)
}

/// Reading such a file could wait for ever, so that is done only where the user names it.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Writes a new file in one step. It is an error if the name is taken, even by a link that leads nowhere.
pub fn create_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged(&std::path::absolute(path)?, bytes)?.persist_noclobber(path)?;
    Ok(())
}

/// Refuses what could not be read back.
pub(crate) fn check_size(bytes: &[u8]) -> anyhow::Result<()> {
    anyhow::ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "Aura reads no file of over {} MB", MAX_FILE_BYTES >> 20);
    Ok(())
}

/// Replaces a file in one step, so that no reader ever sees a part of it. A read-only file is an error.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A link is followed and a device is written to: neither is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    match fs::metadata(&path) {
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        Ok(old) if old.permissions().readonly() => Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only")),
        Err(_) if path.is_symlink() => Err(io::Error::other("it is a link that leads nowhere")),
        _ => staged(&path, bytes)?.persist(&path).map(drop).map_err(Into::into),
    }
}

/// A file with these bytes, under a passing name beside `path`, and with the owner and permissions that `path` has.
fn staged(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    if let Ok(replaced) = fs::metadata(path) {
        // Only root can give a file away, but any member of its group can keep that.
        _ = fchown(&file, None, Some(replaced.gid()));
        _ = fchown(&file, Some(replaced.uid()), None);
        file.as_file().set_permissions(replaced.permissions())?;
    }
    file.as_file().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
