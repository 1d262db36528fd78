//! Turns "give this node that clause" into edits that fit the file's layout.

use std::collections::BTreeSet;

use aura_driver::outcome::Outcome;
use aura_grammar::ast::{self, Clause, ClauseKind, Declaration, DeclarationKind, Signature};
use aura_grammar::statement::spell_name;
use aura_ir::{Node, Policy, Span};

use crate::Edit;
use crate::syntax::{Syntax, clauses};

/// Words that two versions of one rule may differ in.
const MODIFIERS: [&str; 8] = ["started", "succeeded", "failed", "since", "across", "sessions", "within", "not"];

/// A patch that has yet to be vetted.
#[derive(Clone, Default)]
pub struct Candidate {
    pub title: String,
    pub edits: Vec<Edit>,
}

impl Candidate {
    /// Both patches.
    pub fn and(&self, other: &Self) -> Self {
        Self { title: format!("{}, and {}", self.title, other.title), edits: [&self.edits[..], &other.edits].concat() }
    }
}

/// A policy that is about to be edited.
pub struct Draft<'a> {
    pub outcome: &'a Outcome,
    pub policy: &'a Policy,
    pub syntax: Syntax,
    /// The root file.
    pub text: &'a str,
}

impl<'a> Draft<'a> {
    pub fn of(outcome: &'a Outcome) -> Option<Self> {
        let text = &outcome.sources.get(0)?.text;
        Some(Self { outcome, policy: outcome.policy.as_ref()?, syntax: Syntax::of(&outcome.sources), text })
    }

    /// The root file with the edits made.
    pub fn apply(&self, edits: &[Edit]) -> String {
        let mut edits: Vec<_> = edits.iter().collect();
        edits.sort_by_key(|edit| edit.range.start);
        let (mut text, mut at) = (String::new(), 0);
        for edit in edits {
            text += self.text.get(at..edit.range.start).unwrap_or_default();
            text += &edit.text;
            at = edit.range.end;
        }
        text + &self.text[at..]
    }

    /// The edit, with the comments of the text that it rewrites in front of the new text.
    pub fn keeping_comments(&self, edit: Edit) -> Edit {
        let line = self.text[..edit.range.start].rsplit('\n').next().unwrap_or_default();
        let indentation = &line[..line.len() - line.trim_start().len()];
        let (mut kept, mut start) = (String::new(), edit.range.start);
        for piece in self.text[edit.range.clone()].split_inclusive('\n') {
            let span = Span { file: 0, start: start as u32, end: (start + piece.len()) as u32 };
            let comment = piece.trim().strip_prefix(&self.outcome.sources.one_line(span)).unwrap_or_default().trim();
            if !comment.is_empty() && !edit.text.is_empty() && !edit.text.contains(comment) {
                kept += &format!("{comment}\n{indentation}  ");
            }
            start += piece.len();
        }
        Edit { text: kept + &edit.text, ..edit }
    }

    /// A part of some file, on one line.
    pub fn quote(&self, file: u32, span: ast::Span) -> String {
        self.outcome.sources.one_line(Span { file, start: span.start, end: span.end })
    }

    /// The declaration in the root file of the one node that a selector names, if it declares no other.
    fn own_declaration(&self, selector: &str) -> Option<(&'a Node, &Declaration)> {
        let node = self.policy.nodes.iter().find(|node| spell_name(&node.name) == selector)?;
        let (file, declaration) = self.syntax.declaration_of(node)?;
        let is_alone = matches!(&declaration.kind, DeclarationKind::Node(it) if matches!(it.targets[..], [ast::NodeTarget::Name(_)]));
        (file == 0 && is_alone).then_some((node, declaration))
    }

    /// The ways to have a rule: in place of one that is much like it, beside the others, or in place of one that it may
    /// make redundant.
    pub fn rule(&self, selector: &str, keyword: &str, name: &str, condition: &str) -> Vec<Candidate> {
        let words = |text: &str| -> BTreeSet<String> {
            let outside_strings = text.split('"').step_by(2).collect::<String>();
            let words = outside_strings.split(|char: char| !char.is_alphanumeric() && char != '_');
            words
                .filter(|word| word.starts_with(char::is_alphabetic) && !MODIFIERS.contains(word))
                .map(String::from)
                .collect()
        };
        let tighten = |clause: &Clause, is_close: bool| {
            let rule = match (&clause.kind, keyword) {
                (ClauseKind::Require(rule), "require") | (ClauseKind::Ask(rule), "ask") => rule,
                _ => return None,
            };
            let old = self.quote(0, rule.condition.span);
            let (had, has) = (words(&old), words(condition));
            let shared = had.intersection(&has).count();
            let is_like = condition == "true" || shared == had.len() && 2 * shared > has.len();
            (old != condition && is_like == is_close && (is_like || 2 * shared >= has.len())).then(|| Candidate {
                title: format!("tighten `{}` of `{selector}` to `{condition}`", rule.name.text),
                edits: vec![Edit { range: rule.condition.span.range(), text: condition.to_owned() }],
            })
        };
        let own = self.own_declaration(selector).map(|(_, declaration)| clauses(declaration)).unwrap_or_default();
        let tightened = |is_close| own.iter().filter_map(move |clause| tighten(clause, is_close));
        tightened(true).chain([self.new_rule(selector, keyword, name, condition)]).chain(tightened(false)).collect()
    }

