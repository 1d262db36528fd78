//! Generated policies and traces must get the same decisions from the contract as from the reference evaluator.
//!
//! `AURA_SEEDS=1000..3000` tries other seeds.

use std::collections::BTreeMap;
use std::ops::Range;

use aura_contract::event::{Mode, rule};
use aura_contract::manifest::Assurance;
use aura_contract::trace::{Expectation, Step};
use aura_contract::{Event, EventKind, Ruling, Verdict};
use aura_engine::{Circumstances, Contract, Engine, Probing, Store, Submission};
use aura_generate::{Scenario, Size, workflow};
use aura_ir::policy::ClauseKind;
use aura_ir::query::Query;
use aura_ir::{ExprKind, Policy};
use aura_reference::Reference;

const SEEDS: Range<u64> = 0..60;
const TRACES_PER_POLICY: u64 = 8;
const TRACE_LENGTH: usize = 90;
/// The steps after which a store on disk is closed and opened again.
const REOPEN_EVERY: usize = 15;

#[test]
fn the_contract_decides_as_the_reference_does() {
    let mut verdicts = BTreeMap::<Verdict, usize>::new();
    let mut renamed = 0;
    for seed in seeds() {
        let scenario = Scenario::new(seed, if seed % 5 == 0 { Size::Small } else { Size::Large });
        let source = format!("{}{}", scenario.policy, scenario.properties.concat());
        let subject = Subject::build(&source).unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n{source}"));
        for variant in 0..TRACES_PER_POLICY {
            let mode = if (seed + variant) % 2 == 0 { Mode::Enforce } else { Mode::Observe };
            let setting = Setting { mode, on_disk: variant == 0 && seed % 3 == 0 };
            let trace = scenario.trace(variant, TRACE_LENGTH);
            let expected = subject.reference(&trace, mode);
            let found = subject.contract(&trace, setting);
            renamed += expected.iter().zip(&found).filter(|(expected, found)| expected != found).count();
            if !expected.iter().zip(&found).all(|(expected, found)| subject.agree(expected, found)) {
                panic!("seed {seed}, trace {variant}, {setting:?}\n{}", explain(&scenario.policy, trace, setting));
            }
            // Nearly all results are allowed, and none asks.
            let is_result = |step: &Step| matches!(step.event, Some(Event { kind: EventKind::Result { .. }, .. }));
            for ruling in trace.iter().zip(&expected).filter(|(step, _)| !is_result(step)).flat_map(|(_, it)| it) {
                *verdicts.entry(ruling.verdict).or_default() += 1;
            }
        }
    }

    println!("{verdicts:?}, of which {renamed} name a `let` in place of its rule");
    let total: usize = verdicts.values().sum();
    assert!(renamed * 500 < total, "too many failures are put down to the wrong `let`");
    for verdict in [Verdict::Allow, Verdict::Ask, Verdict::Deny] {
        assert!(verdicts[&verdict] * 12 > total, "the generators give too few of {verdict:?}: {verdicts:?}");
    }
}

