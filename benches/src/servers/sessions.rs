//! A server's memory as idle sessions pile up, and its restart on the ledger that they leave.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};

use super::server::{Server, restarts};
use crate::product::Product;
use crate::report::{Bar, Figure, Report};
use crate::stateless::payment;

const POLICY: &str = "policy idle
    node pay0(amount: number, recipient: string, currency: string) {
      require budget: sum(c.args.amount for c in started pay0 within 1d) + args.amount <= 100
      taints untrusted
    }";
const STAGES: [usize; 4] = [1_000, 25_000, 50_000, 100_000];
const CONNECTIONS: usize = 16;
/// At the end, one session in this many shows that it has kept its budget.
const SAMPLED: usize = 97;

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let contract = product.build(POLICY)?;
    let [small, large] = ["few.db", "many.db"].map(|name| product.scratch().join(name).display().to_string());
    let mut rows = Vec::new();
    for (name, store) in [("Memory store", "memory"), ("SQLite", &large)] {
        let server = Server::aura(product, &contract, store)?;
        let bytes = pile_up(&server)?;
        let what = format!("{name}: memory with 100,000 sessions over that with 25,000");
        report.ratio(&what, bytes[3] / bytes[1], Bar::AtMost(1.2), None);
        rows.push((name.to_owned(), bytes.into_iter().map(Figure::Bytes).collect()));
        server.stop()?;
    }
    report.table("Memory, by sessions", &["1,000", "25,000", "50,000", "100,000"], rows);

    let server = Server::aura(product, &contract, &small)?;
    spend(&server, 0..100).and_then(|()| server.stop())?;
    let rows = restarts(product, &contract, [("200 events".into(), &small), ("200,000 events".into(), &large)])?;
    report.times("From start to first decision, on SQLite", &rows);
    report.ratio("A restart on 200,000 events over one on 200", rows[1].1 / rows[0].1, Bar::AtMost(1.2), None);
    Ok(())
}

/// The server's memory after each stage.
fn pile_up(server: &Server) -> Result<Vec<f64>> {
    let (mut bytes, mut sessions) = (Vec::new(), 0);
    for stage in STAGES {
        spend(server, std::mem::replace(&mut sessions, stage)..stage)?;
        bytes.push(server.resident_bytes()?);
    }
    let mut client = server.client()?;
    for session in (0..sessions).step_by(SAMPLED).map(name) {
        let mut allows = |amount| client.call(&session, "2", &payment(amount, "corp.example", "EUR"));
        ensure!(!allows("41")? && allows("40")?, "the session `{session}` has not kept its budget");
    }
    Ok(bytes)
}

/// Each of these sessions spends 60, and then falls idle.
fn spend(server: &Server, sessions: Range<usize>) -> Result<()> {
    let args = payment("60", "corp.example", "EUR");
    let share = |connection: usize| {
        let (mut client, sessions) = (server.client()?, sessions.clone().skip(connection));
        sessions.step_by(CONNECTIONS).try_for_each(|session| client.complete(&name(session), &args))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..CONNECTIONS).map(|connection| scope.spawn(move || share(connection))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a client panicked"))?)
    })
}

/// As random as the ids that harnesses give.
fn name(session: usize) -> String {
    format!("{:032x}", fastrand::Rng::with_seed(session as u64).u128(..))
}
