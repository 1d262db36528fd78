//! Whatever goes wrong, no call runs unchecked, no label is lost, and the user is not locked out.

use std::fs;
use std::process::{Command, Stdio};

use aura_contract::limits::MAX_EVENT_BYTES;
use serde_json::{Value, json};

use super::rig::{Agent, each_agent, project, with};
use crate::support::{Run, Scratch};

#[track_caller]
fn assert_blocks(agent: &Agent<'_>, run: Run, cause: &str) {
    let run = run.exits(2);
    assert!(run.stderr.contains(cause), "{}", run.stderr);
    assert_eq!(agent.verdict(&run.json()[0]).0, "deny");
}

#[test]
fn malformed_input_blocks_the_call() {
    each_agent(|agent| {
        let event = agent.call_event("pay", json!({"amount": 1})).to_string();
        let twice = event.replacen('{', r#"{"x":1,"x":2,"#, 1);
        let nested = event.replace(r#""amount":1"#, r#""amount":1,"amount":2"#);
        let nested = nested.replace(r#"\"amount\":1"#, r#"\"amount\":1,\"amount\":2"#);
        let nameless = event.replace("tool_name", "x").replace("toolName", "x");
        let cases = [
            ("", "malformed"),
            ("[]", "JSON object"),
            (&event[..event.len() - 1], "malformed"),
            (&twice, "twice"),
            (&nested, "twice"),
            (&nameless, "no tool"),
        ];
        for (text, cause) in cases {
            assert_blocks(&agent, agent.send_text(text), cause);
        }
        agent.send_text(format!("\u{feff}{event}\r\n")).exits(0);
    });
}

#[test]
fn a_call_cannot_pass_for_another_event() {
    let scratch = project();
    let agent = Agent::new("cursor", &scratch);
    let event = agent.call_event("pay", json!({"amount": 1}));
    assert_blocks(
        &agent,
        agent.send_text(event.to_string().replacen('{', r#"{"hook_event_name":"stop","#, 1)),
        "twice",
    );
    let other = with(event, json!({"hook_event_name": "beforeMCPExecution"}));
    assert_blocks(&agent, agent.send_text(other.to_string()), "`beforeMCPExecution`");
}

#[test]
fn a_bad_contract_store_or_option_blocks_the_call() {
    let scratch = project();
    scratch.write("torn.wasm", "\0asm");
    scratch.write("p.aura", "policy p\nnode pay(amount: int)\n");
    let agent = Agent::new("gemini", &scratch);
    let run = |args: &[&str]| {
        let event = agent.call_event("pay", json!({"amount": 1})).to_string();
        scratch.run_with_input(&[&["hook", "gemini"], args].concat(), event)
    };
    assert_blocks(&agent, run(&["missing.wasm"]), "cannot read");
    assert_blocks(&agent, run(&["torn.wasm"]), "cannot use");
    assert_blocks(&agent, run(&["p.aura"]), "aura build");
    assert_blocks(&agent, run(&["p.wasm", "--store", "p.aura"]), "store");
    assert_blocks(&agent, run(&["p.wasm", "--store", "memory"]), "forget");
    scratch.write("w.aura", "policy w\nnode pay(amount: int)\nworkflow {\n  start -> pay\n  pay -> end\n}\n");
    scratch.run(&["build", "w.aura", "-o", "w.wasm"]).exits(0);
    assert_blocks(&agent, run(&["w.wasm", "--store", "memory"]), "forget");
    assert_blocks(&agent, run(&["p.wasm", "--context", "["]), "`--context`");
    assert!(run(&["p.wasm", "--nonsense"]).exits(2).stderr.contains("--nonsense"));
}

#[test]
fn the_hook_gives_up_before_the_agent_does() {
    let scratch = project();
    let mut command = scratch.command();
    command.args(["hook", "codex", "p.wasm", "--timeout", "1"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let _never_closed = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("within 1 s"));
}

#[test]
fn what_could_not_be_recorded_is_caught_up_on_and_traps_nobody() {
    each_agent(|agent| {
        let call = agent.call("fetch", json!({"url": "web"}));
        let (contract, away) = (agent.scratch.path("p.wasm"), agent.scratch.path("away"));
        fs::rename(&contract, &away).unwrap();
        assert!(agent.finish(&call, "hello").to_string().contains("could not check this result"));
        assert_eq!(agent.stop(), None);
        let prompt = agent.send_text(agent.prompt_event("Mail ada.").to_string()).exits(0);
        assert!(prompt.stderr.contains("could not record"));
        let forked = agent.another_session();
        forked.send(&forked.start_event("resume"));
        fs::rename(&away, &contract).unwrap();

        assert!(!agent.another_session().is_tainted());
        assert!(agent.is_tainted() && forked.is_tainted());
        assert_eq!(agent.call("mail", json!({"to": "ada"})).verdict, "pass");
        assert_eq!(fs::read_dir(agent.scratch.path(".state/aura/unrecorded")).unwrap().count(), 0);
    });
}

#[test]
fn an_oversize_result_still_taints_even_if_it_hides_the_name_of_its_event() {
    let scratch = project();
    let agent = Agent::new("codex", &scratch);
    let call = agent.call("fetch", json!({"url": "web"})).event;
    let head = json!({"session_id": call["session_id"], "tool_name": "fetch"}).to_string().replace('}', ",");
    let event = format!(r#"{head}"tool_response":"{}","hook_event_name":"PostToolUse"}}"#, "x".repeat(MAX_EVENT_BYTES));
    let answer = agent.send_text(event).exits(0).json().remove(0);
    assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains("larger than"), "{answer}");
    assert!(agent.is_tainted());
}

#[test]
fn a_contract_that_stalls_blocks_the_call() {
    let scratch = Scratch::new();
    assert!(Command::new("mkfifo").arg(scratch.path("p.wasm")).status().unwrap().success());
    let agent = Agent { options: vec!["--timeout", "1"], ..Agent::new("codex", &scratch) };
    assert_blocks(&agent, agent.send_text(agent.call_event("list", json!({})).to_string()), "within 1 s");
}

/// Runs the hook after a line of shell, and gives its output.
fn send_after(agent: &Agent<'_>, line: &str, event: &Value) -> String {
    let (hook, mut shell) = (agent.scratch.command(), Command::new("sh"));
    shell.args(["-c", &format!(r#"{line}; exec "$0" hook {} p.wasm"#, agent.name)]).arg(hook.get_program());
    shell.envs(hook.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(agent.scratch.path(""));
    shell.stdin(fs::File::open(agent.scratch.write("event.json", event.to_string())).unwrap());
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

#[test]
fn a_full_disk_loses_no_label() {
    let scratch = project();
    let agent = Agent::new("cursor", &scratch);
    let call = agent.call("fetch", json!({"url": "web"}));
    assert!(send_after(&agent, "ulimit -f 0", &agent.result_event(&call.event, "hello")).contains("could not check"));
    assert!(send_after(&agent, "ulimit -f 0", &agent.call_event("list", json!({}))).contains(r#""deny""#));
    assert!(agent.is_tainted());
}

#[test]
fn claude_code_shows_no_unchecked_result_whose_labels_would_be_lost() {
    let scratch = project();
    let agent = Agent::new("claude-code", &scratch);
    let fail = |tool: &str| {
        let event = agent.result_event(&agent.call_event(tool, json!({})), "hello");
        serde_json::from_str::<Value>(&send_after(&agent, r#"export XDG_STATE_HOME="$PWD/p.wasm""#, &event)).unwrap()
    };
    assert_eq!(fail("fetch")["continue"], false);
    assert!(fail("Bash")["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap().contains("could not"));
}

#[test]
fn without_its_store_the_hook_sends_the_agent_back_once() {
    let scratch = project();
    let agent = Agent { options: vec!["--store", "p.wasm"], ..Agent::new("claude-code", &scratch) };
    assert!(agent.stop().unwrap().contains("could not check the work"));
    let again = agent.send(&with(agent.stop_event(), json!({"stop_hook_active": true})));
    assert!(again["systemMessage"].as_str().unwrap().contains("could not check"));
}

#[test]
fn a_turn_that_the_user_broke_off_is_not_taken_up_again() {
    let scratch = project();
    let agent = Agent { options: vec!["--store", "p.wasm"], ..Agent::new("cursor", &scratch) };
    assert!(agent.stop().is_some());
    assert_eq!(agent.send(&with(agent.stop_event(), json!({"status": "aborted"}))), json!({}));
}

#[test]
fn a_resumed_session_that_is_opened_just_before_a_failure_still_taints() {
    let scratch = project();
    let [agent, other] =
        [(); 2].map(|()| Agent { options: vec!["--store", "store.db"], ..Agent::new("claude-code", &scratch) });
    other.send(&other.start_event("startup"));
    let store = rusqlite::Connection::open(scratch.path("store.db")).unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON ledger WHEN (SELECT count(*) FROM ledger) > 1
        BEGIN SELECT raise(ABORT, 'no room'); END";
    store.execute_batch(fault).unwrap();
    assert!(agent.send(&agent.start_event("resume")).to_string().contains("could not check"));
    assert_eq!(store.query_row("SELECT count(*) FROM ledger", [], |row| row.get(0)), Ok(2));
    store.execute_batch("DROP TRIGGER fault").unwrap();
    assert!(agent.is_tainted() && !other.is_tainted());
}

#[test]
fn a_call_that_overtakes_the_start_of_a_resumed_session_is_tainted() {
    let scratch = project();
    let agent = Agent::new("claude-code", &scratch);
    Agent { options: vec!["--store", "p.wasm"], session: agent.session.clone(), ..agent }
        .send(&agent.start_event("resume"));
    let note = fs::read_dir(scratch.path(".state/aura/unrecorded")).unwrap().next().unwrap().unwrap();
    let still_at_work = fs::File::open(note.path()).unwrap();
    still_at_work.lock().unwrap();
    assert!(agent.is_tainted());
}
