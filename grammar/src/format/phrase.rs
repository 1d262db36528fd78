//! Statements and expressions. Types and formulas pass as expressions, since they are spaced alike.
//!
//! A line breaks at its loosest operator first, and before the operator. A slice's first token has had its comments
//! printed by whatever stands before it.

use super::bracket::bracket;
use super::layout::{Doc, Hug, WIDTH};
use super::tokens::{Token, outermost};
use crate::statement::Class;

/// The operators, loosest first. The `not` here is that of `not in`.
const LEVELS: [&[&str]; 7] = [
    &["implies"],
    &["or"],
    &["and"],
    &["==", "!=", "<", "<=", ">", ">=", "in", "not", "from"],
    &["??"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// The first of [`LEVELS`] that binds tighter than a leading `not`.
const COMPARISON: usize = 3;
/// A bracket, or an operator with its operand, is not worth a line of its own if it is this short.
const SHORT: usize = 20;

/// Whether an expression begins a line when it is broken. If not, its further lines are indented.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    OwnLine,
    Midline,
    /// Its further lines are indented twice, to tell them from those of a body.
    Heading,
}

impl Start {
    fn continued(self, doc: Doc) -> Doc {
        match self {
            Self::OwnLine => doc,
            Self::Midline => doc.indented(),
            Self::Heading => doc.indented().indented(),
        }
    }
}

/// A head, a value, and then any `else "message"` or `if condition`.
pub(super) fn statement<'a>(tokens: &[Token<'a>]) -> Doc<'a> {
    let (head, value) = tokens.split_at(head_length(tokens));
    let start = match tokens.first() {
        Some(first) if first.is_any(&["node", "each", "workflow"]) => Start::Heading,
        _ if head.is_empty() => Start::Midline,
        _ => Start::OwnLine,
    };
    let (value_doc, mut rest) = expression(value, start);
    let mut docs = match value.first() {
        Some(first) if !head.is_empty() => {
            let value_doc = if rest.is_empty() { value_doc } else { value_doc.hugging(Hug::Never) };
            vec![operand(head, Start::Midline), first.before.hang(value_doc)]
        }
        _ => vec![operand(head, Start::Midline), value_doc],
    };
    while let Some(keyword) = rest.first() {
        let (tail, after) = led(rest, 1);
        docs.push(Doc::sequence([keyword.before.or_first_break(Doc::break_or(" ")), tail]).indented());
        rest = after;
    }
    Doc::sequence(docs).grouped()
}

/// How many tokens come before the value, in a statement that has one.
fn head_length(tokens: &[Token]) -> usize {
    let through = |sign, count| outermost(tokens).filter(|(_, token)| token.is(sign)).nth(count).map(|(at, _)| at + 1);
    let length = match tokens {
        [first, ..] if first.is_any(&["const", "override", "type", "fn", "let", "calibration"]) => through("=", 0),
        [_, _, _, claim, ..] if claim.is_any(&["always", "ctl"]) => through(":", 1).or(Some(4)),
        [first, ..] if first.is_any(&["require", "ask", "ensure", "prove"]) => through(":", 0),
        [first, ..] if first.is("once") => Some(2),
        [first, ..] if first.is("vouches") => Some(1),
        _ => None,
    };
    length.unwrap_or(0).min(tokens.len())
}

/// The expression that `tokens` begin with, and the tokens after it.
pub(super) fn expression<'t, 'a>(tokens: &'t [Token<'a>], start: Start) -> (Doc<'a>, &'t [Token<'a>]) {
    if tokens.first().is_some_and(|first| first.is_any(&["if", "try"])) {
        let (doc, rest) = choice(tokens);
        return (start.continued(doc), rest);
    }
    let end = outermost(tokens).find(|(_, token)| token.is_any(&["if", "then", "else", "for"]));
    let (own, rest) = tokens.split_at(end.map_or(tokens.len(), |(at, _)| at));
    (operation(own, 0, start), rest)
}

/// `count` words, such as `for x in`, and the expression that they lead.
pub(super) fn led<'t, 'a>(tokens: &'t [Token<'a>], count: usize) -> (Doc<'a>, &'t [Token<'a>]) {
    let (words, value) = tokens.split_at(count.min(tokens.len()));
    let (doc, rest) = expression(value, Start::Midline);
    (after_words(words, value, doc), rest)
}

fn after_words<'a>(words: &[Token<'a>], value: &[Token<'a>], doc: Doc<'a>) -> Doc<'a> {
    let (hug, gap) = (doc.hug, value.first().map_or_else(|| Doc::text(""), |first| first.before.or_glue(" ")));
    Doc::sequence([operand(words, Start::Midline), gap, doc]).hugging(hug)
}

