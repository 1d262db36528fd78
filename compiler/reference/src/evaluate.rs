//! The value of an expression.

use std::collections::BTreeSet;

use aura_contract::builtin::EvalError;
use aura_contract::origin::tested_atoms;
use aura_contract::probe::Probe;
use aura_contract::selector::NameSet;
use aura_contract::{Builtin, Text, Value};
use aura_ir::expr::{Comprehension, Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use crate::history::{History, Session};

/// The work allowed for one event, in the units of [`Builtin::cost`].
const EVENT_BUDGET: u64 = 1 << 28;
/// The work allowed for one constant. A compiler asks about many, and must stay quick.
pub const CONSTANT_BUDGET: u64 = 1 << 24;
/// The cost of visiting an expression or an entry. It also pays for a place in a list.
const STEP: u64 = 32;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// An evaluation error.
    Error,
    /// An evaluation error inside the `let … else` of this name.
    Named(Text),
    /// It costs too much. No `try` catches this.
    Exhausted,
}

impl From<EvalError> for Failure {
    fn from(EvalError: EvalError) -> Self {
        Self::Error
    }
}

/// What an expression sees of the call that it is about.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// `args`.
    pub args: Value,
    /// `result`. Without one, reading it fails.
    pub result: Option<Value>,
    /// The call's own folder, if it names one.
    pub folder: Option<Text>,
    /// `approved`.
    pub approved: bool,
}

/// The value of an expression that reads nothing, and the work that it took, in units of about a byte or a nanosecond.
/// It fails if it does read something.
pub fn constant(expr: &Expr) -> (Result<Value, Failure>, u64) {
    if !is_closed(expr) {
        return (Err(Failure::Error), 0);
    }
    let mut history = History::default();
    history.sessions.push(Session::default());
    let mut evaluator = Evaluator { budget: CONSTANT_BUDGET, ..Evaluator::new(&history, 0, Bindings::default()) };
    (evaluator.whole_value(expr), CONSTANT_BUDGET - evaluator.budget)
}

fn is_closed(expr: &Expr) -> bool {
    let mut bound = BTreeSet::new();
    let mut closed = true;
    expr.walk(&mut |expr| match &expr.kind {
        ExprKind::Args
        | ExprKind::Result
        | ExprKind::Context
        | ExprKind::Now
        | ExprKind::Cwd
        | ExprKind::Folder
        | ExprKind::Call(Builtin::Path, _)
        | ExprKind::Approved
        | ExprKind::Tainted(_)
        | ExprKind::Probe(..)
        | ExprKind::From(..) => closed = false,
        ExprKind::Variable(variable) => closed &= bound.contains(variable),
        ExprKind::Comprehension(list) => {
            closed &= !reads_history(list);
            bound.extend(list.steps.iter().filter_map(Step::variable));
        }
        _ => {}
    });
    closed
}

fn reads_history(list: &Comprehension) -> bool {
    list.steps.iter().any(|step| matches!(step, Step::History(_)))
}

/// Evaluates the clauses of one event, which share a state and a budget.
pub struct Evaluator<'h> {
    pub history: &'h History,
    pub session: usize,
    bindings: Bindings,
    variables: Vec<(Variable, Value)>,
    budget: u64,
}

/// A comprehension's list, so far.
#[derive(Default)]
struct Gathered {
    elements: Vec<Value>,
    failed: bool,
}

impl<'h> Evaluator<'h> {
    pub fn new(history: &'h History, session: usize, bindings: Bindings) -> Self {
        Self { history, session, bindings, variables: Vec::new(), budget: EVENT_BUDGET }
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget == 0
    }

    pub fn charge(&mut self, cost: u64) -> Result<(), Failure> {
        self.budget = self.budget.saturating_sub(cost);
        if self.is_exhausted() { Err(Failure::Exhausted) } else { Ok(()) }
    }

