//! `guards_not_exhaustive`: a state in which every edge out of a step is closed.
//!
//! The prover is asked about a made-up node whose arguments are the keys that the guards read. A step that has an edge
//! without a guard needs no question, and steps with the same guards share one.

use std::sync::Arc;

use aura_contract::event::Mode;
use aura_contract::manifest::{NodeKind, Signature};
use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::{NameSet, NodeId, Selector, Which};
use aura_contract::shape::RecordShape;
use aura_contract::trace::Step;
use aura_contract::{Builtin, EventKind, Ruling, Shape, Text};
use aura_ir::diagnostic::Witness;
use aura_ir::expr::{self, Comprehension, HistoryLoop, Source, Variable};
use aura_ir::policy::{Clause, ClauseKind, Rule};
use aura_ir::property::{Claim, Property};
use aura_ir::workflow::Guard;
use aura_ir::{Check, Diagnostic, Expr, ExprKind, Node, Policy, Span, Type};
use aura_reference::Reference;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::{Review, guessed_if};
use crate::Enforcer;
use crate::checks::calls::{Calls, is_timeless};
use crate::checks::words::quoted;
use crate::prove::{Outcome, Prover, decided};

/// The edges that leave a step on one outcome, all of which have guards.
struct Exit<'a> {
    source: Option<NodeId>,
    on_failure: bool,
    guards: Vec<&'a Guard>,
}

impl<'a> Review<'_, 'a> {
    pub(super) fn guards(&mut self) {
        let mut alike = IndexMap::<_, Vec<_>>::new();
        for exit in self.exits() {
            let texts = exit.guards.iter().map(|guard| self.net.policy.canonical(&guard.on_state, &[]));
            alike.entry((Vec::from_iter(texts), exit.prerequisite())).or_default().push(exit);
        }
        if alike.is_empty() {
            return;
        }
        let mut policy = self.net.policy.clone();
        let questions: Vec<_> = alike.values().map(|exits| self.question(&mut policy, &exits[0])).collect();
        let enforcer = Interpreter(&policy);
        let prover = Prover::new(&policy, &enforcer);
        let outcomes: Vec<_> = questions.par_iter().map(|question| prover.property(question)).collect();
        for (exits, outcome) in alike.values().zip(&outcomes) {
            exits.iter().for_each(|exit| self.stuck(exit, outcome));
        }
    }

    fn exits(&self) -> Vec<Exit<'a>> {
        let net = self.net;
        let is_due = |id: &NodeId| net.arrival(*id).is_some() && !self.node(*id).waives(Check::GuardsNotExhaustive);
        let sources = [None].into_iter().chain(self.steps().map(|step| step.node).filter(is_due).map(Some));
        let exit = |source, on_failure| {
            let edges = net.outgoing(source).map(|edge| net.edge(edge)).filter(|edge| edge.on_failure == on_failure);
            let guards: Vec<_> = edges.map(|edge| edge.guard.as_ref()).collect::<Option<_>>()?;
            (!guards.is_empty()).then_some(Exit { source, on_failure, guards })
        };
        sources.flat_map(|source| [exit(source, false), exit(source, true)]).flatten().collect()
    }

    /// Adds a node to the policy, and claims that one of the guards holds at each of its calls.
    fn question(&self, policy: &mut Policy, exit: &Exit) -> Property {
        let span = self.workflow.span;
        let bool = |kind| Expr::new(kind, Type::Bool, span);
        let mut keys = IndexMap::<Text, &Expr>::new();
        for guard in &exit.guards {
            guard.on_state.walk(&mut |expr| {
                if let ExprKind::Field(base, key) = &expr.kind
                    && matches!(base.kind, ExprKind::Args)
                {
                    keys.insert(key.clone(), expr);
                }
            });
        }
        let args = match &self.workflow.state {
            Shape::Record(state) => {
                let fields = state.fields.iter().filter(|field| keys.contains_key(&field.name)).cloned().collect();
                Shape::Record(Arc::new(RecordShape { fields, extra: state.extra, conditions: Vec::new() }))
            }
            other => other.clone(),
        };
        // A number that is too large to read fails every guard, and says nothing about these.
        let readable = keys.values().map(|key| bool(ExprKind::Call(Builtin::Equal, vec![(*key).clone(); 2])));
        let demand = |condition| Clause {
            kind: ClauseKind::Require(Rule { name: "given".into(), condition, message: None }),
            applies: Which::All,
            span,
            condition_span: span,
        };
        let id = NodeId(policy.nodes.len() as u32);
        policy.nodes.push(Node {
            name: format!("`state {}", id.0).into(),
            kind: NodeKind::Tool,
            span,
            signature: Signature { args, ..policy.node(NodeId::END).signature.clone() },
            effects: NameSet::default(),
            clauses: readable.chain(exit.prerequisite().map(|it| has_finished(it, span))).map(demand).collect(),
            waivers: Vec::new(),
        });
        let holds =
            exit.guards.iter().map(|guard| bool(ExprKind::Try(guard.on_state.clone(), Expr::bool(false, span))));
        let claim = Claim::At(vec![(id, Which::All, Calls::plain(id, policy.node(id)).any_of(holds))]);
        Property { name: "exhaustive".into(), claim, span }
    }

    fn stuck(&mut self, exit: &Exit, outcome: &Outcome) {
        let (name, path) = (quoted(&self.net.name(exit.source)), || Witness::Path(self.net.path_to(exit.source)));
        let after = if exit.on_failure { format!("a failure of {name}") } else { name };
        let (message, witness, notes) = match outcome {
            Outcome::Violated(story) => {
                let (earlier, last) = story.steps.split_at(story.steps.len().saturating_sub(1));
                let state = last.iter().find_map(|last| match &last.step.event.as_ref()?.kind {
                    EventKind::Call { args, .. } => Some(Witness::State(args.to_string())),
                    _ => None,
                });
                let history = Vec::from_iter(earlier.iter().map(|step| step.text.as_str())).join(" ");
                let note = (!history.is_empty()).then(|| format!("that is so after this: {history}"));
                (format!("in some state no edge follows {after}"), state.unwrap_or_else(path), note)
            }
            Outcome::Unknown { reason, .. } => {
                (format!("there may be a state in which no edge follows {after}"), path(), Some(reason.clone()))
            }
            _ => return,
        };
        let label = "this does not hold there";
        let mut found = Diagnostic::finding(Check::GuardsNotExhaustive, message, exit.guards[0].span, label)
            .with_help("add an edge without a guard, or widen a guard");
        for pair in exit.guards.windows(2).filter(|pair| pair[0].span != pair[1].span) {
            found = found.with_label(pair[1].span, "nor does this");
        }
        found.notes.extend(notes);
        // The history that was found has a call of the source, but need not stop there.
        let is_guess = exit.prerequisite().is_some() || matches!(outcome, Outcome::Unknown { .. });
        self.report(Check::GuardsNotExhaustive, exit.source, guessed_if(is_guess), witness, found);
    }
}

