//! Quick fixes: what an error's help proposes, and the repairs that the prover has checked.

use std::collections::HashMap;

use aura_grammar::statement::spell_name;
use aura_ir::{Diagnostic, Span};
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};

use super::View;
use super::diagnostics::{diagnostic, findings, shown_at};
use crate::finding::{Remark, Repair};
use crate::project::{Project, edited};
use crate::workspace::Drafts;

/// Each costs a compilation, and a selection may be the whole file.
const MAX_CORRECTIONS: usize = 10;

/// The part of a policy that fixes are wanted for.
struct Selection<'a> {
    project: &'a Project,
    span: Span,
}

impl<'a> Selection<'a> {
    fn of(view: View<'a>, params: &CodeActionParams) -> Option<Self> {
        let is_wanted = |kinds: &Vec<CodeActionKind>| kinds.iter().any(|kind| matches!(kind.as_str(), "" | "quickfix"));
        let (project, file) =
            view.file(&params.text_document).filter(|_| params.context.only.as_ref().is_none_or(is_wanted))?;
        let (start, end) = (project.offset(file, params.range.start), project.offset(file, params.range.end));
        Some(Self { project, span: Span { file, start, end } })
    }

    fn meets(&self, span: Span) -> bool {
        let span = shown_at(self.project, span);
        span.file == self.span.file && span.start <= self.span.end && self.span.start <= span.end
    }
}

/// Whether a repair is still being sought for a finding in the range.
pub fn awaits_repair(view: View, params: &CodeActionParams) -> bool {
    Selection::of(view, params).is_some_and(|selection| {
        view.proofs
            .of(selection.project)
            .is_some_and(|proof| proof.unrepaired.iter().any(|span| selection.meets(*span)))
    })
}

pub fn quick_fixes(view: View, params: &CodeActionParams) -> Option<Vec<CodeAction>> {
    let selection = Selection::of(view, params)?;
    let project = selection.project;
    let errors = project.insight.compilation.diagnostics.iter();
    let errors =
        errors.filter(|error| project.pack(error.primary.span.file).is_none() && selection.meets(error.primary.span));
    let proposals = errors.flat_map(|error| proposals(project, error).into_iter().map(move |repair| (error, repair)));
    let corrections = proposals.take(MAX_CORRECTIONS).filter(|(error, repair)| corrects(view, project, error, repair));
    let corrections: Vec<_> = corrections.map(|(_, repair)| repair).collect();
    let repairs = view.proofs.of(project).into_iter().flat_map(|proof| &proof.repairs);
    let repairs = corrections.iter().chain(repairs.filter(|repair| selection.meets(repair.title.span)));

    let findings = findings(view, project);
    let actions = repairs.filter_map(|Repair { title, edits }| {
        let path = project.path(edits.first()?.span.file);
        let is_crlf = view.workspace.documents.get(path).is_some_and(|document| document.text.contains("\r\n"));
        let edits = edits.iter().map(|Remark { span, text }| {
            TextEdit::new(project.range(*span), if is_crlf { text.replace('\n', "\r\n") } else { text.clone() })
        });
        let fixed = findings.iter().filter(|finding| finding.message.span == title.span);
        Some(CodeAction {
            title: title.text.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(fixed.map(|finding| diagnostic(view, project, finding)).collect()),
            edit: Some(WorkspaceEdit::new(HashMap::from([(view.workspace.uri(path)?, edits.collect())]))),
            ..CodeAction::default()
        })
    });
    Some(actions.collect())
}

