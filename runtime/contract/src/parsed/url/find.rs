//! `urls(text)`: whatever some chat client would link.
//!
//! Clients disagree on where a link ends, and a policy must see all that any of them would send. So a link runs as far
//! as the greediest takes it, and what a stricter client would find after an earlier end is listed as well.

use std::net::Ipv4Addr;

use super::starts_with_www;

/// Schemes that are linked without `//`.
const BARE_SCHEMES: &[&str] = &["http", "https", "ftp", "mailto", "xmpp", "tel", "sms", "magnet"];

/// What comes before the target of an HTML link or image.
const ATTRIBUTES: &[&str] = &["href", "src", "srcset", "action", "poster", "data", "background"];

/// The links in `text`, as written and in order.
pub fn find(text: &str) -> Vec<&str> {
    let mut links = Vec::new();
    // Before these positions lie a link that is listed already, and a target that has been looked at.
    let (mut covered, mut examined) = (0, 0);
    let (mut at, mut open_brackets) = (0, 0_usize);
    while let Some(next) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let target = if next.is_ascii_whitespace() { None } else { target(before, rest, at < examined) };
        examined = examined.max(at + target.map_or(0, str::len));
        let link = match target {
            Some(target) if is_remote(target) || starts_link(before, target) => target,
            _ if !starts_link(before, rest) => "",
            _ if at < covered => trim(until(rest, may_end)),
            _ => trim(longest(before, rest, open_brackets > 0)),
        };
        if link.is_empty() {
            match next {
                '[' => open_brackets += 1,
                ']' => open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
            at += next.len_utf8();
        } else {
            links.push(link);
            covered = covered.max(at + link.len());
            at += until(link, may_end).len().max(next.len_utf8());
        }
    }
    links
}

fn until(text: &str, ends: impl FnMut(char) -> bool) -> &str {
    text.split(ends).next().unwrap_or_default()
}

/// Whether some client ends a link here.
fn may_end(c: char) -> bool {
    !c.is_alphanumeric() && !"-._~:/?#@&=+%$".contains(c)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '.' | '_')
}

/// The target of a Markdown or HTML link, if one starts here. One inside another is read only up to where a third
/// could start, which keeps the work linear.
fn target<'a>(before: &str, rest: &'a str, is_nested: bool) -> Option<&'a str> {
    let opener = before.chars().next_back().filter(|c| matches!(c, '"' | '\'' | '<'));
    if opener.is_none() && rest.starts_with(['"', '\'', '<']) {
        return None;
    }
    let lead = before[..before.len() - usize::from(opener.is_some())].trim_ascii_end();
    let is_attribute = lead.strip_suffix('=').map(str::trim_ascii_end).is_some_and(|lead| {
        let ends_with = |name: &&str| {
            lead.as_bytes()[lead.len().saturating_sub(name.len())..].eq_ignore_ascii_case(name.as_bytes())
        };
        ATTRIBUTES.iter().any(ends_with)
    });
    let is_markdown = lead.ends_with("](") || lead.ends_with("]:");
    let rest = if is_nested && (is_markdown || is_attribute) { until(rest, |c| matches!(c, ']' | '=')) } else { rest };
    let mut depth = 0;
    match opener {
        Some('<') => is_markdown.then(|| until(rest, |c| c == '>')),
        Some(quote) => is_attribute.then(|| until(rest, |c| c == quote)),
        None if is_attribute => Some(until(rest, |c| c.is_ascii_whitespace() || c == '>')),
        None => is_markdown.then(|| {
            let mut previous = ' ';
            until(rest, |c| {
                let is_escaped = std::mem::replace(&mut previous, c) == '\\';
                depth += i32::from(c == '(') - i32::from(c == ')' && !is_escaped);
                c.is_ascii_whitespace() || (depth < 0 && lead.ends_with('('))
            })
        }),
    }
}

