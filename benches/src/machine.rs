//! What the figures were measured on.

use anyhow::Result;

use crate::product::Product;
use crate::report::Report;

pub fn run(_: &Product, report: &mut Report) -> Result<()> {
    let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = description.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let (cores, model) = (std::thread::available_parallelism()?, model.unwrap_or(std::env::consts::ARCH));
    report.note(format!("These figures come from one run on {cores} cores ({model})."));
    Ok(())
}
