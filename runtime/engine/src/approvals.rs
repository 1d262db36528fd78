//! Approvals: a person's answer to an `ask`, good for one call with those arguments, in that folder, under those rules.

use aura_contract::limits::{MAX_APPROVAL_BYTES, MAX_PENDING_APPROVALS, NOTE_SECONDS};
use aura_contract::{Decimal, Text, time};
use serde::{Deserialize, Serialize};

use crate::desk::{self, Desk, Shelf};
use crate::error::Stored;
use crate::{Reason, Store, StoreError, canonical_json, clock};

/// A list is made from at most this many approvals, those with the latest deadlines.
const MAX_LISTED: usize = 10_000;

/// A request that a person approve a call, and what has come of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// Names it in the store.
    pub id: String,
    /// The policy's name.
    pub policy: String,
    /// The session's name.
    pub session: String,
    /// The tool's name, or `end`.
    pub tool: String,
    /// The arguments as they were sent, secrets included.
    pub args: String,
    /// The call's folder, or else the session's.
    pub cwd: Option<String>,
    /// The rules that ask.
    pub reasons: Vec<Reason>,
    /// Seconds since 1970.
    pub requested_at: Decimal,
    /// From then on it can be neither answered nor used, and a refusal no longer holds.
    pub expires_at: Decimal,
    /// How far it has come.
    pub state: ApprovalState,
}

/// How far an approval has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    /// Nobody has answered.
    Pending,
    /// The call may start, once.
    Granted {
        /// Who agreed.
        by: String,
        /// When.
        at: Decimal,
    },
    /// The call may not start, and nobody is asked again before the deadline.
    Refused {
        /// Who refused.
        by: String,
        /// When.
        at: Decimal,
    },
    /// The call has started.
    Used {
        /// Who agreed.
        by: String,
        /// When the call started.
        at: Decimal,
    },
}

impl ApprovalState {
    /// `pending`, `granted`, `refused` or `used`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Granted { .. } => "granted",
            Self::Refused { .. } => "refused",
            Self::Used { .. } => "used",
        }
    }
}

impl Approval {
    /// Whether its deadline has come, or was set by a clock that was far ahead.
    pub fn is_expired(&self, now: Decimal) -> bool {
        now >= self.expires_at || clock::is_ahead(self.requested_at, now)
    }

    fn covers(&self, reasons: &[Reason]) -> bool {
        reasons.iter().all(|reason| self.reasons.iter().any(|covered| covered.rule == reason.rule))
    }

    pub(crate) fn save(&self, desk: &mut dyn Desk) -> Stored<()> {
        desk::write(desk, Shelf::Approvals, &self.id, self, desk::seconds(self.expires_at) + 1 + NOTE_SECONDS)
    }
}

/// Which approvals to list. The default is all, up to a day after their deadlines.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApprovalFilter<'a> {
    /// Only those of this policy.
    pub policy: Option<&'a str>,
    /// Only those of sessions with this name.
    pub session: Option<&'a str>,
    /// Only those that can still be answered.
    pub only_pending: bool,
}

/// An answer cannot be given.
#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    /// The store has no approval with that id.
    #[error("there is no such approval")]
    Unknown,
    /// Its deadline has passed.
    #[error("the approval has expired")]
    Expired,
    /// It has had its answer.
    #[error("the approval has already been {}", .0.name())]
    Answered(ApprovalState),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A store's approvals, of all its policies.
#[derive(Clone, Copy, Debug)]
pub struct Approvals<'a>(&'a Store);

impl Store {
    /// The approvals that [`crate::Asking::Queue`] has filed here.
    pub fn approvals(&self) -> Approvals<'_> {
        Approvals(self)
    }
}

impl Approvals<'_> {
    /// Those with the latest deadlines first.
    pub fn list(&self, filter: ApprovalFilter<'_>) -> Result<Vec<Approval>, StoreError> {
        let now = time::now();
        let after = desk::seconds(now) + if filter.only_pending { NOTE_SECONDS } else { 0 };
        let notes = self.0.at_desk(|desk| desk.notes(Shelf::Approvals, after, MAX_LISTED))?;
        let mut approvals = notes.iter().map(|note| desk::parse(note)).collect::<Stored<Vec<Approval>>>()?;
        approvals.retain(|approval| {
            filter.policy.is_none_or(|policy| policy == approval.policy)
                && filter.session.is_none_or(|session| session == approval.session)
                && (!filter.only_pending || (approval.state == ApprovalState::Pending && !approval.is_expired(now)))
        });
        approvals.sort_by_key(|approval| std::cmp::Reverse(approval.expires_at));
        Ok(approvals)
    }

    /// The approval with this id.
    pub fn get(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        self.0.at_desk(|desk| find(desk, id))
    }

    /// Grants or refuses a pending approval in the name of `by`. The caller must have established who that is.
    pub fn answer(&self, id: &str, grant: bool, by: &str) -> Result<Approval, ApprovalError> {
        self.0.at_desk(|desk| {
            let mut approval = find(desk, id)?.ok_or(ApprovalError::Unknown)?;
            let (by, at) = (by.to_owned(), time::now());
            approval.state = match approval.state {
                ApprovalState::Pending if approval.is_expired(at) => return Err(ApprovalError::Expired),
                ApprovalState::Pending if grant => ApprovalState::Granted { by, at },
                ApprovalState::Pending => ApprovalState::Refused { by, at },
                answered => return Err(ApprovalError::Answered(answered)),
            };
            approval.save(desk)?;
            Ok(approval)
        })
    }
}

