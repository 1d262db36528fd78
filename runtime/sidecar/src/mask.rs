//! Hides secrets in whatever is shown, logged or exported: by the name of their field, and by their look.
//!
//! A person approves what they see, so in free text a mask covers no quote, `$`, `;`, `&`, `|` or redirection.

use std::borrow::Cow;
use std::sync::LazyLock;

use aura_contract::json;
use aura_contract::limits::MAX_JSON_DEPTH;
use regex::{Captures, Regex};

/// What stands in place of a secret.
pub const MASK: &str = "[masked]";

/// How the name of a field or variable that holds a secret ends, once its separators are gone.
const SECRET_NAME: &str = "pass(?:word|wd|phrase|code)s?|secrets?|token|credentials?|authorization|cookies?\
    |(?:api|access|secret|private|signing|encryption|license|account)[_ -]?key(?:[_-]?id)?|connection[_-]?string\
    |card[_ -]?number|cv[vc]";

/// Names that are secret only as a word of their own.
const SECRET_WORD: &str = "pass|pwd|pin|otp|ssn|auth|dsn";

/// A character of a value that follows its name in free text.
const PLAIN: &str = r#"[^\s"'`$\\;&|<>(){}\[\],]"#;

/// What may stand between an `Authorization` header's name and its secret.
const SCHEME: &str = "(?i-u:bearer|basic|token|api-?key|key|bot|negotiate|ntlm|oauth|ssws)";

static NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!("(?i-u)(?:{SECRET_NAME}|(?:^|[_. -])(?:{SECRET_WORD}))[_-]?[0-9]*$")));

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
    let (mask, quote) = (regex::escape(MASK), r#"(?:\\?["'])"#);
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

/// `text` with whatever looks like a secret masked.
pub fn text(text: &str) -> String {
    hide(&SETTING, &hide(&LOOK, text)).into_owned()
}

fn hide<'a>(secrets: &Regex, text: &'a str) -> Cow<'a, str> {
    secrets.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let is_no_card = found.name("card").is_some_and(|card| !passes_luhn(card.as_str()));
        match found.iter().skip(1).flatten().next().filter(|_| !is_no_card) {
            Some(secret) => [&text[whole.start()..secret.start()], MASK, &text[secret.end()..whole.end()]].concat(),
            None => whole.as_str().to_owned(),
        }
    })
}

/// JSON with its secrets masked, on one line. Numbers keep every digit. What is no JSON is masked as text, and stays
/// no JSON.
pub fn json(json: &str) -> String {
    let mut masked = String::with_capacity(json.len());
    write(json.trim(), false, MAX_JSON_DEPTH, &mut masked);
    masked
}

fn write(raw: &str, is_secret: bool, depth: usize, out: &mut String) {
    let parts: Option<Vec<_>> = match raw.as_bytes().first() {
        Some(b'{') => json::members(raw).ok().map(|all| all.into_iter().map(|(key, raw)| (Some(key), raw)).collect()),
        Some(b'[') => json::elements(raw).ok().map(|all| all.into_iter().map(|raw| (None, raw)).collect()),
        _ => None,
    };
    let Some(parts) = parts.filter(|_| depth > 0) else { return out.push_str(&leaf(raw, is_secret)) };
    let (open, close) = if raw.starts_with('{') { ('{', '}') } else { ('[', ']') };
    out.push(open);
    for (position, (key, value)) in parts.into_iter().enumerate() {
        out.extend((position > 0).then_some(','));
        if let Some(key) = &key {
            out.push_str(&json::quote(&text(key)));
            out.push(':');
        }
        write(value, is_secret || key.is_some_and(|key| NAME.is_match(&key)), depth - 1, out);
    }
    out.push(close);
}