#[test]
fn workflows_and_probes_are_decided_as_the_reference_does() {
    let mut started = 0;
    for seed in seeds() {
        let source = workflow::policy(seed);
        let subject = Subject::build(&source).unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n{source}"));
        for variant in 0..TRACES_PER_POLICY {
            let mode = if variant == 1 { Mode::Observe } else { Mode::Enforce };
            let setting = Setting { mode, on_disk: variant == 0 && seed % 6 == 0 };
            let trace = workflow::trace(seed * TRACES_PER_POLICY + variant, TRACE_LENGTH);
            let expected = subject.reference(&trace, mode);
            if expected != subject.contract(&trace, setting) {
                panic!("seed {seed}, trace {variant}, {setting:?}\n{}", explain(&source, trace, setting));
            }
            let is_call = |step: &Step| matches!(step.event, Some(Event { kind: EventKind::Call { .. }, .. }));
            let calls = trace.iter().zip(expected).filter(|(step, _)| is_call(step)).flat_map(|(_, ruling)| ruling);
            started += calls.filter(|ruling| ruling.verdict != Verdict::Deny).count();
        }
    }
    assert!(started as u64 > seeds().count() as u64 * TRACES_PER_POLICY * 5, "too few calls start: {started}");
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("AURA_SEEDS") else { return SEEDS };
    let (from, to) = range.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

#[derive(Clone, Copy, Debug)]
struct Setting {
    mode: Mode,
    on_disk: bool,
}

/// One policy, in both of its forms.
struct Subject {
    policy: Policy,
    contract: Contract,
}

impl Subject {
    fn build(source: &str) -> Result<Self, String> {
        let compilation = aura_compiler::compile_text(source);
        let policy = compilation.policy.ok_or_else(|| format!("{:#?}", compilation.diagnostics))?;
        // Some policies are cut into helpers everywhere, and some here and there, as otherwise only huge ones are.
        let function_bytes = [0, 300, usize::MAX, usize::MAX][source.len() % 4];
        let wasm = aura_codegen::emit_in_pieces(&policy, &compilation.sources, Assurance::default(), function_bytes);
        Ok(Self { contract: Contract::load(&wasm).map_err(|error| error.to_string())?, policy })
    }

    fn reference(&self, trace: &[Step], mode: Mode) -> Vec<Option<Ruling>> {
        let mut reference = Reference::new(&self.policy, mode);
        let decide =
            |step: &Step| reference.submit_with(step.event.as_ref()?, step.at.unwrap(), step.approved, &step.probes);
        trace.iter().map(decide).collect()
    }

    fn contract(&self, trace: &[Step], Setting { mode, on_disk }: Setting) -> Vec<Option<Ruling>> {
        let folder = on_disk.then(|| tempfile::tempdir().unwrap());
        let mut rulings = Vec::new();
        for steps in trace.chunks(if on_disk { REOPEN_EVERY } else { usize::MAX }) {
            let store =
                folder.as_ref().map_or_else(Store::memory, |folder| Store::file(&folder.path().join("store")).unwrap());
            let engine = Engine::new(self.contract.clone(), store).unwrap();
            rulings.extend(steps.iter().map(|step| {
                let circumstances =
                    Circumstances { now: step.at, approved: step.approved, mode, ..Circumstances::default() };
                let submission =
                    Submission { circumstances, probes: Probing::Given(&step.probes), ..Submission::default() };
                Some(engine.decide(step.event.as_ref()?, &submission).unwrap()?.ruling())
            }));
        }
        rulings
    }

    /// The position of the first step on which the two differ.
    fn disagreement(&self, trace: &[Step], setting: Setting) -> Option<usize> {
        let mut rulings = self.reference(trace, setting.mode).into_iter().zip(self.contract(trace, setting));
        rulings.position(|(expected, found)| !self.agree(&expected, &found))
    }

    /// Rulings must be equal, with one exception. When both a history entry and a `let … else` that it is compared
    /// with fail, a scan reports whichever it meets first, while a lookup cannot tell, and names the `let`.
    fn agree(&self, expected: &Option<Ruling>, found: &Option<Ruling>) -> bool {
        let (
            Some(Ruling { verdict: Verdict::Deny, rules: expected }),
            Some(Ruling { verdict: Verdict::Deny, rules: found }),
        ) = (expected, found)
        else {
            return expected == found;
        };
        let blamed = || self.lets_in_queries().filter(|(_, name)| found.iter().any(|found| found == name));
        expected.iter().all(|name| found.contains(name) || blamed().any(|(rule, _)| rule == name))
            && found.iter().all(|name| {
                expected.contains(name)
                    || blamed().any(|(rule, it)| it == name && expected.iter().any(|name| name == rule))
            })
    }

    /// Each rule's name, with that of every `let … else` inside a query of it that one lookup answers.
    fn lets_in_queries(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut pairs = Vec::new();
        for clause in self.policy.nodes.iter().flat_map(|node| &node.clauses) {
            let (name, expr) = match &clause.kind {
                ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => {
                    (rule.name.as_str(), &rule.condition)
                }
                ClauseKind::Once { value, .. } => (rule::ONCE, value),
                _ => continue,
            };
            expr.walk(&mut |query| {
                if let Some(Query::Aggregate { .. }) = Query::of(query) {
                    query.walk(&mut |part| {
                        if let ExprKind::Named(named, _) = &part.kind {
                            pairs.push((name, named.name.as_str()));
                        }
                    });
                }
            });
        }
        pairs.into_iter()
    }
}

/// The policy and the trace, less every line and step that the disagreement can do without. The trace expects what
/// the reference decides, so `aura replay` reproduces the failure.
fn explain(source: &str, mut trace: Vec<Step<'static>>, setting: Setting) -> String {
    let mut lines: Vec<_> = source.split_inclusive('\n').collect();
    let subject = Subject::build(source).unwrap();
    trace.truncate(subject.disagreement(&trace, setting).map_or(usize::MAX, |first| first + 1));
    shrink(&mut lines, |lines| {
        Subject::build(&lines.concat()).is_ok_and(|subject| subject.disagreement(&trace, setting).is_some())
    });
    let subject = Subject::build(&lines.concat()).unwrap();
    shrink(&mut trace, |trace| subject.disagreement(trace, setting).is_some());

    let mut text = lines.concat();
    let rulings = subject.reference(&trace, setting.mode).into_iter().zip(subject.contract(&trace, setting));
    for (mut step, (expected, found)) in trace.into_iter().zip(rulings) {
        step.expect = expected.clone().map(|Ruling { verdict, rules }| Expectation { verdict, rules: Some(rules) });
        text += &format!("\n{}", step.to_json());
        if !subject.agree(&expected, &found) {
            text += &format!("\nbut the contract gives {found:?}");
        }
    }
    text
}

/// Drops items for as long as what is left still fails.
fn shrink<T: Clone>(items: &mut Vec<T>, fails: impl Fn(&[T]) -> bool) {
    let mut length = usize::MAX;
    while items.len() < length {
        length = items.len();
        for position in (0..length).rev() {
            let fewer = [&items[..position], &items[position + 1..]].concat();
            if fails(&fewer) {
                *items = fewer;
            }
        }
    }
}
