//! Adapters and commands on a PostgreSQL store.

#[path = "../postgres/cluster.rs"]
mod cluster;

use std::sync::LazyLock;

use serde_json::json;

pub use self::cluster::Cluster;
use crate::proxy::rig::{POLICY, Site};
use crate::serve::rig::*;

static SERVER: LazyLock<Cluster> = LazyLock::new(|| Cluster::new("fsync = off"));

#[test]
fn replicas_share_budgets_labels_approvals_and_idempotency_keys() {
    let nodes = "node read() { taints untrusted } node send() { require clean: not tainted(untrusted) }";
    let (scratch, url) = (built(&format!("{} {nodes}", budget(100))), SERVER.database());
    let mut first = Server::start(&scratch, &["--store", &url]);
    let second = Server::spawn(Server::command(&scratch, "127.0.0.1:0").env("AURA_STORE", &url));

    let retried = |server: &Server| send(server.events().header("Idempotency-Key", "k").json(&pay(1, 60)));
    assert_eq!(retried(&first), retried(&second));
    assert_eq!([second.verdict(&pay(2, 40)), first.verdict(&pay(3, 1))], ["allow", "deny"]);

    first.submit(&call(4, "read", json!({})));
    second.submit(&result(4, json!("a page")));
    assert_eq!(first.verdict(&call(5, "send", json!({}))), "deny");

    let asked = first.submit(&call(6, "wipe", json!({})));
    scratch.run(&["approvals", "approve", asked["approval"]["id"].as_str().unwrap(), "--store", &url]).exits(0);
    assert_eq!(second.submit(&call(7, "wipe", json!({})))["approved"], true);
    assert_eq!(first.submit(&call(8, "wipe", json!({})))["approved"], false);

    scratch.run(&["ledger", "verify", "--store", &url]).exits(0);
    scratch.run(&["ledger", "replay", "p.wasm", "--store", &url]).exits(0);
    assert_eq!(first.terminate(), Some(0), "{}", first.log());
}

#[test]
fn calls_are_denied_while_the_database_is_down_and_its_password_stays_out_of_sight() {
    let (scratch, database) = (built(&budget(100)), Cluster::new(""));
    let url = database.database().replace("aura@", "aura:hunter2@");
    let command = || {
        let mut command = Server::command(&scratch, "127.0.0.1:0");
        command.env("AURA_STORE", &url).env("AURA_LOG", "debug");
        command
    };
    let server = Server::spawn(&mut command());
    let readiness = || server.get("/readyz").send().unwrap().status();
    assert_eq!(server.verdict(&pay(1, 60)), "allow");

    database.crash();
    let (status, answer) = send(server.events().json(&pay(2, 1)));
    assert_eq!((status, &answer["verdict"], readiness().as_u16()), (503, &json!("deny"), 503));
    let (start, help) = (command().output().unwrap(), command().arg("--help").output().unwrap());
    assert_eq!(start.status.code(), Some(2));

    database.start();
    assert_eq!(readiness(), 200);
    assert_eq!([server.verdict(&pay(3, 41)), server.verdict(&pay(4, 40))], ["deny", "allow"]);
    let shown = format!("{}{answer}{start:?}{help:?}", server.log());
    assert!(shown.contains("cannot use the PostgreSQL database") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_proxy_keeps_the_stores_password_from_its_server() {
    let database =
        Cluster::with_files(5432, "", &[("pg_hba.conf", b"local all aura trust\nlocal all all scram-sha-256\n")]);
    let (site, url) = (Site::new(POLICY), database.database());
    database.sql(&url, "CREATE ROLE proxy LOGIN SUPERUSER PASSWORD 'hunter2'");
    let inherited = |store: &str| {
        let mut command = site.command();
        command.args(["proxy", "policy.wasm", "--", "sh", "-c", "echo \"$AURA_STORE/$PGPASSWORD\" >inherited; cat"]);
        let output = command.env("AURA_STORE", store).env("PGPASSWORD", "hunter2").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(site.read("inherited")).unwrap()
    };
    assert_eq!(inherited(&url.replace("aura@", "proxy@")), "/\n");
    // Here the variable can only be meant for the server.
    assert_eq!(inherited("store.db"), "/hunter2\n");
}

#[test]
fn the_calls_of_a_dead_proxy_are_cancelled_at_their_deadline() {
    let (site, url) = (Site::new(POLICY), SERVER.database());
    let mut owner = site.connect(&["--store", &url]);
    owner.start("echo", json!({}));
    drop(owner);
    site.connect(&["--store", &url]).assert_denies("alone", "alone");
    let _sweeper = site.connect(&["--store", &url, "--deadline", "1"]);
    eventually(|| site.run(&["ledger", "export", "--store", &url]).stdout.contains("cancel").then_some(()));
    site.connect(&["--store", &url]).assert_allows("alone");
}
