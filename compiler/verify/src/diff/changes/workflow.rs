//! Lists the items of a workflow, and the evidence that rules rely on.

use std::sync::Arc;

use aura_contract::calibration::Bound;
use aura_contract::probe::Probe;
use aura_ir::ExprKind;
use aura_ir::workflow::{Edge, Key, Step, Workflow};
use indexmap::IndexMap;

use super::{Lister, Stake, place_name};
use crate::checks::words::{quoted, route};
use crate::diff::signature_text::{field_text, shape_text};
use crate::net::sources;

const OWNER: Option<&str> = Some("the workflow");

impl<'a> Lister<'a, '_> {
    pub(super) fn workflow(&mut self, workflow: &'a Workflow) {
        if let Some((limit, _)) = workflow.max_steps {
            self.plain("limit".into(), OWNER, format!("at most {limit} steps"));
        }
        let mut branches = IndexMap::<_, Vec<_>>::new();
        workflow
            .edges
            .iter()
            .for_each(|edge| branches.entry((&edge.from, edge.on_failure, edge.branch)).or_default().push(edge));
        let mut choices = IndexMap::<_, usize>::new();
        branches.keys().for_each(|(from, on_failure, _)| *choices.entry((*from, *on_failure)).or_default() += 1);
        for ((from, on_failure, _), edges) in &branches {
            let is_fork = choices[&(*from, *on_failure)] > 1;
            edges.iter().for_each(|edge| self.workflow_edge(edge, is_fork));
        }
        if let aura_contract::Shape::Record(state) = &workflow.state {
            let texts: IndexMap<_, _> = state.fields.iter().map(|field| (&field.name, field_text(field))).collect();
            workflow.keys.iter().for_each(|key| self.key(key, texts.get(&key.name).map_or("", String::as_str)));
        }
        workflow.steps.iter().for_each(|step| self.step(step));
    }

    fn plain(&mut self, title: String, owner: Option<&str>, text: String) {
        self.add(Stake::Nothing, title, owner, text.clone(), text);
    }

    fn workflow_edge(&mut self, edge: &'a Edge, is_fork: bool) {
        let policy = self.version.policy;
        let mut from: Vec<_> = sources(edge).map(|source| place_name(policy, source)).collect();
        from.sort();
        let (keyword, each) = (
            if from.len() > 1 {
                "join "
            } else if is_fork {
                "fork "
            } else {
                ""
            },
            if edge.fans_out { "each " } else { "" },
        );
        let ends = [from.join(", ").into(), place_name(policy, Some(edge.to))];
        let (failure, bound) =
            (if edge.on_failure { " on failure" } else { "" }, edge.at_most.map(|it| format!(" at most {it} times")));
        let mut text = format!("{keyword}{} -> {each}{}{failure}{}", ends[0], ends[1], bound.unwrap_or_default());
        let mut meaning = text.clone();
        if let Some(guard) = &edge.guard {
            text = format!("{text} if {}", self.version.sources.one_line(guard.span));
            meaning += &self.twins.spelt(self.side, &guard.enforced);
        }
        self.add(Stake::Nothing, format!("edge {}", route(&ends)), OWNER, text, meaning);
    }

    fn key(&mut self, key: &Key, field: &str) {
        let reducer = key.reducer.iter().map(|reducer| format!(" merged by {reducer}"));
        let labels = key.labels.iter().map(|label| format!(" taints {}", self.version.policy.labels[label]));
        let text =
            format!("{}{field}{}", if key.is_input { "input " } else { "" }, String::from_iter(reducer.chain(labels)));
        self.plain(format!("key {}", quoted(&key.name)), Some("the state"), text);
    }

    fn step(&mut self, step: &Step) {
        let (owner, sources) = (quoted(&self.version.policy.node(step.node).name), self.version.sources);
        for (verb, accesses) in [("reads", &step.reads), ("writes", &step.writes)] {
            for access in accesses {
                let text = format!("{}{verb} {}", if access.is_inferred { "inferred " } else { "" }, access.name);
                self.plain(format!("clause {}", quoted(&format!("{verb} {}", access.name))), Some(&owner), text);
            }
        }
        if let Some((times, _)) = step.retries {
            self.plain("clause `retries`".into(), Some(&owner), format!("retries {times}"));
        }
        for (fact, span) in &step.attestations {
            self.add(Stake::Nothing, "attestation".into(), Some(&owner), sources.one_line(*span), format!("{fact:?}"));
        }
    }

    /// The probes that its rules call, and its calibrations.
    pub(super) fn evidence(&mut self) {
        let policy = self.version.policy;
        let mut probes = IndexMap::<_, &Arc<Probe>>::new();
        for expr in policy.nodes.iter().flat_map(|node| &node.clauses).flat_map(|clause| clause.kind.expressions()) {
            expr.walk(&mut |expr| {
                if let ExprKind::Probe(probe, _) = &expr.kind {
                    probes.insert(&probe.name, probe);
                }
            });
        }
        for (name, probe) in probes {
            let parameters: Vec<_> =
                probe.parameters.iter().map(|(name, it)| format!("{name}: {}", shape_text(it))).collect();
            let text = format!("probe {name}({}) -> {}", parameters.join(", "), shape_text(&probe.result));
            self.add(Stake::Probe, format!("probe {}", quoted(name)), None, text, format!("{probe:?}"));
        }
        for calibration in &policy.calibrations {
            let text = match calibration.bound {
                Bound::Threshold(Some(threshold)) => format!("a threshold of {threshold}"),
                Bound::HalfWidth(Some(width)) => format!("a half-width of {width}"),
                Bound::Threshold(None) => "no threshold".into(),
                Bound::HalfWidth(None) => "no half-width".into(),
            };
            self.add(
                Stake::Calibration,
                format!("calibration {}", quoted(&calibration.name)),
                None,
                text.clone(),
                text,
            );
        }
    }
}
