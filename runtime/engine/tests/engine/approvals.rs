//! An approval covers one call, with those arguments, in that folder, under those rules, until its deadline.

use aura_contract::limits::MAX_PENDING_APPROVALS;
use aura_engine::{ApprovalError, ApprovalFilter, ApprovalState, Asking, Decision, Engine, EventKind, Store};

use crate::support::{Agent, StoreFile, engine, on_every_store};

const PAYMENTS: &str = "policy p node fetch() { taints untrusted }
    node pay(to: string, amount: number) {
      require budget: sum(c.args.amount for c in started pay) + args.amount <= 100
      ask large: args.amount > 10
      ask exposed: tainted(untrusted)
    }
    node end { ask finished: true }";
const LARGE: &str = r#"{"to":"bob","amount":30}"#;
const PENDING: ApprovalFilter<'_> = ApprovalFilter { policy: None, session: None, only_pending: true };

fn queueing<'a>(engine: &'a Engine, session: &'a str) -> Agent<'a> {
    Agent::new(engine, session).ago(0).with(|submission| submission.asking = Asking::Queue { ttl_seconds: 600 })
}

#[track_caller]
fn filed(decision: Decision) -> String {
    assert!(decision.is_new_approval && !decision.started, "{decision:?}");
    decision.approval.unwrap().id
}

