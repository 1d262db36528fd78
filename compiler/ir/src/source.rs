//! Source files, and places in them.

use aura_contract::Text;
use aura_contract::manifest::{Position, Sources};

/// A range of bytes in one of the [`SourceFiles`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file's position.
    pub file: u32,
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

/// One policy file or tool list.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Its name, relative to the root file's folder.
    pub name: Text,
    /// Its text, without a BOM and with `\n` for every line end, so that a checkout's line ends change no contract.
    pub text: String,
    line_starts: Vec<usize>,
    /// How many characters start before each block of the text, so that a column is quick to find on a long line.
    block_starts: Vec<usize>,
}

const BLOCK_BYTES: usize = 512;

impl SourceFile {
    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK_BYTES;
        self.block_starts[block] + characters(&self.text.as_bytes()[block * BLOCK_BYTES..offset])
    }
}

/// How many characters start in these bytes.
fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| !(0x80..0xc0).contains(*byte)).count()
}

/// The files of one policy. The root file is first.
#[derive(Clone, Debug, Default)]
pub struct SourceFiles {
    files: Vec<SourceFile>,
}

impl SourceFiles {
    /// Adds a file as it was saved, and gives its position.
    pub fn add(&mut self, name: &str, saved: &str) -> u32 {
        let text = saved.strip_prefix('\u{feff}').unwrap_or(saved).replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut block_starts = vec![0];
        for (block, bytes) in text.as_bytes().chunks(BLOCK_BYTES).enumerate() {
            block_starts.push(block_starts[block] + characters(bytes));
        }
        self.files.push(SourceFile { name: name.into(), text, line_starts, block_starts });
        self.files.len() as u32 - 1
    }

    /// The file at that position.
    pub fn get(&self, file: u32) -> Option<&SourceFile> {
        self.files.get(file as usize)
    }

    /// Every file, in order.
    pub fn iter(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter()
    }

    /// The text of a span.
    pub fn text(&self, span: Span) -> &str {
        self.get(span.file).and_then(|file| file.text.get(span.start as usize..span.end as usize)).unwrap_or_default()
    }

    /// The text of a span on one line, without its comments.
    pub fn one_line(&self, span: Span) -> String {
        let lines = self.text(span).lines().map(|line| without_comment(line).trim());
        let mut joined = String::new();
        for line in lines.filter(|line| !line.is_empty()) {
            // A bracket that was broken over lines reads as it would on one.
            if line.starts_with([')', ']', '}']) && joined.ends_with(',') {
                joined.pop();
            }
            if !(joined.is_empty() || joined.ends_with(['(', '[']) || line.starts_with([')', ']'])) {
                joined.push(' ');
            }
            joined += line;
        }
        joined
    }

    /// Where a span starts.
    pub fn position(&self, span: Span) -> Position {
        let Some(file) = self.get(span.file) else { return Position { file: Text::default(), line: 1, column: 1 } };
        let start = file.text.len().min(span.start as usize);
        let line = file.line_starts.partition_point(|&line_start| line_start <= start);
        let before = file.characters_before(start) - file.characters_before(file.line_starts[line - 1]);
        Position { file: file.name.clone(), line: line as u32, column: before as u32 + 1 }
    }

    /// The files, as a contract stores them.
    pub fn to_sources(&self) -> Sources {
        Sources { files: self.iter().map(|file| (file.name.clone(), file.text.clone())).collect() }
    }
}

fn without_comment(line: &str) -> &str {
    let (mut quote, mut raw, mut previous) = (None, false, ' ');
    let mut chars = line.char_indices();
    while let Some((at, char)) = chars.next() {
        match (quote, char) {
            (None, '/') if previous == '/' => return &line[..at - 1],
            (None, '"' | '`') => (quote, raw) = (Some(char), char == '`' || previous == 'r'),
            (Some(_), '\\') if !raw => _ = chars.next(),
            (Some(open), _) if open == char => quote = None,
            _ => {}
        }
        previous = char;
    }
    line
}
