//! The pieces into which origins take a value apart, and which of them the user typed.

use crate::builtin::EvalError;
use crate::value::{write_number, write_text};
use crate::{Decimal, Text, Value};

#[cfg(test)]
mod tests;
mod user;

pub(crate) use user::ends_of_occurrences;
pub use user::{index_words, user_numbers, user_typed};

/// What an origin holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A string, or a time's text.
    String(Text),
    /// A number.
    Number(Decimal),
}

impl Atom {
    /// Appends bytes that are the same exactly for equal atoms.
    pub fn write_key(&self, key: &mut Vec<u8>) {
        match self {
            Self::String(text) => write_text(text, key),
            Self::Number(number) => write_number(b'n', *number, key),
        }
    }

    /// The form in which the guard against laundering compares it: without case, and a number as its text.
    pub fn folded(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::String(text) if text.is_ascii() => text.to_ascii_lowercase(),
            // Going by way of upper case joins forms that lower case alone keeps apart, such as `ß` and `ss`.
            Self::String(text) => text
                .chars()
                .flat_map(char::to_lowercase)
                .flat_map(char::to_uppercase)
                .flat_map(char::to_lowercase)
                .collect(),
        }
    }
}

/// What `vouches` adds to an origin: every string and number in the value, but no key of a map.
pub fn vouched_atoms(value: &Value) -> Result<Vec<Atom>, EvalError> {
    let contents = Contents::of(value, false);
    if contents.has_unreadable { Err(EvalError) } else { Ok(contents.atoms) }
}

/// What `from` must find in an origin, a map's keys included. `None` if the value holds a bool or an empty string,
/// which are from nowhere.
pub fn tested_atoms(value: &Value) -> Result<Option<Vec<Atom>>, EvalError> {
    let contents = Contents::of(value, true);
    if contents.has_unreadable { Err(EvalError) } else { Ok((!contents.has_untraceable).then_some(contents.atoms)) }
}

/// Every string and number that the agent put into these arguments, a map's keys included.
pub fn written_atoms(value: &Value) -> Vec<Atom> {
    Contents::of(value, true).atoms
}

#[derive(Default)]
struct Contents {
    atoms: Vec<Atom>,
    has_untraceable: bool,
    has_unreadable: bool,
}

impl Contents {
    fn of(value: &Value, with_keys: bool) -> Self {
        let mut contents = Self::default();
        contents.add(value, with_keys);
        contents
    }

    fn add(&mut self, value: &Value, with_keys: bool) {
        match value {
            Value::Null => {}
            Value::Bool(_) => self.has_untraceable = true,
            Value::Unreadable => self.has_unreadable = true,
            Value::Number(number) => self.atoms.push(Atom::Number(*number)),
            Value::String(text) => self.add_text(text.clone()),
            Value::Time(time) => self.add_text(time.to_text()),
            Value::List(elements) => elements.iter().for_each(|element| self.add(element, with_keys)),
            Value::Record(fields) => fields.iter().for_each(|(_, field)| self.add(field, with_keys)),
            Value::Map(entries) => {
                for (key, entry) in entries.iter() {
                    if with_keys {
                        self.add_text(key.clone());
                    }
                    self.add(entry, with_keys);
                }
            }
        }
    }

    fn add_text(&mut self, text: Text) {
        if text.is_empty() {
            self.has_untraceable = true;
        } else {
            self.atoms.push(Atom::String(text));
        }
    }
}
