//! `aura inspect`.

use std::io::{BufWriter, Write};

use anyhow::Result;
use aura_contract::{sections, signing};
use aura_driver::status::Status;
use aura_sidecar::source::ContractArgs;

use super::{Format, build};
use crate::report;
use crate::terminal::{printable, write_json};

/// The arguments of `aura inspect`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    /// How to report. `json` is the whole manifest.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Prints a contract's manifest.
pub fn run(args: &Args) -> Result<Status> {
    let (manifest, signer) =
        build::source(&args.contract).open(|wasm| Ok((sections::manifest(wasm)?, signing::verify(wasm)?.0)))?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    match args.format {
        Format::Json => write_json(&mut out, &manifest)?,
        Format::Text => {
            report::manifest::lines(&manifest).iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
            if let Some(signer) = signer {
                writeln!(out, "\nSigned by the key {}.", signing::fingerprint(&signer))?;
            }
        }
    }
    out.flush()?;
    Ok(Status::Passed)
}
