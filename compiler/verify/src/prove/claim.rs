//! A claim as a question for the search, and the reference evaluator's word on a trace.

use aura_contract::event::Mode;
use aura_contract::trace::{Clock, Expectation, Step};
use aura_contract::{Builtin, Decimal, Event, EventKind, Ruling, Value, Verdict};
use aura_ir::property::{Claim, Property};
use aura_ir::{Expr, ExprKind, Policy};
use aura_reference::{Bindings, Reference};

use super::induction::{Doubt, rule_out, selections};
use crate::checks::words::quoted;
use crate::model::{Catalog, Tool, World};
use crate::search::{Effort, Question, Trace, excerpt};
use crate::smt::{self, Term};

pub(super) struct Refutation<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) policy: &'a Policy,
    pub(super) property: &'a Property,
}

/// Submits the steps, and gives them back with their decisions and with no approval that was not asked for.
pub(crate) fn decided(reference: &mut Reference<'_>, steps: &[Step<'static>]) -> Trace {
    let mut clock = Clock::new(steps.iter().find_map(|step| step.at).unwrap_or(Decimal::ZERO));
    let decide = |step: &Step<'static>| {
        let now = clock.advance(step);
        reference.tick(now);
        let ruling =
            step.event.as_ref().and_then(|event| reference.submit_with(event, now, step.approved, &step.probes));
        let approved = step.approved && ruling.as_ref().is_some_and(|ruling| ruling.verdict == Verdict::Ask);
        let expect = ruling
            .map(|Ruling { verdict, rules }| Expectation { verdict, rules: (!rules.is_empty()).then_some(rules) });
        Step { approved, expect, ..step.clone() }
    };
    steps.iter().map(decide).collect()
}

impl Question for Refutation<'_> {
    fn goal(&self, world: &World<'_>, tool: Tool) -> Term {
        let (rules, horizon) = (world.rules(0), world.horizon());
        let starts = if tool.is_call() { rules.starts(tool, horizon) } else { Term::TRUE };
        starts.and(|| !rules.upholds(&self.property.claim, tool, horizon))
    }

    fn confirm(&self, steps: &[Step<'static>]) -> Option<Trace> {
        let mut reference = Reference::new(self.policy, Mode::Enforce);
        reference.watch(self.property);
        let trace = decided(&mut reference, steps);
        (reference.falsified() || reference.reached()).then_some(trace)
    }
}

impl Refutation<'_> {
    /// What the claim is asked about: each tool with the expressions that it reads, or a tick.
    pub(super) fn cases(&self) -> Vec<(Tool, Option<&Expr>)> {
        let tools = |node| self.catalog.sides[0].tools(node).iter().copied();
        match &self.property.claim {
            Claim::Always(condition) => vec![(Tool::NOTHING, Some(condition))],
            Claim::At(all) => all
                .iter()
                .flat_map(|(node, _, condition)| tools(*node).map(move |tool| (tool, Some(condition))))
                .collect(),
            Claim::Reachable(all) => all.iter().flat_map(|(node, _)| tools(*node).map(|tool| (tool, None))).collect(),
            Claim::Terminates | Claim::Ctl(..) => Vec::new(),
        }
    }

    /// Proves that the claim cannot fail in one of its cases.
    pub(super) fn rule_out(
        &self,
        tool: Tool,
        condition: Option<&Expr>,
        hypothesis: Option<&Claim>,
        effort: Effort,
    ) -> Result<(), Doubt> {
        smt::scope(|| {
            let mut world = World::open(self.catalog);
            world.hypothesis = hypothesis;
            condition.into_iter().flat_map(selections).for_each(|nodes| world.focus_on(0, &nodes));
            rule_out(&world, world.next_is(tool) & self.goal(&world, tool), effort)
        })
    }

    /// What holds at the end of a confirmed trace.
    pub(super) fn conclusion(&self, trace: &Trace) -> String {
        let last = trace.last().and_then(|step| step.event.as_ref());
        let (name, args, folder) = match last.map(|event| &event.kind) {
            Some(EventKind::Call { tool, args, cwd, .. }) => (tool.as_ref(), args.as_ref(), cwd.as_deref()),
            _ => ("end", "{}", None),
        };
        let mut reference = Reference::new(self.policy, Mode::Enforce);
        let tool = self.catalog.tool_named(name);
        let (occasion, case, before) = match self.property.claim {
            Claim::Reachable(_) => return format!("So {} can start.", quoted(name)),
            Claim::Always(_) => ("Now".to_owned(), Tool::NOTHING, &trace[..]),
            _ => (format!("At this call to {}", quoted(name)), tool, &trace[..trace.len().saturating_sub(1)]),
        };
        decided(&mut reference, before);
        trace.iter().filter_map(|step| step.at).for_each(|at| reference.tick(at));
        // The probes have to answer as they did for the last step, which an event that changes nothing brings about.
        if let Some((step, event)) = trace.last().zip(last).filter(|(step, _)| !step.probes.is_empty()) {
            let now = trace.iter().rev().find_map(|step| step.at).unwrap_or_default();
            let idle = Event { session: event.session.clone(), kind: EventKind::Cancel { id: "".into() } };
            reference.submit_with(&idle, now, false, &step.probes);
        }
        let args = self.catalog.sides[0].route(tool).and_then(|(_, signature)| signature.args.decode(args).ok());
        let bindings = Bindings {
            args: args.unwrap_or_default(),
            folder: folder.map(Into::into),
            result: None,
            approved: trace.last().is_some_and(|step| step.approved),
        };

        let sessions = trace.iter().rev().filter_map(|step| Some(step.event.as_ref()?.session.as_ref()));
        let condition = self.cases().into_iter().find(|(tool, _)| *tool == case).and_then(|(_, condition)| condition);
        let grounds = |session| {
            let value = |expr: &Expr| reference.evaluate(expr, session, bindings.clone());
            match value(condition?) {
                Ok(Value::Bool(true)) => None,
                Ok(_) => {
                    Some(format!("is false{}", comparison(condition?, &|expr| value(expr).ok()).unwrap_or_default()))
                }
                Err(_) => Some("cannot be evaluated, which counts as false".to_owned()),
            }
        };
        format!("{occasion} the claim {}.", sessions.into_iter().find_map(grounds).unwrap_or("is false".into()))
    }
}

/// The two sides of a claim that is one comparison.
fn comparison(condition: &Expr, value: &dyn Fn(&Expr) -> Option<Value>) -> Option<String> {
    match &condition.kind {
        ExprKind::Not(inner) => comparison(inner, value),
        ExprKind::Call(Builtin::Less | Builtin::LessOrEqual | Builtin::Equal, sides) => {
            let shown = |side: usize| Some(excerpt(&value(sides.get(side)?)?.to_json()));
            // A source that stands for a bool is spelt as a comparison, which its author never wrote.
            (sides.first()?.span != sides.last()?.span).then_some(())?;
            Some(format!(": it compares {} with {}", shown(0)?, shown(1)?))
        }
        _ => None,
    }
}
