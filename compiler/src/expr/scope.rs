//! What a name means where it stands.

use std::collections::HashMap;

use aura_contract::selector::NodeId;
use aura_grammar::ast::Name;
use aura_ir::expr::Variable;
use aura_ir::{ExprKind, Span, Type};

use super::Term;
use super::narrow::Facts;
use crate::Code;
use crate::checker::Checker;
use crate::report::{error, plain, quote};

/// The kinds of place that an expression can stand in, which differ in what they can read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Place {
    /// A `const` or a bound.
    #[default]
    Constant,
    /// A `fn`, checked apart from any call.
    Function,
    /// A `let`, which may read `result` if only clauses on a result use it.
    Let,
    /// A clause on a call, or the guard of a flow's edge.
    Call(Part),
    /// A clause on a result.
    Result(Part),
    /// The guard of a workflow's edge.
    Guard,
    /// `prove … at`.
    At,
    /// `prove …: always`.
    Always,
}

impl Place {
    /// Whether stored state may depend on what stands here, so that the contract has a digest of it.
    pub fn is_digested(self) -> bool {
        matches!(self, Self::Call(part) | Self::Result(part) if !matches!(part, Part::Obligation | Part::Question))
    }
}

/// The part that an expression plays in a decision.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    /// The condition of a `require` or an `ensure`.
    Obligation,
    /// The condition of an `ask`.
    Question,
    /// The condition of a `taints`, `drops` or `masks`.
    Precaution,
    /// The condition of a `vouches` or a `clears`.
    Grant,
    /// Anything else.
    Other,
}

/// A checked `let`.
pub(crate) struct Let {
    pub term: Term,
    /// Where it reads `result`, if it does.
    pub reads_result: Option<Span>,
}

/// The surroundings of the expression that is being checked.
#[derive(Default)]
pub(crate) struct Scope<'a> {
    /// The node whose `args` are meant; `None` if an error has left it unknown.
    pub node: Option<NodeId>,
    /// The `let`s of the block.
    pub lets: HashMap<&'a str, Let>,
    /// Some of the block could not be read, and may have been a `let`.
    pub garbled: bool,
    pub place: Place,
    /// The whole expression.
    pub span: Span,
    /// The parameters and loop variables, innermost last.
    pub locals: Vec<(&'a str, Term)>,
    /// The calls whose `fn` is being substituted, outermost first.
    pub calls: Vec<Span>,
    pub(super) facts: Facts,
    /// Where the expression reads `result`, if it does.
    pub reads_result: Option<Span>,
    /// It has an error, or uses something that has one.
    pub broken: bool,
    /// It is past a limit, so the rest of it is not looked at.
    pub(super) abandoned: bool,
    pub(super) depth: u32,
    /// How many parts of `fn` bodies have been checked for it.
    pub(super) substituted: u32,
}

/// The names that the language itself puts in scope.
const BUILT_IN: [&str; 6] = ["args", "result", "context", "now", "cwd", "approved"];

impl Scope<'_> {
    /// Starts on a new expression of the same block.
    pub(super) fn begin(&mut self, place: Place, span: Span) {
        let lets = std::mem::take(&mut self.lets);
        *self = Self { node: self.node, lets, garbled: self.garbled, place, span, ..Self::default() };
    }

    pub fn is_built_in(name: &str) -> bool {
        BUILT_IN.contains(&name)
    }

    fn in_function(&self) -> bool {
        self.place == Place::Function || !self.calls.is_empty()
    }
}

