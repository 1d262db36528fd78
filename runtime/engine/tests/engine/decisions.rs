//! What a denial says, and monitors at their edges.

use aura_contract::origin::user_typed;
use aura_engine::Store;

use crate::support::{Agent, engine, on_every_store};

#[test]
fn a_reason_gives_the_message_or_the_condition_and_no_data() {
    let engine = engine(
        r#"policy p
        node send_mail(to: string, count: int) {
          require known: args.to == "bob" else "Only Bob."
          require few: 10 / args.count > 2
          once per args.to
          ask many: args.count > 1
        }"#,
        &Store::memory(),
    );
    let agent = Agent::new(&engine, "s");
    let message = |id, tool, args| agent.decide(id, tool, args).message();
    assert_eq!(
        message("1", "send_mail", r#"{"to":"secret","count":0}"#),
        "Denied by rule `known`: Only Bob.\nDenied by rule `few`: `10 / args.count > 2` could not be evaluated."
    );
    assert_eq!(
        message("1", "send_mail", r#"{"to":"bob","count":5}"#),
        "Denied by rule `few`: `10 / args.count > 2` is false."
    );
    assert_eq!(
        message("1", "send_mail", r#"{"to":"bob","count":2}"#),
        "Approval is required by rule `many`: `args.count > 1` is true."
    );
    assert_eq!(agent.approved().call("1", "send_mail", r#"{"to":"bob","count":2}"#), "ask many");
    assert_eq!(
        message("2", "send_mail", r#"{"to":"bob","count":1}"#),
        "Denied by rule `once`: The tool has already been called for this `args.to`."
    );
    assert!(message("2", "sendMail", "{}").ends_with("no tool of this name. Did you mean `send_mail`?"));
    assert!(message("2", "format_disk", "{}").ends_with("no tool of this name."));
    assert!(!message("2", "send_mail", r#"{"to":"bob","count":"secret"}"#).contains("secret"));
    assert_eq!(
        agent.decide("2", "send_mail", r#"{"to":"eve","count":1}"#).reasons[0].position.as_ref().unwrap().line,
        3
    );
}

#[test]
fn a_denial_by_flow_says_why_and_lists_the_open_steps() {
    let engine = engine(
        "policy p
        node search() node book(seats: int) node confirm() node apologise()
        flow {
          start -> search
          search -> search at most 1 times
          search -> book if args.seats < 5
          book -> confirm
          book -> apologise on failure
          search, confirm, apologise -> end
        }",
        &Store::memory(),
    );
    let agent = Agent::new(&engine, "s");
    let check = |tool, args, message: &str, steps: &[&str]| {
        let decision = agent.decide("denied", tool, args);
        assert_eq!(decision.reasons[0].message, message);
        assert_eq!(decision.open_steps, steps);
    };
    check("confirm", "{}", "The flow has no step from `start` to `confirm`.", &["search", "end"]);
    assert_eq!(agent.call("1", "search", "{}"), "allow");
    let running = "The step from `search` to `book` is not open while a call of `search` is still running.";
    check("book", r#"{"seats":1}"#, running, &["search"]);
    agent.result("1", "null");
    agent.complete("search", "{}", "null");
    check("search", "{}", "The step from `search` to `search` has been taken as often as it may be.", &["book", "end"]);
    check(
        "book",
        r#"{"seats":9}"#,
        "The step from `search` to `book` needs `args.seats < 5`, which is false.",
        &["end"],
    );
    assert_eq!(agent.call("2", "book", r#"{"seats":1}"#), "allow");
    agent.error("2");
    check("confirm", "{}", "The step from `book` to `confirm` is open only if `book` succeeds.", &["apologise"]);
}

#[test]
fn windowed_extremes_follow_a_scan_of_the_window() {
    let policy = "policy p node put(key: int, n: int)
        node check(key: int, low: int?, high: int?, total: int) {
          require low: min(c.args.n for c in started put within 20s if c.args.key == args.key) == args.low
          require high: max(c.args.n for c in started put within 20s if c.args.key == args.key) == args.high
          require total: sum(c.args.n for c in running put within 20s if c.args.key == args.key) == args.total
        }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let mut puts = Vec::new();
        for now in 0..150_i64 {
            let agent = Agent::new(&engine, "s").at(now);
            let (key, n) = (now * now % 7 % 3, now * 37 % 23);
            if now % 50 < 25 {
                assert_eq!(agent.call(&now.to_string(), "put", &format!(r#"{{"key":{key},"n":{n}}}"#)), "allow");
                puts.push((now, key, n));
            }
            // Calls that started at an odd second finish four seconds later; the others never do.
            if now % 2 == 1 {
                agent.result(&(now - 4).to_string(), "null");
            }
            let window = || puts.iter().filter(|(at, other, _)| *other == key && now - at <= 20);
            let total: i64 = window().filter(|(at, ..)| at % 2 == 0 || now - at < 4).map(|(.., n)| n).sum();
            let (low, high) = (window().map(|(.., n)| n).min(), window().map(|(.., n)| n).max());
            agent.complete(
                "check",
                &serde_json::json!({"key": key, "low": low, "high": high, "total": total}).to_string(),
                "null",
            );
        }
    });
}

#[test]
fn long_keys_that_differ_only_at_the_end_stay_apart() {
    let policy = "policy p node read(path: string)
        node write(path: string) { require read: any(c.args.path == args.path for c in succeeded read) }";
    on_every_store(|store| {
        let engine = engine(policy, store);
        let agent = Agent::new(&engine, "s");
        for length in [1, 55, 63, 64, 300] {
            let args = |last| format!(r#"{{"path":"{}{last}"}}"#, "a".repeat(length));
            agent.complete("read", &args('x'), "null");
            assert_eq!(agent.call("1", "write", &args('y')), "deny read");
            agent.complete("write", &args('x'), "null");
        }
    });
}

#[test]
fn the_clock_never_runs_back() {
    on_every_store(|store| {
        let engine = engine("policy p node ping() { require rate: not started ping within 10s }", store);
        assert_eq!(Agent::new(&engine, "a").at(100).call("1", "ping", "{}"), "allow");
        let agent = Agent::new(&engine, "b");
        assert_eq!(agent.at(5).call("1", "ping", "{}"), "allow");
        assert_eq!(agent.at(110).call("2", "ping", "{}"), "deny rate");
        assert_eq!(agent.at(111).call("2", "ping", "{}"), "allow");
    });
}

#[test]
fn the_index_of_user_messages_finds_what_a_search_of_them_all_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |longest| -> String {
        (0..random.usize(1..=longest))
            .filter_map(|_| random.choice(['a', 'b', 'é', ' ', ' ', '(', '.', '\'']))
            .collect()
    };
    let engine = engine("policy p node send(to: string) { require typed: args.to from user }", &Store::memory());
    let mut found = 0;
    for session in (0..100).map(|number| number.to_string()) {
        let agent = Agent::new(&engine, &session);
        let messages = [(); 4].map(|()| text(20));
        messages.iter().for_each(|message| agent.say(message));
        for id in 0..60 {
            let to = text(4);
            let is_typed = messages.iter().any(|message| user_typed(message, &to));
            let verdict = agent.call(&id.to_string(), "send", &format!(r#"{{"to":"{to}"}}"#));
            assert_eq!(verdict == "allow", is_typed, "{to:?} in {messages:?}");
            found += usize::from(is_typed);
        }
    }
    assert!(found > 500);
}
