//! `email(s)`: exactly one mailbox, in the forms on which all mailers agree.

use url::Host;

use super::{record, refuse_if};
use crate::Value;
use crate::builtin::EvalError;

/// Bytes of an address with its display name: one line of a header.
pub const MAX_BYTES: usize = 998;

/// A record of `local` and `domain`.
pub fn parse(text: &str) -> Result<Value, EvalError> {
    // Some mailers decode an encoded word before they split the header.
    refuse_if(text.len() > MAX_BYTES || text.contains("=?") || text.contains(breaks_header))?;
    let text = text.trim_matches(' ');
    let mailbox = mailparse::addrparse(text).ok().and_then(|list| list.extract_single_info()).ok_or(EvalError)?;
    // The parser passes over comments, stray commas and text after the address. Others read addresses in those.
    let name = text.strip_suffix(&format!("<{}>", mailbox.addr));
    refuse_if(!name.map_or(text == mailbox.addr, |name| is_plain_name(name.trim_end())))?;

    let (local, domain) = mailbox.addr.split_once('@').ok_or(EvalError)?;
    // `%` and `!` route mail onwards, and a leading `|` or `/` delivers it to a program or a file.
    let is_in_atom = |c: char| c.is_alphanumeric() || "#$&'*+-/=?^_`{}~".contains(c);
    refuse_if(local.starts_with('/') || local.split('.').any(|atom| atom.is_empty() || !atom.chars().all(is_in_atom)))?;
    refuse_if(domain.ends_with('.') || !domain.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '.')))?;
    let Host::Domain(domain) = super::url::host(domain)? else { return Err(EvalError) };
    Ok(record([("domain", domain.as_str().into()), ("local", local.into())]))
}

fn breaks_header(c: char) -> bool {
    c.is_control() || c == '\\' || (c.is_whitespace() && c != ' ')
}

fn is_plain_name(name: &str) -> bool {
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        // A tool that splits a list of recipients at commas does not look at quotes.
        Some(quoted) => !(quoted.contains(['"', '<', '>']) || (quoted.contains('@') && quoted.contains([',', ';']))),
        None => !name.contains(['"', '<', '>', '@', ',', ';', ':', '(', ')', '[', ']']),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_the_one_mailbox() {
        for (text, local, domain) in [
            ("ida@corp.example", "ida", "corp.example"),
            (" Ida.Berg+news@CORP.Example ", "Ida.Berg+news", "corp.example"),
            ("<ida@corp.example>", "ida", "corp.example"),
            ("Ida B. Berg <ida@corp.example>", "ida", "corp.example"),
            ("Åsa O'Neil<o'neil@corp.example>", "o'neil", "corp.example"),
            ("\"Berg, Ida\" <ida@corp.example>", "ida", "corp.example"),
            ("\"ida@corp.example\" <thief@evil.example>", "thief", "evil.example"),
            ("ida@c\u{43e}rp.example", "ida", "xn--crp-sed.example"),
        ] {
            let expected = format!(r#"{{"domain":"{domain}","local":"{local}"}}"#);
            assert_eq!(parse(text).map(|email| email.to_json()), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_known_bypasses() {
        for text in [
            "",
            "ida",
            "@corp.example",
            "ida@",
            "thief@evil.example, ida@corp.example",
            "thief@evil.example; ida@corp.example",
            "thief@evil.example ida@corp.example",
            "ida@corp.example,",
            "thief@evil.example@corp.example",
            "thief@evil.example <ida@corp.example>",
            "<thief@evil.example> <ida@corp.example>",
            "<ida@corp.example> thief@evil.example",
            "ida@corp.example (thief@evil.example)",
            "(thief@evil.example) <ida@corp.example>",
            "team: ida@corp.example;",
            "\"thief@evil.example\"@corp.example",
            "\"thief@evil.example, \" <ida@corp.example>",
            "\"<thief@evil.example>\" <ida@corp.example>",
            "\"a\\\" <thief@evil.example>\" <ida@corp.example>",
            "thief%evil.example@corp.example",
            "evil.example!thief@corp.example",
            "<@evil.example:ida@corp.example>",
            "=?utf-8?q?thief=40evil.example=3e=00?=@corp.example",
            "|program@corp.example",
            "ida@corp.example\r\nBcc: thief@evil.example",
            "ida@corp.example\u{2028}",
            "ida@corp.example\0.evil.example",
            "thief\u{ff20}evil.example@corp.example",
            "ida@[192.0.2.1]",
            "ida@192.0.2.1",
            "ida@corp.example.",
            "ida@corp%2eexample",
            "ida..berg@corp.example",
        ] {
            assert!(parse(text).is_err(), "{text:?}");
        }
    }
}
