//! Puts a run's figures into the manual. A page holds a suite's between `<!-- bench NAME -->` and `<!-- /bench -->`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::report::Report;

/// The folder of the manual that holds plots.
pub const PICTURES: &str = "images";
const CLOSING: &str = "<!-- /bench -->";

pub fn record(manual: &Path, suite: &str, report: &Report) -> Result<()> {
    for (file, svg) in &report.pictures {
        fs::create_dir_all(manual.join(PICTURES))?;
        fs::write(manual.join(PICTURES).join(file), svg)?;
    }
    let opening = format!("<!-- bench {suite} -->");
    for entry in fs::read_dir(manual)? {
        let page = entry?.path();
        if page.extension().is_some_and(|extension| extension == "md")
            && let Some((before, rest)) = fs::read_to_string(&page)?.split_once(&opening)
        {
            let (_, after) = rest.split_once(CLOSING).with_context(|| format!("{page:?} lacks `{CLOSING}`"))?;
            return Ok(fs::write(&page, format!("{before}{opening}\n\n{}\n{CLOSING}{after}", report.markdown()))?);
        }
    }
    bail!("no page in {manual:?} has `{opening}`")
}
