//! Measures Aura, and prints each comparison as a table of times from this one run and their ratios.

mod product;
mod proofs;
mod stateless;
mod timing;

use anyhow::{Context, Result, bail};

use crate::product::Product;

type Suite = fn(&Product) -> Result<()>;

const SUITES: &[(&str, Suite)] = &[("stateless", stateless::run), ("proofs", proofs::run)];

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let product = Product::new(arguments.next().context("usage: aura-benches PATH_TO_AURA [SUITE…]")?.into())?;
    let chosen: Vec<_> = arguments.collect();
    if let Some(unknown) = chosen.iter().find(|name| SUITES.iter().all(|(suite, _)| suite != name)) {
        bail!("there is no suite `{unknown}`");
    }
    for (name, run) in SUITES {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            run(&product)?;
        }
    }
    Ok(())
}
