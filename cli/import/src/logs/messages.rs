//! One message, in any of the formats, as what happened in it.

use std::collections::HashSet;

use aura_contract::json;
use aura_contract::printing::quoted;
use serde::de::IgnoredAny;

use super::object::{Object, Read, elements};

/// Items of the Responses API that say nothing to a policy.
const SILENT_ITEMS: [&str; 5] =
    ["reasoning", "compaction", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"];

/// Why a string cannot stand for a message or a block.
pub(super) const PRINTED: &str = "a message or block was saved as text: log its `model_dump()` instead";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Happening {
    User(String),
    /// The model spoke. That ends its turn, unless a call follows.
    Reply,
    Call {
        id: String,
        tool: String,
        args: String,
    },
    Result {
        id: String,
        content: Content,
        error: bool,
    },
}

impl Happening {
    fn call_id(&self) -> Option<&str> {
        if let Self::Call { id, .. } = self { Some(id) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Text(String),
    Json(String),
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// What happened in a message. `None` if the object is no message.
pub(super) fn read<'a>(object: &Object<'a>) -> Read<'a, Option<Vec<Happening>>> {
    let kind = object.string("type").unwrap_or_default();
    // LangChain's `dumpd` and `messages_to_dict` put the message one level down.
    let inner = object.object(if kind == "constructor" { "kwargs" } else { "data" })?;
    let message = inner.as_ref().unwrap_or(object);
    let class = object.get("id").filter(|_| kind == "constructor").map(elements).transpose()?;
    let class = class.and_then(|path| json::string(path.last()?));
    let role = message.string("role").or(class).unwrap_or(kind.clone()).to_lowercase();
    if object.get("message").is_some_and(|raw| raw.starts_with('{')) {
        return Ok(None);
    }
    if message.get("role").is_some() && message.get("parts").is_some() {
        return Err(object.fault("a message with `parts` is not in OpenAI's, Anthropic's or LangChain's format"));
    }
    Ok(Some(match role.trim_end_matches("chunk").trim_end_matches("message") {
        "user" | "human" => user(message)?,
        "assistant" | "ai" => assistant(message)?,
        "tool" => {
            let error = message.string("status").is_some_and(|status| status == "error");
            vec![result(message.required("tool_call_id")?, message.get("content"), error)?]
        }
        "function" if message.get("content").is_some() => {
            vec![result(message.required("name")?, message.get("content"), false)?]
        }
        "system" | "developer" | "remove" => Vec::new(),
        _ if message.get("role").is_some() => return Err(object.fault(unknown(message))),
        _ => return item(object, &kind),
    }))
}

/// An item of the Responses API that has no role.
fn item<'a>(item: &Object<'a>, kind: &str) -> Read<'a, Option<Vec<Happening>>> {
    if kind.ends_with("_call_output") {
        let id = item.required("call_id").or_else(|_| item.required("id"))?;
        let error = item.string("status").is_some_and(|status| status == "failed");
        return Ok(Some(vec![result(id, item.get("output"), error)?]));
    }
    let Some(hosted) = kind.strip_suffix("_call") else { return Ok(SILENT_ITEMS.contains(&kind).then(Vec::new)) };
    let id = item.required("call_id").or_else(|_| item.required("id"))?;
    let mut happenings = vec![match hosted {
        "function" | "custom_tool" | "mcp" | "tool" => call(id.clone(), item)?,
        _ => {
            let args = item.get("action").or(item.get("operation")).unwrap_or("{}").to_owned();
            Happening::Call { id: id.clone(), tool: hosted.into(), args }
        }
    }];
    // The provider ran it, and no item of its own has the result.
    if item.get("call_id").is_none() && !matches!(hosted, "function" | "tool") {
        let output = ["error", "output", "outputs", "results"].into_iter().find_map(|key| item.get(key));
        let error = item.get("error").is_some() || item.string("status").is_some_and(|status| status == "failed");
        happenings.push(result(id, output, error)?);
    }
    Ok(Some(happenings))
}

fn user<'a>(message: &Object<'a>) -> Read<'a, Vec<Happening>> {
    let mut happenings = blocks(message)?;
    let is_summary = message.object("additional_kwargs")?.is_some_and(|extra| extra.get("lc_source").is_some());
    let is_feedback = message.string("name").is_some_and(|name| name == "aura");
    let mut texts: Vec<_> = message.string("content").into_iter().collect();
    for block in
        message.get("content").filter(|raw| raw.starts_with('[')).map(elements).transpose()?.unwrap_or_default()
    {
        texts.extend(text_of(block)?);
    }
    if !is_summary && !is_feedback && (!texts.is_empty() || happenings.is_empty()) {
        happenings.push(Happening::User(texts.join("\n")));
    }
    Ok(happenings)
}

