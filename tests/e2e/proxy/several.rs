//! Several servers behind one policy.

use serde_json::{Value, json};

use super::rig::{Peer, Site, assert_has, error_text, modern, secret, text};

const POLICY: &str = r#"policy test
node web_fetch() { taints untrusted }
node send() { require clean: not tainted(untrusted) }
node web_search, draft, `resources/read`, `prompts/get`(..)
"#;

/// A client and two servers: `mail` without a prefix, and `web` with one.
struct Trio {
    client: Peer,
    servers: [Peer; 2],
    _proxy: super::rig::Proxy,
}

impl Trio {
    fn new(site: &Site) -> Self {
        let [(mail, first), (web, second)] = [site.script(), site.script()];
        let config = format!(
            "\u{feff}[servers.mail]\r\ncommand = {first:?}\r\n[servers.web]\r\nprefix = 'web_'\r\ncommand = {second:?}\r\n"
        );
        site.write("proxy.toml", config);
        let (_proxy, client) = site.client(&["--config", "proxy.toml"]);
        Self { client, servers: [mail, web], _proxy }
    }

    /// Sends a request, which must reach just the servers that have an answer here. Returns the `params` that the last
    /// of them got, and the client's answer.
    fn ask(&mut self, method: &str, params: Value, answers: [Value; 2]) -> (Value, Value) {
        self.client.send(json!({ "id": 1, "method": method, "params": params }));
        let mut params = Value::Null;
        for (server, answer) in self.servers.iter_mut().zip(answers).filter(|(_, answer)| !answer.is_null()) {
            let mut request = server.receive();
            assert_eq!(request["method"], method);
            let key = if answer.get("code").is_some() { "error" } else { "result" };
            server.send(json!({ "id": request["id"], key: answer }));
            params = request["params"].take();
        }
        (params, self.client.receive())
    }

    fn assert_quiet(&mut self) {
        assert_eq!(self.ask("ping", json!({}), [json!({}), json!({})]).1["result"], json!({}));
    }
}

const NONE: Value = Value::Null;

