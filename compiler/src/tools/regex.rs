//! JSON Schema writes regular expressions as JavaScript does. This bridges the differences that schemas really use.

use aura_contract::Pattern;

use crate::patterns::Patterns;

/// Patterns that a string must match, or must not, in order to match `source`. The first is one that it must match.
/// There are several where `source` opens with `^` and lookaheads, as the usual pattern for an address does.
pub(super) fn conditions(source: &str, patterns: &mut Patterns) -> Result<Vec<(Pattern, bool)>, String> {
    let tokens = tokens(source);
    let mut lookaheads = Vec::new();
    let mut rest = tokens.strip_prefix(&["^"]).filter(|_| !has_top_level_choice(&tokens)).unwrap_or_default();
    while let ["(", "?", sign @ ("=" | "!"), after @ ..] = rest
        && let Some(end) = depths(after).position(|depth| depth < 0)
        && !matches!(after.get(end + 1), Some(&("*" | "+" | "?" | "{")))
    {
        lookaheads.push((search(&format!("^(?:{})", after[..end].concat()), patterns)?, *sign == "="));
        rest = &after[end + 1..];
    }
    let main = if lookaheads.is_empty() { tokens.concat() } else { format!("^{}", rest.concat()) };
    Ok([(search(&main, patterns)?, true)].into_iter().chain(lookaheads).collect())
}

/// One pattern that matches where `source` does.
pub(super) fn pattern(source: &str, patterns: &mut Patterns) -> Result<Pattern, String> {
    search(&tokens(source).concat(), patterns)
}

fn search(source: &str, patterns: &mut Patterns) -> Result<Pattern, String> {
    patterns.search(source).map_err(|error| format!("the pattern cannot be enforced: {error}"))
}

/// Pieces in the `regex` crate's syntax. `(`, `)` and `|` stand alone only where they are operators.
fn tokens(source: &str) -> Vec<&str> {
    let (mut tokens, mut rest, mut in_class) = (Vec::new(), source, false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '[' if !in_class && rest.starts_with("[^]") => 3,
            '[' if in_class => posix_class_length(rest).unwrap_or(1),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let follows_class = matches!(tokens.last(), Some(&(r"\d" | r"\w" | r"\s" | "-")));
        tokens.push(match (token, in_class) {
            ("[^]", _) => "(?s:.)",
            (r"\<", _) => "<",
            (r"\>", _) => ">",
            ("[", true) => r"\[",
            ("&", true) => r"\&",
            ("~", true) => r"\~",
            ("(", true) => r"\(",
            (")", true) => r"\)",
            ("|", true) => r"\|",
            ("-", true) if follows_class => r"\-",
            _ => token,
        });
        in_class = token == "[" || (in_class && token != "]");
        rest = after;
    }
    tokens
}

/// The length of a leading `[:alpha:]`.
fn posix_class_length(text: &str) -> Option<usize> {
    let after =
        text.strip_prefix("[:")?.trim_start_matches(|char: char| char.is_ascii_lowercase()).strip_prefix(":]")?;
    Some(text.len() - after.len())
}

/// The groups that are open after each token.
fn depths(tokens: &[&str]) -> impl Iterator<Item = isize> {
    tokens.iter().scan(0, |depth, token| {
        *depth += isize::from(*token == "(") - isize::from(*token == ")");
        Some(*depth)
    })
}

fn has_top_level_choice(tokens: &[&str]) -> bool {
    tokens.iter().zip(depths(tokens)).any(|(token, depth)| *token == "|" && depth == 0)
}
