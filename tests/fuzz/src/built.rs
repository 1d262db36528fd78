//! A policy in both of its forms, and what must hold of any that compiles.

use std::sync::OnceLock;

use aura_compiler::Compilation;
use aura_contract::event::{Mode, rule};
use aura_contract::manifest::{Assurance, RuleKind, Sources};
use aura_contract::trace::{Clock, Step};
use aura_contract::{Decimal, Manifest, sections};
use aura_engine::{Circumstances, Contract, Decision, Engine, EngineError, Probing, Store, Submission};
use aura_ir::Policy;
use aura_reference::Reference;

pub const ROOT: &str = "policy.aura";

pub struct Built {
    pub policy: Policy,
    pub wasm: Vec<u8>,
    /// As it reads back from `wasm`.
    pub manifest: Manifest,
    contract: OnceLock<Contract>,
}

/// A policy's files: its root, and others by name.
pub fn sources(root: &str, others: &[(&str, &str)]) -> Sources {
    let files = [(ROOT, root)].into_iter().chain(others.iter().copied());
    Sources { files: files.map(|(name, text)| (name.into(), text.to_owned())).collect() }
}

/// Compiles, and checks that there is either a policy or an error, and that each error points into a file.
pub fn compile(files: &Sources) -> Compilation {
    let compilation = aura_compiler::compile(ROOT, files);
    assert_eq!(compilation.policy.is_some(), compilation.diagnostics.is_empty(), "a policy or an error");
    for error in &compilation.diagnostics {
        for span in error.secondary.iter().chain([&error.primary]).map(|label| label.span) {
            let text = &compilation.sources.get(span.file).expect("an error is in a file").text;
            assert!(text.get(span.start as usize..span.end as usize).is_some(), "{} points nowhere", error.code);
        }
    }
    compilation
}

/// For a policy that Aura wrote, or that a target stands on.
pub fn must_compile(files: &Sources) -> Built {
    let compilation = compile(files);
    if let Some(error) = compilation.diagnostics.first() {
        panic!("{}: {}\n{}", error.code, error.message, files.files[0].1);
    }
    Built::of(compilation).unwrap()
}

impl Built {
    /// Emits the contract, which must be valid WebAssembly and give back its manifest and its sources.
    pub fn of(Compilation { policy, sources, .. }: Compilation) -> Option<Self> {
        let policy = policy?;
        let wasm = aura_codegen::emit(&policy, &sources, Assurance::default());
        wasmparser::validate(&wasm).map(drop).expect("invalid code");
        let manifest = sections::manifest(&wasm).expect("unreadable manifest");
        assert!(sections::sources(&wasm).unwrap() == sources.to_sources(), "other sources");
        Some(Self { policy, wasm, manifest, contract: OnceLock::new() })
    }

    /// Has the engine and the reference evaluator decide each step alike, until one of them reaches a limit.
    pub fn play(&self, steps: &[Step], mode: Mode, mut inspect: impl FnMut(&Step, &Decision)) {
        let contract = self.contract.get_or_init(|| Contract::load(&self.wasm).expect("unloadable contract"));
        let engine = Engine::new(contract.clone(), Store::memory()).unwrap();
        let (mut reference, mut clock) = (Reference::new(&self.policy, mode), Clock::new(Decimal::ZERO));
        // A lookup cannot always tell whether to blame a `let` or its rule.
        let has_lets = self.manifest.nodes.iter().flat_map(|node| &node.rules).any(|rule| rule.kind == RuleKind::Let);
        for step in steps {
            let now = clock.advance(step);
            let Some(event) = &step.event else { continue };
            let decision = decide(&engine, step, now, mode).unwrap();
            let found = decision.as_ref().map(Decision::ruling);
            if found.iter().flat_map(|it| &it.rules).any(|name| name == rule::LIMIT) {
                return;
            }
            let expected = reference.submit_with(event, now, step.approved, &step.probes);
            if expected.iter().flat_map(|it| &it.rules).any(|name| name == rule::LIMIT) {
                return;
            }
            let verdicts = [&found, &expected].map(|ruling| ruling.as_ref().map(|it| it.verdict));
            assert!(verdicts[0] == verdicts[1], "other verdict: {found:?}, not {expected:?}, on {}", step.to_json());
            assert!(has_lets || found == expected, "other rules: {found:?}, not {expected:?}, on {}", step.to_json());
            decision.inspect(|decision| inspect(step, decision));
        }
    }
}

/// Decides a step as a replay would, without a look at this machine's files.
pub fn decide(engine: &Engine, step: &Step, now: Decimal, mode: Mode) -> Result<Option<Decision>, EngineError> {
    let Some(event) = &step.event else { return Ok(None) };
    let circumstances = Circumstances { now: Some(now), approved: step.approved, mode, local_files: false };
    engine.decide(event, &Submission { circumstances, probes: Probing::Given(&step.probes), ..Submission::default() })
}

/// A text's policy, and its lines of JSON. Those start with `{"`.
pub fn split(text: &str) -> (String, Vec<&str>) {
    let (json, policy): (Vec<_>, Vec<_>) = text.split_inclusive('\n').partition(|line| line.starts_with("{\""));
    (policy.concat(), json)
}

/// The lines that are steps.
pub fn steps<'a>(lines: &[&'a str]) -> Vec<Step<'a>> {
    lines.iter().filter_map(|line| Step::parse(line).ok()).collect()
}
