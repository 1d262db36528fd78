//! What an operator can see of a policy's sessions. Nothing here is masked.

use aura_contract::monitor::Aggregate;
use aura_contract::{Decimal, Text, Value};

use crate::contract::plan::Plan;
use crate::error::{Stored, quoted};
use crate::state::Scope;
pub use crate::state::flows::Status as FlowStatus;
use crate::transition::standing::{self, Standing};

/// A budget shows at most this many of its keys.
const SHOWN_KEYS: usize = 100;

/// A call that has started and not finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunningCall {
    /// Its id.
    pub id: String,
    /// The tool's name.
    pub tool: Text,
    /// Its [owner](crate::Submission::owner).
    pub owner: Option<Text>,
    /// Seconds since 1970.
    pub started_at: Decimal,
}

/// What a session was opened with, and what it holds now.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionStatus {
    /// Whether it has had an event since it last started over. If so, an `open` changes nothing.
    pub opened: bool,
    /// Its context, as the policy's declaration reads it.
    pub context: Value,
    /// Its folder.
    pub cwd: Option<Text>,
    /// Its labels.
    pub labels: Vec<Text>,
}

/// A session in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionSummary {
    /// The policy's name.
    pub policy: String,
    /// The session's name.
    pub name: String,
    /// How many events it has had, pruned ones included.
    pub events: u64,
    /// The time of the latest, in seconds since 1970.
    pub latest_at: Decimal,
}

/// A session's state at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// How many events it had had.
    pub events: u64,
    /// The moment, in seconds since 1970. Windows end here.
    pub at: Decimal,
    /// Its context, as the policy's declaration reads it.
    pub context: Value,
    /// Its folder.
    pub cwd: Option<Text>,
    /// Its labels.
    pub labels: Vec<Text>,
    /// Its running calls, oldest first.
    pub running: Vec<RunningCall>,
    /// One for each of the manifest's flows.
    pub flows: Vec<FlowView>,
    /// The steps that the workflow and all flows would take now, guards aside.
    pub open_steps: Vec<Text>,
    /// Whether a run of the workflow has begun and not ended.
    pub under_way: bool,
    /// The history queries that have a value for each key: the session's own, then those across sessions.
    pub budgets: Vec<BudgetView>,
}

/// Where a session stands in a flow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlowView {
    /// The flow's name, if it has one.
    pub name: Option<Text>,
    /// A node's name, or `start`.
    pub position: Text,
    /// What has come of that node's calls.
    pub status: FlowStatus,
    /// How often each of the manifest's edges has been taken. Only those with a bound are counted.
    pub uses: Vec<u32>,
    /// The steps that all flows would take from here, guards aside.
    pub open_steps: Vec<Text>,
}

/// A history query, and its present answers.
#[derive(Clone, Debug, PartialEq)]
pub struct BudgetView {
    /// As its author wrote it.
    pub query: String,
    /// What the values are. A query that only asks whether anything matches counts the matches.
    pub aggregate: Aggregate,
    /// Whether all sessions share it.
    pub across_sessions: bool,
    /// How many keys have a value.
    pub keys: u64,
    /// Up to a hundred of those, sorted. A key is the values that the query's equalities compare, each as JSON, or `…`
    /// if long or compound, or `*` if it failed. A value is `None` if it cannot be evaluated.
    pub values: Vec<(Vec<String>, Option<Value>)>,
}

/// How far a store's history falls outside a contract's proofs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InheritedHistory {
    /// How many other versions of the policy have decided events.
    pub other_versions: usize,
    /// Whether some events entered the history although they were denied, because verdicts were only observed.
    pub observed: bool,
    /// If either is so, the proved properties that do not cover the sessions in which that happened.
    pub properties: Vec<Text>,
}

impl InheritedHistory {
    /// A sentence for the operator, if any property is affected.
    pub fn warning(&self) -> Option<String> {
        let cause =
            if self.other_versions > 0 { "another version of the policy decided" } else { "were only observed" };
        (!self.properties.is_empty()).then(|| {
            format!(
                "the store has events that {cause}; the rules count them, but the proofs of {} cover only sessions \
                 that ran wholly under this contract",
                quoted(&self.properties)
            )
        })
    }
}

impl SessionStatus {
    pub(crate) fn new(plan: &Plan, scope: &Scope) -> Stored<Self> {
        let facts = scope.facts()?.map(|facts| (facts.context, facts.cwd));
        let (context, cwd) = facts.unwrap_or_else(|| (plan.empty_context.0.clone(), None));
        Ok(Self { opened: scope.head.opened, context, cwd, labels: plan.label_names(scope.head.labels) })
    }
}

impl Snapshot {
    /// All but the budgets that span sessions.
    pub(crate) fn new(plan: &Plan, scope: &Scope, now: Decimal) -> Stored<Self> {
        let SessionStatus { context, cwd, labels, .. } = SessionStatus::new(plan, scope)?;
        let at = scope.head.clock.map_or(now, |clock| clock.max(now));
        let flows = (0..).zip(&plan.manifest.flows).map(|(index, flow)| {
            let (state, standing) = (scope.flow(index)?, Standing::new(plan, scope, index)?);
            Ok(FlowView {
                name: flow.name.clone(),
                position: Text::new(standing.position_name(plan)),
                status: standing.status,
                uses: (0..).zip(&flow.edges).map(|(edge, _)| state.uses(edge)).collect(),
                open_steps: standing::open_steps(plan, scope, &[index], false, None)?,
            })
        });
        let (flows, running, budgets) =
            (flows.collect::<Stored<_>>()?, running(plan, scope)?, budgets(plan, scope, false, at)?);
        let all: Vec<_> = (0..plan.manifest.flows.len() as u32).collect();
        let open_steps = standing::open_steps(plan, scope, &all, true, None)?;
        let (events, under_way) = (scope.head.events, scope.marking()?.has_begun());
        Ok(Self { events, at, context, cwd, labels, running, flows, open_steps, under_way, budgets })
    }
}

pub(crate) fn running(plan: &Plan, scope: &Scope) -> Stored<Vec<RunningCall>> {
    let calls = scope.all_running()?.into_iter().map(|(id, call)| RunningCall {
        id,
        tool: Text::new(call.tool(plan)),
        started_at: call.at,
        owner: call.details.and_then(|details| details.owner),
    });
    Ok(calls.collect())
}

/// The budgets that a session's scope holds, or the shared one.
pub(crate) fn budgets(plan: &Plan, scope: &Scope, across_sessions: bool, now: Decimal) -> Stored<Vec<BudgetView>> {
    let mut budgets = Vec::new();
    for (index, monitor) in (0..).zip(&plan.manifest.monitors) {
        let Some(query) = monitor.query.clone().filter(|_| monitor.source.across_sessions == across_sessions) else {
            continue;
        };
        let (keys, mut values) = scope.survey(index, monitor, now, SHOWN_KEYS)?;
        values.sort_by(|(left, _), (right, _)| left.cmp(right));
        budgets.push(BudgetView { query, aggregate: monitor.aggregate, across_sessions, keys, values });
    }
    Ok(budgets)
}
