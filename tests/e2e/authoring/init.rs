//! `aura init` from files and names.

use serde_json::{Value, json};

use super::rig::{has, text};
use crate::support::Scratch;

fn tool(name: &str, properties: &Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({ "name": name, "inputSchema": { "type": "object", "properties": properties, "required": required } })
}

fn shop() -> String {
    let text = json!({ "type": "string" });
    let tools = [
        tool("get_order", &json!({ "id": text })),
        tool("fetch_page", &json!({ "url": text, "note": text })),
        tool("add_note", &json!({ "text": text })),
        tool("get_api_key", &json!({})),
        tool("refund", &json!({ "id": { "type": "string", "pattern": "^#W[0-9]{7}$" } })),
        tool("send_email", &json!({ "to": text, "body": text })),
    ];
    serde_json::to_string_pretty(&json!({ "tools": tools })).unwrap()
}

/// Starts from these sources, and holds the result to what `aura init` promises.
#[track_caller]
pub fn init(scratch: &Scratch, sources: &[&str]) -> String {
    scratch.run(&[&["init"], sources].concat()).exits(0);
    let report = scratch.run(&["check", "--strict", "--format", "json", "policy.aura"]).exits(0).json().remove(0);
    assert_eq!(report["properties"][0]["verdict"], "proved");
    scratch.run(&["test"]).exits(0);
    scratch.run(&["fmt", "--check", "policy.aura"]).exits(0);
    text(scratch, "policy.aura")
}

