//! A server that speaks HTTP, which each test scripts request by request.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::rig::{PATIENCE, PAYING, POLICY, Peer, Proxy, Site, assert_has, error_text, modern, secret, text};

pub struct Remote {
    pub url: String,
    connections: Receiver<TcpStream>,
}

pub struct Request {
    verb: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    stream: TcpStream,
}

impl Remote {
    pub fn new() -> Self {
        let (listener, (sender, connections)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        std::thread::spawn(move || listener.incoming().try_for_each(|stream| sender.send(stream.ok()?).ok()));
        Self { url, connections }
    }

    pub fn next(&self) -> Request {
        let stream = self.connections.recv_timeout(PATIENCE).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut reader = BufReader::new(&stream);
        let mut head = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let verb = head.next().unwrap().split(' ').next().unwrap().to_owned();
        let headers: HashMap<String, String> =
            head.map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into())).unwrap()).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        Request { verb, headers, body: serde_json::from_slice(&body).unwrap_or_default(), stream }
    }
}

impl Request {
    /// The response ends when this is dropped.
    fn respond(&mut self, status: u16, headers: &str, body: &str) {
        write!(self.stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n{body}").unwrap();
    }

    fn message(&self, result: Value) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.body["id"], "result": result })
    }

    pub fn answer(mut self, result: Value) {
        self.respond(200, "content-type: Application/JSON; charset=utf-8", &format!("{:#}", self.message(result)));
    }

    fn events(&mut self, events: &str) {
        self.respond(200, "content-type: text/event-stream", events);
    }
}

fn connect(site: &Site) -> (Proxy, Peer, Remote) {
    let remote = Remote::new();
    let (proxy, client) = site.client(&["--upstream", &remote.url]);
    (proxy, client, remote)
}

fn call(client: &mut Peer, params: Value) {
    client.send(json!({ "id": "c", "method": "tools/call", "params": params }));
}

#[test]
fn a_legacy_session_runs_from_its_handshake_to_its_end() {
    let site = Site::new(POLICY);
    let (mut proxy, mut client, remote) = connect(&site);
    client.send(json!({ "id": 0, "method": "initialize" }));
    client.send(json!({ "method": "notifications/initialized" }));
    let mut handshake = remote.next();
    assert_eq!(handshake.headers["authorization"], format!("Bearer {}", secret("AURA_UPSTREAM_TOKEN")));
    let greeting = handshake.message(json!({ "protocolVersion": "2025-06-18" }));
    handshake.respond(200, "content-type: text/event-stream\r\nmcp-session-id: s1", &format!("data: {greeting}\n\n"));
    client.receive();
    let mut initialized = remote.next();
    assert_eq!(
        (&*initialized.headers["mcp-session-id"], &*initialized.headers["mcp-protocol-version"]),
        ("s1", "2025-06-18")
    );
    initialized.respond(202, "content-length: 0", "");
    let mut standing = remote.next();
    standing.events("data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n");
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");

    // The server's question must come through while its call's response is still open.
    call(&mut client, json!({ "name": "echo" }));
    let mut exchange = remote.next();
    exchange.events("data: {\"jsonrpc\":\"2.0\",\"id\":\"q\",\"method\":\"elicitation/create\"}\n\n");
    let question = client.receive();
    client.answer(&question, json!({ "action": "accept" }));
    let mut answer = remote.next();
    assert_eq!(answer.body["id"], "q");
    answer.respond(202, "content-length: 0", "");
    let page = text(&"x".repeat(10 << 20));
    exchange.stream.write_all(format!("data: {}\n\n", exchange.message(page.clone())).as_bytes()).unwrap();
    assert!(client.receive()["result"] == page);

    client.hang_up();
    let mut end = remote.next();
    assert_eq!((&*end.verb, &*end.headers["mcp-session-id"]), ("DELETE", "s1"));
    end.respond(200, "content-length: 0", "");
    assert_eq!(proxy.status(), Some(0));
}

