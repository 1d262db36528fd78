//! What the proxy adds to a call of MCP's reference server, over standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::product::Product;
use crate::report::{Figure, Report};
use crate::timing::{Contender, race, time};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/node_modules/.bin/mcp-server-everything");
const POLICY: &str = "policy echoes
    node echo(message: string) {
      require short: len(args.message) <= 100
      require paced: count(started echo within 1h) < 1000000
    }";
const CALLS: usize = 50;
/// Enough for the median to fall well after Node.js has compiled the server's hot code.
const ROUNDS: usize = 61;

/// An MCP client, and the process that it talks to.
struct Peer {
    process: Child,
    answers: BufReader<ChildStdout>,
    requests: u64,
}

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let (contract, file) = (product.build(POLICY)?, product.scratch().join("proxy.db").display().to_string());
    let proxy = |store: &str| {
        let mut command = product.command("aura-sidecar");
        let mut peer = Peer::start(command.arg("proxy").arg(&contract).args(["--store", store, "--", SERVER]))?;
        ensure!(!peer.echoes(&"long".repeat(100))?, "the proxy let a forbidden call through");
        Ok(peer)
    };
    let peers = [
        ("The server alone", Peer::start(&mut Command::new(SERVER))?),
        ("Through the proxy, memory store", proxy("memory")?),
        ("Through the proxy, SQLite", proxy(&file)?),
    ];
    let contenders = peers.map(|(name, mut peer)| {
        let mut call = move |_| {
            ensure!(peer.echoes("hello")?, "a call was refused");
            Ok(())
        };
        Contender::new(name, CALLS, move || time(|| (0..CALLS).try_for_each(&mut call)))
    });
    let rows = race(ROUNDS, contenders.into())?;
    let figures = |seconds| [seconds, seconds - rows[0].1].map(Figure::Seconds).to_vec();
    let figures = rows.iter().map(|(name, seconds)| (name.clone(), figures(*seconds)));
    report.table("A call of `echo`, and its result", &["Time", "Added"], figures);
    Ok(())
}

impl Peer {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(process.stdout.take().context("there is no pipe")?);
        let mut peer = Self { process, answers, requests: 0 };
        let client = json!({ "name": "aura-benches", "version": env!("CARGO_PKG_VERSION") });
        peer.ask("initialize", &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }))?;
        peer.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(peer)
    }

    fn echoes(&mut self, message: &str) -> Result<bool> {
        let result = self.ask("tools/call", &json!({ "name": "echo", "arguments": { "message": message } }))?;
        Ok(result["content"][0]["text"] == format!("Echo: {message}"))
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.requests += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }))?;
        loop {
            let line = (&mut self.answers).lines().next().context("the server has gone")??;
            let mut message: Value = serde_json::from_str(&line)?;
            if message["id"] == self.requests {
                return Ok(message["result"].take());
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let pipe = self.process.stdin.as_mut().context("there is no pipe")?;
        Ok(pipe.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Waiting closes its input first, which is how MCP ends a server.
        _ = self.process.wait();
    }
}
