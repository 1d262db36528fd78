//! Lists of sessions, snapshots, and what is said of inherited history.

use aura_contract::manifest::{Assurance, Claim, ProofVerdict};
use aura_engine::{Contract, Engine, EngineError, FlowStatus, Snapshot};

use crate::support::{Agent, ago, engine, on_every_store, on_stores_with_a_ledger};

const POLICY: &str = "policy p
    node fetch() { taints untrusted }
    node pay(to: string, amount: number) {
      require each_payee: sum(c.args.amount for c in started pay within 1h if c.args.to == args.to) < 100
      require overall: count(started pay across sessions) < 9
    }
    flow { start -> fetch fetch -> pay pay -> pay at most 5 times }";

/// Each key and value of each budget.
fn budgets(snapshot: &Snapshot) -> Vec<String> {
    let values = snapshot.budgets.iter().flat_map(|budget| &budget.values);
    values.map(|(key, value)| format!("{}={}", key.join(","), value.as_ref().unwrap().to_json())).collect()
}

fn play(engine: &Engine) {
    let agent = Agent::new(engine, "s");
    agent.ago(9000).complete("fetch", "{}", "null");
    agent.ago(8000).complete("pay", r#"{"to":"ann","amount":1}"#, "null");
    let other = Agent::new(engine, "other").ago(7000);
    other.complete("fetch", "{}", "null");
    other.complete("pay", r#"{"to":"cy","amount":7}"#, "null");
    agent.ago(3000).complete("pay", r#"{"to":"bob","amount":2.5}"#, "null");
    agent.ago(2000).call("last", "pay", r#"{"to":"bob","amount":4}"#);
}

#[test]
fn a_snapshot_shows_the_session_as_it_is() {
    on_every_store(|store| {
        let engine = engine(POLICY, store);
        play(&engine);
        let sessions = engine.sessions(0, 9).unwrap();
        assert_eq!(
            sessions.iter().map(|session| (&*session.name, session.events)).collect::<Vec<_>>(),
            [("s", 7), ("other", 4)]
        );
        assert_eq!(engine.sessions(1, 1).unwrap(), sessions[1..]);

        let snapshot = engine.snapshot("s", None).unwrap();
        assert_eq!(
            (snapshot.events, &snapshot.labels, &*snapshot.running[0].id),
            (7, &vec!["untrusted".into()], "last")
        );
        let flow = &snapshot.flows[0];
        assert_eq!((&*flow.position, flow.status, &flow.uses), ("pay", FlowStatus::Running, &vec![0, 0, 2]));
        assert_eq!(flow.open_steps, ["pay"]);
        assert_eq!(snapshot.budgets[1].query, "count(started pay across sessions)");
        assert_eq!(budgets(&snapshot), [r#""bob"=6.5"#, "=4"]);
        assert_eq!(budgets(&engine.snapshot("other", None).unwrap()), ["=4"]);
    });
}

#[test]
fn a_snapshot_shows_the_session_as_it_was_also_after_pruning() {
    on_stores_with_a_ledger(|store| {
        let engine = engine(POLICY, store);
        play(&engine);
        assert!(engine.snapshot("s", Some(1)).unwrap().labels.is_empty());
        assert_eq!(budgets(&engine.snapshot("s", Some(3)).unwrap()), [r#""ann"=1"#, "=1"]);
        let fifth = engine.snapshot("s", Some(5)).unwrap();
        assert_eq!(budgets(&fifth), [r#""bob"=2.5"#, "=3"]);

        engine.prune(ago(5000)).unwrap();
        assert_eq!(engine.snapshot("s", Some(5)).unwrap(), fifth);
        for gone in [0, 4, 8] {
            assert!(matches!(engine.snapshot("s", Some(gone)), Err(EngineError::NoSuchEvent { first: 5, last: 7 })));
        }
    });
}

#[test]
fn proofs_about_history_do_not_cover_what_another_version_decided() {
    let build = |cap: u32| {
        let compiled = aura_compiler::compile_text(&format!(
            "policy p node ping() {{ require few: count(started ping) < {cap} }}
            prove capped: always count(started ping) <= {cap}
            prove usable: reachable ping"
        ));
        let proved = |name: &str| Claim { name: name.into(), text: String::new(), verdict: ProofVerdict::Proved };
        let assurance = Assurance { properties: vec![proved("capped"), proved("usable")], ..Assurance::default() };
        Contract::load(&aura_codegen::emit(&compiled.policy.unwrap(), &compiled.sources, assurance)).unwrap()
    };
    on_every_store(|store| {
        let [old, new] = [9, 1].map(|cap| Engine::new(build(cap), store.clone()).unwrap());
        assert_eq!(new.inherited_history().unwrap().warning(), None);
        Agent::new(&old, "s").complete("ping", "{}", "null");
        assert_eq!(old.inherited_history().unwrap().warning(), None);
        assert_eq!(new.inherited_history().unwrap().properties, ["capped"]);
        Agent::new(&old, "s").observed().complete("ping", "{}", "null");
        assert!(old.inherited_history().unwrap().warning().unwrap().contains("only observed"));
    });
}
