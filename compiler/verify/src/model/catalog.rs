//! The tools of one policy or two, numbered, with the tables that every question shares.

use std::collections::BTreeSet;

use aura_contract::Text;
use aura_contract::manifest::{NodeKind, Signature};
use aura_contract::selector::NodeId;
use aura_ir::Policy;
use aura_ir::policy::{ClauseKind, Flow};
use indexmap::IndexSet;

use super::flow_graph::FlowGraph;
use super::world::Derived;
use crate::hashing::{HashMap, HashSet};
use crate::net::Net;
use crate::smt::Term;

/// What an event is: nothing, a user's message, or a call of some tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tool(pub(super) u32);

impl Tool {
    pub(crate) const NOTHING: Self = Self(0);
    pub(crate) const MESSAGE: Self = Self(1);
    pub(crate) const END: Self = Self(2);
    /// Any tool that no policy names.
    pub(crate) const UNNAMED: Self = Self(3);
    const FIRST_NAMED: u32 = 4;

    pub(crate) fn term(self) -> Term {
        Term::integer(self.0)
    }

    pub(crate) fn is_call(self) -> bool {
        self >= Self::END
    }
}

/// Tools, as runs of neighbours, so that testing for thousands of them stays short.
#[derive(Clone, Debug, Default)]
pub(super) struct ToolSet(Vec<(u32, u32)>);

impl FromIterator<Tool> for ToolSet {
    fn from_iter<T: IntoIterator<Item = Tool>>(tools: T) -> Self {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for Tool(code) in tools.into_iter().collect::<BTreeSet<_>>() {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == code => *last = code,
                _ => runs.push((code, code)),
            }
        }
        Self(runs)
    }
}

impl ToolSet {
    pub(super) fn has(&self, tool: Term) -> Term {
        let within =
            |&(first, last)| if first == last { tool.equals(Term::integer(first)) } else { tool.between(first, last) };
        Term::any(self.0.iter().map(within))
    }
}

pub(crate) struct Catalog<'p> {
    names: IndexSet<Text>,
    pub(crate) sides: Vec<Side<'p>>,
}

/// One policy's view of the tools.
pub(crate) struct Side<'p> {
    pub(crate) policy: &'p Policy,
    /// The first side that reads arguments, results and contexts as this one does.
    pub(crate) reading: usize,
    /// What it defines as the first side does, with the first side's name for it.
    pub(crate) borrowed: HashMap<Derived, Derived>,
    /// Likewise the edges, by flow and position, that the same calls take there.
    pub(crate) borrowed_edges: HashMap<(usize, usize), (usize, usize)>,
    /// By tool.
    routes: Vec<Option<(NodeId, &'p Signature)>>,
    /// By node.
    tools: Vec<Vec<Tool>>,
    pub(crate) flows: Vec<FlowGraph<'p>>,
    pub(crate) net: Option<Net<'p>>,
    /// By node, the positions of the flows that name it.
    flows_of: Vec<Vec<usize>>,
    /// By label, the nodes that can give it.
    pub(crate) tainting: Vec<Vec<NodeId>>,
    /// By label, the nodes that can take it away.
    pub(crate) clearing: Vec<Vec<NodeId>>,
    /// By origin, the nodes that can add to it.
    pub(crate) vouching: Vec<Vec<NodeId>>,
}

