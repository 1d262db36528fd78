//! What is malformed, or could be read in two ways, goes no further in either direction.

use aura_contract::limits::MAX_EVENT_BYTES;
use serde_json::{Value, json};

use super::rig::{POLICY, Site, assert_has, error_text, text};

const CALL: &str = r#""jsonrpc":"2.0","id":7,"method":"tools/call""#;

#[test]
fn a_bad_line_gets_its_error_and_never_reaches_the_server() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let echo = r#""params":{"name":"echo"}"#;
    let with_params = |params: &str| format!(r#"{{{CALL},"params":{{{params}}}}}"#);
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let cases = [
        ("not json".to_owned(), -32700, None),
        (format!("{{{CALL},{echo}}} {{{CALL},{echo}}}"), -32700, Some(7)),
        (format!("{{{CALL},{echo}"), -32700, Some(7)),
        (with_params(r#""name":"echo","x":NaN"#), -32700, Some(7)),
        (with_params("\"name\":\"echo\",\"x\":\"\u{b}\u{c}\u{1e}\""), -32700, Some(7)),
        ("7".into(), -32600, None),
        ("[]".into(), -32600, None),
        (format!("[{{{CALL},{echo}}}]"), -32600, None),
        (format!(" \t[{{{CALL},{echo}}},{{{CALL},{echo}}}]"), -32600, None),
        (with_params(&format!(r#""name":"echo","x":{deep}"#)), -32600, Some(7)),
        (with_params(r#""name":"echo","x":"\ud800""#), -32600, Some(7)),
        // A key twice, at any depth and in any spelling.
        (format!(r#"{{{CALL},"method":"ping",{echo}}}"#), -32600, Some(7)),
        (format!(r#"{{{CALL},"id":8,{echo}}}"#), -32600, None),
        (with_params(r#""name":"echo","n\u0061me":"send""#), -32600, Some(7)),
        (with_params(r#""name":"echo","arguments":{"text":"a","text":"b"}"#), -32600, Some(7)),
        (with_params(r#""name":"echo","_meta":{"a":[{"b":1,"b":2}]}"#), -32600, Some(7)),
        // Keys that some parsers take for others.
        (format!(r#"{{"jsonrpc":"2.0","id":7,"method":"ping","Method":"tools/call",{echo}}}"#), -32600, Some(7)),
        (format!(r#"{{{CALL},{echo},"paramſ":{{"name":"send"}}}}"#), -32600, Some(7)),
        (with_params(r#""name":"echo","Name":"send""#), -32602, Some(7)),
        (with_params(r#""name":"echo","name\u0000":"send""#), -32602, Some(7)),
        (with_params(r#""name":"echo","argumentſ":{"text":5}"#), -32602, Some(7)),
        (with_params(r#""name":"echo","tas\u212a":{}"#), -32602, Some(7)),
        // A message within a message, for a reader that ends lines at a carriage return.
        (format!("{{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"ping\",\"x\":\r{{{CALL},{echo}}}\r}}"), -32600, Some(7)),
        (format!(r#"{{"jsonrpc":"2.0","method":"tools/call",{echo}}}"#), -32600, None),
        (format!(r#"{{"jsonrpc":"2.0","id":null,"method":"tools/call",{echo}}}"#), -32600, None),
        (format!(r#"{{"jsonrpc":"2.0","id":[7],"method":"tools/call",{echo}}}"#), -32600, None),
        (format!(r#"{{"id":7,"method":"tools/call",{echo}}}"#), -32600, Some(7)),
        (format!(r#"{{{CALL},{echo},"result":{{}}}}"#), -32600, Some(7)),
        (format!(r#"{{{CALL},"params":["echo"]}}"#), -32602, Some(7)),
        (format!("{{{CALL}}}"), -32602, Some(7)),
        (with_params(r#""name":["echo"]"#), -32602, Some(7)),
        (with_params(r#""name":"echo","arguments":"{}""#), -32602, Some(7)),
        (format!(r#"{{"jsonrpc":"2.0","id":7,"method":"Tools/Call",{echo}}}"#), -32601, Some(7)),
        (format!(r#"{{"jsonrpc":"2.0","id":7,"method":"tools/execute",{echo}}}"#), -32601, Some(7)),
        (with_params(&format!(r#""name":"echo","x":"{}""#, "x".repeat(MAX_EVENT_BYTES))), -32600, Some(7)),
    ];
    let not_utf8 = [format!(r#"{{{CALL},"params":{{"name":"echo"#).as_bytes(), b"\xff\"}}"].concat();
    let cases = cases.map(|(line, code, id)| (line.into_bytes(), code, id));
    for (line, code, id) in cases.into_iter().chain([(not_utf8, -32700, Some(7))]) {
        rig.client.send_raw(&line);
        let answer = rig.client.receive();
        let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
        assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), &json!(id)), "{start}: {answer}");
        rig.assert_quiet();
    }
}

#[test]
fn odd_but_clear_lines_are_decided_and_sent_on_plainly() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    rig.client.send_raw(r#"{"jsonrpc":"2.0","id":1,"method":"tools\u002fcall","params":{"name":"wipe"}}"#);
    assert_has(&error_text(&rig.client.receive()["result"]), "`unknown_node`");

    let words = "a\u{85}b\u{2028}c\u{2029}d";
    let params = format!(r#"{{"name":"\u0065cho","arguments":{{"text":"{words}"}}}}"#);
    rig.client.send_raw(format!("\n\u{feff}{{{CALL},\"params\":{params}}}\r"));
    let line = rig.server.receive_raw();
    assert!(line.is_ascii() && line.contains(r#""name":"echo""#), "{line}");
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["params"]["arguments"]["text"], words);
}

#[test]
fn other_tools_cannot_hide_behind_lookalikes() {
    let site = Site::new(r#"policy test node * { require safe: args.path == "safe" }"#);
    let mut rig = site.connect(&[]);
    let safe = json!({ "path": "safe" });
    let both = json!({ "path": "safe", "Path": "/" });
    for (name, arguments) in [("read", &both), ("wipe\0", &safe), ("resources/read", &safe), ("Prompts/Get", &safe)] {
        let answer = rig.refused("tools/call", json!({ "name": name, "arguments": arguments }));
        assert_eq!(answer["error"]["code"], -32602, "{name}");
    }
    rig.start("read", safe);
}

#[test]
fn a_malformed_answer_fails_its_call_and_shows_nothing() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let (fine, secret) = (r#"[{"type":"text","text":"fine"}]"#, r#"[{"type":"text","text":"SECRET"}]"#);
    let answer = |rest: String| format!(r#"{{"jsonrpc":"2.0","id":ID,{rest}}}"#);
    let result = |members: String| answer(format!(r#""result":{{{members}}}"#));
    for line in [
        format!("[{}]", result(format!(r#""content":{secret}"#))),
        result(format!(r#""content":{secret},"x":NaN"#)),
        result(format!(r#""content":{fine},"content":{secret}"#)),
        result(format!(r#""content":{fine},"Content":{secret}"#)),
        result(format!(r#""content":{fine},"structured_content":{{"a":"SECRET"}}"#)),
        result(format!(r#""content":{secret},"isError":"true""#)),
        result(format!(r#""content":{fine},"SECRET":1,"SECRET":2"#)),
        result(format!("\"content\":\r{secret}")),
        result(r#""content":"SECRET""#.into()),
        result(r#""content":[{"type":"text","text":["SECRET"]}]"#.into()),
        result(r#""content":[{"type":"text","text":"fine","Text":"SECRET"}]"#.into()),
        answer(r#""result":"SECRET""#.into()),
        answer(format!(r#""error":{{"code":1,"message":"no"}},"result":{{"content":{secret}}}"#)),
        answer(format!(r#""result":{{"content":{fine}}},"Result":{{"content":{secret}}}"#)),
        format!(r#"{{"result":{{"content":"{}"}},"jsonrpc":"2.0","id":ID}}"#, "x".repeat(MAX_EVENT_BYTES)),
    ] {
        let call = rig.start("fetch", json!({}));
        rig.server.send_raw(line.replace("ID", &call["id"].to_string()));
        let answer = rig.client.receive();
        assert_has(&error_text(&answer["result"]), "no answer to pass on");
        assert!(!answer.to_string().contains("SECRET"), "{answer}");
        rig.assert_allows("alone");
    }
}

#[test]
fn stray_output_of_the_server_is_dropped() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    let call = rig.start("echo", json!({}));
    for line in ["Listening \u{1b}[2J", "[INFO] ready", r#"{"level":30,"id":2}"#] {
        rig.server.send_raw(line);
    }
    rig.server.send(json!({ "method": "notifications/\u{1b}[2Jresult", "params": text("smuggled") }));
    for id in [json!(999), json!(call["id"].to_string()), Value::Null] {
        rig.server.answer(&json!({ "id": id }), text("for nobody"));
    }
    assert_eq!(rig.answered(&call, text("first")), text("first"));
    rig.server.answer(&call, text("second"));
    rig.client.answer(&call, text("to no request of the server"));
    rig.assert_quiet();

    rig.client.hang_up();
    rig.server.hang_up();
    rig.proxy.status();
    let log = std::fs::read_to_string(site.path("log")).unwrap();
    assert_has(&log, "dropped an answer from the server");
    assert!(!log.contains('\u{1b}'), "{log:?}");
}
