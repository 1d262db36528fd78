//! `aura ledger` and `aura session`, on a store that an engine has filled.

use aura_contract::trace::Step;
use aura_engine::{Asking, Circumstances, Contract, Engine, Store, Submission};
use serde_json::json;

use crate::support::{Run, Scratch};

const POLICY: &str = "policy shop
context { user: string }
node login(password: string) -> { token: string } { taints untrusted }
node pay(to: string, amount: number) {
  require signed_in: len(last(succeeded login).result.token) > 0
  require budget: sum(c.args.amount for c in started pay if c.args.to == args.to) + args.amount <= 100
  ask large: args.amount > 50
}
flow { start -> login  login -> pay  pay -> pay at most 3 times }
";

const SECRETS: [&str; 3] = ["hunter2", "t0k3n", "sk-aaaaaaaaaaaaaaaaaaaaaaaa"];

const TRACE: &str = r#"{"type":"open","context":{"user":"ann"},"at":"2020-03-01T09:00:00Z"}
{"type":"user","text":"Pay bob.\u001b[2J My key is sk-aaaaaaaaaaaaaaaaaaaaaaaa"}
{"type":"call","id":"1","tool":"login","args":{"password":"hunter2"}}
{"type":"result","id":"1","value":{"token":"t0k3n"}}
{"type":"call","id":"2","tool":"pay","args":{"to":"bob","amount":60},"at":"2020-03-02T09:00:00Z"}
{"type":"call","id":"3","tool":"pay","args":{"to":"bob","amount":41}}
{"type":"call","id":"4","tool":"pay","args":{"to":"bob","to":"eve","amount":1}}
{"session":"other","type":"call","id":"1","tool":"pay"}"#;

/// A folder with the policy, its contract, and a store that holds the trace.
fn shop() -> Scratch {
    let scratch = Scratch::with(&[("shop.aura", POLICY)]);
    scratch.run(&["build", "shop.aura", "-o", "shop.wasm"]).exits(0);
    record(&scratch, TRACE);
    scratch
}

fn record(scratch: &Scratch, trace: &str) {
    let store = Store::file(&scratch.path("store.db")).unwrap();
    let engine = Engine::new(Contract::load(&scratch.read("shop.wasm")).unwrap(), store).unwrap();
    for step in trace.lines().map(|line| Step::parse(line).unwrap()) {
        // The store's clock never runs back, so an event without a time gets that of the one before.
        let circumstances = Circumstances { now: step.at.or(Some(0.into())), ..Circumstances::default() };
        let submission =
            Submission { circumstances, asking: Asking::Delegated { to: "editor" }, ..Submission::default() };
        engine.decide(&step.event.unwrap(), &submission).unwrap();
    }
}

/// Runs the command on the store, and checks that it gives away no secret and no control character.
fn on_store(scratch: &Scratch, command: &str) -> Run {
    let run = scratch.run(&command.split(' ').chain(["--store", "store.db"]).collect::<Vec<_>>());
    let printed = run.transcript();
    assert!(SECRETS.iter().chain(&["\u{1b}"]).all(|secret| !printed.contains(secret)), "{printed}");
    run
}