impl Checker<'_> {
    pub fn new_variable(&mut self) -> Variable {
        self.variables += 1;
        Variable(self.variables)
    }

    pub(super) fn name(&mut self, name: &Name, span: Span) -> Term {
        let text = name.text.as_str();
        if let Some((_, term)) = self.scope.locals.iter().rev().find(|(local, _)| *local == text) {
            return term.used_at(span);
        }
        if let Some(Let { term, reads_result }) = self.scope.lets.get(text).filter(|_| !self.scope.in_function()) {
            let (term, reads_result) = (term.used_at(span), *reads_result);
            if let Some(read) = reads_result.filter(|_| matches!(self.scope.place, Place::Call(_))) {
                let fault = no_result_yet(format!("{} reads `result`, and there is none yet", quote(text)), span);
                return self.failed(fault.with_label(read, "it is read here"));
            }
            self.scope.reads_result = self.scope.reads_result.or(reads_result);
            return self.reuse(term);
        }
        if text == "state" && self.scope.place == Place::Guard && !self.scope.in_function() {
            return self.make(ExprKind::Args, self.state.ty(), span);
        }
        if let Some(term) = self.definitions.constants.get(self.pack(), text) {
            return self.reuse(term.used_at(span));
        }
        match text {
            "args" | "result" => self.part_of_call(text, span),
            "context" => self.make(ExprKind::Context, self.context.ty.clone(), span),
            "now" => self.make(ExprKind::Now, Type::Time, span),
            "cwd" => self.make(ExprKind::Cwd, Type::String, span),
            "approved" if matches!(self.scope.place, Place::At | Place::Function) => {
                self.make(ExprKind::Approved, Type::Bool, span)
            }
            "approved" => self.failed(
                error(Code::OutOfScope, "`approved` exists only in `prove … at`", span, "not available here")
                    .with_help("to demand approval of a call, write an `ask` rule"),
            ),
            _ => self.unknown_name(text, span),
        }
    }

    fn reuse(&mut self, term: Term) -> Term {
        self.scope.broken |= matches!(term.expr.kind, ExprKind::Fail);
        term
    }

    fn part_of_call(&mut self, name: &str, span: Span) -> Term {
        let missing = |place: &str, help: &str| {
            error(Code::OutOfScope, format!("there is no `{name}` in {place}"), span, "not available here")
                .with_help(help)
        };
        let history =
            "read calls from history, as in `c.args for c in started NODE` or `c.result for c in succeeded NODE`";
        let fault = match (self.scope.place, name) {
            _ if self.scope.in_function() => missing("a `fn`", "pass the value in as a parameter"),
            (Place::Constant, _) => missing("a constant", "use a `let` inside the node"),
            (Place::Always, _) => missing("`always`", history),
            (Place::At, "result") => missing("a property", history),
            (Place::Guard, _) => missing("the guard of a workflow's edge", "read the state, as in `state.KEY`"),
            (Place::Call(_), "result") => no_result_yet("there is no `result` yet".into(), span),
            _ => {
                let Some(node) = self.scope.node.map(|id| self.nodes.get(id)) else { return self.placeholder(span) };
                if name == "args" {
                    return self.make(ExprKind::Args, node.args.clone(), span);
                }
                self.scope.reads_result = self.scope.reads_result.or(Some(span));
                return self.make(ExprKind::Result, node.result.clone(), span);
            }
        };
        self.failed(fault)
    }

    fn unknown_name(&mut self, name: &str, span: Span) -> Term {
        if self.scope.garbled {
            return self.placeholder(span);
        }
        let has_field =
            |ty: &Type| matches!(ty, Type::Record(fields) if crate::types::field_of(fields, name).is_some());
        let fault = error(Code::UnknownName, format!("there is no value named {}", quote(name)), span, "not declared");
        let shown = plain(name);
        let fault = if self.scope.node.is_some_and(|id| has_field(&self.nodes.get(id).args)) {
            fault.with_help(format!("did you mean `args.{shown}`?"))
        } else if has_field(&self.context.ty) {
            fault.with_help(format!("did you mean `context.{shown}`?"))
        } else if self.names.labels.contains(name) {
            fault.with_help(format!("to test the label, write `tainted({shown})`"))
        } else if self.definitions.functions.get(self.pack(), name).is_some() {
            fault.with_help(format!("to call the function, write `{shown}(…)`"))
        } else if self.nodes.by_name.contains_key(name) {
            fault.with_help(format!("for calls of the node, write `started {shown}` or `succeeded {shown}`"))
        } else {
            let locals = self.scope.locals.iter().map(|(local, _)| *local);
            let named = self.scope.lets.keys().copied().chain(self.definitions.constants.names(self.pack()));
            let known = locals.chain(named).chain(BUILT_IN).chain(["true", "false", "null"]);
            let help = "declare it with `const`, or with `let` in this block; a string needs quotes";
            self.report.suggest(fault, name, known, Some(help.into()))
        };
        self.fail_unknown(fault);
        self.placeholder(span)
    }
}

fn no_result_yet(message: String, span: Span) -> aura_ir::Diagnostic {
    error(Code::OutOfScope, message, span, "this is decided before the tool runs")
        .with_help("only `ensure`, `taints`, `vouches` and `clears` see the result")
}
