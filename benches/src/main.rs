//! Measures Aura beside its rivals in one run, and prints each ratio against its bar.

mod history;
mod machine;
mod pages;
mod plot;
mod product;
mod proofs;
mod report;
mod rival;
mod round;
mod servers;
mod stateless;
mod timing;
mod workflows;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::product::Product;
use crate::report::Report;

/// Every contender in process gets this allocator, since the rivals allocate a great deal.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Suite = fn(&Product, &mut Report) -> Result<()>;

const SUITES: &[(&str, Suite)] = &[
    ("machine", machine::run),
    ("stateless", stateless::run),
    ("history", history::run),
    ("http", servers::http::run),
    ("hooks", servers::hooks::run),
    ("proxy", servers::proxy::run),
    ("sessions", servers::sessions::run),
    ("replicas", servers::replicas::run),
    ("proofs", proofs::run),
    ("workflows", workflows::run),
];

#[derive(Parser)]
struct Arguments {
    /// The `aura` binary. `aura-sidecar` and `aura-rivals` lie beside it.
    aura: PathBuf,
    /// The suites to run, if not all.
    #[arg(value_parser = SUITES.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    suites: Vec<String>,
    /// Replaces the figures in this folder's pages.
    #[arg(long, value_name = "FOLDER")]
    record: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Arguments { aura, suites, record } = Arguments::parse();
    let product = Product::new(aura)?;
    let (mut reports, mut failed) = (Vec::new(), Vec::new());
    for (name, run) in SUITES.iter().filter(|(name, _)| suites.is_empty() || suites.iter().any(|suite| suite == name)) {
        println!("## {name}\n");
        let mut report = Report::default();
        let outcome = run(&product, &mut report)
            .and_then(|()| record.as_ref().map_or(Ok(()), |manual| pages::record(manual, name, &report)));
        // A run takes minutes, so one suite's failure does not cost the others' figures.
        if let Err(error) = outcome {
            eprintln!("The suite `{name}` failed: {error:#}\n");
            failed.push(*name);
        }
        reports.push(report);
    }
    println!("## Bars\n\n{}", report::bars(reports.iter().flat_map(Report::ratios)));
    ensure!(failed.is_empty(), "these suites failed: {}", failed.join(", "));
    Ok(())
}