#[test]
fn a_secret_in_a_result_is_hidden_to_its_end() {
    let scratch = shop();
    record(&scratch, r#"{"type":"result","id":"2","value":"DB_PASSWORD=a$hunter2"}"#);
    for view in ["ledger show", "ledger show --format json", "ledger export"] {
        assert!(on_store(&scratch, view).exits(0).stdout.contains("DB_PASSWORD=[masked]"));
    }
}

#[test]
fn the_views_read_well() {
    let scratch = shop();
    let commands = [
        "ledger show",
        "ledger show --session default --last 1",
        "ledger verify",
        "session list",
        "session show shop.wasm --at 5",
    ];
    let printed = commands.map(|command| format!("$ aura {command}\n{}", on_store(&scratch, command).exits(0).stdout));
    insta::assert_snapshot!(printed.join("\n"));
}

#[test]
fn the_views_come_as_json() {
    let scratch = shop();
    let json = |command: &str| on_store(&scratch, &format!("{command} --format json")).exits(0).json();
    let entries = json("ledger show");
    assert_eq!((&entries[2]["args"], &entries[3]["tool"]), (&json!({"password": "[masked]"}), &json!("login")));
    assert_eq!(entries[4]["approval"], json!({"id": null, "state": "used", "by": "editor"}));
    assert_eq!(
        json("session list --last 1"),
        [json!({"policy": "shop", "session": "other", "events": 1, "latest_at": "2020-03-02T09:00:00Z"})]
    );

    assert_eq!(json("session show shop.wasm --at 3")[0]["labels"], json!([]));
    let now = &json("session show shop.wasm")[0];
    assert_eq!(
        (&now["events"], &now["labels"], &now["running"][0]["id"]),
        (&json!(7), &json!(["untrusted"]), &json!("2"))
    );
    assert_eq!(now["budgets"][1]["values"], json!([{"key": ["bob"], "value": 60}]));
}

#[test]
fn an_export_replays_to_the_same_decisions_across_a_reset() {
    let scratch = shop();
    on_store(&scratch, "session reset shop.wasm").exits(0);
    record(&scratch, &TRACE.lines().skip(2).collect::<Vec<_>>().join("\n"));
    let trace = on_store(&scratch, "ledger export").exits(0).stdout;
    assert_eq!(trace.matches(r#""expect":"#).count(), 12);
    scratch.run_with_input(&["replay", "shop.wasm", "-"], trace).exits(0);
}

#[test]
fn replay_reports_where_a_contract_differs() {
    let scratch = shop();
    assert_eq!(on_store(&scratch, "ledger replay shop.wasm").exits(0).stdout, "6 decisions replayed, 0 different.\n");
    scratch.write("wider.aura", POLICY.replace("100", "200"));
    let differences = on_store(&scratch, "ledger replay wider.aura --format json").exits(1).json();
    let (recorded, replayed) =
        (json!({"verdict": "deny", "rules": ["budget"]}), json!({"verdict": "allow", "rules": []}));
    assert_eq!(differences, [json!({"session": "default", "sequence": 6, "recorded": recorded, "replayed": replayed})]);
}

#[test]
fn verify_finds_an_altered_event() {
    let scratch = shop();
    let sql = "UPDATE ledger SET entry = replace(entry, ':60', ':6') WHERE sequence = 5";
    rusqlite::Connection::open(scratch.path("store.db")).unwrap().execute_batch(sql).unwrap();
    assert_eq!(
        on_store(&scratch, "ledger verify").exits(1).stdout,
        "Event 5 of the session `default` of the policy `shop` is missing or has been altered.\nBroken: 1 of 2 sessions.\n"
    );
}

#[test]
fn after_pruning_a_new_query_needs_the_operators_word() {
    let scratch = shop();
    let pruned = on_store(&scratch, "ledger prune shop.wasm --before 2020-03-02").exits(0).stdout;
    assert_eq!(pruned, "Pruned 4 events of the policy `shop` from before 2020-03-02T00:00:00Z.\n");
    assert_eq!(on_store(&scratch, "ledger verify").exits(0).stdout, "Whole: 4 events in 2 sessions, after 4 pruned.\n");
    on_store(&scratch, "ledger replay shop.wasm").exits(0);
    assert!(on_store(&scratch, "session show shop.wasm --at 4").exits(2).stderr.contains("only events 5 to 7"));
    assert!(
        on_store(&scratch, "ledger export").exits(0).stdout.contains("Events 1 to 4 of this session have been pruned.")
    );

    scratch.write("new.aura", format!("{POLICY} each login {{ require tries: count(started login) < 3 }}"));
    let refusal = on_store(&scratch, "ledger prune new.aura --older-than 1d").exits(2).stderr;
    assert!(refusal.contains("for the rule `tries`; pass `--accept-pruned-history`"), "{refusal}");
    on_store(&scratch, "ledger prune new.aura --older-than 1d --accept-pruned-history").exits(0);
    assert!(on_store(&scratch, "session show new.aura").exits(0).stdout.contains("\"bob\": 60"));
}

#[test]
fn a_name_that_fits_nothing_is_an_error() {
    let scratch = shop();
    assert!(
        scratch
            .run(&["ledger", "verify", "--store", "stroe.db"])
            .exits(2)
            .stderr
            .contains("there is no store at `stroe.db`")
    );
    assert!(!scratch.path("stroe.db").exists());
    for command in
        ["ledger verify --session typo", "ledger show --policy typo", "session show shop.wasm --session typo"]
    {
        assert!(on_store(&scratch, command).exits(2).stderr.contains("`typo`"));
    }
}
