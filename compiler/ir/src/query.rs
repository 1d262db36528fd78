//! Splits a history query into what can be done when an entry is recorded, and what has to wait for the call.
//!
//! In `sum(c.args.amount for c in started pay if c.args.amount > 0 and c.args.user == args.user)`, the first test and
//! the term speak of the entry alone, and the equality is a key. So one total per user answers it. A test that is
//! neither is a remainder, and the entries of a key are then kept and scanned.

use aura_contract::Builtin;
use aura_contract::monitor::{Aggregate, CallState, Events};

use crate::expr::{Comprehension, HistoryLoop, Step, Variable};
use crate::{Expr, ExprKind, Type};

/// An equality between something of the entry alone and something that does not depend on the entry.
#[derive(Clone, Debug)]
pub struct Key {
    /// Evaluated when the entry is recorded.
    pub entry: Expr,
    /// Evaluated at the lookup.
    pub current: Expr,
}

/// The indexable part of a loop over history. See [`aura_contract::monitor`] for what the two kinds of key mean.
#[derive(Clone, Debug)]
pub struct Index {
    /// The loop.
    pub history: HistoryLoop,
    /// The parts of its filter that speak of the entry alone.
    pub tests: Vec<Expr>,
    /// The parts of its filter that are keys.
    pub unordered_keys: Vec<Key>,
    /// Whether its filter has other parts.
    pub has_remainder: bool,
    /// The loops and filters that follow, all of the entry alone. Empty for [`Query::Scan`].
    pub steps: Vec<Step>,
    /// The keys that follow those.
    pub ordered_keys: Vec<Key>,
}

/// How a function of a list over history is answered.
#[derive(Clone, Debug)]
pub enum Query {
    /// By one aggregate per key.
    Aggregate {
        /// The keys.
        index: Index,
        /// The aggregate.
        aggregate: Aggregate,
        /// Each element's value, which speaks of the entry alone.
        value: Expr,
        /// What the aggregate says about the expression.
        answer: Answer,
    },
    /// As it is written, but with the first loop over only the entries that the index finds.
    Scan(Index),
}

/// How an aggregate becomes the value of its expression.
#[derive(Clone, Debug)]
pub enum Answer {
    /// It is the value.
    Itself,
    /// The value is whether the count is above zero.
    Some,
    /// The value is whether the count is zero.
    None,
    /// As `Some`, but this is evaluated first and must be readable throughout: the left side of `in`.
    Has(Expr),
}

impl Query {
    /// The plan for `expr`, if it is `len`, `sum`, `min`, `max`, `last`, `any`, `all` or `in` of a comprehension whose
    /// first loop is over history.
    pub fn of(expr: &Expr) -> Option<Self> {
        let ExprKind::Call(builtin, operands) = &expr.kind else { return None };
        let ExprKind::Comprehension(list) = &operands.last()?.kind else { return None };
        let (Step::History(history), rest) = list.steps.split_first()? else { return None };
        let head = &list.head;
        let counted = |test: Expr, answer| (Aggregate::Count, Some(test), Expr::bool(true, head.span), answer);
        let plain = |aggregate| (aggregate, None, head.clone(), Answer::Itself);
        let (aggregate, test, value, answer) = match (builtin, operands.as_slice()) {
            (Builtin::Len, _) => plain(Aggregate::Count),
            (Builtin::Sum, _) => plain(Aggregate::Sum),
            (Builtin::Min, _) => plain(Aggregate::Min),
            (Builtin::Max, _) => plain(Aggregate::Max),
            (Builtin::Last, _) => plain(Aggregate::Last),
            (Builtin::Any, _) => counted(head.clone(), Answer::Some),
            (Builtin::All, _) => counted(head.negated(), Answer::None),
            (Builtin::In, [needle, _]) => {
                let equal = ExprKind::Call(Builtin::Equal, vec![needle.clone(), head.clone()]);
                counted(Expr::new(equal, Type::Bool, expr.span), Answer::Has(needle.clone()))
            }
            _ => return None,
        };

        let mut index = Index::of(history);
        let own: Vec<_> = list.steps.iter().filter_map(Step::variable).collect();
        let loops = rest.iter().rposition(|step| step.variable().is_some()).map_or(0, |last| last + 1);
        let (looping, filters) = rest.split_at(loops);
        let of_entry = |step: &Step| {
            !matches!(step, Step::History(_)) && step.expressions().iter().all(|expr| is_of_entry(expr, &own))
        };
        if index.has_remainder || !looping.iter().all(of_entry) {
            return Some(Self::Scan(index));
        }

        let conditions = filters.iter().flat_map(Step::expressions).chain(&test).flat_map(Expr::conjuncts);
        let mut steps = looping.to_vec();
        let mut complete = true;
        for condition in conditions {
            let keyed = !index.unordered_keys.is_empty() || !index.ordered_keys.is_empty();
            if !is_of_entry(&condition, &own) {
                let Some(key) = Key::of(&condition, &own) else {
                    complete = false;
                    break;
                };
                index.ordered_keys.push(key);
            } else if keyed {
                // An entry that fails this test still makes a lookup fail whose earlier key did, so it is kept.
                index.ordered_keys.push(Key { current: Expr::bool(true, condition.span), entry: condition });
            } else {
                steps.push(Step::If(condition));
            }
        }

        let removable = matches!(aggregate, Aggregate::Count | Aggregate::Sum);
        let running = matches!(history.source.events, Events::Calls(CallState::Running, _));
        if complete && is_of_entry(&value, &own) && (removable || !running) {
            return Some(Self::Aggregate { index: Index { steps, ..index }, aggregate, value, answer });
        }
        if looping.is_empty() {
            let leading = steps.iter().flat_map(Step::expressions);
            let leading = leading.map(|test| Key { entry: test.clone(), current: Expr::bool(true, test.span) });
            index.ordered_keys.splice(0..0, leading);
        } else {
            index.ordered_keys.clear();
        }
        Some(Self::Scan(index))
    }

