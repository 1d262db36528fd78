//! The value of an expression, and whether it fails. This follows the reference evaluator form by form.

use std::rc::Rc;
use std::sync::Arc;

use aura_contract::manifest::NodeKind;
use aura_contract::monitor::Events;
use aura_contract::selector::{NodeId, Selector, Which};
use aura_contract::{Builtin, Value};
use aura_ir::expr::{ExprNode, Source, Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use super::value::{Contents, Datum, Kind, Place, Root};
use super::world::{Attribute, Rules, Symbol, World};
use crate::hashing::HashMap;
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

/// What has been worked out from the text of expressions alone. Each is kept alive so that its address stays its own.
#[derive(Default)]
pub(super) struct Written {
    literals: HashMap<*const ExprNode, (Expr, Datum)>,
    spellings: HashMap<*const ExprNode, (Expr, Rc<Spelling>)>,
}

/// What the value of a comprehension, or of a test of one, depends on.
struct Spelling {
    text: String,
    free: Vec<Variable>,
    reads_call: bool,
    reads_session: bool,
    reads_moment: bool,
    reads_files: bool,
    is_intricate: bool,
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

    fn variable(&self, wanted: Variable) -> Option<&Datum> {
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
        let Evaluated { value, fails } =
            if smt::is_exhausted() { Evaluated::failure() } else { self.form(expr, scope) };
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
            ExprKind::Literal(value) => {
                let literals = &mut world.written.borrow_mut().literals;
                Evaluated::sure(
                    literals.entry(&raw const **expr).or_insert_with(|| (expr.clone(), world.literal(value))).1.clone(),
                )
            }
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

    fn spelled(self, expr: &Expr) -> Rc<Spelling> {
        let spell = || (expr.clone(), Rc::new(self.spelling(expr)));
        self.world.written.borrow_mut().spellings.entry(&raw const **expr).or_insert_with(spell).1.clone()
    }

    /// The token of a comprehension: the same text, over the same inputs, gives the same list.
    fn token_of(self, spelling: &Spelling, scope: &Scope) -> Term {
        let inputs = [
            (spelling.reads_call, scope.call),
            (spelling.reads_session, scope.session),
            (spelling.reads_moment, scope.moment),
        ];
        let inputs = inputs.into_iter().filter_map(|(reads, input)| reads.then_some(input));
        let inputs = inputs.chain(scope.readers.iter().copied().filter(|_| spelling.reads_files));
        let variables = spelling.free.iter().filter_map(|variable| Some(self.world.token(scope.variable(*variable)?)));
        self.world.opaque(&spelling.text, &inputs.chain(variables).collect::<Vec<_>>())
    }

    fn spelling(self, expr: &Expr) -> Spelling {
        let mut free = Vec::new();
        free_variables(expr, &mut Vec::new(), &mut free);
        let mentions = |test: fn(&ExprKind) -> bool| expr.mentions(&|inner| test(&inner.kind));
        // Labels, origins and effects go by name in the text, and another policy may define them otherwise.
        // So does `node *`, which may take other tools there.
        let is_partial =
            |(node, which): &(NodeId, Which)| *which != Which::All || self.policy.node(*node).kind == NodeKind::Other;
        let is_conditional = |events: &Events<Arc<Selector>>| match events {
            Events::Calls(_, selector) => selector.members.iter().any(is_partial),
            Events::Said => false,
        };
        let has_effects = |source: &Source| is_conditional(&source.events) || source.since.iter().any(is_conditional);
        let is_own = mentions(|kind| matches!(kind, ExprKind::Tainted(_) | ExprKind::From(..) | ExprKind::Approved));
        let owner = (is_own || expr.reads_source(&has_effects)).then_some(self.position);
        let reads_files = mentions(|kind| matches!(kind, ExprKind::Call(Builtin::Path, _)));
        let reads_moment = is_own
            || reads_files
            || expr.reads_source(&|_| true)
            || mentions(|kind| matches!(kind, ExprKind::Now | ExprKind::Probe(..)));
        Spelling {
            text: format!("{owner:?} {} {}", self.side.reading, self.policy.canonical(expr, &free)),
            free,
            reads_call: mentions(|kind| {
                matches!(kind, ExprKind::Args | ExprKind::Result | ExprKind::Folder | ExprKind::Approved)
            }),
            reads_session: reads_moment || mentions(|kind| matches!(kind, ExprKind::Context | ExprKind::Cwd)),
            reads_moment,
            reads_files,
            is_intricate: is_intricate(expr),
        }
    }
}

/// Whether a test of parsed values is too large to spell out: the work multiplies with each loop, and no proof comes of
/// it, since parsing is not modelled. All that is kept is that the same test of the same inputs has the same outcome.
fn is_intricate(expr: &Expr) -> bool {
    const MOST_LOOPS: usize = 8;
    const MOST_PATTERN_BYTES: usize = 200;
    const MOST_PARTS_WITH_SHELL: u32 = 64;
    let (mut loops, mut pattern_bytes, mut has_path, mut has_shell) = (0, 0, false, false);
    expr.walk(&mut |inner| match &inner.kind {
        ExprKind::Comprehension(list) => loops += list.steps.iter().filter_map(Step::variable).count(),
        ExprKind::Matches(_, pattern) => pattern_bytes += pattern.source().len(),
        ExprKind::Call(Builtin::Path, _) => has_path = true,
        ExprKind::Call(Builtin::Shell, _) => has_shell = true,
        _ => {}
    });
    let is_large = loops > MOST_LOOPS || pattern_bytes > MOST_PATTERN_BYTES;
    (has_path && is_large || has_shell && (is_large || expr.size > MOST_PARTS_WITH_SHELL))
        && !expr.reads_source(&|_| true)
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

/// Adds the variables that `expr` reads but does not bind, in order of appearance.
fn free_variables(expr: &Expr, bound: &mut Vec<Variable>, free: &mut Vec<Variable>) {
    let outer = bound.len();
    match &expr.kind {
        ExprKind::Variable(variable) if !bound.contains(variable) && !free.contains(variable) => free.push(*variable),
        ExprKind::Comprehension(list) => bound.extend(list.steps.iter().filter_map(Step::variable)),
        _ => {}
    }
    expr.kind.children().into_iter().for_each(|child| free_variables(child, bound, free));
    bound.truncate(outer);
}