#[test]
fn greetings_and_pages_are_merged() {
    let site = Site::new(POLICY);
    let mut trio = Trio::new(&site);
    let mail =
        json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {}, "tasks": {} }, "instructions": "A" });
    let web =
        json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": { "listChanged": true }, "prompts": {} } });
    let greeting = trio.ask("initialize", json!({}), [mail, web]).1["result"].take();
    assert_eq!(greeting["capabilities"], json!({ "tools": { "listChanged": true }, "prompts": {} }));
    assert_eq!((&greeting["protocolVersion"], &greeting["instructions"]), (&json!("2025-06-18"), &json!("A")));
    let unknown = json!({ "code": -32601, "message": "no" });
    assert_eq!(trio.ask("server/discover", json!({}), [json!({}), unknown.clone()]).1["error"], unknown);

    let tools = |names: &[&str]| -> Value { names.iter().map(|name| json!({ "name": name })).collect() };
    let mail = json!({ "tools": tools(&["send", "web_search", "wipe"]) });
    let page = trio.ask("tools/list", json!({}), [mail, json!({ "tools": tools(&["fetch"]), "nextCursor": "" })]).1;
    assert_eq!(page["result"]["tools"], tools(&["send", "web_fetch"]));
    let next = json!({ "cursor": page["result"]["nextCursor"] });
    let (params, page) = trio.ask("tools/list", next, [NONE, json!({ "tools": tools(&["search"]), "nextCursor": "" })]);
    assert_eq!((params, &page["result"]), (json!({ "cursor": "" }), &json!({ "tools": tools(&["web_search"]) })));
    assert_eq!(trio.ask("tools/list", json!({ "cursor": r#"{"7":""}"# }), [NONE, NONE]).1["error"]["code"], -32602);

    let prompts = trio.ask("prompts/list", json!({}), [unknown, json!({ "prompts": tools(&["hi"]) })]).1;
    assert_eq!(prompts["result"]["prompts"], tools(&["web_hi"]));
    let broken = json!({ "code": -32603, "message": "down" });
    assert_eq!(trio.ask("tools/list", json!({}), [json!({ "tools": [] }), broken.clone()]).1["error"], broken);
}

#[test]
fn a_request_reaches_only_its_server_and_labels_reach_all() {
    let site = Site::new(POLICY);
    let mut trio = Trio::new(&site);
    assert_eq!(trio.ask("tools/call", json!({ "name": "send" }), [text("sent"), NONE]).1["result"], text("sent"));
    assert_eq!(trio.ask("tools/call", json!({ "name": "web_fetch" }), [NONE, text("page")]).0["name"], "fetch");
    assert_has(&error_text(&trio.ask("tools/call", json!({ "name": "send" }), [NONE, NONE]).1["result"]), "`clean`");
    assert_eq!(trio.ask("prompts/get", json!({ "name": "web_hi" }), [NONE, json!({})]).0["name"], "hi");
    let completion = json!({ "ref": { "type": "ref/prompt", "name": "web_hi" } });
    assert_eq!(trio.ask("completion/complete", completion, [NONE, json!({})]).0["ref"]["name"], "hi");

    let listed = json!({ "resources": [{ "uri": "mail:inbox" }] });
    assert_eq!(trio.ask("resources/list", json!({}), [listed.clone(), listed.clone()]).1["result"], listed);
    let templates = json!({ "resourceTemplates": [{ "uriTemplate": "page:{id}" }] });
    trio.ask("resources/templates/list", json!({}), [json!({}), templates]);
    trio.ask("resources/read", json!({ "uri": "mail:inbox" }), [json!({}), NONE]);
    trio.ask("resources/read", json!({ "uri": "page:7" }), [NONE, json!({})]);
    assert_eq!(trio.ask("resources/read", json!({ "uri": "else:1" }), [NONE, NONE]).1["error"]["code"], -32602);
    trio.assert_quiet();
}

#[test]
fn no_server_speaks_for_another() {
    let site = Site::new(POLICY);
    let mut trio = Trio::new(&site);
    let Trio { client, servers: [mail, web], .. } = &mut trio;
    client.send(
        json!({ "id": 1, "method": "tools/call", "params": { "name": "draft", "_meta": { "progressToken": 9 } } }),
    );
    let call = mail.receive();
    web.answer(&call, text("forged"));
    web.send_raw(format!(r#"[{{"jsonrpc":"2.0","id":{},"result":{{}}}}]"#, call["id"]));
    web.send(json!({ "method": "notifications/progress", "params": { "progressToken": 9 } }));
    for server in [&mut *web, &mut *mail] {
        server.send(json!({ "id": 1, "method": "roots/list" }));
    }
    for _ in 0..2 {
        let request = client.receive();
        assert_eq!(request["method"], "roots/list");
        client.answer(&request, json!({ "to": request["id"] }));
    }
    assert_ne!(mail.receive()["result"], web.receive()["result"]);
    mail.answer(&call, text("real"));
    assert_eq!(client.receive()["result"], text("real"));
    trio.assert_quiet();
}

#[test]
fn a_subscription_is_acknowledged_once_for_all() {
    let site = Site::new(POLICY);
    let mut trio = Trio::new(&site);
    trio.client.send(json!({ "id": "mine", "method": "subscriptions/listen", "params": modern("") }));
    for (server, topic) in trio.servers.iter_mut().zip(["toolsListChanged", "promptsListChanged"]) {
        let meta = json!({ "io.modelcontextprotocol/subscriptionId": server.receive()["id"] });
        let params = json!({ "notifications": { topic: true }, "_meta": meta });
        server.send(json!({ "method": "notifications/subscriptions/acknowledged", "params": params }));
    }
    let topics = trio.client.receive()["params"]["notifications"].take();
    assert_eq!(topics, json!({ "toolsListChanged": true, "promptsListChanged": true }));
    trio.client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "mine" } }));
    trio.servers.iter().for_each(|server| assert_eq!(server.receive()["method"], "notifications/cancelled"));
}

#[test]
fn each_server_gets_only_its_own_secrets() {
    let site = Site::new(POLICY);
    let server = |name: &str, rest: &str| {
        format!(
            "[servers.{name}]\nprefix = '{name}'\ncommand = ['sh', '-c', 'echo $ADA/$BOB/$MODE >{name}; cat']\n{rest}\n"
        )
    };
    site.write(
        "proxy.toml",
        server("a", "secrets = ['ADA']\nenv = { MODE = 'dry' }") + &server("b", "secrets = ['BOB']"),
    );
    let (mut proxy, mut client) = site.client(&["--config", "proxy.toml"]);
    client.hang_up();
    assert_eq!(proxy.status(), Some(0));
    assert_eq!(site.read("a"), format!("{}//dry\n", secret("ADA")).as_bytes());
    assert_eq!(site.read("b"), format!("/{}/\n", secret("BOB")).as_bytes());
}

#[test]
fn a_bad_configuration_is_refused_with_its_cause() {
    let site = Site::new(POLICY);
    let pasted = format!("ghp_{}", "a1".repeat(18));
    for (config, cause) in [
        ("", "missing field `servers`"),
        ("[servers]", "has no server"),
        ("\u{feff}{\r\n\"mcpServers\": {\"a\": {\"command\": \"cat\"}}}", "it must be TOML"),
        (&format!("[servers.a]\nurl = 'http://127.0.0.1'\ntoken_env = '{pasted}'"), "`[masked]` is not set"),
        (&format!("[servers.a]\ncommand = 'server --token {pasted}'"), "--token [masked]"),
        ("[servers.a]\ncomand = ['cat']", "line 2: unknown field `comand`"),
        ("[servers.a]\ncommand = ['cat']\n[servers.b]\ncommand = ['cat']", "`b` needs a `prefix`"),
        ("[servers.a]\ncommand = ['cat']\nurl = 'http://127.0.0.1'", "either `command`"),
        ("[servers.a]\nurl = 'localhost:80'", "must start with `http://`"),
        ("[servers.a]\nurl = 'http://127.0.0.1'\ntoken_env = 'UNSET'", "`UNSET` is not set"),
        ("[servers.a]\nurl = 'http://127.0.0.1'\ntoken_env = 'AURA_TOKEN'", "no server may get"),
        ("[servers.a]\ncommand = ['cat']\nsecrets = ['AURA_ADMIN_TOKEN']", "no server may get"),
        ("[servers.a]\nurl = 'http://server.invalid'\ntoken_env = 'OTHER'", "unencrypted"),
        ("[servers.a]\ncommand = ['cat']\n[callers.ada]\ntoken_env = 'ADA'", "need `--listen`"),
    ] {
        site.write("proxy.toml", config);
        let (mut proxy, _client) = site.client(&["--config", "proxy.toml"]);
        assert_eq!(proxy.status(), Some(2), "{config}");
        assert_has(String::from_utf8(site.read("log")).unwrap().lines().last().unwrap(), cause);
    }
}

#[test]
fn a_broken_answer_fails_only_the_calls_of_its_own_server() {
    let site = Site::new(POLICY);
    let Trio { mut client, servers: [mut mail, mut web], _proxy } = Trio::new(&site);
    for tool in ["draft", "web_search"] {
        client.send(json!({ "id": tool, "method": "tools/call", "params": { "name": tool } }));
    }
    let (draft, _) = (mail.receive(), web.receive());
    web.send_raw(r#"{"result":{"content":"#);
    let failure = client.receive();
    assert_eq!(failure["id"], "web_search");
    assert_has(&error_text(&failure["result"]), "a malformed answer");
    mail.answer(&draft, text("real"));
    assert_eq!(client.receive()["result"], text("real"));
}
