//! What an adapter can say about an event, besides the event itself.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Circumstances, Probing};

/// How to treat one event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Submission<'a> {
    /// The other inputs of the decision.
    pub circumstances: Circumstances,
    /// Who owns the call if it starts, which lets an adapter find the calls of a process that has died.
    pub owner: Option<&'a str>,
    /// The same event, submitted again to the session with this key, gets the same answer and changes nothing.
    pub idempotency_key: Option<&'a str>,
    /// What becomes of a call that asks.
    pub asking: Asking<'a>,
    /// Whether the event leaves a trace.
    pub recording: Recording,
    /// A call is denied as `limit` if this many are running in its session.
    pub max_running: Option<usize>,
    /// Where a result comes from, should the session have no call of its id. It then still gets no decision, but
    /// taints as that call's error would.
    pub unseen: Option<&'a UnseenCall<'a>>,
    /// Whether a result is denied, and not ignored, if its call has had one that was denied or cleaned.
    pub denies_repeats: bool,
    /// Where the answers of probes come from.
    pub probes: Probing<'a>,
}

/// A call whose result has reached the model unchecked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnseenCall<'a> {
    /// The tool's name. If no node takes it, the result brings every label that some node could.
    pub tool: Cow<'a, str>,
    /// The arguments, as JSON. If they do not fit, the result brings every label that its node could.
    pub args: Cow<'a, str>,
    /// The call's own folder.
    pub cwd: Option<Cow<'a, str>>,
}

/// What becomes of a call or `end` that asks, and was not submitted as approved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asking<'a> {
    /// It does not start.
    #[default]
    Refuse,
    /// It starts if a person has granted an [approval](crate::Approval) for it, which that uses up. If there is none,
    /// one is filed.
    Queue {
        /// How long the person has to answer, and the agent then to make the call again.
        ttl_seconds: u32,
    },
    /// It starts at once, because the harness puts the question to the person itself.
    Delegated {
        /// The harness's name, for the ledger.
        to: &'a str,
    },
}

/// Whether an event leaves a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Recording {
    /// It does.
    #[default]
    Always,
    /// It does, unless its decision has [awaited](crate::Decision::awaited) calls. It can then be held and submitted
    /// again.
    UnlessAwaiting,
    /// It does not: the decision is what it would have been.
    Never,
}
