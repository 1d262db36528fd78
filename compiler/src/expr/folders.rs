//! Gives each `path` the folder of the call that its string came from.
//!
//! It runs once every `let` and `fn` is substituted, and follows strings through fields, functions and loops.

mod provenance;

use std::collections::HashMap;

use aura_contract::monitor::Events;
use aura_contract::parsed::SESSION_FOLDER;
use aura_contract::{Builtin, Value};
use aura_ir::expr::{Comprehension, HistoryLoop, Step, Variable};
use aura_ir::types::Parsed;
use aura_ir::{Diagnostic, Expr, ExprKind, Span, Type};

use self::provenance::{Provenance, field};
use super::{Place, Term};
use crate::Code;
use crate::checker::Checker;
use crate::limits::MAX_EXPRESSION_SIZE;
use crate::report::error;
use crate::types::{list_of, optional};

/// The session's folder, or `null`.
pub(super) fn session_folder(span: Span) -> Expr {
    let attempt = ExprKind::Try(Expr::new(ExprKind::Cwd, Type::String, span), no_folder(span));
    Expr::new(attempt, optional(Type::String), span)
}

fn no_folder(span: Span) -> Expr {
    Expr::new(ExprKind::Literal(Value::Null), optional(Type::Never), span)
}

pub(super) fn makes_path(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Call(Builtin::Path, _))
}

impl Checker<'_> {
    pub(super) fn with_folders(&mut self, term: Term) -> Term {
        if self.scope.broken || !term.expr.mentions(&makes_path) {
            return term;
        }
        let current = match self.scope.place {
            Place::Always => session_folder(term.span),
            _ => Expr::new(ExprKind::Folder, optional(Type::String), term.span),
        };
        let mut walk = Walk { current, variables: HashMap::new(), entry: None, faults: Vec::new() };
        let (expr, _) = walk.expr(&term.expr);
        walk.faults.into_iter().for_each(|fault| self.fail(fault));
        self.check_limits(expr.size, expr.depth);
        Term { expr, ..term }
    }
}

struct Walk {
    /// The folder of a string that belongs to no other call.
    current: Expr,
    variables: HashMap<Variable, Binding>,
    /// The innermost history entry, if it is a call of this session.
    entry: Option<Expr>,
    faults: Vec<Diagnostic>,
}

struct Binding {
    provenance: Provenance,
    /// Whether its list has been zipped with the folders of the elements.
    is_paired: bool,
}

impl Walk {
    fn expr(&mut self, expr: &Expr) -> (Expr, Provenance) {
        let (expr, provenance) = match &expr.kind {
            ExprKind::Args | ExprKind::Result => (expr.clone(), Provenance::of_call(self.current.clone())),
            ExprKind::Variable(variable) => self.variable(expr, *variable),
            ExprKind::Comprehension(list) => self.comprehension(expr, list),
            _ => self.compound(expr),
        };
        // A resolved path is absolute, and no other of these types holds text. Each level of lists can double the
        // expression, and one that is past the limit will be refused, so nothing need walk its folders.
        let is_free = matches!(expr.ty, Type::Bool | Type::Time | Type::Parsed(Parsed::Path))
            || expr.ty.is_numeric()
            || expr.size > MAX_EXPRESSION_SIZE;
        (expr, if is_free { Provenance::default() } else { provenance })
    }

    fn variable(&self, expr: &Expr, variable: Variable) -> (Expr, Provenance) {
        let Some(binding) = self.variables.get(&variable) else { return (expr.clone(), Provenance::default()) };
        let left = || ExprKind::Field(Expr::new(expr.kind.clone(), Type::Json, expr.span), "left".into());
        let value = if binding.is_paired { Expr::new(left(), expr.ty.clone(), expr.span) } else { expr.clone() };
        (value, binding.provenance.clone())
    }

