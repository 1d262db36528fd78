//! Counterexamples and witnesses, each as a chain of what happens.

use aura_contract::manifest::ProofVerdict;
use aura_contract::{EventKind, Text};
use aura_driver::outcome::Outcome;
use aura_ir::Diagnostic;
use aura_ir::diagnostic::Witness;
use aura_verify::PropertyReport;

use super::{Diagram, Style, TEXT_LENGTH};
use crate::terminal::shortened;

/// A longer chain loses its middle.
const MAX_LINKS: usize = 30;

/// A path or a session that shows something.
pub struct Evidence {
    title: String,
    /// What happens, in words.
    links: Vec<String>,
    /// The steps that it goes through, by name.
    pub visited: Vec<Text>,
    /// Whether those are all the calls of a session, and not a path through one graph.
    pub is_session: bool,
}

impl Evidence {
    /// Of each violated property, and of each finding that has a path.
    pub fn of_faults(outcome: &Outcome) -> Vec<Self> {
        let violated = outcome.properties.iter().filter(|property| property.verdict == ProofVerdict::Violated);
        violated.filter_map(Self::of_property).chain(outcome.diagnostics.iter().filter_map(Self::of_finding)).collect()
    }

    /// Of a property, if a path or a session shows its verdict.
    pub fn of_property(property: &PropertyReport) -> Option<Self> {
        let kind = if property.verdict == ProofVerdict::Violated { "counterexample to" } else { "witness of" };
        let title = format!("{kind} {}", property.name);
        let Some(story) = &property.story else {
            return (!property.path.is_empty()).then(|| Self::of_path(title, &property.path, &property.summary));
        };
        let told = story.steps.iter().map(|step| &step.text).filter(|text| !text.is_empty());
        let calls = story.steps.iter().filter_map(|step| match &step.step.event.as_ref()?.kind {
            EventKind::Call { tool, .. } => Some(Text::new(tool)),
            EventKind::End => Some("end".into()),
            _ => None,
        });
        let visited = std::iter::once("start".into()).chain(calls).collect();
        Some(Self { title, links: told.chain([&story.conclusion]).cloned().collect(), visited, is_session: true })
    }

    fn of_finding(finding: &Diagnostic) -> Option<Self> {
        let (Witness::Path(path) | Witness::Cycle(path)) = finding.witness.as_ref()? else { return None };
        Some(Self::of_path(format!("finding {}", finding.code), path, &finding.message))
    }

    fn of_path(title: String, path: &[Text], conclusion: &str) -> Self {
        let links = path.iter().map(Text::to_string).chain([conclusion.to_owned()]).collect();
        Self { title, links, visited: path.to_vec(), is_session: false }
    }

    /// The chain, which ends in what it shows.
    pub fn diagram(&self) -> Diagram {
        let mut links: Vec<_> = self.links.iter().map(|link| shortened(link, TEXT_LENGTH).into_owned()).collect();
        if links.len() > MAX_LINKS {
            let left_out = MAX_LINKS / 2..links.len() - MAX_LINKS / 2;
            links.splice(left_out.clone(), [format!("… {} more", left_out.len())]);
        }
        let mut diagram = Diagram::new(&self.title);
        for (at, link) in links.iter().enumerate() {
            let is_conclusion = at + 1 == links.len();
            diagram.add(std::slice::from_ref(link), if is_conclusion { Style::Marked } else { Style::Tool });
            if let Some(before) = at.checked_sub(1) {
                let edge = diagram.connect(before, at, &[]);
                (edge.is_marked, edge.is_dashed) = (true, is_conclusion);
            }
        }
        diagram
    }
}
