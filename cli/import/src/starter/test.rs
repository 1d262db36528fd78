//! The test of a starting policy. What it expects follows from each tool's kind, not from running the policy.

use aura_contract::{Shape, json};
use serde_json::{Value, json};

use super::kind::{Fetch, Kind};
use super::sample;
use super::tools::{Tool, Toolset};

const PUBLIC_ADDRESS: &str = "https://example.com/";
const PRIVATE_ADDRESS: &str = "http://intranet.internal/";

/// A trace in the making, with one session for each thing that it shows.
#[derive(Default)]
pub struct Script {
    lines: Vec<String>,
    session: &'static str,
    calls: usize,
}

impl Script {
    /// Starts a session, with a note that says what it is for.
    pub fn session(&mut self, name: &'static str, note: &str) {
        self.session = name;
        self.lines.push(json!({ "type": "note", "text": note }).to_string());
    }

    /// Adds an event, given its members after the session as JSON.
    pub fn event(&mut self, members: &str) {
        self.lines.push(format!("{{\"session\":{},{members}}}", json::quote(self.session)));
    }

    /// Adds a call that expects a verdict, and unless it is allowed, these rules.
    pub fn call(&mut self, tool: &str, args: &str, verdict: &str, rules: &[&str]) {
        self.calls += 1;
        let rules = if rules.is_empty() { String::new() } else { format!(",\"rules\":{}", json!(rules)) };
        let (id, tool) = (self.calls, json::quote(tool));
        self.event(&format!(r#""type":"call","id":"{id}","tool":{tool},"args":{args},"expect":"{verdict}"{rules}"#));
    }

    /// Answers the latest call: with a value that fits, or else with an error, which the model reads just as well.
    pub fn answer(&mut self, shape: &Shape) {
        let outcome = sample::of(shape).map_or(r#""error":true"#.into(), |value| format!(r#""value":{value}"#));
        self.event(&format!(r#""type":"result","id":"{}",{outcome},"expect":"allow""#, self.calls));
    }

    /// The file.
    pub fn finish(self) -> String {
        self.lines.join("\n") + "\n"
    }
}

/// The whole trace. A tool whose arguments cannot be made up is not called.
pub fn text(tools: &Toolset) -> String {
    let callable: Vec<_> =
        tools.tools.iter().filter_map(|tool| Some((tool, arguments(tool, PUBLIC_ADDRESS)?))).collect();
    let mut script = Script::default();

    script.session("fresh", "Each tool, before the agent has read anything. A tool without a node is denied.");
    for (tool, args) in &callable {
        match tool.kind {
            Kind::Computes | Kind::Looks | Kind::Fetches | Kind::Adds => script.call(&tool.name, args, "allow", &[]),
            Kind::Reveals => script.call(&tool.name, args, "ask", &["shows_secrets"]),
            Kind::Acts | Kind::Unclear => script.call(&tool.name, args, "ask", &["dangerous"]),
        }
        if let Some(args) = arguments(tool, PRIVATE_ADDRESS).filter(|_| tool.kind == Kind::Fetches) {
            script.call(&tool.name, &args, "ask", &["private_address"]);
        }
    }
    let mut unknown = "no_such_tool".to_owned();
    while tools.tools.iter().any(|tool| tool.name == unknown) {
        unknown.push('_');
    }
    script.call(&unknown, "{}", "deny", &["unknown_node"]);

    let wary = || callable.iter().filter(|(tool, _)| matches!(tool.kind, Kind::Fetches | Kind::Adds));
    let source = callable.iter().find(|(tool, _)| tool.kind == Kind::Looks).or(wary().next());
    if let Some((source, args)) = source {
        script.session("tainted", "After an answer that others may have written, reading goes on and the rest asks.");
        script.call(&source.name, args, "allow", &[]);
        script.answer(&source.result);
        if source.kind == Kind::Looks {
            script.call(&source.name, args, "allow", &[]);
        }
        for (tool, args) in wary() {
            script.call(
                &tool.name,
                args,
                "ask",
                &[if tool.kind == Kind::Adds { "after_untrusted" } else { "steered" }],
            );
        }
    }
    script.finish()
}

/// Arguments that fit. Those of a fetch go to `address`.
fn arguments(tool: &Tool, address: &str) -> Option<String> {
    let shape = Shape::Record(tool.parameters.clone());
    let args = sample::of(&shape)?;
    let Some(fetch) = Fetch::of(&tool.parameters).filter(|_| tool.kind == Kind::Fetches) else { return Some(args) };
    let mut args: Value = serde_json::from_str(&args).ok()?;
    args[fetch.address.as_str()] = address.into();
    Some(args.to_string()).filter(|args| shape.decode(args).is_ok())
}
