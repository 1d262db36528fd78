//! A workflow as a net of steps and choices, and what its edges say by themselves, with guards and bounds ignored.

mod concurrency;

use std::collections::VecDeque;
use std::sync::OnceLock;

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_contract::workflow::Machine;
use aura_ir::Policy;
use aura_ir::policy::{self, Flow};
use aura_ir::workflow::{Edge, Workflow};

pub(crate) use self::concurrency::Concurrency;
use crate::hashing::{HashMap, HashSet};

/// The most steps of a path that are kept. Without a limit, the findings on a long chain would cost its square.
const LONGEST_PATH: usize = 64;

pub(crate) struct Net<'p> {
    pub(crate) policy: &'p Policy,
    pub(crate) workflow: &'p Workflow,
    pub(crate) machine: Machine,
    /// The edges as written, with one for each source of a join.
    pub(crate) flow: Flow,
    pub(crate) choices: Vec<Choice>,
    /// By edge, one choice for each source.
    pub(crate) needs: Vec<Vec<usize>>,
    /// The choices that leave each node, or `start`.
    leaving: HashMap<Option<NodeId>, Vec<usize>>,
    /// The nodes that a run can reach, each with the last edge of a shortest way there.
    arrivals: HashMap<NodeId, usize>,
    concurrency: OnceLock<Option<Concurrency>>,
}

/// Edges that share the offers of one source.
pub(crate) struct Choice {
    /// `None` is `start`.
    pub(crate) source: Option<NodeId>,
    pub(crate) on_failure: bool,
    pub(crate) edges: Vec<usize>,
}

impl<'p> Net<'p> {
    pub(crate) fn of(policy: &'p Policy) -> Option<Self> {
        let workflow = policy.workflow.as_ref()?;
        let (mut choices, mut positions) = (Vec::<Choice>::new(), HashMap::default());
        let (mut leaving, mut needs, mut written) = (HashMap::<_, Vec<_>>::default(), Vec::new(), Vec::new());
        for (index, edge) in workflow.edges.iter().enumerate() {
            let &Edge { to, on_failure, at_most, span, .. } = edge;
            let need = sources(edge).map(|source| {
                written.push(policy::Edge { from: source, to, on_failure, at_most, guard: None, span });
                let position = *positions.entry((source, on_failure, edge.branch)).or_insert_with(|| {
                    leaving.entry(source).or_default().push(choices.len());
                    choices.push(Choice { source, on_failure, edges: Vec::new() });
                    choices.len() - 1
                });
                choices[position].edges.push(index);
                position
            });
            needs.push(need.collect());
        }
        let mut net = Self {
            policy,
            workflow,
            machine: workflow.machine(|_| String::new()),
            flow: Flow { name: None, span: workflow.span, edges: written },
            choices,
            needs,
            leaving,
            arrivals: HashMap::default(),
            concurrency: OnceLock::new(),
        };
        net.arrivals = net.reached(&|_| true);
        Some(net)
    }