    pub fn truth(&mut self, expr: &Expr) -> Result<bool, Failure> {
        match self.value(expr)? {
            Value::Bool(truth) => Ok(truth),
            _ => Err(Failure::Error),
        }
    }

    /// As [`Self::value`], but it also pays for a walk through all of the value.
    pub fn whole_value(&mut self, expr: &Expr) -> Result<Value, Failure> {
        let value = self.value(expr)?;
        self.charge(value.weight() as u64)?;
        Ok(value)
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Value, Failure> {
        self.charge(STEP)?;
        let value = self.unchecked_value(expr)?;
        let as_promised = match value {
            Value::Unreadable => false,
            Value::Bool(_) => !expr.ty.is_numeric(),
            Value::Number(_) => expr.ty != Type::Bool,
            _ => !expr.ty.is_numeric() && expr.ty != Type::Bool,
        };
        if as_promised { Ok(value) } else { Err(Failure::Error) }
    }

    pub fn apply(&mut self, builtin: Builtin, operands: &[&Value]) -> Result<Value, Failure> {
        self.charge(builtin.cost(operands))?;
        Ok(builtin.apply(operands)?)
    }

    fn unchecked_value(&mut self, expr: &Expr) -> Result<Value, Failure> {
        let session = &self.history.sessions[self.session];
        match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Fail => Err(Failure::Error),
            ExprKind::Args => Ok(self.bindings.args.clone()),
            ExprKind::Result => self.bindings.result.clone().ok_or(Failure::Error),
            ExprKind::Approved => Ok(self.bindings.approved.into()),
            ExprKind::Context => session.context.clone().ok_or(Failure::Error),
            ExprKind::Cwd => session.cwd.clone().map(Value::String).ok_or(Failure::Error),
            ExprKind::Folder => {
                Ok(self.bindings.folder.clone().or_else(|| session.cwd.clone()).map_or(Value::Null, Value::String))
            }
            ExprKind::Now => Ok(Value::time(self.history.now())),
            ExprKind::Tainted(label) => Ok(session.labels.contains_key(label).into()),
            ExprKind::From(value, origins) => self.is_from(value, *origins),
            ExprKind::Variable(variable) => {
                let bound = self.variables.iter().rfind(|(bound, _)| bound == variable);
                bound.map(|(_, value)| value.clone()).ok_or(Failure::Error)
            }

            ExprKind::Field(base, name) => self
                .value(base)
                .and_then(|base| self.apply(expr.ty.field_reader(), &[&base, &Value::String(name.clone())])),
            ExprKind::Call(builtin, operands) => {
                self.values(operands).and_then(|values| self.apply(*builtin, &values.iter().collect::<Vec<_>>()))
            }
            ExprKind::Probe(probe, operands) => self.probe(probe, operands),
            ExprKind::Cast(value, shape) => self.whole_value(value).and_then(|value| Ok(shape.cast(&value)?)),
            ExprKind::Matches(text, pattern) => self.whole_value(text).and_then(|text| match text {
                Value::String(text) => Ok(pattern.is_match(&text)?.into()),
                _ => Err(Failure::Error),
            }),

            ExprKind::IsNull(value) => self.optional(value).map(|value| value.is_none().into()),
            ExprKind::Present(value) => self.optional(value).and_then(|value| value.ok_or(Failure::Error)),
            ExprKind::OrElse(value, fallback) => {
                self.optional(value).and_then(|value| value.map_or_else(|| self.value(fallback), Ok))
            }

            ExprKind::Not(inner) => self.truth(inner).map(|truth| (!truth).into()),
            ExprKind::And(parts) => self.finds(false, parts).map(|found| (!found).into()),
            ExprKind::Or(parts) => self.finds(true, parts).map(Value::from),
            ExprKind::If(test, yes, no) => self.truth(test).and_then(|truth| self.value(if truth { yes } else { no })),
            ExprKind::Try(attempt, fallback) => match self.value(attempt) {
                Err(Failure::Error | Failure::Named(_)) => self.value(fallback),
                outcome => outcome,
            },
            ExprKind::Named(named, value) => match self.value(value) {
                Err(Failure::Error) => Err(Failure::Named(named.name.clone())),
                outcome => outcome,
            },

            ExprKind::List(elements) => self.values(elements).map(Value::list),
            ExprKind::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), self.value(value)?)));
                entries.collect::<Result<Vec<_>, _>>().map(Value::map)
            }
            ExprKind::Comprehension(list) => self.comprehension(list),
        }
    }

    fn probe(&mut self, probe: &Probe, operands: &[Expr]) -> Result<Value, Failure> {
        let values = operands.iter().map(|operand| self.whole_value(operand)).collect::<Result<Vec<_>, _>>()?;
        let answer = probe.arguments(&values).and_then(|args| probe.find(&args, &self.history.answers));
        answer.and_then(|answer| probe.read(answer)).ok_or(Failure::Error)
    }

    fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Failure> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn optional(&mut self, expr: &Expr) -> Result<Option<Value>, Failure> {
        Ok(Some(self.value(expr)?).filter(|value| *value != Value::Null))
    }

    /// Whether some part has that truth, stopping at the first that does.
    fn finds(&mut self, truth: bool, parts: &[Expr]) -> Result<bool, Failure> {
        for part in parts {
            if self.truth(part)? == truth {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_from(&mut self, value: &Expr, origins: NameSet) -> Result<Value, Failure> {
        let Some(atoms) = tested_atoms(&self.whole_value(value)?)? else { return Ok(false.into()) };
        let said: usize = self.history.messages.iter().map(|message| message.text.len()).sum();
        self.charge((atoms.len() as u64).saturating_mul(said as u64))?;
        Ok(atoms.iter().all(|atom| self.history.is_from(self.session, atom, origins)).into())
    }

    fn comprehension(&mut self, list: &Comprehension) -> Result<Value, Failure> {
        let mut gathered = Gathered::default();
        self.gather(list, &list.steps, &mut gathered)?;
        if gathered.failed { Err(Failure::Error) } else { Ok(Value::list(gathered.elements)) }
    }

    /// Runs the remaining steps of a comprehension.
    fn gather(&mut self, list: &Comprehension, steps: &[Step], gathered: &mut Gathered) -> Result<(), Failure> {
        let Some((step, rest)) = steps.split_first() else {
            gathered.elements.push(self.value(&list.head)?);
            return Ok(());
        };
        let (variable, elements, filter) = match step {
            Step::If(test) => return if self.truth(test)? { self.gather(list, rest, gathered) } else { Ok(()) },
            Step::For(variable, elements) => {
                let Value::List(elements) = self.value(elements)? else { return Err(Failure::Error) };
                (*variable, elements, [].as_slice())
            }
            Step::History(history) => {
                self.charge(STEP * (self.history.calls.len() + self.history.messages.len()) as u64)?;
                (history.variable, self.history.select(&history.source, self.session).into(), history.filter.as_slice())
            }
        };
        for element in elements.iter() {
            self.charge(STEP)?;
            self.variables.push((variable, element.clone()));
            let outcome =
                self.passes(filter).and_then(|kept| if kept { self.gather(list, rest, gathered) } else { Ok(()) });
            self.variables.pop();
            match outcome {
                // An index keeps no order among failures, so one with a name is looked for in all of the history.
                Err(Failure::Error) if matches!(step, Step::History(_)) => gathered.failed = true,
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// The filter straight after a source: a false part skips the entry, even if another part fails.
    fn passes(&mut self, filter: &[Expr]) -> Result<bool, Failure> {
        let mut outcome = Ok(true);
        for part in filter {
            match self.truth(part) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(Failure::Exhausted) => return Err(Failure::Exhausted),
                Err(_) if matches!(outcome, Err(Failure::Named(_))) => {}
                Err(failure) => outcome = Err(failure),
            }
        }
        outcome
    }
}
