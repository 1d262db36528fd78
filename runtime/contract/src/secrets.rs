//! Recognises secrets: by the name of their field, and by their look.
//!
//! A *mask* is for people. They approve what they see, so in free text it covers no quote, `$`, `;`, `&`, `|` or
//! redirection. A *scrub* is for a model, and covers the whole value whatever it holds.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::json;
use crate::limits::MAX_JSON_DEPTH;

/// What stands in place of a secret.
pub const MASK: &str = "[masked]";

/// How the name of a field or variable that holds a secret ends, once its separators are gone.
const SECRET_NAME: &str = "pass(?:word|wd|phrase|code)s?|secrets?|token|credentials?|authorization|cookies?\
    |(?:api|access|secret|private|signing|encryption|license|account)[_ -]?key(?:[_-]?id)?|connection[_-]?string\
    |secret[_-]?(?:string|value|key[_-]?base)|password[_-]?hash|card[_ -]?number|cv[vc]";

/// Names that are secret only as a word of their own.
const SECRET_WORD: &str = "pass|pwd|pin|otp|ssn|auth|dsn";

/// A character of a value that follows its name in free text.
const PLAIN: &str = r#"[^\s"'`$\\;&|<>(){}\[\],]"#;

/// What may stand between an `Authorization` header's name and its secret.
const SCHEME: &str = "(?i-u:bearer|basic|token|api-?key|key|bot|negotiate|ntlm|oauth|ssws)";

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("(?:^|[_. -])(?:{SECRET_WORD})|(?-i:[a-z](?:Pass|Pwd|Pin|PIN|Otp|OTP|Ssn|SSN|Dsn|DSN))");
    compile(&format!("(?i-u)(?:{SECRET_NAME}|{word})[_-]?[0-9]*$"))
});

/// Secrets that show by their own form. Here and below, each alternative has one group, which is the secret.
static LOOK: LazyLock<Regex> = LazyLock::new(|| {
    let (line_break, base64) = (r"(?:(?:[\r\n]|\\[nr])[ \t]*)", "[A-Za-z0-9+/=]");
    let headers = format!(r"(?:{line_break}+(?:Proc-Type|DEK-Info|Version|Comment): [A-Za-z0-9 ,.()-]*)*");
    let begin = format!("-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----{headers}");
    let lines = format!(" *(?:{line_break}*{base64}{{16,}})+");
    let alternatives = [
        &format!("{begin}({lines}(?:{line_break}+{base64}+){{0,2}}){line_break}*-----END"),
        &format!("{begin}({lines})"),
        r"(?-u:\b)((?:sk|pk|rk)[-_][A-Za-z0-9_-]{20,}|(?:gh[pousr]|github_pat|hf|npm|whsec|shpat)_[A-Za-z0-9_]{20,})",
        r"(?-u:\b)((?:glpat|xox[abeprs]|xapp|pypi)-[A-Za-z0-9_-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,})",
        r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
        r"hooks\.slack\.com/services/([A-Za-z0-9/]+)",
        r"(?-u:\b)([0-9]{3}-[0-9]{2}-[0-9]{4})(?-u:\b)",
        r"(?-u:\b)(?<card>[3-6][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5})(?-u:\b)",
    ];
    compile(&alternatives.join("|"))
});

/// Secrets that show by what comes before them. They are sought second, or a name's match would take only the first
/// word of a private key or a card number.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let (mask, quote) = (regex_syntax::escape(MASK), r#"(?:\\?["'])"#);
    let value = format!("(?:{mask}|{PLAIN}{{4}})(?:{mask}|{PLAIN})*");
    let credential = format!("{mask}|[A-Za-z0-9][A-Za-z0-9._~+/=-]{{11,}}");
    let name = format!(r"(?i-u:{SECRET_NAME}|_(?:{SECRET_WORD})|;pwd){quote}?");
    // After `NAME= ` or `NAME=word `, a shell takes the next word for a command.
    let alternatives = [
        r#"://[^\s/:@"']*:([^\s/"'`$;&|<>()\\#?]+)@"#,
        &format!(r"(?:(?-u:\b)(?:[Bb]earer|Basic)|{name}={SCHEME}) +({credential})"),
        &format!("{name}(?:(?:(?: *: *| += *){quote}?|= *{quote})(?:{SCHEME} +)?|=)({value})"),
        &format!(r#"--[a-z-]*(?:{SECRET_NAME}) +["']?({value})"#),
    ];
    compile(&alternatives.join("|"))
});

