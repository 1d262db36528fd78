//! One way in which a version could be more lenient, as a question for the prover and for the search.

use std::collections::BTreeSet;

use aura_contract::event::Mode;
use aura_contract::selector::NodeId;
use aura_contract::trace::{Expectation, Step};
use aura_contract::{EventKind, Pattern, Verdict};
use aura_ir::policy::ClauseKind;
use aura_reference::Reference;

use super::common::Refusal;
use super::leniency::Comparison;
use super::order::Objection;
use super::twins::Unmatched;
use super::{NEW, OLD, probes};
use crate::Story;
use crate::checks::words::{listed, quoted};
use crate::model::{Attribute, Tool, World};
use crate::prove::{Doubt, decided, reproduce, rule_out, selections};
use crate::search::{self, Effort, Miss, Plan, Question, Trace};
use crate::smt::{self, Obstacle, Term, Waste};
use crate::strings::StringTest;

/// How many blind places are probed.
const PROBED: usize = 8;
/// A search ends once this many layouts have had models but no real trace.
const UNCONFIRMED_LAYOUTS: usize = 3;

/// Whether the lenient version can treat a call of one tool, or its result, better than the strict one.
pub(super) struct Gap<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    pub(super) lenient: usize,
    pub(super) tool: Tool,
    pub(super) is_result: bool,
    /// The strict version's gates that could make the difference.
    pub(super) gates: Unmatched,
    /// Whether its workflow could.
    pub(super) order: Objection,
    pub(super) has_lower_limit: bool,
    /// The arguments or the result, then the context.
    pub(super) refusals: [Option<&'a Refusal>; 2],
    /// The names that `node *` takes only in the lenient version.
    pub(super) variants: Vec<&'a str>,
}

