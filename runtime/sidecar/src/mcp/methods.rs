//! The methods that may cross the relay, in either era of the protocol. Whatever is not listed here is refused.

use super::Side;
use super::object::{Object, fold};
use crate::limits::MAX_NAME_BYTES;

pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const TOOLS_LIST: &str = "tools/list";
pub const ELICIT: &str = "elicitation/create";

/// Keys of `_meta` from revision 2026-07-28 on.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// What the relay does with a request.
#[derive(Clone, Copy)]
pub enum Treatment {
    /// It passes, and so does its answer.
    Pass,
    /// It passes, and its answer lists capabilities.
    Greeting,
    /// It asks for a page of a list.
    Page,
    /// It stays open for as long as the client wants notifications.
    Subscription,
    /// The contract decides it.
    Decide(Governed),
}

/// The requests that are calls to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Governed {
    Tool,
    Resource,
    Prompt,
    Sampling,
}

impl Governed {
    /// The method, which also names the node of all but a tool.
    pub fn method(self) -> &'static str {
        match self {
            Self::Tool => "tools/call",
            Self::Resource => "resources/read",
            Self::Prompt => "prompts/get",
            Self::Sampling => "sampling/createMessage",
        }
    }

    /// The line of a policy that allows the method.
    pub fn declaration(self) -> Option<String> {
        let parameters = match self {
            Self::Tool => return None,
            Self::Resource => "uri: string",
            Self::Prompt => "name: string, arguments: map[string]?",
            Self::Sampling => "..",
        };
        Some(format!("node `{}`({parameters}) {{ taints untrusted }}", self.method()))
    }
}

/// Whether a tool may have this name. It must not pass for one of the protocol's own nodes, nor for a shorter name
/// where a NUL ends a string.
pub fn is_tool_name(name: &str) -> bool {
    let is_plain = name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
    let reserved = [Governed::Resource, Governed::Prompt, Governed::Sampling];
    is_plain && !reserved.map(|kind| fold(kind.method())).contains(&fold(name))
}

pub fn request(from: Side, method: &str) -> Option<Treatment> {
    use Side::{Client, Server};
    Some(match (from, method) {
        (Client, "tools/call") => Treatment::Decide(Governed::Tool),
        (Client, "resources/read") => Treatment::Decide(Governed::Resource),
        (Client, "prompts/get") => Treatment::Decide(Governed::Prompt),
        (Server, "sampling/createMessage") => Treatment::Decide(Governed::Sampling),
        (Client, INITIALIZE | DISCOVER) => Treatment::Greeting,
        (Client, TOOLS_LIST | "resources/list" | "resources/templates/list" | "prompts/list") => Treatment::Page,
        (Client, "subscriptions/listen") => Treatment::Subscription,
        (Client, "resources/subscribe" | "resources/unsubscribe" | "completion/complete" | "logging/setLevel")
        | (Server, "roots/list" | ELICIT)
        | (_, "ping") => Treatment::Pass,
        _ => return None,
    })
}

pub fn is_notification(from: Side, method: &str) -> bool {
    method.strip_prefix("notifications/").is_some_and(|name| match from {
        Side::Client => matches!(name, "initialized" | "cancelled" | "progress" | "roots/list_changed"),
        Side::Server => matches!(
            name,
            "cancelled"
                | "progress"
                | "message"
                | "tools/list_changed"
                | "prompts/list_changed"
                | "resources/list_changed"
                | "resources/updated"
                | "elicitation/complete"
                | "subscriptions/acknowledged"
        ),
    })
}

/// Whether a notification only tells how work is going, so that nothing depends on its arrival.
pub fn is_report(method: &str) -> bool {
    matches!(method, PROGRESS | "notifications/message")
}

/// Whether a request is of revision 2026-07-28 or later, whose results must say what type they are.
pub fn is_modern(params: &Object) -> bool {
    params.at(&["_meta", PROTOCOL_VERSION]).is_some()
}

/// Removes the offer of tasks from a request's params or a greeting's result. The relay refuses tasks, so neither
/// side should try one.
pub fn withdraw_tasks(body: &mut Object) {
    for capabilities in [&["capabilities"][..], &["_meta", CLIENT_CAPABILITIES]] {
        body.remove(&[capabilities, &["tasks"]].concat());
        body.remove(&[capabilities, &["extensions", TASKS_EXTENSION]].concat());
    }
}
