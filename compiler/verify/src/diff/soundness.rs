//! Mutates generated policies, and sets random traces on whatever `diff` proved of them.

use aura_compiler::compile_text;
use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_contract::{Decimal, Ruling, Verdict};
use aura_generate::{Scenario, Size};
use aura_ir::Policy;
use aura_reference::Reference;
use rayon::prelude::*;

use super::{Leniency, Stage, Version, diff_in};
use crate::Enforcer;
use crate::search::Effort;

/// Only proofs are on trial here, and they replay nothing.
struct NoContract;

impl Enforcer for NoContract {
    fn replay(&self, _: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String> {
        Err("there is no contract".into())
    }
}

const SWAPS: [(&str, &str); 20] = [
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" == ", " != "),
    (" and ", " or "),
    (" or ", " and "),
    ("started ", "succeeded "),
    ("succeeded ", "started "),
    ("require ", "ask "),
    (" across sessions", ""),
    (" retryable", ""),
    (" on failure", ""),
    ("untrusted", "private"),
    (": int", ": number"),
    (": number", ": int"),
    (": string", ": string?"),
    ("?", ""),
    (", ..", ""),
    ("1", "2"),
    ("2", "5"),
];

/// The source with one line removed or one phrase swapped. It need not compile.
fn mutated(source: &str, random: &mut fastrand::Rng) -> String {
    if random.usize(..4) == 0 {
        let dropped = random.usize(..source.lines().count());
        return source
            .lines()
            .enumerate()
            .filter(|(at, _)| *at != dropped)
            .flat_map(|(_, line)| [line, "\n"])
            .collect();
    }
    let (from, to) = SWAPS[random.usize(..SWAPS.len())];
    let Some((at, _)) = random.choice(Vec::from_iter(source.match_indices(from))) else { return String::new() };
    [&source[..at], to, &source[at + from.len()..]].concat()
}

/// By version, whether it was ever the more lenient. A step that only one of them permits is tried and then left out.
fn play(policies: [&Policy; 2], trace: &[Step<'static>]) -> [bool; 2] {
    let mut references = policies.map(|policy| Reference::new(policy, Mode::Enforce));
    let mut was_lenient = [false; 2];
    for step in trace {
        let (mut next, now) = (references.clone(), step.at.unwrap_or(Decimal::ZERO));
        let [old, new] = next.each_mut().map(|reference| {
            reference.tick(now);
            Some(reference.submit_with(step.event.as_ref()?, now, true, &step.probes)?.verdict)
        });
        was_lenient = [was_lenient[0] || old > new, was_lenient[1] || new > old];
        if (old == Some(Verdict::Deny)) == (new == Some(Verdict::Deny)) {
            references = next;
        }
    }
    was_lenient
}

#[test]
fn no_random_trace_contradicts_a_proof() {
    let seeds = std::env::var("AURA_DIFF_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let tally = |seed| {
        let (scenario, mut random) = (Scenario::new(seed, Size::Small), fastrand::Rng::with_seed(seed));
        let mutants = std::iter::repeat_with(|| mutated(&scenario.policy, &mut random));
        let mut mutants = mutants.map(|source| (compile_text(&source), source));
        let (new, source) = mutants.find(|(new, source)| new.policy.is_some() && *source != scenario.policy).unwrap();
        let versions = [compile_text(&scenario.policy), new];
        let policies = versions.each_ref().map(|version| version.policy.as_ref().unwrap());
        let version =
            |at: usize| Version { policy: policies[at], sources: &versions[at].sources, enforcer: &NoContract };
        let diff = diff_in(version(0), version(1), &[Stage::Prove(Effort::Slight)]);

        let played: Vec<_> = (0..12).map(|variant| play(policies, &scenario.trace(variant, 30))).collect();
        let directions = [&diff.narrowed, &diff.widened].into_iter().enumerate().map(|(side, leniency)| {
            let (is_proved, is_seen) =
                (matches!(leniency, Leniency::Never), played.iter().any(|lenient| lenient[side]));
            assert!(!(is_proved && is_seen), "seed {seed}, side {side}:\n{}\n{source}", scenario.policy);
            (usize::from(is_proved), usize::from(is_seen))
        });
        directions.collect::<Vec<_>>()
    };
    let (proved, seen): (Vec<_>, Vec<_>) = (0..seeds).into_par_iter().flat_map_iter(tally).unzip();
    let (proved, seen) = (proved.iter().sum::<usize>() as u64, seen.iter().sum::<usize>() as u64);
    assert!(proved >= seeds / 2 && seen >= seeds / 8, "the test is idle: {proved} proofs, {seen} differences seen");
}
