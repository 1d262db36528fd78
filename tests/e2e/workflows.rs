//! `aura import gebra`, and what `aura check` says of a workflow.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A document with these edges, in which `fetch` and `check` may loop on the counter `n`.
fn document(counter: &str, edges: &str) -> String {
    format!(
        "ir_version: '1.0'
entry: fetch
finish: done
state: {{n: {counter}, m: int}}
nodes:
- {{id: fetch, annotations: {{pure: true, output: [n]}}}}
- {{id: check, annotations: {{pure: true}}}}
- {{id: review, annotations: {{pure: true}}}}
- {{id: done}}
edges:
- {{from: fetch, to: check}}
{edges}"
    )
}

fn router(from: &str, test: &str, then: &str, otherwise: &str) -> String {
    format!(
        "- {{from: {from}, kind: conditional, condition: \"'a' if {test} else 'b'\", path_map: {{a: {then}, b: {otherwise}}}}}\n"
    )
}

/// The imported policy, and the codes that `aura check` gives it.
fn imported(scratch: &Scratch, document: &str) -> (String, Vec<String>) {
    scratch.write("trip.yaml", document);
    let policy = scratch.run(&["import", "gebra", "trip.yaml"]).exits(0).stdout;
    scratch.write("trip.aura", &policy);
    let report = scratch.run(&["check", "trip.aura", "--format", "json"]).json().remove(0);
    let codes = report["diagnostics"].as_array().into_iter().flatten().filter_map(|found| found["code"].as_str());
    (policy, codes.map(Into::into).collect())
}

