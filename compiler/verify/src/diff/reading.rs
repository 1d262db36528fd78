//! Restates a version's expressions for the joint signatures.
//!
//! It follows each value from its input to where it is used. A default that the joint shape lacks is written into the
//! expression. Any other distortion is harmless unless an expression meets it, and then the two versions cannot be said
//! to read the same call.

use std::collections::HashMap;

use aura_contract::Builtin;
use aura_contract::monitor::Events;
use aura_contract::selector::NodeId;
use aura_ir::expr::{HistoryLoop, Step, Variable};
use aura_ir::policy::ClauseKind;
use aura_ir::{Expr, ExprKind, Policy, Type};
use indexmap::IndexMap;

use super::shapes::{Distortion, Path};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Args(NodeId),
    Result(NodeId),
    Context,
    /// An entry of the history.
    Call(NodeId),
    /// Anywhere that no distortion reaches.
    Elsewhere,
}

pub(super) type Distortions = IndexMap<Input, Vec<(Path, Distortion)>>;

/// All that a value, or its elements, may be.
type Origins = Vec<(Input, Path)>;

/// Rewrites the policy. It gives the first place whose distortion an expression meets, if there is one.
pub(super) fn restate(policy: &mut Policy, distortions: &Distortions) -> Option<(Input, Path)> {
    if distortions.is_empty() {
        return None;
    }
    let mut reader = Reader { distortions, node: NodeId::END, variables: HashMap::new(), conflict: None };
    for (id, node) in (0..).map(NodeId).zip(&mut policy.nodes) {
        reader.node = id;
        for clause in &mut node.clauses {
            let expressions = match &mut clause.kind {
                ClauseKind::Is { condition: expr, .. }
                | ClauseKind::Taints { condition: expr, .. }
                | ClauseKind::Rewrite { condition: expr, .. }
                | ClauseKind::Clears { condition: expr, .. }
                | ClauseKind::Once { value: expr, .. } => vec![expr],
                ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => {
                    vec![&mut rule.condition]
                }
                ClauseKind::Vouches { value, condition, .. } => vec![value, condition],
            };
            expressions.into_iter().for_each(|expr| *expr = reader.used(expr));
        }
    }
    for edge in policy.flows.iter_mut().flat_map(|flow| &mut flow.edges) {
        reader.node = edge.to;
        edge.guard.iter_mut().for_each(|(guard, _)| *guard = reader.used(guard));
    }
    for edge in policy.workflow.iter_mut().flat_map(|workflow| &mut workflow.edges) {
        reader.node = edge.to;
        edge.guard.iter_mut().for_each(|guard| guard.enforced = reader.used(&guard.enforced));
    }
    reader.conflict
}

struct Reader<'a> {
    distortions: &'a Distortions,
    node: NodeId,
    variables: HashMap<Variable, Origins>,
    conflict: Option<(Input, Path)>,
}

fn elsewhere() -> Origins {
    vec![(Input::Elsewhere, Path::new())]
}

