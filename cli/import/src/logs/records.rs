//! Finds the messages in whatever they were saved in: lists, requests and responses, graph states, or a line each.

use aura_contract::{Decimal, json};

use super::conversations::{Conversations, Entry, Record};
use super::messages::{self, Happening};
use super::object::{Fault, Object, Read, elements};

/// How deep messages may be wrapped.
const MAX_DEPTH: usize = 16;
/// Where a record may hold messages, in the order in which they happened.
const HOLDERS: [&str; 16] = [
    "request",
    "body",
    "kwargs",
    "inputs",
    "values",
    "channel_values",
    "messages",
    "input",
    "items",
    "data",
    "history",
    "response",
    "outputs",
    "output",
    "choices",
    "message",
];
const SESSION_KEYS: [&str; 6] = ["session", "session_id", "sessionId", "thread_id", "conversation_id", "conversation"];
/// Where a record may name its session, besides among its own members.
const SETTINGS: [&str; 4] = ["metadata", "config", "configurable", "extra"];

pub(super) struct Reader<'a, 'c> {
    conversations: &'c mut Conversations,
    name: &'c str,
    pub has_messages: bool,
    pub skipped: Vec<&'a str>,
}

impl<'a, 'c> Reader<'a, 'c> {
    pub fn new(conversations: &'c mut Conversations, name: &'c str) -> Self {
        conversations.begin_file();
        Self { conversations, name, has_messages: false, skipped: Vec::new() }
    }

    /// One value of the file: a conversation, a part of one, or a list of either.
    pub fn value(&mut self, raw: &'a str) -> Read<'a, ()> {
        let Some(records) = records(raw)? else { return self.record(raw) };
        records.into_iter().try_for_each(|record| self.record(record))
    }

    fn record(&mut self, raw: &'a str) -> Read<'a, ()> {
        let mut record = Record::default();
        gather(raw, None, 0, &mut record)?;
        if !record.has_messages {
            if let Some(at) = stray_call(raw, 0) {
                let message = "this call would be left out: log messages on their own, or under `messages`".into();
                return Err(Fault { at, message });
            }
            self.skipped.push(raw);
            return Ok(());
        }
        self.has_messages = true;
        self.conversations.add(self.name, record);
        Ok(())
    }
}

/// A message with a call, anywhere in a record.
fn stray_call(raw: &str, depth: usize) -> Option<&str> {
    let inner = match Object::parse(raw) {
        _ if depth > MAX_DEPTH => return None,
        Ok(object) => match messages::read(&object) {
            Ok(Some(all)) if all.iter().any(|it| matches!(it, Happening::Call { .. })) => return Some(raw),
            _ => object.values(),
        },
        Err(_) => json::elements(raw).ok()?,
    };
    inner.into_iter().find_map(|raw| stray_call(raw, depth + 1))
}

/// The records of a value that only lists them, bare or under one name. A list of messages is one record.
fn records(raw: &str) -> Read<'_, Option<Vec<&str>>> {
    let list = match raw.starts_with('{').then(|| Object::parse(raw)).transpose()? {
        Some(object) => ["conversations", "runs", "data", "logs"].into_iter().find_map(|key| object.get(key)),
        None => Some(raw),
    };
    let Some(all) = list.filter(|list| list.starts_with('[')).map(elements).transpose()? else { return Ok(None) };
    for element in &all {
        if element.starts_with('{') {
            // Messages that each name their session may belong to several.
            let object = Object::parse(element)?;
            if messages::read(&object)?.is_some() && session(&object, 0)?.is_none() {
                return Ok(None);
            }
        } else if pair(element).is_some() {
            return Ok(None);
        }
    }
    Ok(Some(all))
}

fn gather<'a>(raw: &'a str, at: Option<Decimal>, depth: usize, record: &mut Record) -> Read<'a, ()> {
    if depth > MAX_DEPTH {
        return Err(Fault { at: raw, message: format!("messages are wrapped more than {MAX_DEPTH} deep") });
    }
    if let Some(happening) = pair(raw) {
        record.push(happening, at);
    } else if raw.starts_with('[') {
        list(raw, at, depth, record)?;
    } else if raw.starts_with('{') {
        object(&Object::parse(raw)?, at, depth, record)?;
    }
    Ok(())
}