fn find(desk: &mut dyn Desk, id: &str) -> Stored<Option<Approval>> {
    if id.bytes().all(|byte| byte.is_ascii_hexdigit()) { desk::read(desk, Shelf::Approvals, id) } else { Ok(None) }
}

/// A call that asks.
pub(crate) struct Question<'a> {
    pub policy: &'a str,
    pub session: &'a str,
    pub tool: &'a str,
    pub args: &'a str,
    pub cwd: Option<Text>,
    pub reasons: &'a [Reason],
    pub now: Decimal,
}

/// An approval that may still apply to a call of its session.
#[derive(Serialize, Deserialize)]
struct Request {
    id: String,
    fingerprint: String,
    expires_at: Decimal,
}

fn requests_key(policy: &str, session: &str) -> String {
    desk::key(&[policy.as_bytes(), session.as_bytes()])
}

fn requests(desk: &mut dyn Desk, key: &str, now: Decimal) -> Stored<Vec<Request>> {
    let mut requests: Vec<Request> = desk::read(desk, Shelf::Requests, key)?.unwrap_or_default();
    requests.retain(|request| now < request.expires_at);
    Ok(requests)
}

impl Question<'_> {
    /// The same for calls of one tool in one folder whose arguments differ at most in spelling and order.
    fn fingerprint(&self) -> String {
        let canonical = canonical_json(self.args);
        let (args, cwd) = (canonical.as_deref().unwrap_or(self.args), self.cwd.as_deref().unwrap_or_default());
        desk::key(&[self.tool.as_bytes(), args.as_bytes(), &[self.cwd.is_some().into()], cwd.as_bytes()])
    }

    /// The approval that settles the question for now: a refusal, else a grant, else a pending one.
    pub fn standing(&self, desk: &mut dyn Desk) -> Stored<Option<Approval>> {
        let fingerprint = self.fingerprint();
        let mut found = Vec::new();
        for request in requests(desk, &requests_key(self.policy, self.session), self.now)? {
            if request.fingerprint == fingerprint {
                found.extend(find(desk, &request.id)?.filter(|approval| !approval.is_expired(self.now)));
            }
        }
        let rank = |approval: &Approval| match approval.state {
            ApprovalState::Refused { .. } => Some(0),
            ApprovalState::Granted { .. } if approval.covers(self.reasons) => Some(1),
            ApprovalState::Pending if approval.covers(self.reasons) => Some(2),
            _ => None,
        };
        Ok(found.into_iter().filter(|approval| rank(approval).is_some()).min_by_key(rank))
    }

    /// Files a pending approval, or names the limit that stands in the way.
    pub fn file(&self, desk: &mut dyn Desk, ttl_seconds: u32) -> Stored<Result<Approval, String>> {
        let key = requests_key(self.policy, self.session);
        let mut requests = requests(desk, &key, self.now)?;
        let expires_at = self.now.checked_add(i64::from(ttl_seconds).into()).unwrap_or(self.now);
        if self.args.len() > MAX_APPROVAL_BYTES {
            return Ok(Err(format!("the arguments are longer than {} MB", MAX_APPROVAL_BYTES >> 20)));
        }
        if is_crowded(desk, &mut requests)? {
            return Ok(Err(format!("the session has {MAX_PENDING_APPROVALS} approvals pending")));
        }
        let id = getrandom::u64().map_err(|error| StoreError::Failed(error.to_string()))?;
        let approval = Approval {
            id: format!("{id:016x}"),
            policy: self.policy.to_owned(),
            session: self.session.to_owned(),
            tool: self.tool.to_owned(),
            args: self.args.to_owned(),
            cwd: self.cwd.as_deref().map(str::to_owned),
            reasons: self.reasons.to_vec(),
            requested_at: self.now,
            expires_at,
            state: ApprovalState::Pending,
        };
        approval.save(desk)?;
        requests.push(Request { id: approval.id.clone(), fingerprint: self.fingerprint(), expires_at });
        let last = requests.iter().map(|request| request.expires_at).fold(expires_at, Decimal::max);
        desk::write(desk, Shelf::Requests, &key, &requests, desk::seconds(last) + 1)?;
        desk.sweep(Shelf::Approvals, desk::seconds(self.now))?;
        desk.sweep(Shelf::Requests, desk::seconds(self.now))?;
        Ok(Ok(approval))
    }
}

/// Whether the session has all the pending approvals that it may. Finding that out drops the requests that are spent.
fn is_crowded(desk: &mut dyn Desk, requests: &mut Vec<Request>) -> Stored<bool> {
    if requests.len() < MAX_PENDING_APPROVALS {
        return Ok(false);
    }
    let mut pending = 0;
    for request in std::mem::take(requests) {
        let state = find(desk, &request.id)?.map(|approval| approval.state);
        pending += usize::from(state == Some(ApprovalState::Pending));
        if !matches!(state, None | Some(ApprovalState::Used { .. })) {
            requests.push(request);
        }
    }
    Ok(pending >= MAX_PENDING_APPROVALS)
}

/// Ends the session's approvals now, as it starts over.
pub(crate) fn withdraw_all(desk: &mut dyn Desk, policy: &str, session: &str, now: Decimal) -> Stored<()> {
    let key = requests_key(policy, session);
    let requests = requests(desk, &key, now)?;
    for request in &requests {
        if let Some(approval) = find(desk, &request.id)? {
            Approval { expires_at: now, ..approval }.save(desk)?;
        }
    }
    if requests.is_empty() { Ok(()) } else { desk.set_note(Shelf::Requests, &key, "[]".to_owned(), desk::seconds(now)) }
}
