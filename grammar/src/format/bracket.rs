//! What stands in brackets: arguments, parameters, lists, maps, records and comprehensions.

use super::gap::Blank;
use super::layout::Doc;
use super::phrase::{Start, expression, led};
use super::tokens::{Token, outermost};

/// An opening bracket, its closing one, and all between them.
pub(super) fn bracket<'a>(tokens: &[Token<'a>]) -> Doc<'a> {
    let [open, inside @ .., close] = tokens else { return Doc::text("") };
    let is_plain = close.before.is_empty() && inside.first().is_none_or(|first| first.before.is_empty());
    // As in `[{ … }]`, where one pair of lines does for both brackets.
    let holds_bracket =
        inside.first().is_some_and(|first| first.is_any(&["[", "{"]) && first.reach + 1 == inside.len());
    if is_plain && (inside.is_empty() || holds_bracket) {
        return Doc::sequence([open.doc(), bracket(inside), close.doc()]);
    }

    let edge = || Doc::break_or(if open.is("{") { " " } else { "" });
    let mut docs = Vec::new();
    if let Some(first) = inside.first() {
        let is_comprehension = outermost(inside).any(|(_, token)| token.is("for"));
        docs.push(first.before.or_first_break(edge()));
        docs.push(if is_comprehension { comprehension(inside) } else { elements(open, inside) });
    }
    docs.push(close.before.without_end(if inside.is_empty() { Blank::No } else { Blank::AsWritten }));
    Doc::sequence([open.doc(), Doc::sequence(docs).indented(), edge(), close.doc()]).grouped()
}

/// Literals fill their lines, and the fields in braces get one each. Anything else shares one line, or gets one each.
fn elements<'a>(open: &Token<'a>, inside: &[Token<'a>]) -> Doc<'a> {
    let commas = outermost(inside).filter(|(_, token)| token.is(",")).map(|(at, _)| at);
    let mut start = 0;
    let elements = commas.chain([inside.len()]).map(|end| &inside[std::mem::replace(&mut start, end + 1)..end]);
    let elements: Vec<_> = elements.collect();
    let is_literal = |element: &&[Token]| element.iter().filter(|token| !token.is("-")).nth(1).is_none();
    let fills = open.is("[") && elements.iter().all(is_literal);

    let mut docs = Vec::new();
    for tokens in &elements {
        if let Some(first) = tokens.first().filter(|_| !docs.is_empty()) {
            docs.extend([Doc::text(","), first.before.or_break(if fills { Doc::fill() } else { Doc::break_or(" ") })]);
        }
        docs.push(element(tokens));
    }
    let doc = if open.is("{") { Doc::sequence(docs) } else { Doc::sequence(docs).grouped() };
    // Without a comma or a colon these may be brackets that take no comma, as in `(a)`, `x[i]` and `[T]`.
    let takes_comma = outermost(inside).any(|(_, token)| token.is_any(&[",", ":"]));
    if takes_comma { Doc::sequence([doc, Doc::trailing_comma()]) } else { doc }
}

fn element<'a>(tokens: &[Token<'a>]) -> Doc<'a> {
    let whole = |tokens| expression(tokens, Start::OwnLine).0;
    match outermost(tokens).find(|(_, token)| token.is(":")).map(|(at, _)| tokens.split_at(at)) {
        Some((key, [colon, value @ ..])) => {
            let mut docs = vec![whole(key), colon.before.or_glue(""), colon.doc()];
            docs.extend(value.first().map(|first| first.before.hang(whole(value))));
            Doc::sequence(docs)
        }
        _ => whole(tokens),
    }
}

/// Broken, it has a line for the element and one for each `for`, which keeps its `if` where that fits.
fn comprehension<'a>(tokens: &[Token<'a>]) -> Doc<'a> {
    let before = |token: &Token<'a>| token.before.or_first_break(Doc::break_or(" "));
    let (element, mut rest) = expression(tokens, Start::Midline);
    let mut docs = vec![element];
    while let Some(keyword) = rest.first() {
        let (mut generator, mut after) = led(rest, 3);
        if let Some(keyword) = after.first().filter(|token| token.is("if")) {
            let (filter, after_filter) = led(after, 1);
            (generator, after) = (Doc::sequence([generator, before(keyword), filter]).grouped(), after_filter);
        }
        docs.extend([before(keyword), generator]);
        rest = after;
    }
    Doc::sequence(docs).grouped()
}
