//! The values that rules compute with. Cloning one never copies its contents.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Decimal;
use crate::builtin::EvalError;
use crate::json::quote;

/// A string. Short ones are stored inline.
pub type Text = smol_str::SmolStr;

/// Named values, sorted by name, with no name twice.
pub type Entries = Arc<[(Text, Value)]>;

/// The field under which a record that ends in `..` keeps its undeclared fields, as a map.
pub const REST: &str = "\0";

/// Any value. `==` on this type is identity of representation; the language's `==` is [`crate::Builtin::Equal`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// `null`, or absent.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An int, a number, or a duration in seconds.
    Number(Decimal),
    /// A string.
    String(Text),
    /// An instant.
    Time(Arc<Time>),
    /// A list.
    List(Arc<[Value]>),
    /// A map or a `json` object, whose keys are data.
    Map(Entries),
    /// A record, whose keys are declared. It has no `null` fields.
    Record(Entries),
    /// A number out of range or, in an audited call, a value of the wrong kind. It occurs only inside an input, and
    /// reading it is an evaluation error.
    Unreadable,
}

/// An instant, with the text that it arrived as, since origins count a time as its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Time {
    /// Seconds since 1970, UTC.
    pub seconds: Decimal,
    /// `None` for a computed time, whose text is RFC 3339.
    pub text: Option<Text>,
}

/// What each value adds to a [`Value::weight`], apart from its contents.
pub(crate) const VALUE_WEIGHT: usize = 16;

/// Where [`Value::weight`] stops counting. Lists share their elements, so a cheap value can be vast.
const MAX_WEIGHT: usize = 1 << 30;

impl Value {
    /// A computed time.
    pub fn time(seconds: Decimal) -> Self {
        Self::Time(Arc::new(Time { seconds, text: None }))
    }

    /// A list of these elements.
    pub fn list(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::List(elements.into_iter().collect())
    }

    /// A map of these entries, in any order. Of a repeated key, the last counts.
    pub fn map(entries: impl IntoIterator<Item = (Text, Self)>) -> Self {
        Self::Map(sorted(entries).into())
    }

    /// A record of those of these fields that are not `null`, in any order. Of a repeated name, the last counts.
    pub fn record(fields: impl IntoIterator<Item = (Text, Self)>) -> Self {
        let mut fields = sorted(fields);
        fields.retain(|(_, field)| !matches!(field, Self::Null));
        Self::Record(fields.into())
    }

