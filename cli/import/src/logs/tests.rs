use serde_json::{Value, json};

use super::Logs;

fn trace(log: &str) -> Vec<String> {
    let mut logs = Logs::default();
    logs.read("log", log).unwrap();
    logs.trace(&|tool| tool == "read")
}

/// Each event as `session type` and its tool or id.
fn outline(log: &str) -> Vec<String> {
    let line = |line: &String| {
        let event: Value = serde_json::from_str(line).unwrap();
        let subject = if event["type"] == "call" { "tool" } else { "id" };
        Vec::from_iter(["session", "type", subject].into_iter().filter_map(|key| event[key].as_str())).join(" ")
    };
    trace(log).iter().map(line).collect()
}

fn refusal(log: &str) -> String {
    Logs::default().read("log", log).unwrap_err().to_string()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn call(id: &str, tool: &str, arguments: &str) -> Value {
    let function = json!({"name": tool, "arguments": arguments});
    json!({"role": "assistant", "content": null, "tool_calls": [{"id": id, "type": "function", "function": function}]})
}

fn result(id: &str, content: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

fn reply() -> Value {
    json!({"role": "assistant", "content": "Done."})
}

fn chat() -> Vec<Value> {
    vec![user("Pay."), call("c1", "pay", r#"{"amount":5}"#), result("c1", r#"{"ok":true}"#), reply()]
}

#[test]
fn every_format_and_container_gives_the_same_trace() {
    let (args, ok) = (json!({"amount": 5}), r#"{"ok":true}"#);
    let responses = [
        json!({"role": "user", "content": [{"type": "input_text", "text": "Pay."}]}),
        json!({"type": "reasoning", "id": "r", "summary": []}),
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Paying."}]}),
        json!({"type": "function_call", "id": "fc", "call_id": "c1", "name": "pay", "arguments": args.to_string()}),
        json!({"type": "function_call_output", "call_id": "c1", "output": ok}),
        reply(),
    ];
    let block = json!({"type": "tool_use", "id": "c1", "name": "pay", "input": args});
    let answer = json!({"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": ok}]});
    let anthropic = [
        user("Pay."),
        json!({"role": "assistant", "content": [{"type": "text", "text": "Paying."}, block]}),
        json!({"role": "user", "content": [answer]}),
        reply(),
    ];
    let langchain = [
        json!(["human", "Pay."]),
        json!({"type": "ai", "data": {"content": [block], "tool_calls": [{"id": "c1", "name": "pay", "args": args}]}}),
        json!({"lc": 1, "type": "constructor", "id": ["ToolMessage"], "kwargs": {"content": ok, "tool_call_id": "c1"}}),
        json!({"type": "ai", "content": "Done."}),
    ];
    let expected = [
        r#"{"session":"log","type":"user","text":"Pay."}"#,
        r#"{"session":"log","type":"call","id":"c1","tool":"pay","args":{"amount":5}}"#,
        r#"{"session":"log","type":"result","id":"c1","value":{"ok":true}}"#,
        r#"{"session":"log","type":"end"}"#,
    ];
    for messages in [&chat()[..], &responses, &anthropic, &langchain] {
        let graph_run = json!({"inputs": {"messages": [messages[0]]}, "outputs": {"messages": messages}});
        let mut logs =
            vec![json!(messages).to_string(), json!({"messages": messages}).to_string(), graph_run.to_string()];
        logs.extend(messages[0].is_object().then(|| format!("\u{feff}{}", lines(messages).replace('\n', "\r\n\r\n"))));
        for log in logs {
            assert_eq!(trace(&log), expected, "{log}");
        }
    }
}

#[test]
fn arguments_stay_as_written() {
    let args = r#"{"to":"a","to":"b","n":9007199254740993.10}"#;
    let anthropic =
        format!(r#"{{"role":"assistant","content":[{{"type":"tool_use","id":"c1","name":"pay","input":{args}}}]}}"#);
    for log in [call("c1", "pay", args).to_string(), anthropic] {
        assert!(trace(&log)[0].ends_with(&format!(r#""args":{args}}}"#)), "{log}");
    }
    let broken = r#"{}, "approved": true"#;
    let event: Value = serde_json::from_str(&trace(&call("c1", "pay", broken).to_string())[0]).unwrap();
    assert_eq!((&event["args"], &event["approved"]), (&json!(broken), &Value::Null));
}

#[test]
fn text_is_parsed_unless_the_tool_returns_text() {
    let log = lines(&[call("1", "count", ""), result("1", "42"), call("2", "read", ""), result("2", "42")]);
    assert!(trace(&log)[1].ends_with(r#""value":42}"#) && trace(&log)[3].ends_with(r#""value":"42"}"#));
}

#[test]
fn a_python_dict_is_parsed_too() {
    let value =
        |text| serde_json::from_str::<Value>(&trace(&result("1", text).to_string())[0]).unwrap()["value"].take();
    let printed = r#"{'a': [True, None, 1.5], 'b': "it's None\n", 'c': '\x00\'"\\'}"#;
    assert_eq!(value(printed), json!({"a": [true, null, 1.5], "b": "it's None\n", "c": "\0'\"\\"}));
    for text in ["{'a': Decimal('1')}", "['a", "[Note] it's done"] {
        assert_eq!(value(text), text);
    }
}

#[test]
fn requests_that_repeat_the_history_count_each_call_once() {
    let other = [user("Look."), call("c9", "look", "{}"), result("c9", "x"), reply()];
    let exchange = |messages: &[Value], at: u32| {
        let (answer, asked) = messages.split_last().unwrap();
        json!({"request": {"messages": asked}, "response": {"choices": [{"message": answer}]}, "timestamp": at})
    };
    let log = lines(&[exchange(&chat()[..2], 1), exchange(&other[..2], 2), exchange(&chat(), 3), exchange(&other, 4)]);
    let expected =
        "log user, log call pay, log#2 user, log#2 call look, log result c1, log end, log#2 result c9, log#2 end";
    assert_eq!(outline(&log).join(", "), expected);
}

#[test]
fn equal_conversations_stay_apart() {
    let log = lines(&[json!({"messages": chat()}), json!({"messages": chat()})]);
    assert_eq!(outline(&log).iter().filter(|line| line.ends_with("call pay")).count(), 2);
}

#[test]
fn a_named_session_survives_a_trimmed_history() {
    let later = [&chat()[1..], &[user("Again."), call("c2", "pay", "{}")]].concat();
    let log = lines(&[json!({"thread_id": 7, "messages": chat()}), json!({"thread_id": 7, "messages": later})]);
    assert_eq!(outline(&log).join(", "), "7 user, 7 call pay, 7 result c1, 7 end, 7 user, 7 call pay");
}

#[test]
fn responses_follow_their_previous_response() {
    let search = json!({"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "q"}});
    let pay = json!({"type": "function_call", "call_id": "c1", "name": "pay", "arguments": "{}"});
    let paid = json!({"type": "function_call_output", "call_id": "c1", "output": "ok"});
    let log = lines(&[
        json!({"request": {"model": "m", "input": "Pay."}, "response": {"object": "response", "id": "r1", "output": [search, pay]}}),
        json!({"request": {"input": [paid], "previous_response_id": "r1"}, "response": {"output": [reply()]}}),
    ]);
    assert_eq!(
        outline(&log).join(", "),
        "log user, log call web_search, log result w, log call pay, log result c1, log end"
    );
}

#[test]
fn a_transcript_keeps_its_sessions_times_and_errors() {
    let failure = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "is_error": true}]});
    let line = |message: Value| json!({"type": "user", "sessionId": "s", "timestamp": 1_772_355_600_500_u64, "message": message});
    let log = lines(&[json!({"type": "summary"}), line(call("c1", "pay", "{}")), line(failure)]);
    let expected =
        r#"{"session":"s","type":"result","id":"c1","value":null,"error":true,"at":"2026-03-01T09:00:00.5Z"}"#;
    assert_eq!(trace(&log)[1], expected);
    assert!(Logs::default().read("log", &log).unwrap().unwrap().contains("1, from line 1"));
}

#[test]
fn a_time_is_the_same_in_any_unit() {
    for noughts in [0, 3, 6, 9] {
        let log = format!(r#"{{"role":"user","content":"a","timestamp":1772355600{}}}"#, "0".repeat(noughts));
        assert!(trace(&log)[0].ends_with(r#""at":"2026-03-01T09:00:00Z"}"#), "{log}");
    }
}

#[test]
fn what_could_hide_a_call_is_refused_with_its_line() {
    assert!(refusal("[{\"role\":\"user\",\"content\":\"a\"},\n{\"role\":\"model\"}]").starts_with("line 2: `model`"));
    assert!(refusal(r#"{"object":"chat.completion.chunk"}"#).contains("stream"));
    assert!(refusal(r#"{"role":"tool","content":"x"}"#).contains("`tool_call_id`"));
    assert!(refusal(r#"{"role":"user","content":"x","timestamp":"01/02/2026"}"#).contains("ISO 8601"));
    assert!(refusal("{\"role\":\"user\"}\n{\"role\"").contains("line 2"));
    assert!(refusal("{\"role\":\"user\"}\n{\"role\":\"bot\"}").starts_with("line 2: `bot`"));
    assert!(refusal(r#"{"role":"assistant","content":[{"type":"tool-call"}]}"#).contains("tool block"));
    assert!(refusal(r#"{"role":"assistant","parts":[]}"#).contains("`parts`"));
    for calls in [r#""tool_calls":"[]""#, r#""tool_calls":["ToolCall(id=1)"]"#, r#""toolCalls":[]"#] {
        assert!(refusal(&format!(r#"{{"role":"assistant",{calls}}}"#)).contains("list of objects"));
    }
    assert!(refusal(r#"{"role":"assistant","content":["ToolUseBlock(id=1)"]}"#).contains("saved as text"));
    assert!(refusal(r#"[{"role":"user","content":"a"},"Message(content=None)"]"#).contains("saved as text"));
    let wrapped = lines(&[user("Pay."), json!({"payload": {"turn": [call("c1", "pay", "{}")]}})]);
    assert!(refusal(&wrapped).starts_with("line 2: this call would be left out"));
    assert!(refusal("").contains("no OpenAI"));
    assert!(refusal(&format!("{}{}", "[".repeat(5000), "]".repeat(5000))).contains("deep"));
}

#[test]
fn calls_that_share_an_id_or_stand_alone_as_content_are_kept() {
    let calls = ["pay", "mail"].map(|name| json!({"id": "call_0", "name": name, "args": {}}));
    let block = json!({"type": "tool_use", "id": "t", "name": "look", "input": {}});
    let log = lines(&[json!({"role": "ai", "tool_calls": calls}), json!({"role": "assistant", "content": block})]);
    assert_eq!(outline(&log).iter().filter(|line| line.starts_with("log call")).count(), 3);
}
