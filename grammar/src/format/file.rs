//! Declarations, their bodies, and the blank lines between them.

use super::gap::{Blank, Gap};
use super::layout::{Doc, WIDTH};
use super::phrase::statement;
use super::tokens::{Body, Declaration, Token, Tokens};
use crate::statement::Class;

/// A body with more clauses than this is set in paragraphs.
const SHORT_BODY: usize = 5;

/// The keywords whose one-line declarations, or whose clauses, belong in one paragraph.
const KINDRED: [&[&str]; 5] = [
    &["const", "override"],
    &["label", "origin", "effect"],
    &["require", "once"],
    &["taints", "vouches", "clears", "drops", "masks"],
    &["reads", "writes", "inferred", "retries", "attests"],
];

pub(super) fn file<'a>(tokens: &Tokens<'a>) -> Doc<'a> {
    let mut docs = Vec::new();
    // The declaration before, if a kindred one may follow it on the next line.
    let mut above: Option<&[Token]> = None;
    for declaration in &tokens.declarations {
        let Some(gap) = declaration.head.first().map(|first| &first.before) else { continue };
        let doc = whole(declaration);
        let is_one_line = doc.width <= WIDTH;
        let joins =
            is_one_line && gap.lines.is_empty() && above.is_some_and(|above| are_kindred(above, &declaration.head));
        docs.push(if docs.is_empty() {
            preamble(gap)
        } else {
            gap.on_new_line(if joins { Blank::No } else { Blank::Yes })
        });
        docs.push(doc);
        let is_documented = gap.lines.last().is_some_and(|comment| comment.text.starts_with("///"));
        above = (is_one_line && !is_documented).then_some(&declaration.head);
    }
    if docs.is_empty() {
        return comments_at_top(&tokens.end);
    }
    docs.extend([tokens.end.without_end(Blank::Yes), Doc::newline()]);
    Doc::sequence(docs)
}

fn comments_at_top<'a>(gap: &Gap<'a>) -> Doc<'a> {
    let mut docs = Vec::new();
    for comment in &gap.lines {
        docs.extend((comment.follows_blank && !docs.is_empty()).then(Doc::newline));
        docs.extend([Doc::comment(comment.text), Doc::newline()]);
    }
    Doc::sequence(docs)
}

fn preamble<'a>(gap: &Gap<'a>) -> Doc<'a> {
    Doc::sequence([comments_at_top(gap), if gap.is_detached { Doc::newline() } else { Doc::text("") }])
}

fn are_kindred(one: &[Token], other: &[Token]) -> bool {
    let keyword = |tokens: &[Token<'_>]| {
        let word = tokens.iter().map(|token| token.word).find(|word| word.class != Class::Effect)?;
        Some(KINDRED.iter().position(|kin| kin.contains(&word.text)).ok_or_else(|| word.text.to_owned()))
    };
    keyword(one) == keyword(other)
}

/// Effects stand on a line of their own, unless the whole declaration fits on one.
fn whole<'a>(Declaration { head, body }: &Declaration<'a>) -> Doc<'a> {
    let (effects, rest) = head.split_at(head.iter().take_while(|token| token.word.class == Class::Effect).count());
    let mut docs = Vec::new();
    if let Some(keyword) = rest.first().filter(|_| !effects.is_empty()) {
        docs.extend([statement(effects), keyword.before.or_first_break(Doc::break_or(" "))]);
    }
    docs.push(statement(rest));
    if let Some(body) = body {
        let has_clauses = rest.first().is_some_and(|keyword| keyword.is_any(&["node", "each"]));
        docs.extend([body.before_open.or_glue(" "), braces(body, has_clauses)]);
    }
    Doc::sequence(docs).grouped()
}

fn braces<'a>(Body { lines, before_close, .. }: &Body<'a>, has_clauses: bool) -> Doc<'a> {
    if lines.is_empty() && before_close.is_empty() {
        return Doc::text("{}");
    }
    let is_rule = |first: &Token| first.is_any(&["let", "require", "ask", "ensure"]);
    let paragraphs: Vec<_> = lines.chunk_by(|one, other| are_kindred(one, other)).collect();
    let mut docs = Vec::new();
    for (number, paragraph) in paragraphs.iter().enumerate() {
        let above = number.checked_sub(1).map(|above| paragraphs[above]);
        let is_apart =
            has_clauses && lines.len() > SHORT_BODY && above.is_some_and(|above| above.len() + paragraph.len() > 2);
        for (position, line) in paragraph.iter().enumerate() {
            let Some(first) = line.first() else { continue };
            docs.push(match position {
                _ if lines.len() == 1 && has_clauses && !is_rule(first) => {
                    first.before.or_first_break(Doc::break_or(" "))
                }
                0 if above.is_none() => first.before.on_new_line(Blank::No),
                0 if is_apart => first.before.on_new_line(Blank::Yes),
                _ => first.before.on_new_line(Blank::AsWritten),
            });
            docs.push(statement(line));
        }
    }
    docs.push(before_close.without_end(if lines.is_empty() { Blank::No } else { Blank::AsWritten }));
    Doc::sequence([Doc::text("{"), Doc::sequence(docs).indented(), Doc::break_or(" "), Doc::text("}")])
}
