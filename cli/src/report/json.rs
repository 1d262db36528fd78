//! The outcome of a check, as one JSON object.

use std::path::{Path, PathBuf};

use aura_driver::outcome::Outcome;
use aura_ir::diagnostic::{Basis, Label, Witness};
use aura_ir::{Diagnostic, Span};
use aura_verify::{Ground, PropertyReport, Story};
use serde_json::{Value, json};

use super::{severity_name, told, verdict_name};

/// The report on a file. `traces` has, by property, the file that its story went to.
pub fn report(outcome: &Outcome, traces: &[Option<PathBuf>]) -> Value {
    let diagnostics = outcome.diagnostics.iter().map(|found| diagnostic(outcome, found));
    let trace = |position| traces.get(position).and_then(Option::<PathBuf>::as_deref);
    let properties = outcome.properties.iter().enumerate().map(|(at, report)| property(outcome, report, trace(at)));
    let waivers = outcome.waivers().map(|(node, waiver)| {
        placed(
            outcome,
            waiver.span,
            json!({ "node": node.name, "check": waiver.check.name(), "reason": waiver.reason }),
        )
    });
    let grounds = outcome.grounds.iter().map(|Ground { check, basis, span, reason }| {
        placed(outcome, *span, json!({ "check": check.name(), "basis": basis.name(), "reason": reason }))
    });
    json!({
        "file": outcome.path.to_string_lossy(),
        "diagnostics": Value::from_iter(diagnostics),
        "properties": Value::from_iter(properties),
        "waivers": Value::from_iter(waivers),
        "passed": Value::from_iter(grounds),
    })
}

/// The report on a file that cannot be read.
pub fn unreadable(path: &Path, error: &anyhow::Error) -> Value {
    let (file, message) = (path.to_string_lossy(), format!("{error:#}"));
    let diagnostic =
        json!({ "code": "unreadable", "severity": "error", "message": message, "file": file, "line": 1, "column": 1 });
    json!({ "file": file, "diagnostics": [diagnostic], "properties": [], "waivers": [], "passed": [] })
}

fn diagnostic(outcome: &Outcome, diagnostic: &Diagnostic) -> Value {
    let fields = json!({
        "code": diagnostic.code,
        "severity": severity_name(diagnostic.severity),
        "message": diagnostic.message,
        "labels": labels(outcome, [&diagnostic.primary].into_iter().chain(&diagnostic.secondary)),
        "notes": diagnostic.notes,
        "help": diagnostic.help,
        "basis": diagnostic.basis.map(Basis::name),
        "witness": diagnostic.witness.as_ref().map(witness),
    });
    placed(outcome, diagnostic.primary.span, fields)
}

fn witness(witness: &Witness) -> Value {
    match witness {
        Witness::Path(steps) => json!({ "path": steps }),
        Witness::Cycle(steps) => json!({ "cycle": steps }),
        // As text, since not every number of Aura's is one of JSON's.
        Witness::State(state) => json!({ "state": state }),
    }
}

fn property(outcome: &Outcome, property: &PropertyReport, trace: Option<&Path>) -> Value {
    let fields = json!({
        "name": property.name,
        "verdict": verdict_name(property.verdict),
        "summary": property.summary,
        "advice": property.advice,
        "path": property.path,
        "story": property.story.as_ref().map(|found| story(outcome, found)),
        "trace": trace.map(Path::to_string_lossy),
    });
    placed(outcome, property.span, fields)
}

fn story(outcome: &Outcome, story: &Story) -> Value {
    let steps = told(story).map(|step| json!({ "text": step.text, "labels": labels(outcome, &step.spans) }));
    json!({ "steps": Value::from_iter(steps), "conclusion": story.conclusion })
}

fn labels<'a>(outcome: &Outcome, labels: impl IntoIterator<Item = &'a Label>) -> Value {
    let label = |Label { span, text }: &Label| {
        let end = outcome.place(Span { start: span.end, ..*span });
        placed(outcome, *span, json!({ "text": text, "end_line": end.line, "end_column": end.column }))
    };
    labels.into_iter().map(label).collect()
}

fn placed(outcome: &Outcome, span: Span, mut object: Value) -> Value {
    let place = outcome.place(span);
    object["file"] = place.file.into();
    object["line"] = place.line.into();
    object["column"] = place.column.into();
    object
}
