//! Flow automata. A node's function tries the edges that lead to it; the host only remembers where each flow is.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::abi::{self, Import};
use aura_contract::event::rule;
use aura_contract::manifest::RuleKind;
use aura_contract::selector::NodeId;
use aura_ir::Policy;
use aura_ir::policy::{Edge, Flow};
use wasm_encoder::BlockType;

use super::Emitter;
use super::expr::Form;
use super::helpers::Held;
use crate::code::Label;

/// For each node, the flows that govern it, and the positions of their edges that lead to it.
pub struct Arrivals(Vec<BTreeMap<usize, Vec<usize>>>);

impl Arrivals {
    pub fn of(policy: &Policy) -> Self {
        let mut by_node = vec![BTreeMap::<usize, Vec<usize>>::new(); policy.nodes.len()];
        for (flow, Flow { edges, .. }) in policy.flows.iter().enumerate() {
            for (position, edge) in edges.iter().enumerate() {
                by_node[edge.to.index()].entry(flow).or_default().push(position);
                if let Some(from) = edge.from {
                    by_node[from.index()].entry(flow).or_default();
                }
            }
        }
        Self(by_node)
    }
}

impl Emitter<'_, '_> {
    pub fn flows(&mut self, node: NodeId) {
        let arrivals = std::mem::take(&mut self.shared.arrivals.0[node.index()]);
        self.for_all(arrivals, |this, (flow, edges)| {
            let (in_use, held) = (this.code.in_use, this.held.len());
            this.flow(node, flow, &edges);
            this.held.truncate(held);
            this.code.in_use = in_use;
        });
    }

    fn flow(&mut self, node: NodeId, flow: usize, edges: &[usize]) {
        let written = &self.shared.policy.flows[flow];
        let rule = self.rule(RuleKind::Flow, rule::FLOW, None, written.span, written.span);
        self.call_at(Import::FlowPosition, flow);
        self.held.push((Held::FlowPosition, self.code.store_narrow()));
        self.call_at(Import::FlowStatus, flow);
        self.held.push((Held::FlowStatus, self.code.store_narrow()));

        let moved = self.code.open_block(BlockType::Empty);
        let edgeless = self.code.open_block(BlockType::Empty);
        let try_edges = |this: &mut Self| {
            this.until(moved, edges, |this, &edge, moved| this.try_edge(flow, edge, &written.edges[edge], moved));
            if node == NodeId::END {
                this.may_give_up(written);
                this.code.branch_if(edgeless);
            }
            this.call_at(Import::Deny, rule);
        };
        self.catch(BlockType::Empty, try_edges, |this| {
            this.position(rule);
            this.call_at(Import::Fail, abi::NONE);
        });
        self.code.close();
        self.take(flow, abi::NONE);
        self.code.close();
    }

    /// Takes the edge and leaves the block `moved`, if the edge can be taken.
    fn try_edge(&mut self, flow: usize, position: usize, edge: &Edge, moved: Label) {
        let closed = self.code.open_block(BlockType::Empty);
        self.is_at(edge.from);
        self.code.branch_unless(closed);
        if edge.from != Some(edge.to) {
            let opens_on = if edge.on_failure { abi::FLOW_FAILED } else { abi::FLOW_SUCCEEDED };
            self.get(Held::FlowStatus);
            self.code.op().i32_const(opens_on).i32_ne();
            self.code.branch_if(closed);
        }
        if let Some(bound) = edge.at_most {
            self.position(flow);
            self.call_at(Import::FlowUses, position);
            self.code.op().i32_const(bound.cast_signed()).i32_ge_u();
            self.code.branch_if(closed);
        }
        if let Some((guard, _)) = &edge.guard {
            self.value(guard, Form::Bool);
            self.code.branch_unless(closed);
        }
        self.take(flow, position);
        self.code.branch(moved);
        self.code.close();
    }

    /// Leaves whether `end` passes without an edge: at `start`, or at a node that failed and has no way on.
    fn may_give_up(&mut self, flow: &Flow) {
        self.get(Held::FlowStatus);
        self.code.op().i32_const(abi::FLOW_FAILED).i32_eq();
        let recovering: BTreeSet<_> = flow.edges.iter().filter(|edge| edge.on_failure).map(|edge| edge.from).collect();
        for node in recovering {
            self.is_at(node);
            self.code.op().i32_eqz().i32_and();
        }
        self.is_at(None);
        self.code.op().i32_or();
    }

    fn is_at(&mut self, node: Option<NodeId>) {
        self.get(Held::FlowPosition);
        self.code.op().i32_const(node.map_or(abi::NONE, |node| node.0.cast_signed())).i32_eq();
    }

    fn take(&mut self, flow: usize, edge: impl TryInto<i32>) {
        self.position(flow);
        self.call_at(Import::FlowTake, edge);
    }
}
