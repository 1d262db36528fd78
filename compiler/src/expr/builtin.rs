//! Calls, and the types of the built-in functions.

use aura_contract::pattern::PatternError;
use aura_contract::{Builtin, Decimal, Value};
use aura_grammar::ast;
use aura_ir::{ExprKind, Span, Type};

use super::Term;
use crate::Code;
use crate::checker::Checker;
use crate::limits::{MAX_TYPE_DEPTH, MAX_TYPE_SIZE};
use crate::names::Kind;
use crate::patterns::Refusal;
use crate::report::{error, past_limit, quote};
use crate::types::{list_of, map_of, measure, optional, required};

/// Each built-in function, with the names of its parameters. `matches` and `tainted` have forms of their own.
const FUNCTIONS: [(&str, Option<Builtin>, &str); 40] = [
    ("any", Some(Builtin::Any), "bools"),
    ("all", Some(Builtin::All), "bools"),
    ("count", Some(Builtin::Len), "list"),
    ("len", Some(Builtin::Len), "value"),
    ("sum", Some(Builtin::Sum), "list"),
    ("min", Some(Builtin::Min), "list"),
    ("max", Some(Builtin::Max), "list"),
    ("last", Some(Builtin::Last), "list"),
    ("distinct", Some(Builtin::Distinct), "list"),
    ("range", Some(Builtin::Range), "n"),
    ("zip", Some(Builtin::Zip), "left, right"),
    ("keys", Some(Builtin::Keys), "map"),
    ("values", Some(Builtin::Values), "map"),
    ("abs", Some(Builtin::Abs), "x"),
    ("round", Some(Builtin::Round), "x, digits"),
    ("number", Some(Builtin::ParseNumber), "text"),
    ("time", Some(Builtin::ParseTime), "text"),
    ("lower", Some(Builtin::Lower), "text"),
    ("upper", Some(Builtin::Upper), "text"),
    ("trim", Some(Builtin::Trim), "text"),
    ("split", Some(Builtin::Split), "text, separator"),
    ("starts_with", Some(Builtin::StartsWith), "text, prefix"),
    ("ends_with", Some(Builtin::EndsWith), "text, suffix"),
    ("contains", Some(Builtin::Contains), "text, part"),
    ("contains_words", Some(Builtin::ContainsWords), "text, words"),
    ("numbers", Some(Builtin::Numbers), "text"),
    ("path", Some(Builtin::Path), "text"),
    ("url", Some(Builtin::Url), "text"),
    ("urls", Some(Builtin::Urls), "text"),
    ("email", Some(Builtin::Email), "text"),
    ("shell", Some(Builtin::Shell), "text"),
    ("sql", Some(Builtin::Sql), "text"),
    ("under", Some(Builtin::Under), "path, dir"),
    ("glob", Some(Builtin::Glob), "path, pattern"),
    ("in_domain", Some(Builtin::InDomain), "url, domain"),
    ("has_secret", Some(Builtin::HasSecret), "text"),
    ("looks_injected", Some(Builtin::LooksInjected), "text"),
    ("jackknife", Some(Builtin::Jackknife), "values, alpha"),
    ("matches", None, "text, regex"),
    ("tainted", None, "label"),
];

impl<'a> Checker<'a> {
    pub fn is_built_in_function(name: &str) -> bool {
        FUNCTIONS.iter().any(|(function, ..)| *function == name)
    }

    pub(super) fn call(&mut self, function: &ast::Name, args: &'a [ast::Expr], span: Span) -> Term {
        if function.text == "tainted" {
            return self.tainted(args, span);
        }
        let args = args.iter().map(|arg| self.expr(arg)).collect();
        match self.definitions.functions.get(self.pack(), &function.text).cloned() {
            Some(Some(defined)) => self.substitute(&defined, args, span),
            Some(None) => self.placeholder(span),
            None => self.call_built_in(function, args, span),
        }
    }

    fn tainted(&mut self, args: &[ast::Expr], span: Span) -> Term {
        let label = match args {
            [ast::Expr { kind: ast::ExprKind::Name(label), .. }] => self.position_of(Kind::Label, label),
            [ast::Expr { kind: ast::ExprKind::Error, .. }] => None,
            [other] => {
                let fault = error(
                    Code::TypeMismatch,
                    "`tainted` takes the name of a label",
                    self.at(other.span),
                    "not a label",
                );
                return self.failed(fault.with_help(
                    "a label covers the whole session, as in `tainted(untrusted)`; test a value with `from`",
                ));
            }
            _ => return self.failed(wrong_count("tainted", &["label"], args.len(), span)),
        };
        match label {
            Some(label) => self.make(ExprKind::Tainted(label), Type::Bool, span),
            None => self.placeholder(span),
        }
    }