/// Whether a target could lead to another site once a renderer has undone its escapes.
fn is_remote(target: &str) -> bool {
    let target = target.trim_start();
    let first = until(target.strip_prefix('/').unwrap_or(target), |c| matches!(c, '/' | '?' | '#'));
    let has_scheme = first.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'))
            && target.len() > scheme.len() + 1
    });
    let is_escaped =
        first.contains(|c: char| c == '\\' || c.is_control()) || (first.contains('&') && target.contains([';', '#']));
    has_scheme || is_escaped || target.starts_with("//")
}

fn starts_link(before: &str, rest: &str) -> bool {
    if let Some(after) = rest.strip_prefix("//") {
        let name = until(after, |c| !is_in_name(c)).trim_end_matches('.');
        let is_host = name.contains('.')
            || name.eq_ignore_ascii_case("localhost")
            || name.starts_with(|c: char| c.is_ascii_digit())
            || (!name.is_empty() && after[name.len()..].starts_with(['/', '@']))
            || after.starts_with('[');
        return is_host && !before.ends_with(char::is_alphanumeric);
    }
    // Each run of name characters is read once, from its first letter or digit.
    if !rest.starts_with(char::is_alphanumeric) {
        return false;
    }
    let starts_run = !before.trim_end_matches(['-', '.', '_']).ends_with(char::is_alphanumeric);
    let starts_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric());
    let has_more = |after: &str| after.starts_with(|c: char| !c.is_whitespace() && !is_closing(c));
    let has_bare_scheme = |scheme: &&str| {
        rest.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
            && rest[scheme.len()..].strip_prefix(':').is_some_and(has_more)
    };
    if starts_word && (BARE_SCHEMES.iter().any(has_bare_scheme) || (starts_with_www(rest) && has_more(&rest[4..]))) {
        return true;
    }
    let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
    let starts_scheme = starts_word && !before.trim_end_matches(['+', '-', '.']).ends_with(is_in_scheme);
    (starts_scheme && rest.trim_start_matches(is_in_scheme).strip_prefix("://").is_some_and(has_more))
        || (starts_run && is_host_with_path(rest))
}

fn is_host_with_path(text: &str) -> bool {
    let name = until(text, |c| !is_in_name(c));
    let after = &text[name.len()..];
    let after = after.strip_prefix(':').map_or(after, |port| port.trim_start_matches(|c: char| c.is_ascii_digit()));
    let has_path = after.starts_with('/')
        || after
            .strip_prefix(['?', '#'])
            .is_some_and(|more| more.starts_with(|c: char| !c.is_whitespace() && !is_closing(c)));
    let name = name.trim_end_matches('.');
    let is_top_level = |label: &str| label.len() > 1 && label.starts_with(char::is_alphabetic);
    has_path && (name.rsplit_once('.').is_some_and(|(_, last)| is_top_level(last)) || name.parse::<Ipv4Addr>().is_ok())
}

/// A link in running text, up to the first character at which every client has ended it.
fn longest<'a>(before: &str, rest: &'a str, is_in_label: bool) -> &'a str {
    let is_in_angles = before.ends_with('<');
    let ends = |(at, c): &(usize, char)| {
        c.is_ascii_whitespace()
            || *c == '<'
            || (*c == '>' && is_in_angles)
            || (is_in_label && rest[*at..].starts_with("]("))
    };
    rest.char_indices().find(ends).map_or(rest, |(end, _)| &rest[..end])
}

fn is_closing(c: char) -> bool {
    ".,;:!?*~'\"`>)]}”’。，、）".contains(c)
}

/// Drops the punctuation of the sentence, and closing brackets that the link did not open.
fn trim(mut link: &str) -> &str {
    let mut surplus = [('(', ')'), ('[', ']')]
        .map(|(open, close)| link.matches(close).count().saturating_sub(link.matches(open).count()));
    while let Some(last) = link.chars().next_back().filter(|c| is_closing(*c)) {
        if let Some(bracket) = ")]".find(last) {
            let Some(fewer) = surplus[bracket].checked_sub(1) else { break };
            surplus[bracket] = fewer;
        }
        link = &link[..link.len() - last.len_utf8()];
    }
    link
}
