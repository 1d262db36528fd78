//! A policy with a probe of each kind, and `aura probe` to run one.

use std::sync::LazyLock;

use serde_json::Value;

use crate::serve::rig::{ADMIN_TOKEN, TOKEN, built};
use crate::support::Scratch;

const POLICY: &str = r#"policy probing
import "std:verify"
probe run(value: string) -> { exit_code: int, stdout: string }
probe score(value: string) -> { score: number }
node by_command(value: string) { require ran: run(args.value).exit_code == 0 }
node by_score(value: string) { require scored: score(args.value).score > 0.5 }
node by_page(url: string) { require served: body_contains(page(args.url), "ready") }
node by_approved_page(url: string) {
  require served: body_contains(page(args.url), "ready")
  ask sure: true
}
node by_doubted_page(url: string) { ask unready: not body_contains(page(args.url), "absent") }
node by_file(path: string) {
  require there: file_exists(file_facts(args.path))
  require says: file_contains(file_text(args.path), "ready")
}
"#;

static CONTRACT: LazyLock<Vec<u8>> = LazyLock::new(|| built(POLICY).read("p.wasm"));

/// A folder with the contract `p.wasm`, and these bindings as `probes.toml`.
pub fn bound(bindings: &str) -> Scratch {
    let scratch = Scratch::with(&[("probes.toml", bindings)]);
    scratch.write("p.wasm", &*CONTRACT);
    scratch
}

/// The probe's answer to one argument, or else what the operator is told.
pub fn probe(scratch: &Scratch, name: &str, value: &str) -> Result<Value, String> {
    let args = serde_json::json!({"value": value, "url": value, "path": value}).to_string();
    let mut command = scratch.command();
    command.args(["probe", "p.wasm", name, &args, "--probes", "probes.toml"]);
    command.envs([
        ("AURA_TOKEN", TOKEN),
        ("AURA_ADMIN_TOKEN", ADMIN_TOKEN),
        ("SERVICE_KEY", "made-up"),
        ("STAGE", "test"),
    ]);
    let output = command.output().unwrap();
    match output.status.success() {
        true => Ok(serde_json::from_slice(&output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[track_caller]
pub fn assert_fails(answer: Result<Value, String>, cause: &str) {
    assert!(answer.as_ref().is_err_and(|told| told.contains(cause)), "{answer:?} does not say {cause:?}");
}
