//! Sets a random adversary on whatever the prover proves of generated policies.
//!
//! `AURA_SEEDS=1000..2000` tries other seeds.

use std::ops::Range;

use aura_contract::trace::Step;
use aura_generate::{Scenario, Size};
use aura_ir::property::{Claim, Property};
use aura_ir::{Expr, ExprKind, Policy, Type};
use aura_verify::prove::Prover;
use fastrand::Rng;

use super::{adversary, compile, steps_to_settle, themes};
use crate::support::{self, enforcer};

const THEMED_SEEDS: Range<u64> = 0..96;
const ARBITRARY_SEEDS: Range<u64> = 0..8;
/// A false claim about sums uses up all the effort that it is given, so only one in this many gets more than a little.
const STRIDE: usize = 16;
const TRACES: u64 = 100;
const STEPS: usize = 24;

#[cfg(test)]
pub fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("AURA_SEEDS") else { return default };
    let (from, to) = range.split_once("..").expect("AURA_SEEDS is a range, such as 0..1000");
    from.parse().unwrap()..to.parse().unwrap()
}

#[derive(Debug, Default)]
pub struct Tally {
    claims: usize,
    proved: usize,
}

impl Tally {
    /// Fails if one of the traces settles a property that the prover has ruled out.
    pub fn challenge(
        &mut self,
        seed: u64,
        source: &str,
        policy: &Policy,
        mut trace: impl FnMut(u64) -> Vec<Step<'static>>,
    ) {
        let enforcer = enforcer(policy);
        let prover = Prover::new(policy, &enforcer);
        let has_sums = source.contains("sum(") || source.contains("count(");
        let is_proved = |property: &&Property| {
            self.claims += 1;
            let tries_harder = !has_sums || self.claims.is_multiple_of(STRIDE);
            prover.rules_out(property) || (tries_harder && prover.rules_out_by_induction(property))
        };
        let proved: Vec<_> = policy.properties.iter().filter(is_proved).collect();
        self.proved += proved.len();

        let merged = merged(&proved);
        for trace in (0..if proved.is_empty() { 0 } else { TRACES }).map(&mut trace) {
            let Some(length) = merged.iter().find_map(|all| steps_to_settle(policy, all, &trace)) else { continue };
            let fallen = proved.iter().filter(|property| steps_to_settle(policy, property, &trace[..length]).is_some());
            let names: Vec<_> = fallen.map(|property| &property.name).collect();
            let steps: Vec<_> = trace[..length].iter().map(Step::to_json).collect();
            assert!(names.is_empty(), "seed {seed}: a proof fell: {names:?}\n{source}\n{}", steps.join("\n"));
        }
    }

    pub fn assert_proved(&self, percent: usize) {
        println!("{self:?}");
        assert!(self.proved > 0 && self.proved * 100 >= self.claims * percent, "too few were proved: {self:?}");
    }
}

/// At most two properties that fail when any of these is settled, so that a trace need not be replayed for each.
fn merged(properties: &[&Property]) -> Vec<Property> {
    let (mut at, mut always) = (Vec::new(), Vec::new());
    for Property { claim, span, .. } in properties {
        match claim {
            Claim::At(conditions) => at.extend(conditions.iter().cloned()),
            Claim::Always(condition) => always.push(condition.clone()),
            Claim::Reachable(calls) => {
                at.extend(calls.iter().map(|(node, which)| (*node, which.clone(), Expr::bool(false, *span))));
            }
            Claim::Terminates | Claim::Ctl(..) => {}
        }
    }
    let Some(first) = properties.first() else { return Vec::new() };
    let at = (!at.is_empty()).then_some(Claim::At(at));
    let always = (!always.is_empty()).then(|| Claim::Always(Expr::new(ExprKind::And(always), Type::Bool, first.span)));
    at.into_iter().chain(always).map(|claim| Property { claim, ..(*first).clone() }).collect()
}

#[test]
fn no_proof_about_a_typical_policy_falls() {
    let mut tally = Tally::default();
    for seed in seeds(THEMED_SEEDS) {
        let source = themes::policy(seed);
        let policy = compile(&source).unwrap_or_else(|errors| panic!("seed {seed}:\n{source}\n{errors}"));
        let mut rng = Rng::with_seed(seed);
        tally.challenge(seed, &source, &policy, |_| adversary::play(&policy, &mut rng, STEPS));
    }
    tally.assert_proved(20);
}

#[test]
fn no_proof_about_an_arbitrary_policy_falls() {
    let mut tally = Tally::default();
    for seed in seeds(ARBITRARY_SEEDS) {
        let scenario = Scenario::new(seed, Size::Small);
        let source = scenario.policy.clone() + &scenario.properties.concat();
        tally.challenge(seed, &source, &support::compile(&source), |variant| scenario.trace(variant, STEPS));
    }
    tally.assert_proved(15);
}
