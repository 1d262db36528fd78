//! Mistakes that are common enough to have an error of their own.

use super::{Stuck, unmatched_bracket};
use crate::SyntaxError;
use crate::error::quote;
use crate::keyword::{Keyword, Role};
use crate::piece::{Place, track_brackets};
use crate::token::{Kind, Token};

pub(super) fn recognise(stuck: &Stuck) -> Option<SyntaxError> {
    let tests = [missing_name, reserved_word, bare_operand, chained_comparison, out_of_order, misspelling, bracket];
    tests.iter().find_map(|test| test(stuck))
}

fn missing_name(stuck: &Stuck) -> Option<SyntaxError> {
    let (keyword, example) = match stuck.before {
        [keyword] | [keyword, _] => match keyword.keyword()? {
            Keyword::Require | Keyword::Ask | Keyword::Ensure => (keyword, "small: args.amount <= 100"),
            Keyword::Prove => (keyword, "paid_first: pay before ship"),
            _ => return None,
        },
        _ => return None,
    };
    // A colon further on means that there is a name, though a malformed one.
    let mut words = stuck.rest.iter().take_while(|token| token.kind.closer().is_none());
    let has_name = stuck.before.len() == 2 && words.any(|token| token.kind == Kind::Colon);
    let lacks_colon = stuck.previous().is_some_and(|name| name.word.is_none() && name.kind == Kind::Name)
        && stuck.found().is_none_or(|next| next.is_plain_word() || next.kind == Kind::Assign);
    if has_name || lacks_colon {
        return None;
    }
    let noun = if keyword.word == Some(Keyword::Prove) { "property" } else { "rule" };
    let error = SyntaxError::new(
        "missing_name",
        format!("this {noun} has no name"),
        keyword.span,
        "expected a name and `:` after this",
    );
    Some(error.help(format!("reports refer to a {noun} by its name, as in `{} {example}`", keyword.text)))
}

fn reserved_word(stuck: &Stuck) -> Option<SyntaxError> {
    let is_reserved =
        |token: &&Token| matches!(token.keyword().map(Keyword::role), Some(Role::Reserved | Role::Temporal));
    let found = stuck.found().filter(is_reserved).filter(|_| stuck.expected.has("NAME"))?;
    // Where an operand is missing, the next operator is no attempt at a name.
    let is_parameter = || stuck.before.iter().any(|token| token.kind == Kind::Name && token.text == found.text);
    let ends_here = stuck.rest.get(1).is_none_or(|next| {
        next.kind.is_closer()
            || matches!(next.kind, Kind::Arrow | Kind::Comma | Kind::Assign | Kind::Colon | Kind::Body)
    });
    let declares = stuck
        .previous()
        .and_then(Token::keyword)
        .is_some_and(|keyword| matches!(keyword, Keyword::For | Keyword::Let) || keyword.role() == Role::Declaration);
    (declares || is_parameter() || ends_here && !stuck.expected.expression()).then(|| {
        SyntaxError::new("reserved_word", format!("`{}` is a keyword", found.text), found.span, "expected a name")
            .help(format!("to use it as a name, put it in backticks: `` `{}` ``", found.text))
    })
}

fn bare_operand(stuck: &Stuck) -> Option<SyntaxError> {
    let found = stuck.found().filter(|_| stuck.expected.expression())?;
    let form = match found.keyword()? {
        Keyword::If => "if … then … else …",
        Keyword::Try => "try … else …",
        Keyword::Not => "not …",
        _ => return None,
    };
    let message = format!("`{}` needs parentheses here", found.text);
    let error = SyntaxError::new(
        "needs_parentheses",
        message,
        found.span,
        "this binds more loosely than the operator before it",
    );
    Some(error.help(format!("write `({form})`")))
}

