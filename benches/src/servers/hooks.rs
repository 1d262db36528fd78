//! Whole processes of `aura hook`, beside `opa eval`.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aura_engine::{Contract, Engine, Event, EventKind, Store};

use super::budget_policy;
use super::http::opa_bundle;
use crate::product::Product;
use crate::report::{Bar, Report};
use crate::stateless::{cases, payment, policy};
use crate::timing::{Contender, race, time};

/// The processes of a round. Their mean counts, since now and then one of them also tidies the store.
const RUNS: usize = 20;
const ROUNDS: usize = 7;
const LONG_SESSION: usize = 10_000;
const CODING_PACK: &str = "policy coding\nimport \"std:coding\"";

/// A hook of Claude Code, on a SQLite store of its own.
struct Hook<'a> {
    product: &'a Product,
    program: &'static str,
    contract: PathBuf,
    store: PathBuf,
    calls: Cell<usize>,
}

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let (bundle, args) = (opa_bundle(product)?, payment("12.25", "corp.example", "EUR"));
    let opa = |args: &str| {
        let mut command = Command::new("opa");
        command.args(["eval", "--stdin-input", "--format=raw", "--bundle"]).arg(&bundle).arg("data.payment.allow");
        anyhow::Ok(feed(&mut command, args)?.is_some_and(|answer| answer.trim() == "true"))
    };
    let aura = Hook::new(product, "aura", "stateless", &policy(1))?;
    let sidecar = Hook::new(product, "aura-sidecar", "sidecar", &policy(1))?;
    let coding = Hook::new(product, "aura", "coding", CODING_PACK)?;
    for (args, is_allowed) in cases() {
        ensure!(opa(&args)? == is_allowed, "OPA is wrong about {args}");
        ensure!(aura.before("cases", "pay0", &args)? == is_allowed, "Aura is wrong about {args}");
    }
    let command = r#"{"command":"cargo test --workspace 2>&1 | tail -20"}"#;
    let contenders = vec![
        contender("`opa eval`", || time(|| allowed(opa(&args)?))),
        contender("`aura hook`", || Ok(aura.complete("s", "pay0", &args)?.0)),
        contender("`aura-sidecar hook`", || Ok(sidecar.complete("s", "pay0", &args)?.0)),
        contender("`aura hook`, on the call's result", || Ok(aura.complete("s", "pay0", &args)?.1)),
        contender("`aura hook`, a shell command under `std:coding`", || Ok(coding.complete("s", "Bash", command)?.0)),
    ];
    let rows = race(ROUNDS, contenders)?;
    report.times("A whole process", &rows);
    report.ratio("`opa eval`'s time over `aura hook`'s", rows[0].1 / rows[1].1, Bar::AtLeast(3.0), Some(10.0));
    growth(product, report, &args)
}

fn growth(product: &Product, report: &mut Report, args: &str) -> Result<()> {
    let young = Hook::new(product, "aura", "young", &budget_policy(""))?;
    let old = Hook::new(product, "aura", "old", &budget_policy(""))?;
    old.fill("s", args)?;
    let contenders = vec![
        contender("Call 1", || {
            // The session is opened first, or call 1 would have more to do than any other.
            let session = format!("s{}", young.calls.get());
            allowed(young.send(&session, r#""hook_event_name":"SessionStart","source":"startup""#)?)?;
            Ok(young.complete(&session, "pay0", args)?.0)
        }),
        contender("Call 10,000", || Ok(old.complete("s", "pay0", args)?.0)),
    ];
    let rows = race(ROUNDS, contenders)?;
    report.times("`aura hook` under a budget", &rows);
    report.ratio("The time of call 10,000 over that of call 1", rows[1].1 / rows[0].1, Bar::AtMost(1.2), None);
    Ok(())
}

fn contender<'a>(name: &str, process: impl Fn() -> Result<Duration> + 'a) -> Contender<'a> {
    Contender::new(name, RUNS, move || (0..RUNS).map(|_| process()).sum())
}

fn allowed(is_allowed: bool) -> Result<()> {
    ensure!(is_allowed, "an event was refused");
    Ok(())
}

/// What the command prints for this input, if it succeeds.
fn feed(command: &mut Command, input: &str) -> Result<Option<String>> {
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    process.stdin.take().context("there is no pipe")?.write_all(input.as_bytes())?;
    let output = process.wait_with_output()?;
    Ok(output.status.success().then_some(String::from_utf8(output.stdout)?))
}

impl<'a> Hook<'a> {
    fn new(product: &'a Product, program: &'static str, name: &str, policy: &str) -> Result<Self> {
        let file = |extension: &str| product.scratch().join(Path::new(name).with_extension(extension));
        std::fs::rename(product.build(policy)?, file("wasm"))?;
        Ok(Self { product, program, contract: file("wasm"), store: file("db"), calls: Cell::new(0) })
    }

    /// Whether the hook lets the event pass, which it does with an empty answer.
    fn send(&self, session: &str, fields: &str) -> Result<bool> {
        let mut command = self.product.command(self.program);
        command.args(["hook", "claude-code"]).arg(&self.contract).arg("--store").arg(&self.store);
        let folder = serde_json::to_string(self.product.scratch())?;
        let answer = feed(&mut command, &format!(r#"{{"session_id":"{session}","cwd":{folder},{fields}}}"#))?;
        Ok(answer.is_some_and(|answer| answer.trim() == "{}"))
    }

    fn latest_call(&self, tool: &str, args: &str) -> String {
        format!(r#""tool_name":"{tool}","tool_input":{args},"tool_use_id":"toolu_{}""#, self.calls.get())
    }

    fn before(&self, session: &str, tool: &str, args: &str) -> Result<bool> {
        self.calls.update(|calls| calls + 1);
        self.send(session, &format!(r#""hook_event_name":"PreToolUse",{}"#, self.latest_call(tool, args)))
    }

    /// The times of a call's process and of its result's.
    fn complete(&self, session: &str, tool: &str, args: &str) -> Result<(Duration, Duration)> {
        let call = time(|| allowed(self.before(session, tool, args)?))?;
        let result = r#""hook_event_name":"PostToolUse","tool_response":{"stdout":"done"}"#;
        let result = format!("{result},{}", self.latest_call(tool, args));
        Ok((call, time(|| allowed(self.send(session, &result)?))?))
    }

    /// Gives the session its past from within this process, which takes seconds where hooks would take minutes.
    fn fill(&self, session: &str, args: &str) -> Result<()> {
        let engine = Engine::new(Contract::load(&std::fs::read(&self.contract)?)?, Store::file(&self.store)?)?;
        (1..LONG_SESSION).try_for_each(|id| {
            let call = EventKind::Call { id: id.to_string().into(), tool: "pay0".into(), args: args.into(), cwd: None };
            let result = EventKind::Result { id: id.to_string().into(), value: "null".into(), error: false };
            allowed(engine.submit(&Event { session: session.into(), kind: call })?.is_some_and(|call| call.started))?;
            allowed(engine.submit(&Event { session: session.into(), kind: result })?.is_some())
        })
    }
}
