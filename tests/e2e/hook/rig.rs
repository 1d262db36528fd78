//! An agent that runs the hook, and reads its answers.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::{Run, Scratch};

pub const AGENTS: [&str; 5] = ["claude-code", "codex", "gemini", "cursor", "copilot"];

const POLICY: &str = r#"policy hooks
import "tools.json"
node list
node pay(amount: int) {
  require positive: args.amount > 0
  require cap: sum(c.args.amount for c in started pay) + args.amount <= 100
}
node wipe() { ask sure: true }
node fetch(url: string) -> string {
  ensure no_secret: not result.contains("secret")
  taints untrusted if args.url != "home"
}
node mcp__shop__order() -> {total: int} { ensure small: result.total < 100 }
node send() { require clean: not tainted(untrusted) }
node mail(to: string) { require known: args.to from user }
node save(file: string) { require inside: path(args.file).under(".") }
node edit()
node check()
node ship() { require checked: succeeded check }
each end { require checked: started edit implies succeeded check }
"#;

const TOOLS: &str = r#"{"tools": [
  {"name": "list", "inputSchema": {"type": "object", "properties": {"limit": {"type": "integer", "default": 10}}}}
]}"#;

static CONTRACT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let scratch = Scratch::with(&[("p.aura", POLICY), ("tools.json", TOOLS)]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    scratch.read("p.wasm")
});

/// A folder with the contract `p.wasm`.
pub fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p.wasm", &*CONTRACT);
    scratch
}

/// One session of one agent.
pub struct Agent<'a> {
    pub name: &'static str,
    pub scratch: &'a Scratch,
    pub session: String,
    pub options: Vec<&'static str>,
}

/// A call that has been put to the hook.
pub struct Call {
    pub event: Value,
    pub verdict: String,
    pub reason: String,
}

/// Runs the test for each agent.
pub fn each_agent(test: impl Fn(Agent<'_>)) {
    let scratch = project();
    for name in AGENTS {
        println!("as {name}");
        test(Agent::new(name, &scratch));
    }
}

fn unique() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("n{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

pub fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

impl<'a> Agent<'a> {
    pub fn new(name: &'static str, scratch: &'a Scratch) -> Self {
        Self { name, scratch, session: unique(), options: Vec::new() }
    }

    pub fn another_session(&self) -> Self {
        Self::new(self.name, self.scratch)
    }

    pub fn send_text(&self, event: impl AsRef<[u8]>) -> Run {
        self.scratch.run_with_input(&[&["hook", self.name, "p.wasm"], &*self.options].concat(), event)
    }

    pub fn send(&self, event: &Value) -> Value {
        self.send_text(event.to_string()).exits(0).json().remove(0)
    }

    /// An event of the name that Claude Code and Codex, Gemini CLI, and Cursor give it.
    fn event(&self, [claude, gemini, cursor]: [&str; 3], fields: Value) -> Value {
        let (session, cwd) = (&self.session, self.scratch.path(""));
        let common = match self.name {
            "gemini" => json!({"session_id": session, "cwd": cwd, "hook_event_name": gemini}),
            "cursor" => json!({"conversation_id": session, "workspace_roots": [cwd], "hook_event_name": cursor}),
            "copilot" => json!({"sessionId": session, "cwd": cwd}),
            _ => json!({"session_id": session, "cwd": cwd, "hook_event_name": claude}),
        };
        with(common, fields)
    }

    pub fn start_event(&self, source: &str) -> Value {
        self.event(["SessionStart", "SessionStart", "sessionStart"], json!({"source": source}))
    }

    pub fn prompt_event(&self, text: &str) -> Value {
        self.event(["UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"], json!({"prompt": text}))
    }

    pub fn stop_event(&self) -> Value {
        let fields = match self.name {
            "cursor" => json!({"status": "completed"}),
            "copilot" => json!({"stopReason": "end_turn"}),
            _ => json!({"stop_hook_active": false}),
        };
        self.event(["Stop", "AfterAgent", "stop"], fields)
    }

    pub fn call_event(&self, tool: &str, args: Value) -> Value {
        let fields = match self.name {
            "copilot" => json!({"toolName": tool, "toolArgs": args.to_string()}),
            "gemini" => json!({"tool_name": tool, "tool_input": args}),
            _ => json!({"tool_name": tool, "tool_input": args, "tool_use_id": unique()}),
        };
        self.event(["PreToolUse", "BeforeTool", "preToolUse"], fields)
    }

    pub fn result_event(&self, call: &Value, text: &str) -> Value {
        let fields = match self.name {
            "gemini" => json!({"tool_response": {"llmContent": [{"text": text}], "returnDisplay": ""}}),
            "cursor" => json!({"tool_output": json!(text).to_string()}),
            "copilot" => json!({"toolResult": {"resultType": "success", "textResultForLlm": text}}),
            _ => json!({"tool_response": text}),
        };
        with(call.clone(), self.event(["PostToolUse", "AfterTool", "postToolUse"], fields))
    }

    pub fn failure_event(&self, call: &Value) -> Value {
        let fields = match self.name {
            "gemini" => json!({"tool_response": {"llmContent": "no", "error": {"message": "no"}}}),
            "cursor" => json!({"error_message": "no", "failure_type": "error"}),
            _ => json!({"error": "no"}),
        };
        with(call.clone(), self.event(["PostToolUseFailure", "AfterTool", "postToolUseFailure"], fields))
    }

    pub fn call(&self, tool: &str, args: Value) -> Call {
        self.put(self.call_event(tool, args))
    }

    /// The verdict is `pass` only for the one answer that leaves the user's own permissions in force.
    pub fn put(&self, event: Value) -> Call {
        let answer = self.send(&event);
        if answer == if self.name == "cursor" { json!({"permission": "allow"}) } else { json!({}) } {
            return Call { event, verdict: "pass".into(), reason: String::new() };
        }
        let (verdict, reason) = self.verdict(&answer);
        Call { event, verdict, reason }
    }

    pub fn verdict(&self, answer: &Value) -> (String, String) {
        let (holder, verdict, reason) = match self.name {
            "gemini" => (answer, "decision", "reason"),
            "cursor" => (answer, "permission", "agent_message"),
            "copilot" => (answer, "permissionDecision", "permissionDecisionReason"),
            _ => (&answer["hookSpecificOutput"], "permissionDecision", "permissionDecisionReason"),
        };
        (holder[verdict].as_str().unwrap().into(), holder[reason].as_str().unwrap().into())
    }

    pub fn finish(&self, call: &Call, text: &str) -> Value {
        self.send(&self.result_event(&call.event, text))
    }

    pub fn is_tainted(&self) -> bool {
        self.call("send", json!({})).reason.contains("`clean`")
    }

    /// The reason for which the agent has to go on, if it has to.
    pub fn stop(&self) -> Option<String> {
        let answer = self.send(&self.stop_event());
        let reason = match self.name {
            "cursor" => &answer["followup_message"],
            "gemini" if answer["decision"] == "deny" => &answer["reason"],
            _ if answer["decision"] == "block" => &answer["reason"],
            _ => return None,
        };
        reason.as_str().map(Into::into)
    }
}
