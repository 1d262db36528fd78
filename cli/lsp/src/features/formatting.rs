//! `aura fmt` on a buffer.

use anyhow::{Context, Result};
use aura_grammar::FormatError;
use lsp_types::{DocumentFormattingParams, Position, Range, TextEdit};
use similar::{DiffTag, TextDiff};

use super::View;
use crate::locations::path_of;

/// Only the lines that change are replaced, so that cursors and marks stay. A text with syntax errors gets no edits.
pub fn format(view: View, params: &DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
    let document = view.workspace.documents.get(&path_of(&params.text_document.uri)).context("the file is not open")?;
    let formatted = match aura_grammar::format(&document.text) {
        Err(FormatError::Syntax(_)) => return Ok(None),
        other => other?,
    };
    let diff =
        TextDiff::configure().timeout(std::time::Duration::from_millis(200)).diff_lines(&document.text, &formatted);
    let open_line = document.text.rsplit(['\r', '\n']).next().unwrap_or_default();
    let position = |line: usize| match line.checked_sub(1) {
        Some(last) if line == diff.old_len() && !open_line.is_empty() => {
            Position::new(last as u32, open_line.encode_utf16().count() as u32)
        }
        _ => Position::new(line as u32, 0),
    };
    let edits = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal).map(|change| {
        let range = Range::new(position(change.old_range().start), position(change.old_range().end));
        TextEdit::new(range, change.new_range().filter_map(|line| diff.new_slice(line)).collect())
    });
    Ok(Some(edits.collect()))
}