    /// The entry of a record or a map that has this name.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let (Self::Map(entries) | Self::Record(entries)) = self else { return None };
        let index = entries.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok()?;
        entries.get(index).map(|(_, value)| value)
    }

    /// Whether nothing in it is [`Self::Unreadable`].
    pub fn is_readable(&self) -> bool {
        match self {
            Self::Unreadable => false,
            Self::List(elements) => elements.iter().all(Self::is_readable),
            Self::Map(entries) | Self::Record(entries) => entries.iter().all(|(_, value)| value.is_readable()),
            _ => true,
        }
    }

    /// About how many bytes it would take if nothing were shared; more than any budget, if that is over a gibibyte.
    #[inline]
    pub fn weight(&self) -> usize {
        let mut left = MAX_WEIGHT;
        if self.spend(&mut left).is_some() { MAX_WEIGHT - left } else { usize::MAX >> 8 }
    }

    fn spend(&self, left: &mut usize) -> Option<()> {
        let text = if let Self::String(text) = self { text.len() } else { 0 };
        *left = left.checked_sub(VALUE_WEIGHT + text)?;
        match self {
            Self::List(elements) => elements.iter().try_for_each(|element| element.spend(left)),
            Self::Map(entries) | Self::Record(entries) => entries.iter().try_for_each(|(name, value)| {
                *left = left.checked_sub(name.len())?;
                value.spend(left)
            }),
            _ => Some(()),
        }
    }

    /// The scalar that [`Self::write_key`] wrote as these bytes, if they are a scalar's.
    pub fn from_key(key: &[u8]) -> Option<Self> {
        let number = |units: &[u8]| Decimal::from_units(i128::from_le_bytes(units.try_into().ok()?));
        match key {
            b"_" => Some(Self::Null),
            b"T" | b"F" => Some(Self::Bool(key == b"T")),
            [b'n', units @ ..] => number(units).map(Self::Number),
            [b't', units @ ..] => number(units).map(Self::time),
            [b's', text @ .., 0xff] => str::from_utf8(text).ok().map(Self::from),
            _ => None,
        }
    }

    /// Appends bytes that are the same for two values exactly when [`crate::Builtin::Equal`] holds of them. No key is
    /// a prefix of another, so several can be joined. It fails on anything unreadable.
    pub fn write_key(&self, key: &mut Vec<u8>) -> Result<(), EvalError> {
        match self {
            Self::Unreadable => return Err(EvalError),
            Self::Null => key.push(b'_'),
            Self::Bool(value) => key.push(if *value { b'T' } else { b'F' }),
            Self::Number(number) => write_number(b'n', *number, key),
            Self::Time(time) => write_number(b't', time.seconds, key),
            Self::String(text) => write_text(text, key),
            Self::List(elements) => {
                key.push(b'[');
                elements.iter().try_for_each(|element| element.write_key(key))?;
                key.push(b']');
            }
            Self::Map(entries) | Self::Record(entries) => {
                key.push(b'{');
                for (name, value) in entries.iter() {
                    let absent = match self.extras(name, value) {
                        Some(extras) => extras.iter().all(|(_, extra)| matches!(extra, Self::Null)),
                        None => matches!(value, Self::Null),
                    };
                    if !absent {
                        write_text(name, key);
                        value.write_key(key)?;
                    }
                }
                key.push(b'}');
            }
        }
        Ok(())
    }

    /// Its JSON text. An unreadable value is written as a number that is out of range, and so reads back as one.
    pub fn to_json(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Unreadable => "1e99".to_owned(),
            Self::Bool(value) => value.to_string(),
            Self::Number(number) => number.to_string(),
            Self::String(text) => quote(text),
            Self::Time(time) => quote(&time.to_text()),
            Self::List(elements) => format!("[{}]", elements.iter().map(Self::to_json).collect::<Vec<_>>().join(",")),
            Self::Map(entries) | Self::Record(entries) => {
                let members = entries
                    .iter()
                    .flat_map(|entry| self.extras(&entry.0, &entry.1).unwrap_or(std::slice::from_ref(entry)))
                    .map(|(name, value)| format!("{}:{}", quote(name), value.to_json()));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
        }
    }

    /// The undeclared fields of this record, if that entry of it is the one that holds them.
    fn extras<'a>(&self, name: &str, value: &'a Self) -> Option<&'a [(Text, Self)]> {
        match (self, value) {
            (Self::Record(_), Self::Map(extras)) if name == REST => Some(extras),
            _ => None,
        }
    }
}

fn sorted(entries: impl IntoIterator<Item = (Text, Value)>) -> Vec<(Text, Value)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.reverse();
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    entries.dedup_by(|(a, _), (b, _)| a == b);
    entries
}

pub(crate) fn write_number(tag: u8, number: Decimal, key: &mut Vec<u8>) {
    key.push(tag);
    key.extend_from_slice(&number.units().to_le_bytes());
}

pub(crate) fn write_text(text: &str, key: &mut Vec<u8>) {
    key.push(b's');
    key.extend_from_slice(text.as_bytes());
    // UTF-8 never holds this byte.
    key.push(0xff);
}

impl Time {
    /// The text that it arrived as, or else RFC 3339.
    pub fn to_text(&self) -> Text {
        self.text.clone().unwrap_or_else(|| crate::time::format(self.seconds).into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Decimal> for Value {
    fn from(number: Decimal) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}
