//! Lowers `prove`, spelling the short forms with `at` and `always`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use aura_contract::Text;
use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::{NodeId, Selector, Which};
use aura_grammar::ast::{self, DeclarationKind, FormulaKind, Quantifier};
use aura_ir::expr::Source;
use aura_ir::policy::Flow;
use aura_ir::property::{Claim, Formula, Paths, Property};
use aura_ir::workflow::Workflow;
use aura_ir::{ExprKind, Span, Type};

use crate::Code;
use crate::checker::Checker;
use crate::expr::{Place, Term};
use crate::report::{duplicate, error, quote};

type Calls = Events<Arc<Selector>>;

/// A flow, or the workflow, that a formula can speak of.
struct Subject {
    name: Option<Text>,
    span: Span,
    nodes: BTreeSet<NodeId>,
    /// Some flow has an error, so a node that seems to be missing may not be.
    uncertain: bool,
}

impl<'a> Checker<'a> {
    pub fn lower_properties(&mut self, flows: &[Flow], workflow: Option<&Workflow>) -> Vec<Property> {
        let written = self.declarations().filter_map(|(_, declaration)| match &declaration.kind {
            DeclarationKind::Flow(flow) => Some(flow),
            _ => None,
        });
        let pairs = |flow: &ast::Flow| flow.edges.iter().map(|edge| edge.from.len() * edge.to.len()).sum::<usize>();
        let uncertain =
            written.zip(flows).any(|(written, flow)| written.incomplete || pairs(written) != flow.edges.len());
        let of_flow =
            |flow: &Flow| Subject { name: flow.name.clone(), span: flow.span, nodes: flow.governed(), uncertain };
        let of_workflow = |workflow: &Workflow| Subject {
            name: Some("workflow".into()),
            span: workflow.span,
            nodes: workflow.steps.iter().map(|step| step.node).collect(),
            uncertain: !self.report.is_empty(),
        };
        let graphs: Vec<_> = flows.iter().map(of_flow).chain(workflow.map(of_workflow)).collect();
        let mut places = HashMap::new();
        let mut properties = Vec::new();
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Prove(ast::Property { name, claim }) = &declaration.kind else { continue };
            self.file = file;
            if let Some(first) = places.insert(&name.text, self.at(name.span)) {
                self.fail(duplicate("property", &name.text, self.at(name.span), first));
            }
            let claim = match claim {
                ast::Claim::Ctl { flow, formula } => self.ctl(flow.as_ref(), formula, &graphs),
                claim => self.claim(claim, declaration.span),
            };
            properties.extend(claim.map(|claim| Property {
                name: Text::new(&name.text),
                claim,
                span: self.at(declaration.span),
            }));
        }
        properties
    }

    fn claim(&mut self, claim: &'a ast::Claim, span: ast::Span) -> Option<Claim> {
        let started = |selector: &Arc<Selector>| Events::Calls(CallState::Started, selector.clone());
        let succeeded = |selector: Arc<Selector>| Events::Calls(CallState::Succeeded, selector);
        Some(match claim {
            ast::Claim::At { selector, condition } => {
                let selector = self.selector(selector).unwrap_or_default();
                let mut conditions = Vec::new();
                self.for_each_node(&selector.members, selector.members.len() > 1, |this, member| {
                    let condition = this.lowered_condition(Place::At, condition);
                    conditions.extend(member.map(|(id, which)| (id, which.clone(), condition)));
                });
                Claim::At(conditions)
            }
            ast::Claim::Always(condition) => Claim::Always(self.lowered_condition(Place::Always, condition)),
            ast::Claim::Before(first, then) => {
                let (first, then) = self.both(first, then)?;
                let condition = self.lowered(Place::At, span, |this| this.happened(succeeded(first), None));
                self.grow(then.members.len(), condition.span);
                Claim::At(then.members.iter().map(|(id, which)| (*id, which.clone(), condition.clone())).collect())
            }
            ast::Claim::Excludes(one, other) => {
                let (one, other) = self.both(one, other)?;
                Claim::Always(self.lowered(Place::Always, span, |this| {
                    let parts = [one, other].map(|selector| this.happened(started(&selector), None).expr);
                    let both = this.make(ExprKind::And(parts.into()), Type::Bool, this.scope.span);
                    this.opposite(both, this.scope.span)
                }))
            }
            ast::Claim::LeadsTo(cause, effect) => {
                let (cause, effect) = self.both(cause, effect)?;
                let condition = self.lowered(Place::At, span, |this| {
                    let begun = this.happened(started(&cause), None);
                    let unless = this.opposite(begun, this.scope.span);
                    let followed = this.happened(succeeded(effect), Some(started(&cause)));
                    this.make(ExprKind::Or(vec![unless.expr, followed.expr]), Type::Bool, this.scope.span)
                });
                Claim::At(vec![(NodeId::END, Which::All, condition)])
            }
            ast::Claim::Reachable(selector) => {
                let selector = self.selector(selector)?;
                self.grow(selector.members.len(), self.at(span));
                Claim::Reachable(selector.members.clone())
            }
            ast::Claim::Terminates => Claim::Terminates,
            ast::Claim::Ctl { .. } | ast::Claim::Error => return None,
        })
    }

    fn both(&mut self, a: &ast::Selector, b: &ast::Selector) -> Option<(Arc<Selector>, Arc<Selector>)> {
        let (a, b) = (self.selector(a), self.selector(b));
        a.zip(b)
    }

    fn happened(&mut self, events: Calls, since: Option<Calls>) -> Term {
        let entries = self.entries(Source { events, across_sessions: false, since, within: None }, self.scope.span);
        self.is_not_empty(entries)
    }

    fn ctl(&mut self, name: Option<&ast::Name>, formula: &ast::Formula, flows: &[Subject]) -> Option<Claim> {
        let span = self.at(formula.span);
        let position = match (name, flows) {
            (None, [_]) => Ok(0),
            (None, []) => Err(error(Code::UnknownFlow, "`ctl` needs a flow", span, "this speaks of a flow's edges")
                .with_help("declare a `flow`")),
            (None, _) => Err(error(
                Code::UnknownFlow,
                "there are several flows, so `ctl` has to name one",
                span,
                "of which flow?",
            )
            .with_help("name the flow, and write `ctl FLOW: …`")),
            (Some(name), _) => {
                flows.iter().position(|flow| flow.name.as_deref() == Some(&name.text)).ok_or_else(|| {
                    let fault = error(
                        Code::UnknownFlow,
                        format!("there is no flow {}", quote(&name.text)),
                        self.at(name.span),
                        "not declared",
                    );
                    let known = flows.iter().filter_map(|flow| flow.name.as_deref());
                    self.report.suggest(fault, &name.text, known, Some("a flow is named by `flow NAME { … }`".into()))
                })
            }
        };
        let position = position.map_err(|fault| self.fail_unknown(fault)).ok()?;
        Some(Claim::Ctl(position, self.formula(formula, &flows[position])?))
    }

    fn formula(&mut self, formula: &ast::Formula, flow: &Subject) -> Option<Formula> {
        let paths = |quantifier: &Quantifier| if *quantifier == Quantifier::All { Paths::All } else { Paths::Some };
        let mut inner = |formula| self.formula(formula, flow).map(Box::new);
        Some(match &formula.kind {
            FormulaKind::Atom(name) if name.text == "start" => Formula::At(None),
            FormulaKind::Atom(name) => Formula::At(Some(self.atom(name, flow)?)),
            FormulaKind::Not(operand) => Formula::Not(inner(operand)?),
            FormulaKind::And(operands) | FormulaKind::Or(operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.formula(operand, flow)).collect();
                let operands = operands.into_iter().collect::<Option<_>>()?;
                if matches!(formula.kind, FormulaKind::And(_)) { Formula::And(operands) } else { Formula::Or(operands) }
            }
            FormulaKind::Implies(premise, conclusion) => {
                let (premise, conclusion) = (inner(premise), inner(conclusion));
                Formula::Or(vec![Formula::Not(premise?), *conclusion?])
            }
            FormulaKind::Next(quantifier, operand) => Formula::Next(paths(quantifier), inner(operand)?),
            FormulaKind::Finally(quantifier, operand) => Formula::Finally(paths(quantifier), inner(operand)?),
            FormulaKind::Globally(quantifier, operand) => Formula::Globally(paths(quantifier), inner(operand)?),
            FormulaKind::Until(quantifier, hold, goal) => {
                let (hold, goal) = (inner(hold), inner(goal));
                Formula::Until(paths(quantifier), hold?, goal?)
            }
            FormulaKind::Error => return None,
        })
    }

    fn atom(&mut self, name: &ast::Name, flow: &Subject) -> Option<NodeId> {
        let id = self.node_named(name)?;
        if !flow.nodes.contains(&id) && !flow.uncertain {
            self.fail_unknown(
                error(
                    Code::UnknownNode,
                    format!("the flow has no step {}", quote(&name.text)),
                    self.at(name.span),
                    "in none of its edges",
                )
                .with_label(flow.span, "this flow")
                .with_help("a formula can name `start` and the nodes that the flow's edges name"),
            );
        }
        Some(id)
    }
}