#[test]
fn a_grant_starts_one_call_with_the_same_arguments_and_folder() {
    on_every_store(|store| {
        let engine = engine(PAYMENTS, store);
        let agent = queueing(&engine, "s");
        let id = filed(agent.decide("1", "pay", LARGE));
        let again = agent.decide("2", "pay", LARGE);
        assert_eq!((again.is_new_approval, &again.approval.unwrap().id), (false, &id));
        assert_eq!(store.approvals().list(PENDING).unwrap()[0].args, LARGE);
        store.approvals().answer(&id, true, "ann").unwrap();
        assert_eq!(store.approvals().list(PENDING).unwrap(), []);

        filed(agent.decide("3", "pay", r#"{"to":"eve","amount":30}"#));
        filed(queueing(&engine, "other").decide("3", "pay", LARGE));
        let elsewhere =
            EventKind::Call { id: "3".into(), tool: "pay".into(), args: LARGE.into(), cwd: Some("/a".into()) };
        filed(agent.submit(elsewhere).unwrap());

        let used = agent.decide("3", "pay", r#"{ "amount": 3e1, "to": "bob" }"#);
        assert!(used.started && matches!(&used.approval.unwrap().state, ApprovalState::Used { by, .. } if by == "ann"));
        assert_ne!(filed(agent.decide("4", "pay", LARGE)), id);
        assert!(matches!(store.approvals().answer(&id, true, "ann"), Err(ApprovalError::Answered(_))));
        assert!(matches!(store.approvals().answer("no\0ne", true, "ann"), Err(ApprovalError::Unknown)));
    });
}

#[test]
fn every_step_runs_again_when_a_grant_is_used() {
    on_every_store(|store| {
        let engine = engine(PAYMENTS, store);
        let agent = queueing(&engine, "s");
        store.approvals().answer(&filed(agent.decide("1", "pay", LARGE)), true, "ann").unwrap();
        agent.complete("fetch", "{}", "null");
        let asked_again = agent.decide("1", "pay", LARGE);
        assert_eq!(asked_again.rules(), ["exposed", "large"]);
        store.approvals().answer(&filed(asked_again), true, "ann").unwrap();

        assert!(agent.approved().decide("2", "pay", r#"{"to":"cy","amount":80}"#).started);
        assert_eq!(agent.call("1", "pay", LARGE), "deny budget");
    });
}

#[test]
fn a_refusal_holds_and_a_grant_works_only_until_the_deadline() {
    on_every_store(|store| {
        let engine = engine(PAYMENTS, store);
        let agent = queueing(&engine, "s");
        let overdue = filed(agent.ago(700).decide("1", "pay", LARGE));
        assert_eq!(store.approvals().list(PENDING).unwrap(), []);
        assert!(matches!(store.approvals().answer(&overdue, true, "ann"), Err(ApprovalError::Expired)));

        store.approvals().answer(&filed(agent.decide("1", "pay", LARGE)), false, "ann").unwrap();
        store.approvals().answer(&filed(agent.submit(EventKind::End).unwrap()), true, "ann").unwrap();
        let refused = agent.ago(-500).decide("1", "pay", LARGE);
        assert_eq!((refused.started, refused.approval.unwrap().state.name()), (false, "refused"));
        filed(agent.ago(-700).decide("1", "pay", LARGE));
        filed(agent.ago(-700).submit(EventKind::End).unwrap());
    });
}

#[test]
fn a_reset_ends_the_sessions_approvals() {
    on_every_store(|store| {
        let engine = engine(PAYMENTS, store);
        let agent = queueing(&engine, "s");
        store.approvals().answer(&filed(agent.decide("1", "pay", LARGE)), true, "ann").unwrap();
        filed(agent.submit(EventKind::End).unwrap());
        engine.reset_session("s").unwrap();
        assert_eq!(store.approvals().list(PENDING).unwrap(), []);
        filed(agent.decide("1", "pay", LARGE));
    });
}

#[test]
fn a_session_cannot_flood_the_approvers() {
    let store = Store::memory();
    let engine = engine(PAYMENTS, &store);
    let ask = |number: usize| queueing(&engine, "s").decide("1", "pay", &format!(r#"{{"to":"{number}","amount":30}}"#));
    let ids: Vec<_> = (0..MAX_PENDING_APPROVALS).map(|number| filed(ask(number))).collect();
    let unfiled = ask(MAX_PENDING_APPROVALS);
    assert!(unfiled.message().ends_with("Nobody has been asked, since the session has 64 approvals pending."));
    assert_eq!((unfiled.started, unfiled.approval), (false, None));
    let long =
        queueing(&engine, "other").decide("1", "pay", &format!(r#"{{"to":"{}","amount":30}}"#, "x".repeat(1 << 20)));
    assert!(long.approval.is_none() && long.message().ends_with("the arguments are longer than 1 MB."));
    store.approvals().answer(&ids[0], false, "ann").unwrap();
    filed(ask(MAX_PENDING_APPROVALS));
    assert_eq!(ask(0).approval.unwrap().state.name(), "refused");
}

#[test]
fn racing_processes_use_a_grant_once_and_the_ledger_names_who_gave_it() {
    let file = StoreFile::new();
    let engines = [(); 4].map(|()| engine(PAYMENTS, &file.open()));
    let id = filed(queueing(&engines[0], "s").decide("first", "pay", LARGE));
    file.open().approvals().answer(&id, true, "ann").unwrap();
    std::thread::scope(|scope| {
        for (number, engine) in engines.iter().enumerate() {
            scope.spawn(move || queueing(engine, "s").decide(&number.to_string(), "pay", LARGE));
        }
    });
    assert_eq!(engines[0].running_calls("s").unwrap().len(), 1);

    let delegating =
        queueing(&engines[0], "s").with(|submission| submission.asking = Asking::Delegated { to: "editor" });
    assert!(delegating.decide("last", "pay", LARGE).started);
    let mut entries = file.open().ledger().unwrap().entries("p", "s", 0, 9).unwrap();
    entries.retain(|entry| entry.approved);
    let consents = entries.into_iter().map(|entry| match entry.approval.map(|consent| (consent.id, consent.state)) {
        Some((id, ApprovalState::Used { by, .. })) => (id, by),
        other => panic!("{other:?}"),
    });
    assert_eq!(consents.collect::<Vec<_>>(), [(Some(id), "ann".to_owned()), (None, "editor".to_owned())]);
}

#[test]
fn a_grant_does_not_cover_arguments_that_only_rules_cannot_tell_apart() {
    let store = Store::memory();
    let engine = engine("policy p node set(x: json) { ask always: true }", &store);
    let agent = queueing(&engine, "s");
    for (approved, other, respelt) in [
        ("{}", r#"{"owner":null}"#, "{ }"),
        ("0.1234567890123456789012345", "0.1234567890123456789012346", "1234567890123456789012345.0E-25"),
        ("[10,-0.0]", "[1,0]", "[1e+1,0]"),
        (r#"{"a":"b","c":-1}"#, r#"{"a":"b","c":1}"#, r#"{"c":-1.0,"\u0061":"\u0062"}"#),
    ] {
        let decide = |x| agent.decide(approved, "set", &format!(r#"{{"x":{x}}}"#));
        store.approvals().answer(&filed(decide(approved)), true, "ann").unwrap();
        filed(decide(other));
        assert!(decide(respelt).started, "{respelt}");
    }
}