fn leaf(raw: &str, is_secret: bool) -> String {
    match json::string(raw) {
        _ if matches!(raw, "null" | "true" | "false" | "\"\"") => raw.to_owned(),
        _ if is_secret => json::quote(MASK),
        Some(string) => json::quote(&text(&string)),
        None if raw.starts_with(|first: char| first.is_ascii_digit() || first == '-') => raw.to_owned(),
        None => text(raw).replace(['\n', '\r'], " "),
    }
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

#[cfg(test)]
mod tests {
    use super::{json, text};

    #[test]
    fn secrets_are_known_by_their_look() {
        let key = format!("-----BEGIN PRIVATE KEY-----\n{0}\n{0}\nAB==\n-----END PRIVATE KEY-----", "Mc4C".repeat(16));
        for (plain, masked) in [
            (format!("use sk-{} now", "a1".repeat(12)).as_str(), "use [masked] now"),
            (&format!("ghp_{}", "Z9".repeat(18)), "[masked]"),
            (&format!("AKIA{}", "Q7".repeat(8)), "[masked]"),
            ("postgres://app:hunter2@db.example/x", "postgres://app:[masked]@db.example/x"),
            ("curl -H 'Authorization: Bearer abc.def-123456' x", "curl -H 'Authorization: Bearer [masked]' x"),
            ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=[masked] make"),
            (r#"{\"apiKey\": \"hunter2\"}"#, r#"{\"apiKey\": \"[masked]\"}"#),
            ("login --api-key hunter2 -v", "login --api-key [masked] -v"),
            ("https://a.example/?token=hunter2&page=2", "https://a.example/?token=[masked]&page=2"),
            ("card 4242 4242 4242 4242, ssn 078-05-1120", "card [masked], ssn [masked]"),
            (&key, "-----BEGIN PRIVATE KEY-----[masked]\n-----END PRIVATE KEY-----"),
        ] {
            assert_eq!(text(plain), masked);
        }
    }

    #[test]
    fn one_mark_does_not_shield_a_secret_from_another() {
        let line = "Mc4C".repeat(16);
        let key = |headers: &str, gap: &str| {
            format!(
                "-----BEGIN RSA PRIVATE KEY-----{headers}{gap}{line}{gap}{line}{gap}Mc4C{gap}-----END RSA PRIVATE KEY-----"
            )
        };
        for plain in [
            format!("PRIVATE_KEY=\"{}\"", key("", "\n")),
            format!(r#"{{"private_key": "{}"}}"#, key("", r"\n")),
            key("", "\r\n    "),
            key("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n", "\n"),
            format!("https://ghp_{line}:x-oauth-basic@git.example"),
            "postgres://app:a@Mc4C@db.example".into(),
            "authorization: bearer Mc4C".into(),
            "Authorization: ApiKey Mc4C".into(),
            format!("API_TOKEN=bearer {line}"),
            "Server=db;Pwd=Mc4C;".into(),
        ] {
            assert!(!text(&plain).contains("Mc4C"), "{}", text(&plain));
        }
        assert_eq!(text("card_number: 4242 4242 4242 4242"), "card_number: [masked]");
        assert_eq!(text(&format!("Authorization: Bearer sk-{line}")), "Authorization: Bearer [masked]");
    }

    #[test]
    fn ordinary_text_stays() {
        for plain in ["order 4242424242424241", "max_tokens=4096", "the task-runner-configuration-file", "bypass: true"]
        {
            assert_eq!(text(plain), plain);
        }
    }

    #[test]
    fn a_mask_hides_no_command_from_an_approver() {
        assert_eq!(text("TOKEN=abcd;make clean"), "TOKEN=[masked];make clean");
        assert_eq!(text("TOKEN=token make"), "TOKEN=[masked] make");
        for plain in
            ["TOKEN= make", "PASSWORD=$(make clean)", "TOKEN=`make`", "-----BEGIN PRIVATE KEY-----\nmake clean"]
        {
            assert_eq!(text(plain), plain);
        }
    }

    #[test]
    fn fields_are_known_by_their_name_at_any_depth() {
        assert_eq!(
            json(
                r#"{"a": [{"accessToken": "x", "pin": 1234, "shipping": 9007199254740993}], "credentials": {"u": "v"}}"#
            ),
            r#"{"a":[{"accessToken":"[masked]","pin":"[masked]","shipping":9007199254740993}],"credentials":{"u":"[masked]"}}"#
        );
    }

    #[test]
    fn a_repeated_key_stays_and_its_secret_does_not() {
        assert_eq!(json(r#"{"token":"hunter2","token":"hunter3"}"#), r#"{"token":"[masked]","token":"[masked]"}"#);
    }
}
