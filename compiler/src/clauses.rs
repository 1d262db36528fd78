//! Lowers the blocks of `node` and `each` into the clauses of each node.

use std::collections::HashMap;
use std::sync::Arc;

use aura_contract::manifest::USER;
use aura_contract::rewrite::Rewrite;
use aura_contract::selector::{NodeId, Which};
use aura_grammar::ast::{self, ClauseKind as Form, DeclarationKind};
use aura_ir::expr::NamedLet;
use aura_ir::policy::{Clause, ClauseKind, Rule, Waiver};
use aura_ir::{Check, Expr, ExprKind, Span};
use indexmap::IndexMap;

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Let, Part, Place, Scope};
use crate::limits::BYTES_PER_PART;
use crate::names::Kind;
use crate::order::{Definition, Use, by_dependency, free_names};
use crate::report::{duplicate, error, quote};
use crate::selector::named_effect;

/// One `let`, as it is written.
#[derive(Clone, Copy)]
struct WrittenLet<'a> {
    name: &'a ast::Name,
    value: &'a ast::Expr,
    message: Option<&'a ast::Str>,
    span: Span,
}

impl<'a> Checker<'a> {
    pub fn lower_clauses(&mut self) {
        for (file, syntax, ids) in std::mem::take(&mut self.nodes.blocks) {
            self.file = file;
            let members: Vec<_> = ids.into_iter().map(|id| (id, Which::All)).collect();
            self.block(&syntax.clauses, &members, syntax.targets.len() > 1 || members.len() > 1);
        }
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Each { selector, clauses } = &declaration.kind else { continue };
            self.file = file;
            if let Some(effect) = named_effect(selector) {
                for clause in clauses.iter().filter(|clause| matches!(clause.kind, Form::Is { .. })) {
                    self.fail(
                        error(
                            Code::MisplacedClause,
                            "`is` cannot stand in an `each` that selects by effect",
                            self.at(clause.span),
                            "this gives an effect",
                        )
                        .with_label(self.at(effect.span), "this depends on effects")
                        .with_help("move it into the nodes, or select them by name"),
                    );
                }
            }
            let selector = self.selector(selector).unwrap_or_default();
            self.block(clauses, &selector.members, true);
        }
    }

    /// Runs `check` for each of these nodes in turn, or once for an unknown node if an error has left none.
    pub fn for_each_node(
        &mut self,
        members: &[(NodeId, Which)],
        several: bool,
        mut check: impl FnMut(&mut Self, Option<(NodeId, &Which)>),
    ) {
        let members = if self.is_oversized() { &[] } else { members };
        let known = members.iter().map(|(id, which)| Some((*id, which)));
        for member in known.chain(members.is_empty().then_some(None)) {
            self.scope = Scope::default();
            self.scope.node = member.map(|(id, _)| id);
            self.one_of_several = self.scope.node.filter(|_| several);
            check(self, member);
        }
        (self.scope, self.one_of_several) = (Scope::default(), None);
    }

    fn block(&mut self, clauses: &'a [ast::Clause], members: &[(NodeId, Which)], several: bool) {
        let Some((first, last)) = clauses.first().zip(clauses.last()) else { return };
        let span = self.at(first.span);
        // Each node's rules keep their own text.
        let size = clauses.len() + first.span.to(last.span).range().len() / BYTES_PER_PART;
        self.check_rule_names(clauses);
        let lets = self.ordered_lets(clauses);
        let garbled = clauses.iter().any(|clause| clause.kind == Form::Error);
        self.for_each_node(members, several, |this, member| {
            if !this.grow(size, span) {
                return;
            }
            this.scope.garbled = garbled;
            this.define_lets(&lets);
            for clause in clauses {
                this.add_clause(clause, member);
            }
        });
    }

    fn check_rule_names(&mut self, clauses: &[ast::Clause]) {
        let mut places = HashMap::new();
        for clause in clauses {
            let (Form::Require(rule) | Form::Ask(rule) | Form::Ensure(rule)) = &clause.kind else { continue };
            let span = self.at(rule.name.span);
            // A decision is about a call or about a result, so an `ensure` is never confused with the others.
            if let Some(first) = places.insert((&rule.name.text, matches!(clause.kind, Form::Ensure(_))), span) {
                let fault = duplicate("rule", &rule.name.text, span, first);
                self.fail(fault.with_help("a denial names its rule, so give each a name of its own"));
            }
        }
    }

    /// A block's `let`s, each after those that it uses.
    fn ordered_lets(&mut self, clauses: &'a [ast::Clause]) -> Vec<WrittenLet<'a>> {
        let mut lets = IndexMap::<&str, WrittenLet>::new();
        for clause in clauses {
            let Form::Let { name, value, message } = &clause.kind else { continue };
            let written = WrittenLet { name, value, message: message.as_ref(), span: self.at(clause.span) };
            match lets.get(name.text.as_str()) {
                Some(first) => self.fail(duplicate("value", &name.text, self.at(name.span), self.at(first.name.span))),
                None => _ = lets.insert(&name.text, written),
            }
        }
        let definitions = lets.iter().map(|(&name, written)| {
            let mut uses = Vec::new();
            free_names(written.value, &mut Vec::new(), &mut |used| {
                if let Use::Value(used) = used {
                    uses.extend(lets.get_index_of(used.text.as_str()).map(|position| (position, self.at(used.span))));
                }
            });
            Definition { name, span: self.at(written.name.span), uses }
        });
        let definitions: Vec<_> = definitions.collect();
        by_dependency(&definitions, &mut self.report).into_iter().map(|position| lets[position]).collect()
    }

    fn define_lets(&mut self, lets: &[WrittenLet<'a>]) {
        for written in lets {
            let term = self.placeholder(written.span);
            self.scope.lets.insert(&written.name.text, Let { term, reads_result: None });
        }
        for &WrittenLet { name, value, message, span } in lets {
            let term = self.whole(Place::Let, self.at(value.span), |this| {
                let term = this.expr(value);
                let Some(message) = message else { return term };
                let named = NamedLet { name: name.text.as_str().into(), message: message.value.clone(), span };
                this.make(ExprKind::Named(Arc::new(named), term.expr), term.ty, term.span)
            });
            self.scope.lets.insert(&name.text, Let { term, reads_result: self.scope.reads_result });
        }
    }

    fn add_clause(&mut self, clause: &'a ast::Clause, member: Option<(NodeId, &Which)>) {
        let span = self.at(clause.span);
        let for_end = matches!(
            clause.kind,
            Form::Let { .. } | Form::Require(_) | Form::Ask(_) | Form::Waive { .. } | Form::Error
        );
        if self.scope.node == Some(NodeId::END) && !for_end {
            return self.fail(
                error(
                    Code::MisplacedClause,
                    "`end` cannot have this clause",
                    span,
                    "the end of a turn has no result or effect",
                )
                .with_help("`end` takes `let`, `require`, `ask` and `waive`"),
            );
        }
        if let Form::Waive { check, reason } = &clause.kind {
            if let (Some(check), Some((id, _))) = (self.check_named(check), member) {
                self.nodes.all[id.index()].node.waivers.push(Waiver { check, reason: reason.value.clone(), span });
            }
            return;
        }
        let lowered = match &clause.kind {
            Form::Drops { paths, condition } => self.drops(paths, condition.as_ref(), clause),
            _ => self.clause(clause).into_iter().collect(),
        };
        let Some((id, which)) = member else { return };
        for (kind, condition_span) in lowered {
            let condition_span = self.at(condition_span);
            self.nodes.all[id.index()].node.clauses.push(Clause { kind, applies: which.clone(), span, condition_span });
        }
    }

    /// What a clause evaluates, and where its first expression is.
    fn clause(&mut self, clause: &'a ast::Clause) -> Option<(ClauseKind, ast::Span)> {
        let whole_or =
            |condition: &Option<ast::Expr>| condition.as_ref().map_or(clause.span, |condition| condition.span);
        Some(match &clause.kind {
            Form::Require(rule) => {
                (ClauseKind::Require(self.rule(Place::Call(Part::Obligation), rule)), rule.condition.span)
            }
            Form::Ask(rule) => (ClauseKind::Ask(self.rule(Place::Call(Part::Question), rule)), rule.condition.span),
            Form::Ensure(rule) => {
                (ClauseKind::Ensure(self.rule(Place::Result(Part::Obligation), rule)), rule.condition.span)
            }
            Form::Once { key, across_sessions, retryable } => {
                let value = self.lowered(Place::Call(Part::Other), key.span, |this| {
                    let key = this.expr(key);
                    this.comparable(key)
                });
                (
                    ClauseKind::Once {
                        value,
                        across_sessions: across_sessions.is_some(),
                        retryable: retryable.is_some(),
                    },
                    key.span,
                )
            }
            Form::Is { effect, condition: written } => {
                let condition = self.lowered_condition(Place::Call(Part::Other), written);
                (ClauseKind::Is { effect: self.position_of(Kind::Effect, effect)?, condition }, written.span)
            }
            Form::Taints { label, condition: written } => {
                let condition = self.result_condition(Part::Precaution, written.as_ref(), clause);
                (ClauseKind::Taints { label: self.position_of(Kind::Label, label)?, condition }, whole_or(written))
            }
            Form::Clears { label, condition: written } => {
                let condition = self.result_condition(Part::Grant, written.as_ref(), clause);
                (ClauseKind::Clears { label: self.position_of(Kind::Label, label)?, condition }, whole_or(written))
            }
            Form::Vouches { value: written, origin, condition } => {
                let value = self.lowered(Place::Result(Part::Other), written.span, |this| {
                    let value = this.expr(written);
                    this.traceable(value)
                });
                let condition = self.result_condition(Part::Grant, condition.as_ref(), clause);
                (ClauseKind::Vouches { value, origin: self.vouched_origin(origin)?, condition }, written.span)
            }
            Form::Masks { condition: written } => {
                let condition = self.result_condition(Part::Precaution, written.as_ref(), clause);
                (ClauseKind::Rewrite { rewrite: Rewrite::MaskSecrets, condition }, whole_or(written))
            }
            Form::Let { .. } | Form::Waive { .. } | Form::Drops { .. } | Form::Step(_) | Form::Error => return None,
        })
    }

    fn rule(&mut self, place: Place, rule: &'a ast::Rule) -> Rule {
        Rule {
            name: rule.name.text.as_str().into(),
            condition: self.lowered_condition(place, &rule.condition),
            message: rule.message.as_ref().map(|message| message.value.clone()),
        }
    }

    pub fn result_condition(&mut self, part: Part, condition: Option<&'a ast::Expr>, clause: &ast::Clause) -> Expr {
        match condition {
            Some(condition) => self.lowered_condition(Place::Result(part), condition),
            None => Expr::bool(true, self.at(clause.span)),
        }
    }

    fn vouched_origin(&mut self, origin: &ast::Name) -> Option<usize> {
        let position = self.position_of(Kind::Origin, origin)?;
        if position == USER {
            self.fail(
                error(
                    Code::VouchesUser,
                    "no tool can vouch as `user`",
                    self.at(origin.span),
                    "this holds only what the user typed",
                )
                .with_help("declare an origin of your own, and test `from user | NAME`"),
            );
        }
        Some(position)
    }

    fn check_named(&mut self, name: &ast::Name) -> Option<Check> {
        let check = Check::ALL.iter().copied().find(|check| check.name() == name.text);
        if check.is_none() {
            let names = || Check::ALL.iter().map(|check| check.name());
            let fault = error(
                Code::UnknownCheck,
                format!("there is no check {}", quote(&name.text)),
                self.at(name.span),
                "not a built-in check",
            );
            let all = format!("the checks are `{}`", names().collect::<Vec<_>>().join("`, `"));
            let fault = self.report.suggest(fault, &name.text, names(), Some(all));
            self.fail(fault);
        }
        check
    }
}