impl Reader<'_> {
    /// An expression whose whole value matters.
    fn used(&mut self, expr: &Expr) -> Expr {
        let (expr, origins) = self.followed(expr);
        for (input, path) in origins {
            let inputs = match input {
                Input::Call(node) => vec![Input::Args(node), Input::Result(node), Input::Context],
                input => vec![input],
            };
            for input in inputs {
                self.meet(input, |place, distortion| {
                    place.starts_with(&path) && (*place != path || !matches!(distortion, Distortion::Default(_)))
                });
            }
        }
        expr
    }

    fn meet(&mut self, input: Input, is_met: impl Fn(&Path, &Distortion) -> bool) {
        let mut distortions = self.distortions.get(&input).into_iter().flatten();
        if let Some((place, _)) = distortions.find(|(place, distortion)| is_met(place, distortion)) {
            self.conflict.get_or_insert((input, place.clone()));
        }
    }

    fn followed(&mut self, expr: &Expr) -> (Expr, Origins) {
        let root = |input| vec![(input, Path::new())];
        let children = expr.kind.children();
        // The positions of the children that are passed on, or only asked for their length or presence.
        let (passed, is_result) = match &expr.kind {
            ExprKind::Args => return self.reached(expr.clone(), root(Input::Args(self.node))),
            ExprKind::Result => return self.reached(expr.clone(), root(Input::Result(self.node))),
            ExprKind::Context => return self.reached(expr.clone(), root(Input::Context)),
            ExprKind::Variable(variable) => {
                return (expr.clone(), self.variables.get(variable).cloned().unwrap_or_else(elsewhere));
            }
            ExprKind::Field(base, name) => {
                let (base, origins) = self.followed(base);
                let step = |(input, path): (Input, Path)| match (input, name.as_str()) {
                    (Input::Call(node), "args") => (Input::Args(node), path),
                    (Input::Call(node), "result") => (Input::Result(node), path),
                    (Input::Call(_), "context") => (Input::Context, path),
                    (Input::Call(_) | Input::Elsewhere, _) => (Input::Elsewhere, path),
                    _ => (input, [path, vec![name.clone()]].concat()),
                };
                return self.reached(expr.with_children(vec![base]), origins.into_iter().map(step).collect());
            }
            ExprKind::Comprehension(list) => {
                let mut restated = Vec::new();
                for step in &list.steps {
                    match step {
                        Step::For(variable, items) => {
                            let (items, origins) = self.followed(items);
                            self.variables.insert(*variable, origins);
                            restated.push(items);
                            continue;
                        }
                        Step::History(history) => _ = self.variables.insert(history.variable, self.entries(history)),
                        Step::If(_) => {}
                    }
                    restated.extend(step.expressions().iter().map(|filter| self.used(filter)));
                }
                let (head, origins) = self.followed(&list.head);
                restated.push(head);
                return (expr.with_children(restated), origins);
            }
            ExprKind::Present(_) | ExprKind::Named(..) | ExprKind::OrElse(..) | ExprKind::Try(..) => (0..2, true),
            ExprKind::If(..) => (1..3, true),
            ExprKind::Call(Builtin::Last | Builtin::Index | Builtin::Values, _) => (0..1, true),
            ExprKind::IsNull(_) | ExprKind::Call(Builtin::Len, _) => (0..1, false),
            _ => (0..0, false),
        };

        let mut all = Origins::new();
        let restate = |(position, child): (usize, &Expr)| {
            if !passed.contains(&position) {
                return self.used(child);
            }
            let (child, origins) = self.followed(child);
            all.extend(origins);
            child
        };
        let expr = expr.with_children(children.into_iter().enumerate().map(restate).collect());
        (expr, if is_result { all } else { elsewhere() })
    }

    /// An expression that selects a part of an input.
    fn reached(&mut self, expr: Expr, mut origins: Origins) -> (Expr, Origins) {
        origins.dedup();
        let mut default = None;
        if let [(input, path)] = &origins[..] {
            let here = self.distortions.get(input).into_iter().flatten().filter(|(place, _)| place == path);
            default = here.into_iter().find_map(|(_, distortion)| match distortion {
                Distortion::Default(value) => Some(value.clone()),
                _ => None,
            });
        }
        for (input, path) in &origins {
            self.meet(*input, |place, distortion| match distortion {
                Distortion::Default(_) => place == path && default.is_none(),
                Distortion::Throughout => place == path,
                Distortion::AsWhole => false,
            });
        }
        let Some(default) = default else { return (expr, origins) };
        let optional = if matches!(expr.ty, Type::Json | Type::Optional(_)) {
            expr.ty.clone()
        } else {
            Type::Optional(expr.ty.clone().into())
        };
        let written = Expr::new(expr.kind.clone(), optional, expr.span);
        let default = Expr::new(ExprKind::Literal(default), expr.ty.clone(), expr.span);
        (Expr::new(ExprKind::OrElse(written, default), expr.ty.clone(), expr.span), origins)
    }

    /// The entries of a source: each node that has a distortion, and one stand-in for all the others.
    fn entries(&self, history: &HistoryLoop) -> Origins {
        let Events::Calls(_, selector) = &history.source.events else { return elsewhere() };
        let is_distorted = |node: &NodeId| {
            [Input::Args(*node), Input::Result(*node)].iter().any(|input| self.distortions.contains_key(input))
        };
        let nodes = || selector.members.iter().map(|(node, _)| *node);
        let plain = nodes().find(|node| !is_distorted(node));
        nodes().filter(is_distorted).chain(plain).map(|node| (Input::Call(node), Path::new())).collect()
    }
}
