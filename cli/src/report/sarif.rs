//! The outcomes of checks as one SARIF 2.1.0 log, which code scanning services read.

use std::collections::BTreeSet;

use aura_contract::manifest::ProofVerdict;
use aura_driver::outcome::Outcome;
use aura_ir::{Diagnostic, Span};
use aura_verify::{PropertyReport, StoryStep};
use serde_json::{Value, json};

use super::{percent_encoded, severity_name, told, verdict_name};
use crate::explanations;

/// A log in the making.
#[derive(Default)]
pub struct Log {
    rules: BTreeSet<String>,
    results: Vec<Value>,
    failures: Vec<Value>,
}

impl Log {
    /// Adds a policy's diagnostics, its properties that are not proved, and its waivers as suppressed results.
    pub fn add(&mut self, outcome: &Outcome) {
        outcome.diagnostics.iter().for_each(|diagnostic| self.diagnostic(outcome, diagnostic));
        let unproved = outcome.properties.iter().filter(|property| property.verdict != ProofVerdict::Proved);
        unproved.for_each(|property| self.property(outcome, property));
        for (node, waiver) in outcome.waivers() {
            let (check, place) = (waiver.check.name(), location(outcome, waiver.span, &waiver.reason));
            let result = self.push(check, "note", &format!("`{check}` is waived on `{}`", node.name), place);
            result["suppressions"] = json!([{ "kind": "inSource", "justification": waiver.reason }]);
        }
    }

    /// Notes a file that could not be checked.
    pub fn add_failure(&mut self, error: &anyhow::Error) {
        self.failures.push(json!({ "level": "error", "message": message(&format!("{error:#}")) }));
    }

    /// The whole log.
    pub fn finish(self) -> Value {
        let rules = Value::from_iter(self.rules.iter().map(|id| rule(id)));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "aura", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "invocations": [{
                    "executionSuccessful": self.failures.is_empty(),
                    "toolExecutionNotifications": self.failures,
                }],
                "columnKind": "unicodeCodePoints",
                "results": self.results,
            }],
        })
    }

    fn diagnostic(&mut self, outcome: &Outcome, diagnostic: &Diagnostic) {
        let lines = [&diagnostic.message].into_iter().chain(&diagnostic.notes).chain(&diagnostic.help);
        let text = lines.map(String::as_str).collect::<Vec<_>>().join("\n");
        let place = location(outcome, diagnostic.primary.span, &diagnostic.primary.text);
        let related = diagnostic.secondary.iter().enumerate().map(|(id, label)| {
            let mut related = location(outcome, label.span, &label.text);
            related["id"] = id.into();
            related
        });
        self.push(diagnostic.code, severity_name(diagnostic.severity), &text, place)["relatedLocations"] =
            related.collect();
    }

    fn property(&mut self, outcome: &Outcome, property: &PropertyReport) {
        let verdict = verdict_name(property.verdict);
        let mut lines = vec![format!("`{}` is {verdict}: {}", property.name, property.summary)];
        lines.extend((!property.path.is_empty()).then(|| property.path.join(" -> ")));
        lines.extend(property.story.iter().map(|story| story.conclusion.clone()).chain(property.advice.clone()));
        let level = if property.verdict == ProofVerdict::Violated { "error" } else { "warning" };
        let place = location(outcome, property.span, &property.summary);
        let result = self.push(&format!("{verdict}_property"), level, &lines.join("\n"), place);
        if let Some(story) = property.story.as_ref().filter(|story| !story.steps.is_empty()) {
            let step = |step: &StoryStep| {
                let span = step.spans.first().map_or(property.span, |label| label.span);
                json!({ "location": location(outcome, span, &step.text) })
            };
            result["codeFlows"] =
                json!([{ "threadFlows": [{ "locations": Value::from_iter(told(story).map(step)) }] }]);
        }
    }

    fn push(&mut self, rule: &str, level: &str, text: &str, location: Value) -> &mut Value {
        self.rules.insert(rule.to_owned());
        self.results
            .push_mut(json!({ "ruleId": rule, "level": level, "message": message(text), "locations": [location] }))
    }
}

/// A rule's description, which is what `aura explain` says.
fn rule(id: &str) -> Value {
    let Some(explanation) = explanations::all().iter().find(|it| it.code == id) else { return json!({ "id": id }) };
    let full = format!("{} {}", explanation.summary, explanation.details.replace('\n', " "));
    json!({
        "id": id,
        "shortDescription": message(explanation.summary),
        "fullDescription": message(full.trim_end()),
        "help": message(&format!("{}\n\n`aura explain {id}` shows an example.", full.trim_end())),
    })
}

/// In SARIF's plain text, `{0}` is a placeholder and `[a](b)` is a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn location(outcome: &Outcome, span: Span, text: &str) -> Value {
    let (start, end) = (outcome.place(span), outcome.place(Span { start: span.end, ..span }));
    let path = percent_encoded(&start.file, |char| char.is_ascii_alphanumeric() || "/-._~".contains(char));
    let uri = if path.starts_with('/') { format!("file://{path}") } else { path };
    let region =
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region }, "message": message(text) })
}