    /// Every loop over history in `expr` that has to be scanned, with its index.
    pub fn scans(expr: &Expr) -> Vec<Index> {
        let (planned, children) = match (Self::of(expr), expr.kind.children()) {
            (Some(Self::Aggregate { index, .. }), _) => {
                return index.keys().flat_map(|key| Self::scans(&key.current)).collect();
            }
            (Some(Self::Scan(index)), children) => (Some(index), children),
            (None, children) => (None, children),
        };
        let mut found = Vec::new();
        if let ExprKind::Comprehension(Comprehension { steps, .. }) = &expr.kind {
            found.extend(steps.iter().filter_map(|step| match step {
                Step::History(history) => Some(Index::of(history)),
                _ => None,
            }));
        }
        let last = children.len().saturating_sub(1);
        for (position, child) in children.into_iter().enumerate() {
            let mut inner = Self::scans(child);
            if let (Some(index), Some(first), true) = (&planned, inner.first_mut(), position == last) {
                first.clone_from(index);
            }
            found.append(&mut inner);
        }
        found
    }
}

impl Index {
    /// What the loop's own filter lets a scan skip.
    pub fn of(history: &HistoryLoop) -> Self {
        let own = [history.variable];
        let (tests, others): (Vec<_>, Vec<_>) =
            history.filter.iter().cloned().partition(|part| is_of_entry(part, &own));
        let unordered_keys: Vec<_> = others.iter().filter_map(|part| Key::of(part, &own)).collect();
        Self {
            history: history.clone(),
            tests,
            has_remainder: unordered_keys.len() < others.len(),
            unordered_keys,
            steps: Vec::new(),
            ordered_keys: Vec::new(),
        }
    }

    /// All keys, in the monitor's order.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.unordered_keys.iter().chain(&self.ordered_keys)
    }

    /// Whether a scan by this index grows with the whole history: nothing of the call narrows it, and no window or end
    /// of a call drops its entries.
    pub fn is_unbounded(&self) -> bool {
        let source = &self.history.source;
        self.keys().all(|key| matches!(key.current.kind, ExprKind::Literal(_)))
            && source.within.is_none()
            && !matches!(source.events, Events::Calls(CallState::Running, _))
    }
}

impl Key {
    fn of(test: &Expr, own: &[Variable]) -> Option<Self> {
        let ExprKind::Call(Builtin::Equal, operands) = &test.kind else { return None };
        let [left, right] = operands.as_slice() else { return None };
        let is_own = |expr: &Expr| matches!(&expr.kind, ExprKind::Variable(variable) if own.contains(variable));
        [(left, right), (right, left)]
            .into_iter()
            .find(|(entry, current)| is_of_entry(entry, own) && !current.mentions(&is_own))
            .map(|(entry, current)| Self { entry: entry.clone(), current: current.clone() })
    }
}

/// Whether `expr` depends on nothing but the variables in `own`, and so can be evaluated when an entry is recorded.
pub fn is_of_entry(expr: &Expr, own: &[Variable]) -> bool {
    match &expr.kind {
        ExprKind::Args
        | ExprKind::Result
        | ExprKind::Context
        | ExprKind::Now
        | ExprKind::Probe(..)
        | ExprKind::Cwd
        | ExprKind::Folder
        | ExprKind::Approved
        | ExprKind::Tainted(_)
        | ExprKind::From(..)
        // Its failure has to reach the call with its name.
        | ExprKind::Named(..) => false,
        ExprKind::Variable(variable) => own.contains(variable),
        ExprKind::Comprehension(list) => {
            let own: Vec<_> = own.iter().copied().chain(list.steps.iter().filter_map(Step::variable)).collect();
            !list.steps.iter().any(|step| matches!(step, Step::History(_)))
                && expr.kind.children().into_iter().all(|child| is_of_entry(child, &own))
        }
        kind => kind.children().into_iter().all(|child| is_of_entry(child, own)),
    }
}
