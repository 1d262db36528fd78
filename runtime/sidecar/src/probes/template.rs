//! The operator's text, with places such as `{path}` for a probe's arguments.

use std::collections::HashMap;

use anyhow::{Context, Result};
use aura_contract::json;

/// A probe's arguments.
pub struct Arguments<'a> {
    /// All of them, as an object.
    pub json: &'a str,
    /// A string's own text, or else the JSON. One that is `null` has none.
    texts: HashMap<String, String>,
}

impl<'a> Arguments<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        let members = json::members(json)?.into_iter().filter(|(_, raw)| *raw != "null");
        let texts =
            members.map(|(name, raw)| (name.into_owned(), json::string(raw).unwrap_or(raw.into()).into_owned()));
        Ok(Self { json, texts: texts.collect() })
    }
}

/// Only a name in braces is a place, and not after `$`, so scripts and formats pass as they are. `{{name}}` gives
/// `{name}`.
#[derive(Clone)]
pub struct Template {
    /// The text before the first place.
    pub start: String,
    /// Each place's name, and the text after it.
    places: Vec<(String, String)>,
}

impl Template {
    pub fn parse(mut text: &str) -> Self {
        let mut template = Self { start: String::new(), places: Vec::new() };
        while let Some(char) = text.chars().next() {
            let fixed = template.places.last_mut().map_or(&mut template.start, |(_, after)| after);
            let doubled =
                text.strip_prefix('{').and_then(place).and_then(|(name, rest)| Some((name, rest.strip_prefix('}')?)));
            text = match (doubled, place(text)) {
                (Some((name, rest)), _) => {
                    fixed.extend(["{", name, "}"]);
                    rest
                }
                (_, Some((name, rest))) if !fixed.ends_with('$') => {
                    template.places.push((name.to_owned(), String::new()));
                    rest
                }
                _ => {
                    fixed.push(char);
                    &text[char.len_utf8()..]
                }
            };
        }
        template
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.places.iter().map(|(name, _)| name.as_str())
    }

    pub fn is_fixed(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether it is one place and nothing else.
    pub fn is_bare(&self) -> bool {
        self.start.is_empty() && matches!(self.places.as_slice(), [(_, after)] if after.is_empty())
    }

    /// The text, with each value passed through `escape`. A value is never read for places of its own.
    pub fn fill(&self, arguments: &Arguments<'_>, escape: impl Fn(&str) -> String) -> Result<String> {
        self.places.iter().try_fold(self.start.clone(), |text, (name, after)| {
            let value = arguments.texts.get(name).with_context(|| format!("its argument `{name}` has no value"))?;
            Ok(text + &escape(value) + after)
        })
    }
}

/// The name of the place with which `text` starts, and the rest.
fn place(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{')?;
    let (name, rest) = inner.split_at(inner.find(|char: char| !char.is_ascii_alphanumeric() && char != '_')?);
    Some((name, rest.strip_prefix('}')?)).filter(|_| name.starts_with(|first: char| !first.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_braces_is_a_place() {
        let arguments = Arguments::parse(r#"{"a": "{b}", "b": [1.50], "c": null}"#).unwrap();
        let fill = |text| Template::parse(text).fill(&arguments, str::to_owned).ok();
        assert_eq!(fill("é{a}-{b}").unwrap(), "é{b}-[1.50]");
        assert_eq!(fill("${a} {} x{2} {{.Id}} {{a}} { a }").unwrap(), "${a} {} x{2} {{.Id}} {a} { a }");
        assert_eq!(fill("{c}"), None);
    }
}
