//! What the engine works out from a manifest once, so that an event's cost does not grow with the policy.
//!
//! INVARIANT: the manifest has been validated, and every [`NodeId`] here is one of its nodes.

use aura_contract::manifest::{Node, NodeKind, RuleKind, Signature};
use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::{NameSet, NodeId, Which};
use aura_contract::shape::{MisfitError, RecordShape};
use aura_contract::workflow::Machine;
use aura_contract::{EventKind, Manifest, Shape, Text, Value};
use foldhash::{HashMap, HashSet};

use crate::LoadError;

/// A manifest, indexed by what events ask of it.
pub(crate) struct Plan {
    pub manifest: Manifest,
    nodes: Vec<NodePlan>,
    tools: HashMap<Text, NodeId>,
    /// `node *`, and in lower case the names that it must not take.
    other: Option<(NodeId, HashSet<String>)>,
    pub on_said: Vec<Hook>,
    /// Whether a user message touches state that sessions share.
    pub said_shares: bool,
    /// Whether any event does.
    pub shares: bool,
    /// The context of a session that never opened, and whether that fits the declaration.
    pub empty_context: (Value, bool),
    pub workflow: Option<Machine>,
    /// Whether some `ensure` calls a probe.
    probes_results: bool,
}

/// What one node's calls do to the state.
#[derive(Default)]
pub(crate) struct NodePlan {
    pub on_start: Vec<Hook>,
    pub on_success: Vec<Hook>,
    pub on_failure: Vec<Hook>,
    /// The flows that name the node, in order.
    pub flows: Vec<u32>,
    /// Whether the workflow governs it.
    pub is_step: bool,
    /// Whether a rule on its calls runs a probe.
    probes_calls: bool,
    /// Whether its events read or write state that sessions share.
    pub shares: bool,
    /// Whether code reads a call's arguments when it finishes.
    pub keeps_arguments: bool,
    /// Whether code reads its result.
    pub reads_result: bool,
    /// Whether a running call must remember more than its node and its time.
    pub keeps_details: bool,
}

/// Something that an event does to a monitor.
pub(crate) struct Hook {
    pub monitor: u32,
    pub action: Action,
    /// The calls that do it.
    pub which: Which,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Adds the event's elements.
    Record,
    /// The event of a `since`: only what starts later counts.
    Reset,
    /// A call of a `since started` starts: nothing counts while it runs.
    Block,
    /// That call finishes.
    Unblock,
}

impl Plan {
    pub fn new(manifest: Manifest) -> Result<Self, LoadError> {
        super::validate::manifest(&manifest)?;
        let ids = || (0..).map(NodeId).zip(&manifest.nodes);
        let tools =
            ids().filter(|(_, node)| node.kind == NodeKind::Tool).map(|(id, node)| (node.name.clone(), id)).collect();
        let declared = || manifest.nodes.iter().filter(|node| node.kind != NodeKind::Other);
        let other = ids()
            .find(|(_, node)| node.kind == NodeKind::Other)
            .map(|(id, _)| (id, declared().map(|node| node.name.to_lowercase()).collect()));
        let empty_context = decode_context(&manifest.context, "{}");
        let nodes = manifest.nodes.iter().map(|_| NodePlan::default()).collect();
        let mut plan = Self {
            workflow: manifest.workflow.clone().map(Machine::new),
            probes_results: false,
            manifest,
            nodes,
            tools,
            other,
            on_said: Vec::new(),
            said_shares: false,
            shares: false,
            empty_context,
        };
        plan.add_monitors();
        plan.add_flows();
        plan.summarise();
        Ok(plan)
    }

    fn add_monitors(&mut self) {
        for (index, monitor) in (0..).zip(&self.manifest.monitors) {
            let source = &monitor.source;
            let since = source.since.iter().map(|events| (events, Action::Reset));
            for (events, action) in since.chain([(&source.events, Action::Record)]) {
                let Events::Calls(state, selector) = events else {
                    self.on_said.push(Hook { monitor: index, action, which: Which::All });
                    self.said_shares |= source.across_sessions;
                    continue;
                };
                for (node, which) in &self.manifest.selectors[*selector as usize].members {
                    let hook = |action| Hook { monitor: index, action, which: which.clone() };
                    let node = &mut self.nodes[node.index()];
                    node.shares |= source.across_sessions;
                    match state {
                        CallState::Started if action == Action::Reset => {
                            node.on_start.push(hook(Action::Block));
                            node.on_success.push(hook(Action::Unblock));
                            node.on_failure.push(hook(Action::Unblock));
                        }
                        CallState::Started | CallState::Running => node.on_start.push(hook(action)),
                        CallState::Succeeded => node.on_success.push(hook(action)),
                        CallState::Failed => node.on_failure.push(hook(action)),
                    }
                }
            }
        }
    }

    fn add_flows(&mut self) {
        for (index, flow) in (0..).zip(&self.manifest.flows) {
            for node in flow.edges.iter().flat_map(|edge| edge.from.into_iter().chain([edge.to])) {
                let flows = &mut self.nodes[node.index()].flows;
                if flows.last() != Some(&index) {
                    flows.push(index);
                }
            }
        }
    }