    fn call_built_in(&mut self, function: &ast::Name, args: Vec<Term>, span: Span) -> Term {
        let name = function.text.as_str();
        let Some(&(_, builtin, parameters)) = FUNCTIONS.iter().find(|(function, ..)| *function == name) else {
            self.unknown_function(function);
            return self.placeholder(span);
        };
        let parameters: Vec<_> = parameters.split(", ").collect();
        match (builtin, args.as_slice()) {
            (Some(builtin @ (Builtin::Min | Builtin::Max)), [_, _, ..]) => self.extreme_of_several(builtin, args, span),
            (Some(builtin), [a]) if parameters.len() == 1 => self.unary(builtin, a.clone(), span),
            (Some(builtin), [a, b]) if parameters.len() == 2 => self.of_two(builtin, a.clone(), b.clone(), span),
            (None, [text, regex]) => self.matches(text.clone(), regex.clone(), span),
            _ => self.failed(wrong_count(name, &parameters, args.len(), span)),
        }
    }

    fn unknown_function(&mut self, function: &ast::Name) {
        let (name, span) = (function.text.as_str(), self.at(function.span));
        let fault = error(Code::UnknownFunction, format!("there is no function {}", quote(name)), span, "not declared");
        let known = FUNCTIONS.iter().map(|(name, ..)| *name).chain(self.definitions.functions.names(self.pack()));
        let fault = self.report.suggest(fault, name, known, Some("define it with `fn`".into()));
        self.fail_unknown(fault);
    }

    fn unary(&mut self, builtin: Builtin, operand: Term, span: Span) -> Term {
        let operand = self.present(operand);
        let (operand, ty) = match builtin {
            Builtin::Len => match operand.ty {
                Type::List(_) | Type::Map(_) | Type::String | Type::Enum(_) | Type::Json | Type::Never => {
                    (operand, Type::Int)
                }
                _ => return self.failed(self.unexpected(&operand, "a list, a map or a string")),
            },
            Builtin::Any | Builtin::All => (self.expect(operand, &list_of(Type::Bool)), Type::Bool),
            Builtin::Sum => self.quantities(operand, &[Type::Int, Type::Duration]),
            Builtin::Min | Builtin::Max => {
                let (list, element) = self.quantities(operand, &[Type::Int, Type::Duration, Type::Time]);
                (list, optional(element))
            }
            Builtin::Last => self.as_list(operand),
            Builtin::Distinct => {
                let (list, element) = self.as_list(operand);
                (list, list_of(element))
            }
            Builtin::Range => (self.expect(operand, &Type::Int), list_of(Type::Int)),
            Builtin::Keys | Builtin::Values => {
                let value = match &operand.ty {
                    Type::Map(value) => (**value).clone(),
                    Type::Json | Type::Never => operand.ty.clone(),
                    _ => return self.failed(self.unexpected(&operand, "a map")),
                };
                (
                    self.expect(operand, &map_of(value.clone())),
                    list_of(if builtin == Builtin::Keys { Type::String } else { value }),
                )
            }
            Builtin::Abs => {
                let operand = self.numeric(operand);
                (operand.clone(), operand.ty)
            }
            Builtin::Path | Builtin::Url | Builtin::Urls | Builtin::Email | Builtin::Shell | Builtin::Sql => {
                return self.parse(builtin, operand, span);
            }
            Builtin::HasSecret | Builtin::LooksInjected => (self.expect(operand, &Type::String), Type::Bool),
            Builtin::Numbers => (self.expect(operand, &Type::String), list_of(Type::Number)),
            Builtin::ParseNumber => (self.expect(operand, &Type::String), Type::Number),
            Builtin::ParseTime => (self.expect(operand, &Type::String), Type::Time),
            _ => (self.expect(operand, &Type::String), Type::String),
        };
        self.apply(builtin, [operand], ty, span)
    }

    /// `term` as a list of numbers, or of one of those other types, and the type of its elements.
    fn quantities(&mut self, term: Term, others: &[Type]) -> (Term, Type) {
        let (list, element) = match &term.ty {
            Type::Json => (term, Type::Number),
            _ => self.as_list(term),
        };
        if element == Type::Never && !self.report.is_empty() {
            return (list, element);
        }
        let element = match required(&element) {
            Type::Never => Type::Int,
            element if others.contains(element) => element.clone(),
            _ => Type::Number,
        };
        (self.expect(list, &list_of(element.clone())), element)
    }