#[test]
fn a_counter_becomes_a_bound_that_lets_an_honest_run_finish() {
    let scratch = Scratch::new();
    let edges = router("check", "it failed and n < 2", "fetch", "review") + "- {from: review, to: done}";
    assert_eq!(imported(&scratch, &document("int", &edges)).1, [""; 0]);

    let lap = ["fetch", "check"];
    let steps = [lap, lap, lap].concat().into_iter().map(|tool| (tool, "allow"));
    let steps = steps.chain([("fetch", "deny"), ("done", "deny"), ("review", "allow"), ("done", "allow")]);
    let mut trace = String::new();
    for (id, (tool, expect)) in steps.enumerate() {
        trace += &format!("{}\n", json!({ "type": "call", "id": id.to_string(), "tool": tool, "expect": expect }));
        if expect == "allow" {
            trace += &format!("{}\n", json!({ "type": "result", "id": id.to_string(), "value": {} }));
        }
    }
    scratch.write("run.jsonl", trace + r#"{"type":"end","expect":"allow"}"#);
    scratch.run(&["replay", "trip.aura", "run.jsonl"]).exits(0);
}

#[test]
fn loops_get_the_bounds_that_their_counters_warrant() {
    let (exit, added) = ("- {from: review, to: done}\n", "{type: int, reducer: operator.add}");
    let (inner, outer) = (router("check", "n < 3", "fetch", "review"), router("review", "m <= 1", "fetch", "done"));
    for (counter, edges, line, is_bounded) in [
        (added, inner.clone() + &outer, "check -> fetch at most 3 times", true),
        ("int", inner.clone() + &outer, "check -> fetch at most 9 times", true),
        ("int", inner.clone() + &outer, "review -> fetch at most 2 times", true),
        (added, inner.clone() + &router("review", "unhappy", "fetch", "done"), "check -> fetch at most 3 times", false),
        ("int", router("check", "n > 0", "fetch", "review") + exit, "check -> fetch at most 10000 times", true),
        ("float", inner.clone() + exit, "check -> fetch, review", false),
        ("int", router("check", "n >= 3", "review", "fetch") + exit, "check -> review, fetch", false),
        ("int", router("check", "n < 3", "fetch", "fetch") + exit, "no route out of `check` leaves its loop", false),
        (
            "str",
            inner.clone() + exit + "runtime: {recursion_limit: {value: 8, justification: ok}}",
            "at most 8 steps",
            true,
        ),
        (
            "str",
            inner.clone() + exit + "runtime: {recursion_limit: {value: 8, justification: ''}}",
            "does not count",
            false,
        ),
    ] {
        let (policy, codes) = imported(&Scratch::new(), &document(counter, &edges));
        assert!(policy.contains(line), "{line}\n{policy}");
        assert_eq!(!codes.contains(&"unbounded_loop".into()), is_bounded, "{policy}");
    }
}

#[test]
fn branches_join_only_where_they_arrive_together() {
    let graph = |edges: &[[&str; 2]]| {
        let nodes = ["a", "b", "c", "d", "e"].map(|id| json!({ "id": id }));
        let edges = Value::from_iter(edges.iter().map(|[from, to]| json!({ "from": from, "to": to })));
        let document = json!({ "ir_version": "1.0", "entry": "a", "finish": "e", "nodes": nodes, "edges": edges });
        imported(&Scratch::new(), &format!("{document:#}").replace("  ", "\t")).0
    };
    assert!(graph(&[["a", "b"], ["a", "c"], ["b", "d"], ["c", "d"], ["d", "e"]]).contains("join b, c -> d"));
    assert!(!graph(&[["a", "b"], ["a", "c"], ["b", "d"], ["c", "e"], ["d", "e"]]).contains("join"));
}

#[test]
fn nested_nodes_dynamic_routers_and_awkward_names_are_well_formed() {
    let words = "each fork join input merged taints reads writes state node if on at by seed pure retries inferred workflow a-b";
    let words: Vec<_> = words.split(' ').collect();
    let node = |id: &&str| json!({ "id": id, "annotations": { "input": words, "output": words, "effect": [id], "idempotent": { "key": id } } });
    let edges = words.windows(2).map(|pair| json!({ "from": pair[0], "to": pair[1] }));
    let dynamic = json!({ "from": "a-b", "kind": "dynamic", "condition": "route\nnode * {}" });
    let document = json!({
        "ir_version": "1.1", "entry": "each", "finish": ["hidden"],
        "state": Value::from_iter(words.iter().map(|key| (*key, json!({ "type": "Thing", "optional": true, "reducer": key })))),
        "nodes": Value::from_iter(words.iter().map(node).chain([json!({ "id": "hidden" }), json!({ "id": "hidden/part" })])),
        "edges": Value::from_iter(edges.chain([dynamic])),
    });
    let (policy, codes) = imported(&Scratch::new(), &document.to_string());
    assert!(codes.is_empty() && !policy.contains("\nnode *"), "{codes:?}\n{policy}");
}

#[test]
fn the_start_and_the_end_are_told_from_nodes_of_those_names() {
    let codes = |finish: Value, edge: Value| {
        let retried = json!({ "retry_policy": { "max_attempts": -1, "retry_on": [] } });
        let document = json!({
            "ir_version": "1.0", "entry": "start", "finish": finish,
            "nodes": [{ "id": "start", "annotations": retried }, { "id": "start/part" }, { "id": "start_" }],
            "edges": [{ "from": "start", "to": "start_" }, edge],
            "runtime": { "recursion_limit": { "value": 1_u64 << 40, "justification": "plenty" } },
        });
        let mut codes = imported(&Scratch::new(), &document.to_string()).1;
        codes.dedup();
        codes
    };
    let router = |to| json!({ "from": "start", "kind": "conditional", "path_map": { "done": to } });
    assert_eq!(codes(json!("start_"), router("END")), [""; 0]);
    assert_eq!(codes(json!([]), router("start_")), ["dead_end"]);
    for edge in [
        router("end"),
        router("__start__"),
        json!({ "from": "__end__", "to": "start_" }),
        json!({ "from": "start", "to": "END" }),
        json!({ "from": "start", "to": "END", "kind": "send" }),
    ] {
        assert_eq!(codes(json!("start_"), edge.clone()), ["undefined_node"], "{edge}");
    }
}

#[test]
fn a_document_that_is_not_one_is_refused_with_its_cause() {
    let sound = document("int", "");
    for (text, cause) in [
        (sound.replace("'1.0'", "'2.0'"), "Aura reads 1.0 and 1.1"),
        (sound.replace("output", "outputs"), "outputs"),
        (sound.replace("id: review", "id: check"), "`check` is declared twice"),
        (sound.replace("to: check", "kind: conditional"), "does not fit its kind"),
        (sound.replace("id: review", "id: 'a`b'"), "cannot be a name"),
        ("[".repeat(100_000), "cannot import"),
    ] {
        let run = Scratch::with(&[("bad.yaml", &text)]).run(&["import", "gebra", "bad.yaml"]).exits(2);
        assert!(run.stderr.contains(cause) && run.stdout.is_empty(), "{}", run.stderr);
    }
}

#[test]
fn reports_give_witnesses_and_bases() {
    let scratch = Scratch::with(&[(
        "p.aura",
        "policy p state { k: int } @billable node a { reads k } workflow { start -> a  a -> a at most 2 times  a -> end }",
    )]);
    let text = scratch.run(&["check", "p.aura"]).exits(1).stdout;
    for line in ["= path: start -> a", "= cycle: a -> a", "= basis: decided", "passed unbounded_loop (enforced)"] {
        assert!(text.contains(line), "{line}\n{text}");
    }
    let report = scratch.run(&["check", "p.aura", "--format", "json"]).json().remove(0);
    let first = &report["diagnostics"][0];
    assert_eq!((&first["basis"], &first["witness"]), (&json!("decided"), &json!({ "cycle": ["a", "a"] })));
    assert_eq!(report["passed"][0]["basis"], "enforced");
}
