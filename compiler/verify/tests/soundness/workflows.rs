//! Sets random sessions on whatever the prover reads off the edges of random workflows.

use fastrand::Rng;

use super::compile;
use super::seeded::{Tally, seeds};
use crate::support::sketch::{self, Features, NODES};

fn claim(rng: &mut Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| NODES[rng.usize(..NODES.len())]);
    match rng.usize(..9) {
        0 | 1 => format!(": {a} before {b}"),
        2 => format!(": {a} | {c} before {b}"),
        3 => format!(" at {b}: not started {a}"),
        4 => format!(" at {b}: started {a}"),
        5 => format!(": reachable {a}"),
        6 => format!(" at end: failed * or not started * or succeeded {a}"),
        7 => format!(" at {a} | {b}: count(started {a} | {b}) < {}", rng.usize(1..5)),
        _ => format!(" at {a}: count(started {a}) < {}", rng.usize(1..4)),
    }
}

#[test]
fn no_proof_about_a_workflow_falls() {
    let mut tally = Tally::default();
    for seed in seeds(0..24) {
        let mut rng = Rng::with_seed(seed);
        let features = Features { forks: rng.usize(..4) > 0, bounds: true, guards: true };
        let claims = Vec::from_iter((0..8).map(|number| format!("prove p{number}{}", claim(&mut rng))));
        let source = [sketch::nodes(&mut rng), claims, sketch::lines(&mut rng, features)].concat().join("\n") + "}";
        let policy = compile(&source).unwrap_or_else(|errors| panic!("seed {seed}:\n{source}\n{errors}"));
        tally.challenge(seed, &source, &policy, |_| sketch::play(&policy, &mut rng, 12));
    }
    tally.assert_proved(20);
}