impl Exit<'_> {
    /// The call that must have finished, if the guards can tell.
    fn prerequisite(&self) -> Option<(NodeId, CallState)> {
        let state = if self.on_failure { CallState::Failed } else { CallState::Succeeded };
        self.source.filter(|_| !self.guards.iter().all(|guard| is_timeless(&guard.on_state))).map(|node| (node, state))
    }
}

/// `any(true for c in succeeded NODE)`, or `failed`.
fn has_finished((node, state): (NodeId, CallState), span: Span) -> Expr {
    let events = Events::Calls(state, Arc::new(Selector { members: vec![(node, Which::All)] }));
    let source = Source { events, across_sessions: false, since: None, within: None };
    let steps = vec![expr::Step::History(HistoryLoop { variable: Variable(0), source, filter: Vec::new(), span })];
    let list = ExprKind::Comprehension(Comprehension { steps, head: Expr::bool(true, span) });
    let list = Expr::new(list, Type::List(Type::Bool.into()), span);
    Expr::new(ExprKind::Call(Builtin::Any, vec![list]), Type::Bool, span)
}

/// No contract has the made-up nodes, so the reference evaluator stands in.
struct Interpreter<'a>(&'a Policy);

impl Enforcer for Interpreter<'_> {
    fn replay(&self, trace: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String> {
        let steps = decided(&mut Reference::new(self.0, Mode::Enforce), trace).into_iter();
        Ok(steps
            .map(|step| step.expect.map(|it| Ruling { verdict: it.verdict, rules: it.rules.unwrap_or_default() }))
            .collect())
    }
}
