//! The decision on a result, and what a result or a cancellation changes.

use std::borrow::Cow;
use std::sync::LazyLock;

use aura_contract::event::rule;
use aura_contract::manifest::RuleKind;
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::{Shape, Text, Value, json};

use super::{Objection, Transition, explain};
use crate::UnseenCall;
use crate::error::Stored;
use crate::host::Export;
use crate::ledger::Fate;
use crate::state::calls::{Call, Details};

static NO_DETAILS: LazyLock<Details> = LazyLock::new(Details::default);

impl<'a> Transition<'a> {
    #[inline(never)]
    pub(super) fn result(&mut self, id: &str, json: &str, is_error: bool) -> Stored<()> {
        let (call, is_late) = if self.is_dry() {
            (self.session().answered_by(id)?.map(Cow::into_owned), false)
        } else {
            match self.session().take_running(id)? {
                Some(call) => (Some(call), false),
                None => (self.session().take_cancelled(id)?, true),
            }
        };
        let tool = call.as_ref().map(|call| call.tool(self.plan).clone());
        self.settle(call, is_late, json, is_error)?;
        if let Some(decision) = &mut self.consequence.decision {
            decision.tool = tool;
        }
        Ok(())
    }

    fn settle(&mut self, call: Option<Call>, is_late: bool, json: &str, is_error: bool) -> Stored<()> {
        // Labels that another version gave stay given, whatever this one makes of the result.
        let mut gained =
            self.request.recorded.map(|recorded| self.plan.labels_named(&recorded.gained)).unwrap_or_default();
        let Some(Call { node: Some(node), mut details, .. }) = call else {
            let forgotten = self.session().forgotten_taints().filter(|_| call.is_none());
            if !self.is_dry() {
                if let Some(unseen) = self.request.submission.unseen {
                    gained = gained.union(self.taints_of_error(unseen)?);
                }
                self.advance();
                self.taint(gained.union(forgotten.unwrap_or_default()));
            }
            if call.is_some() {
                self.conclude(explain::deny(rule::UNKNOWN_NODE, "The policy no longer has a node for this call."));
            } else if forgotten.is_some() {
                self.conclude(explain::deny(rule::LIMIT, "The call was cancelled too long ago to check its result."));
            }
            return Ok(());
        };
        let arguments = details.as_mut().map(|details| std::mem::take(&mut details.arguments)).unwrap_or_default();
        let details = details.as_deref().unwrap_or(&NO_DETAILS);
        self.resume(node, details, arguments);

        let (objection, fate) = self.examine_result(node, json, is_error)?;
        let rewrites = &self.plan.node(node).rewrites;
        let rewrites = self.host().staged.rewrites.iter().map(|at| rewrites[*at].clone()).collect();
        self.conclude(objection).rewrites = rewrites;
        if self.is_dry() {
            return Ok(());
        }
        self.consequence.fate = fate;
        if fate != Fate::Withheld {
            gained = gained.union(self.host().staged.taints);
        }
        if fate != Fate::Delivered {
            self.host().subject.payload = None;
        }
        if is_late {
            self.advance();
        } else {
            self.finish(node, details, fate == Fate::Delivered)?;
        }
        self.taint(gained);
        match fate {
            _ if is_late => {}
            Fate::Delivered => self.clear_and_vouch(details)?,
            Fate::Errored => {
                for spending in &details.retryable {
                    self.host().scopes.of(spending.across_sessions)?.give_back(&spending.key)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The labels that an error of this call would bring.
    #[inline(never)]
    fn taints_of_error(&mut self, call: &UnseenCall<'_>) -> Stored<NameSet> {
        let plan = self.plan;
        let Some(id) = plan.route(&call.tool) else {
            return Ok(plan.manifest.nodes.iter().map(|node| node.taints).fold(NameSet::default(), NameSet::union));
        };
        let node = plan.node(id);
        self.host().subject.folder = call.cwd.as_deref().map(Text::new);
        // An effect that depends on the call was never evaluated, so it is not known which clauses apply.
        let is_known = node.has_result_clauses
            && node.rules.iter().all(|rule| rule.kind != RuleKind::Effect)
            && self.take_up(id, &call.tool, &call.args).is_ok()
            && self.worker.run(Export::PassError, id.0)?;
        Ok(if is_known { self.host().staged.taints } else { node.taints })
    }

    #[inline(never)]
    pub(super) fn cancel(&mut self, id: &str) -> Stored<()> {
        let Some(call) = self.session().take_running(id)? else { return Ok(()) };
        if let Some(node) = call.node {
            let details = call.details.as_deref().unwrap_or(&NO_DETAILS);
            self.resume(node, details, details.arguments.clone());
            self.finish(node, details, false)?;
        }
        self.consequence.fate = Fate::Cancelled;
        let plan = self.plan;
        self.session().add_cancelled(id, call, plan)
    }

    /// Makes an earlier call the subject of the code that runs next.
    #[inline]
    fn resume(&mut self, node: NodeId, details: &Details, arguments: Vec<Value>) {
        let host = self.host();
        let start = host.heap.values.len();
        host.heap.values.extend(arguments);
        host.subject.arguments = start..host.heap.values.len();
        host.subject.node = Some(node);
        host.subject.tool = details.tool.clone();
        host.subject.folder = details.folder.clone();
        host.subject.effects = details.effects;
    }

    /// The verdict, and what becomes of the result. The clauses' reports are left staged.
    fn examine_result(&mut self, node: NodeId, json: &str, is_error: bool) -> Stored<(Objection, Fate)> {
        let mut refusal = None;
        let fate = match self.request.recorded {
            Some(recorded) if recorded.fate == Fate::Delivered => {
                let shape = self.result_shape(node);
                self.host().subject.succeed(shape.decode(json).unwrap_or_else(|_| shape.decode_leniently(json)));
                Fate::Delivered
            }
            Some(recorded) if recorded.fate == Fate::Errored => Fate::Errored,
            Some(_) => return Ok((None, Fate::Withheld)),
            None => {
                refusal = self.read_result(node, json, is_error);
                if is_error || refusal.is_some() { Fate::Errored } else { Fate::Delivered }
            }
        };
        if refusal.is_some() && !self.is_forced() {
            return Ok((refusal, Fate::Withheld));
        }

        let plan = self.plan;
        let export = if fate == Fate::Delivered { Export::DecideResult } else { Export::PassError };
        let objection = if !plan.node(node).has_result_clauses || self.worker.run(export, node.0)? {
            self.inquire(None);
            explain::findings(plan, node, self.host())?
        } else {
            // Should the result be delivered all the same, it brings every label that it could, and nothing good.
            let staged = &mut self.host().staged;
            (staged.taints, staged.clears) = (plan.node(node).taints, NameSet::default());
            staged.vouched.clear();
            staged.rewrites = (0..plan.node(node).rewrites.len()).collect();
            explain::limit()
        };
        let is_passed_on = objection.is_none() || self.is_forced();
        Ok((refusal.or(objection), if is_passed_on { fate } else { Fate::Withheld }))
    }

    /// Checks the result against its type, and gives it to the subject if any code reads it.
    fn read_result(&mut self, node: NodeId, json: &str, is_error: bool) -> Objection {
        if self.request.is_too_large() {
            return explain::too_large();
        }
        let shape = self.result_shape(node);
        let is_unread_json = matches!(shape, Shape::Json) && !self.plan.of(node).reads_result;
        if is_error || (is_unread_json && json::check(json).is_ok()) {
            return None;
        }
        match shape.decode(json) {
            Ok(result) => self.host().subject.succeed(result),
            Err(misfit) => return explain::misfit_result(&misfit),
        }
        None
    }

    fn finish(&mut self, node: NodeId, details: &Details, succeeded: bool) -> Stored<()> {
        self.record_finish(node, details, succeeded)?;
        self.finish_step(node, details, succeeded)?;
        let flows = &self.plan.of(node).flows;
        if flows.is_empty() { Ok(()) } else { self.session().finish_in_flows(node, flows, succeeded) }
    }

    #[inline]
    fn taint(&mut self, labels: NameSet) {
        self.consequence.gained = labels;
        self.session().head.taint(labels);
    }

    fn clear_and_vouch(&mut self, details: &Details) -> Stored<()> {
        let clears = match self.request.recorded {
            Some(recorded) => self.plan.labels_named(&recorded.cleared),
            None => self.host().staged.clears,
        };
        self.consequence.cleared = self.session().head.clear(clears, details.started.session);
        let host = self.host();
        host.staged.vouched.iter().try_for_each(|(key, origin)| host.scopes.session.vouch(key, *origin))
    }

    #[inline]
    fn result_shape(&mut self, node: NodeId) -> &'a Shape {
        let plan = self.plan;
        &plan.signature(node, self.host().subject.tool(plan)).result
    }
}