fn proposals(project: &Project, error: &Diagnostic) -> Vec<Repair> {
    let (span, help) = (error.primary.span, error.help.as_deref().unwrap_or_default());
    let written = project.sources().text(span);
    let quoted = |before: &str| help.strip_prefix(before)?.split('`').next();
    let repair = |title: String, at, text| Repair {
        title: Remark { span, text: title },
        edits: vec![Remark { span: at, text }],
    };

    let replacement = match error.code {
        "semicolon" => return vec![repair("Remove the semicolon".into(), span, String::new())],
        "unusual_space" => return vec![repair("Use an ordinary space".into(), span, " ".into())],
        "foreign_comment" if written.starts_with('#') => {
            return vec![repair("Write `//`".into(), Span { end: span.start + 1, ..span }, "//".into())];
        }
        "foreign_operator" if written != "=>" => quoted("write `").map(|operator| spaced(project, span, operator)),
        "unknown_unit" => quoted("write `").map(str::to_owned),
        "wrong_quotes" => {
            let inside = written.trim_start_matches('r').trim_matches(['\'', '"', '‘', '’', '“', '”', '„']);
            Some(format!("{}\"{inside}\"", if written.starts_with('r') { "r" } else { "" }))
        }
        "reserved_word" if help.contains("backtick") => Some(spell_name(written)),
        _ => quoted("did you mean `").map(|meant| respelt(error.code, written, meant)),
    };
    let replacement = replacement.map(|text| repair(format!("Write `{}`", text.trim()), span, text));

    let keyword = error.code.strip_prefix("unknown_").filter(|kind| ["label", "origin", "effect"].contains(kind));
    let declaration = keyword.zip(enclosing_line(project, span)).map(|(keyword, start)| {
        let line = format!("{keyword} {}", written.trim_start_matches('@'));
        repair(format!("Declare `{line}`"), Span { start, end: start, ..span }, format!("{line}\n\n"))
    });
    replacement.into_iter().chain(declaration).collect()
}

/// `meant`, in the form of what it replaces: a string, an effect, a keyword or a name.
fn respelt(code: &str, written: &str, meant: &str) -> String {
    match meant.split_once('.') {
        _ if code == "unknown_pack" => format!("\"std:{meant}\""),
        _ if written.ends_with('"') => aura_contract::json::quote(meant),
        _ if written.starts_with('@') => format!("@{}", spell_name(meant)),
        _ if code == "misspelt_keyword" || ["true", "false", "null"].contains(&meant) => meant.to_owned(),
        Some(("args" | "context", _)) if code == "unknown_name" => meant.to_owned(),
        _ if aura_grammar::statement::is_identifier(meant) && !written.starts_with('`') => meant.to_owned(),
        _ => spell_name(meant),
    }
}

/// A word in place of a sign needs space around it.
fn spaced(project: &Project, span: Span, operator: &str) -> String {
    let (text, is_word) = (project.text(span.file), operator.starts_with(char::is_alphabetic));
    let pad = |is_spaced: bool| if is_word && !is_spaced { " " } else { "" };
    let before = pad(text[..span.start as usize].ends_with([' ', '\n', '\t', '(', '[']));
    format!("{before}{operator}{}", pad(text[span.end as usize..].starts_with(char::is_whitespace)))
}

/// Where the declaration that holds `span` begins, with the comments straight above it.
fn enclosing_line(project: &Project, span: Span) -> Option<u32> {
    let (_, tree) = project.insight.trees.iter().find(|(file, _)| *file == span.file)?;
    let declaration = tree.declarations.iter().rfind(|declaration| declaration.span.start <= span.start)?;
    let above = &project.text(span.file)[..declaration.span.start as usize];
    let comments = above.split_inclusive('\n').rev().take_while(|line| line.trim_start().starts_with("//"));
    Some(declaration.span.start - comments.map(str::len).sum::<usize>() as u32)
}

/// A proposal is offered only if the compiler agrees that the error is then gone.
fn corrects(view: View, project: &Project, error: &Diagnostic, repair: &Repair) -> bool {
    let file = error.primary.span.file;
    let text = edited(project.text(file), repair.edits.iter().map(|edit| (edit.span, edit.text.as_str())));
    let after = view.workspace.inspect(&project.root, &Drafts::from([(project.path(file).to_owned(), text)]));
    let count = |errors: &[Diagnostic]| errors.iter().filter(|other| other.code == error.code).count();
    count(&after.compilation.diagnostics) < count(&project.insight.compilation.diagnostics)
}
