//! `aura build`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::{sections, signing};
use aura_driver::outcome::Outcome;
use aura_driver::product::Product;
use aura_driver::status::Status;
use aura_sidecar::keys;
use aura_sidecar::source::{ContractArgs, ContractSource};

use crate::{report, terminal};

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
    let mut inputs = outcome.sources.iter().map(|file| outcome.locate(&file.name)).chain(args.sign.clone());
    ensure!(!inputs.any(|input| is_same_file(&input, &args.output)), "`{output}` is a source: choose another output");
    let stale = if args.output.is_file() { ", so it is still that of an earlier build" } else { "" };
    let mut wasm = contract(&outcome, args.allow_unknown, true)
        .inspect_err(|_| terminal::complain(&anyhow!("`{output}` was not written{stale}")))?;
    if let Some(key) = key {
        wasm = signing::sign(&wasm, &key);
    }
    sections::manifest(&wasm)
        .with_context(|| format!("no engine could load the contract of `{}`", args.file.display()))?;
    Product::Contract.write(&args.output, &wasm)?;
    terminal::remark(&format!("wrote {output} ({} bytes)", wasm.len()));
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
        report::text::complain(outcome);
    }
    if contract == Err(Status::Unknown) {
        terminal::complain(&anyhow!("a property is unknown, so only `aura build --allow-unknown` builds this policy"));
    }
    contract
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
