//! What an adapter tells the engine, and what it is told back.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// Something that happened in a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<'a> {
    /// The session's name.
    pub session: Cow<'a, str>,
    /// What happened.
    pub kind: EventKind<'a>,
}

/// The kinds of event. JSON stays text until a signature decodes it, so that no digit or repeated key is lost.
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind<'a> {
    /// The session opens. It counts only as a session's first event.
    Open {
        /// A JSON object.
        context: Cow<'a, str>,
        /// The session's folder.
        cwd: Option<Cow<'a, str>>,
    },
    /// The user says something.
    User {
        /// The message.
        text: Cow<'a, str>,
    },
    /// The agent wants to call a tool.
    Call {
        /// Names the call among those running in the session.
        id: Cow<'a, str>,
        /// The tool's name.
        tool: Cow<'a, str>,
        /// The arguments, as JSON.
        args: Cow<'a, str>,
        /// The call's own folder.
        cwd: Option<Cow<'a, str>>,
    },
    /// A tool answers.
    Result {
        /// The call's id.
        id: Cow<'a, str>,
        /// The answer, as JSON.
        value: Cow<'a, str>,
        /// Whether the tool reported an error.
        error: bool,
    },
    /// A running call is given up.
    Cancel {
        /// The call's id.
        id: Cow<'a, str>,
    },
    /// The agent wants to finish its turn.
    End,
}

/// Whether verdicts are obeyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only what is allowed or approved enters the history.
    #[default]
    Enforce,
    /// Events get their verdicts, but enter the history as they really happened.
    Observe,
}

/// A verdict, ordered from strictest to most lenient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The call does not run, or the result is withheld.
    Deny,
    /// The call runs only if a person approves it.
    Ask,
    /// It goes ahead.
    Allow,
}

impl Verdict {
    /// Its name in traces and answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
        }
    }
}

/// A verdict, and the names of the rules behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// The verdict.
    pub verdict: Verdict,
    /// Sorted, with no name twice. Empty for an allow.
    pub rules: Vec<String>,
}

/// The names of the rules that every policy has.
pub mod rule {
    /// A call with this id is still running.
    pub const DUPLICATE_ID: &str = "duplicate_id";
    /// No node takes the tool.
    pub const UNKNOWN_NODE: &str = "unknown_node";
    /// The session's context does not fit its declaration.
    pub const CONTEXT: &str = "context";
    /// The arguments do not fit the signature.
    pub const ARGUMENTS: &str = "arguments";
    /// An `is @effect if …` cannot be evaluated.
    pub const EFFECT: &str = "effect";
    /// A flow has no open edge to the node.
    pub const FLOW: &str = "flow";
    /// A `once per` value is spent, or cannot be evaluated.
    pub const ONCE: &str = "once";
    /// The result does not fit its type.
    pub const RESULT_TYPE: &str = "result_type";
    /// The contract trapped or ran out of fuel, or the event is past a limit.
    pub const LIMIT: &str = "limit";
}
