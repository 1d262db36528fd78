//! `aura probe`: runs one probe as the sidecar would, so that an operator can see its answer, or why it has none.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use aura_contract::json;
use aura_contract::secrets::{mask_json, mask_text};

use super::Probes;
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::text::{printable, quoted, with_causes};

/// The options of `aura probe`.
#[derive(clap::Args)]
pub struct TrialArgs {
    #[command(flatten)]
    contract: ContractArgs,
    /// The probe
    name: String,
    /// Its arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// The file of bindings
    #[arg(long, value_name = "FILE")]
    probes: PathBuf,
}

/// Prints the answer, with secrets masked. With none, it exits with 1.
pub fn try_out(args: TrialArgs, builder: Option<Builder>) -> Result<ExitCode> {
    let (contract, name) = (ContractSource::new(args.contract, builder).load()?, quoted(&args.name));
    let probe = contract.manifest().probes.iter().find(|probe| probe.name == args.name);
    let probe = probe.with_context(|| format!("no rule of the policy calls a probe {name}"))?;
    let given = json::members(&args.arguments).context("cannot read the arguments")?;
    let values = probe.parameters.iter().map(|(parameter, shape)| {
        let raw = given.iter().find(|(key, _)| key == parameter.as_str()).map_or("null", |(_, raw)| raw);
        shape.decode(raw).map_err(|misfit| anyhow!("the argument {} does not fit: {misfit}", quoted(parameter)))
    });
    let arguments = probe.arguments(&values.collect::<Result<Vec<_>>>()?).context("an argument is out of range")?;
    match Probes::load(&args.probes)?.run(probe, &arguments) {
        Ok(answer) => writeln!(std::io::stdout(), "{}", printable(&mask_json(&answer)))?,
        Err(error) => {
            writeln!(std::io::stderr(), "The probe {name} gave no answer: {}", mask_text(&with_causes(&error)))?;
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
