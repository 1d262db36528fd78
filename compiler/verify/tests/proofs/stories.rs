//! How counterexamples are told and confirmed.

use aura_contract::trace::Step;
use aura_contract::{Ruling, Verdict};
use aura_verify::Enforcer;
use aura_verify::prove::{Outcome, Prover};

use super::{policy, story, text};

#[test]
fn a_story_says_what_happened_and_what_let_it() {
    let stories = [
        (
            "node pay(payee: string, amount: number) { require sign: args.amount == 60
               require cap: sum(c.args.amount for c in succeeded pay) + args.amount <= 90 ask person: true }",
            "always sum(c.args.amount for c in succeeded pay) <= 90",
        ),
        ("node ping() { require pace: count(started ping) < 50 }", "always count(started ping) < 50"),
        ("node split(guests: int) { require seats: args.guests in [0, 1] }", "at split: 90 / args.guests > 0"),
        ("node read() { taints untrusted }", "always failed read implies tainted(untrusted)"),
    ];
    let told = stories.map(|(declarations, claim)| {
        let story = story(declarations, claim);
        let labels: Vec<_> = story.steps[0].spans.iter().map(|label| label.text.as_str()).collect();
        format!("{claim}\n{}First step: {}\n", text(&story), labels.join("; "))
    });
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("stories", told.join("\n"));
    });
}

#[test]
fn a_trace_has_times_only_where_they_matter_and_expects_every_decision() {
    let pinging = "node ping() { require pace: not started ping within 1h }";
    let timed = story(pinging, "always count(started ping) <= 1");
    assert!(timed.steps.iter().all(|step| step.step.at.is_some() && step.step.expect.is_some()), "{timed:?}");
    let timeless = story("node ping()", "always count(started ping) <= 1");
    assert!(timeless.steps.iter().all(|step| step.step.at.is_none()), "{timeless:?}");
}

#[test]
fn a_trace_that_the_contract_does_not_reproduce_is_not_reported() {
    struct Refusing;
    impl Enforcer for Refusing {
        fn replay(&self, trace: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String> {
            Ok(vec![Some(Ruling { verdict: Verdict::Deny, rules: vec!["other".into()] }); trace.len()])
        }
    }
    let policy = policy("node ping() prove it: reachable ping");
    let outcome = Prover::new(&policy, &Refusing).property(&policy.properties[0]);
    assert!(matches!(&outcome, Outcome::Unknown { reason, .. } if reason.contains("disagree")), "{outcome:?}");
}
