//! Lists what was edited, for a reviewer.

mod workflow;

use aura_contract::manifest::Signature;
use aura_contract::rewrite::Rewrite;
use aura_contract::selector::{NodeId, Which};
use aura_contract::shape::Extra;
use aura_contract::{Shape, Text};
use aura_ir::policy::{Clause, ClauseKind, Edge};
use aura_ir::property::{Claim, Formula, Property};
use aura_ir::{Node, Policy};
use indexmap::{IndexMap, IndexSet};

use super::signature_text::{field_text, shape_text};
use super::twins::Twins;
use super::{NEW, OLD, Version};
use crate::checks::words::{flow_name, listed, quoted, route};
use crate::model::unwrapped;

/// One edit. A clause of an `each` is one edit, however many nodes it is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What happened.
    pub kind: ChangeKind,
    /// What it happened to, such as ``rule `budget` of `refund` ``.
    pub subject: String,
    /// Its text in the old version, on one line.
    pub old: Option<String>,
    /// Its text in the new version. It can be the old text, where a constant, function, `let` or selector changed.
    pub new: Option<String>,
    /// Why a person has to look at it even if the new version permits no more.
    pub objection: Option<&'static str>,
}

/// The kinds of [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    /// Only the new version has it.
    Added,
    /// Only the old version has it.
    Removed,
    /// It is defined differently.
    Changed,
    /// It is written differently, and defined alike.
    Reworded,
    /// Other edits add up to something that a workflow's steps cannot live with.
    Breaking,
}

impl ChangeKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Reworded => "reworded",
            Self::Breaking => "breaking",
        }
    }
}

/// What an edit can weaken without widening anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stake {
    Nothing,
    History,
    Property,
    Waiver,
    Rewrite,
    Probe,
    Calibration,
}

/// What pairs an item of one version with one of the other.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    title: String,
    owner: Option<String>,
    stake: Stake,
}

struct Item {
    text: String,
    /// Equal for items that are defined alike, as far as the tools go that both versions take.
    meaning: String,
    /// As `meaning`, for all tools. Only a property has it.
    full_meaning: String,
}

pub(super) fn between<'a>(versions: [Version<'a>; 2], twins: &Twins<'a>) -> Vec<Change> {
    let mut items = IndexMap::<Key, [Vec<Item>; 2]>::new();
    for side in [NEW, OLD] {
        Lister { side, version: versions[side], twins, items: &mut items }.policy();
    }

    let mut edits = IndexMap::<_, IndexSet<String>>::new();
    for (Key { title, owner, stake }, [mut old, mut new]) in items {
        old.retain(|old| {
            let kept = new.iter().position(|new| new.meaning == old.meaning && new.text == old.text);
            kept.map(|at| new.remove(at)).is_none()
        });
        for at in 0..old.len().max(new.len()) {
            let kind = match (old.get(at), new.get(at)) {
                (Some(old), Some(new)) if old.meaning == new.meaning && old.full_meaning == new.full_meaning => {
                    ChangeKind::Reworded
                }
                (Some(_), Some(_)) => ChangeKind::Changed,
                (Some(_), None) => ChangeKind::Removed,
                (None, _) => ChangeKind::Added,
            };
            let texts = [&old, &new].map(|items| items.get(at).map(|item| item.text.clone()));
            edits.entry((kind, title.clone(), stake, texts)).or_default().extend(owner.clone());
        }
    }

    let change = |((kind, title, stake, [old, new]), owners): ((_, String, _, [_; 2]), IndexSet<String>)| {
        let objection = match (stake, kind) {
            (Stake::History, _) => Some("a new name starts with no history, so budgets refill and labels are lost"),
            (Stake::Property, ChangeKind::Removed | ChangeKind::Changed) => {
                Some("the old guarantee is no longer proved")
            }
            (Stake::Waiver, ChangeKind::Added) => Some("a finding is no longer reported"),
            (_, ChangeKind::Reworded) => None,
            (Stake::Rewrite, _) => Some("the model sees something else of a result, which no verdict shows"),
            (Stake::Probe, _) => Some("what a probe answers is up to its binding, which is not compared"),
            (Stake::Calibration, _) => Some("a calibration's guarantee rests on its data, which is not compared"),
            _ => None,
        };
        let subject = if owners.is_empty() { title } else { format!("{title} of {}", listed(owners)) };
        Change { kind, subject, old, new, objection }
    };
    edits.into_iter().map(change).collect()
}