impl<'p> Catalog<'p> {
    pub(crate) fn new(policies: &[&'p Policy]) -> Self {
        let mut names = IndexSet::new();
        for policy in policies {
            names.extend(policy.nodes.iter().filter(|node| node.kind == NodeKind::Tool).map(|node| node.name.clone()));
            names.extend(policy.other_tools.keys().cloned());
        }
        let mut sides: Vec<Side<'p>> = Vec::new();
        for policy in policies {
            let mut side = Side::new(policy, &names);
            side.reading = sides.first().filter(|first| first.reads_as(&side)).map_or(sides.len(), |_| 0);
            sides.push(side);
        }
        Self { names, sides }
    }

    pub(crate) fn tools(&self) -> impl DoubleEndedIterator<Item = Tool> + use<> {
        (0..Tool::FIRST_NAMED + self.names.len() as u32).map(Tool)
    }

    pub(crate) fn name(&self, tool: Tool) -> Option<&str> {
        let named = || self.names.get_index(tool.0.checked_sub(Tool::FIRST_NAMED)? as usize).map(Text::as_str);
        if tool == Tool::END { Some("end") } else { named() }
    }

    pub(crate) fn tool_named(&self, name: &str) -> Tool {
        let named = self.names.get_index_of(name).map(|position| Tool(Tool::FIRST_NAMED + position as u32));
        named.unwrap_or(if name == "end" { Tool::END } else { Tool::UNNAMED })
    }
}

impl<'p> Side<'p> {
    fn new(policy: &'p Policy, names: &IndexSet<Text>) -> Self {
        let of_kind = |kind| policy.nodes().filter(move |(_, node)| node.kind == kind);
        let route = |id| (id, &policy.node(id).signature);
        let declared: HashMap<_, _> = of_kind(NodeKind::Tool).map(|(id, node)| (&node.name, id)).collect();
        let folded: HashSet<_> = declared.keys().map(|name| name.to_lowercase()).chain(["end".into()]).collect();
        let other = of_kind(NodeKind::Other).next().map(|(id, _)| route(id));
        let named = names.iter().map(|name| {
            let taken = other.filter(|_| !folded.contains(&name.to_lowercase()));
            let taken = taken.map(|(id, signature)| (id, policy.other_tools.get(name).unwrap_or(signature)));
            declared.get(name).copied().map(route).or(taken)
        });
        let routes: Vec<_> = [None, None, Some(route(NodeId::END)), other].into_iter().chain(named).collect();

        let mut tools = vec![Vec::new(); policy.nodes.len()];
        for (code, route) in (0..).zip(&routes) {
            route.iter().for_each(|(node, _)| tools[node.index()].push(Tool(code)));
        }
        let mut flows_of = vec![Vec::new(); policy.nodes.len()];
        for (position, flow) in policy.flows.iter().enumerate() {
            flow.governed().into_iter().for_each(|node| flows_of[node.index()].push(position));
        }
        let flows = policy.flows.iter().map(|flow| FlowGraph::new(flow, &tools)).collect();
        let (mut tainting, mut clearing) =
            (vec![Vec::new(); policy.labels.len()], vec![Vec::new(); policy.labels.len()]);
        let mut vouching = vec![Vec::new(); policy.origins.len()];
        for (id, node) in policy.nodes() {
            for clause in &node.clauses {
                match clause.kind {
                    ClauseKind::Taints { label, .. } => tainting[label].push(id),
                    ClauseKind::Clears { label, .. } => clearing[label].push(id),
                    ClauseKind::Vouches { origin, .. } => vouching[origin].push(id),
                    _ => {}
                }
            }
        }
        let (borrowed, borrowed_edges) = Default::default();
        Self {
            policy,
            reading: 0,
            borrowed,
            borrowed_edges,
            routes,
            tools,
            flows,
            net: Net::of(policy),
            flows_of,
            tainting,
            clearing,
            vouching,
        }
    }

    fn reads_as(&self, other: &Self) -> bool {
        let agree = |(ours, theirs): (&Option<(_, &Signature)>, &Option<(_, &Signature)>)| {
            ours.zip(*theirs)
                .is_none_or(|((_, ours), (_, theirs))| ours.args == theirs.args && ours.result == theirs.result)
        };
        self.policy.context == other.policy.context && self.routes.iter().zip(&other.routes).all(agree)
    }

    /// The node that takes the tool, and the signature that it holds it to.
    pub(crate) fn route(&self, tool: Tool) -> Option<(NodeId, &'p Signature)> {
        *self.routes.get(tool.0 as usize)?
    }

    pub(crate) fn tools(&self, node: NodeId) -> &[Tool] {
        &self.tools[node.index()]
    }

    pub(super) fn tool_set(&self, nodes: impl IntoIterator<Item = NodeId>) -> ToolSet {
        nodes.into_iter().flat_map(|node| self.tools(node)).copied().collect()
    }

    /// The workflow and the tool's node, if it governs that.
    pub(crate) fn step(&self, tool: Tool) -> Option<(&Net<'p>, NodeId)> {
        self.net.as_ref().zip(self.route(tool).map(|(node, _)| node)).filter(|(net, node)| net.governs(*node))
    }

    pub(super) fn graph_of<'f>(&self, flow: &'f Flow) -> FlowGraph<'f> {
        FlowGraph::new(flow, &self.tools)
    }

    pub(crate) fn flows_of(&self, node: NodeId) -> &[usize] {
        &self.flows_of[node.index()]
    }
}
