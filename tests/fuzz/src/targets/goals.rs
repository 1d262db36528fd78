//! A line that names one of the goals' test policies, and then a goal in English, read as far as compiled properties.

use std::sync::{LazyLock, Mutex, PoisonError};

use aura_driver::outcome::Outcome;
use aura_goals::Judge;
use aura_grammar::ast::{Declaration, DeclarationKind};

use crate::{DEEP_STACK, Target, repository};

pub const TARGET: Target =
    Target { name: "goals", seeds, vocabulary: &["cli/goals/src"], run, stack_bytes: DEEP_STACK };

const SETS: [&str; 1] = ["cli/goals/tests"];

static POLICIES: LazyLock<Vec<Outcome>> =
    LazyLock::new(|| repository::files(&SETS, ".aura").iter().map(|path| Outcome::compiled(path).unwrap()).collect());
static JUDGES: LazyLock<Mutex<Vec<Judge>>> =
    LazyLock::new(|| Mutex::new(POLICIES.iter().map(|outcome| Judge::new(outcome).unwrap()).collect()));

fn run(input: &[u8]) -> bool {
    let Some((name, goal)) = str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) else { return false };
    let policy = POLICIES.iter().position(|outcome| outcome.path.ends_with(name)).unwrap_or(0);
    let readings = JUDGES.lock().unwrap_or_else(PoisonError::into_inner)[policy].read(goal).unwrap_or_default();
    for (property, policy) in &readings {
        // Whatever a goal quotes must stay text.
        let parsed = aura_grammar::parse(property);
        let is_one = matches!(parsed.file.declarations[..], [Declaration { kind: DeclarationKind::Prove(_), .. }]);
        assert!(is_one && parsed.errors.is_empty(), "it is not one property: {property}");
        assert!(policy.iter().all(|policy| matches!(policy.properties.len(), 1 | 2)), "it is lost: {property}");
    }
    readings.iter().any(|(_, policy)| policy.is_ok())
}

/// A set's first line is its policy, and each other line a label and a goal.
fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for set in repository::texts(&SETS, ".goals") {
        let Some((policy, goals)) = set.split_once('\n').filter(|(policy, _)| !policy.contains('/')) else { continue };
        let goals = goals.lines().filter_map(|line| line.split_once(' '));
        seeds.extend(goals.map(|(_, goal)| format!("{policy}\n{}", goal.trim()).into_bytes()));
    }
    seeds
}
