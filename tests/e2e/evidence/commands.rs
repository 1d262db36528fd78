//! Probes that are bound to commands, and the file of bindings itself.

use std::io::Read;

use serde_json::json;

use super::rig::{assert_fails, bound, probe};

#[test]
fn a_value_stays_one_argument_and_never_an_option() {
    let scratch = bound("\u{feff}version = 1\r\n[run]\r\ncommand = ['printf', '<%s>', '{value}', '--to={value}']\r\n");
    let value = "a b; $(touch made) `touch made` {value}";
    assert_eq!(
        probe(&scratch, "run", value),
        Ok(json!({"exit_code": 0, "stdout": format!("<{value}><--to={value}>")}))
    );
    assert!(!scratch.path("made").exists());
    for value in ["--help", "-v", "@options", "+x"] {
        assert_fails(probe(&scratch, "run", value), "could be taken for an option");
    }
}

#[test]
fn a_command_gets_its_arguments_as_json_and_may_answer_in_json() {
    let scratch = bound(
        "[run]\ncommand = ['cat']\n[score]\ncommand = ['sh', '-c', 'echo \"$1\"', 'sh', '{value}']\nanswer = 'json'",
    );
    assert_eq!(probe(&scratch, "run", "-x").unwrap()["stdout"], "{\"value\":\"-x\"}\n");
    assert_eq!(probe(&scratch, "score", r#"{"score": 0.7}"#), Ok(json!({"score": 0.7})));
    assert_fails(probe(&scratch, "score", "sure"), "is no JSON");
    assert_fails(probe(&scratch, "score", r#"{"score": 0, "score": 1}"#), "occurs twice");
    assert_fails(probe(&scratch, "score", r#"{"score": "high"}"#), "does not fit its type");
}

#[test]
fn a_command_inherits_only_what_it_is_given() {
    let scratch = bound("[run]\ncommand = ['env']\ninherit = ['STAGE']\nenv = { CI = '1' }");
    let seen = probe(&scratch, "run", "").unwrap()["stdout"].as_str().unwrap().to_owned();
    assert!(["PATH=", "STAGE=test", "CI=1"].iter().all(|line| seen.contains(line)), "{seen}");
    assert!(!seen.contains("AURA_") && !seen.contains("SERVICE_KEY"), "{seen}");
}

#[test]
fn a_broken_command_gives_no_answer_and_says_why() {
    for (binding, cause) in [
        ("[other]\ncommand = ['true']", "does not bind it"),
        ("[score]\ncommand = ['./missing']", "cannot start"),
        ("[score]\ncommand = ['echo', '{valeu}']", "`{valeu}`, which is none of its parameters"),
        ("[score]\ncommand = ['sh', '-c', 'kill -9 $$']", "ended by signal"),
        ("[score]\ncommand = ['yes']\nmax_bytes = 1000", "more than its `max_bytes` of 1000"),
        ("[score]\ncommand = ['sleep', '600']\ntimeout = 0.2", "within its `timeout` of 0.2 s"),
        ("[score]\ncommand = ['true']", "set `answer = \"json\"`"),
        (
            "[score]\ncommand = ['sh', '-c', 'echo no model >&2; exit 3']\nanswer = 'json'",
            "exited with 3, after `no model`",
        ),
    ] {
        assert_fails(probe(&bound(binding), "score", ""), cause);
    }
}

/// A process in the background holds a named pipe open, so the pipe ends only once that process has.
#[test]
fn nothing_that_a_command_starts_outlives_it() {
    for (ending, limit, is_answered) in
        [("exit 0", "timeout = 600", true), ("yes", "timeout = 600", false), ("wait", "timeout = 3", false)]
    {
        let scratch = bound(&format!("[run]\ncommand = ['sh', '-c', 'exec 3>held; sleep 3000 & {ending}']\n{limit}"));
        let pipe = scratch.path("held");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let (sender, ended) = std::sync::mpsc::channel();
        let path = pipe.clone();
        std::thread::spawn(move || {
            sender.send(std::fs::File::open(path).unwrap().read_to_end(&mut Vec::new()).unwrap())
        });
        assert_eq!(probe(&scratch, "run", "").is_ok(), is_answered, "{ending}");
        // On a slow machine the deadline may come before the script opens the pipe.
        drop(std::fs::File::options().read(true).write(true).open(pipe));
        assert_eq!(ended.recv_timeout(crate::proxy::rig::PATIENCE), Ok(0), "{ending}");
    }
}

/// The daemon ends with the named pipe that it reads.
#[test]
fn a_daemon_that_keeps_the_streams_open_does_not_hold_up_the_answer() {
    let script = "import os\nif child := os.fork(): os.setpgid(child, child); print('done')\nelse: open('held').read()";
    let scratch = bound(&format!("[run]\ncommand = ['python3', '-c', {}]\ntimeout = 60", json!(script)));
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("held")).status().unwrap().success());
    let answer = probe(&scratch, "run", "");
    if answer.as_ref().err().is_none_or(|told| told.contains("`timeout`")) {
        std::fs::write(scratch.path("held"), "").unwrap();
    }
    assert_eq!(answer, Ok(json!({"exit_code": 0, "stdout": "done\n"})));
}

#[test]
fn more_than_a_pipe_holds_passes_in_and_out() {
    let value = "x".repeat(40_000);
    let scratch =
        bound("[run]\ncommand = ['sh', '-c', 'head -c 300000 /dev/zero >&2; cat; seq 100000']\ntimeout = 600");
    let answer = probe(&scratch, "run", &value).unwrap();
    assert!(answer["stdout"].as_str().is_some_and(|text| text.contains(&value) && text.ends_with("\n100000\n")));
}

#[test]
fn a_command_does_not_outlive_a_sidecar_that_is_killed() {
    // Its input comes once it is being watched.
    let scratch = bound("[run]\ncommand = ['sh', '-c', 'read -r _; exec 3>held; sleep 3000 & wait']\ntimeout = 600");
    let pipe = scratch.path("held");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let arguments = ["probe", "p.wasm", "run", r#"{"value": ""}"#, "--probes", "probes.toml"];
    let mut sidecar = scratch.command().args(arguments).spawn().unwrap();
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut held = std::fs::File::open(pipe).unwrap();
        sidecar.kill().and_then(|()| sidecar.wait()).unwrap();
        sender.send(held.read_to_end(&mut Vec::new()).unwrap())
    });
    assert_eq!(ended.recv_timeout(crate::proxy::rig::PATIENCE), Ok(0));
}

#[test]
fn an_unsafe_or_mistyped_binding_is_refused() {
    for (binding, cause) in [
        ("command = 'make test'", "`command` is a list"),
        ("command = ['{value}']", "must start with a program"),
        ("command = ['ls', '-{value}']", "could choose an option"),
        ("command = ['sh', '-c', 'test -f {value}']", "would be run as code"),
        ("command = ['env', '/bin/bash', '-o', 'pipefail', '-ec', '{value}']", "would be run as code"),
        ("command = ['python3.12', '{value}']", "would be run as code"),
        ("command = ['true']\ninherit = ['AURA_TOKEN']", "Aura's own"),
        ("command = ['true']\ntimeuot = 5", "unknown field `timeuot`"),
        ("command = ['true']\ntimeout = '5s'", "timeout"),
        ("command = ['true']\ntimeout = -1", "`timeout` is in seconds"),
        ("command = ['true']\nfile = 'a'", "exactly one of"),
        ("file = '{value}'", "name the `folder`"),
        ("url = '{value}'", "list the `hosts`"),
        ("url = 'https://docs.example{value}'", "list the `hosts`"),
        ("url = '{value}'\nhosts = ['*']\nallow_private = true", "whole network"),
        ("url = '{value}'\nhosts = ['*']\ntoken_env = 'SERVICE_KEY'", "sent anywhere"),
        ("command = [", "line 2"),
    ] {
        // No other probe is bound, so nothing runs even if the refusal were missing.
        assert_fails(probe(&bound(&format!("[run]\n{binding}")), "score", ""), cause);
    }
    assert_fails(probe(&bound("version = 2"), "run", ""), "reads version 1");
}
