//! Clients, readers of the log, webhooks and collectors that stall or leave. None of them holds up another session.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use aura_sidecar::limits::{MAX_HEAD_BYTES, MAX_WAITING_CALLS};
use serde_json::{Value, json};

use super::rig::*;
use crate::proxy::rig::Proxy;

const GUARDED: &str = r#"policy guarded
    node read() -> string { ensure clean: not result.contains("SECRET") }
    node log() -> string { masks secrets }
    node report() { require read: succeeded read }"#;

fn request(event: &Value) -> String {
    let body = event.to_string();
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}", body.len());
    format!("POST /v1/events HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n{body}")
}

/// A connection on which this much has been sent.
fn begin(server: &Server, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn status(mut stream: &TcpStream) -> String {
    let mut line = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).replace("HTTP/1.1 ", "")
}

#[test]
fn a_result_that_was_denied_or_cleaned_is_denied_when_it_is_sent_again() {
    for store in ["memory", "store.db"] {
        let scratch = built(GUARDED);
        let mut server = Server::start(&scratch, &["--store", store]);
        let results = [result("denied", json!("SECRET")), result("cleaned", json!("password=hunter2"))];
        for (id, tool) in [("denied", "read"), ("cleaned", "log"), ("plain", "read")] {
            server.submit(&call(id, tool, json!({})));
        }
        assert_eq!(results.each_ref().map(|result| server.verdict(result)), ["deny", "allow"]);
        assert_eq!(server.verdict(&result("plain", json!("fine"))), "allow");
        if store != "memory" {
            server = Server::start(&scratch, &["--store", store]);
        }
        for result in &results {
            let answer = server.submit(result);
            assert_eq!((&answer["verdict"], &answer["rules"]), (&json!("deny"), &json!(["duplicate_id"])));
        }
        assert_eq!(server.submit(&result("never", json!("SECRET"))), json!({}));
        server.submit(&call("denied", "read", json!({})));
        assert_eq!(server.verdict(&result("denied", json!("fine"))), "allow");
        if store != "memory" {
            scratch.run(&["ledger", "replay", "p.wasm", "--store", store]).exits(0);
        }
    }
}

#[test]
fn a_request_counts_once_it_is_whole_whether_or_not_its_client_stays() {
    let scratch = built(&budget(100));
    let server = Server::start(&scratch, &[]);
    let [trickled, abandoned] = [1, 2].map(|id| request(&pay(id, 40)));
    let (start, rest) = trickled.split_at(trickled.len() - 10);
    let mut trickle = begin(&server, start);
    let _headless = begin(&server, &trickled[..10]);
    drop(begin(&server, &abandoned[..abandoned.len() - 1]));
    assert_eq!(server.verdict(&pay(3, 50)), "allow");

    rest.bytes().for_each(|byte| trickle.write_all(&[byte]).unwrap());
    assert_eq!(status(&trickle), "200");
    drop(trickle);
    assert_eq!([server.verdict(&pay(4, 11)), server.verdict(&pay(5, 10))], ["deny", "allow"]);
}

#[test]
fn a_client_that_leaves_a_large_answer_unread_holds_up_nobody() {
    let scratch = built("policy p node read() { drops result.ssn }");
    let server = Server::start(&scratch, &["--store", "memory"]);
    server.submit(&call(1, "read", json!({})));
    let large = result(1, json!({"ssn": "1", "page": "x".repeat(8 << 20)}));
    let unread = begin(&server, &request(&large));
    assert_eq!(status(&unread), "200");
    assert_eq!(server.verdict(&call(2, "read", json!({}))), "allow");
    drop(unread);
    assert_eq!(server.verdict(&result(1, json!({"ssn": "1"}))), "deny");
}