fn assistant<'a>(message: &Object<'a>) -> Read<'a, Vec<Happening>> {
    let mut happenings = blocks(message)?;
    let extra = message.object("additional_kwargs")?;
    // LangChain keeps the provider's spelling beside its own, and that is the one which the model wrote.
    for holder in extra.iter().chain([message]) {
        let mut calls = Vec::new();
        for entry in tool_calls(holder)? {
            let inner = entry.object("function")?.or(entry.object("custom")?);
            calls.push(call(entry.required("id")?, inner.as_ref().unwrap_or(&entry))?);
        }
        if let Some(function) = holder
            .object("function_call")?
            .filter(|_| message.objects("tool_calls").is_ok_and(|calls| calls.is_empty()))
        {
            calls.push(call(function.required("name")?, &function)?);
        }
        // Within one spelling, calls that share an id are still several calls.
        let spelt: HashSet<_> = happenings.iter().filter_map(Happening::call_id).collect();
        calls.retain(|call| call.call_id().is_none_or(|id| !spelt.contains(id)));
        happenings.extend(calls);
    }
    // Tools that the provider ran have their results here, and then the turn can end with this message.
    if !matches!(happenings.last(), Some(Happening::Call { .. })) {
        happenings.push(Happening::Reply);
    }
    Ok(happenings)
}

fn tool_calls<'a>(message: &Object<'a>) -> Read<'a, Vec<Object<'a>>> {
    let calls = message.objects("tool_calls")?;
    let is_whole = |raw| elements(raw).is_ok_and(|all| all.len() == calls.len());
    if message.get("toolCalls").is_some() || !message.get("tool_calls").is_none_or(is_whole) {
        return Err(message.fault("a message's calls must be a list of objects under `tool_calls`"));
    }
    Ok(calls)
}

/// Whether a string is what `json.dumps(…, default=str)` makes of one of a library's objects.
fn is_printed_block(raw: &str) -> bool {
    let class = json::string(raw).and_then(|text| Some(text.split_once('(')?.0.to_owned()));
    class.is_some_and(|class| class.ends_with("Block") && class.chars().all(char::is_alphanumeric))
}

/// The calls and results among a message's content blocks.
fn blocks<'a>(message: &Object<'a>) -> Read<'a, Vec<Happening>> {
    let mut happenings = Vec::new();
    let listed = message.get("content").filter(|raw| raw.starts_with('[')).map(elements).transpose()?;
    if listed.into_iter().flatten().any(is_printed_block) {
        return Err(message.fault(PRINTED));
    }
    for block in message.objects("content")?.into_iter().chain(message.object("content")?) {
        let kind = block.string("type").unwrap_or_default();
        if kind.ends_with("tool_use") || kind == "server_tool_call" {
            happenings.push(call(block.required("id")?, &block)?);
        } else if kind.ends_with("tool_result") {
            let id =
                block.required("tool_use_id").or_else(|fault| block.required("tool_call_id").map_err(|_| fault))?;
            let content = block.get("content").or(block.get("output"));
            happenings.push(result(id, content, block.get("is_error") == Some("true"))?);
        } else if kind == "invalid_tool_call" {
            // LangChain could not parse it, so it never ran.
        } else if kind.ends_with("_call") {
            happenings.extend(item(&block, &kind)?.into_iter().flatten());
        } else if kind.starts_with("tool")
            || ["toolUse", "toolResult", "functionCall"].into_iter().any(|key| block.get(key).is_some())
        {
            return Err(block.fault("this tool block is not in OpenAI's, Anthropic's or LangChain's format"));
        }
    }
    Ok(happenings)
}

fn call<'a>(id: String, call: &Object<'a>) -> Read<'a, Happening> {
    let tool = call.required("name")?;
    let args = match (call.get("arguments").or(call.get("args")), call.get("input")) {
        (Some(raw), _) => match json::string(raw) {
            Some(text) if text.trim().is_empty() => "{}".into(),
            Some(text) if is_json(&text) => text.trim().into(),
            // Malformed arguments stay a string, which no signature takes.
            _ => raw.into(),
        },
        (None, Some(text)) if text.starts_with('"') => format!("{{\"input\":{text}}}"),
        (None, input) => input.unwrap_or("{}").into(),
    };
    Ok(Happening::Call { id, tool, args })
}

fn result<'a>(id: String, raw: Option<&'a str>, error: bool) -> Read<'a, Happening> {
    let raw = raw.unwrap_or("null");
    let mut text = json::string(raw).map(Into::into);
    if raw.starts_with('[') {
        let text_block = |block: &'a str| if block.starts_with('{') { text_of(block).ok().flatten() } else { None };
        let texts: Option<Vec<_>> = elements(raw)?.into_iter().map(text_block).collect();
        text = texts.filter(|texts| !texts.is_empty()).map(|texts| texts.join("\n"));
    }
    Ok(Happening::Result { id, content: text.map_or_else(|| Content::Json(raw.into()), Content::Text), error })
}

/// The text of a block that is nothing else.
fn text_of(block: &str) -> Read<'_, Option<std::borrow::Cow<'_, str>>> {
    if !block.starts_with('{') {
        return Ok(json::string(block));
    }
    let block = Object::parse(block)?;
    let is_text = block.string("type").is_some_and(|kind| matches!(&*kind, "text" | "input_text" | "output_text"));
    Ok(block.string("text").filter(|_| is_text))
}

/// Why an object in a list of messages is none.
pub(super) fn unknown(object: &Object<'_>) -> String {
    match object.string("role").or(object.string("type")) {
        Some(kind) => format!("{} is no known role or type of message", quoted(&kind)),
        None => "a message has neither `role` nor `type`".into(),
    }
}
