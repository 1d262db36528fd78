//! Paths and byte offsets, as the protocol's URIs and UTF-16 positions.

use std::path::{Component, Path, PathBuf};

use line_index::{LineIndex, WideEncoding, WideLineCol};
use lsp_types::{Position, Range, Uri};
use url::Url;

/// The file that a URI names. A buffer that was never saved gets a relative path, which no file has.
pub fn path_of(uri: &Uri) -> PathBuf {
    let file = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file");
    let path = file.and_then(|url| url.to_file_path().ok());
    path.map_or_else(|| uri.as_str().replace('/', "%2F").into(), |path| normalised(&path))
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    // The WHATWG's URLs leave these as they are, and RFC 3986 does not allow them.
    let escape = |uri: String, sign: char| uri.replace(sign, &format!("%{:02X}", u32::from(sign)));
    ['[', ']', '|', '^'].into_iter().fold(String::from(Url::from_file_path(path).ok()?), escape).parse().ok()
}

/// The file that `name` means in the folder of `file`. Links are not followed, as the compiler follows none.
pub fn beside(file: &Path, name: &str) -> PathBuf {
    normalised(&file.with_file_name("").join(name))
}

fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

/// The lines of a text whose line ends are `\n`.
pub struct Lines(LineIndex);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(LineIndex::new(text))
    }

    pub fn range(&self, start: u32, end: u32) -> Range {
        Range::new(self.position(start), self.position(end))
    }

    pub fn position(&self, offset: u32) -> Position {
        let place = self.0.try_line_col(self.0.len().min(offset.into()));
        let place = place.and_then(|place| self.0.to_wide(WideEncoding::Utf16, place));
        place.map(|place| Position::new(place.line, place.col)).unwrap_or_default()
    }

    /// A position past the end of its line, or of `text`, means that end.
    pub fn offset(&self, text: &str, position: Position) -> u32 {
        let Some(line) = self.0.line(position.line) else { return text.len() as u32 };
        let place = self.0.to_utf8(WideEncoding::Utf16, WideLineCol { line: position.line, col: position.character });
        let column = place.map_or(usize::MAX, |place| place.col as usize);
        u32::from(line.start()) + text[line].trim_end_matches('\n').floor_char_boundary(column) as u32
    }
}
