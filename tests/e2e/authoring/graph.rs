//! `aura graph`.

use super::rig::{finish, has, node, python_tool, text};
use crate::support::Scratch;

const TRIP: &str = r#"policy trip
origin contact
state { input request: string, notes: [string] merged by append, status: string }
node weather { writes notes  taints untrusted }
node calendar -> { notes: [string] } { writes notes  vouches result.notes as contact }
node book { reads request  writes status  attests pure  retries 2 }
node sorry { attests pure }
@outbound node mail(to: string) { require known: tainted(untrusted) implies args.to from contact }
node tip(amount: number) { require positive: args.amount > 0 }
workflow except mail | tip at most 9 steps {
  fork start -> weather, calendar
  join weather, calendar -> book
  book -> book at most 3 times if state.status == "failed"
  book -> sorry on failure
  book, sorry -> end
}
prove small at tip: args.amount < 10"#;

const REVIEW: &str = "policy review
node draft, check, publish()
flow { start -> draft  draft -> check, publish  check -> publish }
prove checked: ctl A[(not publish) U check]
prove possible: reachable check";

#[test]
fn a_workflow_its_labels_and_a_counterexample_are_drawn() {
    let scratch = Scratch::with(&[("trip.aura", TRIP)]);
    insta::assert_snapshot!(scratch.run(&["graph"]).exits(0).stdout);
    let labels = scratch.run(&["graph", "--show", "labels"]).exits(0).stdout;
    assert!(labels.contains("label untrusted") && !labels.contains("workflow") && !labels.contains("counterexample"));
}

#[test]
fn the_edges_of_a_counterexample_are_marked_and_no_others() {
    let scratch = Scratch::with(&[("review.aura", REVIEW)]);
    let marked = |options: &[&str]| {
        let dot = scratch.run(&[&["graph", "--format", "dot"], options].concat()).exits(0).stdout;
        let edges = dot.lines().filter(|line| line.contains("penwidth") && line.trim().starts_with("p0"));
        edges.map(|line| line.trim().split(" [").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    // The boxes are start, draft, check and publish.
    assert_eq!(marked(&[]), ["p0n0 -> p0n1", "p0n1 -> p0n3"]);
    assert_eq!(marked(&["--property", "possible"]), ["p0n0 -> p0n1", "p0n1 -> p0n2"]);
    has(&scratch.run(&["graph", "--property", "other"]).exits(2).stderr, &["no property `other`"]);
}

#[test]
fn names_stay_text_in_every_format() {
    let name = r#"a"];\N<b>&amp;#1;%%{x}"#;
    let policy =
        format!("policy p\nnode `{name}`()\nflow {{ start -> `{name}`  `{name}` -> `{name}` at most 2 times }}");
    let scratch = Scratch::with(&[("p.aura", &policy)]);
    for output in ["g.dot", "g.svg", "g.mmd"] {
        scratch.run(&["graph", "p.aura", "-o", output]).exits(0);
    }
    scratch.write("graphviz.svg", node(&scratch, "tests/authoring/dot.js", "g.dot").exits(0).stdout);
    for file in ["g.svg", "graphviz.svg"] {
        let read = "import sys, xml.etree.ElementTree as x; print(*(t.text for t in x.parse(sys.argv[1]).findall('.//{*}text')))";
        let written = finish(python_tool(&scratch, "python").args(["-c", read, file])).exits(0).stdout;
        assert_eq!(written.trim(), format!("flow start {name} at most 2 times"));
    }
    has(&text(&scratch, "g.mmd"), &[r#"["a#34;];#92;N#60;b#62;#38;amp;#35;1;#37;#37;{x}"]"#]);
}

#[test]
fn mermaid_gets_no_link_icon_or_emphasis() {
    let scratch = Scratch::with(&[("p.aura", "policy p\nnode `[a](b) fa:fa-x __c__ d__e`()")]);
    has(&scratch.run(&["graph"]).exits(0).stdout, &["#91;a](b) fa#58;fa-x #95;#95;c__ d__e"]);
}

#[test]
fn any_tangle_of_edges_is_laid_out_or_refused() {
    let mut random = fastrand::Rng::with_seed(7);
    let options = ["", " at most 2 times", " if count(started n0) < 3"];
    let scratch = Scratch::new();
    for edges in [1, 4, 8, 15, 25, 40, 400] {
        let mut edge = |_| format!("n{} -> n{}{}\n", random.usize(..8), random.usize(..8), options[random.usize(..3)]);
        let edges: String = (0..edges).map(&mut edge).collect();
        scratch.write(
            "p.aura",
            format!("policy p\nnode n0, n1, n2, n3, n4, n5, n6, n7()\nflow {{\nstart -> n0\n{edges}}}"),
        );
        let run = scratch.run(&["graph", "--format", "svg", "--show", "flows"]);
        if edges.lines().count() > 300 {
            has(&run.exits(2).stderr, &["too many for SVG"]);
        } else {
            let svg = run.exits(0).stdout;
            assert_eq!(svg.matches("fill=\"none\"").count(), edges.lines().count() + 1);
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        }
    }
}

#[test]
fn a_contract_is_drawn_as_its_policy_and_no_source_is_replaced() {
    let scratch = Scratch::with(&[("p.aura", &REVIEW.replace("prove checked", "// "))]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    assert_eq!(scratch.run(&["graph", "p.wasm"]).exits(0).stdout, scratch.run(&["graph", "p.aura"]).stdout);
    scratch.run(&["graph", "--format", "svg", "-o", "p.aura"]).exits(2);
}
