//! A compiled policy as it was written, for whatever has to quote or edit its text.

use aura_grammar::ast::{Clause, ClauseKind, Declaration, DeclarationKind, Expr, ExprKind, File};
use aura_ir::{Node, SourceFiles, Span};

/// The longest text that expanding `let`s may give. Each can double it.
const MAX_EXPANSION: usize = 8000;

/// The syntax trees of a policy's files.
pub struct Syntax {
    files: Vec<(String, File)>,
}

/// A `require` or an `ask`, with the block whose `let`s it sees.
pub struct Rule<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it tests.
    pub condition: &'a Expr,
    block: &'a [Clause],
    text: &'a str,
}

impl Syntax {
    /// Parses the files again. Tool lists come out empty.
    pub fn of(sources: &SourceFiles) -> Self {
        let parse = |file: &aura_ir::source::SourceFile| {
            let is_json = file.text.trim_start().starts_with(['{', '[']);
            (file.text.clone(), if is_json { File::default() } else { aura_grammar::parse(&file.text).file })
        };
        Self { files: sources.iter().map(parse).collect() }
    }

    /// Every declaration, with the position of its file.
    pub fn declarations(&self) -> impl Iterator<Item = (u32, &Declaration)> {
        (0..).zip(&self.files).flat_map(|(file, (_, tree))| tree.declarations.iter().map(move |it| (file, it)))
    }

    /// The declaration that a span lies in.
    pub fn around(&self, span: Span) -> Option<&Declaration> {
        let declarations = &self.files.get(span.file as usize)?.1.declarations;
        declarations.iter().find(|it| it.span.start <= span.start && span.end <= it.span.end)
    }

    /// The `node` that declares a node, with the position of its file.
    pub fn declaration_of(&self, node: &Node) -> Option<(u32, &Declaration)> {
        let declaration = self.around(node.span).filter(|it| matches!(it.kind, DeclarationKind::Node(_)))?;
        Some((node.span.file, declaration))
    }

    /// The rules on a node's calls, its own and those from `each`.
    pub fn rules(&self, node: &Node) -> Vec<Rule<'_>> {
        let rule = |span: Span| {
            let block = clauses(self.around(span)?);
            let clause = block.iter().find(|it| it.span.start == span.start)?;
            let (ClauseKind::Require(rule) | ClauseKind::Ask(rule)) = &clause.kind else { return None };
            let text = &self.files[span.file as usize].0;
            Some(Rule { name: &rule.name.text, condition: &rule.condition, block, text })
        };
        node.clauses.iter().filter_map(|clause| rule(clause.span)).collect()
    }

    /// The bodies of all functions, `let`s and rules.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.declarations().flat_map(|(_, declaration)| bodies(declaration))
    }

    /// As [`Self::expressions`], of the declaration that a span lies in.
    pub fn expressions_in(&self, span: Span) -> Vec<&Expr> {
        self.around(span).into_iter().flat_map(bodies).collect()
    }
}

fn bodies(declaration: &Declaration) -> impl Iterator<Item = &Expr> {
    let body = if let DeclarationKind::Function(it) = &declaration.kind { Some(&it.body) } else { None };
    let of_clauses = clauses(declaration).iter().filter_map(|clause| match &clause.kind {
        ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => Some(&rule.condition),
        ClauseKind::Let { value, .. } => Some(value),
        _ => None,
    });
    of_clauses.chain(body)
}

/// The clauses of a `node` or an `each`.
pub fn clauses(declaration: &Declaration) -> &[Clause] {
    match &declaration.kind {
        DeclarationKind::Node(node) => &node.clauses,
        DeclarationKind::Each { clauses, .. } => clauses,
        _ => &[],
    }
}

impl<'a> Rule<'a> {
    fn lets(&self) -> impl Iterator<Item = (&'a str, &'a Expr)> + use<'a> {
        self.block.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Let { name, value, .. } => Some((name.text.as_str(), value)),
            _ => None,
        })
    }

    /// Its condition, and the values of the `let`s beside it.
    pub fn expressions(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.lets().map(|(_, value)| value).chain([self.condition])
    }

    /// The text of a part of it on one line, with each `let` written out so that it means the same elsewhere.
    pub fn expand(&self, expr: &Expr) -> String {
        let mut text = String::new();
        self.write(expr, &[], &mut text);
        let mut file = SourceFiles::default();
        file.add("", &text);
        file.one_line(Span { file: 0, start: 0, end: text.len() as u32 })
    }

    fn write(&self, expr: &Expr, bound: &[&str], out: &mut String) {
        if out.len() > MAX_EXPANSION {
            // No expression holds this, so what is cut short cannot compile.
            return out.push('…');
        }
        if let ExprKind::Name(name) = &expr.kind
            && !bound.contains(&name.text.as_str())
            && let Some((_, value)) = self.lets().find(|(it, value)| *it == name.text && !within(expr, value))
        {
            let is_tight = matches!(value.kind, ExprKind::Call { .. } | ExprKind::Field { .. } | ExprKind::Name(_));
            out.push_str(if is_tight { "" } else { "(" });
            self.write(value, &[], out);
            return out.push_str(if is_tight { "" } else { ")" });
        }
        let bound = [bound, &variables(expr)].concat();
        let (mut at, mut parts) = (expr.span.start as usize, expr.children());
        parts.sort_by_key(|part| part.span.start);
        for part in parts {
            out.push_str(self.text.get(at..part.span.start as usize).unwrap_or_default());
            self.write(part, &bound, out);
            at = part.span.end as usize;
        }
        out.push_str(self.text.get(at..expr.span.end as usize).unwrap_or_default());
    }
}

fn within(inner: &Expr, outer: &Expr) -> bool {
    outer.span.start <= inner.span.start && inner.span.end <= outer.span.end
}

fn variables(expr: &Expr) -> Vec<&str> {
    let ExprKind::Comprehension { generators, .. } = &expr.kind else { return Vec::new() };
    generators.iter().map(|generator| generator.variable.text.as_str()).collect()
}

/// An expression and all inside it, outermost first, each with whether it stands outside every `for`.
pub fn walk(expr: &Expr) -> Vec<(&Expr, bool)> {
    let (mut all, mut pending) = (Vec::new(), vec![(expr, true)]);
    while let Some((expr, is_closed)) = pending.pop() {
        all.push((expr, is_closed));
        let is_closed = is_closed && variables(expr).is_empty();
        pending.extend(expr.children().into_iter().rev().map(|child| (child, is_closed)));
    }
    all
}
