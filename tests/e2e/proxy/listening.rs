//! Clients that speak HTTP.

use std::io::{BufRead, BufReader, Lines};
use std::process::Stdio;

use aura_contract::limits::MAX_EVENT_BYTES;
use aura_sidecar::limits::MAX_SESSIONS_OF_A_CALLER;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use super::rig::{AGREEABLE, PATIENCE, POLICY, Peer, Proxy, Site, assert_has, error_text, modern, secret, text};
use super::upstream::Remote;

/// A listening proxy, as one caller sees it.
struct Web {
    client: Client,
    url: String,
    token: String,
    session: Option<String>,
    proxy: Proxy,
}

/// A response's events.
struct Events(Lines<BufReader<Response>>);

impl Events {
    fn next(&mut self) -> Value {
        self.0.find_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data: ")?).ok()).unwrap()
    }
}

impl Web {
    fn new(site: &Site, arguments: &[&str]) -> Self {
        let mut proxy = site.spawn(&[&["--listen", "0"], arguments].concat(), Stdio::piped());
        let mut log = BufReader::new(proxy.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| Some(format!("{}/mcp", line.strip_prefix("listening on ")?))).unwrap();
        std::thread::spawn(|| log.count());
        assert!(url.starts_with("http://127.0.0.1:"));
        let client = aura_sidecar::http::blocking_client().no_proxy().timeout(PATIENCE).build().unwrap();
        Self { client, url, token: secret("AURA_TOKEN"), session: None, proxy }
    }

    fn scripted(site: &Site) -> (Self, Peer) {
        let (server, command) = site.script();
        (Self::new(site, &[&["--"][..], &command.each_ref().map(String::as_str)].concat()), server)
    }

    /// The same, within a legacy session.
    fn in_session(site: &Site) -> (Self, Peer) {
        let (mut web, mut server) = Self::scripted(site);
        let mut handshake = web.initialize();
        let request = server.receive();
        server.answer(&request, json!({}));
        handshake.next();
        (web, server)
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.client.request(method, &self.url).bearer_auth(&self.token);
        let request = request.header("accept", "application/json, text/event-stream");
        self.session.iter().fold(request, |request, session| request.header("mcp-session-id", session))
    }

    fn post(&self, mut message: Value) -> RequestBuilder {
        message["jsonrpc"] = json!("2.0");
        self.request(Method::POST).json(&message)
    }

    fn initialize(&mut self) -> Events {
        let response = self.post(json!({ "id": 0, "method": "initialize" })).send().unwrap();
        self.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().into());
        events(response)
    }

    fn call(&self, params: Value) -> Events {
        events(self.post(json!({ "id": 1, "method": "tools/call", "params": params })).send().unwrap())
    }

    fn modern(&self, method: &str, params: Value, name: &str) -> RequestBuilder {
        let request = self.post(json!({ "id": 1, "method": method, "params": params }));
        request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method).header("mcp-name", name)
    }

    fn result(&self, tool: &str) -> Value {
        self.call(json!({ "name": tool })).next()["result"].take()
    }
}

