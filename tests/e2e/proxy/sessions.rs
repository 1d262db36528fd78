//! What outlives a proxy, and when one refuses to start.

use serde_json::json;

use super::rig::{POLICY, Site, assert_has, text};

#[test]
fn proxies_share_the_default_session_until_it_is_reset() {
    let site = Site::new(POLICY);
    let mut sender = site.connect(&[]);
    let unanswered = sender.start("echo", json!({}));
    site.connect(&[]).complete("fetch", text("a page"));
    sender.assert_denies("send", "clean");
    site.connect(&["--session", "default"]).assert_denies("send", "clean");
    for name in ["other", "new", "new"] {
        let mut rig = site.connect(&["--session", name]);
        rig.assert_allows("send");
        rig.complete("fetch", text("a page"));
    }
    assert_eq!(sender.answered(&unanswered, text("done")), text("done"));

    let reset = site.run(&["session", "reset", "policy.wasm"]);
    assert_has(&reset.exits(0).transcript(), "Reset the session `default`");
    sender.assert_allows("send");
    site.connect(&["--session", "other"]).assert_denies("send", "clean");
}

#[test]
fn only_the_calls_of_a_dead_proxy_are_cancelled() {
    let site = Site::new(&format!("{POLICY} node only() {{ require only: not running echo across sessions }}"));
    std::os::unix::fs::symlink(site.path(""), site.path("link")).unwrap();
    let mut owner = site.connect(&["--store", "store.db", "--session", "new"]);
    owner.start("echo", json!({}));
    let mut witness = site.connect(&["--store", "link/store.db"]);
    witness.assert_denies("only", "only");
    drop(owner);
    witness.assert_allows("only");

    witness.start("echo", json!({}));
    drop(witness);
    let mut next = site.connect(&["--store", "store.db"]);
    next.assert_allows("alone");
    next.client.hang_up();
    next.server.hang_up();
    next.proxy.status();
    assert_eq!(std::fs::read_dir(site.path("store.db-owners")).unwrap().count(), 0);
}

#[test]
fn a_session_keeps_its_context_and_folder() {
    let site = Site::new(
        r#"policy test
        context { user: string }
        node mine() { require mine: context.user == "ada" and cwd == "/work" }"#,
    );
    let (ada, bob) = (r#"{"user":"ada"}"#, r#"{"user":"bob"}"#);
    for options in [&[][..], &["--context", "{"], &["--context", r#"{"user":5}"#]] {
        assert_has(&site.refusal(options), "`--context` does not fit");
    }
    let mut first = site.connect(&["--context", &format!("\u{feff}{ada}\r\n"), "--cwd", "/work"]);
    first.assert_allows("mine");
    site.connect(&["--cwd", "/work/"]).assert_allows("mine");
    site.connect(&["--context", r#"{ "user": "\u0061da" }"#, "--cwd", "/work"]).assert_allows("mine");
    assert_has(&site.refusal(&["--context", bob, "--cwd", "/work"]), "opened with another `--context`");
    assert_has(&site.refusal(&["--context", ada, "--cwd", "/else"]), "opened with the `--cwd` `/work`");
    assert_has(&site.refusal(&["--context", ada]), "opened with the `--cwd` `/work`");

    site.run(&["session", "reset", "policy.wasm"]).exits(0);
    site.connect(&["--context", bob, "--cwd", "/work"]).assert_denies("mine", "mine");
    assert_has(&first.denial("mine", json!({})), "opened with another `--context`");
}

#[test]
fn a_contract_that_needs_other_events_is_refused_by_name() {
    for (declarations, named) in [
        ("node end { require worked: succeeded work }", "the rule `worked` governs `end`"),
        ("flow shift { start -> work  work -> end }", "the flow `shift` governs `end`"),
        ("node reply() { require asked: count(said) > 0 }", "`asked` reads `said`"),
        ("node reply() { require few: count(started work since said) < 3 }", "`few` reads `said`"),
        ("node reply() { require few: count(started work since succeeded end) < 3 }", "the history of `end`"),
        ("fn turns() = count(said)  node reply() { require asked: turns() > 0 }", "`asked` reads `said`"),
    ] {
        let site = Site::new(&format!("policy test node work() {declarations}"));
        let refusal = site.refusal(&[]);
        assert_has(&refusal, named);
        assert_has(&refusal, "--allow-missing-events");
        site.connect(&["--allow-missing-events"]).assert_allows("work");
    }
    Site::new("policy test node mail(to: string) { require known: args.to from user }").connect(&[]);
}

#[test]
fn a_reload_drops_no_call_and_hides_no_missing_event() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let call = rig.start("fetch", json!({}));
    site.write("policy.aura", format!("{POLICY} node end {{ require sent: succeeded send }}"));
    site.run(&["build", "policy.aura", "-o", "policy.wasm"]).exits(0);
    rig.proxy.signal("HUP");
    let mut reasons = (0..2000).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        rig.denial("wipe", json!({}))
    });
    assert!(reasons.any(|reason| reason.contains("the rule `sent` governs `end`")));
    assert_eq!(rig.answered(&call, text("a page")), text("a page"));
}

#[test]
fn a_missing_server_or_store_is_named() {
    let site = Site::new(POLICY);
    let run = site.run(&["proxy", "policy.wasm", "--", "./no-such-server"]).exits(2);
    assert_has(&run.stderr, "cannot start the server `./no-such-server`");
    assert_has(&site.refusal(&["--store", "policy.aura"]), "policy.aura");
}
