//! Gives both versions the same signatures, and turns what each signature demands beyond that into a rule.

use std::collections::HashMap;

use aura_contract::Shape;
use aura_contract::manifest::{NodeKind, Signature};
use aura_contract::selector::{NameSet, NodeId, Which};
use aura_ir::policy::{Clause, ClauseKind, Rule};
use aura_ir::{Expr, ExprKind, Policy, Span};

use super::fitting::{Blind, Refusals, constant, json, may_fit};
use super::reading::{Distortions, Input, restate};
use super::shapes::{Distortion, Path, distortions, join};
use super::{NEW, OLD};
use crate::checks::words::quoted;
use crate::model::Catalog;

pub(super) struct Common {
    /// Each keeps its nodes and clauses in their positions, so what is known of a version holds of these too.
    pub(super) policies: [Policy; 2],
    /// Why no proof can be trusted, if a rule would read another value under the joint signatures.
    pub(super) conflict: Option<String>,
    /// Whether both versions see the same strings in what an agent writes.
    pub(super) launders_alike: bool,
    /// By version, what its context's declaration demands beyond the joint one.
    pub(super) context_fits: [Expr; 2],
    /// By the version that is to be the lenient one.
    pub(super) contexts: [Option<Refusal>; 2],
    pub(super) arguments: [HashMap<String, Refusal>; 2],
    pub(super) results: [HashMap<String, Refusal>; 2],
}

/// When an input that fits the lenient version may not fit the strict one.
pub(super) struct Refusal {
    pub(super) condition: Expr,
    pub(super) blind: Vec<Blind>,
}

impl Refusal {
    /// `None` if that never happens.
    fn of(lenient: &Shape, strict: &Shape, input: ExprKind) -> Option<Self> {
        let mut refusals = Refusals::default();
        let condition = refusals.may_refuse(lenient, strict, &json(input));
        (constant(&condition) != Some(false)).then_some(Self { condition, blind: refusals.blind })
    }
}

impl Common {
    pub(super) fn of(written: &Catalog<'_>) -> Self {
        let versions = [OLD, NEW].map(|side| written.sides[side].policy);
        let changed = written.tools().filter_map(|tool| {
            let routes = [written.sides[OLD].route(tool)?, written.sides[NEW].route(tool)?];
            let [old, new] = routes.map(|(_, signature)| signature);
            let joint = || Signature {
                args: join(&old.args, &new.args),
                result: join(&old.result, &new.result),
                ..new.clone()
            };
            written
                .name(tool)
                .filter(|_| old.args != new.args || old.result != new.result)
                .map(|name| (name, routes, joint()))
        });
        let changed: Vec<_> = changed.collect();
        let context = join(&versions[OLD].context, &versions[NEW].context);

        let mut common = Self {
            policies: versions.map(Policy::clone),
            conflict: None,
            launders_alike: true,
            context_fits: versions.map(|policy| may_fit(&policy.context, &context, &json(ExprKind::Context))),
            contexts: [OLD, NEW]
                .map(|side| Refusal::of(&versions[side].context, &versions[1 - side].context, ExprKind::Context)),
            arguments: Default::default(),
            results: Default::default(),
        };
        for (side, policy) in common.policies.iter_mut().enumerate() {
            let mut distorted = Distortions::new();
            let mut note = |input, mut found: Vec<(Path, Distortion)>, is_shared: bool| {
                // The clauses of `node *` serve many tools, so one tool's default cannot be written into them.
                let defaults = found.iter_mut().filter(|(_, kind)| is_shared && matches!(kind, Distortion::Default(_)));
                defaults.for_each(|(_, kind)| *kind = Distortion::Throughout);
                if !found.is_empty() {
                    distorted.entry(input).or_default().extend(found);
                }
            };
            note(Input::Context, distortions(&policy.context, &context), false);
            for (tool, routes, joint) in &changed {
                let ((node, own), (_, other)) = (routes[side], routes[1 - side]);
                let (in_args, is_shared) =
                    (distortions(&own.args, &joint.args), policy.node(node).kind == NodeKind::Other);
                common.launders_alike &= in_args.iter().all(|(_, kind)| matches!(kind, Distortion::Default(_)));
                note(Input::Args(node), in_args, is_shared);
                note(Input::Result(node), distortions(&own.result, &joint.result), is_shared);
                common.arguments[side]
                    .extend(Refusal::of(&own.args, &other.args, ExprKind::Args).map(|it| (tool.to_string(), it)));
                common.results[side]
                    .extend(Refusal::of(&own.result, &other.result, ExprKind::Result).map(|it| (tool.to_string(), it)));
            }
            let conflict = restate(policy, &distorted).map(|(input, path)| describe(policy, input, &path));
            common.conflict = common.conflict.take().or(conflict);

            for (tool, routes, joint) in &changed {
                adopt(policy, tool, routes[side], joint);
            }
            let fits = &common.context_fits[side];
            policy.nodes.iter_mut().for_each(|node| node.clauses.extend(demand(ClauseKind::Require, fits, Which::All)));
            policy.context = context.clone();
        }
        common
    }
}

/// Gives a tool the joint signature, and rules that stand for its own.
fn adopt(policy: &mut Policy, tool: &str, (id, own): (NodeId, &Signature), joint: &Signature) {
    let node = &mut policy.nodes[id.index()];
    let applies = if node.kind == NodeKind::Other {
        policy.other_tools.insert(tool.into(), joint.clone());
        Which::Some { effects: NameSet::default(), globs: vec![tool.into()] }
    } else {
        node.signature = joint.clone();
        Which::All
    };
    // As a glob such a name would take other tools too. Without the rules, proofs only assume less.
    if applies == Which::All || !tool.contains('*') {
        let (args, result) = (json(ExprKind::Args), json(ExprKind::Result));
        node.clauses.extend(demand(ClauseKind::Require, &may_fit(&own.args, &joint.args, &args), applies.clone()));
        node.clauses.extend(demand(ClauseKind::Ensure, &may_fit(&own.result, &joint.result, &result), applies));
    }
}

fn demand(kind: fn(Rule) -> ClauseKind, condition: &Expr, applies: Which) -> Option<Clause> {
    let (kind, span) =
        (kind(Rule { name: "fits".into(), condition: condition.clone(), message: None }), Span::default());
    (constant(condition) != Some(true)).then_some(Clause { kind, applies, span, condition_span: span })
}

/// Whether the clause stands for a signature, and so was written nowhere.
pub(super) fn is_demand(clause: &Clause) -> bool {
    clause.span == Span::default()
}

fn describe(policy: &Policy, input: Input, path: &Path) -> String {
    let (root, node) = match input {
        Input::Args(node) | Input::Call(node) => ("args", Some(node)),
        Input::Result(node) => ("result", Some(node)),
        Input::Context | Input::Elsewhere => ("context", None),
    };
    let fields = path.iter().map(|name| name.as_str()).filter(|name| *name != aura_contract::value::REST);
    let place = quoted(&Vec::from_iter(std::iter::once(root).chain(fields)).join("."));
    let owner = node.map(|node| format!(" of {}", quoted(&policy.node(node).name))).unwrap_or_default();
    format!("the two versions decode {place}{owner} into different values, and a clause depends on that")
}
