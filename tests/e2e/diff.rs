//! `aura diff` as a user runs it.

use crate::support::Scratch;

const OLD: &str = "policy refunds

node refund(amount: number) {
  require positive: args.amount > 0
  require budget: sum(c.args.amount for c in started refund) + args.amount <= 1000
}
";

fn versions(new: &str) -> Scratch {
    Scratch::with(&[("old.aura", OLD), ("new.aura", new)])
}

#[test]
fn the_report_lists_the_changes_and_tells_the_difference() {
    let run = versions(&OLD.replace("1000", "1500")).run(&["diff", "old.aura", "new.aura"]).exits(1);
    for part in
        ["changed rule `budget` of `refund`", "<= 1500", "never stricter", "denies that (`budget`)", "\nwider\n"]
    {
        assert!(run.stdout.contains(part), "{}", run.transcript());
    }
}

#[test]
fn the_exit_status_follows_the_relation_and_the_review() {
    for (new, relation, status) in [
        (OLD.to_owned(), "equivalent", 0),
        (OLD.replace("1000", "600"), "narrower", 0),
        (OLD.replace("policy refunds", "policy credits"), "equivalent", 1),
        (OLD.replace("}", "  waive slow_query \"Short sessions.\"\n}"), "equivalent", 1),
    ] {
        let run = versions(&new).run(&["diff", "old.aura", "new.aura", "--format", "json"]).exits(status);
        assert_eq!(run.json()[0]["relation"], relation, "{new}");
    }
}

#[test]
fn an_undecided_direction_says_why() {
    let policy = |result| {
        format!(
            "policy p origin known node a() -> {result} {{ vouches result as known }} node b(id: string) {{ require x: args.id from known }}"
        )
    };
    let (old, new) = (policy("{ id: string }"), policy("{ id: string, note: json }"));
    let run = Scratch::with(&[("old.aura", &old), ("new.aura", &new)]).run(&["diff", "old.aura", "new.aura"]).exits(2);
    assert!(
        run.stdout.contains("decode `result.note` of `a`") && run.stdout.ends_with("\nunknown\n"),
        "{}",
        run.transcript()
    );
}

#[test]
fn a_trace_of_an_earlier_run_is_not_left_behind() {
    let scratch = versions(&OLD.replace("1000", "600"));
    scratch.run(&["diff", "new.aura", "old.aura", "--traces", "out"]).exits(1);
    scratch.run(&["diff", "old.aura", "new.aura", "--traces", "out"]).exits(0);
    assert!(scratch.path("out/narrowed.jsonl").exists() && !scratch.path("out/widened.jsonl").exists());
}

#[test]
fn a_contract_is_compared_only_if_its_sources_reproduce_it() {
    let scratch = versions(&OLD.replace("1000", "9000"));
    scratch.run(&["build", "new.aura", "-o", "new.wasm"]).exits(0);
    let run = scratch.run(&["diff", "old.aura", "new.wasm", "--format", "json"]).exits(1);
    assert_eq!(run.json()[0]["relation"], "wider");

    // The sources come last, so this makes them claim the old cap while the code keeps the new one.
    let mut wasm = scratch.read("new.wasm");
    let cap = wasm.windows(4).rposition(|bytes| bytes == b"9000").unwrap();
    wasm[cap] = b'1';
    scratch.write("altered.wasm", wasm);
    let run = scratch.run(&["diff", "old.aura", "altered.wasm"]).exits(2);
    assert!(run.stderr.contains("`altered.wasm`") && run.stderr.contains("do not reproduce"), "{}", run.transcript());
}

#[test]
fn bad_input_gets_no_relation() {
    let scratch = versions("policy refunds node refund(");
    for (new, status, cause) in [("new.aura", 1, "new.aura:1:"), ("missing.aura", 2, "cannot read `missing.aura`")] {
        let run = scratch.run(&["diff", "old.aura", new]).exits(status);
        assert!(run.stdout.is_empty() && run.stderr.contains(cause), "{}", run.transcript());
    }
}