    pub(crate) fn edge(&self, position: usize) -> &'p Edge {
        &self.workflow.edges[position]
    }

    pub(crate) fn name(&self, node: Option<NodeId>) -> Text {
        node.map_or("start".into(), |node| self.policy.node(node).name.clone())
    }

    pub(crate) fn governs(&self, node: NodeId) -> bool {
        self.machine.governs(node)
    }

    pub(crate) fn names_end(&self) -> bool {
        self.governs(NodeId::END)
    }

    /// The positions of the edges into a node, in the order in which a call tries them.
    pub(crate) fn incoming(&self, node: NodeId) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.machine.incoming(node).iter().map(|edge| *edge as usize)
    }

    /// The positions of the choices that leave a node, or `start`.
    pub(crate) fn leaving(&self, source: Option<NodeId>) -> &[usize] {
        self.leaving.get(&source).map_or(&[], Vec::as_slice)
    }

    /// The positions of the edges that leave a node, or `start`.
    pub(crate) fn outgoing(&self, source: Option<NodeId>) -> impl Iterator<Item = usize> {
        self.leaving(source).iter().flat_map(|choice| &self.choices[*choice].edges).copied()
    }

    pub(crate) fn recovers(&self, node: NodeId) -> bool {
        self.leaving(Some(node)).iter().any(|choice| self.choices[*choice].on_failure)
    }

    pub(crate) fn retries(&self, node: NodeId) -> u32 {
        self.workflow.step(node).and_then(|step| step.retries).map_or(0, |(times, _)| times)
    }

    /// An edge by which one offer can start several calls of the node.
    pub(crate) fn fan_out(&self, node: NodeId) -> Option<&'p Edge> {
        self.incoming(node).map(|edge| self.edge(edge)).find(|edge| edge.fans_out && edge.at_most != Some(1))
    }

    /// The last edge of a shortest way from `start` to the node.
    pub(crate) fn arrival(&self, node: NodeId) -> Option<&'p Edge> {
        self.arrivals.get(&node).map(|edge| self.edge(*edge))
    }

    /// The nodes that `start` leads to by the usable choices, each with the first edge that did. A join needs all its
    /// sources.
    pub(crate) fn reached(&self, usable: &dyn Fn(&Choice) -> bool) -> HashMap<NodeId, usize> {
        let mut missing: Vec<_> = self.needs.iter().map(Vec::len).collect();
        let (mut arrivals, mut waiting) = (HashMap::default(), VecDeque::from([None]));
        while let Some(source) = waiting.pop_front() {
            let choices = self.leaving(source).iter().map(|choice| &self.choices[*choice]);
            for &edge in choices.filter(|choice| usable(choice)).flat_map(|choice| &choice.edges) {
                missing[edge] -= 1;
                let to = self.edge(edge).to;
                if missing[edge] == 0 && !arrivals.contains_key(&to) {
                    arrivals.insert(to, edge);
                    waiting.push_back(Some(to));
                }
            }
        }
        arrivals
    }

    /// These nodes, and all that their edges lead to.
    pub(crate) fn onward(&self, nodes: impl Iterator<Item = NodeId>) -> HashSet<NodeId> {
        let (mut found, mut waiting) = (HashSet::default(), Vec::from_iter(nodes));
        while let Some(node) = waiting.pop() {
            if found.insert(node) {
                waiting.extend(self.outgoing(Some(node)).map(|edge| self.edge(edge).to));
            }
        }
        found
    }

    /// The names along a shortest way from `start` to the node; or the node alone, if there is none.
    pub(crate) fn path_to(&self, node: Option<NodeId>) -> Vec<Text> {
        self.path_back(node, |node| sources(self.arrival(node)?).next())
    }

    /// The names along the way that `before` traces back from a node, first step first.
    pub(crate) fn path_back(
        &self,
        last: Option<NodeId>,
        mut before: impl FnMut(NodeId) -> Option<Option<NodeId>>,
    ) -> Vec<Text> {
        let steps = std::iter::successors(Some(last), |node| before((*node)?));
        let mut path: Vec<_> = steps.take(LONGEST_PATH + 1).map(|node| self.name(node)).collect();
        path.get_mut(LONGEST_PATH).into_iter().for_each(|first| *first = "…".into());
        path.reverse();
        path
    }

    /// What can be under way together, unless there is too much of that to list. It leaves out that a failed call of a
    /// fan-out may be retried after the run has moved on.
    pub(crate) fn concurrency(&self) -> Option<&Concurrency> {
        self.concurrency.get_or_init(|| Concurrency::of(self)).as_ref()
    }

    /// As [`Self::concurrency`], if that leaves out nothing, so that a proof can rest on it.
    pub(crate) fn all_concurrency(&self) -> Option<&Concurrency> {
        self.concurrency().filter(|concurrency| !concurrency.has_stragglers)
    }
}

/// Where an edge leads from. `None` is `start`.
pub(crate) fn sources(edge: &Edge) -> impl Iterator<Item = Option<NodeId>> + Clone {
    edge.from.iter().copied().map(Some).chain(edge.from.is_empty().then_some(None))
}
