//! Probes run outside any lock, only as far as the rules need them, and again if their answers may be outdated.

use std::sync::Mutex;

use aura_contract::limits::{MAX_PROBE_ATTEMPTS, MAX_PROBES_PER_EVENT};
use aura_contract::probe::Probe;
use aura_contract::rewrite::Rewrite;
use aura_engine::{Asking, EventKind, Prober, Probing, Recording, Store};

use crate::support::{Agent, contract, engine, on_every_store, on_stores_with_a_ledger};

const POLICY: &str = r#"policy p
    probe next(n: int) -> int
    node edit()
    node deploy() { require tested: next(0) == 1 else "The tests fail." }
    node walk(from: [int]) { require far: all(next(next(n)) > 1 for n in args.from) }
    node read() -> int { ensure odd: next(result) % 2 == 0 }"#;

/// Answers by a function of the number and of how many questions came before.
struct Script<F>(F, Mutex<Vec<i64>>);

impl<F> std::fmt::Debug for Script<F> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a script")
    }
}

impl<F: Fn(i64, usize) -> Result<String, String> + Send + Sync> Prober for Script<F> {
    fn answer(&self, _: &Probe, args: &str) -> Result<String, String> {
        let n = serde_json::from_str::<serde_json::Value>(args).unwrap()["n"].as_i64().unwrap();
        let earlier = self.1.lock().unwrap().len();
        self.1.lock().unwrap().push(n);
        self.0(n, earlier)
    }

    fn discloses(&self, probe: &Probe) -> bool {
        probe.name == "abroad"
    }
}

impl<F: Fn(i64, usize) -> Result<String, String> + Send + Sync> Script<F> {
    fn new(answer: F) -> Self {
        Self(answer, Mutex::default())
    }

    fn probing<'a>(&'a self, agent: Agent<'a>) -> Agent<'a> {
        agent.with(|submission| submission.probes = Probing::Live(self))
    }

    fn asked(&self) -> Vec<i64> {
        std::mem::take(&mut self.1.lock().unwrap())
    }
}

fn successor(n: i64, _: usize) -> Result<String, String> {
    Ok((n + 1).to_string())
}

