//! The HTTP headers that repeat parts of a modern request, for intermediaries to route by. Aura derives them from the
//! body that it decided, and never trusts or forwards a client's.

use std::collections::HashMap;

use aura_contract::json;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::message::Invocation;
use super::methods::{PROTOCOL_VERSION, is_tool_name};
use super::object::Object;
use crate::limits::MAX_LISTED_TOOLS;

pub const SESSION: &str = "mcp-session-id";
pub const VERSION: &str = "mcp-protocol-version";

/// A header differs from the body.
pub const MISMATCH: i32 = -32020;

/// Arguments of one tool that are repeated as headers. Servers take no more than about 100 headers in all.
const MAX_MIRRORED: usize = 64;

const BASE64_OPENING: &str = "=?base64?";
const BASE64_CLOSING: &str = "?=";

/// The headers that every modern request must have, with their values as text. A legacy request has none.
pub fn standard(request: &Invocation) -> Vec<(String, String)> {
    let Some(version) = request.params.string_at(&["_meta", PROTOCOL_VERSION]) else { return Vec::new() };
    let name = match request.method.as_str() {
        "tools/call" | "prompts/get" => request.params.string_at(&["name"]),
        "resources/read" => request.params.string_at(&["uri"]),
        _ => None,
    };
    let headers = [(VERSION, Some(version)), ("mcp-method", Some(request.method.clone())), ("mcp-name", name)];
    headers.into_iter().filter_map(|(header, value)| Some((header.to_owned(), value?))).collect()
}

/// The text in a form that a header can carry.
pub fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) && text.trim() == text;
    match is_plain && !text.is_empty() && !(text.starts_with(BASE64_OPENING) && text.ends_with(BASE64_CLOSING)) {
        true => text.to_owned(),
        false => format!("{BASE64_OPENING}{}{BASE64_CLOSING}", STANDARD.encode(text)),
    }
}

/// The text that a header's value stands for.
pub fn decode(value: &[u8]) -> Option<String> {
    let encoded =
        value.strip_prefix(BASE64_OPENING.as_bytes()).and_then(|rest| rest.strip_suffix(BASE64_CLOSING.as_bytes()));
    String::from_utf8(encoded.map_or_else(|| Some(value.to_vec()), |encoded| STANDARD.decode(encoded).ok())?).ok()
}

/// The arguments that a server's tools want repeated as `Mcp-Param-…`: by tool, each header's name and argument's path.
#[derive(Default)]
pub struct MirroredArguments(HashMap<String, Vec<(String, Vec<String>)>>);

impl MirroredArguments {
    /// Takes in a page of `tools/list`.
    pub fn learn(&mut self, page: &Object) {
        if self.0.len() >= MAX_LISTED_TOOLS {
            self.0.clear();
        }
        for tool in page.elements("tools").into_iter().flatten().filter_map(|tool| Object::parse(tool, "a tool").ok()) {
            let name = tool.string_at(&["name"]).filter(|name| is_tool_name(name));
            if let (Some(name), Ok(Some(schema))) = (name, tool.object("inputSchema")) {
                let mut marked = Vec::new();
                find_marked(&schema, &[], &mut marked);
                self.0.insert(name, marked);
            }
        }
    }

    /// The headers of a request, with their values as text.
    pub fn of(&self, request: &Invocation) -> Vec<(String, String)> {
        let tool = request.params.string_at(&["name"]).filter(|_| request.method == "tools/call");
        let header = |(name, path): &(String, Vec<String>)| {
            let path: Vec<_> = ["arguments"].into_iter().chain(path.iter().map(String::as_str)).collect();
            let value = request.params.at(&path).filter(|value| !value.starts_with(['{', '[']))?;
            Some((format!("mcp-param-{name}"), json::string(value).unwrap_or(value.into()).into_owned()))
        };
        tool.and_then(|tool| self.0.get(&tool)).into_iter().flatten().filter_map(header).collect()
    }
}

fn find_marked(schema: &Object, path: &[&str], marked: &mut Vec<(String, Vec<String>)>) {
    let name = schema.string_at(&["x-mcp-header"]).filter(|_| marked.len() < MAX_MIRRORED);
    marked.extend(name.map(|name| (name, path.iter().map(|&key| key.to_owned()).collect())));
    for (key, property) in schema.object("properties").ok().flatten().unwrap_or_default().members() {
        if let Ok(property) = Object::parse(property, "a schema") {
            find_marked(&property, &[path, &[key]].concat(), marked);
        }
    }
}