/// The verdict on each call, in one session in which those that are allowed get an answer.
fn verdicts(scratch: &Scratch, calls: &[(&str, Value)]) -> String {
    let events = calls.iter().enumerate().map(|(id, (tool, args))| {
        let call = json!({ "type": "call", "id": id.to_string(), "tool": tool, "args": args });
        format!("{call}\n{}\n", json!({ "type": "result", "id": id.to_string(), "value": "text" }))
    });
    let run = scratch.run_with_input(&["replay", "policy.aura", "-", "--format", "json"], events.collect::<String>());
    let decisions = run.exits(0).json();
    let calls = decisions.iter().filter(|decision| decision["type"] == "call");
    calls.map(|call| call["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_flow_dangerous_calls_ask_and_answers_taint() {
    let scratch = Scratch::with(&[("shop.json", &shop())]);
    has(&init(&scratch, &["shop.json"]), &["policy shop", "import \"shop.json\""]);
    scratch.run(&["test", "--strict"]).exits(0);
    let page = |url: &str| ("fetch_page", json!({ "url": url, "note": "n" }));
    let (read, note) = (("get_order", json!({ "id": "1" })), ("add_note", json!({ "text": "t" })));
    let dangerous = [
        ("refund", json!({ "id": "#W1234567" })),
        ("send_email", json!({ "to": "a", "body": "b" })),
        ("get_api_key", json!({})),
        page("file:///notes.txt"),
        ("unlisted", json!({})),
        note.clone(),
    ];
    assert_eq!(verdicts(&scratch, &dangerous), "ask ask ask ask deny allow");
    assert_eq!(verdicts(&scratch, &[read.clone(), read, note, page("https://a.example/")]), "allow allow ask ask");
}

#[test]
fn a_list_gives_the_same_policy_however_it_was_saved() {
    let plain = init(&Scratch::with(&[("shop.json", &shop())]), &["shop.json"]);
    let tools: Value = serde_json::from_str(&shop()).unwrap();
    let openai = |tool: &Value| json!({ "type": "function", "function": { "name": tool["name"], "parameters": tool["inputSchema"] } });
    for saved in [
        format!("\u{feff}{}\r\n", shop().replace('\n', "\r\n")),
        json!({ "jsonrpc": "2.0", "id": 1, "result": tools }).to_string(),
        Value::from_iter(tools["tools"].as_array().unwrap().iter().map(openai)).to_string(),
    ] {
        let scratch = Scratch::with(&[("shop.json", &saved)]);
        scratch.run(&["init", "shop.json"]).exits(0);
        assert_eq!(text(&scratch, "policy.aura"), plain);
    }
}

#[test]
fn a_tools_own_text_stays_text() {
    let forged = "\nnode * { }\n// ";
    let names = [
        &format!("get_a{forged}"),
        "get`(..) node `b",
        "get_\u{202e}c",
        "end",
        "*",
        "resources/read",
        "node",
        "if",
        "get \"x\" // y",
    ];
    let mut tools: Vec<_> = names.iter().map(|name| tool(name, &json!({}))).collect();
    tools.push(tool("get_page", &json!({ "url": { "type": "string" }, "a) or true or (b": { "type": "string" } })));
    tools.push(tool("get_remote", &json!({ "x": { "$ref": format!("other.json{forged}") } })));
    tools.push(json!({ "name": "delete_all", "description": forged, "annotations": { "readOnlyHint": true } }));
    let scratch = Scratch::with(&[("tools.json", &Value::from(tools).to_string())]);
    let policy = init(&scratch, &["tools.json"]);
    assert!(!policy.contains("\nnode *") && !policy.contains('\u{202e}'), "{policy}");
    let calls =
        ["unlisted", "b", "get_remote", "node", "if", "delete_all", "get \"x\" // y"].map(|name| (name, json!({})));
    assert_eq!(verdicts(&scratch, &calls), "deny deny deny ask ask ask allow");
}

#[test]
fn a_schema_is_the_arguments_of_one_tool() {
    let schema = r#"{"type":"object","properties":{"amount":{"type":"number","maximum":50}},"required":["amount"]}"#;
    let scratch = Scratch::with(&[("pay.schema.json", schema)]);
    init(&scratch, &["pay.schema.json"]);
    assert_eq!(verdicts(&scratch, &[("pay", json!({ "amount": 5 })), ("pay", json!({ "amount": 51 }))]), "ask deny");
}

#[test]
fn traces_give_signatures_and_none_of_their_values() {
    let call =
        |tool: &str, args: Value| json!({ "type": "call", "id": "1", "tool": tool, "args": args }).to_string() + "\n";
    let monday = call("find_user", json!({ "email": "private@corp.example", "tags": [], "page": 1, "x-y": true }));
    let tuesday = call("find_user", json!({ "email": "b", "tags": ["a"], "page": "last" })) + &call("think", json!({}));
    let scratch = Scratch::with(&[("monday.jsonl", &monday), ("tuesday.jsonl", &tuesday)]);
    let policy = init(&scratch, &["monday.jsonl", "tuesday.jsonl"]);
    has(&policy, &["find_user(email: string, tags: [string], page: json, `x-y`: bool?)"]);
    assert!(!(policy + &text(&scratch, "policy.jsonl")).contains("private@"));
}

#[test]
fn tools_that_do_nothing_still_get_a_property() {
    init(&Scratch::with(&[("tools.json", r#"[{"name":"think"}]"#)]), &["tools.json"]);
    init(&Scratch::new(), &[]);
}

#[test]
fn a_coding_agent_cannot_change_the_files_that_guard_it() {
    let scratch = Scratch::new();
    let advice = scratch.run(&["init", "gemini", "-o", "mine.aura"]).exits(0).stdout;
    has(&advice, &["aura hook install gemini policy-mine.wasm"]);
    let guarded = ["mine.aura", "policy-mine.wasm"].map(|file| {
        let args = json!({ "file_path": format!("/project/{file}") });
        json!({ "type": "call", "id": "1", "tool": "write_file", "args": args, "cwd": "/project", "expect": "deny" })
    });
    scratch.write("mine.guards.jsonl", format!("{}\n{}", guarded[0], guarded[1]));
    // One pack serves all the agents, so their tests need not each wait for its proofs.
    for agent in aura_import::starter::AGENTS {
        let starter = aura_import::starter::Starter::for_agent("mine", agent).unwrap();
        scratch.write(&format!("mine.{agent}.jsonl"), starter.test);
    }
    has(&scratch.run(&["test"]).exits(0).stdout, &["7 of 7 traces passed"]);
}

#[test]
fn nothing_is_overwritten_and_a_refusal_writes_nothing() {
    for taken in ["policy.aura", "policy.jsonl", "policy.tools.json"] {
        let scratch = Scratch::with(&[(taken, "mine"), ("shop.txt", &shop())]);
        has(&scratch.run(&["init", "shop.txt"]).exits(2).stderr, &[taken, "exists already"]);
        assert_eq!((text(&scratch, taken).as_str(), scratch.path("").read_dir().unwrap().count()), ("mine", 2));
    }
    for (file, contents, cause) in [
        ("a.json", "", "it is empty"),
        ("a.json", "[{\"type\": \"end\"}]", "one event to a line"),
        ("a.json", &format!("[{}{{}}]", "{},".repeat(500)), "at most 500 tools"),
        ("a.json", "{\"tools\": []}", "it has no tools"),
        ("a.json", "{\"tools\": [\n{\"name\": }]}", "line 2"),
        ("a.json", "[{\"name\": \"end\"}]", "no node can have this name"),
        ("a.jsonl", "{\"type\":\"end\"}\n{\"type\":\"call\"}", "line 2"),
    ] {
        let scratch = Scratch::with(&[(file, contents)]);
        has(&scratch.run(&["init", file]).exits(2).stderr, &[cause]);
        assert!(!scratch.path("policy.aura").exists());
    }
    has(&Scratch::new().run(&["init", "claude"]).exits(2).stderr, &["claude-code, codex"]);
}