impl Gap<'_> {
    pub(super) fn has_cause(&self) -> bool {
        let has_gates = !self.gates.clauses.is_empty() || !self.gates.flows.is_empty() || self.is_about_order();
        has_gates || self.refusals.iter().any(Option::is_some) || !self.variants.is_empty()
    }

    fn is_about_order(&self) -> bool {
        !matches!(self.order, Objection::Never)
    }

    /// Whether the strict workflow refuses the call. A proof gets something that this implies.
    fn is_out_of_order(&self, world: &World<'_>, node: NodeId) -> Term {
        let (strict, scope) = (world.rules(1 - self.lenient), &world.at_start(world.horizon()));
        let is_closed = |(own, other): &(usize, usize)| {
            let guard = strict.side.net.as_ref().and_then(|net| net.edge(*other).guard.as_ref());
            let fails = guard.map_or(Term::FALSE, |guard| !strict.truth(&guard.enforced, scope).is_true());
            world.rules(self.lenient).is_led_to(*own, scope) & fails
        };
        match &self.order {
            Objection::Never => Term::FALSE,
            Objection::ByGuards(pairs) => Term::any(pairs.iter().map(is_closed)),
            Objection::Possibly if world.row.is_none() || self.has_lower_limit => Term::TRUE,
            Objection::Possibly => !strict.is_in_order(node, scope),
        }
    }

    pub(super) fn rule_out(&self, effort: Effort) -> Result<(), Doubt> {
        let catalog = self.comparison.shared;
        smt::scope(|| {
            let mut world = World::open(catalog);
            for side in &catalog.sides {
                let clauses = side.route(self.tool).into_iter().flat_map(|(node, _)| &side.policy.node(node).clauses);
                let selected: BTreeSet<_> =
                    clauses.flat_map(|clause| clause.kind.expressions()).flat_map(selections).collect();
                for nodes in selected {
                    for (position, other) in catalog.sides.iter().enumerate() {
                        let tools = nodes.iter().flat_map(|node| side.tools(*node));
                        world.focus_on(position, &Vec::from_iter(tools.filter_map(|tool| Some(other.route(*tool)?.0))));
                    }
                }
            }
            rule_out(&world, world.next_is(self.tool) & self.goal(&world, self.tool), effort)
        })
    }

    pub(super) fn search(&self, effort: Effort, waste: &mut Waste) -> Option<Trace> {
        let catalog = self.comparison.shared;
        let plan = Plan::new(catalog, self.tool, &[]);
        let parting = (effort == Effort::Slight && self.is_about_order()).then(|| plan.parting(self.lenient)).flatten();
        let mut unconfirmed = 0;
        for mut layout in parting.into_iter().chain(plan.layouts(effort)) {
            if unconfirmed == UNCONFIRMED_LAYOUTS || waste.is_too_much() {
                break;
            }
            layout.is_answered = self.is_result;
            match waste.attempt(|| search::find(catalog, &layout, self)) {
                Ok(trace) => return Some(trace),
                Err(miss) => unconfirmed += usize::from(miss == Miss::Unconfirmed),
            }
        }
        None
    }

    /// True of every name that is one of the variants in another letter case.
    fn is_variant(&self, name: Term) -> Term {
        let spelt = |name: &&str| format!("(?i:{})", regex_syntax::escape(name));
        if self.variants.is_empty() || !self.variants.iter().all(|name| name.is_ascii()) {
            return Term::bool(!self.variants.is_empty());
        }
        let pattern = Pattern::whole(&Vec::from_iter(self.variants.iter().map(spelt)).join("|"));
        pattern.map_or(Term::TRUE, |pattern| name.passes(StringTest::Matches(pattern)))
    }

    fn replayed(&self, side: usize, steps: &[Step<'static>]) -> Trace {
        decided(&mut Reference::new(self.comparison.versions[side].policy, Mode::Enforce), steps)
    }

    /// The steps up to the first that the lenient version treats better, if both versions permit those before it.
    fn up_to_difference(&self, steps: &[Step<'static>]) -> Option<Trace> {
        let [mut lenient, strict] = [self.lenient, 1 - self.lenient].map(|side| self.replayed(side, steps));
        let parts = |(lenient, strict): (&Step, &Step)| {
            verdict(lenient) > verdict(strict)
                || (verdict(lenient) == Some(Verdict::Deny)) != (verdict(strict) == Some(Verdict::Deny))
        };
        let last = lenient.iter().zip(&strict).position(parts)?;
        let is_unapproved = |step: &Step| verdict(step) == Some(Verdict::Ask) && !step.approved;
        let has_parted = (0..last).any(|at| is_unapproved(&lenient[at]) != is_unapproved(&strict[at]));
        lenient.truncate(last + 1);
        lenient[last].approved = false;
        (verdict(&lenient[last]) > verdict(&strict[last]) && !has_parted).then_some(lenient)
    }

    /// The steps with other JSON in their last event, or in the context of its session.
    fn probed(&self, steps: &[Step<'static>]) -> Vec<Vec<Step<'static>>> {
        let session = |step: &Step<'static>| step.event.as_ref().map(|event| event.session.clone());
        let last = steps.len().saturating_sub(1);
        let opening = steps.iter().position(|step| session(step) == session(&steps[last]));
        let mut traces = Vec::new();
        for (refusal, at) in self.refusals.iter().zip([Some(last), opening]) {
            let Some((refusal, at)) = refusal.zip(at) else { continue };
            let mut steps = steps.to_vec();
            let Some(json) = steps.get_mut(at).and_then(json_of).map(|json| json.to_string()) else { continue };
            for variant in refusal.blind.iter().take(PROBED).flat_map(|blind| probes::variants(&json, blind)) {
                json_of(&mut steps[at]).into_iter().for_each(|json| *json = variant.clone().into());
                traces.push(steps.clone());
            }
        }
        traces
    }

    /// Has both contracts reproduce the trace, and tells it.
    pub(super) fn story(&self, trace: Trace) -> Result<Story, String> {
        let (comparison, strict) = (self.comparison, self.replayed(1 - self.lenient, &trace));
        reproduce(comparison.versions[self.lenient].enforcer, &trace)?;
        reproduce(comparison.versions[1 - self.lenient].enforcer, &strict)?;

        let mut ends = [&trace, &strict].map(|trace| trace.last().and_then(|step| step.expect.clone()));
        ends.swap(0, self.lenient);
        let conclusion =
            format!("The old version {}, and the new one {}.", self.words(&ends[OLD]), self.words(&ends[NEW]));
        let mut told = trace;
        told.last_mut().into_iter().for_each(|last| last.expect = None);
        let mut steps = search::tell(comparison.written, self.lenient, told);
        for (step, other) in steps.iter_mut().zip(&strict) {
            let agreed = verdict(&step.step).filter(|ours| Some(*ours) == verdict(other));
            step.step.expect = agreed.map(|verdict| Expectation { verdict, rules: None });
        }
        Ok(Story { steps, conclusion })
    }

    fn words(&self, decision: &Option<Expectation>) -> String {
        let rules =
            listed(decision.iter().flat_map(|decision| decision.rules.iter().flatten()).map(|rule| quoted(rule)));
        match decision.as_ref().map(|decision| decision.verdict) {
            Some(Verdict::Deny) => format!("denies that ({rules})"),
            Some(Verdict::Ask) => format!("asks a person ({rules})"),
            _ => "allows that".into(),
        }
    }

    pub(super) fn explain(&self, doubt: &Doubt) -> String {
        let tool = self.comparison.shared.name(self.tool).map_or("a tool under `node *`".into(), quoted);
        let is_blind = self.refusals.iter().flatten().any(|refusal| !refusal.blind.is_empty());
        let cause = match doubt.obstacle {
            _ if is_blind => "its schemas differ in a way that is not modelled".into(),
            _ if matches!(self.order, Objection::Possibly) => {
                "the workflows differ, and no short run shows what comes of that".into()
            }
            _ if !doubt.opaque.is_empty() => {
                format!("its rules use {}, which is not modelled", listed(doubt.opaque.iter().map(|name| quoted(name))))
            }
            Some(Obstacle::Strings) => "the tests on one string are too complex to decide together".into(),
            Some(Obstacle::Products) => "its rules multiply or divide two unknowns".into(),
            Some(Obstacle::Budget) => "the solver used up its budget".into(),
            None => "no proof was found, and no short or repetitive session shows a difference".to_owned(),
        };
        format!("for {} of {tool}, {cause}", if self.is_result { "results" } else { "calls" })
    }
}

impl Question for Gap<'_> {
    fn goal(&self, world: &World<'_>, tool: Tool) -> Term {
        let (lenient, strict, call) = (world.rules(self.lenient), world.rules(1 - self.lenient), world.horizon());
        let Some((node, _)) = strict.side.route(tool) else { return lenient.starts(tool, call) };
        let scope = &if self.is_result { world.at_answer(call) } else { world.at_start(call) };
        let misfits =
            self.refusals.iter().flatten().map(|refusal| !lenient.truth(&refusal.condition, scope).is_false());
        let misfits = Term::any(misfits) | self.is_variant(world.get(Attribute::Name, call));

        let clauses = || self.gates.clauses.iter().map(|position| &strict.policy.node(node).clauses[*position]);
        let stops =
            clauses().map(|clause| strict.takes(&clause.applies, tool, call) & strict.stops(tool, &clause.kind, scope));
        let closed = self.gates.flows.iter().map(|flow| !strict.passage(*flow, node, scope).is_some());
        let denies = misfits | Term::any(stops.chain(closed)) | self.is_out_of_order(world, node);
        if self.is_result {
            let at_once =
                || world.finish(call).equals(call + Term::integer(1)) & !world.get(Attribute::Cancelled, call);
            let arrives = world.get(Attribute::Delivered, call) & Term::bool(world.row.is_some()).implies(at_once());
            return arrives
                & lenient.starts(tool, call)
                & strict.starts(tool, call)
                & lenient.delivers(tool, call)
                & denies;
        }
        let asks = Term::any(clauses().filter_map(|clause| match &clause.kind {
            ClauseKind::Ask(rule) => {
                Some(strict.takes(&clause.applies, tool, call) & strict.truth(&rule.condition, scope).is_true())
            }
            _ => None,
        }));
        (denies | asks.and(|| !lenient.asks(tool, call))).and(|| lenient.starts(tool, call))
    }

    fn confirm(&self, steps: &[Step<'static>]) -> Option<Trace> {
        self.up_to_difference(steps)
            .or_else(|| self.probed(steps).iter().find_map(|steps| self.up_to_difference(steps)))
    }
}

fn verdict(step: &Step<'_>) -> Option<Verdict> {
    step.expect.as_ref().map(|expected| expected.verdict)
}

fn json_of<'a>(step: &'a mut Step<'static>) -> Option<&'a mut std::borrow::Cow<'static, str>> {
    match &mut step.event.as_mut()?.kind {
        EventKind::Open { context: json, .. }
        | EventKind::Call { args: json, .. }
        | EventKind::Result { value: json, .. } => Some(json),
        _ => None,
    }
}
