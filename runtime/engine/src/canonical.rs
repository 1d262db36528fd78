//! One spelling for each JSON value, which loses nothing that a tool could read.
//!
//! A policy's own values will not do for that: they round long fractions, and take a `null` member for a missing one.

use aura_contract::json::{self, Tokens, separate};

/// The same text for JSON that differs only in white space, escapes, the order of keys and the spelling of numbers.
/// `None` if it is malformed, repeats a key or is nested too deeply.
pub fn canonical_json(text: &str) -> Option<String> {
    json::check(text).ok()?;
    let mut out = String::with_capacity(text.len());
    let (first, mut tokens) = Tokens::of(text)?;
    write(first, &mut tokens, &mut out)?;
    Some(out)
}

fn write<'a>(first: &'a str, tokens: &mut Tokens<'a>, out: &mut String) -> Option<()> {
    match first.as_bytes().first()? {
        b'{' => {
            let mut members = Vec::new();
            while let Some((key, first)) = tokens.member() {
                let mut value = String::new();
                write(first, tokens, &mut value)?;
                members.push((key, value));
            }
            members.sort_unstable();
            out.push('{');
            for (key, value) in members {
                separate(out);
                out.extend([&json::quote(&key), ":", &value]);
            }
            out.push('}');
        }
        b'[' => {
            out.push('[');
            while let Some(first) = tokens.inner() {
                separate(out);
                write(first, tokens, out)?;
            }
            out.push(']');
        }
        b'"' => out.push_str(&json::quote(&json::string(first)?)),
        b'-' | b'0'..=b'9' => out.push_str(number(first).as_deref().unwrap_or(first)),
        _ => out.push_str(first),
    }
    Some(())
}

/// The significant digits and their power of ten, unless that is out of range.
fn number(raw: &str) -> Option<String> {
    let (sign, unsigned) = raw.strip_prefix('-').map_or(("", raw), |unsigned| ("-", unsigned));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let leading = digits.trim_end_matches('0');
    let power = i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - leading.len() as i128;
    Some(if leading.is_empty() { "0".into() } else { format!("{sign}{}e{power}", leading.trim_start_matches('0')) })
}
