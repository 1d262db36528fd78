//! A trace, under a policy that reads every kind of parsed value. If it starts with `!`, verdicts are only observed.

use std::sync::LazyLock;

use aura_contract::event::Mode;
use aura_contract::json::{self, quote};
use aura_contract::rewrite::{self, Rewrite};
use aura_contract::trace::Step;
use aura_contract::{Event, EventKind, Text, secrets};
use aura_engine::Decision;
use serde_json::Value;

use crate::built::{self, Built};
use crate::{THREAD_STACK, Target, repository};

pub const TARGET: Target = Target {
    name: "events",
    seeds,
    vocabulary: &[
        "runtime/contract/src/parsed",
        "runtime/contract/src/secrets.rs",
        "runtime/contract/src/injection.rs",
        "runtime/contract/src/trace.rs",
    ],
    run,
    stack_bytes: THREAD_STACK,
};

static SUBJECT: LazyLock<Built> =
    LazyLock::new(|| built::must_compile(&built::sources(include_str!("../../subjects/events.aura"), &[])));

fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let steps = built::steps(&Vec::from_iter(text.lines()));
    for line in steps.iter().map(Step::to_json) {
        assert!(Step::parse(&line).map(|step| step.to_json()).as_ref() == Ok(&line), "no round trip: {line}");
    }
    SUBJECT.play(&steps, if text.starts_with('!') { Mode::Observe } else { Mode::Enforce }, inspect);
    !steps.is_empty()
}

fn inspect(step: &Step, decision: &Decision) {
    if let Some(law) = decision.rules().iter().find(|rule| rule.starts_with("law_")) {
        panic!("{law} is broken by {}", step.to_json());
    }
    let Some(Event { kind: EventKind::Result { value, error, .. }, .. }) = &step.event else { return };
    let Ok(clean) = rewrite::apply(&decision.rewrites, value, *error) else { return };
    if json::check(value).is_err() {
        return;
    }
    json::check(&clean).expect("a rewrite breaks the JSON");
    for rewrite in &decision.rewrites {
        let is_left = match rewrite {
            Rewrite::Drop(path) => serde_json::from_str(&clean).is_ok_and(|clean| has(&clean, path)),
            Rewrite::MaskSecrets => json::string(&clean).is_some_and(|text| secrets::is_in(&text)),
        };
        assert!(!is_left, "{rewrite:?} leaves {clean}");
    }
}

fn has(value: &Value, path: &[Text]) -> bool {
    let Some((name, rest)) = path.split_first() else { return true };
    match value {
        Value::Array(items) => items.iter().any(|item| has(item, path)),
        _ => value.get(name.as_str()).is_some_and(|field| has(field, rest)),
    }
}

/// The texts of each parser's own tests go to the tool that reads them.
fn seeds() -> Vec<Vec<u8>> {
    const OPEN: &str = r#"{"type":"open","cwd":"/srv/app"}"#;
    let mut seeds = repository::texts(&["tests/fuzz/seeds/events"], "");
    for (tool, tests) in [
        ("run", &["parsed/shell/tests.rs", "parsed/shell/tests"][..]),
        ("query", &["parsed/sql/tests.rs"]),
        ("fetch", &["parsed/url/tests.rs"]),
        ("mail", &["parsed/email.rs"]),
        ("edit", &["parsed/path/tests.rs"]),
        ("read", &["secrets/tests.rs", "injection.rs", "origin/tests.rs"]),
    ] {
        let texts = tests.iter().flat_map(|file| repository::literals(&[&format!("runtime/contract/src/{file}")]));
        seeds.extend(texts.map(|text| quote(&text)).map(|text| match tool {
            "read" => format!(
                "{{\"type\":\"call\",\"id\":\"\",\"tool\":\"read\"}}\n{{\"type\":\"result\",\"id\":\"\",\"value\":{text}}}"
            ),
            _ => format!("{OPEN}\n{{\"type\":\"call\",\"id\":\"\",\"tool\":\"{tool}\",\"args\":{{\"text\":{text}}}}}"),
        }));
    }
    seeds.into_iter().map(String::into_bytes).collect()
}