#[test]
fn a_replayed_stream_is_decided_like_the_first() {
    let site = Site::new(POLICY);
    let (_proxy, mut client, remote) = connect(&site);
    call(&mut client, json!({ "name": "fetch" }));
    let mut exchange = remote.next();
    let [secret, fine] = ["SECRET", "fine"].map(|words| exchange.message(text(words)));
    exchange.events("id: e1\nretry: 1\ndata:\n\n");
    drop(exchange);
    let mut resumption = remote.next();
    assert_eq!((&*resumption.verb, &*resumption.headers["last-event-id"]), ("GET", "e1"));
    resumption.events(&format!("id: e2\ndata: {secret}\n\n"));
    assert_has(&error_text(&client.receive()["result"]), "`no_secret`");

    call(&mut client, json!({ "name": "echo" }));
    let mut exchange = remote.next();
    exchange.events(&format!("data: {secret}\n\ndata: {fine}\n\ndata: {}\n\n", exchange.message(text("own"))));
    assert_eq!(client.receive()["result"], text("own"));
}

#[test]
fn a_failed_exchange_is_no_error_of_the_tool() {
    let site = Site::new(PAYING);
    let (_proxy, mut client, remote) = connect(&site);
    let responses = [
        (500, "content-type: text/html".to_owned(), "SECRET", "500"),
        (307, format!("location: {}", remote.url), "", "follows no redirect"),
        (200, "content-type: application/json".into(), r#"{"result":{"SECRET":NaN}}"#, "a malformed answer"),
        (200, "content-type: application/json\r\ncontent-length: 99".into(), r#"{"result":"#, "without an answer"),
        (200, "content-type: application/json".into(), r#"{"SECRET":"#, "without an answer"),
        (200, "content-type: text/event-stream".into(), "data: {", "without an answer"),
    ];
    for (n, (status, headers, body, cause)) in responses.into_iter().enumerate() {
        let pay = json!({ "name": "pay", "arguments": { "n": n } });
        call(&mut client, pay.clone());
        remote.next().respond(status, &headers, body);
        let reason = error_text(&client.receive()["result"]);
        assert!(reason.contains(cause) && !reason.contains("SECRET"), "{reason}");
        call(&mut client, pay);
        assert_has(&error_text(&client.receive()["result"]), "`once`");
    }
}

#[test]
fn a_modern_request_carries_the_headers_of_its_body_and_is_cancelled_by_closing() {
    let site = Site::new(POLICY);
    let (_proxy, mut client, remote) = connect(&site);
    let mut params = modern("echo");
    params["arguments"]["text"] = json!("é\n");
    call(&mut client, params);
    let schema = json!({ "properties": { "text": { "x-mcp-header": "Text" } } });
    remote.next().answer(json!({ "tools": [{ "name": "echo", "inputSchema": schema }] }));
    let mut exchange = remote.next();
    let sent =
        ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-text"].map(|name| &*exchange.headers[name]);
    assert_eq!(sent, ["2026-07-28", "tools/call", "echo", "=?base64?w6kK?="]);
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "c" } }));
    assert_eq!(exchange.stream.read(&mut [0]).unwrap(), 0);
    call(&mut client, modern("alone"));
    assert_eq!(remote.next().headers["mcp-name"], "alone");
}

#[test]
fn a_server_that_stalls_on_a_call_and_on_its_cancellation_holds_up_no_other_call() {
    let site = Site::new(POLICY);
    let (_proxy, mut client, remote) = connect(&site);
    call(&mut client, json!({ "name": "fetch" }));
    let stalled = remote.next();
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "c" } }));
    let cancellation = remote.next();
    assert_eq!(cancellation.body["params"]["requestId"], stalled.body["id"]);
    client.send(json!({ "id": "d", "method": "tools/call", "params": { "name": "alone" } }));
    remote.next().answer(text("done"));
    assert_eq!(client.receive()["result"], text("done"));

    stalled.answer(text("a late page"));
    assert_eq!(client.receive()["result"], text("a late page"));
    call(&mut client, json!({ "name": "send" }));
    assert_has(&error_text(&client.receive()["result"]), "`clean`");
}

#[test]
fn a_schema_cannot_ask_for_more_headers_than_a_request_holds() {
    let site = Site::new(r#"policy test node *"#);
    let (_proxy, mut client, remote) = connect(&site);
    let each = |value: fn(u32) -> Value| -> Value { (0..200).map(|n| (format!("p{n}"), value(n))).collect() };
    let mut params = modern("echo");
    params["arguments"] = each(|n| json!(n));
    call(&mut client, params);
    let schema = json!({ "properties": each(|n| json!({ "x-mcp-header": format!("P{n}") })) });
    remote.next().answer(json!({ "tools": [{ "name": "echo", "inputSchema": schema }] }));
    assert_eq!(remote.next().headers.keys().filter(|name| name.starts_with("mcp-param-")).count(), 64);
}