#[test]
fn each_question_is_asked_once_and_only_when_a_rule_reaches_it() {
    on_every_store(|store| {
        let (engine, script) = (engine(POLICY, store), Script::new(successor));
        let agent = script.probing(Agent::new(&engine, "s"));
        assert_eq!(agent.call("1", "walk", r#"{"from":[0,1,0]}"#), "allow");
        assert_eq!(script.asked(), [0, 1, 2]);
        assert_eq!([agent.call("2", "edit", "{}"), agent.call("3", "walk", "{}")], ["allow", "deny arguments"]);
        assert_eq!([agent.call("3", "read", "{}"), agent.result("3", "4")], ["allow", "deny odd"]);
        assert_eq!(script.asked(), [4]);
    });
}

#[test]
fn a_probe_without_an_answer_denies_and_the_model_is_not_told_why() {
    for (answer, cause) in [(Err("no such host".to_owned()), "no such host"), (Ok("true".to_owned()), "does not fit")] {
        let store = Store::temporary().unwrap();
        let (engine, script) = (engine(POLICY, &store), Script::new(|_, _| answer.clone()));
        let decision = script.probing(Agent::new(&engine, "s")).decide("1", "deploy", "{}");
        assert_eq!(decision.message(), "Denied by rule `tested`: The probe `next` gave no usable answer.");
        let entries = store.ledger().unwrap().entries("p", "s", 0, 9).unwrap();
        assert!(entries.len() == 1 && entries[0].probes[0].error.as_ref().unwrap().contains(cause));
    }
}

#[test]
fn no_probe_runs_once_another_rule_denies() {
    let policy = "policy p
        probe next(n: int) -> int
        node edit()
        node send(n: int) {
          let answer = next(args.n) else \"No answer.\"
          require small: answer < 5
          require same: answer > 0
          require other: next(args.n + 1) > 0
          require edited: succeeded edit
          ask unsure: args.n > 0
        }";
    let store = Store::temporary().unwrap();
    let (engine, script) = (engine(policy, &store), Script::new(successor));
    let agent = script.probing(Agent::new(&engine, "s"));
    let denial = agent.decide("1", "send", r#"{"n":1}"#);
    assert!(denial.message().contains("The probe `next` was not run, since another rule denies."));
    assert!(script.asked().is_empty() && !denial.message().contains("no usable answer"));

    assert_eq!(agent.call("e", "edit", "{}"), "allow");
    let patient = agent.with(|submission| submission.recording = Recording::UnlessAwaiting);
    assert_eq!(patient.decide("2", "send", r#"{"n":1}"#).awaited, ["e"]);
    agent.result("e", "null");
    assert_eq!(
        [agent.call("2", "send", r#"{"n":7}"#), agent.call("3", "send", r#"{"n":1}"#)],
        ["deny other small", "ask unsure"]
    );
    assert_eq!(script.asked(), [7, 1, 2]);

    let compare = |entry: &aura_engine::ledger::Entry<'_>, decision: Option<aura_engine::Decision>| {
        assert_eq!(decision.unwrap().rules(), entry.outcome.rules);
    };
    store.ledger().unwrap().replay(&contract(policy), None, compare).unwrap();
}

#[test]
fn a_probe_that_discloses_waits_for_the_approval_and_then_still_decides() {
    let policy = "policy p
        probe next(n: int) -> int
        probe abroad(n: int) -> int
        node send(n: int) {
          require here: next(args.n) < 90
          require there: abroad(args.n + 100) < 110 and abroad(args.n + 200) > 0
          ask sure: args.n > 0
        }";
    on_stores_with_a_ledger(|store| {
        let (engine, script) = (engine(policy, store), Script::new(successor));
        let agent =
            Agent::new(&engine, "s").ago(0).with(|submission| submission.asking = Asking::Queue { ttl_seconds: 600 });
        let send = |n: i64| script.probing(agent).decide(&n.to_string(), "send", &format!(r#"{{"n":{n}}}"#));
        assert!(send(0).started);
        assert_eq!(script.asked(), [0, 100, 200]);
        assert_eq!((send(95).rules(), script.asked()), (vec!["here".to_owned(), "there".to_owned()], vec![95]));
        for (n, starts, asked) in [(1, true, &[1, 101, 201][..]), (20, false, &[20, 120])] {
            let asking = send(n);
            assert_eq!((asking.started, asking.rules(), script.asked()), (false, vec!["sure".to_owned()], vec![n]));
            store.approvals().answer(&asking.approval.unwrap().id, true, "dana").unwrap();
            assert_eq!((send(n).started, &*script.asked()), (starts, asked));
        }
        let compare = |entry: &aura_engine::ledger::Entry<'_>, decision: Option<aura_engine::Decision>| {
            assert_eq!(decision.unwrap().rules(), entry.outcome.rules);
        };
        store.ledger().unwrap().replay(&contract(policy), None, compare).unwrap();
    });
}

#[test]
fn an_approval_does_not_cover_what_a_postponed_probe_goes_on_to_ask() {
    let policy = "policy p
        probe abroad(n: int) -> int
        node send(n: int) { ask sure: true ask risky: abroad(args.n) > 5 }";
    on_stores_with_a_ledger(|store| {
        let (engine, script) = (engine(policy, store), Script::new(successor));
        let agent =
            Agent::new(&engine, "s").ago(0).with(|submission| submission.asking = Asking::Queue { ttl_seconds: 600 });
        let send = || script.probing(agent).decide("1", "send", r#"{"n":7}"#);
        for (rules, asked) in [("sure", &[][..]), ("risky sure", &[7])] {
            let asking = send();
            assert_eq!((asking.started, &*asking.rules().join(" "), &*script.asked()), (false, rules, asked));
            store.approvals().answer(&asking.approval.unwrap().id, true, "dana").unwrap();
        }
        assert!(send().started);
        agent.result("1", "null");
        script.asked();
        assert_eq!((send().rules(), script.asked()), (vec!["sure".to_owned()], Vec::new()));
    });
}

#[test]
fn one_event_runs_only_so_many_probes() {
    let (engine, script) = (engine(POLICY, &Store::memory()), Script::new(successor));
    let from: Vec<_> = (0..MAX_PROBES_PER_EVENT).map(|n| 10 * n).collect();
    assert_eq!(
        script.probing(Agent::new(&engine, "s")).call("1", "walk", &format!(r#"{{"from":{from:?}}}"#)),
        "deny far"
    );
    assert_eq!(script.asked().len(), MAX_PROBES_PER_EVENT);
}

#[test]
fn an_answer_from_before_an_edit_does_not_count() {
    on_every_store(|store| {
        let engine = engine(POLICY, store);
        let agent = Agent::new(&engine, "s");
        let broken_meanwhile = Script::new(|_, earlier| {
            (earlier == 0).then(|| agent.complete("edit", "{}", "null"));
            Ok(if earlier == 0 { "1" } else { "0" }.to_owned())
        });
        assert_eq!(broken_meanwhile.probing(agent).call("1", "deploy", "{}"), "deny tested");

        assert_eq!(agent.call("slow", "edit", "{}"), "allow");
        let finished_meanwhile = Script::new(|n, earlier| {
            (earlier == 0).then(|| agent.result("slow", "null"));
            successor(n, earlier)
        });
        assert_eq!(finished_meanwhile.probing(agent).call("1", "deploy", "{}"), "allow");
        assert_eq!(finished_meanwhile.asked(), [0, 0]);

        let never_still = Script::new(|n, earlier| {
            agent.complete("edit", "{}", "null");
            successor(n, earlier)
        });
        assert_eq!(never_still.probing(agent).call("2", "deploy", "{}"), "deny tested");
        assert_eq!(never_still.asked().len(), MAX_PROBE_ATTEMPTS);
    });
}

#[test]
fn parallel_calls_of_one_probing_node_do_not_outdate_each_other() {
    let (engine, inner) = (engine(POLICY, &Store::memory()), Script::new(successor));
    let agent = Agent::new(&engine, "s");
    let outer = Script::new(|n, earlier| {
        inner.probing(agent).complete("deploy", "{}", "null");
        successor(n, earlier)
    });
    assert_eq!(outer.probing(agent).call("1", "deploy", "{}"), "allow");
    assert_eq!(outer.asked(), [0]);
}

#[test]
fn the_ledger_replays_and_a_key_repeats_without_a_probe() {
    on_stores_with_a_ledger(|store| {
        let (engine, script) = (engine(POLICY, store), Script::new(successor));
        let agent = script.probing(Agent::new(&engine, "s")).with(|submission| submission.idempotency_key = Some("k"));
        assert_eq!([agent.call("1", "deploy", "{}"), agent.call("1", "deploy", "{}")], ["allow", "allow"]);
        assert_eq!(script.asked(), [0]);
        let mut replayed = Vec::new();
        let visit = |_: &aura_engine::ledger::Entry<'_>, decision: Option<aura_engine::Decision>| {
            replayed.push(decision.unwrap().started)
        };
        store.ledger().unwrap().replay(&contract(POLICY), None, visit).unwrap();
        assert_eq!(replayed, [true]);
    });
}

#[test]
fn a_decision_names_the_rewrites_that_apply() {
    let policy = "policy p
        node read() -> { rows: [{ note: string }], open: bool } { drops result.rows.note if not result.open }
        each * { masks secrets }";
    let engine = engine(policy, &Store::memory());
    let agent = Agent::new(&engine, "s");
    let both = [Rewrite::Drop(vec!["rows".into(), "note".into()]), Rewrite::MaskSecrets];
    for (is_open, error, expected) in [(true, false, &both[1..]), (false, false, &both[..]), (true, true, &both[..])] {
        assert_eq!(agent.call("1", "read", "{}"), "allow");
        let value = format!(r#"{{"rows":[],"open":{is_open}}}"#).into();
        assert_eq!(agent.submit(EventKind::Result { id: "1".into(), value, error }).unwrap().rewrites, expected);
    }
}
