//! The checks on a flow's graph: `unreachable`, `dead_end`, `unbounded_loop` and `repeatable_effect`.

use aura_contract::selector::{NameSet, NodeId};
use aura_ir::policy::{BILLABLE, BUILT_IN_EFFECTS, ClauseKind, Edge, IRREVERSIBLE};
use aura_ir::{Check, Diagnostic};
use petgraph::visit::EdgeRef;

use super::calls::{Calls, is_literal};
use super::words::{quoted, route};
use super::{Checker, Finding};
use crate::graph::{Arrow, FlowGraph, Place};
use crate::prove::Want;

pub(super) fn check(checker: &Checker, graph: &FlowGraph) -> Vec<Finding> {
    let reachable = graph.reachable();
    let finishing = graph.place_of(NodeId::END).map(|end| graph.reaching(end));
    let components = graph.components(|_| true);

    let mut findings = unbounded_loops(checker, graph);
    for place in graph.places() {
        let Some(id) = graph.node(place) else { continue };
        if !reachable[place.index()] {
            findings.push(Finding::new(Check::Unreachable, id, unreachable(graph, place)));
        }
        if finishing.as_ref().is_some_and(|finishing| !finishing[place.index()]) {
            findings.push(Finding::new(Check::DeadEnd, id, dead_end(graph, place)));
        }
        let repeatable = repeatable_effect(checker, graph, place, &components);
        findings.extend(repeatable.map(|diagnostic| Finding::new(Check::RepeatableEffect, id, diagnostic)));
    }
    findings.into_iter().map(Finding::on_its_own).collect()
}

fn unreachable(graph: &FlowGraph, place: Place) -> Diagnostic {
    let name = graph.name(place);
    let message = format!("`start` cannot reach {} in {}", quoted(&name), graph.title());
    let label = match graph.predecessors(place).find(|&before| before != place) {
        None => format!("no edge leads to {}", quoted(&name)),
        Some(before) => format!("{} follows {}, which is out of reach too", quoted(&name), quoted(&graph.name(before))),
    };
    Diagnostic::finding(Check::Unreachable, message, graph.first_mention(place), label)
        .with_note("a flow denies every call to a node that it names unless an edge leads there")
        .with_help(format!("add an edge such as {}, or take it out of the flow", route(&["start".into(), name])))
}

pub(super) fn dead_end(graph: &FlowGraph, place: Place) -> Diagnostic {
    let name = graph.name(place);
    let message = format!("{} cannot reach `end` in {}", quoted(&name), graph.title());
    let (span, label) = match graph.arrows_from(place).find(|arrow| arrow.target() != place) {
        None => (graph.first_mention(place), format!("no edge leads on from {}", quoted(&name))),
        Some(arrow) => (arrow.weight().span, format!("{} cannot reach it either", quoted(&graph.name(arrow.target())))),
    };
    Diagnostic::finding(Check::DeadEnd, message, span, label)
        .with_note(match graph.net {
            Some(_) => "the workflow names `end`, so every branch has to lead there",
            None => "this flow names `end`, so an agent that gets here can never finish its turn",
        })
        .with_help(format!("add an edge such as {}", route(&[name, "end".into()])))
}

fn unbounded_loops(checker: &Checker, graph: &FlowGraph) -> Vec<Finding> {
    // Leaving out the nodes with a waiver removes exactly the cycles that they accept.
    let counts = |edge: &Edge| edge.at_most.is_none() && !checker.policy.node(edge.to).waives(Check::UnboundedLoop);
    let finding = |cycle: Vec<Arrow>| {
        let note = format!("no edge of the cycle {} has a bound", route(&graph.names(&cycle)));
        Some(Finding::new(
            Check::UnboundedLoop,
            cycle.last()?.weight().to,
            unbounded_loop(graph, &cycle)?.with_note(note),
        ))
    };
    graph.cycles(counts).into_iter().filter_map(finding).collect()
}

pub(super) fn unbounded_loop(graph: &FlowGraph, cycle: &[Arrow]) -> Option<Diagnostic> {
    let closing = cycle.last()?;
    let (message, steps) = (format!("{} can loop without end", graph.title()), route(&graph.names(&[*closing])));
    let help = format!("bound one of its edges, as in {} at most 3 times`", steps.trim_end_matches('`'));
    let label = format!("{steps} closes the cycle");
    Some(Diagnostic::finding(Check::UnboundedLoop, message, closing.weight().span, label).with_help(help))
}

fn repeatable_effect(checker: &Checker, graph: &FlowGraph, place: Place, components: &[usize]) -> Option<Diagnostic> {
    let onward = graph.onward(place, components)?;
    let id = graph.node(place)?;
    let node = checker.policy.node(id);
    let cases = Calls::cases(id, node);
    let effect = [BILLABLE, IRREVERSIBLE]
        .into_iter()
        .find(|&effect| cases.iter().any(|calls| can_repeat(checker, calls, effect)))?;

    let cycle = graph.cycle_through(onward, components);
    let message = format!("{} is `@{}` and can be repeated", quoted(&node.name), BUILT_IN_EFFECTS[effect]);
    let partial = node.clauses.iter().find(|clause| matches!(clause.kind, ClauseKind::Once { .. }));
    let label = if partial.is_some() { "some of its calls have no `once per`" } else { "it has no `once per`" };
    let mut diagnostic = Diagnostic::finding(Check::RepeatableEffect, message, node.span, label)
        .with_label(onward.weight().span, "a cycle through it starts here")
        .with_note(format!("it lies on the cycle {} of {}", route(&cycle), graph.title()))
        .with_help("add `once per` with a value that identifies the action, as in `once per args.order_id`");
    if let Some(once) = partial {
        diagnostic = diagnostic.with_label(once.span, "this applies to other calls");
    }
    Some(diagnostic)
}

/// Whether a call may have the effect without spending a `once per` value.
pub(super) fn can_repeat(checker: &Checker, calls: &Calls, effect: usize) -> bool {
    let has_effect = calls.has_any(NameSet::of(effect));
    let spends = calls.gates().into_iter().filter(|gate| matches!(gate.clause.kind, ClauseKind::Once { .. }));
    let spends = calls.any_of(spends.map(|gate| gate.when));
    if is_literal(&has_effect, false) || is_literal(&spends, true) {
        return false;
    }
    is_literal(&spends, false) || !checker.is_impossible(calls.id, &[(has_effect, Want::True), (spends, Want::False)])
}