    fn compound(&mut self, expr: &Expr) -> (Expr, Provenance) {
        let (parts, sources): (Vec<_>, Vec<_>) = expr.kind.children().into_iter().map(|it| self.expr(it)).unzip();
        let provenance = match (&expr.kind, parts.as_slice(), sources.as_slice()) {
            (ExprKind::Call(Builtin::Path, _), [text, folder], [source, _]) => {
                let operands = self.path_operands(text, folder, source);
                return (expr.with_children(operands.into()), Provenance::default());
            }
            (ExprKind::Call(Builtin::Shell, _), _, [source]) => source.of_line(),
            (ExprKind::Field(_, name), [base], [source]) => source.of_field(base, name),
            (ExprKind::Call(Builtin::Field, _), [base, key], [source, _]) => match &key.kind {
                ExprKind::Literal(Value::String(name)) => source.of_field(base, name),
                _ => source.of_field(base, "args").merge(source),
            },
            (ExprKind::Call(pick @ (Builtin::Last | Builtin::Index), _), [_, others @ ..], [source, ..]) => source
                .of_element(|folders| {
                    let operands = [folders.clone()].into_iter().chain(others.iter().cloned()).collect();
                    Expr::new(ExprKind::Call(*pick, operands), Type::Json, expr.span)
                }),
            (ExprKind::Named(..), _, [source]) => source.clone(),
            _ => sources.iter().fold(Provenance::default(), Provenance::merge),
        };
        (expr.with_children(parts), provenance)
    }

    fn path_operands(&mut self, text: &Expr, folder: &Expr, source: &Provenance) -> [Expr; 2] {
        let (span, is_of_call) = (text.span, matches!(folder.kind, ExprKind::Folder));
        // What needs no folder, or takes it from the entry, lets a history query be answered as entries are recorded.
        let of_entry = self.entry.as_ref().map(|entry| field(entry, SESSION_FOLDER));
        match (&text.kind, of_entry) {
            (ExprKind::Literal(Value::String(literal)), _) if literal.starts_with(['/', '~']) => {
                return [text.clone(), no_folder(span)];
            }
            (ExprKind::Literal(_), Some(folder)) if !is_of_call => return [text.clone(), folder],
            (ExprKind::Cwd, Some(folder)) if !is_of_call => return [folder, no_folder(span)],
            (ExprKind::Cwd, _) => return [text.clone(), no_folder(span)],
            _ => {}
        }
        let found = if is_of_call { source.folder(&self.current) } else { source.unless_moved(folder.clone()) };
        let folder = found.unwrap_or_else(|unknown| {
            let (label, help) = unknown.explain();
            self.faults.push(error(Code::AmbiguousPath, "this path has no one folder", span, label).with_help(help));
            folder.clone()
        });
        [text.clone(), folder]
    }

    fn comprehension(&mut self, expr: &Expr, list: &Comprehension) -> (Expr, Provenance) {
        let outer = self.entry.clone();
        let steps = list.steps.iter().map(|step| self.step(step, expr)).collect();
        let (head, source) = self.expr(&list.head);
        self.entry = outer;
        let list = Comprehension { steps, head };
        let provenance = source.of_list(&list, &self.current);
        (Expr::new(ExprKind::Comprehension(list), expr.ty.clone(), expr.span), provenance)
    }

    fn step(&mut self, step: &Step, whole: &Expr) -> Step {
        let named = |variable: &Variable| Expr::new(ExprKind::Variable(*variable), Type::Json, whole.span);
        match step {
            Step::If(test) => Step::If(self.expr(test).0),
            Step::History(history) => {
                let binding = Binding { provenance: Provenance::of_entry(), is_paired: false };
                self.variables.insert(history.variable, binding);
                let is_own = !history.source.across_sessions && !matches!(history.source.events, Events::Said);
                self.entry = is_own.then(|| named(&history.variable));
                let filter = history.filter.iter().map(|part| self.expr(part).0).collect();
                Step::History(HistoryLoop { filter, ..history.clone() })
            }
            Step::For(variable, list) => {
                let (mut list, mut provenance) = self.expr(list);
                let folders = provenance.folders.take().filter(|_| whole.mentions(&makes_path));
                let is_paired = folders.is_some();
                if let Some(folders) = folders {
                    let pair = Type::Record([("left".into(), Type::Json), ("right".into(), Type::Json)].into());
                    list = Expr::new(ExprKind::Call(Builtin::Zip, vec![list, folders]), list_of(pair), whole.span);
                    provenance = provenance.in_folder(field(&named(variable), "right"));
                }
                self.variables.insert(*variable, Binding { provenance, is_paired });
                Step::For(*variable, list)
            }
        }
    }
}
