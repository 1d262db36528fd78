//! The type of an operand in a statement that is half written.
//!
//! The statement is swapped for one that parses and holds only the operand, under the `for`s that are in scope. The
//! compiler then checks the policy as usual, and notes the operand's type on its way.

use std::ops::Range;

use aura_compiler::insight::fields;
use aura_grammar::statement::Class;
use aura_ir::{Span, Type};

use super::MARKER;
use super::offers::Offers;
use crate::index::fields::Owner;
use crate::workspace::Drafts;

/// A type, and the signature that it is a part of.
pub type Found = (Type, Option<Owner>);

impl Offers<'_> {
    /// One type for each node that the statement is checked against.
    pub fn types_of(&self, operand: Range<usize>) -> Vec<Found> {
        // The fields at its end are followed here, since the compiler stops at one that may be `null`.
        let (site, mut head) = (self.site, operand.clone());
        while head.len() > 2 && site.words[head.end - 2].is(".") && site.words[head.end - 1].class == Class::Name {
            head.end -= 2;
        }
        let text = site.text_of(head.clone());
        let generators = site.generators();
        let loops: String =
            generators.iter().map(|each| format!(" for {} in (({}) ?? [])", each.name, each.list)).collect();

        let mut found = self.in_place_of_statement(text, &loops);
        if found.is_empty() {
            // As it stands, the statement may have a test against `null` that the operand needs.
            found = self.noted(site.text.to_owned(), site.words[head.start].span.start as usize, text);
        }
        let is_unbound = head.len() == 1 && generators.iter().all(|each| each.name != text);
        if found.is_empty() && is_unbound && !site.open_brackets(site.at).is_empty() {
            // In `sum(c.args.` the `for` is still to come. Most likely it will be over calls.
            found = self.in_place_of_statement(text, &format!(" for {text} in succeeded *"));
        }
        if site.keyword() == "drops" {
            found = found.into_iter().map(|(ty, owner)| (through_lists(ty), owner)).collect();
        }
        for step in site.words[head.end..operand.end].iter().filter(|word| word.class == Class::Name) {
            let name = step.text.trim_matches('`');
            let follow = |(ty, owner): Found| {
                let (_, field) = fields(&ty).into_iter().find(|(field, _)| field == name)?;
                let field = if site.keyword() == "drops" { through_lists(field) } else { field };
                Some((field, Owner::in_entry(&ty, name).or(owner)))
            };
            found = found.into_iter().filter_map(follow).collect();
        }
        found
    }

    fn in_place_of_statement(&self, operand: &str, loops: &str) -> Vec<Found> {
        let site = self.site;
        let through = |sign| site.outermost(sign).map(|position| site.text_of(0..position + 1).to_owned());
        let opening = match (site.parent, site.keyword()) {
            (Some("flow" | "workflow"), _) => through("if"),
            (Some(_), _) => Some(format!("let {MARKER} =")),
            (None, "prove") => through("always").or_else(|| through(":")),
            (None, _) => through("="),
        };
        let (Some(opening), Some(first), Some(last)) = (opening, site.words.first(), site.words.last()) else {
            return Vec::new();
        };
        let before = format!("{}{opening} [", &site.text[..first.span.start as usize]);
        let draft = format!("{before}{operand}{loops}] {}", &site.text[last.span.end as usize..]);
        self.noted(draft, before.len(), operand)
    }

    fn noted(&self, draft: String, start: usize, operand: &str) -> Vec<Found> {
        let (project, file) = (self.cursor.project, self.cursor.file);
        let insight = self.workspace.inspect(&project.root, &Drafts::from([(project.path(file).to_owned(), draft)]));
        let span = Span { file, start: start as u32, end: (start + operand.len()) as u32 };
        let noted = insight.notes.expressions.iter().filter(|typed| typed.span == span && typed.ty != Type::Never);
        let found = noted.map(|typed| {
            let node = typed
                .node
                .and_then(|node| insight.notes.nodes.get(node))
                .filter(|_| matches!(operand, "args" | "result"));
            (
                typed.ty.clone(),
                node.map(|node| Owner { nodes: [node.name.clone()].into(), is_result: operand == "result" }),
            )
        });
        found.collect()
    }
}

/// A path after `drops` goes on in the elements of a list.
fn through_lists(ty: Type) -> Type {
    match ty {
        Type::List(inner) | Type::Optional(inner) => through_lists((*inner).clone()),
        other => other,
    }
}
