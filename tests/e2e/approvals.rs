//! Approvals through the API, the command and the webhook.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::serve::rig::*;

const WIRES: &str = "policy wires
    node wire(amount: int, note: string?, password: string?) {
      require budget: args.amount > 0 and sum(c.args.amount for c in started wire) + args.amount <= 1000
      ask large: args.amount > 100
    }";

fn wire(id: u32, amount: u32) -> Value {
    call(id, "wire", json!({"amount": amount}))
}

fn ask(server: &Server, event: &Value) -> String {
    let answer = server.submit(event);
    assert_eq!(answer["approved"], false, "{answer}");
    answer["approval"]["id"].as_str().unwrap().to_owned()
}

fn answer(server: &Server, token: &str, id: &str, verb: &str) -> u16 {
    let request = server.client.post(format!("{}/v1/approvals/{id}/{verb}", server.url));
    send(request.bearer_auth(token).json(&json!({"by": "the approver"}))).0
}

#[test]
fn an_approval_covers_one_call_with_those_arguments_in_that_folder_and_session() {
    for store in ["memory", "store.db"] {
        let scratch = built(WIRES);
        let server = Server::start(&scratch, &["--store", store]);
        let id = ask(&server, &wire(1, 200));
        assert_eq!(answer(&server, TOKEN, &id, "approve"), 401);
        assert_eq!(ask(&server, &wire(2, 200)), id);
        assert_eq!(
            [answer(&server, ADMIN_TOKEN, &id, "approve"), answer(&server, ADMIN_TOKEN, &id, "refuse")],
            [200, 409]
        );
        for (field, value) in
            [("args", json!({"amount": 201})), ("cwd", json!("/elsewhere")), ("session", json!("other"))]
        {
            let mut other = wire(3, 200);
            other[field] = value;
            assert_ne!(ask(&server, &other), id);
        }
        assert_eq!(server.submit(&wire(4, 200))["approved"], true);
        assert_ne!(ask(&server, &wire(5, 200)), id);
    }
}

#[test]
fn a_budget_that_was_spent_meanwhile_denies_an_approved_call() {
    let scratch = built(WIRES);
    let server = Server::start(&scratch, &[]);
    let id = ask(&server, &wire(1, 950));
    server.submit(&wire(2, 100));
    answer(&server, ADMIN_TOKEN, &id, "approve");
    assert_eq!(server.submit(&wire(3, 950))["rules"], json!(["budget"]));
}

#[test]
fn an_approval_expires() {
    let scratch = built(WIRES);
    let server = Server::start(&scratch, &["--approval-ttl", "1"]);
    let id = ask(&server, &wire(1, 200));
    eventually(|| (send(server.get("/v1/approvals").bearer_auth(ADMIN_TOKEN)).1 == json!([])).then_some(()));
    assert_eq!(answer(&server, ADMIN_TOKEN, &id, "approve"), 409);
    assert_ne!(ask(&server, &wire(2, 200)), id);
}

#[test]
fn one_policys_administrator_cannot_answer_for_another_in_the_store() {
    let scratch = built(WIRES);
    let wires = Server::start(&scratch, &[]);
    build(&scratch, "p.wasm", &budget(1));
    assert_eq!(answer(&Server::start(&scratch, &[]), ADMIN_TOKEN, &ask(&wires, &wire(1, 200)), "approve"), 404);
}

#[test]
fn the_command_shows_the_call_as_text_and_the_ledger_records_who_approved() {
    let scratch = built(WIRES);
    let server = Server::start(&scratch, &[]);
    let event = |id| call(id, "wire", json!({"amount": 200, "note": "\u{1b}[2J\n\u{202e}", "password": "hunter2"}));
    let id = ask(&server, &event(1));
    let listed = scratch.run(&["approvals", "list"]).exits(0).stdout;
    assert!(listed.contains(&id) && listed.contains("amount = 200") && listed.contains("large"), "{listed}");
    assert!(!listed.contains(['\u{1b}', '\u{202e}']) && !listed.contains("hunter2"), "{listed}");
    scratch.run(&["approvals", "approve", &id, "--by", "the approver"]).exits(0);
    assert!(scratch.run(&["approvals", "refuse", &id]).exits(2).stderr.contains("already been granted"));
    assert_eq!(server.submit(&event(2))["approved"], true);
    assert_eq!(scratch.run(&["approvals", "show", &id, "--format", "json"]).exits(0).json()[0]["state"], "used");
    assert!(scratch.run(&["ledger", "show"]).exits(0).stdout.contains("approved by the approver"));
}

#[test]
fn the_webhook_hears_of_each_approval_once_and_its_failures_change_nothing() {
    let chat = TcpListener::bind("127.0.0.1:0").unwrap();
    let hook = format!("http://{}/hidden-path", chat.local_addr().unwrap());
    let scratch = built(WIRES);
    let server = Server::start(&scratch, &["--webhook", &hook, "--console-url", "https://aura.corp.example/"]);
    let event = |id| {
        call(id, "wire", json!({"amount": 200, "note": "<!channel> <https://x.example|click>", "password": "hunter2"}))
    };
    let first = ask(&server, &event(1));
    ask(&server, &event(2));
    let second = ask(&server, &wire(3, 300));

    let next_post = || serde_json::from_slice::<Value>(&receive(&chat, "500 Broken").1).unwrap();
    let post = next_post();
    assert_eq!([&post["approval"]["id"], &next_post()["approval"]["id"]], [&json!(first), &json!(second)]);
    let (marked_up, details) = (format!("{} {}", post["text"], post["blocks"][0]), &post["blocks"][1]["text"]);
    assert!(marked_up.contains("<https://aura.corp.example/|") && !marked_up.contains("channel"));
    assert!(details["type"] == "plain_text" && details["text"].as_str().unwrap().contains("<!channel>"));
    assert!(!post.to_string().contains("hunter2"));
    server.await_log("the webhook did not take");
    assert!(!server.log().contains("hidden-path"));
}
