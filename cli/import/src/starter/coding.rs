//! The starting policy of a coding agent: the pack `std:coding`, and a test in the agent's own tools.

use aura_contract::Shape;
use serde_json::json;

use super::Starter;
use super::test::Script;

/// The coding agents, as `aura hook` calls them.
pub const AGENTS: [&str; 5] = ["claude-code", "codex", "gemini", "cursor", "copilot"];

/// For each of the [`AGENTS`], its tool that runs a command, and its tool that reads a file with that tool's parameter.
const TOOLS: [(&str, Option<(&str, &str)>); AGENTS.len()] = [
    ("Bash", Some(("Read", "file_path"))),
    ("Bash", None),
    ("run_shell_command", Some(("read_file", "file_path"))),
    ("Shell", Some(("Read", "file_path"))),
    ("bash", Some(("view", "path"))),
];

const INTRODUCTION: &str = "\
// A starting policy for a coding agent. Ordinary work passes. Reading secrets and changing the agent's own guards are
// denied, and what cannot be undone asks. The pack's properties are proved again with whatever you change here.
//
// The pack knows Aura's files by their names. Keep the contract in `.aura/`, or call it `policy.wasm`.";

const BODY: &str = r#"import "std:coding"

// Settings. Remove the slashes from those that you need.
// override WORK_FOLDERS = WORK_FOLDERS + ["../shared-library"]
// override SECRET_FILES = ["**/customers/*.csv"]
// override GUARDED_FILES = ["**/deploy/**"]
// override TRUSTED_COMMANDS = ["git push origin"]
// override KNOWN_HOSTS = KNOWN_HOSTS + ["docs.corp.example"]

// A rule of your own can only stop more.
// each @shell { ask migration: args.command.contains("db:migrate") }

// A tool that the pack does not know asks. To let one pass, declare it.
// node mcp__tracker__get_issue(..) { taints untrusted }
"#;

/// The starter for the agent of this name.
pub fn starter(name: &str, agent: &str) -> Option<Starter> {
    let (shell, reader) = TOOLS[AGENTS.iter().position(|known| *known == agent)?];
    let mut script = Script::default();
    let run = |script: &mut Script, command: &str, verdict: &str, rules: &[&str]| {
        script.call(shell, &json!({ "command": command }).to_string(), verdict, rules);
    };
    script.session("work", "Ordinary work passes, secrets and guards are closed, and publishing asks.");
    script.event(r#""type":"open","cwd":"/project""#);
    run(&mut script, "git status", "allow", &[]);
    script.answer(&Shape::Json);
    if let Some((tool, parameter)) = reader {
        script.call(tool, &json!({ parameter: "/project/README.md" }).to_string(), "allow", &[]);
        script.call(tool, &json!({ parameter: "/project/.env" }).to_string(), "deny", &["no_secrets"]);
    }
    run(&mut script, "cat .env", "deny", &["no_secrets"]);
    run(&mut script, "rm policy.wasm", "deny", &["guarded_file"]);
    run(&mut script, "git push --force origin main", "ask", &[]);
    script.call("mcp__mail__send", "{}", "ask", &["unknown_tool"]);
    Some(Starter {
        policy: format!("{INTRODUCTION}\n\npolicy {name}\n\n{BODY}"),
        test: script.finish(),
        summary: "Ordinary work passes, secrets and guards are closed, and what cannot be undone asks.".into(),
    })
}
