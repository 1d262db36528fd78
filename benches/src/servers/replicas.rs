//! One, two and four servers on one PostgreSQL database, all on this machine.

#[expect(dead_code, clippy::unwrap_used, reason = "it is written for the tests, which need more of it")]
#[path = "../../../tests/postgres/cluster.rs"]
mod cluster;

use std::path::Path;

use anyhow::{Result, anyhow};

use self::cluster::Cluster;
use super::budget_policy;
use super::load::Load;
use super::server::{Server, restarts};
use crate::product::Product;
use crate::report::{Bar, Figure, Report};

const REPLICAS: [usize; 3] = [1, 2, 4];
const WARM_UP_SECONDS: u32 = 1;
const SECONDS: u32 = 4;

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    // The tests' server has less than PostgreSQL's default.
    let cluster = Cluster::new("shared_buffers = 128MB");
    for (title, scope) in [("A budget for each session", ""), ("A budget `across sessions`", "across sessions")] {
        let (contract, database) = (product.build(&budget_policy(scope))?, cluster.database());
        let log_start = cluster.sql(&database, "SELECT pg_current_wal_lsn()");
        let rows = REPLICAS.map(|replicas| {
            anyhow::Ok((
                format!("{replicas} × 16 connections"),
                measure(product, &contract, &cluster, &database, replicas)?,
            ))
        });
        let columns = ["Decisions", "p99", "Events in a commit"];
        report.table(title, &columns, rows.into_iter().collect::<Result<Vec<_>>>()?);
        if scope.is_empty() {
            sizes(report, &cluster, &database, &log_start);
            restart(product, report, &contract, &cluster, &database)?;
        }
    }
    report.note(format!("PostgreSQL {}.", cluster.sql(&cluster.database(), "SHOW server_version")));
    Ok(())
}

/// Each replica gets a load of its own, with sessions and recipients of its own.
fn measure(
    product: &Product,
    contract: &Path,
    cluster: &Cluster,
    database: &str,
    replicas: usize,
) -> Result<Vec<Figure>> {
    let servers = (0..replicas).map(|_| Server::aura(product, contract, database)).collect::<Result<Vec<_>>>()?;
    let load = |seconds| {
        std::thread::scope(|scope| {
            let start = |server| scope.spawn(move || Load::of_aura(server, seconds));
            let threads = servers.iter().map(start).collect::<Vec<_>>().into_iter();
            threads.map(|thread| thread.join().map_err(|_| anyhow!("a load panicked"))?).collect::<Result<Vec<_>>>()
        })
    };
    load(WARM_UP_SECONDS)?;
    let before = cluster.sql(database, "SELECT max(position) FROM aura.ledger");
    let loads = load(SECONDS)?;
    let sql = format!("SELECT count(*)::real / count(DISTINCT xmin::text) FROM aura.ledger WHERE position > {before}");
    Ok(vec![
        Figure::PerSecond(loads.iter().map(|load| load.decisions).sum()),
        Figure::Seconds(loads.iter().map(|load| load.p99).fold(0.0, f64::max)),
        Figure::Ratio(cluster.sql(database, &sql).parse()?),
    ])
}

fn sizes(report: &mut Report, cluster: &Cluster, database: &str, log_start: &str) {
    let each = |bytes: &str| cluster.sql(database, &format!("SELECT round(({bytes}) / count(*)) FROM aura.ledger"));
    let log = each(&format!("pg_current_wal_lsn() - '{log_start}'"));
    let ledger = each("pg_total_relation_size('aura.ledger')");
    report.note(format!("An event took {ledger} bytes of ledger with its indexes, and {log} of write-ahead log."));
}

fn restart(product: &Product, report: &mut Report, contract: &Path, cluster: &Cluster, database: &str) -> Result<()> {
    let events = cluster.sql(database, "SELECT count(*) FROM aura.ledger");
    let empty = cluster.database();
    let stores = [("An empty ledger".into(), &*empty), (format!("{events} events"), database)];
    let rows = restarts(product, contract, stores)?;
    report.times("From start to first decision", &rows);
    report.ratio("A restart on that ledger over one on none", rows[1].1 / rows[0].1, Bar::AtMost(1.2), None);
    Ok(())
}
