//! The one way from a user's file to its bytes or its text.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// Far above any policy, tool list or contract, and low enough that a device without an end is refused quickly.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// A file's bytes.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    bounded(File::open(path)?)
}

/// A file's text, without its byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut text = text(read(path)?)?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// Bytes as the very text that they spell in UTF-8, for whoever writes the file back.
pub fn text(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::new(ErrorKind::InvalidData, format!("line {line} is not UTF-8: save the file in that encoding"))
    })
}

fn bounded(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}
