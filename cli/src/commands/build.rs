//! `aura build`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::{sections, signing};
use aura_driver::files;
use aura_driver::outcome::Outcome;
use aura_driver::status::Status;
use aura_sidecar::keys;
use aura_sidecar::source::{ContractArgs, ContractSource};

use crate::report;
use crate::terminal::{self, Palette, printable};

/// The arguments of `aura build`.
#[derive(clap::Args)]
pub struct Args {
    /// The policy.
    file: PathBuf,
    /// Where to write the contract.
    #[arg(short, long, value_name = "FILE.wasm")]
    output: PathBuf,
    /// Sign the contract with this private key, as `aura keygen` makes it.
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Build even if a property is neither proved nor violated. The contract records that.
    #[arg(long)]
    allow_unknown: bool,
}

/// Checks a policy and writes its contract. On any failure the output stays as it was.
pub fn run(args: &Args) -> Result<Status> {
    let key = args.sign.as_deref().map(keys::read_private).transpose()?;
    let outcome = Outcome::of(&args.file)?;
    let output = args.output.display();
    ensure!(!is_source(&args.output, &outcome), "`{output}` is a source of the policy: choose another output");
    ensure!(
        !args.sign.iter().any(|key| is_same_file(key, &args.output)),
        "`{output}` is the key: choose another output"
    );
    let mut wasm = contract(&outcome, args.allow_unknown, true)?;
    if let Some(key) = key {
        wasm = signing::sign(&wasm, &key);
    }
    sections::manifest(&wasm)
        .with_context(|| format!("no engine could load the contract of `{}`", args.file.display()))?;
    files::write_product(&args.output, &wasm).with_context(|| format!("cannot write `{output}`"))?;
    _ = writeln!(std::io::stderr(), "wrote {} ({} bytes)", printable(&output.to_string()), wasm.len());
    Ok(Status::Passed)
}

/// Where a command's `CONTRACT` comes from.
pub fn source(args: &ContractArgs) -> ContractSource {
    ContractSource::new(args.clone(), Some(in_memory))
}

/// The contract of a `.aura` file that stands where a contract is wanted. Any thread may ask for it.
pub fn in_memory(path: &Path) -> Result<Vec<u8>> {
    aura_driver::with_deep_stack(|| {
        let outcome = Outcome::of(path)?;
        Ok(contract(&outcome, false, !outcome.diagnostics.is_empty())?)
    })
}

/// The contract of a checked policy. The report goes to standard error, if there is no contract or it is wanted anyway.
fn contract(outcome: &Outcome, allow_unknown: bool, wants_report: bool) -> Result<Vec<u8>, Status> {
    let contract = outcome.contract(allow_unknown);
    if wants_report || contract.is_err() {
        let stderr = std::io::stderr();
        _ = report::text::write(&mut std::io::BufWriter::new(stderr.lock()), outcome, &[], Palette::of(&stderr));
    }
    if contract == Err(Status::Unknown) {
        terminal::complain(&anyhow!("a property is unknown, so only `aura build --allow-unknown` builds this policy"));
    }
    contract
}

fn is_source(path: &Path, outcome: &Outcome) -> bool {
    outcome.sources.iter().any(|file| is_same_file(&outcome.locate(&file.name), path))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
