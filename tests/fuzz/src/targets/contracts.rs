//! A contract's bytes. Or else a policy, whose code is given the first line of JSON as its manifest, and the other
//! lines as a trace.

use std::sync::LazyLock;

use aura_contract::event::Mode;
use aura_contract::manifest::MANIFEST_SECTION;
use aura_contract::signing::{self, SigningKey};
use aura_contract::trace::Clock;
use aura_contract::{Decimal, sections};
use aura_engine::{Contract, Engine, Store};
use wasm_encoder::{CustomSection, Module, RawSection};
use wasmparser::{Parser, Payload};

use crate::built::{self, Built};
use crate::{DEEP_STACK, Target, repository};

pub const TARGET: Target =
    Target { name: "contracts", seeds, vocabulary: &["runtime/contract/src/abi.rs"], run, stack_bytes: DEEP_STACK };

const POLICY: &str = "policy p node pay(to: string, amount: number) -> string {
  require cap: args.amount + sum(c.args.amount for c in started pay if c.args.to == args.to) <= 9
  once per args.to
  ensure done: result.matches(\"o.\")
  taints untrusted
}";
const TRACE: [&str; 4] = [
    r#"{"type":"call","id":"1","tool":"pay","args":{"to":"a","amount":5}}"#,
    r#"{"type":"result","id":"1","value":"ok"}"#,
    r#"{"type":"call","id":"2","tool":"pay","args":{"to":"a","amount":5}}"#,
    r#"{"type":"end"}"#,
];

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));
static UNSIGNED: LazyLock<Vec<u8>> = LazyLock::new(|| built::must_compile(&built::sources(POLICY, &[])).wasm);

fn run(input: &[u8]) -> bool {
    let Some(text) = str::from_utf8(input).ok().filter(|_| !Parser::is_core_wasm(input)) else {
        if let Ok((Some(signer), _)) = signing::verify(input) {
            assert!(signer != KEY.verifying_key() || input == signing::sign(&UNSIGNED, &KEY), "a forged signature");
        }
        let _ = sections::sources(input);
        return play(input, &TRACE);
    };
    let (policy, lines) = built::split(text);
    let (Some((manifest, trace)), Some(built)) = (lines.split_first(), build(&policy)) else { return false };
    play(&with_manifest(&built.wasm, manifest), trace)
}

fn build(policy: &str) -> Option<Built> {
    Built::of(aura_compiler::compile_text(policy))
}

fn with_manifest(wasm: &[u8], manifest: &str) -> Vec<u8> {
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(wasm).map(Result::unwrap) {
        if let Some((id, range)) = payload.as_section().filter(|_| !matches!(payload, Payload::CustomSection(_))) {
            module.section(&RawSection { id, data: &wasm[range] });
        }
    }
    module.section(&CustomSection { name: MANIFEST_SECTION.into(), data: manifest.as_bytes().into() });
    module.finish()
}

/// A contract that loads may decide as it likes, but its ledger must replay to the same verdicts.
fn play(wasm: &[u8], trace: &[&str]) -> bool {
    let Ok(contract) = Contract::load(wasm) else { return false };
    let Ok(store) = Store::temporary() else { return false };
    let Ok(engine) = Engine::new(contract.clone(), store.clone()) else { return false };
    let mut clock = Clock::new(Decimal::ZERO);
    for step in built::steps(trace) {
        if built::decide(&engine, &step, clock.advance(&step), Mode::Enforce).is_err() {
            return false;
        }
        let _ = step.event.map(|event| engine.session(&event.session));
    }
    let replayed = store.ledger().unwrap().replay(&contract, None, |entry, decision| {
        assert!(decision.map(|it| it.verdict) == entry.outcome.verdict, "the ledger replays to another verdict");
    });
    replayed.is_ok()
}

fn seeds() -> Vec<Vec<u8>> {
    let around = |(policy, trace): (String, String)| {
        let manifest = serde_json::to_string(&build(&policy)?.manifest).unwrap();
        Some(format!("{policy}{manifest}\n{trace}").into_bytes())
    };
    let cases = repository::cases(&["tests/cases/core"]).into_iter().filter_map(around);
    cases.chain([UNSIGNED.clone(), signing::sign(&UNSIGNED, &KEY)]).collect()
}
