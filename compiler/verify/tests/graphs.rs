//! `terminates`, `ctl`, and the checks on large flows.

use aura_contract::manifest::ProofVerdict::{self, Proved, Violated};
use aura_contract::selector::NodeId;
use aura_ir::policy::{Edge, Flow};
use aura_ir::property::{Claim, Formula, Paths, Property};
use aura_ir::{Policy, Span};

use crate::support::{compile, enforcer, report, report_on};

const EDITORIAL: &str =
    "start -> draft  draft -> review  review -> draft at most 3 times  review -> publish  publish -> end";

fn decide(edges: &str, claim: &str) -> (ProofVerdict, String) {
    let text = format!("policy p node draft() node review() node publish() flow {{ {edges} }} prove it: {claim}");
    let property = report(&text).properties.remove(0);
    assert!(property.summary.contains("the graph alone"), "{}", property.summary);
    (property.verdict, property.path.join(" "))
}

#[test]
fn ctl_verdicts_come_with_a_path() {
    for (formula, verdict, path) in [
        ("EF publish", Proved, "start draft review publish"),
        ("AF end", Violated, "start draft review draft"),
        ("AG (review implies (AX publish))", Violated, "start draft review draft"),
        ("AG (not publish)", Violated, "start draft review publish"),
        ("A[(not publish) U review]", Proved, "start draft review"),
        ("A[(not review) U publish]", Violated, "start draft review"),
        ("A[(not end) U publish]", Violated, "start draft review draft"),
        ("EF (EG end)", Proved, "start draft review publish end end"),
        ("AG (EF end)", Proved, "start draft review draft"),
        ("EX review", Violated, "start draft"),
    ] {
        assert_eq!(decide(EDITORIAL, &format!("ctl {formula}")), (verdict, path.into()), "{formula}");
    }
}

#[test]
fn termination_needs_a_bound_on_every_cycle() {
    assert_eq!(decide(EDITORIAL, "terminates"), (Proved, String::new()));
    for (edges, path) in [
        ("publish -> review", "start draft review publish review"),
        ("review -> draft on failure", "start draft review draft"),
        ("draft -> draft", "start draft draft"),
    ] {
        assert_eq!(decide(&format!("{EDITORIAL} {edges}"), "terminates"), (Violated, path.into()), "{edges}");
    }
    assert_eq!(decide("start -> draft  review -> review", "terminates"), (Violated, "review review".into()));
}

/// `count` nodes after `end`, of which place 0 is `start`, and one flow with these edges.
fn graph_policy(count: usize, edges: impl IntoIterator<Item = (usize, usize)>, claims: Vec<Claim>) -> Policy {
    let mut policy = compile("policy p node n()");
    let (model, span) = (policy.nodes[1].clone(), Span::default());
    policy.nodes.truncate(1);
    policy.nodes.extend((1..=count).map(|place| aura_ir::Node { name: place.to_string().into(), ..model.clone() }));
    let edge = |(from, to)| Edge {
        from: node_at(from),
        to: NodeId(to as u32),
        on_failure: false,
        at_most: None,
        guard: None,
        span,
    };
    policy.flows = vec![Flow { name: None, span, edges: edges.into_iter().map(edge).collect() }];
    policy.properties = claims.into_iter().map(|claim| Property { name: "p".into(), claim, span }).collect();
    policy
}

fn node_at(place: usize) -> Option<NodeId> {
    (place > 0).then_some(NodeId(place as u32))
}

fn random_formula(random: &mut fastrand::Rng, depth: usize) -> Formula {
    if depth == 0 {
        return Formula::At(node_at(random.usize(..5)));
    }
    let paths = if random.bool() { Paths::All } else { Paths::Some };
    let [first, second] = [depth - 1, random.usize(..depth)].map(|depth| random_formula(random, depth));
    match random.usize(..8) {
        0 | 1 => Formula::Not(first.into()),
        2 => Formula::And(vec![first, second]),
        3 => Formula::Or(vec![first, second]),
        4 => Formula::Next(paths, first.into()),
        5 => Formula::Finally(paths, first.into()),
        6 => Formula::Globally(paths, first.into()),
        _ => Formula::Until(paths, first.into(), second.into()),
    }
}

