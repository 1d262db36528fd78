//! The value of an expression, and whether it fails. This follows the reference evaluator form by form.

use aura_contract::{Builtin, Value};
use aura_ir::expr::{Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use super::value::{Contents, Datum, Kind, Place, Root};
use super::world::{Attribute, Rules, Symbol, World};
use crate::smt::{self, Term};
use crate::strings::StringTest;

/// Where an expression is evaluated.
#[derive(Clone)]
pub(crate) struct Scope {
    /// It sees the events before this one.
    pub(super) moment: Term,
    pub(super) session: Term,
    /// Whose `args` and `result` it reads.
    pub(super) call: Term,
    variables: Vec<(Variable, Datum)>,
    /// The history queries and entries that it is inside, which settle when a path is resolved.
    pub(super) readers: Vec<Term>,
}

/// What evaluation gives. If it fails, the value means nothing.
pub(super) struct Evaluated {
    pub(super) value: Datum,
    pub(super) fails: Term,
}

/// A bool that may fail.
#[derive(Clone, Copy)]
pub(crate) struct Truth {
    pub(super) value: Term,
    pub(crate) fails: Term,
}

impl Scope {
    pub(super) fn with(&self, variable: Variable, value: &Datum) -> Self {
        let mut inner = self.clone();
        inner.variables.push((variable, value.clone()));
        inner
    }

    pub(super) fn read_by(&self, reader: Term) -> Self {
        let mut inner = self.clone();
        inner.readers.push(reader);
        inner
    }

    pub(super) fn variable(&self, wanted: Variable) -> Option<&Datum> {
        self.variables.iter().rfind(|(variable, _)| *variable == wanted).map(|(_, value)| value)
    }
}

impl Evaluated {
    pub(super) fn sure(value: Datum) -> Self {
        Self { value, fails: Term::FALSE }
    }

    pub(super) fn failure() -> Self {
        Self { value: Datum::of_kind(Kind::Null), fails: Term::TRUE }
    }

    pub(super) fn or_failing(self, fails: Term) -> Self {
        Self { fails: fails | self.fails, ..self }
    }

    pub(super) fn either(test: Term, yes: Self, no: Self) -> Self {
        Self { fails: test.choose(yes.fails, no.fails), value: Datum::either(test, yes.value, no.value) }
    }
}

impl Truth {
    pub(crate) fn is_true(self) -> Term {
        self.value & !self.fails
    }

    pub(crate) fn is_false(self) -> Term {
        !self.value & !self.fails
    }
}

impl World<'_> {
    /// The scope in which the event is decided.
    pub(crate) fn at_start(&self, event: Term) -> Scope {
        Scope {
            moment: event,
            session: self.get(Attribute::Session, event),
            call: event,
            variables: Vec::new(),
            readers: Vec::new(),
        }
    }

    /// The scope in which the call's answer is decided.
    pub(crate) fn at_answer(&self, call: Term) -> Scope {
        Scope { moment: self.answer(call), ..self.at_start(call) }
    }
}