fn is_comparison(token: &Token) -> bool {
    use Kind::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    matches!(token.kind, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
        || matches!(token.keyword(), Some(Keyword::In | Keyword::From))
}

fn chained_comparison(stuck: &Stuck) -> Option<SyntaxError> {
    let second = match stuck.rest {
        [not, second, ..] if not.keyword() == Some(Keyword::Not) => second,
        rest => rest.first()?,
    };
    if !is_comparison(second) || !stuck.expected.operator() {
        return None;
    }
    let first = outside_brackets(stuck.before).find(|token| is_comparison(token))?;
    let error =
        SyntaxError::new("chained_comparison", "comparisons cannot be chained", second.span, "a second comparison");
    Some(error.also(first.span, "the first").help("join them with `and`, as in `0 < x and x < 10`"))
}

/// The tokens from the last backwards, as far as the bracket that encloses it, less those in other brackets.
fn outside_brackets<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = &'a Token<'a>> {
    let depths = tokens.iter().rev().scan(0_usize, |depth, token| {
        *depth =
            (*depth + usize::from(token.kind.is_closer())).checked_sub(usize::from(token.kind.closer().is_some()))?;
        Some((*depth, token))
    });
    depths.filter(|(depth, _)| *depth == 0).map(|(_, token)| token)
}

fn out_of_order(stuck: &Stuck) -> Option<SyntaxError> {
    use Keyword::*;
    let found =
        stuck.found().filter(|found| found.kind != Kind::Name && (stuck.complete || stuck.expected.operator()))?;
    let (order, help): (&[Keyword], _) = match found.word? {
        Across | Retryable if found.kind == Kind::OnceAcross || found.word == Some(Retryable) => {
            (&[Across, Retryable], "the order is `across sessions`, `retryable`")
        }
        Across | Since | Within => (&[Across, Since, Within], "the order is `across sessions`, `since`, `within`"),
        On | At | If if stuck.piece.place == Place::Edges => {
            (&[On, At, If], "the order is `on failure`, `at most`, `if`")
        }
        _ => return None,
    };
    let mut earlier = outside_brackets(stuck.before).filter(|token| token.kind != Kind::Name);
    let other = earlier.find(|token| token.word.is_some_and(|word| order.contains(&word)))?;
    let rank = |token: &Token| order.iter().position(|word| Some(*word) == token.word);
    let message = match rank(found).cmp(&rank(other)) {
        std::cmp::Ordering::Less => format!("`{}` must come before `{}`", found.text, other.text),
        std::cmp::Ordering::Equal => format!("`{}` may be given only once", found.text),
        std::cmp::Ordering::Greater => return None,
    };
    let error = SyntaxError::new("out_of_order", message, found.span, "too late here");
    Some(error.also(other.span, "it follows this").help(help))
}

fn misspelling(stuck: &Stuck) -> Option<SyntaxError> {
    let next_piece = stuck.piece.place.keywords().filter(|_| stuck.complete);
    let found = stuck.found().filter(|found| found.kind == Kind::Name);
    if let Some(meant) =
        found.and_then(|found| Keyword::closest(found.text, stuck.expected.keywords().chain(next_piece)))
    {
        return Some(
            SyntaxError { code: "misspelt_keyword", ..stuck.unexpected() }
                .help(format!("did you mean `{}`?", meant.text())),
        );
    }

    // A misspelt keyword in the place of an operand reads as a name, and only the token after it fails.
    let word = stuck.previous().filter(|word| word.kind == Kind::Name)?;
    let operand_follows =
        stuck.found().is_some_and(|found| matches!(found.kind, Kind::Name | Kind::Effect | Kind::String));
    use Keyword::*;
    let candidates: &[Keyword] = match stuck.piece.head() {
        Some(Prove) if stuck.before.len() == 4 && stuck.expected.has("before") => &[Always, Reachable, Terminates, Ctl],
        _ if operand_follows && stuck.expected.has("(") && stuck.expected.operator() => {
            &[Started, Running, Succeeded, Failed, Not, If, Try]
        }
        _ => return None,
    };
    let meant = Keyword::closest(word.text, candidates.iter().copied())?;
    let error = SyntaxError::new(
        "misspelt_keyword",
        format!("{} is not a keyword", quote(word.text)),
        word.span,
        "read as a name",
    );
    Some(error.help(format!("did you mean `{}`?", meant.text())))
}

fn bracket(stuck: &Stuck) -> Option<SyntaxError> {
    let mut open = Vec::new();
    stuck.before.iter().for_each(|token| track_brackets(&mut open, *token));
    let found_closer = stuck.found().filter(|found| found.kind.is_closer());
    let Some(opener) = open.last() else {
        return found_closer.filter(|_| stuck.complete).map(unmatched_bracket);
    };
    let (_, closer) = opener.kind.closer().filter(|(_, closer)| stuck.expected.has(closer))?;
    if let Some(found) = found_closer {
        let message = format!("this `{}` is not closed before `{}`", opener.text, found.text);
        let error = SyntaxError::new("mismatched_bracket", message, opener.span, "opened here");
        return Some(error.also(found.span, format!("expected `{closer}` here")));
    }
    if !stuck.piece.open.iter().any(|unclosed| unclosed.span == opener.span) {
        return None;
    }
    let error = SyntaxError::new(
        "unclosed_bracket",
        format!("this `{}` is never closed", opener.text),
        opener.span,
        "opened here",
    );
    Some(match stuck.found().or(stuck.follower) {
        Some(next) => error.also(next.span, format!("expected `{closer}` before this")),
        None => error.help(format!("add `{closer}` at the end of the file")),
    })
}
