//! Edits of workflows, probes, rewrites and calibrations.

use aura_compiler::Compilation;
use aura_contract::Verdict;
use aura_contract::manifest::Sources;
use aura_verify::Enforcer;
use aura_verify::diff::Relation::{Equivalent, Incomparable, Narrower, Wider};
use aura_verify::diff::{ChangeKind, Leniency};
use fastrand::Rng;

use super::{assert_relations, compare};
use crate::support::enforcer;
use crate::support::sketch::{self, Features};

fn build(declarations: &str) -> Compilation {
    let calibration = |threshold| format!(r#"{{"format":1,"method":"risk","threshold":{threshold}}}"#);
    let files = [
        ("p.aura", format!("policy p\n{declarations}")),
        ("low.json", calibration(0.5)),
        ("high.json", calibration(0.9)),
    ];
    aura_compiler::compile("p.aura", &Sources { files: files.map(|(name, text)| (name.into(), text)).into() })
}

#[test]
fn edges_bounds_and_guards_are_compared() {
    let with_nodes = |text: &str| build(&format!("state {{ n: int }} node a {{ writes n }} node b() node c() {text}"));
    assert_relations(
        with_nodes,
        &[
            (
                Equivalent,
                "workflow { fork start -> a, b  a, b -> b, c }",
                "workflow { fork start -> a, b  a -> b, c  b -> b, c }",
            ),
            (
                Wider,
                "workflow { fork start -> a, b  a, b -> c  fork a -> a at most 1 times }",
                "workflow { fork start -> a, b  a, b -> c  fork a -> a at most 2 times }",
            ),
            (Equivalent, "workflow { start -> a  a -> b, c }", "workflow { a -> c  a -> b  start -> a }"),
            (Narrower, "workflow { start -> a  a -> b, c }", "workflow { start -> a  a -> b }"),
            (Narrower, "workflow { start -> a  fork a -> b, c }", "workflow { start -> a  a -> b, c }"),
            (Incomparable, "workflow { start -> a  a -> b  b -> c }", "workflow { start -> a  a -> c  c -> b }"),
            (
                Wider,
                "workflow { start -> a  a -> b  b -> a at most 7 times }",
                "workflow { start -> a  a -> b  b -> a at most 8 times }",
            ),
            (Wider, "workflow at most 9 steps { start -> a  a -> a }", "workflow { start -> a  a -> a }"),
            (Wider, "workflow { start -> a  a -> b if state.n < 5 }", "workflow { start -> a  a -> b if state.n < 9 }"),
            (
                Equivalent,
                "workflow { start -> a  a -> b if state.n < 5 }",
                "workflow { start -> a  a -> b if state.n <= 4 }",
            ),
        ],
    );
    assert_relations(
        build,
        &[
            (Narrower, "node a()", "node a() workflow { start -> a }"),
            (Wider, "node a() { retries 1 } workflow { start -> a }", "node a() { retries 2 } workflow { start -> a }"),
        ],
    );
}

#[test]
fn a_new_guard_counts_even_if_it_always_holds() {
    let version = |guard| build(&format!("node a() node b() workflow {{ start -> a  a -> b {guard}  b -> end }}"));
    assert!(!matches!(compare(&[version(""), version("if succeeded a")]).narrowed, Leniency::Never));
}

#[test]
fn breaking_edits_are_named() {
    let old = "state { k: int } node a { writes k } node b { reads k } workflow { start -> a  a -> b  b -> a at most 2 times }";
    for (from, to, expected) in [
        ("state { k: int }", "", &["a key that is still read was removed"][..]),
        ("{ writes k }", "()", &["a key lost its only writer"]),
        (" at most 2 times", "", &["a loop lost its bound"]),
        ("node b", "@billable node b", &["a node gained an effect"]),
        ("2 times", "1 times", &[]),
    ] {
        let changes = compare(&[build(old), build(&old.replace(from, to))]).changes;
        let breaking = changes.iter().filter(|change| change.kind == ChangeKind::Breaking);
        assert_eq!(Vec::from_iter(breaking.filter_map(|change| change.objection)), expected, "{from}");
        assert!(!changes.is_empty());
    }
}

#[test]
fn a_changed_rewrite_probe_or_calibration_needs_review() {
    let old = r#"probe score(id: string) -> { value: number } calibration gate = "low.json"
        node a(id: string) -> { x: int, y: int } { ask unsure: not gate.accepts(score(args.id).value) drops result.x masks secrets }"#;
    for (from, to, subjects) in [
        ("result.x", "result.y", 2),
        ("masks secrets", "", 1),
        ("masks secrets", "masks secrets if args.id != \"\"", 1),
        ("value: number", "value: int", 1),
        ("low.json", "high.json", 1),
        ("unsure", "doubtful", 0),
    ] {
        let changes = compare(&[build(old), build(&old.replace(from, to))]).changes;
        assert_eq!(changes.iter().filter(|change| change.objection.is_some()).count(), subjects, "{changes:?}");
    }
    assert_relations(build, &[(Narrower, old, &old.replace("low.json", "high.json"))]);
}

#[test]
fn no_random_run_contradicts_a_proof_about_an_edited_workflow() {
    let (mut proved, mut shown) = (0, 0);
    let seeds = std::env::var("AURA_DIFF_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let features = Features { forks: rng.bool(), bounds: true, guards: true };
        let old = [sketch::nodes(rng), sketch::lines(rng, features)].concat();
        let edit = |rng: &mut Rng| {
            let (mut new, at) = (old.clone(), rng.usize(..old.len()));
            let swaps = [
                ("1", "2"),
                ("fork ", ""),
                ("each ", ""),
                ("join ", ""),
                (" on failure", ""),
                ("retries 1", ""),
                ("2", "1"),
            ];
            let (from, to) = swaps[rng.usize(..swaps.len())];
            match rng.usize(..8) {
                0 if old[at].contains("->") => _ = new.remove(at),
                1 if old[at].contains("->") => new[at..].rotate_left(1),
                _ => new[at] = old[at].replace(from, to),
            }
            new
        };
        let new = std::iter::repeat_with(|| edit(rng)).find(|new| *new != old).unwrap();
        let sources = [&old, &new].map(|lines| lines.join("\n") + "}");
        let versions = sources.each_ref().map(|source| build(source));
        let (diff, policies) = (compare(&versions), versions.each_ref().map(|it| it.policy.as_ref().unwrap()));
        for (lenient, leniency) in [&diff.narrowed, &diff.widened].into_iter().enumerate() {
            shown += u64::from(matches!(leniency, Leniency::Shown(_)));
            if !matches!(leniency, Leniency::Never) {
                continue;
            }
            proved += 1;
            for _ in 0..40 {
                let trace = sketch::play(policies[lenient], rng, 10);
                let [ours, theirs] =
                    [lenient, 1 - lenient].map(|side| enforcer(policies[side]).replay(&trace).unwrap());
                let verdicts =
                    ours.iter().zip(&theirs).filter_map(|(a, b)| Some((a.as_ref()?.verdict, b.as_ref()?.verdict)));
                let parting = verdicts.into_iter().find(|(a, b)| a != b);
                assert_ne!(
                    parting,
                    Some((Verdict::Allow, Verdict::Deny)),
                    "seed {seed}, side {lenient}:\n{}",
                    sources.join("\n\n")
                );
            }
        }
    }
    println!("{proved} proved and {shown} shown of {}", 2 * seeds);
    assert!(proved >= seeds / 3 && shown >= seeds / 3, "the test is idle: {proved} proofs, {shown} differences");
}
