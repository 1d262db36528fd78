//! The tools that a starting policy is for.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_contract::manifest::Signature;
use aura_contract::printing::{printable, quoted, shortened};
use aura_contract::shape::RecordShape;
use aura_contract::trace::Step;
use aura_contract::{Shape, json};
use aura_grammar::statement::is_identifier;

use super::kind::{self, Hints, Kind};
use super::recorded;

/// Names that stand for something else in a policy, or in the proxy.
const TAKEN: [&str; 6] = ["end", "start", "*", "resources/read", "prompts/get", "sampling/createMessage"];
const MAX_NAME_BYTES: usize = 200;
const MAX_CAUSE_LENGTH: usize = 300;
/// With many more, the prover runs out of budget on the policy's own properties.
const MAX_TOOLS: usize = 500;

/// Tools, sorted into those that get a node and those that cannot.
#[derive(Default)]
pub struct Toolset {
    pub(super) tools: Vec<Tool>,
    /// For each tool that stays denied, its name and the cause, as a line that is safe to print.
    pub(super) left_out: Vec<String>,
}

pub(super) struct Tool {
    pub name: String,
    /// Its name as a policy writes it.
    pub spelling: String,
    /// Its parameters in brackets, or nothing if they are imported.
    pub declared: String,
    pub parameters: Arc<RecordShape>,
    pub result: Shape,
    pub kind: Kind,
    /// Why it is of that kind, where a reader would not expect it.
    pub reason: Option<String>,
}

impl Toolset {
    /// The tools of a list that a policy can import.
    pub fn listed(text: &str) -> Result<Self> {
        json::check(text).map_err(|error| at_line(text, error.offset, &error))?;
        let entries = entries(text);
        ensure_few(entries.len())?;
        let imported = aura_compiler::tools::import(text).map_err(|error| at_line(text, error.offset, &error))?;
        let annotated: Vec<_> = entries.into_iter().filter_map(hints).collect();
        let mut set = Self::default();
        for tool in imported {
            let hints = annotated.iter().find(|(name, _)| *name == tool.name).map(|(_, hints)| *hints);
            set.add(&tool.name, String::new(), tool.signature.map_err(|error| error.message), hints);
        }
        set.finished()
    }

    /// The tools that these steps call, with the parameters that the calls had.
    pub fn recorded<'a>(steps: impl IntoIterator<Item = &'a Step<'a>>) -> Result<Self> {
        Self::declared(recorded::signatures(steps))
    }

    /// Two tools of a shop, to show the way.
    pub fn example() -> Result<Self> {
        let tools = [("get_order", "(order_id: string)"), ("refund", "(order_id: string, amount: number)")];
        Self::declared(tools.map(|(name, parameters)| (name.to_owned(), parameters.to_owned())).into())
    }

    fn declared(tools: Vec<(String, String)>) -> Result<Self> {
        ensure_few(tools.len())?;
        let mut set = Self::default();
        for (name, parameters) in tools {
            let policy = aura_compiler::compile_text(&format!("policy p\nnode tool{parameters}")).policy;
            let signature = policy.and_then(|mut policy| policy.nodes.pop()).map(|node| node.signature);
            set.add(&name, parameters, signature.ok_or_else(|| "its parameters cannot be declared".into()), None);
        }
        set.finished()
    }

    fn add(&mut self, name: &str, declared: String, signature: Result<Signature, String>, hints: Option<Hints>) {
        let spelling = spelling(name).filter(|_| !TAKEN.iter().any(|taken| taken.eq_ignore_ascii_case(name)));
        match (spelling, signature) {
            (Some(spelling), Ok(Signature { args: Shape::Record(parameters), result, .. })) => {
                let (kind, reason) = kind::guess(name, &parameters, hints);
                self.tools.push(Tool { name: name.into(), spelling, declared, parameters, result, kind, reason });
            }
            (Some(_), Err(cause)) => {
                self.left_out.push(format!("{}: {}", quoted(name), printable(&shortened(&cause, MAX_CAUSE_LENGTH))));
            }
            _ => self.left_out.push(format!("{}: no node can have this name", quoted(name))),
        }
    }

    fn finished(mut self) -> Result<Self> {
        if self.tools.is_empty() {
            let cause = self.left_out.first().context("it has no tools")?;
            bail!("none of its tools can have a node: {cause}");
        }
        self.tools.sort_by_key(|tool| tool.kind);
        Ok(self)
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(move |tool| tool.kind == kind)
    }
}

/// The list of one tool whose arguments are this JSON Schema, unless `text` is no schema. The tool is called by the
/// schema's `title`, or else by `name`.
pub fn tool_list(text: &str, name: &str) -> Option<String> {
    let members = json::members(text).ok()?;
    let get = |key: &str| member(&members, key);
    let is_list = ["tools", "result", "function", "inputSchema", "input_schema", "parameters"].map(get);
    let is_schema = ["properties", "$schema", "$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| get(key).is_some())
        || get("type") == Some("\"object\"");
    let name = get("title").and_then(json::string).filter(|title| !title.trim().is_empty()).unwrap_or(name.into());
    let name = json::quote(&name.split_whitespace().collect::<Vec<_>>().join("_"));
    (is_schema && is_list.iter().all(Option::is_none))
        .then(|| format!("{{\"tools\": [{{\"name\": {name}, \"inputSchema\": {}}}]}}\n", text.trim()))
}

/// A name as a declaration writes it, if one can.
pub(super) fn spelling(name: &str) -> Option<String> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('`') || !crate::is_plain(name) {
        return None;
    }
    let parses = || aura_grammar::parse(&format!("node {name}\nnode x\nprove p at {name}: {name}")).errors.is_empty();
    Some(if is_identifier(name) && parses() { name.to_owned() } else { format!("`{name}`") })
}

fn ensure_few(tools: usize) -> Result<()> {
    ensure!(
        tools <= MAX_TOOLS,
        "a starting policy can have at most {MAX_TOOLS} tools: list those that the agent needs"
    );
    Ok(())
}

/// The JSON of each tool of a list.
fn entries(text: &str) -> Vec<&str> {
    json::elements(text).unwrap_or_else(|_| {
        let members = json::members(text).unwrap_or_default();
        let answer = || member(&members, "result").filter(|_| member(&members, "name").is_none());
        member(&members, "tools").or_else(answer).map_or_else(|| vec![text], entries)
    })
}

fn hints(tool: &str) -> Option<(String, Hints)> {
    let members = json::members(tool).ok()?;
    let annotations = json::members(member(&members, "annotations")?).ok()?;
    // One that is neither `true` nor `false` counts as the stricter of them.
    let hint =
        |key, strict| member(&annotations, key).filter(|raw| *raw != "null").map(|raw| raw.parse().unwrap_or(strict));
    let hints = Hints {
        is_read_only: hint("readOnlyHint", false),
        is_destructive: hint("destructiveHint", true),
        is_open_world: hint("openWorldHint", true),
    };
    Some((json::string(member(&members, "name")?)?.into_owned(), hints))
}

fn member<'a>(members: &[(impl AsRef<str>, &'a str)], key: &str) -> Option<&'a str> {
    members.iter().find(|(name, _)| name.as_ref() == key).map(|(_, value)| *value)
}

fn at_line(text: &str, offset: usize, error: &impl std::fmt::Display) -> anyhow::Error {
    anyhow!("line {}: {error}", text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1)
}
