//! Which nodes are steps, and what their `reads`, `writes`, `retries` and `attests` say.

use aura_contract::manifest::NodeKind;
use aura_contract::selector::{NodeId, Which};
use aura_contract::{Decimal, Text, Value};
use aura_grammar::ast::{self, ClauseKind, DeclarationKind, StepClause};
use aura_ir::workflow::{Access, Attestation, Step};
use aura_ir::{Span, Type};

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Place, Scope};
use crate::report::{duplicate, error, locate};
use crate::types::{can_cast, describe, field_of, required};

/// The clauses of a node that only a step can have.
pub(crate) fn step_clauses(node: &ast::Node) -> impl Iterator<Item = (&StepClause, ast::Span)> {
    among(&node.clauses)
}

fn among(clauses: &[ast::Clause]) -> impl Iterator<Item = (&StepClause, ast::Span)> {
    clauses
        .iter()
        .filter_map(|clause| if let ClauseKind::Step(step) = &clause.kind { Some((step, clause.span)) } else { None })
}

impl<'a> Checker<'a> {
    /// In order of id, `end` first.
    pub(super) fn steps(&mut self, file: u32, workflow: &ast::Workflow) -> Vec<Step> {
        self.file = file;
        let except = workflow.except.as_ref().and_then(|selector| self.selector(selector)).unwrap_or_default();
        for (file, declaration) in self.declarations() {
            if let DeclarationKind::Each { clauses, .. } = &declaration.kind {
                self.refuse(file, clauses, "`each` cannot have this clause", "write it in the node itself");
            }
        }
        let mut steps = Vec::new();
        for id in (0..self.nodes.all.len() as u32).map(NodeId) {
            let declared = self.nodes.get(id);
            let (file, syntax) = (declared.node.span.file, declared.syntax.filter(|_| id != NodeId::END));
            let clauses = syntax.map_or(&[][..], |syntax| &syntax.clauses);
            if declared.node.kind == NodeKind::Other || id != NodeId::END && except.member(id) == Some(&Which::All) {
                self.refuse(
                    file,
                    clauses,
                    "only a step of the workflow can have this clause",
                    "`node *` and the nodes after `except` are no steps",
                );
                continue;
            }
            (self.file, self.scope) = (file, Scope::default());
            let mut step =
                Step { node: id, reads: Vec::new(), writes: Vec::new(), retries: None, attestations: Vec::new() };
            among(clauses).for_each(|(clause, span)| self.add_to_step(&mut step, clause, self.at(span)));
            steps.push(step);
        }
        steps
    }

    pub(super) fn refuse_steps_without_workflow(&mut self) {
        let help = "declare a `workflow`";
        if let Some(span) = self.state.span {
            let fault = error(Code::InvalidWorkflow, "only a workflow has a state", span, "there is none");
            self.fail_unknown(fault.with_help(help));
        }
        for (file, declaration) in self.declarations() {
            if let DeclarationKind::Node(ast::Node { clauses, .. }) | DeclarationKind::Each { clauses, .. } =
                &declaration.kind
            {
                self.refuse(file, clauses, "only a step of a workflow can have this clause", help);
            }
        }
    }

    fn refuse(&mut self, file: u32, clauses: &[ast::Clause], message: &str, help: &str) {
        for (_, span) in among(clauses) {
            self.fail_unknown(error(Code::InvalidWorkflow, message, locate(file, span), "for a step").with_help(help));
        }
    }

    fn add_to_step(&mut self, step: &mut Step, clause: &'a StepClause, span: Span) {
        let node = self.nodes.get(step.node);
        match clause {
            StepClause::Reads { is_inferred, keys } => {
                step.reads.extend(keys.iter().map(|key| self.access(key, *is_inferred, &node.args, false)));
                self.grow(keys.len(), span);
            }
            StepClause::Writes { is_inferred, keys } => {
                step.writes.extend(keys.iter().map(|key| self.access(key, *is_inferred, &node.result, true)));
                self.grow(keys.len(), span);
            }
            StepClause::Retries(times) => {
                let retries = self.bound(times).map(|times| (times, span));
                if let Some((_, first)) = std::mem::replace(&mut step.retries, retries) {
                    self.fail(duplicate("clause", "retries", span, first));
                }
            }
            StepClause::Attests(attestation) => step.attestations.push((self.attestation(attestation), span)),
        }
    }

    /// `record` is the type of the step's arguments or, if it writes, of its result.
    fn access(&self, name: &ast::Name, is_inferred: bool, record: &Type, writes: bool) -> Access {
        let key = self.state.keys.get_full(name.text.as_str()).map(|(position, _, (key, _))| (position, &key.ty));
        let own = if let Type::Record(fields) = required(record) { field_of(fields, &name.text) } else { None };
        let mismatch = own.zip(key).filter(|(own, (_, key))| {
            let (have, want) = if writes { (own, key) } else { (key, own) };
            !can_cast(required(have), required(want))
        });
        Access {
            name: Text::new(&name.text),
            key: key.map(|(position, _)| position),
            is_inferred,
            mismatch: mismatch.map(|(own, (_, key))| (describe(own), describe(key))),
            span: self.at(name.span),
        }
    }

    fn attestation(&mut self, written: &'a ast::Attestation) -> Attestation {
        let text = |name: &ast::Name| Text::new(&name.text);
        match written {
            ast::Attestation::Pure => Attestation::Pure,
            ast::Attestation::Idempotent(key) => Attestation::Idempotent(key.as_ref().map(text)),
            ast::Attestation::CompensatedBy(node) => Attestation::CompensatedBy(text(node)),
            ast::Attestation::Decreasing(key) => Attestation::Decreasing(text(key)),
            ast::Attestation::Remote => Attestation::Remote,
            ast::Attestation::Deterministic { seed, temperature } => Attestation::Deterministic {
                seed: seed.as_ref().and_then(|seed| self.setting(seed, &Type::Int)),
                temperature: temperature.as_ref().and_then(|temperature| self.setting(temperature, &Type::Number)),
            },
        }
    }

    fn setting(&mut self, value: &'a ast::Expr, ty: &Type) -> Option<Decimal> {
        let term = self.whole(Place::Constant, self.at(value.span), |this| this.expr_of(value, ty));
        if let Value::Number(number) = self.constant(&term, "a model's setting")? { Some(number) } else { None }
    }
}
