//! `unguarded_argument`: an `@outbound` node has a destination that no rule reads.

use std::collections::HashMap;

use aura_contract::selector::NameSet;
use aura_contract::shape::{Check as ShapeCheck, FieldShape};
use aura_contract::{Builtin, Shape, Text};
use aura_ir::expr::{Step, Variable};
use aura_ir::policy::{ClauseKind, OUTBOUND};
use aura_ir::{Check, Diagnostic, Expr, ExprKind};

use super::calls::{Calls, is_literal};
use super::words::{listed, quoted};
use super::{Checker, Finding};

/// Words that make a name a destination, also with a plural ending.
const DESTINATIONS: [&str; 20] = [
    "address",
    "bcc",
    "cc",
    "channel",
    "dest",
    "destination",
    "domain",
    "email",
    "endpoint",
    "host",
    "hostname",
    "href",
    "iban",
    "link",
    "payee",
    "phone",
    "recipient",
    "uri",
    "url",
    "webhook",
];
/// Last words that make a name something else, as in `email_body` or `to_date`.
const NOT_DESTINATIONS: [&str; 14] = [
    "body",
    "content",
    "count",
    "currency",
    "date",
    "description",
    "format",
    "label",
    "message",
    "subject",
    "text",
    "time",
    "title",
    "type",
];
/// The `format`s of JSON Schema that name a destination.
const FORMATS: [&str; 11] = [
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "uri",
    "uri-reference",
    "url",
];

/// Field names from `args` downwards. A list or a map adds none.
type Path = Vec<Text>;

pub(super) fn check(checker: &Checker, calls: &Calls) -> Option<Finding> {
    if is_literal(&calls.has_any(NameSet::of(OUTBOUND)), false) || calls.is_switched_off() {
        return None;
    }
    let mut reads = Reads::default();
    let gates = calls.call_gates();
    let deciding = gates.iter().filter(|gate| !matches!(gate.clause.kind, ClauseKind::Once { .. }));
    deciding.map(|gate| gate.expr).chain(checker.guards(calls.id)).for_each(|expr| reads.record(expr));

    let mut unread = destinations(&calls.node.signature.args);
    unread.retain(|path| !reads.paths.iter().any(|read| path.starts_with(read) || read.starts_with(path)));
    let first = unread.first()?;
    let names = listed(unread.iter().map(|path| quoted(&path.join("."))));
    let noun = if unread.len() == 1 { "destination" } else { "destinations" };
    let message = format!("no rule of {} reads the {noun} {names}", quoted(&calls.node.name));
    let label = format!("`@outbound`, and the agent may put anything in {names}");
    let example = quoted(&format!("require known: args.{} from user", first[0]));
    let diagnostic = Diagnostic::finding(Check::UnguardedArgument, message, calls.node.span, label)
        .with_help(format!("add a rule such as {example}"));
    Some(Finding::new(Check::UnguardedArgument, calls.id, diagnostic))
}

/// The destinations inside a shape, innermost only.
fn destinations(shape: &Shape) -> Vec<Path> {
    let in_field = |field: &FieldShape| {
        let mut paths = destinations(&field.shape);
        if paths.is_empty() && is_destination_name(&field.name) && holds_free_text(&field.shape) {
            paths.push(Path::new());
        }
        paths.iter_mut().for_each(|path| path.insert(0, field.name.clone()));
        paths
    };
    let mut paths: Vec<_> = match shape {
        Shape::String(string) if string.format.as_deref().is_some_and(|format| FORMATS.contains(&format)) => {
            vec![Path::new()]
        }
        Shape::Record(record) => record.fields.iter().flat_map(in_field).collect(),
        _ => parts(shape).iter().flat_map(destinations).collect(),
    };
    paths.sort();
    paths.dedup();
    paths
}

