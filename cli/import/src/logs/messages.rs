//! One message, in any of the formats, as what happened in it.

use std::collections::HashSet;

use aura_contract::json;
use aura_contract::printing::quoted;
use serde::de::IgnoredAny;

use super::object::{Object, Read, elements};

/// Items of the Responses API that say nothing to a policy.
const SILENT_ITEMS: [&str; 5] =
    ["reasoning", "compaction", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"];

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
        for entry in holder.objects("tool_calls")? {
            let inner = entry.object("function")?.or(entry.object("custom")?);
            happenings.push(call(entry.required("id")?, inner.as_ref().unwrap_or(&entry))?);
        }
        if let Some(function) = holder
            .object("function_call")?
            .filter(|_| message.objects("tool_calls").is_ok_and(|calls| calls.is_empty()))
        {
            happenings.push(call(function.required("name")?, &function)?);
        }
    }
    let mut seen = HashSet::new();
    happenings.retain(|happening| !matches!(happening, Happening::Call { id, .. } if !seen.insert(id.clone())));
    // Tools that the provider ran have their results here, and then the turn can end with this message.
    if !matches!(happenings.last(), Some(Happening::Call { .. })) {
        happenings.push(Happening::Reply);
    }
    Ok(happenings)
}

/// The calls and results among a message's content blocks.
fn blocks<'a>(message: &Object<'a>) -> Read<'a, Vec<Happening>> {
    let mut happenings = Vec::new();
    for block in message.objects("content")? {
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
