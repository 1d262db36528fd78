//! The names of fields, variables and options that hold secrets.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::search::is_random;
use crate::pattern::fixed::compile;

/// How such a name ends, in any letter case.
pub const ENDING: &str = "pass(?:word|wd|phrase|code)s?|secrets?|token|credentials?|authorization|cookies?\
    |(?:api|access|secret|private|signing|encryption|license|account|master|app|auth|client|shared|subscription\
    |consumer|functions)[_ -]?key(?:[_-]?(?:id|data))?|connection[_-]?string|secret[_-]?(?:string|value|key[_-]?base)\
    |password[_-]?hash|card[_ -]?number|cv[vc]|(?:store|key|require|db|pg|ssh|smtp)pass|(?:bind|root)pw|masterauth\
    |dockerconfigjson|mnemonic";

/// Names that are secret only as a word of their own.
pub const WORD: &str = "pass|pwd|pw|pin|otp|ssn|auth|dsn|psk|jwt";

/// What tells one of several such secrets from the others.
pub const VARIANT: &str = "(?:[_-]?[0-9]{1,2}|_(?:prod|production|staging|dev|live|old|new|b64|base64))?";

/// How the name of a variable ends that holds a secret if its value looks random.
pub const VAGUE_ENDING: &str = "(?:_(?:KEY|PAT|SALT)|(?:SECRET|PASSWORD|TOKEN|API_KEY)_[A-Z0-9_]+)";

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("(?:^|[_. -])(?:{WORD})|(?-i:[a-z](?:Pass|Pwd|Pin|PIN|Otp|OTP|Ssn|SSN|Dsn|DSN))");
    compile(&[format!("(?i-u)(?:{ENDING}|{word}){VARIANT}$")])
});

static VAGUE_NAME: LazyLock<Regex> = LazyLock::new(|| compile(&[format!("{VAGUE_ENDING}$")]));

/// Tokens that only say where a listing goes on.
static CURSOR: LazyLock<Regex> =
    LazyLock::new(|| compile(&["(?i-u)(?:page|next|continuation|pagination)[_-]?token$".to_owned()]));

pub fn is_secret(name: &str) -> bool {
    NAME.is_match(name) && !CURSOR.is_match(name)
}

/// Whether a field of this name, whose value starts with this token, holds a secret.
pub fn marks(name: &str, value: &str) -> bool {
    is_secret(name) || value.len() >= 16 && VAGUE_NAME.is_match(name) && is_random(value.trim_matches('"'))
}

/// Whether the word after this option is a secret.
pub fn is_secret_option(option: &str) -> bool {
    !option.contains(['=', ' ']) && !option.starts_with("--no-") && is_secret(option)
}
