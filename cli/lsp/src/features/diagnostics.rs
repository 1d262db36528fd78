//! Errors, findings and failed proofs, by the file that they are shown in.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use aura_ir::Span;
use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString};

use super::View;
use crate::finding::{Finding, Remark};
use crate::project::Project;

/// How many of a policy's errors are shown. A client gets them all again at each edit.
const MAX_SHOWN: usize = 1_000;

/// Every open file has an entry. What several policies find in a file that they share is listed once.
pub fn by_file(view: View) -> BTreeMap<PathBuf, Vec<Diagnostic>> {
    let mut files: BTreeMap<_, _> = view.workspace.documents.keys().map(|path| (path.clone(), Vec::new())).collect();
    let mut seen = HashSet::new();
    for project in view.workspace.projects() {
        for finding in findings(view, project) {
            let span = shown_at(project, finding.message.span);
            let path = project.path(span.file);
            if seen.insert((path, span.start, span.end, finding.message.text.clone())) {
                files.entry(path.to_owned()).or_default().push(diagnostic(view, project, &finding));
            }
        }
    }
    files
}

/// The compiler's errors or, if it has none, what the prover has found so far.
pub fn findings(view: View, project: &Project) -> Vec<Finding> {
    let proved = view.proofs.of(project).into_iter().flat_map(|proof| proof.findings.iter().cloned());
    project.insight.compilation.diagnostics.iter().map(Finding::from).chain(proved).take(MAX_SHOWN).collect()
}

/// Nobody can edit a pack, so what is wrong inside one is shown at the `import` that brings it.
pub fn shown_at(project: &Project, span: Span) -> Span {
    let Some(pack) = project.pack(span.file) else { return span };
    let imports = project.insight.imports.iter().filter(|(import, _)| project.pack(import.file).is_none());
    let of_packs = imports.filter_map(|(import, name)| Some((*import, aura_compiler::insight::pack_of(name)?)));
    of_packs.min_by_key(|(_, imported)| *imported != pack).map_or_else(Span::default, |(import, _)| import)
}

pub fn diagnostic(view: View, project: &Project, finding: &Finding) -> Diagnostic {
    let span = shown_at(project, finding.message.span);
    let in_pack =
        (span != finding.message.span).then(|| Remark { span: finding.message.span, text: "in the pack".into() });
    let related = in_pack.iter().chain(&finding.related).filter_map(|remark| {
        let location = project.location(remark.span, view.workspace)?;
        Some(DiagnosticRelatedInformation { location, message: remark.text.clone() })
    });
    Diagnostic {
        range: project.range(span),
        severity: Some(if finding.is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(finding.code.clone())),
        source: Some("aura".into()),
        message: finding.message.text.clone(),
        related_information: Some(related.collect()),
        ..Diagnostic::default()
    }
}
