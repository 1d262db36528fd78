//! Completion, in text that need not parse.
//!
//! A marker takes the place of the word at the cursor, and the parser cuts that text into statements. `site` reads the
//! words around the marker, `wanted` says what may stand there, `types` asks the compiler for the type before a dot,
//! and `offers` lists the candidates.

mod offers;
mod site;
mod types;
mod wanted;

use aura_grammar::statement::{Class, statements};
use aura_ir::Span;
use lsp_types::{CompletionItem, CompletionParams, CompletionTextEdit, TextEdit};

use self::offers::Offers;
use self::site::Site;
use crate::features::{Cursor, View};
use crate::project::edited;

const MARKER: &str = "__cursor__";

pub fn complete(view: View, params: &CompletionParams) -> Option<Vec<CompletionItem>> {
    let cursor @ Cursor { project, file, offset } = view.cursor(&params.text_document_position)?;
    let span = partial_word(project.text(file), file, offset);
    let partial = project.sources().text(span);
    let marked = edited(project.text(file), [(span, MARKER)]);
    let (_, statements) = statements(&marked);
    let site = Site::find(&marked, &statements, span.start)?;
    if partial.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }

    let mut offers = Offers { workspace: view.workspace, cursor, site: &site, partial, items: Vec::new() };
    wanted::at(&site).into_iter().for_each(|wanted| offers.add(wanted));
    let fitting = offers.items.into_iter().filter(|item| {
        partial.chars().next().filter(|first| "\"@".contains(*first)).is_none_or(|first| item.label.starts_with(first))
    });
    let items = fitting.enumerate().map(|(rank, item)| CompletionItem {
        text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(project.range(span), item.label.clone()))),
        sort_text: Some(format!("{rank:05}")),
        filter_text: item.label.strip_prefix('`').filter(|_| !partial.starts_with('`')).map(str::to_owned),
        ..item
    });
    Some(items.collect())
}

/// What a completion replaces: the name, effect or string that is being typed.
fn partial_word(text: &str, file: u32, offset: u32) -> Span {
    let words = statements(text).1.into_iter().flat_map(|statement| statement.words);
    let mut quoted = words.filter(|word| word.text.starts_with(['"', '`']) && word.span.start < offset);
    // A string that is not closed runs to the end of its line.
    let quoted = quoted.find_map(|word| match word.class {
        Class::Sign => (offset <= word.span.end).then_some(Span { file, start: word.span.start, end: offset }),
        _ => (offset < word.span.end).then_some(Span { file, start: word.span.start, end: word.span.end }),
    });
    quoted.unwrap_or_else(|| {
        let is_letter = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let (before, after) = text.split_at(offset as usize);
        let before = before.trim_end_matches(is_letter);
        let start = before.strip_suffix('@').unwrap_or(before).len();
        Span { file, start: start as u32, end: (text.len() - after.trim_start_matches(is_letter).len()) as u32 }
    })
}
