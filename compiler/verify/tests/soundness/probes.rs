//! Sets probes that answer at random, or not at all, on whatever the prover proves of rules that call them.

use aura_contract::probe::Answer;
use aura_contract::trace::Step;
use aura_contract::{Event, EventKind};
use fastrand::Rng;

use super::compile;
use super::query::pick;
use super::seeded::{Tally, seeds};

const KEYS: [&str; 2] = ["x", "y"];

/// A test of an answer. Near misses differ in the probe, its argument, the bound or a loop around it.
fn test(rng: &mut Rng) -> String {
    let (probe, bound) = (pick(rng, &["p", "p", "p", "q"]), rng.usize(..2));
    match rng.usize(..6) {
        0 => format!("all({probe}(k).n > {bound} for k in [args.k, \"x\"])"),
        1 => format!("{probe}(\"x\").n > {bound}"),
        2 => format!("{probe}(args.k).n == args.n"),
        _ => format!("{probe}(args.k).n > {bound}"),
    }
}

fn policy(rng: &mut Rng) -> String {
    let rule = pick(rng, &["require r:", "require r:", "ask r: not"]);
    let mut source = format!(
        "probe p(k: string) -> {{ n: int }}\nprobe q(k: string) -> {{ n: int }}\n\
         node a(k: string, n: int) -> {{ n: int }} {{ {rule} {}\nrequire s: {}\nensure e: p(args.k).n == result.n }}\n\
         prove later: always all(c.result.n > 0 for c in succeeded a)\n\
         prove steady: always all(c.result.n == c.args.n for c in succeeded a)\n\
         prove given at a: args.n > 0 or approved\n",
        test(rng),
        test(rng)
    );
    (0..5).for_each(|number| {
        source += &format!("prove p{number} at a: {}{}\n", pick(rng, &["", "approved or "]), test(rng))
    });
    source
}

fn play(rng: &mut Rng) -> Vec<Step<'static>> {
    let step = |position: usize| {
        let (id, n) = ((position / 2).to_string().into(), rng.usize(..3));
        let kind = match position % 2 {
            0 => EventKind::Call {
                id,
                tool: "a".into(),
                args: format!(r#"{{"k":"{}","n":{n}}}"#, pick(rng, &KEYS)).into(),
                cwd: None,
            },
            _ => EventKind::Result { id, value: format!(r#"{{"n":{n}}}"#).into(), error: false },
        };
        let answer = |(probe, key): (&str, &str)| Answer {
            probe: probe.into(),
            args: Some(format!(r#"{{"k":"{key}"}}"#)),
            answer: (rng.usize(..8) > 0).then(|| format!(r#"{{"n":{}}}"#, rng.usize(..3))),
            error: None,
        };
        let probes = ["p", "q"].into_iter().flat_map(|probe| KEYS.map(|key| (probe, key))).map(answer).collect();
        Step { event: Some(Event { session: "s".into(), kind }), approved: true, probes, ..Step::default() }
    };
    (0..12).map(step).collect()
}

#[test]
fn no_proof_about_a_probe_falls() {
    let mut tally = Tally::default();
    for seed in seeds(0..12) {
        let mut rng = Rng::with_seed(seed);
        let source = policy(&mut rng);
        let policy = compile(&source).unwrap_or_else(|errors| panic!("seed {seed}:\n{source}\n{errors}"));
        tally.challenge(seed, &source, &policy, |_| play(&mut rng));
    }
    tally.assert_proved(15);
}
