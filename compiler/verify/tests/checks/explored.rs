//! Holds the checks on a workflow's graph to a plain exploration of every run of small random workflows.
//!
//! Whatever a run shows has to be reported. Without forks and bounds, whatever is reported has to be shown by a run.

use std::collections::{BTreeSet, HashSet, VecDeque};

use aura_contract::manifest::ProofVerdict;
use aura_contract::selector::NodeId;
use aura_contract::workflow::{Marking, Passage};
use aura_ir::Policy;
use aura_ir::diagnostic::Basis;
use aura_ir::workflow::{Access, Step};
use fastrand::Rng;

use crate::support::sketch::{self, Features, NODES};
use crate::support::{compile, report_on};

const STATES: usize = 600;
const TAINTING: [&str; 2] = ["a", "c"];

#[derive(Clone, Debug, Default)]
struct State {
    marking: Marking,
    running: Vec<NodeId>,
    written: BTreeSet<String>,
    /// The keys that were last written by a step that taints.
    labelled: BTreeSet<String>,
    started: BTreeSet<NodeId>,
}

#[derive(Debug, Default)]
struct Seen {
    started: BTreeSet<String>,
    repeated: BTreeSet<String>,
    /// A node and a key.
    unwritten: BTreeSet<(String, String)>,
    /// The nodes that read a labelled key.
    leaks: BTreeSet<String>,
    conflicts: BTreeSet<String>,
    is_complete: bool,
    /// Whether a run had more calls than any run without an unbounded loop can.
    is_endless: bool,
}

#[cfg(test)]
fn explore(policy: &Policy) -> Seen {
    let workflow = policy.workflow.as_ref().unwrap();
    let machine = workflow.machine(|_| String::new());
    let keys = |accesses: &[Access]| BTreeSet::from_iter(accesses.iter().map(|access| access.name.to_string()));
    let (mut seen, mut known, mut waiting) = (Seen::default(), HashSet::new(), VecDeque::from([State::default()]));
    while let Some(state) = waiting.pop_front().filter(|_| known.len() < STATES) {
        let mut next = Vec::new();
        for Step { node, reads, writes, .. } in workflow.steps.iter().filter(|step| step.node != NodeId::END) {
            let edge = machine.incoming(*node).iter().find(|edge| machine.obstacle(&state.marking, **edge).is_none());
            let passage = machine.excuses(&state.marking, *node).then_some(Passage::Excused);
            if let Some(passage) = passage.or(edge.copied().map(Passage::Edge)) {
                let name = policy.node(*node).name.to_string();
                seen.unwritten.extend(keys(reads).difference(&state.written).map(|key| (name.clone(), key.clone())));
                seen.leaks.extend(keys(reads).intersection(&state.labelled).map(|_| name.clone()));
                // That one step can be beside itself is a finding only where it fans out.
                for other in state.running.iter().filter(|other| *other != node) {
                    seen.conflicts
                        .extend(keys(writes).intersection(&keys(&workflow.step(*other).unwrap().writes)).cloned());
                }
                let mut after = state.clone();
                machine.start(&mut after.marking, *node, passage);
                after.running.insert(after.running.partition_point(|other| other < node), *node);
                seen.repeated.extend((!after.started.insert(*node)).then(|| name.clone()));
                seen.started.insert(name);
                next.push(after);
            }
            for succeeds in [true, false] {
                let Ok(position) = state.running.binary_search(node) else { break };
                let mut after = state.clone();
                machine.finish(&mut after.marking, after.running.remove(position), succeeds);
                for key in keys(writes).into_iter().filter(|_| succeeds) {
                    after.labelled.remove(&key);
                    after.labelled.extend(TAINTING.contains(&policy.node(*node).name.as_str()).then(|| key.clone()));
                    after.written.insert(key);
                }
                next.push(after);
            }
        }
        waiting.extend(next.into_iter().filter(|state| known.insert(format!("{state:?}"))));
    }
    seen.is_complete = known.len() < STATES;

    // With no forks a run is one path, and it is endless if it comes back to a marking.
    let mut layer = vec![Marking::default()];
    for _ in 0..=NODES.len() {
        let moves = layer.iter().flat_map(|marking| (0..).zip(&workflow.edges).map(move |edge| (marking, edge)));
        let open =
            moves.filter(|(marking, (at, edge))| edge.to != NodeId::END && machine.obstacle(marking, *at).is_none());
        let taken = open.flat_map(|(marking, (at, edge))| {
            [true, false].map(|succeeds| {
                let mut after = marking.clone();
                machine.start(&mut after, edge.to, Passage::Edge(at));
                machine.finish(&mut after, edge.to, succeeds);
                after
            })
        });
        let mut distinct = HashSet::new();
        layer = taken.filter(|marking| distinct.insert(format!("{marking:?}"))).take(STATES).collect();
    }
    seen.is_endless = !layer.is_empty();
    seen
}

