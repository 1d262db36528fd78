//! The console, in a real browser and as an API.

use std::process::Command;

use serde_json::json;

use crate::serve::rig::*;
use crate::support::repository;

#[test]
fn a_person_answers_approvals_and_reads_sessions_in_chromium() {
    let scratch = built(&std::fs::read_to_string(repository("tests/browser/travel.aura")).unwrap());
    let server = Server::start(&scratch, &[]);
    let mut node = Command::new("node");
    node.arg(repository("tests/browser/console.js")).arg(&server.url).args(std::env::var_os("AURA_SCREENSHOTS"));
    let output = node.env("AURA_TOKEN", TOKEN).env("AURA_ADMIN_TOKEN", ADMIN_TOKEN).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn its_data_needs_the_administrators_token_and_its_own_origin() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    for path in ["approvals", "contract", "decisions", "sessions", "session?key=s", "session/events?key=s"] {
        let get = || server.get(&format!("/v1/{path}"));
        let admin = || get().bearer_auth(ADMIN_TOKEN);
        let statuses = [
            get(),
            get().bearer_auth(TOKEN),
            admin().header("Origin", "https://page.example"),
            admin().header("Host", "rebound.example"),
            admin(),
        ];
        assert_eq!(statuses.map(|request| send(request).0), [401, 401, 403, 403, 200], "{path}");
    }
    let page = server.get("/").send().unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(
        policy.contains("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
    assert!(!page.headers().contains_key("set-cookie"));
}

#[test]
fn without_a_ledger_it_shows_the_decisions_since_somebody_looked() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &["--store", "memory"]);
    let admin = |path: &str| send(server.get(path).bearer_auth(ADMIN_TOKEN)).1;
    assert_eq!(admin("/v1/decisions"), json!([]));
    server.submit(&pay(1, 5));
    server.submit(&pay(2, 5));
    assert_eq!(admin("/v1/decisions?after=1")[0]["rules"], json!(["cap"]));
    assert_eq!(admin("/v1/session?key=s")["budgets"][0]["values"][0]["value"], 5);
}

#[test]
fn a_session_whose_name_is_a_secret_is_found_without_it() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    let secret = format!("ghp_{}", "a1".repeat(18));
    server.submit(&json!({"session": secret, "type": "end"}));
    let sessions = send(server.get("/v1/sessions").bearer_auth(ADMIN_TOKEN)).1;
    assert!(!sessions.to_string().contains(&secret));
    let key = sessions[0]["session"]["key"].as_str().unwrap();
    assert_eq!(send(server.get(&format!("/v1/session?key={key}")).bearer_auth(ADMIN_TOKEN)).1["events"], 1);
}