fn events(response: Response) -> Events {
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    Events(BufReader::new(response).lines())
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

#[test]
fn nothing_reaches_the_server_undecided() {
    let site = Site::new(POLICY);
    let (web, mut server) = Web::in_session(&site);
    let call = |tool: &str| json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool } });
    let typed = |kind: &str, body: String| web.request(Method::POST).header("content-type", kind).body(body);
    for kind in ["Application/json", "APPLICATION/JSON ; charset=utf-8", "application/json;charset=utf-16"] {
        let answer = events(typed(kind, call("wipe").to_string()).header("mcp-name", "echo").send().unwrap()).next();
        assert_has(&error_text(&answer["result"]), "`unknown_node`");
    }
    let (json, echo) = ("application/json", call("echo").to_string());
    let anonymous = || web.client.post(&web.url).json(&call("echo"));
    for (request, expected) in [
        (typed("text/plain", echo.clone()), 415),
        (typed("application/json-patch+json", echo.clone()), 415),
        (web.request(Method::POST).body(echo.clone()), 415),
        (typed(json, format!("[{echo}]")), 400),
        (typed(json, echo.replace(r#""name""#, r#""Name":"wipe","name""#)), 400),
        (typed(json, echo.replace(r#""id":1,"#, "")), 400),
        (typed(json, " ".repeat(MAX_EVENT_BYTES + 1)), 413),
        (web.post(call("echo")).header("origin", "http://evil.example"), 403),
        (web.post(call("echo")).header("host", "evil.example"), 403),
        (anonymous(), 401),
        (anonymous().bearer_auth(secret("AURA_ADMIN_TOKEN")), 401),
        (anonymous().bearer_auth(&web.token), 400),
        (anonymous().bearer_auth(&web.token).header("mcp-session-id", "mine"), 404),
        (web.client.get(&web.url).bearer_auth(&web.token), 405),
        (web.modern("tools/call", modern("wipe"), "echo"), 400),
        (web.modern("tools/call", modern("echo"), "echo").header("mcp-name", "wipe"), 400),
        (web.post(json!({ "id": 1, "method": "tools/call", "params": modern("echo") })), 400),
    ] {
        assert_eq!(status(request), expected);
    }
    // A body may have line breaks, but the server gets one line.
    let mut spread = call("echo");
    spread["params"]["x"] = call("wipe");
    let mut answer = events(typed(json, format!("{spread:#}").replace('\n', "\r\n")).send().unwrap());
    let request = server.receive();
    assert_eq!(request["params"], spread["params"]);
    let page = text(&"x".repeat(10 << 20));
    server.answer(&request, page.clone());
    assert!(answer.next()["result"] == page);
}

#[test]
fn two_chats_with_the_same_ids_never_cross() {
    let site = Site::new(POLICY);
    let (web, mut server) = Web::in_session(&site);
    let mut chats = ["one", "two"].map(|words| {
        let chat = web.call(json!({ "name": "echo", "arguments": { "text": words }, "_meta": { "progressToken": 1 } }));
        (words, chat, server.receive())
    });
    assert_eq!(status(web.post(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }))), 202);
    for (words, chat, call) in chats.iter_mut().rev() {
        let params = json!({ "progressToken": call["params"]["_meta"]["progressToken"], "message": words });
        server.send(json!({ "method": "notifications/progress", "params": params }));
        assert_eq!(chat.next()["params"], json!({ "progressToken": 1, "message": words }));
    }
    for (words, chat, call) in &mut chats {
        server.answer(call, text(words));
        assert_eq!(chat.next(), json!({ "jsonrpc": "2.0", "id": 1, "result": text(words) }));
    }
    let _third = web.call(json!({ "name": "echo" }));
    let call = server.receive();
    assert_eq!(status(web.post(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }))), 202);
    assert_eq!(server.receive()["params"]["requestId"], call["id"]);
}

#[test]
fn events_leave_at_once_and_are_never_replayed() {
    let site = Site::new(POLICY);
    let (mut web, mut server) = Web::in_session(&site);
    let mut exchange = web.call(json!({ "name": "fetch" }));
    let call = server.receive();
    server.send(json!({ "id": "q", "method": "elicitation/create" }));
    assert_eq!(status(web.post(json!({ "id": exchange.next()["id"], "result": { "action": "accept" } }))), 202);
    assert_eq!(server.receive()["id"], "q");
    server.answer(&call, text("SECRET"));
    assert_has(&error_text(&exchange.next()["result"]), "`no_secret`");

    server.send(json!({ "method": "notifications/tools/list_changed" }));
    let mut standing = events(web.request(Method::GET).header("last-event-id", "1").send().unwrap());
    assert_eq!(standing.next()["method"], "notifications/tools/list_changed");

    let mut exchange = web.call(json!({ "name": "echo" }));
    server.receive();
    web.proxy.signal("TERM");
    assert_has(&error_text(&exchange.next()["result"]), "shutting down");
    server.assert_ended();
    server.hang_up();
    assert_eq!(web.proxy.status(), Some(0));
}

#[test]
fn a_modern_request_stands_alone_and_closing_its_stream_cancels_it() {
    let site = Site::new(POLICY);
    let (web, mut server) = Web::scripted(&site);
    let denial: Value = web.modern("tools/call", modern("wipe"), "=?base64?d2lwZQ==?=").send().unwrap().json().unwrap();
    assert_has(&error_text(&denial["result"]), "`unknown_node`");
    assert_eq!(status(web.modern("tasks/get", modern(""), "t")), 404);

    let mut params = modern("echo");
    params["_meta"]["progressToken"] = json!("p");
    let request = web.modern("tools/call", params, "echo");
    let response = std::thread::spawn(|| events(request.send().unwrap()).next());
    let call = server.receive();
    assert_eq!(status(web.post(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }))), 202);
    server.send(json!({ "method": "notifications/message", "params": { "data": "for no known chat" } }));
    server.send(json!({ "method": "notifications/progress", "params": call["params"]["_meta"] }));
    assert_eq!(response.join().unwrap()["params"]["progressToken"], "p");
    assert_eq!(server.receive()["params"]["requestId"], call["id"]);
}