    fn extreme_of_several(&mut self, builtin: Builtin, args: Vec<Term>, span: Span) -> Term {
        let args: Vec<_> = args.into_iter().map(|arg| self.present(arg)).collect();
        let kind = args.iter().map(|arg| &arg.ty).find(|ty| matches!(ty, Type::Time | Type::Duration));
        let ints = args.iter().all(|arg| matches!(arg.ty, Type::Int | Type::Never));
        let ty = kind.cloned().unwrap_or(if ints { Type::Int } else { Type::Number });
        let args = args.into_iter().map(|arg| self.expect(arg, &ty)).collect();
        let list = self.list_of_terms(args, span);
        let extreme = self.apply(builtin, [list], optional(ty.clone()), span);
        self.make(ExprKind::Present(extreme.expr), ty, span)
    }

    fn of_two(&mut self, builtin: Builtin, a: Term, b: Term, span: Span) -> Term {
        let (operands, ty) = match builtin {
            Builtin::Zip => {
                let ((a, left), (b, right)) = (self.as_list(a), self.as_list(b));
                let pair = Type::Record([("left".into(), left), ("right".into(), right)].into());
                let (size, depth) = measure(&pair);
                // Imported types may nest deeper than written ones.
                if size > MAX_TYPE_SIZE || depth > 4 * MAX_TYPE_DEPTH || !self.grow(size, span) {
                    let message =
                        format!("the type of these pairs has more than {MAX_TYPE_SIZE} parts, or nests too deep");
                    return self.failed(past_limit(message, span, "zip only the fields that the rule reads"));
                }
                ([a, b], list_of(pair))
            }
            Builtin::Jackknife => {
                let interval = Type::Record([("high".into(), Type::Number), ("low".into(), Type::Number)].into());
                ([self.expect(a, &list_of(Type::Number)), self.expect(b, &Type::Number)], interval)
            }
            Builtin::Under => return self.under(a, b, span),
            Builtin::Glob => return self.glob(a, b, span),
            Builtin::InDomain => return self.in_domain(a, b, span),
            Builtin::Round => {
                let to_whole =
                    matches!(b.expr.kind, ExprKind::Literal(Value::Number(digits)) if digits <= Decimal::ZERO);
                let ty = if to_whole || a.ty == Type::Int { Type::Int } else { Type::Number };
                ([self.expect(a, &Type::Number), self.expect(b, &Type::Int)], ty)
            }
            Builtin::Contains if matches!(a.ty, Type::List(_) | Type::Map(_)) => {
                return self.failed(
                    self.unexpected(&a, "`string`").with_help("to look for an element or a key, write `x in xs`"),
                );
            }
            _ => {
                let ty = if builtin == Builtin::Split { list_of(Type::String) } else { Type::Bool };
                ([self.expect(a, &Type::String), self.expect(b, &Type::String)], ty)
            }
        };
        self.apply(builtin, operands, ty, span)
    }

    fn matches(&mut self, text: Term, regex: Term, span: Span) -> Term {
        const SMALLER_COUNTS: &str = "use smaller counts in `{…}`, and bound the length with `len`";
        let (text, regex) = (self.expect(text, &Type::String), self.expect(regex, &Type::String));
        let Some(Value::String(source)) = self.constant(&regex, "a regular expression") else {
            // In a `fn`, the pattern may be a parameter, and is then checked at each call.
            return self.never([text, regex], Type::Bool, span);
        };
        let fault = match self.importer.patterns.whole(&source) {
            Ok(pattern) => return self.make(ExprKind::Matches(text.expr, pattern), Type::Bool, span),
            Err(Refusal::Invalid(PatternError::Syntax { message, .. })) => {
                error(Code::InvalidRegex, "this regular expression is malformed", regex.span, message).with_help(
                    "put `\\` before a sign that stands for itself; there are no look-arounds or back-references",
                )
            }
            Err(Refusal::TooMany) if self.report.has(Code::LimitExceeded) => return self.placeholder(span),
            Err(cause @ Refusal::TooMany) => past_limit(cause.to_string(), regex.span, SMALLER_COUNTS),
            Err(Refusal::Invalid(PatternError::TooLarge)) => {
                error(Code::InvalidRegex, "this regular expression is too large", regex.span, "past the limit")
                    .with_help(SMALLER_COUNTS)
            }
        };
        self.failed(fault)
    }
}

/// The error for a call with too few or too many arguments.
pub(crate) fn wrong_count(name: &str, parameters: &[&str], given: usize, span: Span) -> aura_ir::Diagnostic {
    let arguments = |count| format!("{count} argument{}", if count == 1 { "" } else { "s" });
    let form = quote(&format!("{name}({})", parameters.join(", ")));
    error(
        Code::ArgumentCount,
        format!("{} takes {}", quote(name), arguments(parameters.len())),
        span,
        format!("this has {}", arguments(given)),
    )
    .with_help(format!("it is called as {form}; a value before the dot counts as the first argument"))
}
