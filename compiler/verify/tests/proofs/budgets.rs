//! Sums and counts over history.

use super::assert_claims;

const SPENT: &str = "sum(c.args.amount for c in started pay)";

#[test]
fn a_cap_on_what_started_covers_every_later_state() {
    assert_claims(
        &format!(
            "node pay(amount: number) {{ require sign: args.amount > 0 require cap: {SPENT} + args.amount <= 90 }}"
        ),
        &[
            &format!("always {SPENT} <= 90"),
            "always sum(c.args.amount for c in succeeded pay) <= 90",
            "always sum(c.args.amount for c in failed pay) <= 90",
            "always sum(c.args.amount for c in started pay within 5m if c.args.amount > 3) <= 90",
            "always all(c.args.amount <= 90 for c in started pay)",
            "always (max(c.args.amount for c in succeeded pay) ?? 0) <= 90",
            "always count(succeeded pay) + count(running pay) <= count(started pay)",
            "at pay: args.amount <= 90",
        ],
        &[
            &format!("always {SPENT} < 90"),
            "always sum(c.args.amount for c in started pay across sessions) <= 90",
            "always count(succeeded pay) + count(running pay) == count(started pay)",
        ],
    );
}

#[test]
fn a_cap_on_successes_loses_a_race_unless_calls_take_turns() {
    let rules =
        "require sign: args.amount > 0 require cap: sum(c.args.amount for c in succeeded pay) + args.amount <= 90";
    let claim = "always sum(c.args.amount for c in succeeded pay) <= 90";
    assert_claims(&format!("node pay(amount: number) {{ {rules} }}"), &["at pay: args.amount <= 90"], &[claim]);
    assert_claims(
        &format!("node pay(amount: number) {{ {rules} require alone: not running pay }}"),
        &[claim, "always count(running pay) <= 1"],
        &[&format!("always {SPENT} <= 90")],
    );
    assert_claims(
        "node pay(amount: number) { require sign: args.amount > 0
           require cap: sum(c.args.amount for c in succeeded pay) + sum(c.args.amount for c in running pay) + args.amount <= 90 }",
        &[claim],
        &[&format!("always {SPENT} <= 90")],
    );
}

#[test]
fn a_negative_term_buys_room() {
    assert_claims(
        &format!("node pay(amount: number) {{ require cap: {SPENT} + args.amount <= 90 }}"),
        &[&format!("always {SPENT} <= 90")],
        &["at pay: args.amount <= 90", "always sum(c.args.amount for c in succeeded pay) <= 90"],
    );
}

#[test]
fn windows_only_shrink_when_terms_are_positive() {
    let cap = "require cap: sum(c.args.amount for c in started pay within 1d) + args.amount <= 90";
    let claim = |window| format!("always sum(c.args.amount for c in started pay within {window}) <= 90");
    assert_claims(
        &format!("node pay(amount: number) {{ {cap} require sign: args.amount >= 0 }}"),
        &[&claim("1d"), &claim("1h")],
        &[&claim("25h"), "always sum(c.args.amount for c in succeeded pay within 1d) <= 90"],
    );
    assert_claims(&format!("node pay(amount: number) {{ {cap} }}"), &[], &[&claim("1d"), &claim("1h")]);
    assert_claims(
        "node ping() { require pace: count(started ping within 1m) < 3 }",
        &["always count(started ping within 1m) <= 3", "at ping: count(started ping within 10s) <= 2"],
        &["always count(started ping within 1m) <= 2", "always count(started ping within 61s) <= 3"],
    );
}

#[test]
fn keys_keep_budgets_apart() {
    assert_claims(
        "context { user: string }
         node pay(card: string, amount: int) { require sign: args.amount > 0
           require cap: sum(c.args.amount for c in started pay if c.args.card == args.card) + args.amount <= 90
           require daily: sum(c.args.amount for c in started pay across sessions within 1d if c.context.user == context.user) + args.amount <= 200 }",
        &[
            "at pay: sum(c.args.amount for c in succeeded pay if c.args.card == args.card) + args.amount <= 90",
            "always sum(c.args.amount for c in started pay if c.args.card == \"gold\") <= 90",
            "always sum(c.args.amount for c in started pay within 1h) <= 200",
            "always sum(c.args.amount for c in started pay across sessions within 1d if c.context.user == context.user) <= 200",
            "always all(sum(d.args.amount for d in started pay if d.args.card == c.args.card) <= 90 for c in started pay)",
        ],
        &[
            &format!("always {SPENT} <= 90"),
            "always sum(c.args.amount for c in started pay across sessions within 1d) <= 200",
            "always sum(c.args.amount for c in started pay across sessions if c.args.card == \"gold\") <= 90",
        ],
    );
}