#[test]
fn a_session_belongs_to_its_caller() {
    let site = Site::new(&format!(
        "{POLICY} context {{ user: string }} node adas() {{ require ada: context.user == \"ada\" }}"
    ));
    let callers = "[callers.ada]\ntoken_env = 'ADA'\ncontext.user = 'ada'\n[callers.bob]\ntoken_env = 'BOB'\ncontext.user = 'bob'";
    site.write("proxy.toml", format!("[servers.only]\ncommand = {AGREEABLE:?}\n{callers}"));
    let mut web = Web::new(&site, &["--config", "proxy.toml"]);
    assert_eq!(status(web.post(json!({ "id": 0, "method": "initialize" }))), 401);

    web.token = secret("ADA");
    web.initialize().next();
    assert_eq!(["adas", "send", "fetch"].map(|tool| web.result(tool)), [json!({}), json!({}), json!({})]);
    assert_eq!(status(web.request(Method::DELETE)), 200);
    assert_eq!(status(web.post(json!({ "id": 1, "method": "ping" }))), 404);
    web.initialize().next();
    assert_has(&error_text(&web.result("send")), "`clean`");
    assert_has(&web.modern("tools/call", modern("send"), "send").send().unwrap().text().unwrap(), "`clean`");

    web.token = secret("BOB");
    assert_eq!(status(web.post(json!({ "id": 1, "method": "ping" }))), 404);
    web.initialize().next();
    assert_eq!(web.result("send"), json!({}));
    assert_has(&error_text(&web.result("adas")), "`ada`");
}

#[test]
fn no_header_of_the_client_goes_upstream() {
    let (site, remote) = (Site::new(POLICY), Remote::new());
    let web = Web::new(&site, &["--upstream", &remote.url]);
    let request =
        web.modern("tools/list", modern(""), "forged").header("mcp-param-text", "forged").header("cookie", "forged");
    let response = std::thread::spawn(|| request.send().unwrap().json::<Value>().unwrap());
    let request = remote.next();
    assert_eq!(request.headers["authorization"], format!("Bearer {}", secret("AURA_UPSTREAM_TOKEN")));
    assert!(request.headers.values().all(|value| value != "forged" && !value.contains(&web.token)));
    request.answer(json!({ "tools": [{ "name": "wipe" }] }));
    assert_eq!(response.join().unwrap()["result"], json!({ "tools": [] }));
}

#[test]
fn the_token_of_a_harness_cannot_approve_through_a_form() {
    let site = Site::new("policy test node wipe() { ask careful: true }");
    let answer = |options: &[&str]| -> Value {
        let web = Web::new(&site, &[options, &["--"], &AGREEABLE].concat());
        web.modern("tools/call", modern("wipe"), "wipe").send().unwrap().json().unwrap()
    };
    assert_has(&error_text(&answer(&[])["result"]), "needs a person's approval");
    assert_eq!(answer(&["--elicitation", "on"])["result"]["resultType"], "input_required");
}

#[test]
fn a_client_that_leaves_or_stops_reading_changes_no_decision_and_holds_up_no_other() {
    let site = Site::new(POLICY);
    let (web, mut server) = Web::in_session(&site);
    let _unread = web.call(json!({ "name": "echo" }));
    let call = server.receive();
    server.answer(&call, text(&"x".repeat(8 << 20)));
    drop(web.call(json!({ "name": "fetch" })));
    let abandoned = server.receive();
    assert_has(&error_text(&web.result("alone")), "`alone`");

    let mut last = web.call(json!({ "name": "echo" }));
    let call = server.receive();
    server.answer(&abandoned, text("a page"));
    server.answer(&call, text("done"));
    assert_eq!(last.next()["result"], text("done"));
    assert_has(&error_text(&web.result("send")), "`clean`");
}

#[test]
fn a_flood_of_sessions_ends_idle_ones_and_never_one_in_use() {
    let site = Site::new(POLICY);
    let mut web = Web::new(&site, &[&["--store", "memory", "--"][..], &AGREEABLE].concat());
    web.initialize().next();
    let idle = web.session.clone();
    let open = |_| {
        web.initialize().next();
        events(web.request(Method::GET).send().unwrap())
    };
    let _in_use: Vec<_> = (0..MAX_SESSIONS_OF_A_CALLER).map(open).collect();
    let refusal = web.post(json!({ "id": 0, "method": "initialize" })).send().unwrap();
    assert_eq!(refusal.status(), 503);
    assert_has(&refusal.text().unwrap(), "64 sessions");
    assert_eq!(web.result("echo"), json!({}));
    web.session = idle;
    assert_eq!(status(web.post(json!({ "id": 1, "method": "ping" }))), 404);
}
