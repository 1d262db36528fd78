//! `url(s)`: an address as a browser reads it, refused wherever another client could reach another host.

mod find;
mod private;
#[cfg(test)]
mod tests;

use url::{Host, Url};

pub use self::find::find;
use super::{record, refuse_if};
use crate::builtin::EvalError;
use crate::{Decimal, Value};

/// Bytes of a host and its port, as written.
const MAX_AUTHORITY_BYTES: usize = 1 << 10;

/// A record of `scheme`, `host`, `port` (if it is known), `path`, `query`, `is_private` and `text`.
pub fn parse(text: &str) -> Result<Value, EvalError> {
    refuse_if(text.contains(|c: char| c.is_control() || c == '\\') || text.trim() != text)?;
    let text = if starts_with_www(text) { format!("http://{text}") } else { text.to_owned() };
    let url = Url::parse(&text).map_err(|_| EvalError)?;
    // A browser also takes `http:host`, `http:///host` and `http://@host`.
    let rest = text.get(url.scheme().len()..).and_then(|rest| rest.strip_prefix("://")).ok_or(EvalError)?;
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    refuse_if(authority.contains('@'))?;
    let written = authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).map_or(authority, |(host, _)| host);
    // The parser leaves the host of a scheme that it does not know as opaque text, so it is read again.
    let host = host(written)?;
    Ok(record([
        ("host", host.to_string().as_str().into()),
        ("is_private", private::is_private(&host).into()),
        ("path", url.path().into()),
        ("port", url.port_or_known_default().map_or(Value::Null, |port| Decimal::from(i64::from(port)).into())),
        ("query", url.query().unwrap_or_default().into()),
        ("scheme", url.scheme().into()),
        ("text", url.as_str().into()),
    ]))
}

/// Whether `name`, a host as [`parse`] gives it, is `domain` or lies under it. An address has nothing under it.
pub fn in_domain(name: &str, domain: &str) -> Result<bool, EvalError> {
    Ok(match host(domain)? {
        Host::Domain(domain) => name.strip_suffix(&domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.')),
        address => name == address.to_string(),
    })
}

/// A host in its one spelling: lower case, Punycode, and no final dot.
pub(super) fn host(written: &str) -> Result<Host, EvalError> {
    refuse_if(written.len() > MAX_AUTHORITY_BYTES)?;
    // The two versions of IDNA turn these into different names. Escapes could hide them.
    refuse_if(written.contains(['ß', 'ẞ', 'ς', '\u{200c}', '\u{200d}']))?;
    refuse_if(written.split('%').skip(1).any(|escape| !escape.starts_with(|digit| ('0'..='7').contains(&digit))))?;
    match Host::parse(written).map_err(|_| EvalError)? {
        Host::Domain(name) => {
            let name = name.strip_suffix('.').unwrap_or(&name);
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
            refuse_if(name.split('.').any(|label| label.is_empty() || !label.bytes().all(is_plain)))?;
            Ok(Host::Domain(name.to_owned()))
        }
        Host::Ipv4(address) => {
            // `010.0.0.1` is public in octal and private in decimal.
            let is_padded = |part: &str| matches!(part.as_bytes(), [b'0', b'0'..=b'9', ..]);
            let is_unsure = written.split('.').any(is_padded) || written.contains('%') || !written.is_ascii();
            refuse_if(is_unsure && !private::is_private(&Host::Ipv4(address)))?;
            Ok(Host::Ipv4(address))
        }
        address @ Host::Ipv6(_) => Ok(address),
    }
}

fn starts_with_www(text: &str) -> bool {
    text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."))
}
