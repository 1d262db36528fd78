//! The process that proves one version of a policy, and then looks for repairs. It speaks JSON Lines.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use aura_contract::manifest::Sources;
use aura_driver::outcome::Outcome;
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
    tell(&News::Verified {
        findings: outcome.diagnostics.iter().map(Finding::from).collect(),
        verdicts: outcome.properties.iter().map(Verdict::from).collect(),
        problems: Vec::new(),
    })?;
    Ok(())
}

fn tell(news: &News) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(news)?)?)
}
