//! `aura graph`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use aura_contract::manifest::Assurance;
use aura_contract::printing::quoted;
use aura_contract::sections;
use aura_driver::product::Product;
use aura_driver::status::Status;
use aura_driver::{discovery, files};
use clap::ValueEnum;

use super::diff;
use crate::diagram::{self, Evidence};

/// The arguments of `aura graph`.
#[derive(clap::Args)]
pub struct Args {
    /// A policy or a contract [default: the one policy in this folder]
    file: Option<PathBuf>,
    /// The format [default: that of the output's name, else mermaid]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file in place of standard output.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to draw.
    #[arg(long, value_enum, value_delimiter = ',', default_value = "flows,labels,tools,counterexamples")]
    show: Vec<Part>,
    /// Draw the path or session of this property alone, also if it is the witness of one that is proved.
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
    Svg,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Each flow, and the workflow
    Flows,
    /// What gives each label and origin, and whose rules read it
    Labels,
    /// The tools that those leave out
    Tools,
    /// What breaks each violated property, and the path of each finding that has one
    Counterexamples,
}

/// Draws the policy. A violated property is no failure here.
pub fn run(args: &Args) -> Result<Status> {
    let format = args.format()?;
    let mut outcome = diff::load(&args.file.clone().map_or_else(discovery::the_policy, Ok)?)?;
    let shows = |part| args.show.contains(&part);
    if shows(Part::Counterexamples) || args.property.is_some() {
        outcome = outcome.verified();
    }
    let evidence = match &args.property {
        None => Evidence::of_faults(&outcome),
        Some(name) => {
            let property = outcome.properties.iter().find(|property| property.name == name);
            let property = property.with_context(|| format!("the policy has no property {}", quoted(name)))?;
            let evidence = Evidence::of_property(property);
            vec![evidence.with_context(|| format!("no single path or session shows the verdict on {}", quoted(name)))?]
        }
    };
    let policy = diff::compiled(&outcome)?;
    let manifest = sections::manifest(&aura_codegen::emit(policy, &outcome.sources, Assurance::default()))?;

    let mut parts = Vec::new();
    if shows(Part::Flows) {
        parts.extend(diagram::flows(&manifest, policy, &evidence));
    }
    parts.extend(shows(Part::Labels).then(|| diagram::labels(&manifest)));
    let others = shows(Part::Tools).then(|| diagram::other_tools(&manifest, &parts));
    parts.extend(others.into_iter().chain(evidence.iter().map(Evidence::diagram)));
    parts.retain(|part| !part.nodes.is_empty());
    ensure!(!parts.is_empty(), "the policy has nothing of that kind to draw");

    let text = match format {
        Format::Mermaid => diagram::mermaid(&parts),
        Format::Dot => diagram::dot(&parts),
        Format::Svg => diagram::svg(&parts)?,
    };
    match &args.output {
        Some(path) => Product::Drawing.write(path, text.as_bytes())?,
        None => std::io::stdout().write_all(text.as_bytes())?,
    }
    Ok(Status::Passed)
}

impl Args {
    fn format(&self) -> Result<Format> {
        let Some(path) = &self.output else { return Ok(self.format.unwrap_or(Format::Mermaid)) };
        let is_any = |extensions: &[&str]| extensions.iter().any(|extension| files::has_extension(path, extension));
        ensure!(!is_any(&["aura", "wasm", "json", "jsonl"]), "`{}` is no name for a drawing", path.display());
        let known =
            [(["svg", "svg"], Format::Svg), (["dot", "gv"], Format::Dot), (["mmd", "mermaid"], Format::Mermaid)];
        let implied = known.iter().find(|(extensions, _)| is_any(extensions)).map(|(_, format)| *format);
        self.format.or(implied).context("give `--format`, or an output that ends in `.svg`, `.dot` or `.mmd`")
    }
}
