//! Reading inputs and writing outputs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Far above any policy, tool list or contract, and low enough that a device without an end is refused quickly.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The folder of a root file, against which its imports resolve.
pub struct Folder<'a>(pub &'a Path);

impl aura_compiler::Files for Folder<'_> {
    fn read(&self, name: &str) -> io::Result<String> {
        text(read(&self.0.join(name))?)
    }
}

/// A file's bytes.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// A file's bytes as text.
pub fn text(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8: save the file in that encoding"))
    })
}

/// Whether a file's name ends in this extension, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// What a folder holds, sorted. The empty path is the working folder.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(Path::new(".").join(folder))?.map(|entry| Ok(folder.join(entry?.file_name())));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Writes a new file in one step. It is an error if the name is taken, even by a link that leads nowhere.
pub fn create_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged(&std::path::absolute(path)?, bytes)?.persist_noclobber(path)?;
    Ok(())
}

/// Replaces a file in one step, so that no reader ever sees a part of it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A link is followed and a device is written to: neither is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if fs::metadata(&path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    staged(&path, bytes)?.persist(&path)?;
    Ok(())
}

/// A file with these bytes, under a passing name beside `path`, and with the permissions that `path` has.
fn staged(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    if let Ok(replaced) = fs::metadata(path) {
        file.as_file().set_permissions(replaced.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