/// The textbook meaning, by unrolling each fixpoint once per place.
fn holds(formula: &Formula, next: &[Vec<usize>]) -> Vec<bool> {
    let each = |test: &dyn Fn(usize) -> bool| (0..next.len()).map(test).collect::<Vec<_>>();
    let after = |paths: &Paths, set: &[bool], place: usize| match paths {
        Paths::All => next[place].iter().all(|&to| set[to]),
        Paths::Some => next[place].iter().any(|&to| set[to]),
    };
    let fixpoint = |first, step: &dyn Fn(&[bool], usize) -> bool| {
        (0..=next.len()).fold(vec![first; next.len()], |set, _| each(&|place| step(&set, place)))
    };
    let at = |formula: &Formula, place: usize| holds(formula, next)[place];
    match formula {
        Formula::At(node) => each(&|place| node_at(place) == *node),
        Formula::Not(inner) => holds(inner, next).into_iter().map(|value| !value).collect(),
        Formula::And(parts) => each(&|place| parts.iter().all(|part| at(part, place))),
        Formula::Or(parts) => each(&|place| parts.iter().any(|part| at(part, place))),
        Formula::Next(paths, inner) => {
            let inner = holds(inner, next);
            each(&|place| after(paths, &inner, place))
        }
        Formula::Finally(paths, goal) => {
            let goal = holds(goal, next);
            fixpoint(false, &|set, place| goal[place] || after(paths, set, place))
        }
        Formula::Globally(paths, inner) => {
            let inner = holds(inner, next);
            fixpoint(true, &|set, place| inner[place] && after(paths, set, place))
        }
        Formula::Until(paths, meanwhile, goal) => {
            let (meanwhile, goal) = (holds(meanwhile, next), holds(goal, next));
            fixpoint(false, &|set, place| goal[place] || (meanwhile[place] && after(paths, set, place)))
        }
    }
}

#[test]
fn ctl_agrees_with_its_definition() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..150 {
        let edges: Vec<_> = (0..random.usize(1..10)).map(|_| (random.usize(..5), random.usize(1..5))).collect();
        let mut next = vec![Vec::new(); 5];
        edges.iter().for_each(|&(from, to)| next[from].push(to));
        next.iter_mut()
            .enumerate()
            .filter(|(_, targets)| targets.is_empty())
            .for_each(|(at, targets)| targets.push(at));

        let formulas: Vec<_> = (0..20).map(|round| random_formula(&mut random, 1 + round % 3)).collect();
        let claims = formulas.iter().map(|formula| Claim::Ctl(0, formula.clone())).collect();
        for (formula, report) in formulas.iter().zip(report_on(&graph_policy(4, edges.clone(), claims)).properties) {
            assert_eq!(report.verdict == Proved, holds(formula, &next)[0], "{edges:?} {formula:?}");
            let path: Vec<usize> = report.path.iter().map(|name| name.parse().unwrap_or(0)).collect();
            assert!(path[0] == 0 && path.windows(2).all(|step| next[step[0]].contains(&step[1])), "{edges:?} {path:?}");
        }
    }
}

#[test]
fn a_ring_of_100_000_nodes_overflows_nothing() {
    const COUNT: usize = 100_000;
    let edges = (0..COUNT).map(|place| (place, place + 1)).chain([(COUNT, 1)]);
    let reaches_last = Formula::Finally(Paths::All, Formula::At(node_at(COUNT)).into());
    let report = report_on(&graph_policy(COUNT, edges, vec![Claim::Ctl(0, reaches_last), Claim::Terminates]));
    let verdicts: Vec<_> = report.properties.iter().map(|property| (property.verdict, property.path.len())).collect();
    assert_eq!(verdicts, [(Proved, COUNT + 1), (Violated, COUNT + 2)]);
    assert_eq!(Vec::from_iter(report.findings.iter().map(|finding| finding.code)), ["unbounded_loop"]);
    assert!(report.findings[0].notes[0].contains("`1 -> 2 -> 3 -> 4 -> 5 -> … -> 99997 -> "));
}

#[test]
fn a_long_chain_with_rules_is_clean_and_reports_its_progress() {
    const COUNT: usize = 2000;
    let nodes = (0..COUNT).map(|at| format!("node n{at}(x: int) {{ require small: args.x < {at} }}\n"));
    let edges = (1..COUNT).map(|at| format!("n{} -> n{at}\n", at - 1));
    let (nodes, edges): (String, String) = (nodes.collect(), edges.collect());
    let policy =
        compile(&format!("policy p {nodes} flow {{ start -> n0 {edges} n1999 -> end }} prove done: ctl AF end"));

    let seen = std::sync::Mutex::new(Vec::new());
    let report = aura_verify::verify(&policy, &enforcer(&policy), &|progress| seen.lock().unwrap().push(progress));
    assert_eq!((report.findings, report.properties[0].verdict), (Vec::new(), Proved));
    let seen = seen.into_inner().unwrap();
    assert!(seen.iter().map(|progress| progress.done).eq(1..=seen[0].total));
}
