//! The load of `work/agents.lua`, from wrk.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::client::TOKEN;
use super::server::Server;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/work/agents.lua");
const CONNECTIONS: u32 = 16;
/// OPA's quickest route: the body is the input, and the answer is the bare verdict.
pub const OPA_ROUTE: &str = "/v0/data/payment/allow";

/// What a server did under load.
#[derive(Clone, Copy)]
pub struct Load {
    /// A second.
    pub decisions: f64,
    /// Tool calls a second. For Aura, one that is allowed takes two decisions.
    pub calls: f64,
    /// Seconds.
    pub p99: f64,
}

#[derive(serde::Deserialize)]
struct Summary {
    requests: f64,
    seconds: f64,
    p99: f64,
    errors: u64,
}

impl Load {
    pub fn of_opa(server: &Server, seconds: u32) -> Result<Self> {
        let Summary { requests, seconds, p99, .. } = wrk(server, "opa", OPA_ROUTE, seconds)?;
        Ok(Self { decisions: requests / seconds, calls: requests / seconds, p99 })
    }

    /// A result that overtakes its call is answered without a decision, so Aura's own counts are held against wrk's.
    pub fn of_aura(server: &Server, seconds: u32) -> Result<Self> {
        let count = |labels: &[&str]| server.client()?.decisions(labels);
        let counts = || anyhow::Ok([count(&[])?, count(&[r#"type="call""#])?, count(&[r#"verdict="deny""#])?]);
        let before = counts()?;
        let Summary { requests, seconds, p99, .. } = wrk(server, "aura", "/v1/events", seconds)?;
        let after = counts()?;
        let [decisions, calls, denials] = std::array::from_fn(|kind| after[kind] - before[kind]);
        ensure!(decisions >= 0.98 * requests, "{requests} requests got only {decisions} decisions");
        // Up to a request for each connection is under way when a run ends.
        let is_a_tenth = (denials - calls / 10.0).abs() <= calls / 100.0 + f64::from(CONNECTIONS);
        ensure!(is_a_tenth, "{calls} calls got {denials} denials, and not a tenth");
        Ok(Self { decisions: decisions.min(requests) / seconds, calls: calls / seconds, p99 })
    }

    /// The median of each figure.
    pub fn median(rounds: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<_> = rounds.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        Self {
            decisions: median(|load| load.decisions),
            calls: median(|load| load.calls),
            p99: median(|load| load.p99),
        }
    }
}

fn wrk(server: &Server, engine: &str, route: &str, seconds: u32) -> Result<Summary> {
    let mut command = Command::new("wrk");
    command.args(["--threads", "1", "--connections", &CONNECTIONS.to_string()]);
    command.args(["--timeout", "30", "--duration", &seconds.to_string()]);
    command.args(["--header", &format!("Authorization: Bearer {TOKEN}"), "--header", "Content-Type: application/json"]);
    command.args(["--script", SCRIPT, &format!("http://{}{route}", server.address)]);
    let output = command.args([engine, &fastrand::u32(..).to_string()]).output().context("cannot run wrk")?;
    let text = String::from_utf8(output.stdout)?;
    let summary: Summary = serde_json::from_str(text.lines().last().unwrap_or_default())
        .with_context(|| format!("wrk failed: {}", String::from_utf8_lossy(&output.stderr)))?;
    ensure!(summary.errors == 0, "some requests failed:\n{text}");
    Ok(summary)
}
