//! The decision on a call or an `end`, and what changes when one starts.

use aura_contract::event::{Mode, rule};
use aura_contract::manifest::{NodeKind, Signature, UNTRUSTED, USER};
use aura_contract::origin::written_atoms;
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::{Builtin, Ruling, Text, Value, Verdict, workflow};
use aura_ir::Expr;
use aura_ir::policy::ClauseKind;

use crate::evaluate::{Bindings, Evaluator, Failure};
use crate::flow::Passage;
use crate::history::{Call, Outcome};
use crate::{Reference, allowed, denied_as, ruling};

/// A call that has not started yet.
pub struct Request<'a> {
    pub session: usize,
    /// `None` for an `end`.
    pub id: Option<&'a str>,
    pub node: NodeId,
    pub tool: &'a str,
    pub args: Value,
    pub folder: Option<Text>,
}

/// What the clauses of a node and the flows make of a call.
#[derive(Default)]
struct Findings {
    effects: NameSet,
    effect_failed: bool,
    /// By flow, for those that name the node.
    passages: Vec<(usize, Passage)>,
    step: Option<workflow::Passage>,
    spent: Vec<(usize, Value)>,
    failed: Vec<String>,
    asked: Vec<String>,
    exhausted: bool,
}

impl Findings {
    /// Steps 5 to 8 of a decision.
    fn ruling(&self) -> Ruling {
        if self.exhausted {
            denied_as(rule::LIMIT)
        } else if self.effect_failed {
            denied_as(rule::EFFECT)
        } else if !self.failed.is_empty() {
            ruling(Verdict::Deny, self.failed.clone())
        } else if !self.asked.is_empty() {
            ruling(Verdict::Ask, self.asked.clone())
        } else {
            allowed()
        }
    }
}

impl<'p> Reference<'p> {
    pub(crate) fn call(
        &mut self,
        session: usize,
        id: &str,
        tool: &str,
        json: &str,
        folder: Option<&str>,
        approved: bool,
    ) -> Ruling {
        self.history.sessions[session].end_was_denied = false;
        if self.history.call_with_id(session, id).is_some_and(|call| self.history.calls[call].finish.is_none()) {
            return denied_as(rule::DUPLICATE_ID);
        }
        let Some(node) = self.route(tool) else { return denied_as(rule::UNKNOWN_NODE) };
        if self.history.sessions[session].context.is_none() {
            return denied_as(rule::CONTEXT);
        }
        let shape = &self.signature(node, tool).args;
        let decoded = shape.decode(json);
        let fits = decoded.is_ok();
        let args = decoded.unwrap_or_else(|_| shape.decode_leniently(json));

        let request = Request { session, id: Some(id), node, tool, args, folder: folder.map(Text::new) };
        let findings = self.examine(&request);
        let ruling = if fits { findings.ruling() } else { denied_as(rule::ARGUMENTS) };
        if self.runs(&ruling, approved) {
            self.start(request, findings, approved && ruling.verdict == Verdict::Ask);
            self.note_written(session, &shape.decode_written(json));
        }
        ruling
    }

    pub(crate) fn end(&mut self, session: usize, approved: bool) -> Ruling {
        if self.history.sessions[session].context.is_none() {
            return denied_as(rule::CONTEXT);
        }
        let request =
            Request { session, id: None, node: NodeId::END, tool: "end", args: Value::record([]), folder: None };
        let findings = self.examine(&request);
        let ruling = findings.ruling();
        self.history.sessions[session].end_was_denied = ruling.verdict == Verdict::Deny;
        if self.runs(&ruling, approved) {
            let call = self.start(request, findings, approved && ruling.verdict == Verdict::Ask);
            self.history.finish(call, Outcome::Succeeded(Value::Null));
            self.restart_flows(session);
        }
        ruling
    }

