//! A step's function tries the workflow's edges that lead to it. The host keeps count of the offers.

use aura_contract::abi::{self, Import};
use aura_contract::event::rule;
use aura_contract::manifest::RuleKind;
use aura_contract::selector::NodeId;
use wasm_encoder::BlockType;

use super::Emitter;
use super::expr::Form;
use crate::code::Label;

impl Emitter<'_, '_> {
    pub fn workflow(&mut self, node: NodeId) {
        let machine = self.shared.workflow.as_ref().filter(|machine| machine.governs(node));
        let Some((machine, workflow)) = machine.zip(self.shared.policy.workflow.as_ref()) else { return };
        let (incoming, in_use) = (machine.incoming(node).to_vec(), self.code.in_use);
        let rule = self.rule(RuleKind::Workflow, rule::FLOW, None, workflow.span, workflow.span);
        let taken = self.code.open_block(BlockType::Empty);
        let try_edges = |this: &mut Self| {
            // A retry uses up no offer, while an `end` is excused only once its guards have had their say.
            if workflow.step(node).is_some_and(|step| step.retries.is_some()) {
                this.try_excuse(taken);
            }
            this.until(taken, incoming, |this, edge, taken| {
                let closed = this.code.open_block(BlockType::Empty);
                this.call_at(Import::StepIsOpen, edge);
                this.code.branch_unless(closed);
                if let Some(guard) = &workflow.edges[edge as usize].guard {
                    this.value(&guard.enforced, Form::Bool);
                    this.code.branch_unless(closed);
                }
                this.call_at(Import::StepTake, edge);
                this.code.branch(taken);
                this.code.close();
            });
            if node == NodeId::END {
                this.try_excuse(taken);
            }
            this.call_at(Import::Deny, rule);
        };
        self.catch(BlockType::Empty, try_edges, |this| {
            this.position(rule);
            this.call_at(Import::Fail, abi::NONE);
        });
        self.code.close();
        (self.code.in_use, self.rule) = (in_use, None);
    }

    fn try_excuse(&mut self, taken: Label) {
        self.call(Import::StepIsExcused);
        self.code.open_if(BlockType::Empty);
        self.call_at(Import::StepTake, abi::NONE);
        self.code.branch(taken);
        self.code.close();
    }
}
