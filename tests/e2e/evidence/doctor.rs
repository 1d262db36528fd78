//! `aura ledger doctor`, on a store that a real sidecar has written.

use serde_json::json;

use crate::proxy::rig::assert_has;
use crate::serve::rig::{Server, built, call, pay, result};

const POLICY: &str = "policy shop
node pay(amount: int) {
  require positive: args.amount > 0
  require sane: args.amount < 1000
  ask large: args.amount == 100
  ask odd: args.amount == 7
}
node idle(n: int) { require unused: args.n > 0 }";

#[test]
fn it_finds_each_kind_of_trouble_and_nothing_else() {
    let scratch = built(POLICY);
    let server = Server::start(&scratch, &["--store", "a.db"]);
    let run = |args: &[&str]| scratch.run(&[args, &["--store", "a.db"]].concat());
    let found = |options: &[&str]| -> Vec<_> {
        let run = run(&[&["ledger", "doctor", "p.wasm", "--format", "json", "--repeats", "3"], options].concat());
        assert_eq!(run.status, i32::from(!run.stdout.is_empty()), "{}", run.stderr);
        run.json()
            .iter()
            .map(|line| format!("{} {}", line["code"].as_str().unwrap(), line["subject"].as_str().unwrap()))
            .collect()
    };
    let ask = |amount| server.submit(&pay("a", amount))["approval"]["id"].as_str().unwrap().to_owned();
    let approve = |amount| {
        run(&["approvals", "approve", &ask(amount)]).exits(0);
        assert_eq!(server.submit(&pay("a", amount))["approved"], true);
        server.submit(&result("a", json!(null)));
    };

    // Denials with progress between them are no loop, and one refusal shows that people read the question.
    for _ in 0..3 {
        assert_eq!(server.verdict(&pay("d", 0)), "deny");
        approve(7);
    }
    run(&["approvals", "refuse", &ask(7)]).exits(0);
    assert_eq!(found(&["--stale-after", "0s"]), [""; 0]);

    (0..3).for_each(|_| approve(100));
    let pending = ask(100);
    server.submit(&call("open", "idle", json!({"n": 1})));
    (0..3).for_each(|_| assert_eq!(server.verdict(&pay("d", 0)), "deny"));
    assert_eq!(found(&["--stale-after", "1d"]), ["denial_loop pay", "always_approved large"]);
    assert_eq!(
        found(&["--stale-after", "0s", "--silent-for", "10"]),
        [
            "left_running open",
            "denial_loop pay",
            &format!("stale_approval {pending}"),
            "always_approved large",
            "never_fires sane"
        ]
    );
    let told = run(&["ledger", "doctor", "--repeats", "3"]).exits(1).stdout;
    assert_has(&told, "`pay` was denied by `positive` 3 times");
}