/// `if` or `try`. Broken, it has a line for each `else`, also in a chain of `else if`.
fn choice<'t, 'a>(mut tokens: &'t [Token<'a>]) -> (Doc<'a>, &'t [Token<'a>]) {
    let before = |token: &Token<'a>| token.before.or_first_break(Doc::break_or(" "));
    let mut docs = Vec::new();
    loop {
        let (mut arm, mut rest) = led(tokens, 1);
        if let Some(then) = rest.first().filter(|token| token.is("then")) {
            let (value, after) = led(rest, 1);
            (arm, rest) = (Doc::sequence([arm, before(then), value]).grouped(), after);
        }
        docs.push(arm);
        docs.extend(rest.first().map(before));
        match rest {
            [otherwise, next, ..] if next.is(tokens[0].word.text) => {
                docs.extend([otherwise.doc(), next.before.or_glue(" ")])
            }
            _ => {
                let (value, rest) = led(rest, 1);
                docs.push(value);
                return (Doc::sequence(docs).grouped(), rest);
            }
        }
        tokens = &rest[1..];
    }
}

/// Operands, joined by operators that are no looser than `level`.
fn operation<'a>(tokens: &[Token<'a>], level: usize, start: Start) -> Doc<'a> {
    for (level, operators) in LEVELS.iter().enumerate().skip(level) {
        if let [not, rest @ ..] = tokens
            && level == COMPARISON
            && not.is("not")
        {
            return after_words(&tokens[..1], rest, operation(rest, level, Start::Midline));
        }
        let is_operator =
            |at: usize, token: &Token| at > 0 && tokens[at - 1].word.ends_operand && token.is_any(operators);
        let cuts: Vec<_> = outermost(tokens).filter(|(at, token)| is_operator(*at, token)).map(|(at, _)| at).collect();
        if !cuts.is_empty() {
            return chain(tokens, &cuts, level, start);
        }
    }
    operand(tokens, start)
}

/// Broken, conditions get a line each, while other operands fill their lines.
fn chain<'a>(tokens: &[Token<'a>], cuts: &[usize], level: usize, start: Start) -> Doc<'a> {
    let first = operation(&tokens[..cuts[0]], level + 1, Start::Midline);
    let ends = cuts.iter().skip(1).copied().chain([tokens.len()]);
    let mut links = cuts.iter().zip(ends).map(|(&cut, end)| {
        let link = &tokens[cut..end];
        let (operator, right) = link.split_at(if link[0].is("not") { 2 } else { 1 }.min(link.len()));
        (&link[0].before, after_words(operator, right, operation(right, level + 1, Start::Midline)))
    });
    if level >= COMPARISON
        && cuts.len() == 1
        && let Some((gap, link)) = links.next()
    {
        let hug = if link.hug == Hug::Always { Hug::IfLong } else { Hug::Never };
        return Doc::sequence([first, gap.hang(link).clinging(SHORT)]).hugging(hug);
    }
    let place = || if level < COMPARISON { Doc::break_or(" ") } else { Doc::fill() };
    let links = links.flat_map(|(gap, link)| [gap.or_first_break(place()), link.clinging(WIDTH)]);
    Doc::sequence([first, start.continued(Doc::sequence(links.collect::<Vec<_>>()))]).grouped()
}

/// Tokens without an operator between them. Lists that have no brackets fill their lines.
fn operand<'a>(tokens: &[Token<'a>], start: Start) -> Doc<'a> {
    let (mut docs, mut hug, mut widest) = (Vec::new(), Hug::Never, SHORT);
    for (at, token) in outermost(tokens) {
        if let Some(previous) = at.checked_sub(1).map(|previous| &tokens[previous]) {
            docs.push(if token.is("|") || previous.is(",") {
                start.continued(token.before.or_first_break(Doc::fill()))
            } else {
                token.before.or_glue(if are_glued(previous, token) { "" } else { " " })
            });
        }
        if token.word.class != Class::Open {
            docs.push(token.doc());
            continue;
        }
        let doc = bracket(&tokens[at..=at + token.reach]).clinging(widest);
        widest = widest.max(doc.width);
        hug = if at == 0 && !token.is("(") || hug == Hug::Always { Hug::Always } else { Hug::IfLong };
        docs.push(doc);
    }
    Doc::sequence(docs).hugging(hug)
}

fn are_glued(previous: &Token, token: &Token) -> bool {
    token.is_any(&[",", ":", "?", "."])
        || previous.is_any(&[".", "-"])
        || token.is("(") && matches!(previous.word.class, Class::Name | Class::String)
        || token.is("[") && (previous.word.ends_operand || previous.is_any(&["map", "A", "E"]))
}