#[test]
fn only_so_many_calls_of_a_session_are_held() {
    let scratch = built(GUARDED);
    let server = Server::start(&scratch, &["--store", "memory", "--hold", "600"]);
    server.submit(&call("read", "read", json!({})));
    let reports = (0..=MAX_WAITING_CALLS).map(|id| begin(&server, &request(&call(id, "report", json!({})))));
    let reports: Vec<_> = reports.collect();
    server.await_log("deny");
    server.submit(&result("read", json!("fine")));
    let allowed = reports.iter().filter(|stream| std::io::read_to_string(*stream).unwrap().contains(r#""allow""#));
    assert_eq!(allowed.count(), MAX_WAITING_CALLS);
}

#[test]
fn a_long_head_is_refused() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    let head = |bytes| format!("GET /healthz HTTP/1.1\r\nHost: localhost\r\nX: {}\r\n\r\n", "x".repeat(bytes));
    assert_eq!(
        [MAX_HEAD_BYTES - 100, MAX_HEAD_BYTES].map(|bytes| status(&begin(&server, &head(bytes)))),
        ["200", "431"]
    );
}

#[test]
fn connections_never_use_up_the_open_files() {
    let scratch = built(&budget(9));
    let serve = Server::command(&scratch, "0");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -Sn 64 && ulimit -Hn 200 && exec "$@""#, "sh"]).arg(serve.get_program());
    limited.args(serve.get_args()).envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let server = Server::spawn(limited.args(["--store", "store.db"]).current_dir(scratch.path("")));
    let mut connections: Vec<_> = (0..151).map(|_| begin(&server, "")).collect();
    assert_eq!(connections.pop().unwrap().read(&mut [0]).unwrap(), 0);
    server.await_log("150 connections are open already");
    let mut last = connections.pop().unwrap();
    last.write_all(request(&pay(1, 1)).as_bytes()).unwrap();
    assert_eq!(status(&last), "200");
}

#[test]
fn a_log_that_nobody_reads_stops_nothing_and_loses_nothing_while_it_fits() {
    const DENIALS: usize = 400;
    let scratch = built(&budget(9));
    for is_closed in [true, false] {
        let socket = format!("{is_closed}.sock");
        let (log, errors) = std::io::pipe().unwrap();
        let log = (!is_closed).then_some(log);
        let mut command = Server::command(&scratch, &format!("unix:{socket}"));
        let _server = Proxy(command.args(["--store", "memory"]).stderr(Stdio::from(errors)).spawn().unwrap());
        for id in 0..DENIALS {
            let mut stream = eventually(|| UnixStream::connect(scratch.path(&socket)).ok());
            stream.set_read_timeout(Some(crate::proxy::rig::PATIENCE)).unwrap();
            stream.write_all(request(&call(id, &"x".repeat(200), json!({}))).as_bytes()).unwrap();
            assert!(std::io::read_to_string(stream).unwrap().contains("unknown_node"));
        }
        if let Some(log) = log {
            let mut denials = BufReader::new(log).lines().map(Result::unwrap).filter(|line| line.contains("deny"));
            assert!(denials.nth(DENIALS - 1).unwrap().contains(&format!("\"{}\"", DENIALS - 1)));
        }
    }
}

#[test]
fn a_webhook_and_a_collector_that_stall_change_no_decision_and_keep_no_process() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hidden-path", silent.local_addr().unwrap());
    let scratch = built(&budget(9));
    let mut command = Server::command(&scratch, "0");
    command.args(["--store", "memory"]).env("AURA_WEBHOOK", &url).env("OTEL_EXPORTER_OTLP_ENDPOINT", &url);
    let mut server = Server::spawn(&mut command);
    for id in 0..600 {
        let wipe = json!({"session": format!("s{id}"), "type": "call", "id": "1", "tool": "wipe"});
        assert_eq!(server.verdict(&wipe), "ask");
    }
    server.await_log("the webhook is too far behind");
    server.await_log("the webhook did not take an announcement");
    assert_eq!(server.verdict(&pay(1, 1)), "allow");
    assert_eq!(server.terminate(), Some(0));
    assert!(!server.log().contains("hidden-path"));
}
