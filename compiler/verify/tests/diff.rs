//! What `diff` makes of pairs of policies.

mod rules;
mod signatures;
mod workflows;

use std::fmt::Write;

use aura_compiler::Compilation;
use aura_contract::manifest::Sources;
use aura_verify::Enforcer;
use aura_verify::diff::{Diff, Leniency, Relation, Version, diff};

use crate::support::{enforcer, render};

fn compiled(policy: &str, tools: &str) -> Compilation {
    let files = vec![("p.aura".into(), policy.into()), ("tools.json".into(), tools.into())];
    aura_compiler::compile("p.aura", &Sources { files })
}

/// Compares two compilations, and checks that each story ends in the difference that it claims.
#[cfg(test)]
fn compare(versions: &[Compilation; 2]) -> Diff {
    let policies = versions.each_ref().map(|version| {
        version.policy.as_ref().unwrap_or_else(|| panic!("{}", render(&version.sources, &version.diagnostics)))
    });
    let enforcers = policies.map(enforcer);
    let version =
        |at: usize| Version { policy: policies[at], sources: &versions[at].sources, enforcer: &enforcers[at] };
    let diff = diff(version(0), version(1));

    for (leniency, lenient) in [(&diff.widened, 1), (&diff.narrowed, 0)] {
        let Leniency::Shown(story) = leniency else { continue };
        let trace: Vec<_> = story.steps.iter().map(|step| step.step.clone()).collect();
        let rulings = enforcers.each_ref().map(|enforcer| enforcer.replay(&trace).unwrap());
        for (step, ruling) in rulings.iter().flat_map(|rulings| trace.iter().zip(rulings)) {
            assert!(step.expect.iter().all(|expected| expected.is_met_by(ruling.as_ref().unwrap())), "{story:?}");
        }
        let last = |side: usize| rulings[side].last().unwrap().as_ref().unwrap().verdict;
        assert!(last(lenient) > last(1 - lenient), "{story:?}");
    }
    diff
}

/// Asserts the relation of each pair, and its mirror image when the two are swapped.
#[track_caller]
fn assert_relations(build: impl Fn(&str) -> Compilation, cases: &[(Relation, &str, &str)]) {
    let mut wrong = String::new();
    for &(relation, old, new) in cases {
        let mirrored = match relation {
            Relation::Narrower => Relation::Wider,
            Relation::Wider => Relation::Narrower,
            same => same,
        };
        for (relation, old, new) in [(relation, old, new), (mirrored, new, old)] {
            let found = compare(&[old, new].map(&build));
            let brief = |leniency: &Leniency| match leniency {
                Leniency::Shown(story) => Vec::from_iter(story.steps.iter().map(|step| step.text.as_str())).join(" "),
                other => format!("{other:?}"),
            };
            if found.relation() != relation {
                _ = writeln!(
                    wrong,
                    "not {relation:?}: {old} => {new}\n  {}\n  {}",
                    brief(&found.widened),
                    brief(&found.narrowed)
                );
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Builds a policy from `template`, with the case's text in place of `$`.
fn in_policy(template: &str) -> impl Fn(&str) -> Compilation {
    move |text| compiled(&format!("policy p {}", template.replace('$', text)), "")
}

fn changes(old: &str, new: &str) -> Vec<String> {
    let changes = compare(&[old, new].map(|text| compiled(text, ""))).changes.into_iter();
    let line = |change: aura_verify::diff::Change| {
        format!("{} {}{}", change.kind.name(), change.subject, if change.objection.is_some() { "!" } else { "" })
    };
    changes.map(line).collect()
}

#[test]
fn changes_are_listed_once_each() {
    let old = "policy p const MAX = 9 node a(n: int) { require x: args.n<5 } node b(n: int) node gone()
        each a | b { require cap: args.n < MAX require rate: count(started *) < 9 } flow { start -> a  a -> b }";
    let new = "policy p const MAX = 8 @billable node a(n: int, note: string?) { require x: args.n < 5 } node b(n: int)
        each a | b { require cap: args.n < MAX require rate: count(started *) < 9 } flow { start -> a  a -> b at most 2 times }";
    assert_eq!(
        changes(old, new),
        [
            "changed node `a`",
            "added argument `note` of `a`",
            "reworded rule `x` of `a`",
            "changed rule `cap` of `a` and `b`",
            "changed edge `a -> b` of the flow",
            "removed node `gone`",
        ]
    );
    assert!(changes(old, old).is_empty());
}

#[test]
fn what_weakens_assurance_needs_review() {
    let policy = |name, rest| format!("policy {name} node a(n: int) {rest}");
    for (old, new, expected) in [
        (policy("p", ""), policy("q", ""), "changed the policy's name!"),
        (policy("p", "prove x at a: true"), policy("p", ""), "removed property `x`!"),
        (policy("p", ""), policy("p", "prove x at a: true"), "added property `x`"),
        (
            policy("p", "const M = 1 prove x at a: args.n < M"),
            policy("p", "const M = 2 prove x at a: args.n < M"),
            "changed property `x`!",
        ),
        (
            policy("p", "prove x at a: args.n < 1"),
            policy("p", "const M = 1 prove x at a: args.n < M"),
            "reworded property `x`",
        ),
        (policy("p", "node b() prove x at *: true"), policy("p", "prove x at *: true"), "removed node `b`"),
        (policy("p", ""), policy("p", r#"each a { waive dead_end "Why." }"#), "added waiver `dead_end` of `a`!"),
        (policy("p", r#"each a { waive dead_end "Why." }"#), policy("p", ""), "removed waiver `dead_end` of `a`"),
    ] {
        assert_eq!(changes(&old, &new), [expected]);
    }
    let sinks = |effect| {
        policy("p", "@outbound node b() prove x at @outbound: approved ").replace("node a", &format!("{effect} node a"))
    };
    assert_eq!(changes(&sinks("@outbound"), &sinks("")), ["changed node `a`", "changed property `x`!"]);
}

#[test]
fn one_edit_among_a_thousand_nodes_is_found() {
    let policy = |edit: &str| {
        let nodes = (0..1000).map(|at| format!("node n{at}(x: int) {{ require small: args.x < {at} }}\n"));
        let edges = (1..1000).map(|at| format!("n{} -> n{at}\n", at - 1));
        let (nodes, edges): (String, String) = (nodes.collect(), edges.collect());
        let rate = "each * { require rate: count(started *) < 5000 }";
        compiled(&format!("policy p {nodes} {rate} flow {{ start -> n0 {edges} {edit} }}"), "")
    };
    let diff = compare(&["", "n0 -> n500"].map(policy));
    assert_eq!((diff.relation(), diff.changes.len()), (Relation::Wider, 1));
}
