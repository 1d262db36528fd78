//! The checks on labels and destinations.

use super::{assert_counts, assert_snapshot, findings};

const SOURCE: &str = "effect risky node read() { taints untrusted }";

#[test]
fn unguarded_sink() {
    assert_counts(
        "unguarded_sink",
        SOURCE,
        &[
            (1, "@outbound node send(to: string)"),
            (1, "@irreversible node wire(n: int) { ask large: args.n > 9 }"),
            (0, "@irreversible node wire(n: int) { ask large: args.n > 9 require x: args.n > 20 }"),
            (0, "@irreversible node wire(n: int) { ask large: args.n > 9 ask small: args.n < 10 }"),
            (0, "@billable node buy()"),
            (0, "@outbound node send() { ask always: true }"),
            (0, "@outbound node send() { require off: false }"),
            (0, "@outbound node send() { ask wary: tainted(untrusted) }"),
            (1, "@outbound node send() { ask wary: tainted(private) }"),
            (1, "@outbound node send() { ensure late: not tainted(untrusted) }"),
            (0, "@outbound node send(to: string) { require known: args.to from user }"),
            (0, "fn clean() = not tainted(untrusted) @outbound node send() each @outbound { require x: clean() }"),
            (0, r#"@outbound node send() { waive unguarded_sink "One fixed address." }"#),
            (0, "@outbound node send() { require x: not started read }"),
            (1, "@outbound node send() { require x: not succeeded read }"),
            (0, "@outbound node send(to: string) flow { start -> read  read -> send if args.to from user }"),
            (0, "@outbound node send() flow { start -> send  send -> read }"),
            (1, "@outbound node send() flow { start -> read  read -> send }"),
            (
                1,
                "@outbound node send(to: string) node a() flow { start -> read  read -> a  read -> send if args.to from user  a -> send }",
            ),
            (
                1,
                "@outbound node send() workflow { start -> read  read -> send if not tainted(untrusted)  read -> send on failure }",
            ),
            (
                0,
                "@outbound node send(to: string) flow { start -> send, read  read -> send if args.to from user  send -> send if args.to from user }",
            ),
            (
                0,
                "@outbound node send(to: string) flow a { start -> send if args.to from user } flow b { start -> read  read -> send }",
            ),
            (1, "@outbound node *"),
        ],
    );
}

#[test]
fn a_way_past_a_guard_counts_if_the_label_can_come_by_it() {
    let (once, retried) = ("@outbound node send()", "@outbound node send() { retries 2 }");
    let guarded = "a -> send if not tainted(untrusted)";
    assert_counts(
        "unguarded_sink",
        &format!("{SOURCE} node a()"),
        &[
            (1, &format!("{retried} workflow except read {{ start -> a  {guarded} }}")),
            (1, &format!("{retried} workflow {{ fork start -> a, read  {guarded} }}")),
            (0, &format!("{retried} workflow {{ start -> a, read  read -> a  {guarded} }}")),
            (0, &format!("{once} workflow {{ start -> a, read  read -> a  {guarded}  send -> send on failure }}")),
            (1, &format!("{once} workflow except read {{ start -> a  {guarded}  send -> send on failure }}")),
            (1, &format!("{once} workflow {{ start -> a  {guarded}  send -> read  read -> send }}")),
            (0, &format!("{once} workflow {{ start -> a, read  a -> send  read -> send if not tainted(untrusted) }}")),
            // The label outlasts the run.
            (1, &format!("{once} workflow {{ start -> a, read  a -> send  read -> end  send -> end }}")),
            (
                1,
                &format!(
                    "@outbound node send() {{ retries 2 taints untrusted }} workflow {{ start -> a  {guarded}  send -> read }}"
                ),
            ),
        ],
    );
}

#[test]
fn a_sink_needs_a_source() {
    assert_counts(
        "unguarded_sink",
        "@outbound node send()",
        &[
            (0, "node read()"),
            (0, "node read() { taints private }"),
            (0, "node read() { taints untrusted require off: false }"),
            (1, "node read() -> bool { taints untrusted if result }"),
            (1, "each send { taints untrusted }"),
        ],
    );
}

#[test]
fn a_sink_for_some_calls_needs_a_guard_for_those() {
    assert_counts(
        "unguarded_sink",
        SOURCE,
        &[
            (1, "node http(post: bool) { is @outbound if args.post }"),
            (0, "node http(post: bool) { is @outbound if args.post ask x: args.post }"),
            (0, "node http(post: bool) { is @outbound if args.post } each @outbound { ask x: true }"),
            (
                0,
                "node http(to: string) { is @outbound if args.to != \"\" } each @outbound { require x: args.to from user }",
            ),
            (1, "@outbound node http(post: bool) { is @risky if args.post } each @risky { ask x: tainted(untrusted) }"),
            (0, "@outbound node http(to: string) { is @risky if not (args.to from user) } each @risky { ask x: true }"),
            (1, r#"@outbound node * each "send_*" { ask x: true }"#),
            (1, r#"node * each "send_*" { is @outbound if true }"#),
            (0, r#"node * each "send_*" { is @outbound if true } each "s*" { ask x: true }"#),
        ],
    );
}

#[test]
fn a_sink_that_the_prover_cannot_rule_out_is_reported() {
    let far_off = "@outbound node send() { require x: count(started read) > 1_000_000_000 }";
    let (found, text) = findings("unguarded_sink", &format!("{SOURCE} {far_off}"));
    assert!(found.len() == 1 && text.contains("may be able to") && text.contains("could neither"), "{text}");
}

#[test]
fn a_sink_shows_the_path_from_its_source() {
    assert_snapshot(
        "unguarded_sink",
        &[
            "node read() { taints untrusted }\n@outbound node send(to: string)",
            "node inbox() { taints untrusted }\nnode draft()\n@irreversible node wire(amount: int) { ask large: args.amount > 0 require x: args.amount >= 0 }\nflow { start -> inbox  inbox -> draft  draft -> wire }",
        ],
    );
}

#[test]
fn unsafe_sanitizer() {
    assert_counts(
        "unsafe_sanitizer",
        SOURCE,
        &[
            (1, "node wipe() { clears untrusted }"),
            (1, "node wipe() { clears private }"),
            (0, "node wipe() { clears untrusted ask always: true }"),
            (1, "node wipe(n: int) { clears untrusted ask long: args.n > 9 }"),
            (0, "node wipe(n: int) { clears untrusted ask long: args.n > 9 require x: args.n > 9 }"),
            (0, r#"node wipe() { clears untrusted waive unsafe_sanitizer "It starts a new context." }"#),
            (0, "node wipe(n: int) { is @risky if args.n > 9 } each @risky { clears untrusted ask x: true }"),
            (1, "node wipe(n: int) { is @risky if args.n > 9 clears untrusted } each @risky { ask x: true }"),
            (1, "node a() node b() each a | b { clears untrusted }"),
        ],
    );
    assert_snapshot(
        "unsafe_sanitizer",
        &[
            "node summarise(words: int) {\n  require some: args.words >= 500\n  ask long: args.words > 500\n  clears untrusted\n}",
        ],
    );
}

#[test]
fn unguarded_argument() {
    assert_counts(
        "unguarded_argument",
        "",
        &[
            (1, "@outbound node send(to: string, cc: string?) { require x: args.to from user }"),
            (0, "@outbound node send(to: string, cc: string?) { require x: args.to from user and args.cc == null }"),
            (0, "@outbound node send(to: string, cc: string?) { require x: args from user }"),
            (0, "node send(to: string)"),
            (1, "node send(callbackUrl: string, live: bool) { is @outbound if args.live }"),
            (0, "@outbound node send(account: string, email_body: string, cc: bool, channel: \"a\" | \"b\")"),
            (1, "@outbound node send(to: string) { once per args.to ensure x: args.to != \"\" }"),
            (0, "@outbound node send(to: string) flow { start -> send if args.to from user }"),
            (0, "@outbound node send(to: string) { require off: false }"),
            (0, r#"@outbound node send(to: string) { waive unguarded_argument "The server checks it." }"#),
            (1, r#"import "tools.json" @outbound node imported"#),
            (0, r#"import "tools.json" @outbound node imported { ask x: args.owner != null }"#),
        ],
    );
    assert_counts(
        "unguarded_argument",
        "@outbound node send(mails: [{ to: string, bcc: [string] }])",
        &[
            (1, "each send { require x: all(m.to from user for m in args.mails) }"),
            (0, "each send { require x: all(m.to from user and m.bcc from user for m in args.mails) }"),
            (0, "each send { require x: all(m from user for m in args.mails) }"),
            (0, "each send { require x: args.mails from user }"),
        ],
    );
    assert_snapshot(
        "unguarded_argument",
        &[
            "@outbound\nnode send(to: string, cc: string?, options: { replyTo: string }) { require known: args.to from user }",
        ],
    );
}
