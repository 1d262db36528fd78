//! Conversations as the lines of one trace.

use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind, json};
use indexmap::IndexMap;

use super::conversations::Conversation;
use super::messages::{Content, Happening, is_json};
use super::python;

/// A trace's clock never goes back, so sessions are interleaved by time. Those without any come last.
pub(super) fn lines(conversations: &[Conversation], returns_text: &dyn Fn(&str) -> bool) -> Vec<String> {
    let mut steps = Vec::new();
    for conversation in conversations {
        steps.extend(events(conversation, returns_text).into_iter().map(|(at, kind)| {
            let event = Some(Event { session: conversation.name.as_str().into(), kind });
            Step { at, event, ..Step::default() }
        }));
    }
    steps.sort_by_key(|step| (step.at.is_none(), step.at));
    steps.iter().map(Step::to_json).collect()
}

fn events<'a>(
    conversation: &'a Conversation,
    returns_text: &dyn Fn(&str) -> bool,
) -> Vec<(Option<Decimal>, EventKind<'a>)> {
    let mut events = Vec::new();
    let mut at = conversation.entries.iter().find_map(|entry| entry.at);
    let (mut running, mut has_replied) = (IndexMap::<&str, &str>::new(), false);
    for entry in &conversation.entries {
        if matches!(entry.happening, Happening::User(_)) && has_replied {
            events.extend(end_of_turn(&mut running).map(|kind| (at, kind)));
        }
        at = at.max(entry.at);
        has_replied = entry.happening == Happening::Reply;
        match &entry.happening {
            Happening::Reply => {}
            Happening::User(text) => events.push((at, EventKind::User { text: text.into() })),
            Happening::Call { id, tool, args } => {
                // An earlier call with this id never got its result.
                events.extend(running.insert(id, tool).map(|_| (at, EventKind::Cancel { id: id.into() })));
                events.push((at, EventKind::Call { id: id.into(), tool: tool.into(), args: args.into(), cwd: None }));
            }
            Happening::Result { id, content, error } => {
                let is_text = running.swap_remove(id.as_str()).is_some_and(returns_text);
                let value = match content {
                    Content::Json(json) => json.into(),
                    Content::Text(text) if is_text => json::quote(text).into(),
                    Content::Text(text) if is_json(text) => text.trim().into(),
                    Content::Text(text) => python::to_json(text).unwrap_or_else(|| json::quote(text)).into(),
                };
                events.push((at, EventKind::Result { id: id.into(), value, error: *error }));
            }
        }
    }
    if has_replied {
        events.extend(end_of_turn(&mut running).map(|kind| (at, kind)));
    }
    events
}

fn end_of_turn<'a>(running: &mut IndexMap<&'a str, &'a str>) -> impl Iterator<Item = EventKind<'a>> + use<'a> {
    std::mem::take(running).into_keys().map(|id| EventKind::Cancel { id: id.into() }).chain([EventKind::End])
}
