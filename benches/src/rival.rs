//! A rival engine, in a process of its own that plays rounds on request and times them itself.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};

use crate::product::Product;
use crate::round::{Call, Played};
use crate::timing::Player;

struct Rival {
    process: Child,
    rounds: ChildStdin,
    answers: BufReader<ChildStdout>,
}

/// `texts` are the policy and any schemas.
pub fn start(product: &Product, engine: &str, texts: &[&str]) -> Result<Player> {
    let mut command = product.command("aura-rivals");
    command.arg(engine).args(texts).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = command.spawn().context("`aura-rivals` did not start; `make bench` builds it")?;
    let (rounds, answers) = process.stdin.take().zip(process.stdout.take()).context("the rival has no pipes")?;
    let mut rival = Rival { process, rounds, answers: BufReader::new(answers) };
    Ok(Box::new(move |calls| rival.play(calls)))
}

impl Rival {
    fn play(&mut self, calls: &[Call]) -> Result<Played> {
        writeln!(self.rounds, "{}", serde_json::to_string(calls)?)?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "the rival stopped");
        Ok(serde_json::from_str(&answer)?)
    }
}

impl Drop for Rival {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// The version of a rival's crate.
pub fn version(name: &str) -> Result<&'static str> {
    let entry = include_str!("../rivals/Cargo.lock").split_once(&format!("name = \"{name}\"\nversion = \""));
    entry.and_then(|(_, rest)| rest.split('"').next()).with_context(|| format!("`{name}` is no rival"))
}
