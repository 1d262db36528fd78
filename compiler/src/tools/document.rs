//! A tool list as a tree that keeps every digit and knows where each value stands.

use std::borrow::Cow;
use std::collections::HashMap;

use aura_contract::json::{self, JsonError, excerpt};
use aura_contract::{Decimal, Shape, Value};
use indexmap::IndexMap;

use super::{Imported, ToolsError};

/// One JSON value.
pub(super) struct Json<'a> {
    pub(super) text: &'a str,
    /// Where it starts, which also tells it from every other value.
    pub(super) offset: usize,
    content: Content<'a>,
}

pub(super) type Members<'a> = IndexMap<Cow<'a, str>, Json<'a>>;

enum Content<'a> {
    Object(Members<'a>),
    Array(Vec<Json<'a>>),
    String(Cow<'a, str>),
    Literal,
}

impl<'a> Json<'a> {
    pub(super) fn parse(document: &'a str) -> Imported<Self> {
        let tree = json::check(document).and_then(|()| Self::build(document, document.trim()));
        tree.map_err(|JsonError { message, offset }| ToolsError {
            message,
            offset: document.floor_char_boundary(offset),
        })
    }

    fn build(document: &'a str, text: &'a str) -> Result<Self, JsonError> {
        let content = if text.starts_with('{') {
            let members = json::members(text)?.into_iter().map(|(key, raw)| Ok((key, Self::build(document, raw)?)));
            Content::Object(members.collect::<Result<_, JsonError>>()?)
        } else if text.starts_with('[') {
            let elements = json::elements(text)?.into_iter().map(|raw| Self::build(document, raw));
            Content::Array(elements.collect::<Result<_, _>>()?)
        } else {
            json::string(text).map_or(Content::Literal, Content::String)
        };
        Ok(Self { text, offset: json::offset_in(document, text), content })
    }

    pub(super) fn error(&self, message: impl Into<String>) -> ToolsError {
        ToolsError { message: message.into(), offset: self.offset }
    }

    /// An object's member. Serialisers write `null` for a keyword that is not set, so that counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.member(key).filter(|member| member.text != "null")
    }

    /// An object's member, even if it is `null`.
    pub(super) fn member(&self, key: &str) -> Option<&Self> {
        if let Content::Object(members) = &self.content { members.get(key) } else { None }
    }

    pub(super) fn object(&self) -> Imported<&Members<'a>> {
        if let Content::Object(members) = &self.content { Ok(members) } else { Err(self.error("expected an object")) }
    }

    pub(super) fn array(&self) -> Imported<&[Self]> {
        if let Content::Array(elements) = &self.content { Ok(elements) } else { Err(self.error("expected an array")) }
    }

    pub(super) fn string(&self) -> Imported<&str> {
        if let Content::String(text) = &self.content { Ok(text) } else { Err(self.error("expected a string")) }
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.content, Content::Array(_))
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        self.text.parse().ok()
    }

    pub(super) fn bool(&self) -> Imported<bool> {
        self.as_bool().ok_or_else(|| self.error("expected `true` or `false`"))
    }

    /// A number. One out of range becomes the nearest in range, which as a bound refuses all that cannot be compared.
    pub(super) fn number(&self) -> Imported<Decimal> {
        let largest = Decimal::from_units(Decimal::LIMIT - 1).unwrap_or_default();
        match self.value()? {
            Value::Number(number) => Ok(number),
            Value::Unreadable => Ok(if self.text.starts_with('-') { -largest } else { largest }),
            _ => Err(self.error("expected a number")),
        }
    }

    pub(super) fn count(&self) -> Imported<usize> {
        let number = self.number()?;
        match number.to_i64() {
            _ if number < Decimal::ZERO => Err(self.error("expected a count, which is not negative")),
            Some(count) => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            None if number > Decimal::from(i64::MAX) => Ok(usize::MAX),
            None => Err(self.error("expected a whole number")),
        }
    }

    pub(super) fn value(&self) -> Imported<Value> {
        Shape::Json.decode(self.text).map_err(|error| self.error(error.to_string()))
    }

    /// The value that a reference such as `#/$defs/Person` or `#person` names in this schema.
    pub(super) fn resolve<'s>(&'s self, reference: &str, anchors: &HashMap<&str, &'s Self>) -> Option<&'s Self> {
        let fragment = percent_decoded(reference.strip_prefix('#')?)?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return anchors.get(fragment.as_str()).copied();
        }
        fragment.split('/').skip(1).try_fold(self, |parent, token| match &parent.content {
            Content::Array(elements) => elements.get(token.parse::<usize>().ok()?),
            _ => parent.get(&token.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// Adds the first value that has each `$anchor`.
    pub(super) fn find_anchors<'s>(&'s self, anchors: &mut HashMap<&'s str, &'s Self>) {
        if let Some(name) = self.get("$anchor").and_then(|name| name.string().ok()) {
            anchors.entry(name).or_insert(self);
        }
        match &self.content {
            Content::Object(members) => members.values().for_each(|member| member.find_anchors(anchors)),
            Content::Array(elements) => elements.iter().for_each(|element| element.find_anchors(anchors)),
            _ => {}
        }
    }

    pub(super) fn holds(&self, offset: usize) -> bool {
        (self.offset..self.offset + self.text.len()).contains(&offset)
    }

    /// The keys and positions that lead from here to the value at `offset`.
    pub(super) fn path_to(&self, offset: usize) -> String {
        let step = match &self.content {
            Content::Object(members) => {
                members.iter().find(|(_, child)| child.holds(offset)).map(|(key, child)| (excerpt(key), child))
            }
            Content::Array(elements) => elements
                .iter()
                .enumerate()
                .find(|(_, child)| child.holds(offset))
                .map(|(at, child)| (at.to_string(), child)),
            _ => None,
        };
        step.map_or_else(String::new, |(name, child)| format!("/{name}{}", child.path_to(offset)))
    }
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