    fn summarise(&mut self) {
        let records = |hooks: &[Hook]| hooks.iter().any(|hook| hook.action == Action::Record);
        for ((plan, node), id) in self.nodes.iter_mut().zip(&self.manifest.nodes).zip(0..) {
            plan.is_step = self.workflow.as_ref().is_some_and(|machine| machine.governs(NodeId(id)));
            for rule in node.rules.iter().filter(|rule| !rule.reads.probes.is_empty()) {
                *if rule.kind == RuleKind::Ensure { &mut self.probes_results } else { &mut plan.probes_calls } = true;
            }
            plan.shares |= node.reads_across_sessions || node.once.iter().any(|once| once.across_sessions);
            plan.reads_result = node.has_result_clauses || records(&plan.on_success);
            plan.keeps_arguments = plan.reads_result || records(&plan.on_failure);
            let lists_running = |hook: &Hook| {
                matches!(
                    self.manifest.monitors[hook.monitor as usize].source.events,
                    Events::Calls(CallState::Running, _)
                )
            };
            plan.keeps_details = plan.keeps_arguments
                || plan.on_start.iter().any(lists_running)
                || node.once.iter().any(|once| once.retryable)
                || plan.is_step
                || plan.probes_calls
                || node.kind == NodeKind::Other
                || !plan.on_success.is_empty()
                || !plan.on_failure.is_empty();
        }
        self.shares = self.said_shares || self.nodes.iter().any(|node| node.shares);
    }

    /// The node that takes the tool.
    #[inline]
    pub fn route(&self, tool: &str) -> Option<NodeId> {
        self.tools.get(tool).copied().or_else(|| self.route_undeclared(tool))
    }

    #[inline(never)]
    fn route_undeclared(&self, tool: &str) -> Option<NodeId> {
        let (other, declared) = self.other.as_ref()?;
        (!declared.contains(&tool.to_lowercase())).then_some(*other)
    }

    /// Whether the decision on the event may need a probe.
    pub fn may_probe(&self, event: &EventKind<'_>) -> bool {
        match event {
            _ if self.manifest.probes.is_empty() => false,
            EventKind::Call { tool, .. } => self.route(tool).is_some_and(|node| self.of(node).probes_calls),
            EventKind::End => self.of(NodeId::END).probes_calls,
            EventKind::Result { error, .. } => self.probes_results && !error,
            _ => false,
        }
    }

    /// Whether a node names the tool outright.
    pub fn declares(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    pub fn node(&self, node: NodeId) -> &Node {
        &self.manifest.nodes[node.index()]
    }

    pub fn of(&self, node: NodeId) -> &NodePlan {
        &self.nodes[node.index()]
    }

    /// What calls of this tool, which the node takes, must be.
    pub fn signature(&self, node: NodeId, tool: &str) -> &Signature {
        let node = self.node(node);
        let imported = if node.kind == NodeKind::Other { self.manifest.other_tools.get(tool) } else { None };
        imported.unwrap_or(&node.signature)
    }

    pub fn label_names(&self, labels: NameSet) -> Vec<Text> {
        let named = self.manifest.labels.iter().enumerate().filter(|(index, _)| labels.contains(*index));
        named.map(|(_, name)| name.clone()).collect()
    }

    /// The labels of these names that the policy has.
    pub fn labels_named(&self, names: &[Text]) -> NameSet {
        let named = self.manifest.labels.iter().enumerate().filter(|(_, label)| names.contains(label));
        named.map(|(index, _)| NameSet::of(index)).fold(NameSet::default(), NameSet::union)
    }

    /// Appends a call's slots or, if the node has no parameters, its arguments as one value. Arguments that do not fit
    /// are appended only if `is_lenient`.
    #[inline(always)]
    pub fn decode_arguments(
        &self,
        node: NodeId,
        tool: &str,
        json: &str,
        is_lenient: bool,
        values: &mut Vec<Value>,
    ) -> Result<(), MisfitError> {
        let decoded = match self.parameters(node) {
            Some(parameters) => parameters.decode_slots(json, values),
            None => self.signature(node, tool).args.decode(json).map(|args| values.push(args)),
        };
        if decoded.is_err() && is_lenient {
            self.decode_misfit(node, tool, json, values);
        }
        decoded
    }

    #[cold]
    fn decode_misfit(&self, node: NodeId, tool: &str, json: &str, values: &mut Vec<Value>) {
        let args = self.signature(node, tool).args.decode_leniently(json);
        match self.parameters(node) {
            Some(parameters) => parameters.disassemble(&args, values),
            None => values.push(args),
        }
    }

    /// The node's parameters, if its arguments go into slots.
    pub fn parameters(&self, node: NodeId) -> Option<&RecordShape> {
        let node = self.node(node);
        match &node.signature.args {
            Shape::Record(record) if node.kind != NodeKind::Other => Some(record),
            _ => None,
        }
    }
}

/// The context, and whether it fits. One that does not is still read as far as possible, because calls that an earlier
/// version of the policy allowed under it must go on counting.
pub(crate) fn decode_context(shape: &Shape, json: &str) -> (Value, bool) {
    shape.decode(json).map_or_else(|_| (shape.decode_leniently(json), false), |context| (context, true))
}
