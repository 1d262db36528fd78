//! What a node's rules tell of how its author thinks. This only ever chooses among readings; the prover decides them.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::{Builtin, Decimal, Value};
use aura_fix::syntax::{Rule, Syntax, walk};
use aura_grammar::ast::{self, BinaryOp, DeclarationKind};

use aura_ir::policy::ClauseKind;
use aura_ir::{Expr, ExprKind, Node};

use crate::words::{among, stems};

/// How a node's rules look at a call.
#[derive(Default)]
pub struct Habits {
    pub asks: bool,
    pub parses_email: bool,
    pub parses_url: bool,
    pub reads_host: bool,
    pub taints: bool,
    /// Some rule adds up a window of all sessions.
    pub sums_sessions: bool,
    /// Some rule counts in such a window.
    pub counts_sessions: bool,
    /// The greatest bound that a rule puts on a count of calls.
    pub quota: Option<Decimal>,
    /// The least bound that a rule puts on a sum over history, or zero if one is no plain number.
    pub least_budget: Option<Decimal>,
    /// The arguments that `once per` spends.
    pub once_keys: Vec<String>,
}

impl Habits {
    pub fn of(node: &Node) -> Self {
        let taints = node.clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Taints { .. }));
        let mut habits = Self { taints, ..Self::default() };
        for clause in node.clauses.iter().filter(|clause| !clause.kind.is_on_result()) {
            habits.asks |= matches!(clause.kind, ClauseKind::Ask(_));
            let is_once = matches!(clause.kind, ClauseKind::Once { .. });
            clause.kind.expressions().into_iter().for_each(|all| all.walk(&mut |expr| habits.note(expr, is_once)));
        }
        habits
    }

    fn note(&mut self, expr: &Expr, is_once: bool) {
        match &expr.kind {
            ExprKind::Call(Builtin::Email, _) => self.parses_email = true,
            ExprKind::Call(Builtin::Url, _) => self.parses_url = true,
            ExprKind::Field(base, name) if is_once && matches!(base.kind, ExprKind::Args) => {
                self.once_keys.push(name.to_string());
            }
            ExprKind::Field(_, name) if name == "host" => self.reads_host = true,
            ExprKind::Call(builtin @ (Builtin::Sum | Builtin::Len), _) => {
                let is_shared = expr.reads_source(&|source| source.across_sessions && source.within.is_some());
                *(if *builtin == Builtin::Sum { &mut self.sums_sessions } else { &mut self.counts_sessions }) |=
                    is_shared;
            }
            ExprKind::Call(Builtin::Less | Builtin::LessOrEqual, sides) => {
                let is_total =
                    |it: &Expr| matches!(it.kind, ExprKind::Call(Builtin::Sum, _)) && it.reads_source(&|_| true);
                let number = |side: &Expr| match side.kind {
                    ExprKind::Literal(Value::Number(number)) => Some(number),
                    _ => None,
                };
                let is_count =
                    |it: &Expr| matches!(it.kind, ExprKind::Call(Builtin::Len, _)) && it.reads_source(&|_| true);
                if sides.iter().any(|side| side.mentions(&is_count)) {
                    self.quota = self.quota.max(sides.iter().find_map(number));
                }
                if sides.iter().any(|side| side.mentions(&is_total)) {
                    let bound = sides.iter().find_map(number).unwrap_or(Decimal::ZERO);
                    self.least_budget = Some(self.least_budget.map_or(bound, |least| least.min(bound)));
                }
            }
            _ => {}
        }
    }
}

/// A test that the policy has given a name: a function such as `is_secret`, or a rule such as `ask large`.
pub struct Quality {
    pub words: Vec<String>,
    pub code: String,
    /// The function's or rule's name.
    pub name: String,
    pub is_rule: bool,
}

