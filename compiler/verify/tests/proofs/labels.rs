//! Labels and origins.

use super::assert_claims;

#[test]
fn whatever_reaches_the_model_taints() {
    assert_claims(
        "node read(inside: bool) -> { public: bool } { taints untrusted if not args.inside  taints private if not result.public }
         node post() { require clean: not tainted(untrusted) }",
        &[
            "always any(not c.args.inside for c in succeeded read) implies tainted(untrusted)",
            "always tainted(untrusted) implies any(not c.args.inside for c in started read)",
            "at post: all(c.args.inside for c in succeeded read)",
            "always tainted(private) implies (succeeded read or failed read)",
        ],
        &[
            "always succeeded read implies tainted(untrusted)",
            "always failed read implies tainted(private)",
            "always tainted(private) implies succeeded read",
            "at post: all(c.args.inside for c in started read)",
        ],
    );
}

#[test]
fn a_sanitizer_clears_only_what_came_before_it() {
    assert_claims(
        "node read() { taints untrusted } node review() { ask person: true clears untrusted }
         node post() { require clean: not tainted(untrusted) }",
        &[
            "always succeeded read implies tainted(untrusted) or succeeded review",
            "at post: succeeded read implies succeeded review since succeeded read",
            "at review: approved",
        ],
        &[
            "at post: not succeeded read",
            "always succeeded review implies not tainted(untrusted)",
            // An answer that comes after its call was cancelled still taints.
            "always succeeded review since started read implies not tainted(untrusted)",
        ],
    );
}

#[test]
fn a_value_escapes_by_its_origin() {
    assert_claims(
        "origin customer origin staff
         node ticket(id: string) -> { email: string, others: [string] } {
           taints untrusted  vouches result.email as customer  vouches result.others as customer }
         node check(email: string) -> { ok: bool } { vouches args.email as staff if result.ok and args.email.ends_with(\"@x.example\") }
         node send(to: string, cc: [string]) {
           require known: tainted(untrusted) implies args.to from user | customer
           require staff: args.cc from staff }",
        &[
            "at send: not tainted(untrusted) or args.to from user | customer | staff",
            "at send: tainted(untrusted) implies args.to != \"\"",
            "at send: all(address.ends_with(\".example\") for address in args.cc)",
            "at send: all(address from staff for address in args.cc)",
            "at send: len(args.cc) == 0 or succeeded check",
            "at send: args.to from customer implies any(c.result.email == args.to or args.to in c.result.others for c in succeeded ticket)",
            "at send: args.to from user implies said",
        ],
        &[
            "at send: tainted(untrusted) implies args.to from user",
            "at send: tainted(untrusted) implies args.to from customer",
            "at send: args.to from user | customer",
            "at send: args.to from customer implies any(c.result.email == args.to for c in succeeded ticket)",
            "at send: len(args.cc) == 0",
            // What the agent wrote while untrusted is not vouched for when a tool says it back.
            "at send: any(c.result.email == args.to for c in succeeded ticket) and args.to != \"\" implies args.to from customer",
        ],
    );
}

#[test]
fn the_user_says_numbers_and_words() {
    assert_claims(
        "node pay(amount: number) { require typed: args.amount from user  require agreed: last(said).text.contains(\"yes\") }",
        &["at pay: said", "reachable pay"],
        &["at pay: args.amount <= 100", "at pay: all(m.text.contains(\"yes\") for m in said)"],
    );
}
