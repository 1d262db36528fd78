//! The process that proves one version of a policy, and then looks for repairs. It speaks JSON Lines.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use aura_contract::manifest::Sources;
use aura_driver::outcome::Outcome;
use aura_ir::Span;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Remark, Repair, Verdict};

/// How far a worker's priority is below the server's.
const NICENESS: i32 = 5;

/// What a worker is told.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub root: PathBuf,
    pub sources: Sources,
}

/// What comes back.
#[derive(Serialize, Deserialize)]
pub enum News {
    /// The report, and the problems that it will try to repair, the last first.
    Verified { findings: Vec<Finding>, verdicts: Vec<Verdict>, problems: Vec<Remark> },
    /// What came of the next of those.
    Tried(Option<Repair>),
    /// Nothing more will come, and why, if that is too soon.
    Stopped(String),
}

/// Proves the policy that a server sends on standard input.
pub fn prove() -> Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Task { root, sources } = serde_json::from_str(&line)?;
    // Typing comes first.
    _ = rustix::process::nice(NICENESS);
    // A server that was killed could not end this process, but its end of the pipe has closed.
    std::thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0)
    });

    let outcome = Outcome::compiled_from(&root, &sources).verified();
    let problems = aura_fix::problems(&outcome);
    tell(&News::Verified {
        findings: outcome.diagnostics.iter().map(Finding::from).collect(),
        verdicts: outcome.properties.iter().map(Verdict::from).collect(),
        problems: problems
            .iter()
            .rev()
            .map(|problem| Remark { span: problem.span, text: problem.code.clone() })
            .collect(),
    })?;
    if problems.is_empty() {
        return Ok(());
    }
    let tests = aura_fix::own_tests(&outcome)?;
    for problem in &problems {
        let repair = aura_fix::repair(&outcome, problem, &tests).ok().map(|repair| {
            let edits = repair.edits.into_iter().map(|edit| Remark {
                span: Span { file: 0, start: edit.range.start as u32, end: edit.range.end as u32 },
                text: edit.text,
            });
            Repair { title: Remark { span: problem.span, text: repair.title }, edits: edits.collect() }
        });
        tell(&News::Tried(repair))?;
    }
    Ok(())
}

fn tell(news: &News) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(news)?)?)
}
