//! Where the score of a calibrated gate comes from. Arguments may say which answer is meant, but have no other part in it.

use std::collections::HashMap;

use aura_contract::{Builtin, Decimal, Value};
use aura_ir::expr::{Comprehension, Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use crate::Code;
use crate::checker::Checker;
use crate::report::error;

/// What a value is computed from.
#[derive(Clone, Copy, Default)]
struct Sources {
    /// A probe or a result has a part in it.
    is_measured: bool,
    /// The agent has.
    is_written: bool,
    /// The agent picks it among others, and can pick one that is not there.
    is_picked: bool,
    /// One of its elements is not measured, so to pick among them is to write the value.
    has_fixed_element: bool,
}

struct Tracer<'a> {
    /// The list of each loop that the policy spells out.
    loops: &'a HashMap<Variable, Expr>,
    variables: HashMap<Variable, Sources>,
}

impl Checker<'_> {
    /// Notes what a loop goes through, for a gate inside it.
    pub fn note_loop(&mut self, variable: Variable, list: &Expr) {
        if !self.evidence.calibrations.is_empty() {
            self.evidence.loops.insert(variable, list.clone());
        }
    }

    /// Reports a score that the agent could choose. It may fall back on a constant for which the gate `asks`.
    pub fn check_score(&mut self, score: &Expr, asks: impl Fn(Decimal) -> bool) {
        let mut answer = score;
        while let ExprKind::OrElse(first, fallback) | ExprKind::Try(first, fallback) = &answer.kind
            && matches!(fallback.kind, ExprKind::Literal(Value::Number(number)) if asks(number))
        {
            answer = first;
        }
        let label = match (Tracer { loops: &self.evidence.loops, variables: HashMap::new() }).of(answer) {
            Sources { is_written: true, .. } => "this depends on what the agent wrote or chose",
            Sources { is_measured: false, .. } => "this reads neither",
            _ => return,
        };
        let fault = error(Code::SelfReportedScore, "a score must come from a probe or a result", score.span, label);
        self.fail(fault.with_help("an agent that chooses its own score passes any gate"));
    }
}

impl Tracer<'_> {
    fn of(&mut self, expr: &Expr) -> Sources {
        let none = Sources::default();
        match &expr.kind {
            ExprKind::Result => Sources { is_measured: true, ..none },
            ExprKind::Probe(_, arguments) => {
                Sources { is_measured: true, ..none }.picked_if(self.of_all(arguments).is_steered())
            }
            ExprKind::Args | ExprKind::Folder => Sources { is_written: true, ..none },
            ExprKind::Field(base, name) if is_entry(&base.ty) => {
                Sources { is_measured: name == "result", is_written: name == "args", ..none }.picked_if(true)
            }
            ExprKind::Variable(variable) => self.of_variable(*variable),
            ExprKind::Call(Builtin::Index | Builtin::Field, operands) if let [base, key] = &operands[..] => {
                self.of(base).picked_if(self.of(key).is_steered())
            }
            ExprKind::OrElse(first, fallback) | ExprKind::Try(first, fallback) => {
                let first = self.of(first);
                first.and(self.of_element(fallback).picked_if(first.is_picked))
            }
            ExprKind::Comprehension(list) => self.of_comprehension(list),
            ExprKind::List(_) | ExprKind::Map(_) => {
                expr.kind.children().into_iter().map(|element| self.of_element(element)).fold(none, Sources::and)
            }
            kind => self.of_all(kind.children()),
        }
    }

    fn of_all<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) -> Sources {
        parts.into_iter().map(|part| self.of(part)).fold(Sources::default(), Sources::and)
    }

    fn of_element(&mut self, element: &Expr) -> Sources {
        let sources = self.of(element);
        Sources { has_fixed_element: sources.has_fixed_element || !sources.is_measured, ..sources }
    }

    fn of_variable(&mut self, variable: Variable) -> Sources {
        if let Some(known) = self.variables.get(&variable) {
            return *known;
        }
        let loops = self.loops;
        let sources = loops.get(&variable).map(|list| self.of(list)).unwrap_or_default();
        *self.variables.entry(variable).or_insert(sources)
    }

    fn of_comprehension(&mut self, list: &Comprehension) -> Sources {
        let (mut sources, mut is_picked) = (Sources::default(), false);
        for step in &list.steps {
            match step {
                Step::For(variable, elements) if !matches!(&elements.ty, Type::List(element) if is_entry(element)) => {
                    let elements = self.of(elements);
                    self.variables.insert(*variable, elements);
                    sources = sources.and(elements);
                }
                // The agent decides which calls there are.
                Step::For(..) | Step::History(_) => is_picked = true,
                Step::If(filter) => is_picked |= self.of(filter).is_steered(),
            }
        }
        sources.and(self.of_element(&list.head)).picked_if(is_picked)
    }
}

impl Sources {
    fn and(self, other: Self) -> Self {
        Self {
            is_measured: self.is_measured || other.is_measured,
            is_written: self.is_written || other.is_written,
            is_picked: self.is_picked || other.is_picked,
            has_fixed_element: self.has_fixed_element || other.has_fixed_element,
        }
    }

    fn picked_if(self, is_picked: bool) -> Self {
        self.and(Self { is_picked, is_written: is_picked && self.has_fixed_element, ..Self::default() })
    }

    fn is_steered(self) -> bool {
        self.is_written || self.is_picked
    }
}

fn is_entry(ty: &Type) -> bool {
    matches!(ty, Type::Record(fields) if fields.iter().take(4).map(|(name, _)| name).eq(["args", "at", "context", "node"]))
}
