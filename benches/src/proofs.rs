//! Whole runs of `aura check` and `aura diff`: the slowest conformance cases, and growth with the policy.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::product::Product;
use crate::report::Report;
use crate::timing::{Contender, race, time};

const ROUNDS: usize = 5;
const SLOWEST_SHOWN: usize = 3;

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let checks = cases("proofs", ".aura")?.into_iter().map(|case| command(product, "check", vec![case]));
    let diffs = cases("diffs", ".new.aura")?.into_iter().map(|new| {
        let old = new.with_extension("").with_extension("old.aura");
        command(product, "diff", vec![old, new])
    });
    let mut rows = race(ROUNDS, checks.chain(diffs).collect())?;
    let title = format!("The slowest of {} conformance cases", rows.len());
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    rows.truncate(SLOWEST_SHOWN);
    report.times(&title, &rows);

    let chain =
        |nodes| Ok(command(product, "check", vec![product.write(&format!("chain_of_{nodes}.aura"), &chain(nodes))?]));
    let chains = [100, 1_000].into_iter().map(chain).collect::<Result<_>>()?;
    report.times("A flow with one rule per node, and two properties", &race(ROUNDS, chains)?);
    Ok(())
}

fn cases(folder: &str, ending: &str) -> Result<Vec<PathBuf>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases").join(folder);
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    Ok(paths)
}

fn command<'a>(product: &'a Product, verb: &'a str, files: Vec<PathBuf>) -> Contender<'a> {
    let file = files.last().and_then(|file| file.file_name()).unwrap_or_default().to_string_lossy();
    Contender::new(format!("`aura {verb}`, {file}"), 1, move || {
        let arguments: Vec<&dyn AsRef<_>> =
            [&verb as _].into_iter().chain(files.iter().map(|file| file as _)).collect();
        time(|| {
            let status = product.run(&arguments)?.status;
            ensure!(matches!(status.code(), Some(0 | 1)), "{files:?} got no verdict");
            Ok(())
        })
    })
}

fn chain(nodes: usize) -> String {
    let steps: String =
        (0..nodes).map(|n| format!("node n{n}(x: int) {{ require small: args.x < {} }}\n", n + 9)).collect();
    let edges: String = (1..nodes).map(|n| format!("n{} -> n{n}\n", n - 1)).collect();
    let last = nodes - 1;
    format!(
        "policy chain\n{steps}flow {{ start -> n0\n{edges}n{last} -> end }}\n\
         prove finishes: ctl AF end\nprove in_order: n0 before n{last}\n"
    )
}