#[test]
fn since_resets_a_budget() {
    for since in ["said", "succeeded review", "failed review", "started review"] {
        let spent = format!("sum(c.args.amount for c in started pay since {since})");
        let rules = format!("require sign: args.amount > 0 require cap: {spent} + args.amount <= 90");
        assert_claims(
            &format!("node review() node pay(amount: number) {{ {rules} }}"),
            &[
                &format!("always {spent} <= 90"),
                &format!("always sum(c.args.amount for c in succeeded pay since {since}) <= 90"),
            ],
            &[&format!("always {SPENT} <= 90")],
        );
    }
}

#[test]
fn budgets_of_several_nodes_add_up() {
    let node = |name: &str, selector: &str, cap: u32| {
        format!(
            "node {name}(amount: number) {{ require sign: args.amount > 0
                   require cap: sum(c.args.amount for c in started {selector}) + args.amount <= {cap} }}"
        )
    };
    let claim = |cap: u32| format!("always sum(c.args.amount for c in started pay | tip) <= {cap}");
    assert_claims(&(node("pay", "pay", 60) + &node("tip", "tip", 30)), &[&claim(90)], &[&claim(89)]);
    assert_claims(&(node("pay", "pay | tip", 60) + &node("tip", "pay | tip", 30)), &[&claim(60)], &[&claim(59)]);
    assert_claims(&(node("pay", "pay | tip", 60) + &node("tip", "tip", 30)), &[&claim(90)], &[&claim(60)]);
}

#[test]
fn a_count_and_a_bound_make_a_cap() {
    assert_claims(
        "node pay(amount: int) { require size: args.amount > 0 and args.amount < 21 require few: count(started pay) < 4 }",
        &[&format!("always {SPENT} <= 80"), &format!("always {SPENT} >= count(started pay)")],
        &[&format!("always {SPENT} <= 79")],
    );
}

#[test]
fn refunds_stay_within_what_was_charged() {
    let (charged, refunded) =
        ("sum(c.args.amount for c in succeeded charge)", "sum(c.args.amount for c in started refund)");
    assert_claims(
        &format!("node charge(amount: number) {{ require size: args.amount > 0 and args.amount <= 5 }}
                  node refund(amount: number) {{ require sign: args.amount > 0 require covered: {refunded} + args.amount <= {charged} }}"),
        &[&format!("always {refunded} <= {charged}"), "charge before refund"],
        &[&format!("always {refunded} < {charged} or not started refund")],
    );
}

#[test]
fn once_spends_a_value_when_the_call_starts() {
    let none = |source: &str| format!("at ship: count(c for c in {source} if c.args.id == args.id) == 0");
    let ship = |options: &str| format!("node ship(id: string, to: string) {{ once per args.id {options} }}");
    assert_claims(
        &ship(""),
        &[
            &none("started ship"),
            "always count(c for c in started ship if c.args.id == \"A\") <= 1",
            "always len(distinct(c.args.id for c in started ship)) == count(started ship)",
        ],
        &[
            &none("started ship across sessions"),
            "always len(distinct(c.args.to for c in started ship)) == count(started ship)",
        ],
    );
    assert_claims(
        &ship("across sessions"),
        &[&none("succeeded ship across sessions")],
        &["always count(started ship) <= 1"],
    );
    assert_claims(
        &ship("retryable"),
        &[
            &none("succeeded ship"),
            &none("running ship"),
            "always count(c for c in succeeded ship if c.args.id == \"A\") <= 1",
        ],
        &[&none("failed ship")],
    );
    assert_claims("node ship(id: string, line: int) { once per [args.id, args.id] }", &[&none("started ship")], &[]);
}

#[test]
fn conditional_effects_and_globs_select_calls() {
    assert_claims(
        "node run(cost: int) { is @billable if args.cost > 0 }
         node * { require polite: true }
         each @billable { require few: count(started @billable) < 2 }
         each \"drop_*\" { require never: false }",
        &[
            "always count(c for c in started run if c.args.cost > 0) <= 2",
            "always not started \"drop_*\"",
            "always all(c.node != \"drop_table\" for c in started *)",
            "reachable \"list_*\"",
        ],
        &["always count(started run) <= 2", "always not started \"*_table\"", "reachable \"drop_t*\""],
    );
}