/// The named tests of a node.
pub fn qualities(syntax: &Syntax, node: &Node) -> Vec<Quality> {
    let mut qualities = Vec::<Quality>::new();
    for rule in syntax.rules(node) {
        let mut found = Vec::new();
        calls(syntax, &rule, rule.condition, &mut found);
        // A rule's name says what its author meant. Where it counts calls, orders them or picks at raw text, whether it
        // does what was meant is the very thing that needs a proof.
        let is_timeless = !walk(rule.condition).iter().any(|(it, _)| matches!(it.kind, ast::ExprKind::Source(_)));
        let code = format!("({})", rule.expand(rule.condition));
        let mut words = stems(rule.name);
        let is_negative = words.first().is_some_and(|word| among(word, "no not non"));
        words.drain(..usize::from(is_negative));
        if is_timeless
            && !["tainted(", "_with(", "contains(", "matches("].iter().any(|call| code.contains(call))
            && !matches!(rule.condition.kind, ast::ExprKind::Bool(_))
        {
            let code = if is_negative { format!("(not {code})") } else { code };
            found.push(Quality { words, code, name: rule.name.to_owned(), is_rule: true });
        }
        found.retain(|new| !qualities.iter().any(|old| old.words == new.words && old.code == new.code));
        qualities.extend(found);
    }
    qualities
}

fn calls(syntax: &Syntax, rule: &Rule<'_>, expr: &ast::Expr, found: &mut Vec<Quality>) {
    match &expr.kind {
        ast::ExprKind::Not(inner) => calls(syntax, rule, inner, found),
        ast::ExprKind::And(parts) | ast::ExprKind::Or(parts) => {
            parts.iter().for_each(|part| calls(syntax, rule, part, found));
        }
        ast::ExprKind::Call { function, args, .. } => {
            let name = match args.as_slice() {
                [ast::Expr { kind: ast::ExprKind::Comprehension { element, .. }, .. }] => match &element.kind {
                    ast::ExprKind::Call { function, .. } => &function.text,
                    _ => return,
                },
                _ => &function.text,
            };
            let is_declared = |(_, it): (u32, &ast::Declaration)| matches!(&it.kind, DeclarationKind::Function(it) if it.name.text == *name);
            if syntax.declarations().any(is_declared) {
                let mut words = stems(name);
                words.retain(|word| !among(word, "is are was has"));
                found.push(Quality { words, code: rule.expand(expr), name: name.clone(), is_rule: false });
            }
        }
        _ => {}
    }
}

/// The strings that fields are compared with, by field, and the patterns that `glob` is given.
pub fn literals(syntax: &Syntax) -> (BTreeMap<String, BTreeSet<String>>, BTreeSet<String>) {
    let mut constants = BTreeMap::new();
    for (_, declaration) in syntax.declarations() {
        if let DeclarationKind::Const { name, value, .. } = &declaration.kind {
            constants.insert(&name.text, value);
        }
    }
    let strings = |expr: &ast::Expr| -> Vec<String> {
        let named = if let ast::ExprKind::Name(name) = &expr.kind { constants.get(&name.text).copied() } else { None };
        let expr = named.unwrap_or(expr);
        let items = if let ast::ExprKind::List(items) = &expr.kind { items } else { std::slice::from_ref(expr) };
        let text = |it: &ast::Expr| if let ast::ExprKind::String(text) = &it.kind { Some(text.clone()) } else { None };
        items.iter().filter_map(text).collect()
    };
    let (mut literals, mut globs) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
    for (expr, _) in syntax.expressions().flat_map(walk) {
        match &expr.kind {
            ast::ExprKind::Binary {
                op: BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::In | BinaryOp::NotIn,
                left,
                right,
                ..
            } => {
                for (subject, object) in [(left, right), (right, left)] {
                    let field = walk(subject).into_iter().find_map(|(it, _)| match &it.kind {
                        ast::ExprKind::Field { field, .. } => Some(field.text.clone()),
                        _ => None,
                    });
                    field.into_iter().for_each(|field| literals.entry(field).or_default().extend(strings(object)));
                }
            }
            ast::ExprKind::Call { function, args, .. } if function.text == "glob" => {
                globs.extend(args.last().map(&strings).unwrap_or_default());
            }
            _ => {}
        }
    }
    (literals, globs)
}
