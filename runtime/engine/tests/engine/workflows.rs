//! A workflow's run survives upgrades and pruning, and a denial says what may come next.

use aura_engine::{Engine, EngineError, EventKind, Recording, Store};

use crate::support::{Agent, ago, contract, engine, on_stores_with_a_ledger};

const POLICY: &str = "policy p
    node plan, left, right, merge()
    workflow {
      start -> plan
      fork plan -> left, right
      join left, right -> merge
      merge -> plan at most 1 times
      merge -> end
    }";

fn round(agent: Agent<'_>) {
    ["plan", "left", "right", "merge"].into_iter().for_each(|step| agent.complete(step, "{}", "null"));
}

#[test]
fn a_denial_says_why_and_what_is_open() {
    let engine = engine(POLICY, &Store::memory());
    let agent = Agent::new(&engine, "s");
    let reason = |step| agent.decide("x", step, "{}").message().replace("Denied by rule `flow`: ", "");
    assert_eq!(
        reason("left"),
        "`left` can follow once each time that `plan` succeeds.\nSteps open now: `end`, `plan`."
    );
    agent.complete("plan", "{}", "null");
    assert_eq!(engine.snapshot("s", None).unwrap().open_steps, ["left", "right"]);
    agent.complete("right", "{}", "null");
    assert_eq!(agent.call("1", "left", "{}"), "allow");
    assert_eq!(reason("merge"), "The step from `left` to `merge` is not open while a call of `left` is still running.");
    let held = agent.with(|submission| submission.recording = Recording::UnlessAwaiting).decide("2", "merge", "{}");
    assert_eq!(held.awaited, ["1"]);
    assert_eq!(agent.result("1", "null"), "allow");
    agent.complete("merge", "{}", "null");
    round(agent);
    assert!(reason("plan").starts_with("The step from `merge` to `plan` has been taken as often as it may be."));
}

#[test]
fn a_call_of_an_earlier_run_opens_nothing_in_the_next() {
    let engine = engine(POLICY, &Store::memory());
    let agent = Agent::new(&engine, "s");
    assert_eq!(agent.call("old", "plan", "{}"), "allow");
    assert!(!agent.submit(EventKind::End).unwrap().started);
    agent.say("Start again.");
    assert_eq!([agent.call("new", "plan", "{}"), agent.result("old", "null")], ["allow", "allow"]);
    assert_eq!(agent.call("1", "left", "{}"), "deny flow");
}

#[test]
fn a_new_version_does_not_renew_a_bound() {
    on_stores_with_a_ledger(|store| {
        let old = engine(POLICY, store);
        (0..2).for_each(|_| round(Agent::new(&old, "s").ago(600)));
        let rebuilt = engine(&format!("{POLICY} each merge {{ once per now }}"), store);
        assert_eq!(Agent::new(&rebuilt, "s").ago(500).call("1", "plan", "{}"), "deny flow");

        assert!(old.prune(ago(60)).unwrap() > 0);
        let inherited = engine(&format!("{POLICY} label extra"), store);
        assert_eq!(Agent::new(&inherited, "s").call("1", "plan", "{}"), "deny flow");
        assert!(Agent::new(&inherited, "s").submit(EventKind::End).unwrap().started);
        let reshaped = Engine::new(contract(&POLICY.replace("merge -> end", "merge -> left, end")), store.clone());
        assert!(matches!(reshaped, Err(EngineError::PrunedHistory(gaps)) if gaps == ["the workflow"]));
    });
}
