//! The verdict on each property, as a hint after its name.

use aura_contract::manifest::ProofVerdict;
use aura_ir::Span;
use lsp_types::{InlayHint, InlayHintLabel, InlayHintParams, InlayHintTooltip};

use super::View;
use crate::finding::Verdict;
use crate::index::Kind;
use crate::project::Project;

pub fn hints(view: View, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let (project, file) = view.file(&params.text_document)?;
    let is_proving = view.proofs.of(project)?.verdicts.is_none();
    let properties =
        project.index.definitions().filter(|(name, _)| name.span.file == file && name.symbol.kind == Kind::Property);
    let hints = properties.filter_map(|(name, definition)| {
        let position = project.range(name.span).end;
        let verdict = of_property(view, project, definition.whole);
        let label = match verdict.map(|verdict| verdict.verdict) {
            Some(ProofVerdict::Proved) => "✓ proved",
            Some(ProofVerdict::Violated) => "✗ violated",
            Some(ProofVerdict::Unknown) => "? unknown",
            None if is_proving => "proving…",
            None => return None,
        };
        (params.range.start..=params.range.end).contains(&position).then(|| InlayHint {
            position,
            label: InlayHintLabel::String(label.into()),
            tooltip: verdict.map(|verdict| InlayHintTooltip::String(verdict.grounds.text.clone())),
            padding_left: Some(true),
            padding_right: None,
            kind: None,
            text_edits: None,
            data: None,
        })
    });
    Some(hints.collect())
}

/// The verdict on the `prove` that has this span, once it is in.
pub fn of_property<'a>(view: View<'a>, project: &Project, span: Span) -> Option<&'a Verdict> {
    view.proofs.of(project)?.verdicts.as_ref()?.iter().find(|verdict| verdict.grounds.span == span)
}