/// The values that a mask would cut short: in quotes, to the end of a line of settings, or to the end of the word.
static WHOLE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r#"(?i-u:{SECRET_NAME}|_(?:{SECRET_WORD})|(?:;|\b)pwd["']|["'](?:{SECRET_WORD})["'])["']?"#);
    let alternatives = [
        &format!(r#"{name} *[:=] *"((?:[^"\\\r\n]|\\.)+)""#),
        &format!(r"{name} *[:=] *'([^'\r\n]+)'"),
        &format!(r#"(?m:^)[^A-Za-z\n]*[A-Za-z0-9_.-]*{name}: +([^\s"'$][^\r\n]{{2,}}\S)"#),
        &format!(r#"{name}(?:=|: +)(?:{SCHEME} +)?([^\s"'$\\]\S{{3,}})"#),
        &format!(r#"["'](?i-u:{SECRET_WORD})["']:([0-9]+)"#),
        &format!(r"<[A-Za-z0-9:_.-]*{name}>([^<\r\n]+)</"),
        &format!(r#"name: +["']?[A-Za-z0-9_.-]*{name}\r?\n +value: +([^\r\n]+)"#),
        r#"://[^\s/:@"']*:([^\s/"']+)@"#,
    ];
    compile(&alternatives.join("|"))
});

/// Tokens that only say where a listing goes on.
static CURSOR: LazyLock<Regex> = LazyLock::new(|| compile("(?i-u)(?:page|next|continuation|pagination)[_-]?token$"));

/// `text` with whatever looks like a secret masked.
pub fn mask_text(text: &str) -> String {
    hide(&SETTING, &hide(&LOOK, text)).into_owned()
}

/// JSON with its secrets masked, on one line. Numbers keep every digit. What is no JSON is masked as text, and stays
/// no JSON.
pub fn mask_json(json: &str) -> String {
    let mut masked = String::with_capacity(json.len());
    write(json.trim(), false, MAX_JSON_DEPTH, |text, _| mask_text(text), &mut masked);
    masked
}

/// `text` with its secrets scrubbed. If it is a JSON object or array, that goes by its fields too. With none, it is
/// borrowed as it stands.
pub fn scrub_text(text: &str) -> Cow<'_, str> {
    scrub(text, MAX_JSON_DEPTH)
}

/// As [`scrub_text`], for any JSON.
pub fn scrub_json(json: &str) -> Cow<'_, str> {
    scrub_fields(json, MAX_JSON_DEPTH)
}

/// Whether a scrub would change `text`.
pub fn is_in(text: &str) -> bool {
    matches!(scrub_text(text), Cow::Owned(_))
}

/// Whether `text` is a JSON object or array that every parser reads alike.
pub(crate) fn is_collection(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && json::check(text).is_ok()
}

/// JSON in a string shares the `depth` that is left with the JSON around it.
fn scrub(text: &str, depth: usize) -> Cow<'_, str> {
    if depth > 0 && is_collection(text) {
        return scrub_fields(text, depth);
    }
    let scrubbed = hide(&SETTING, &hide(&WHOLE_SETTING, &hide(&LOOK, text))).into_owned();
    if scrubbed == text { text.into() } else { scrubbed.into() }
}

fn scrub_fields(json: &str, depth: usize) -> Cow<'_, str> {
    let mut scrubbed = String::with_capacity(json.len());
    let is_changed = write(json.trim(), false, depth, |text, depth| scrub(text, depth).into_owned(), &mut scrubbed);
    if is_changed { scrubbed.into() } else { json.into() }
}

fn hide<'a>(secrets: &Regex, text: &'a str) -> Cow<'a, str> {
    let (mut hidden, mut copied) = (String::new(), 0);
    for found in secrets.captures_iter(text) {
        let is_no_card = found.get_group_by_name("card").is_some_and(|card| !passes_luhn(&text[card]));
        if let Some(secret) = found.iter().skip(1).flatten().next().filter(|_| !is_no_card) {
            hidden.extend([&text[copied..secret.start], MASK]);
            copied = secret.end;
        }
    }
    if hidden.is_empty() { text.into() } else { (hidden + &text[copied..]).into() }
}

/// Hides the secrets of a text that may be nested this much deeper.
type Hider = fn(&str, usize) -> String;

/// Says whether it hid anything.
fn write(raw: &str, is_secret: bool, depth: usize, hider: Hider, out: &mut String) -> bool {
    let parts: Option<Vec<_>> = match raw.as_bytes().first() {
        Some(b'{') => json::members(raw).ok().map(|all| all.into_iter().map(|(key, raw)| (Some(key), raw)).collect()),
        Some(b'[') => json::elements(raw).ok().map(|all| all.into_iter().map(|raw| (None, raw)).collect()),
        _ => None,
    };
    let Some(parts) = parts.filter(|_| depth > 0) else {
        return write_leaf(raw, is_secret, |text| hider(text, depth), out);
    };
    let (open, close) = if raw.starts_with('{') { ('{', '}') } else { ('[', ']') };
    // As in `{"name": "DB_PASSWORD", "value": …}`.
    let is_secret_pair = parts.iter().any(|(key, raw)| {
        key.as_ref().is_some_and(|key| key.eq_ignore_ascii_case("name") || key.eq_ignore_ascii_case("key"))
            && json::string(raw).is_some_and(|name| names_secret(&name))
    });
    let mut is_changed = false;
    out.push(open);
    for (position, (key, value)) in parts.into_iter().enumerate() {
        out.extend((position > 0).then_some(','));
        if let Some(key) = &key {
            is_changed |= write_string(key, &hider(key, 0), out);
            out.push(':');
        }
        let is_named = key.is_some_and(|key| names_secret(&key) || is_secret_pair && key.eq_ignore_ascii_case("value"));
        is_changed |= write(value, is_secret || is_named, depth - 1, hider, out);
    }
    out.push(close);
    is_changed
}

fn names_secret(name: &str) -> bool {
    NAME.is_match(name) && !CURSOR.is_match(name)
}

fn write_leaf(raw: &str, is_secret: bool, hider: impl Fn(&str) -> String, out: &mut String) -> bool {
    let is_number = raw.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let hidden = match json::string(raw) {
        _ if matches!(raw, "null" | "true" | "false" | "\"\"") => raw.to_owned(),
        string if is_secret => return write_string(string.as_deref().unwrap_or(raw), MASK, out),
        Some(string) => return write_string(&string, &hider(&string), out),
        None if is_number => raw.to_owned(),
        None => hider(raw),
    };
    out.push_str(&hidden.replace(['\n', '\r'], " "));
    hidden != raw
}

fn write_string(plain: &str, hidden: &str, out: &mut String) -> bool {
    out.push_str(&json::quote(hidden));
    hidden != plain
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10));
    digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight / 10 + digit * weight % 10).sum::<u32>()
        % 10
        == 0
}

#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests use each")]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
