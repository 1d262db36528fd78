//! Help for an unexpected token, mostly where it shows a habit from another language.

use super::Stuck;
use crate::error::quote;
use crate::keyword::Keyword;
use crate::literal;
use crate::piece::Place;
use crate::token::{Kind, Token};

pub(super) fn help(stuck: &Stuck) -> Option<String> {
    unquoted_name(stuck).or_else(|| spaced_unit(stuck)).or_else(|| keyword_as_operand(stuck)).or_else(|| {
        let found = stuck.found().and_then(|found| for_found(stuck, found));
        found.or_else(|| for_expected(stuck)).map(str::to_owned)
    })
}

/// `get-env`, `files.read`
fn unquoted_name(stuck: &Stuck) -> Option<String> {
    let first = stuck
        .previous()
        .filter(|first| matches!(first.kind, Kind::Name | Kind::Effect) && !first.text.contains('`'))?;
    if !matches!(stuck.found()?.kind, Kind::Minus | Kind::Dot | Kind::Slash) {
        return None;
    }
    let (mut name, mut end) = (first.name().text, first.span.end);
    for token in stuck.rest.iter().take(16) {
        let fits = token.text.chars().all(|character| character.is_ascii_alphanumeric() || "_-./".contains(character));
        if token.span.start != end || !fits {
            break;
        }
        name.push_str(token.text);
        end = token.span.end;
    }
    let at = if first.kind == Kind::Effect { "@" } else { "" };
    (end != first.span.end && name.ends_with(char::is_alphanumeric))
        .then(|| format!("a name that is not an identifier needs backticks: `` {at}{} ``", quote(&name)))
}

/// `24 hours`
fn spaced_unit(stuck: &Stuck) -> Option<String> {
    let amount = stuck.previous().filter(|amount| amount.kind == Kind::Number)?;
    let unit = literal::abbreviate_unit(stuck.found()?.text)?;
    Some(format!("write a duration as {}", quote(&format!("{}{unit}", amount.text))))
}

/// `failed > 3`
fn keyword_as_operand(stuck: &Stuck) -> Option<String> {
    let source =
        stuck.previous()?.keyword().filter(|keyword| keyword.begins_source() && stuck.expected.has("EFFECT"))?;
    let source = source.text();
    Some(format!(
        "say of which nodes, as in `{source} pay` or `{source} *`; as a name it needs backticks: `` `{source}` ``"
    ))
}

fn for_found(stuck: &Stuck, found: &Token) -> Option<&'static str> {
    use Keyword::*;
    let (expected, head) = (&stuck.expected, stuck.piece.head());
    let previous = stuck.previous()?.kind;
    let after_type = expected.has("?");
    let in_flow = stuck.piece.place == Place::Edges;
    Some(match found.kind {
        Kind::Assign if expected.has("==") => "compare with `==`",
        Kind::Assign if after_type && !stuck.complete => {
            "a parameter has no default: make it optional with `?`, and read it with `??`"
        }
        Kind::Colon if expected.has("=") => "the type is inferred: write `NAME = VALUE`",
        Kind::Arrow if head == Some(Fn) && expected.has("=") => {
            "a function's result type is inferred: write `= EXPRESSION`"
        }
        Kind::Arrow if in_flow && stuck.complete => {
            "an edge has one arrow: write `a -> b  b -> c`, with no comma between them"
        }
        Kind::Arrow if expected.operator() => "write `implies` between conditions",
        Kind::OpenBrace if head == Some(Fn) && expected.has("=") => {
            "a function's body is `= EXPRESSION`, without braces"
        }
        Kind::Question if expected.has(":") && previous == Kind::Name => "the `?` follows the type: `name: string?`",
        Kind::Question if expected.operator() => {
            "choose with `if … then … else …`, or give a fallback for `null` with `??`"
        }
        Kind::OpenBracket | Kind::Less if after_type => "a list type is written `[T]`, and a map type `map[T]`",
        Kind::Pipe if after_type => "only strings form an enum, as in `\"a\" | \"b\"`; `T?` allows `null`",
        Kind::Pipe if expected.operator() => "write `or` between conditions",
        Kind::Pipe if head == Some(Node) || in_flow => "separate these names with commas",
        Kind::Comma if expected.has("|") && !after_type && !stuck.complete => "join alternatives with `|`",
        Kind::Comma if stuck.complete && stuck.rest.len() == 1 => "remove the comma",
        Kind::Name | Kind::Keyword(_)
            if expected.has(",") && stuck.rest.get(1).is_some_and(|next| next.kind == Kind::Colon) =>
        {
            "put a comma between fields"
        }
        Kind::Dot if expected.expression() => "a number starts with a digit, as in `0.5`",
        Kind::Star if previous == Kind::Comma && head == Some(Node) => "`node *` is a declaration of its own",
        Kind::Star if previous == Kind::Name && stuck.previous()?.span.end == found.span.start => {
            "a glob goes in quotes, as in `\"list_*\"`"
        }
        Kind::String if stuck.complete && expected.has("else") => "put `else` before the message",
        Kind::String if stuck.before.len() == 1 && expected.has("NAME") => {
            "a name has no quotes, or backticks if it is not an identifier"
        }
        Kind::Name if found.word == Some(Is) && expected.operator() => "compare with `==` or `!=`, also for `null`",
        Kind::Name if head == Some(Is) && expected.has("EFFECT") => "an effect starts with `@`",
        Kind::Keyword(Running) if previous == Kind::Keyword(Since) => {
            "write `since started`, which waits for running calls"
        }
        Kind::Keyword(For) if expected.operator() => "a comprehension needs `[…]`, unless it is a call's only argument",
        Kind::Keyword(If) if stuck.passed(For) && expected.has("for") => "join filters with `and`",
        Kind::Keyword(If) if matches!(head, Some(Require | Ask | Ensure)) && stuck.complete => {
            "make a rule conditional with `CONDITION implies …`, and choose a value with `if … then … else …`"
        }
        _ => return None,
    })
}

fn for_expected(stuck: &Stuck) -> Option<&'static str> {
    use Keyword::*;
    let expected = &stuck.expected;
    Some(match (stuck.piece.head(), stuck.previous()?.keyword()) {
        (_, Some(Else)) if !expected.expression() => "a message is one fixed string, so that it cannot leak data",
        (Some(Waive), _) if expected.has("STRING") => "give the reason: `waive CHECK \"reason\"`",
        (Some(Is), _) if stuck.before.len() == 2 => "write `is @effect if CONDITION`, or put the effect before `node`",
        (Some(Prove), _) if expected.has("before") => {
            "a condition is claimed with `prove NAME: always …` or `prove NAME at NODE: …`"
        }
        _ if expected.has("then") || expected.has("else") && !stuck.complete => {
            "the forms are `if … then … else …` and `try … else …`"
        }
        _ => return None,
    })
}
