//! The adversary answers for the probes.

use super::{assert_claims, story, text};

const POLICY: &str = r#"probe stock(item: string) -> { count: int, state: "new" | "used" }
    probe rate(cents: int) -> number
    node order(item: string, count: int) -> { left: int } {
      require there: stock(args.item).count >= args.count
      ensure told: stock(args.item).count == result.left
    }
    node swap(given: string, taken: string) { require fair: stock(args.given).count > stock(args.taken).count }
    node convert(cents: int) { require falling: rate(args.cents) > rate(args.cents + 1) }
    node end { require sold_out: stock("all").count == 0 }"#;

#[test]
fn a_probe_has_one_answer_for_each_event_and_arguments() {
    assert_claims(
        POLICY,
        &[
            "at order: stock(args.item).count >= args.count",
            "at order: stock(args.item).state == \"new\" or stock(args.item).state == \"used\"",
            "at swap: args.given != args.taken",
            "at end: stock(\"all\").count < 1",
            "reachable swap",
            "reachable convert",
            "reachable end",
        ],
        &[
            "at order: args.count <= 100",
            "at order: stock(\"other\").count >= args.count",
            "at order: rate(1) == rate(1)",
            "always all(c.result.left >= c.args.count for c in succeeded order)",
        ],
    );
}

#[test]
fn a_story_carries_the_answers() {
    let told = story(POLICY, "at order: stock(args.item).count <= 100");
    assert!(told.steps[0].step.to_json().contains(r#""probes":[{"probe":"stock","answer":{"count":101"#), "{told:?}");
    assert!(text(&told).contains("the probe `stock` answers {\"count\":101"), "{}", text(&told));
    assert!(told.conclusion.contains("it compares 101 with 100"), "{}", told.conclusion);
    assert!(text(&story(POLICY, "at order: rate(1) == rate(1)")).contains("the probe `rate` gives no answer"));
}