fn source(rng: &mut Rng, features: Features) -> String {
    let mut node = |name| {
        let mut clause = |verb| {
            ["x", "y", "z", "", ""].map(|key| if key.is_empty() { String::new() } else { format!("{verb} {key}") })
                [rng.usize(..5)]
            .clone()
        };
        let label = if TAINTING.contains(&name) { "taints" } else { "clears" };
        let labels = format!("{label} private waive unsafe_sanitizer \"It is a test.\"");
        format!("@billable @outbound node {name}(..) {{ {} {} {labels} }}", clause("reads"), clause("writes"))
    };
    let nodes = NODES.map(&mut node).join("\n");
    format!(
        "policy p\nstate {{ x: int, y: int, z: int }}\nprove ends: terminates\n{nodes}\n{}}}",
        sketch::lines(rng, features).join("\n")
    )
}

#[test]
fn the_checks_agree_with_every_run() {
    let (mut conflicts, mut false_conflicts, mut unwritten, mut once) = (0, 0, 0, 0);
    for seed in 0..std::env::var("AURA_WORKFLOWS").map_or(160, |count| count.parse().unwrap()) {
        let is_plain = seed % 4 == 0;
        let source =
            source(&mut Rng::with_seed(seed), Features { forks: !is_plain, bounds: seed % 4 == 1, guards: false });
        let policy = compile(&source);
        let (seen, report) = (explore(&policy), report_on(&policy));
        let names = |text: &str| Vec::from_iter(text.split('`').skip(1).step_by(2).map(String::from));
        let found =
            |code: &'static str| report.findings.iter().filter(move |it| it.code == code).map(|it| names(&it.message));
        let context = format!("seed {seed}:\n{source}\n{seen:?}");

        let unreachable = BTreeSet::from_iter(found("unreachable").filter_map(|names| names.get(1).cloned()));
        let reads = BTreeSet::from_iter(found("read_before_write").map(|names| (names[0].clone(), names[1].clone())));
        let keys = BTreeSet::from_iter(found("write_conflict").filter_map(|names| names.last().cloned()));
        let single =
            report.grounds.iter().filter(|it| it.basis == Basis::Decided).map(|it| names(&it.reason).remove(0));
        let single = BTreeSet::from_iter(single);
        assert!(unreachable.is_disjoint(&seen.started), "{context}");
        assert!(reads.is_superset(&seen.unwritten), "{context}");
        assert!(keys.is_superset(&seen.conflicts), "{context}");
        assert!(
            BTreeSet::from_iter(found("tainted_state").filter_map(|mut names| names.pop())).is_superset(&seen.leaks),
            "{context}"
        );
        assert!(single.is_disjoint(&seen.repeated), "{context}");
        if is_plain {
            assert!(seen.is_complete && unreachable.len() + seen.started.len() == NODES.len(), "{context}");
            assert_eq!((&reads, &keys), (&seen.unwritten, &seen.conflicts), "{context}");
            let loops = found("unbounded_loop").count() > 0;
            assert!(loops == seen.is_endless || (loops && !unreachable.is_empty()), "{context}");
            assert_eq!(loops, report.properties[0].verdict == ProofVerdict::Violated, "{context}");
        }
        let pairs = BTreeSet::from_iter(found("write_conflict").filter_map(|names| names.get(2).cloned()));
        false_conflicts +=
            if seen.is_complete && seed % 4 != 1 { pairs.difference(&seen.conflicts).count() } else { 0 };
        (conflicts, unwritten, once) =
            (conflicts + seen.conflicts.len(), unwritten + seen.unwritten.len(), once + single.len());
    }
    let tally =
        format!("{conflicts} conflicts, {false_conflicts} false, {unwritten} unwritten reads, {once} single calls");
    println!("{tally}");
    assert!(conflicts >= 10 && unwritten >= 10 && once >= 10 && false_conflicts * 10 <= conflicts, "{tally}");
}