/// The shapes that a value of this one is, or holds, under the same path.
fn parts(shape: &Shape) -> &[Shape] {
    match shape {
        Shape::List(list) => std::slice::from_ref(&list.item),
        Shape::Map(inner) | Shape::Optional(inner) => std::slice::from_ref(inner),
        Shape::Checked(check) => match &**check {
            ShapeCheck::AnyOf(shapes) | ShapeCheck::ExactlyOne(shapes) | ShapeCheck::AllOf(shapes) => shapes,
            _ => &[],
        },
        _ => &[],
    }
}

fn holds_free_text(shape: &Shape) -> bool {
    match shape {
        Shape::String(_) | Shape::Json | Shape::Checked(_) | Shape::Map(_) => true,
        Shape::Record(record) => record.fields.iter().any(|field| holds_free_text(&field.shape)),
        _ => parts(shape).iter().any(holds_free_text),
    }
}

fn is_destination_name(name: &str) -> bool {
    let words = words(name);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    let names_one = |word: &String| {
        DESTINATIONS
            .iter()
            .any(|known| word.strip_prefix(known).is_some_and(|ending| matches!(ending, "" | "s" | "es")))
    };
    !NOT_DESTINATIONS.contains(&last.as_str()) && (first == "to" || last == "to" || words.iter().any(names_one))
}

/// The words of a name in snake, kebab or camel case, in lower case.
fn words(name: &str) -> Vec<String> {
    let chars: Vec<_> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &char) in chars.iter().enumerate() {
        let follows_lower = at > 0 && chars[at - 1].is_lowercase();
        // The `P` of `URLPath` starts a word, and the `L` of `URLs` does not.
        let starts_lower = chars[at + 1..].iter().take(2).filter(|next| next.is_lowercase()).count() == 2
            && chars[at + 1].is_lowercase();
        if char.is_uppercase() && (follows_lower || starts_lower) {
            spaced.push(' ');
        }
        spaced.push(if char.is_alphabetic() { char } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// The parts of the arguments that expressions read.
#[derive(Default)]
struct Reads {
    paths: Vec<Path>,
    /// The variables that loop over a part of the arguments.
    variables: HashMap<Variable, Path>,
}

impl Reads {
    fn record(&mut self, expr: &Expr) {
        let path = self.follow(expr);
        self.paths.extend(path);
    }

    /// The part of the arguments that `expr` merely selects, if it does. Whatever else it reads is recorded.
    fn follow(&mut self, expr: &Expr) -> Option<Path> {
        match &expr.kind {
            ExprKind::Args => return Some(Path::new()),
            ExprKind::Variable(variable) => return self.variables.get(variable).cloned(),
            ExprKind::Field(base, name) => return self.follow(base).map(|path| [path, vec![name.clone()]].concat()),
            ExprKind::Present(inner) | ExprKind::Named(_, inner) | ExprKind::Cast(inner, _) => {
                return self.follow(inner);
            }
            ExprKind::OrElse(inner, other) => {
                self.record(other);
                return self.follow(inner);
            }
            ExprKind::Call(Builtin::Index, operands) if operands.len() == 2 => {
                self.record(&operands[1]);
                return self.follow(&operands[0]);
            }
            ExprKind::Comprehension(list) => {
                for step in &list.steps {
                    if let Some(variable) = step.variable() {
                        let over = if let Step::For(_, items) = step { self.follow(items) } else { None };
                        match over {
                            Some(path) => self.variables.insert(variable, path),
                            None => self.variables.remove(&variable),
                        };
                    }
                    if !matches!(step, Step::For(..)) {
                        step.expressions().iter().for_each(|filter| self.record(filter));
                    }
                }
                self.record(&list.head);
            }
            kind => kind.children().into_iter().for_each(|child| self.record(child)),
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::is_destination_name;

    #[test]
    fn a_destination_is_a_whole_word_in_any_case() {
        for name in
            ["to", "CC", "reply_to", "toAddresses", "callbackURL", "imageURLs", "URLPath", "web-hook-url", "cc2"]
        {
            assert!(is_destination_name(name), "{name}");
        }
        for name in ["account", "token", "curl", "ghost", "success", "email_body", "toDate", "time_to_live", "", "_"] {
            assert!(!is_destination_name(name), "{name}");
        }
    }
}
