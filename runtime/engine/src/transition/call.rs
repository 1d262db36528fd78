//! The decision on a call or an `end`, and what changes when one starts.

use aura_contract::event::rule;
use aura_contract::manifest::{NodeKind, UNTRUSTED, USER};
use aura_contract::selector::{NameSet, NodeId};
use aura_contract::shape::MisfitError;
use aura_contract::{Text, Value, Verdict, origin};

use super::record::OnTrap;
use super::{Objection, Transition, awaited, explain};
use crate::budget::{self, Stop};
use crate::error::Stored;
use crate::host::Export;
use crate::ledger::Fate;
use crate::state::calls::{Call, Details, Spending};
use crate::state::key::Key;
use crate::state::origins::written_key;
use crate::{Asking, Decision, Reason, Recording};

impl Transition<'_> {
    pub(super) fn call(&mut self, id: &str, tool: &str, json: &str) -> Stored<Objection> {
        let plan = self.plan;
        self.session().head.end_denied = false;
        if self.request.recorded.is_some_and(|recorded| recorded.fate != Fate::Started) {
            return Ok(None);
        }
        if self.request.is_too_large() {
            return Ok(explain::too_large());
        }
        if self.session().running(id)?.is_some() {
            return Ok(explain::deny(rule::DUPLICATE_ID, "A call with this id is still running."));
        }
        let Some(node) = plan.route(tool) else {
            if self.request.recorded.is_some() {
                // It is kept so that its result is withheld, and not passed on unseen.
                let details = Details { tool: Some(Text::new(tool)), ..Details::default() };
                self.keep_running(id, json, None, Some(Box::new(details)))?;
            }
            return Ok(explain::unknown_tool(plan, tool));
        };
        if !self.has_context() {
            return Ok(explain::no_context());
        }
        if let Some(most) = self.request.submission.max_running
            && self.session().head.running >= most
            && !self.is_forced()
        {
            return Ok(explain::deny(
                rule::LIMIT,
                format!("{most} calls are running already. Wait for one to finish."),
            ));
        }
        let objection = match self.take_up(node, tool, json) {
            Ok(()) => self.examine(node)?,
            Err(misfit) if self.is_forced() => self.examine(node).map(|_| explain::misfit_arguments(&misfit))?,
            Err(misfit) => return Ok(explain::misfit_arguments(&misfit)),
        };
        if !self.goes_ahead(&objection) {
            return Ok(objection);
        }

        let mut written = Vec::new();
        let is_watched = plan.manifest.guards_laundering && self.session().head.labels.contains(UNTRUSTED);
        if is_watched && !self.find_written(node, tool, json, &mut written)? {
            return Ok(explain::limit());
        }
        // Another version's call may go on to clear a label, which depends on when it started.
        let is_foreign = self.request.recorded.is_some();
        let is_read_later = plan.of(node).keeps_details || is_foreign || self.request.submission.owner.is_some();
        let mut details = is_read_later.then(Box::<Details>::default);
        if !self.start(node, details.as_deref_mut())? {
            return Ok(explain::limit());
        }
        for key in &written {
            self.session().note_written(key)?;
        }
        self.enter_flows(node)?;
        self.start_step(node)?;
        if let Some(details) = &mut details {
            self.complete(node, details);
        }
        self.keep_running(id, json, Some(node), details)?;
        Ok(objection)
    }

    #[inline(never)]
    pub(super) fn end(&mut self) -> Stored<Objection> {
        if let Some(recorded) = self.request.recorded.filter(|recorded| recorded.fate != Fate::Started) {
            self.session().head.end_denied = recorded.verdict == Some(Verdict::Deny);
            return Ok(None);
        }
        if !self.has_context() {
            return Ok(explain::no_context());
        }
        let mut objection = match self.take_up(NodeId::END, "end", "{}") {
            Ok(()) => self.examine(NodeId::END)?,
            Err(misfit) => explain::misfit_arguments(&misfit),
        };
        if self.goes_ahead(&objection) {
            let mut details = Details::default();
            if self.start(NodeId::END, Some(&mut details))? {
                self.host().subject.succeed(Value::Null);
                self.record_finish(NodeId::END, &details, true)?;
                self.restart()?;
            } else {
                objection = explain::limit();
            }
        }
        let is_denied = objection.as_ref().is_some_and(|decision| decision.verdict == Verdict::Deny);
        self.session().head.end_denied = is_denied && self.consequence.fate != Fate::Started;
        Ok(objection)
    }

    fn has_context(&mut self) -> bool {
        self.session().head.context_fits.unwrap_or(self.plan.empty_context.1) || self.request.recorded.is_some()
    }

    /// Makes the call the subject of the code that runs next. Arguments that do not fit are read leniently, if the
    /// call is to run all the same.
    #[inline(always)]
    pub(super) fn take_up(&mut self, node: NodeId, tool: &str, json: &str) -> Result<(), MisfitError> {
        let (plan, is_forced) = (self.plan, self.is_forced());
        let host = self.host();
        let start = host.heap.values.len();
        let decoded = plan.decode_arguments(node, tool, json, is_forced, &mut host.heap.values);
        host.subject.arguments = start..host.heap.values.len();
        host.subject.node = Some(node);
        host.subject.effects = plan.node(node).effects;
        host.subject.tool = (plan.node(node).kind == NodeKind::Other).then(|| Text::new(tool));
        decoded
    }

    /// Runs the node's clauses.
    #[inline(always)]
    fn examine(&mut self, node: NodeId) -> Stored<Objection> {
        let plan = self.plan;
        if self.worker.run(Export::DecideCall, node.0)? {
            if self.inquire(Some(node)) {
                return Ok(explain::limit());
            }
            let may_wait = self.request.submission.recording == Recording::UnlessAwaiting && !self.is_forced();
            let host = self.host();
            let mut objection = explain::findings(plan, node, host)?;
            if let Some(denial) = objection.as_mut().filter(|decision| may_wait && decision.verdict == Verdict::Deny) {
                denial.awaited = awaited::calls(plan, node, host)?;
            }
            return Ok(objection);
        }
        // Should the call run all the same, an effect that was not evaluated counts as held, and recording needs fuel.
        self.host().subject.effects = NameSet(u64::MAX);
        self.worker.refuel(1);
        Ok(explain::limit())
    }

    /// Whether the call or `end` is to be started. A dry run only notes that it would be.
    #[inline(always)]
    fn goes_ahead(&mut self, objection: &Objection) -> bool {
        let runs = objection.as_ref().is_none_or(|decision| self.runs(decision));
        self.would_start = runs && self.is_dry();
        runs && !self.is_dry()
    }

    #[inline(never)]
    fn runs(&self, decision: &Decision) -> bool {
        let submission = &self.request.submission;
        let is_granted = |reason: &Reason| self.request.granted.iter().any(|granted| granted.rule == reason.rule);
        match decision.verdict {
            Verdict::Allow => true,
            Verdict::Ask
                if submission.circumstances.approved || matches!(submission.asking, Asking::Delegated { .. }) =>
            {
                true
            }
            Verdict::Ask if decision.reasons.iter().all(is_granted) => true,
            _ => self.is_forced(),
        }
    }

    /// Adds the keys of what an untrusted agent wrote, so that no tool's answer can launder it. `false` if that is past
    /// a limit.
    #[inline(never)]
    fn find_written(&mut self, node: NodeId, tool: &str, json: &str, keys: &mut Vec<Key>) -> Stored<bool> {
        let atoms = origin::written_atoms(&self.plan.signature(node, tool).args.decode_written(json));
        let is_forced = self.is_forced();
        let host = self.host();
        for atom in &atoms {
            let charged = host.budget.charge(budget::ROW);
            match charged.and_then(|()| host.scopes.session.is_from(atom, NameSet::of(USER), &mut host.budget)) {
                Ok(true) => {}
                Err(Stop::Limit) if !is_forced => return Ok(false),
                Ok(false) | Err(Stop::Limit) => keys.push(written_key(atom)),
                Err(Stop::Store(error)) => return Err(*error),
            }
        }
        Ok(true)
    }

    /// Enters the start in the history, spends its values, and notes in `details` what its finish must undo. `false`,
    /// and no change, if that is past a limit.
    #[inline(always)]
    fn start(&mut self, node: NodeId, mut details: Option<&mut Details>) -> Stored<bool> {
        let plan = self.plan;
        let hooks = &plan.of(node).on_start;
        if !hooks.is_empty() && !self.stage(hooks, if self.is_forced() { OnTrap::Poison } else { OnTrap::GiveUp })? {
            return Ok(false);
        }
        let (started, was_probed) = (self.advance(), self.consequence.inquiry.is_some());
        self.session().head.stir(was_probed.then_some(node));
        let elements = if hooks.is_empty() { Vec::new() } else { self.record(hooks, started)? };
        if let Some(details) = &mut details {
            (details.started, details.was_probed, details.elements) = (started, was_probed, elements);
        }
        let host = self.host();
        for (once, key) in &host.staged.spendings {
            let once = &plan.node(node).once[*once];
            host.scopes.of(once.across_sessions)?.spend(key)?;
            if let Some(details) = details.as_mut().filter(|_| once.retryable) {
                details.retryable.push(Spending { key: key.clone(), across_sessions: once.across_sessions });
            }
        }
        self.consequence.fate = Fate::Started;
        Ok(true)
    }

    #[inline(always)]
    fn enter_flows(&mut self, node: NodeId) -> Stored<()> {
        let flows = &self.plan.of(node).flows;
        if flows.is_empty() {
            return Ok(());
        }
        let host = self.host();
        let edge = |flow: u32| host.staged.moves.iter().find(|taken| taken.flow == flow)?.bounded_edge;
        host.scopes.session.enter_flows(node, flows.iter().map(|flow| (*flow, edge(*flow))))
    }

    /// Adds what the call's finish will need of the subject.
    #[inline(never)]
    fn complete(&mut self, node: NodeId, details: &mut Details) {
        let keeps_arguments = self.plan.of(node).keeps_arguments;
        let host = self.host();
        if keeps_arguments {
            details.arguments = host.heap.values.drain(host.subject.arguments.clone()).collect();
            details.folder = host.subject.folder.take();
        }
        (details.tool, details.effects) = (host.subject.tool.take(), host.subject.effects);
    }

    #[inline(always)]
    fn keep_running(
        &mut self,
        id: &str,
        json: &str,
        node: Option<NodeId>,
        mut details: Option<Box<Details>>,
    ) -> Stored<()> {
        if let Some(details) = &mut details {
            details.owner = self.request.submission.owner.map(Text::new);
            details.json = self.request.recorded.map(|_| Text::new(json));
        }
        let call = Call { at: self.host().subject.now, node, details };
        // From now on the id names this call.
        self.session().take_cancelled(id)?;
        self.session().add_running(id, call)
    }
}