/// Lists the items of one version.
struct Lister<'a, 'b> {
    side: usize,
    version: Version<'a>,
    twins: &'b Twins<'a>,
    items: &'b mut IndexMap<Key, [Vec<Item>; 2]>,
}

impl<'a> Lister<'a, '_> {
    fn add(&mut self, stake: Stake, title: String, owner: Option<&str>, text: String, meaning: String) {
        let key = Key { title, owner: owner.map(Into::into), stake };
        self.items.entry(key).or_default()[self.side].push(Item { text, meaning, full_meaning: String::new() });
    }

    fn policy(&mut self) {
        let policy = self.version.policy;
        self.add(
            Stake::History,
            "the policy's name".into(),
            None,
            format!("policy {}", policy.name),
            policy.name.to_string(),
        );
        self.fields("field", "the context", &policy.context);
        policy.nodes().for_each(|(id, node)| self.node(id, node));
        policy.other_tools.iter().for_each(|(tool, signature)| self.signature(&quoted(tool), signature));
        for flow in &policy.flows {
            flow.edges.iter().for_each(|edge| self.edge(&flow_name(flow), edge));
        }
        policy.workflow.iter().for_each(|workflow| self.workflow(workflow));
        self.evidence();
        policy.properties.iter().for_each(|property| self.property(property));
    }

    fn node(&mut self, id: NodeId, node: &'a Node) {
        let (policy, name) = (self.version.policy, quoted(&node.name));
        if id != NodeId::END {
            let mut effects: Vec<_> =
                node.effects.iter().map(|effect| format!("@{} ", policy.effects[effect])).collect();
            effects.sort();
            let heading = format!("{}node {}", effects.concat(), node.name);
            self.add(Stake::Nothing, format!("node {name}"), None, heading.clone(), heading);
            self.signature(&name, &node.signature);
        }
        node.clauses.iter().for_each(|clause| self.clause(&name, clause));
        for waiver in &node.waivers {
            let (title, text) =
                (format!("waiver `{}`", waiver.check.name()), self.version.sources.one_line(waiver.span));
            self.add(Stake::Waiver, title, Some(&name), text, String::new());
        }
    }

    fn signature(&mut self, owner: &str, signature: &Signature) {
        self.fields("argument", owner, &signature.args);
        if signature.result != Shape::Json {
            let (text, meaning) = (shape_text(&signature.result), format!("{:?}", signature.result));
            self.add(Stake::Nothing, "result type".into(), Some(owner), text, meaning);
        }
    }

    fn fields(&mut self, noun: &str, owner: &str, shape: &Shape) {
        let Shape::Record(record) = unwrapped(shape) else { return };
        for field in &record.fields {
            self.add(
                Stake::Nothing,
                format!("{noun} {}", quoted(&field.name)),
                Some(owner),
                field_text(field),
                format!("{field:?}"),
            );
        }
        if record.extra == Extra::Keep {
            self.add(Stake::Nothing, format!("undeclared {noun}s"), Some(owner), "..".into(), String::new());
        }
        for condition in &record.conditions {
            self.add(
                Stake::Nothing,
                "schema condition".into(),
                Some(owner),
                shape_text(condition),
                format!("{condition:?}"),
            );
        }
    }

    fn clause(&mut self, owner: &str, clause: &'a Clause) {
        let policy = self.version.policy;
        let about = |keyword: &str, name: &Text| format!("clause {}", quoted(&format!("{keyword}{name}")));
        let title = match &clause.kind {
            ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => {
                format!("rule {}", quoted(&rule.name))
            }
            ClauseKind::Rewrite { rewrite: Rewrite::Drop(path), .. } => about("drops result.", &path.join(".").into()),
            ClauseKind::Rewrite { rewrite: Rewrite::MaskSecrets, .. } => "clause `masks secrets`".into(),
            ClauseKind::Once { .. } => "clause `once per`".into(),
            ClauseKind::Is { effect, .. } => about("is @", &policy.effects[*effect]),
            ClauseKind::Taints { label, .. } => about("taints ", &policy.labels[*label]),
            ClauseKind::Clears { label, .. } => about("clears ", &policy.labels[*label]),
            ClauseKind::Vouches { origin, .. } => about("vouches … as ", &policy.origins[*origin]),
        };
        let meaning = self.twins.body(self.side, clause).text + &policy.canonical_which(&clause.applies);
        let stake = if matches!(clause.kind, ClauseKind::Rewrite { .. }) { Stake::Rewrite } else { Stake::Nothing };
        self.add(stake, title, Some(owner), self.version.sources.one_line(clause.span), meaning);
    }

    fn edge(&mut self, flow: &str, edge: &'a Edge) {
        let ends = [edge.from, Some(edge.to)].map(|node| place_name(self.version.policy, node));
        let options = [
            edge.on_failure.then(|| " on failure".into()),
            edge.at_most.map(|bound| format!(" at most {bound} times")),
        ];
        let plain: String = std::iter::once(ends.join(" -> ")).chain(options.into_iter().flatten()).collect();
        let (text, meaning) = match &edge.guard {
            Some((guard, span)) => (
                format!("{plain} if {}", self.version.sources.one_line(*span)),
                plain + &self.twins.spelt(self.side, guard),
            ),
            None => (plain.clone(), plain),
        };
        self.add(Stake::Nothing, format!("edge {}", route(&ends)), Some(flow), text, meaning);
    }

    fn property(&mut self, property: &'a Property) {
        let policy = self.version.policy;
        let [meaning, full_meaning] = [false, true].map(|in_full| {
            let spelt = |expr| if in_full { policy.canonical(expr, &[]) } else { self.twins.spelt(self.side, expr) };
            let calls = |node: NodeId, which: &Which, condition: String| {
                let is_listed = in_full || self.twins.tools(self.side, node).next().is_some();
                is_listed.then(|| format!("{:?}{}{condition}", policy.node(node).name, policy.canonical_which(which)))
            };
            let (form, mut parts): (_, Vec<_>) = match &property.claim {
                Claim::At(all) => {
                    ("at", all.iter().filter_map(|(node, which, expr)| calls(*node, which, spelt(expr))).collect())
                }
                Claim::Reachable(all) => {
                    ("reachable", all.iter().filter_map(|(node, which)| calls(*node, which, String::new())).collect())
                }
                Claim::Always(condition) => ("always", vec![spelt(condition)]),
                Claim::Terminates => ("terminates", Vec::new()),
                Claim::Ctl(flow, formula) => (
                    "ctl",
                    vec![
                        policy.flows.get(*flow).map_or("the workflow".into(), flow_name)
                            + &formula_text(policy, formula),
                    ],
                ),
            };
            parts.sort();
            format!("{form}{parts:?}")
        });
        let key = Key { title: format!("property {}", quoted(&property.name)), owner: None, stake: Stake::Property };
        let text = self.version.sources.one_line(property.span);
        self.items.entry(key).or_default()[self.side].push(Item { text, meaning, full_meaning });
    }
}

fn place_name(policy: &Policy, node: Option<NodeId>) -> Text {
    node.map_or("start".into(), |node| policy.node(node).name.clone())
}

fn formula_text(policy: &Policy, formula: &Formula) -> String {
    let (operator, operands): (_, Vec<&Formula>) = match formula {
        Formula::At(node) => return format!("{:?}", place_name(policy, *node)),
        Formula::Not(inner) => ("not".into(), vec![inner]),
        Formula::And(parts) => ("and".into(), parts.iter().collect()),
        Formula::Or(parts) => ("or".into(), parts.iter().collect()),
        Formula::Next(paths, inner) => (format!("{paths:?} X"), vec![inner]),
        Formula::Finally(paths, inner) => (format!("{paths:?} F"), vec![inner]),
        Formula::Globally(paths, inner) => (format!("{paths:?} G"), vec![inner]),
        Formula::Until(paths, meanwhile, goal) => (format!("{paths:?} U"), vec![meanwhile, goal]),
    };
    format!("({operator} {})", String::from_iter(operands.into_iter().map(|operand| formula_text(policy, operand))))
}