    /// The signature that a tool's calls must fit.
    pub(crate) fn signature(&self, node: NodeId, tool: &str) -> &'p Signature {
        let node = self.policy.node(node);
        self.policy.other_tools.get(tool).filter(|_| node.kind == NodeKind::Other).unwrap_or(&node.signature)
    }

    fn route(&self, tool: &str) -> Option<NodeId> {
        let of_kind = |kind| self.policy.nodes().filter(move |(_, node)| node.kind == kind);
        if let Some((id, _)) = of_kind(NodeKind::Tool).find(|(_, node)| node.name == tool) {
            return Some(id);
        }
        let mut declared = of_kind(NodeKind::Tool).chain(of_kind(NodeKind::End));
        let is_variant = declared.any(|(_, node)| node.name.to_lowercase() == tool.to_lowercase());
        of_kind(NodeKind::Other).map(|(id, _)| id).next().filter(|_| !is_variant)
    }

    fn runs(&self, ruling: &Ruling, approved: bool) -> bool {
        self.mode == Mode::Observe || ruling.verdict == Verdict::Allow || (ruling.verdict == Verdict::Ask && approved)
    }

    /// Evaluates everything, whatever fails on the way, since an audited call runs all the same.
    fn examine(&self, request: &Request) -> Findings {
        let node = self.policy.node(request.node);
        let bindings = Bindings { args: request.args.clone(), folder: request.folder.clone(), ..Bindings::default() };
        let evaluator = &mut Evaluator::new(&self.history, request.session, bindings);
        let mut findings = Findings { effects: node.effects, ..Findings::default() };

        for clause in node.clauses.iter().filter(|clause| clause.applies.takes(request.tool, node.effects)) {
            if let ClauseKind::Is { effect, condition } = &clause.kind {
                let holds = evaluator.truth(condition);
                findings.effect_failed |= holds.is_err();
                if holds.unwrap_or(true) {
                    findings.effects = findings.effects.union(NameSet::of(*effect));
                }
            }
        }

        let flows = self.policy.flows.iter().zip(&self.history.sessions[request.session].flows).enumerate();
        for (index, (flow, progress)) in flows.filter(|(_, (flow, _))| flow.governed().contains(&request.node)) {
            let passage = progress.passage(flow, request.node, evaluator);
            findings.failed.extend((passage == Passage::Closed).then(|| rule::FLOW.to_owned()));
            findings.passages.push((index, passage));
        }

        findings.step = self.workflow_passage(request.node, evaluator);
        findings.failed.extend((findings.step == Some(workflow::Passage::Closed)).then(|| rule::FLOW.to_owned()));

        let effects = findings.effects;
        let clauses = node.clauses.iter().enumerate();
        for (position, clause) in clauses.filter(|(_, clause)| clause.applies.takes(request.tool, effects)) {
            let (name, holds) = match &clause.kind {
                ClauseKind::Require(rule) => (rule.name.as_str(), evaluator.truth(&rule.condition)),
                ClauseKind::Ask(rule) => {
                    let asks = evaluator.truth(&rule.condition);
                    findings.asked.extend((asks == Ok(true)).then(|| rule.name.to_string()));
                    (rule.name.as_str(), asks.map(|_| true))
                }
                ClauseKind::Once { value, across_sessions, .. } => {
                    let earlier = self.spent_values(request, position, *across_sessions);
                    let is_fresh = spend(evaluator, value, &earlier).map(|(value, is_fresh)| {
                        findings.spent.push((position, value));
                        is_fresh
                    });
                    (rule::ONCE, is_fresh)
                }
                _ => continue,
            };
            match holds {
                Ok(true) => {}
                Ok(false) => findings.failed.push(name.to_owned()),
                Err(failure) => findings.failed.push(failure.reported_as(name)),
            }
        }
        Findings { exhausted: evaluator.is_exhausted(), ..findings }
    }

    /// The list of what earlier calls of the same tool have spent on one `once per`, and not got back.
    fn spent_values(&self, request: &Request, clause: usize, across_sessions: bool) -> Value {
        let shares = |call: &&Call| call.tool == request.tool && (across_sessions || call.session == request.session);
        let spent = self.history.calls.iter().filter(shares).flat_map(|call| &call.spent);
        Value::list(spent.filter(|(position, _)| *position == clause).map(|(_, value)| value.clone()))
    }

    /// Records the call, and gives its position in the history.
    fn start(&mut self, request: Request, findings: Findings, approved: bool) -> usize {
        let Findings { effects, passages, step, spent, .. } = findings;
        self.watch.starting(&self.history, &request, effects, approved);
        let Request { session, id, node, tool, args, folder } = request;
        let start = self.history.next_moment();
        for (flow, passage) in passages {
            self.history.sessions[session].flows[flow].advance(node, passage, start.order);
        }
        if let Some((machine, passage)) = self.workflow.as_ref().zip(step) {
            machine.start(&mut self.history.sessions[session].marking, node, passage);
        }
        let (id, tool) = (id.map(Into::into), tool.into());
        self.history.calls.push(Call {
            session,
            id,
            node,
            tool,
            effects,
            args,
            folder,
            spent,
            start,
            finish: None,
            answered: false,
        });
        self.history.calls.len() - 1
    }

    /// Remembers what an untrusted agent wrote, so that no tool's answer can launder it.
    fn note_written(&mut self, session: usize, written: &Value) {
        if self.history.sessions[session].labels.contains_key(&UNTRUSTED) {
            for atom in written_atoms(written) {
                if !self.history.is_from(session, &atom, NameSet::of(USER)) {
                    self.history.sessions[session].suspect.insert(atom.folded());
                }
            }
        }
    }
}

/// The value of a `once per`, and whether it is not among the `earlier` ones.
fn spend(evaluator: &mut Evaluator, value: &Expr, earlier: &Value) -> Result<(Value, bool), Failure> {
    let value = evaluator.value(value)?;
    let is_spent = evaluator.apply(Builtin::In, &[&value, earlier])?;
    Ok((value, is_spent == Value::Bool(false)))
}