/// A list that has a message must have nothing else, or a call could go unnoticed.
fn list<'a>(raw: &'a str, at: Option<Decimal>, depth: usize, record: &mut Record) -> Read<'a, ()> {
    let (had_messages, mut has_messages, mut stranger) = (record.has_messages, false, None);
    for element in elements(raw)? {
        record.has_messages = false;
        gather(element, at, depth + 1, record)?;
        has_messages |= record.has_messages;
        stranger = stranger.or((!record.has_messages && element.starts_with(['{', '"'])).then_some(element));
    }
    if let Some(at) = stranger.filter(|_| has_messages) {
        let is_text = at.starts_with('"');
        let message = if is_text { messages::PRINTED.into() } else { messages::unknown(&Object::parse(at)?) };
        return Err(Fault { at, message });
    }
    record.has_messages = had_messages || has_messages;
    record.is_history |= has_messages && !record.is_answer;
    Ok(())
}

fn object<'a>(object: &Object<'a>, at: Option<Decimal>, depth: usize, record: &mut Record) -> Read<'a, ()> {
    let kind = object.string("object").or(object.string("type")).unwrap_or_default();
    if kind == "chat.completion.chunk" || kind == "content_block_delta" || kind.ends_with(".delta") {
        return Err(object.fault("this is a piece of a stream: log whole messages"));
    }
    record.session = record.session.take().or(session(object, 0)?);
    if object.get("isMeta") == Some("true") {
        // A coding agent's own words, in the user's role.
        record.has_messages = true;
        return Ok(());
    }
    if let Some(happenings) = messages::read(object)? {
        let at = object.time()?.or(at);
        record.has_messages = true;
        happenings.into_iter().for_each(|happening| record.push(Some(happening), at));
        return Ok(());
    }
    let holders: Vec<_> = HOLDERS.into_iter().filter_map(|key| Some((key, object.get(key)?))).collect();
    let holds_messages = holders.iter().any(|(key, raw)| *key == "input" || raw.starts_with(['{', '[']));
    let at = if holds_messages { object.time()?.or(at) } else { at };
    record.follows = record.follows.take().or(object.name("previous_response_id"));
    if kind == "response" {
        record.id = object.name("id");
    }
    for (key, raw) in holders {
        let before = record.entries.len();
        let is_answer = matches!(key, "output" | "choices" | "message");
        let was_answer = std::mem::replace(&mut record.is_answer, is_answer);
        match (key, json::string(raw)) {
            ("input", Some(text)) if object.get("model").is_some() => {
                record.push(Some(Happening::User(text.into())), at);
                record.is_history = true;
            }
            // The other choices were not taken up.
            ("choices", _) => {
                object.objects(key)?.iter().take(1).try_for_each(|it| gather(it.raw, at, depth + 1, record))?
            }
            _ => gather(raw, at, depth + 1, record)?,
        }
        record.is_answer = was_answer;
        // A graph's output repeats its input.
        if key == "outputs" || key == "output" || key == "response" {
            record.drop_repeat(before);
        }
    }
    Ok(())
}

/// LangChain's `["user", "text"]`.
fn pair(raw: &str) -> Option<Option<Happening>> {
    let [role, text] = json::elements(raw).ok()?[..] else { return None };
    let text = json::string(text)?;
    match &*json::string(role)? {
        "user" | "human" => Some(Some(Happening::User(text.into()))),
        "assistant" | "ai" => Some(Some(Happening::Reply)),
        "system" | "developer" => Some(None),
        _ => None,
    }
}

fn session<'a>(object: &Object<'a>, depth: usize) -> Read<'a, Option<String>> {
    // A LangSmith run's `session_id` is its project.
    let is_run = object.get("run_type").is_some();
    let mut name = SESSION_KEYS.into_iter().filter(|_| !is_run).find_map(|key| object.name(key));
    name = name.or(object.object("conversation")?.and_then(|conversation| conversation.name("id")));
    for key in SETTINGS.into_iter().filter(|_| depth < 2) {
        if let Some(settings) = object.object(key)?.filter(|_| name.is_none()) {
            name = session(&settings, depth + 1)?;
        }
    }
    Ok(name)
}

impl Record {
    fn push(&mut self, happening: Option<Happening>, at: Option<Decimal>) {
        self.has_messages = true;
        self.entries.extend(happening.map(|happening| Entry { at, happening }));
    }
}
