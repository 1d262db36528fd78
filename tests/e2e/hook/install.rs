//! `aura hook install`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use super::rig::{each_agent, project};

#[test]
fn the_installed_command_enforces_from_any_folder() {
    each_agent(|agent| {
        let (scratch, contract) = (agent.scratch, "it's $HOME \"x\"/p.wasm");
        scratch.write(contract, scratch.read("p.wasm"));
        scratch.run(&["hook", "install", agent.name, "p.wasm"]).exits(0);
        let install = ["hook", "install", agent.name, contract, "--store", "s.db", "--", "--timeout", "40"];
        assert_eq!(scratch.run(&install).exits(0).stdout.contains("`/hooks`"), agent.name == "codex");
        let (file, event, timeout) = match agent.name {
            "claude-code" => (".claude/settings.json", "PreToolUse", json!({"timeout": 45, "onFailure": "block"})),
            "codex" => (".codex/hooks.json", "PreToolUse", json!({"timeout": 45})),
            "gemini" => (".gemini/settings.json", "BeforeTool", json!({"timeout": 45_000})),
            "cursor" => (".cursor/hooks.json", "preToolUse", json!({"timeout": 45, "failClosed": true})),
            _ => (".github/hooks/aura.json", "preToolUse", json!({"timeoutSec": 45})),
        };
        let text = scratch.read(file);
        assert!(scratch.run(&install).exits(0).stdout.contains("up to date"));
        assert_eq!(scratch.read(file), text);

        let settings: Value = serde_json::from_slice(&text).unwrap();
        assert!(settings["hooks"].as_object().unwrap().values().all(|entries| entries.as_array().unwrap().len() == 1));
        let entry = &settings["hooks"][event][0];
        let hook = entry.pointer("/hooks/0").unwrap_or(entry);
        timeout.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&hook[key], value));
        let line = hook["command"].as_str().or(hook["bash"].as_str()).unwrap();
        let (program, args) = match hook["args"].as_array() {
            Some(args) => (line, args.iter().map(|arg| arg.as_str().unwrap()).collect()),
            None => ("sh", vec!["-c", line]),
        };
        let event = scratch.write("event.json", agent.call_event("pay", json!({"amount": -1})).to_string());
        let mut command = Command::new(program);
        command.args(args).current_dir("/").stdin(fs::File::open(event).unwrap());
        command.envs(scratch.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        let answer = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        assert!(agent.verdict(&answer).1.contains("`positive`"), "{answer}");
    });
}

#[test]
fn a_hook_that_cannot_start_blocks_with_a_reason() {
    let scratch = project();
    for (agent, event) in
        [("codex", "PreToolUse"), ("codex", "PostToolUse"), ("gemini", "BeforeTool"), ("gemini", "AfterTool")]
    {
        let printed = scratch.run(&["hook", "install", agent, "p.wasm", "--print"]).exits(0).stdout;
        let settings: Value = serde_json::from_str(&printed).unwrap();
        let (_, rest) =
            settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap().split_once(" hook ").unwrap();
        let output = Command::new("sh").args(["-c", &format!("false {rest}")]).output().unwrap();
        assert!(output.status.code() == Some(2) && !output.stderr.is_empty(), "{agent} {event}");
    }
    let printed = scratch.run(&["hook", "install", "copilot", "p.wasm", "--print"]).exits(0).stdout;
    let settings: Value = serde_json::from_str(&printed).unwrap();
    let (_, rest) = settings["hooks"]["postToolUse"][0]["bash"].as_str().unwrap().split_once(" hook ").unwrap();
    let output = Command::new("sh").args(["-c", &format!("false {rest}")]).output().unwrap();
    assert!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["modifiedResult"].is_object());
}

#[test]
fn nothing_of_the_settings_is_lost() {
    let scratch = project();
    let (own, other) =
        (r#"{"command": "aura hook claude-code old.wasm"}"#, r#"{"command": "log && aura hook claude-code x"}"#);
    let followed = r#"{"command": "aura hook claude-code x; log"}"#;
    let (before, after) =
        ("\u{feff}{\r\n\t\"z\": 1.10e400,\r\n\t\"hooks\": ", ",\r\n\t\"a\": 9007199254740993\r\n}\r\n");
    let hooks = format!(
        r#"{{"Notification": [], "PreToolUse": [{{"matcher": "Bash", "hooks": [{own}, {other}, {followed}]}}]}}"#
    );
    let target = scratch.write("dotfiles/settings.json", format!("{before}{hooks}{after}"));
    fs::set_permissions(&target, Permissions::from_mode(0o660)).unwrap();
    fs::create_dir_all(scratch.path("home/.claude")).unwrap();
    let link = scratch.path("home/.claude/settings.json");
    symlink("../../dotfiles/settings.json", &link).unwrap();

    let mut command = scratch.command();
    command.args(["hook", "install", "claude-code", "p.wasm", "--user"]);
    assert!(
        command.env("HOME", scratch.path("home")).env_remove("CLAUDE_CONFIG_DIR").output().unwrap().status.success()
    );

    let text = fs::read_to_string(&target).unwrap();
    let hooks = text.strip_prefix(before).unwrap().strip_suffix(after).unwrap();
    assert!(
        hooks.contains(other)
            && hooks.contains(followed)
            && !hooks.contains(own)
            && !hooks.replace("\r\n", "").contains('\n'),
        "{hooks}"
    );
    let hooks: Value = serde_json::from_str(hooks).unwrap();
    assert_eq!((&hooks["Notification"], &hooks["PreToolUse"][0]["matcher"]), (&json!([]), &json!("Bash")));
    assert_eq!(hooks["PreToolUse"][1]["hooks"][0]["args"][0], "hook");
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(target).unwrap().permissions().mode() & 0o777, 0o660);
}

#[test]
fn a_refusal_changes_nothing() {
    let scratch = project();
    for text in [
        "{\n  // Mine.\n  \"a\": 1\n}",
        r#"{"hooks": {}, "hooks": {}}"#,
        r#"{"hooks": {"BeforeTool": {}}}"#,
        "[]",
        r#"{"a": 1,}"#,
    ] {
        scratch.write(".gemini/settings.json", text);
        assert!(scratch.run(&["hook", "install", "gemini", "p.wasm"]).exits(2).stderr.contains("`--print`"));
        assert_eq!(scratch.read(".gemini/settings.json"), text.as_bytes());
    }
    assert!(scratch.run(&["hook", "install", "gemini", "p.wasm", "--print"]).exits(0).stdout.contains("BeforeTool"));
    scratch.run(&["hook", "install", "codex", "missing.wasm"]).exits(2);
    scratch.run(&["hook", "install", "codex", "p.wasm", "--", "--nonsense"]).exits(2);
    let wandering = scratch.run(&["hook", "install", "codex", "p.wasm", "--", "--store", "s.db"]).exits(2);
    assert!(wandering.stderr.contains("in each folder"));
    assert!(!scratch.path(".codex").exists());
}

#[test]
fn no_secret_goes_into_the_settings() {
    let scratch = project();
    for options in [
        &["--store", "postgres://app:hunter2@127.0.0.1:1/db"][..],
        &["--", "--store=postgres://127.0.0.1:1/db?password=hunter2"],
        &["--", "--webhook", "http://127.0.0.1:1/hunter2"],
    ] {
        let run = scratch.run(&[&["hook", "install", "codex", "p.wasm", "--print"], options].concat()).exits(2);
        assert!(run.stderr.contains("PGPASSWORD") && !run.transcript().contains("hunter2"), "{}", run.stderr);
    }
}
