//! A node's three functions: for a call, for a result and for a tool error.

use aura_contract::Shape;
use aura_contract::abi::{self, Import};
use aura_contract::event::rule;
use aura_contract::manifest::{self, RuleKind};
use aura_contract::selector::{NodeId, Which};
use aura_ir::Expr;
use aura_ir::policy::{Clause, ClauseKind, Node, Rule};
use wasm_encoder::BlockType;

use super::expr::Form;
use super::{Emitter, Rules, Shared};
use crate::module::Phases;

/// The node's functions, and the rules that they name.
pub fn node(shared: &mut Shared, id: NodeId) -> (Phases, Vec<manifest::Rule>) {
    let node = shared.policy.node(id);
    let mut rules = Rules::new();
    let mut phase = |body: &dyn Fn(&mut Emitter)| {
        Emitter::function(shared, &mut rules, |this| {
            if let Shape::Record(parameters) = &node.signature.args {
                this.slots = Some(parameters);
            }
            body(this);
        })
    };
    let phases = Phases {
        call: phase(&|this| this.decide_call(id, node)),
        result: phase(&|this| {
            this.for_all(&node.clauses, Emitter::on_result);
            this.rewrites(node, Expr::clone);
        }),
        error: phase(&|this| {
            this.for_all(&node.clauses, Emitter::on_tool_error);
            this.rewrites(node, Expr::on_tool_error);
        }),
    };
    (phases, rules.into_values().collect())
}

impl Emitter<'_, '_> {
    fn decide_call(&mut self, id: NodeId, node: &Node) {
        // Effects come first, since they decide which other clauses apply.
        self.for_all(&node.clauses, |this, clause| {
            if let ClauseKind::Is { effect, condition } = &clause.kind {
                this.applying(clause, |this| this.effect(clause, *effect, condition));
            }
        });
        self.flows(id);
        self.workflow(id);
        let mut once_clauses = 0..;
        self.for_all(&node.clauses, |this, clause| match &clause.kind {
            ClauseKind::Once { value, .. } => {
                let once = once_clauses.next().unwrap_or(i32::MAX);
                this.applying(clause, |this| this.once(clause, once, value));
            }
            ClauseKind::Require(rule) => this.obligation(clause, RuleKind::Require, rule),
            ClauseKind::Ask(rule) => this.obligation(clause, RuleKind::Ask, rule),
            _ => {}
        });
    }

    fn on_result(&mut self, clause: &Clause) {
        match &clause.kind {
            ClauseKind::Ensure(rule) => self.obligation(clause, RuleKind::Ensure, rule),
            ClauseKind::Taints { label, condition } => self.precaution(clause, condition, Import::Taint, *label),
            ClauseKind::Clears { label, condition } => {
                self.grant(clause, condition, |this| this.call_at(Import::Clear, *label));
            }
            ClauseKind::Vouches { value, origin, condition } => self.grant(clause, condition, |this| {
                this.position(*origin);
                this.value(value, Form::Handle);
                this.call_at(Import::Vouch, value.reads_result());
            }),
            _ => {}
        }
    }

    fn on_tool_error(&mut self, clause: &Clause) {
        if let ClauseKind::Taints { label, condition } = &clause.kind {
            self.precaution(clause, &condition.on_tool_error(), Import::Taint, *label);
        }
    }

    /// Runs `body` for the calls that the clause applies to.
    fn applying(&mut self, clause: &Clause, body: impl FnOnce(&mut Self)) {
        let in_use = self.code.in_use;
        self.code.set(self.blame, abi::NONE);
        if clause.applies == Which::All {
            body(self);
        } else {
            let guard = self.shared.tables.guards.position(&clause.applies);
            self.call_at(Import::Applies, guard);
            self.only_if(body);
        }
        self.code.in_use = in_use;
        self.rule = None;
    }

    fn effect(&mut self, clause: &Clause, effect: usize, condition: &Expr) {
        let rule = self.rule(RuleKind::Effect, rule::EFFECT, None, clause.span, clause.condition_span);
        self.true_unless_false(condition, |this| {
            this.position(rule);
            this.call_at(Import::Fail, abi::NONE);
        });
        self.only_if(|this| this.call_at(Import::Effect, effect));
    }

    fn once(&mut self, clause: &Clause, once: i32, value: &Expr) {
        let rule = self.rule(RuleKind::Once, rule::ONCE, None, clause.span, clause.condition_span);
        self.reporting_failure(rule, |this| {
            this.position(once);
            this.value(value, Form::Handle);
            this.call(Import::Spend);
            this.check_handle();
            this.code.op().i32_eqz();
            this.only_if(|this| this.call_at(Import::Deny, rule));
        });
    }

    fn obligation(&mut self, clause: &Clause, kind: RuleKind, written: &Rule) {
        let rule = self.rule(kind, &written.name, written.message.as_ref(), clause.span, clause.condition_span);
        self.applying(clause, |this| {
            this.reporting_failure(rule, |this| {
                this.value(&written.condition, Form::Bool);
                if kind == RuleKind::Ask {
                    this.only_if(|this| this.call_at(Import::Ask, rule));
                } else {
                    this.code.op().i32_eqz();
                    this.only_if(|this| this.call_at(Import::Deny, rule));
                }
            });
        });
    }

    fn rewrites(&mut self, node: &Node, adapt: fn(&Expr) -> Expr) {
        let conditions = node.clauses.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Rewrite { condition, .. } => Some((clause, condition)),
            _ => None,
        });
        self.for_all(conditions.enumerate(), |this, (position, (clause, condition))| {
            this.precaution(clause, &adapt(condition), Import::Rewrite, position);
        });
    }

    /// A `taints`, `drops` or `masks`, which is reported unless its condition is false.
    fn precaution(&mut self, clause: &Clause, condition: &Expr, report: Import, position: usize) {
        self.applying(clause, |this| {
            this.true_unless_false(condition, |_| {});
            this.only_if(|this| this.call_at(report, position));
        });
    }

    /// A `vouches` or `clears`, which does nothing if any part of it fails.
    fn grant(&mut self, clause: &Clause, condition: &Expr, body: impl FnOnce(&mut Self)) {
        let conditional = |this: &mut Self| {
            this.value(condition, Form::Bool);
            this.only_if(body);
        };
        self.applying(clause, |this| this.catch(BlockType::Empty, conditional, |_| {}));
    }

    /// Leaves the condition's value, or true after `on_failure`.
    fn true_unless_false(&mut self, condition: &Expr, on_failure: impl FnOnce(&mut Self)) {
        let otherwise = |this: &mut Self| {
            on_failure(this);
            this.code.op().i32_const(1);
        };
        self.catch(Form::Bool.block(), |this| this.value(condition, Form::Bool), otherwise);
    }

    fn reporting_failure(&mut self, rule: usize, body: impl FnOnce(&mut Self)) {
        self.catch(BlockType::Empty, body, |this| {
            this.position(rule);
            this.call_with(Import::Fail, this.blame);
        });
    }

    /// Takes a condition from the stack, and runs `body` if it holds.
    fn only_if(&mut self, body: impl FnOnce(&mut Self)) {
        self.code.open_if(BlockType::Empty);
        body(self);
        self.code.close();
    }
}