    /// Adds a rule, under a name that its node does not have yet.
    pub fn new_rule(&self, selector: &str, keyword: &str, name: &str, condition: &str) -> Candidate {
        let nodes =
            self.own_declaration(selector).map_or(&self.policy.nodes[..], |(node, _)| std::slice::from_ref(node));
        let taken: BTreeSet<_> = nodes.iter().flat_map(|node| self.syntax.rules(node)).map(|rule| rule.name).collect();
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|copy| format!("{name}_{copy}")));
        let name = spell_name(&names.find(|name| !taken.contains(name.as_str())).unwrap_or_default());
        self.clause(selector, &format!("{keyword} {name}: {condition}"))
    }

    /// Adds a clause to the nodes of a selector.
    pub fn clause(&self, selector: &str, clause: &str) -> Candidate {
        let edit = match self.own_declaration(selector) {
            Some((_, declaration)) => self.inside(declaration, clause),
            None => {
                let has_clauses = |(file, it): &(u32, &Declaration)| {
                    *file == 0 && matches!(it.kind, DeclarationKind::Node(_) | DeclarationKind::Each { .. })
                };
                let last = self.syntax.declarations().filter(has_clauses).last().map(|(_, it)| it.span.end as usize);
                let at = self.end_of_line(last.unwrap_or(self.text.trim_end().len()));
                let is_declared = self.syntax.declaration_of(&self.policy.nodes[0]).is_some();
                let head = if selector == "end" && !is_declared { "node" } else { "each" };
                Edit { range: at..at, text: format!("\n\n{head} {selector} {{\n  {clause}\n}}") }
            }
        };
        Candidate { title: format!("add `{clause}` to `{selector}`"), edits: vec![edit] }
    }

    /// `at`, or the end of its line if only a comment follows.
    fn end_of_line(&self, at: usize) -> usize {
        let rest = self.text[at..].split('\n').next().unwrap_or_default();
        if rest.trim_start().starts_with("//") { at + rest.len() } else { at }
    }

    /// The white space before `at`, if nothing else is before it on its line.
    pub fn indentation(&self, at: usize) -> Option<&'a str> {
        let before = self.text[..at].rsplit('\n').next()?;
        before.trim().is_empty().then_some(before)
    }

    fn inside(&self, declaration: &Declaration, clause: &str) -> Edit {
        let end = declaration.span.end as usize;
        let body = clauses(declaration);
        let (Some(first), Some(last)) = (body.first(), body.last()) else {
            let DeclarationKind::Node(node) = &declaration.kind else {
                return Edit { range: end..end, text: String::new() };
            };
            let signature = if let Signature::Written(fields) = &node.signature { Some(fields.span) } else { None };
            let head =
                node.result.as_ref().map(|it| it.span).or(signature).or(node.targets.last().map(ast::NodeTarget::span));
            let has_braces = self.text[head.map_or(end, |span| span.end as usize)..end].contains('{');
            return match has_braces {
                true => Edit { range: self.text[..end - 1].trim_end().len()..end - 1, text: format!("\n  {clause}\n") },
                false => Edit { range: end..end, text: format!(" {{\n  {clause}\n}}") },
            };
        };
        let (start, stop) = (first.span.start as usize, last.span.end as usize);
        match self.indentation(start) {
            Some(indentation) => {
                let at = self.end_of_line(stop);
                Edit { range: at..at, text: format!("\n{indentation}{clause}") }
            }
            None if self.text[stop..end - 1].trim().is_empty() => {
                let open = self.text[..start].trim_end().len();
                Edit { range: open..end - 1, text: format!("\n  {}\n  {clause}\n", &self.text[start..stop]) }
            }
            None => Edit { range: stop..stop, text: format!(" {clause}") },
        }
    }

    /// Removes a part of the root file, and its line if it has one to itself.
    pub fn removal(&self, span: ast::Span) -> Edit {
        let (start, end) = (span.start as usize, span.end as usize);
        let rest = self.text[end..].split('\n').next().unwrap_or_default();
        let range = match self.indentation(start) {
            Some(indentation) if rest.trim().is_empty() => {
                start - indentation.len()..(end + rest.len() + 1).min(self.text.len())
            }
            _ => start..end + rest.len() - rest.trim_start().len(),
        };
        Edit { range, text: String::new() }
    }
}