impl Rules<'_> {
    pub(crate) fn truth(self, expr: &Expr, scope: &Scope) -> Truth {
        let Evaluated { value, fails } = self.evaluate(expr, scope);
        Truth { value: value.truth, fails: fails | !value.is(Kind::Bool) }
    }

    pub(super) fn evaluate(self, expr: &Expr, scope: &Scope) -> Evaluated {
        let Evaluated { value, fails } = if smt::step() { self.form(expr, scope) } else { Evaluated::failure() };
        match Kind::of_type(&expr.ty) {
            Some(kind) => Evaluated { fails: fails | !value.is(kind), value: Datum { kind: kind.term(), ..value } },
            None => Evaluated { fails: fails | value.is(Kind::Unreadable), value },
        }
    }

    fn form(self, expr: &Expr, scope: &Scope) -> Evaluated {
        let (world, reading) = (self.world, self.side.reading);
        let evaluate = |expr: &Expr| self.evaluate(expr, scope);
        let input = |root, operand| Evaluated::sure(world.load(&Place::new(root, operand), &expr.ty));
        let then = |operand: &Expr, next: &dyn Fn(Datum) -> Evaluated| {
            let Evaluated { value, fails } = evaluate(operand);
            next(value).or_failing(fails)
        };
        let bool = |truth| Evaluated::sure(Datum::bool(truth));
        match &expr.kind {
            ExprKind::Literal(value) => Evaluated::sure(world.written_literal(expr, value)),
            ExprKind::Fail => Evaluated::failure(),
            ExprKind::Args => input(Root::Args(reading), scope.call),
            ExprKind::Result => input(Root::Result(reading), scope.call),
            ExprKind::Context => input(Root::Context(reading), scope.session),
            ExprKind::Cwd => {
                input(Root::Folder, scope.session).or_failing(world.is_vacant(&Place::new(Root::Folder, scope.session)))
            }
            ExprKind::Folder => Evaluated::sure(world.folder(scope.call)),
            ExprKind::Now => Evaluated::sure(world.time(world.get(Attribute::Clock, scope.moment))),
            ExprKind::Probe(probe, operands) => {
                let (number, operands) = (world.number_of(probe), Vec::from_iter(operands.iter().map(evaluate)));
                let tokens = operands.iter().map(|operand| world.token(&operand.value));
                let inquiry =
                    world.apply(Symbol::Inquiry(number), &Vec::from_iter([scope.moment].into_iter().chain(tokens)));
                let fails = operands.iter().map(|operand| operand.fails | self.has_unreadable(&operand.value));
                let is_answered = world.apply(Symbol::Answered(number), &[inquiry]);
                input(Root::Answer(number), inquiry).or_failing(Term::any(fails) | !is_answered)
            }
            ExprKind::Approved => bool(self.is_approved(scope.call)),
            ExprKind::Tainted(label) => bool(self.is_tainted(*label, scope)),
            ExprKind::Variable(variable) => {
                scope.variable(*variable).cloned().map_or_else(Evaluated::failure, Evaluated::sure)
            }
            ExprKind::Field(base, name) => then(base, &|base| self.field(&base, name, &expr.ty)),
            ExprKind::Call(Builtin::Any | Builtin::All, _) if self.spelled(expr).is_intricate => {
                let token = self.token_of(&self.spelled(expr), scope);
                let unknown = |part: &str| world.load(&Place::new(Root::Opaque(part.into()), token), &Type::Bool);
                Evaluated { value: unknown("outcome"), fails: unknown("failure").truth }
            }
            ExprKind::Call(builtin, operands) => self.call(*builtin, operands, &expr.ty, scope),
            ExprKind::IsNull(value) => then(value, &|value| bool(value.is(Kind::Null))),
            ExprKind::Present(value) => then(value, &|value| Evaluated { fails: value.is(Kind::Null), value }),
            ExprKind::OrElse(value, fallback) => then(value, &|value| {
                Evaluated::either(value.is(Kind::Null), evaluate(fallback), Evaluated::sure(value))
            }),
            ExprKind::Cast(value, shape) => then(value, &|value| self.cast(value, shape, &expr.ty)),
            ExprKind::Matches(text, pattern) => then(text, &|text| {
                bool(text.text.passes(StringTest::Matches(pattern.clone()))).or_failing(!text.is(Kind::String))
            }),
            ExprKind::Not(inner) => then(inner, &|inner| bool(!inner.truth)),
            ExprKind::And(parts) => self.connective(parts, false, scope),
            ExprKind::Or(parts) => self.connective(parts, true, scope),
            ExprKind::If(test, yes, no) => {
                then(test, &|test| Evaluated::either(test.truth, evaluate(yes), evaluate(no)))
            }
            ExprKind::Try(attempt, fallback) => {
                let Evaluated { value, fails } = evaluate(attempt);
                Evaluated::either(fails, evaluate(fallback), Evaluated::sure(value))
            }
            ExprKind::Named(_, value) => evaluate(value),
            ExprKind::List(items) => {
                let (items, token, fails) = self.evaluate_all("list", items.iter(), scope);
                Evaluated { value: Datum::compound(Kind::List, token, Contents::Items(items)), fails }
            }
            ExprKind::Map(entries) => {
                let keys: Vec<_> = entries.iter().map(|(key, _)| key.clone()).collect();
                let (values, token, fails) =
                    self.evaluate_all(&format!("map {keys:?}"), entries.iter().map(|entry| &entry.1), scope);
                let entries = keys.into_iter().zip(values).collect();
                Evaluated { value: Datum::compound(Kind::Object, token, Contents::Entries(entries)), fails }
            }
            ExprKind::Comprehension(list) => {
                let spelling = self.spelled(expr);
                let scope = if spelling.reads_files && is_query(expr) {
                    &scope.read_by(world.opaque(&spelling.text, &[]))
                } else {
                    scope
                };
                let contents = Contents::Built(list.clone(), scope.clone());
                Evaluated {
                    value: Datum::compound(Kind::List, self.token_of(&spelling, scope), contents),
                    fails: self.steps_fail(&list.steps, &list.head, scope),
                }
            }
            ExprKind::From(value, origins) => then(value, &|value| {
                bool(self.is_from(&value, *origins, scope)).or_failing(self.has_unreadable(&value))
            }),
        }
    }

    /// The values, a token for what the named form makes of them, and whether any fails.
    fn evaluate_all<'e>(
        self,
        form: &str,
        exprs: impl Iterator<Item = &'e Expr>,
        scope: &Scope,
    ) -> (Vec<Datum>, Term, Term) {
        let (values, fails): (Vec<_>, Vec<_>) =
            exprs.map(|expr| self.evaluate(expr, scope)).map(|one| (one.value, one.fails)).unzip();
        let tokens: Vec<_> = values.iter().map(|value| self.world.token(value)).collect();
        (values, self.world.opaque(form, &tokens), Term::any(fails))
    }

    /// `and` or `or`, which stops at the first part that has the deciding value.
    fn connective(self, parts: &[Expr], deciding: bool, scope: &Scope) -> Evaluated {
        let (mut goes_on, mut passed, mut fails) = (Term::TRUE, Vec::new(), Vec::new());
        for part in parts {
            let part = self.truth(part, scope);
            let passes = if deciding { !part.value } else { part.value };
            fails.push(goes_on & part.fails);
            passed.push(passes);
            goes_on = goes_on & passes;
        }
        let all_passed = Term::all(passed);
        Evaluated { value: Datum::bool(if deciding { !all_passed } else { all_passed }), fails: Term::any(fails) }
    }

    fn call(self, builtin: Builtin, operands: &[Expr], ty: &Type, scope: &Scope) -> Evaluated {
        let is_enough = only_tests_emptiness(builtin, operands);
        let evaluate = |operand: &Expr| match &operand.kind {
            ExprKind::Call(Builtin::Len, list) if is_enough && matches!(list[0].ty, Type::List(_)) => {
                let Evaluated { value, fails } = self.evaluate(&list[0], scope);
                Evaluated {
                    value: Datum::int(self.any(&value, &|_| Term::TRUE).choose(Term::integer(1), Term::ZERO)),
                    fails,
                }
            }
            _ if is_query(operand) => self.evaluate(operand, &scope.read_by(Term::integer(builtin as u8))),
            _ => self.evaluate(operand, scope),
        };
        let (values, fails): (Vec<_>, Vec<_>) = operands.iter().map(evaluate).map(|one| (one.value, one.fails)).unzip();
        let value = match (builtin, &values[..]) {
            (Builtin::Path, [text, folder]) => self.world.path(text, folder, scope),
            _ => self.apply(builtin, &values, ty),
        };
        value.or_failing(Term::any(fails))
    }
}

fn is_query(expr: &Expr) -> bool {
    let ExprKind::Comprehension(list) = &expr.kind else { return false };
    list.steps.iter().any(|step| matches!(step, Step::History(_)))
}

/// Whether the call compares a length with a constant, and has one outcome for all lengths but zero. A witness then
/// answers it, where otherwise it would take a count.
fn only_tests_emptiness(builtin: Builtin, operands: &[Expr]) -> bool {
    let [left, right] = operands else { return false };
    let is = |expr: &Expr, number: i64| match &expr.kind {
        ExprKind::Literal(value) => *value == Value::Number(number.into()),
        _ => false,
    };
    match builtin {
        Builtin::Equal => is(left, 0) || is(right, 0),
        Builtin::LessOrEqual => is(right, 0) || is(left, 1),
        Builtin::Less => is(left, 0) || is(right, 1),
        _ => false,
    }
}
