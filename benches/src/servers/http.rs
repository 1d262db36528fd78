//! Decisions over HTTP, beside OPA's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::load::{Load, OPA_ROUTE};
use super::server::Server;
use crate::product::Product;
use crate::report::{Bar, Figure, Report};
use crate::stateless::{cases, policy};

const ROUNDS: usize = 5;
const SECONDS: u32 = 2;

type Measure = fn(&Server, u32) -> Result<Load>;

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let (contract, bundle, version) = (product.build(&policy(1))?, opa_bundle(product)?, opa_version()?);
    let file = product.scratch().join("http.db").display().to_string();
    let servers: [(String, Server, Measure); _] = [
        ("Aura, memory store".into(), aura(product, &contract, "memory")?, Load::of_aura),
        ("Aura, SQLite, every event synced".into(), aura(product, &contract, &file)?, Load::of_aura),
        (version.clone(), opa(product, &bundle, "100")?, Load::of_opa),
        (format!("{version}, `GOGC=800`"), opa(product, &bundle, "800")?, Load::of_opa),
    ];
    let mut rounds = servers.each_ref().map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, server, measure), rounds) in servers.iter().zip(&mut rounds) {
            rounds.push(measure(server, SECONDS)?);
        }
    }
    let loads = rounds.map(|rounds| Load::median(&rounds));
    let bytes = servers.iter().map(|(_, server, _)| server.resident_bytes()).collect::<Result<Vec<_>>>()?;
    let rows = servers.iter().zip(loads).zip(&bytes).map(|(((name, ..), load), bytes)| {
        let rates = [load.decisions, load.calls].map(Figure::PerSecond);
        (name.clone(), [&rates[..], &[Figure::Seconds(load.p99), Figure::Bytes(*bytes)]].concat())
    });
    report.table("16 connections", &["Decisions", "Tool calls", "p99", "Memory"], rows);

    // Each figure is held against whichever of OPA's set-ups does better at it.
    let [memory, sqlite, plain, tuned] = loads;
    let (rate, p99) = (plain.decisions.max(tuned.decisions), plain.p99.min(tuned.p99));
    report.ratio("Decisions in memory over OPA's", memory.decisions / rate, Bar::AtLeast(2.0), Some(3.0));
    report.ratio("Their p99 over OPA's", memory.p99 / p99, Bar::AtMost(1.0), None);
    report.ratio("The server's memory over OPA's", bytes[0] / bytes[2].min(bytes[3]), Bar::AtMost(1.0), None);
    report.ratio("Decisions on SQLite over OPA's", sqlite.decisions / rate, Bar::AtLeast(0.5), Some(1.0));
    let [memory, sqlite] = [memory, sqlite].map(|load| load.calls / rate);
    report.note(format!(
        "In whole tool calls, Aura's rate is {memory:.2} times OPA's in memory, and {sqlite:.2} on SQLite."
    ));
    Ok(())
}

fn aura(product: &Product, contract: &Path, store: &str) -> Result<Server> {
    let server = Server::aura(product, contract, store)?;
    let mut client = server.client()?;
    for (id, (args, is_allowed)) in cases().iter().enumerate() {
        ensure!(client.call("cases", &id.to_string(), args)? == *is_allowed, "Aura is wrong about {args}");
    }
    Ok(server)
}

/// `garbage` is how far Go lets its heap grow between collections, in per cent. 100 is the default.
fn opa(product: &Product, bundle: &Path, garbage: &str) -> Result<Server> {
    let mut command = Command::new("opa");
    command.args(["run", "--server", "--skip-version-check", "--optimize-store-for-read-speed", "--log-level=error"]);
    let server = Server::start(product, command.env("GOGC", garbage).arg("--bundle").arg(bundle).arg("--addr"))?;
    let mut client = server.client()?;
    for (args, is_allowed) in cases() {
        ensure!(client.send("POST", OPA_ROUTE, &args)?.trim() == is_allowed.to_string(), "OPA is wrong about {args}");
    }
    Ok(server)
}

/// The stateless rule, optimised ahead of time.
pub(super) fn opa_bundle(product: &Product) -> Result<PathBuf> {
    product.write("payment.rego", include_str!("../../work/payment.rego"))?;
    let mut command = Command::new("opa");
    command.args(["build", "--optimize=2", "--entrypoint=payment/allow", "--output=payment.tar.gz", "payment.rego"]);
    let output = command.current_dir(product.scratch()).output().context("cannot run OPA")?;
    ensure!(output.status.success(), "`opa build` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(product.scratch().join("payment.tar.gz"))
}

fn opa_version() -> Result<String> {
    let text = String::from_utf8(Command::new("opa").arg("version").output()?.stdout)?;
    Ok(format!("OPA {}", text.lines().find_map(|line| line.strip_prefix("Version: ")).context("OPA has no version")?))
}
