//! A JSON object whose members stay text, so that unknown fields and every digit survive a relay.

use std::fmt;

use aura_contract::json;

use crate::text::quoted;

/// Why some JSON is not what the protocol asks for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FormError(pub String);

/// The members of an object, in their order. Each value is well-formed JSON.
#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(String, String)>);

impl Object {
    /// Reads the object that messages call `what`.
    pub fn parse(raw: &str, what: &str) -> Result<Self, FormError> {
        let members = json::members(raw).map_err(|_| FormError(format!("{what} must be an object")))?;
        Ok(Self(members.into_iter().map(|(key, value)| (key.into_owned(), value.to_owned())).collect()))
    }

    /// Refuses a key that a lenient reader would take for one of `names`: Aura would check one member, and the peer
    /// would act on another.
    pub fn refuse_lookalikes(&self, names: &[&str]) -> Result<(), FormError> {
        let folded: Vec<_> = names.iter().map(|name| fold(name)).collect();
        for key in self.keys().filter(|key| !names.contains(key)) {
            let key_folded = fold(key);
            if let Some((name, _)) = names.iter().zip(&folded).find(|(_, name)| **name == key_folded) {
                return Err(FormError(format!("the key {} could be read as {}", quoted(key), quoted(name))));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// About how many bytes it takes in memory.
    pub fn size(&self) -> usize {
        self.0.iter().map(|member| size_of_val(member) + member.0.len() + member.1.len()).sum()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members().map(|(key, _)| key)
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether the key is there, even with `null`.
    pub fn has(&self, key: &str) -> bool {
        self.keys().any(|name| name == key)
    }

    /// The member's JSON, unless it is absent or `null`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value).filter(|value| *value != "null")
    }

    /// The member, which must be a string if it is there.
    pub fn string(&self, key: &str) -> Result<Option<String>, FormError> {
        let read =
            |raw| json::string(raw).map(String::from).ok_or_else(|| FormError(format!("`{key}` must be a string")));
        self.get(key).map(read).transpose()
    }

    /// The member, which must be an object if it is there.
    pub fn object(&self, key: &str) -> Result<Option<Self>, FormError> {
        self.get(key).map(|raw| Self::parse(raw, &format!("`{key}`"))).transpose()
    }

    /// The JSON at the end of these keys.
    pub fn at(&self, path: &[&str]) -> Option<&str> {
        let (first, rest) = path.split_first()?;
        let found = rest.iter().try_fold(self.get(first)?, |raw, key| {
            json::members(raw).ok()?.into_iter().find(|(name, _)| name == key).map(|(_, value)| value)
        });
        found.filter(|value| *value != "null")
    }

    /// The string at the end of these keys.
    pub fn string_at(&self, path: &[&str]) -> Option<String> {
        json::string(self.at(path)?).map(String::from)
    }

    /// Sets a member of the object under `parent`, if that is one.
    pub fn set_within(&mut self, parent: &str, key: &str, value: impl Into<String>) {
        if let Ok(Some(mut inner)) = self.object(parent) {
            inner.set(key, value);
            self.set(parent, inner.to_string());
        }
    }

    /// The elements of the member, which must be an array if it is there.
    pub fn elements(&self, key: &str) -> Result<Vec<&str>, FormError> {
        let Some(raw) = self.get(key) else { return Ok(Vec::new()) };
        json::elements(raw).map_err(|_| FormError(format!("`{key}` must be an array")))
    }

    /// Sets a member to some JSON.
    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((key.to_owned(), value.into())),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(key, _)| keep(key));
    }

    /// Removes the member at the end of these keys, and says whether there was one.
    pub fn remove(&mut self, path: &[&str]) -> bool {
        match path {
            [] => false,
            [key] => {
                let found = self.has(key);
                self.retain(|name| name != *key);
                found
            }
            [key, rest @ ..] => {
                let Ok(Some(mut inner)) = self.object(key) else { return false };
                let found = inner.remove(rest);
                if found {
                    self.set(key, inner.to_string());
                }
                found
            }
        }
    }
}

impl<const N: usize> From<[(&str, String); N]> for Object {
    fn from(members: [(&str, String); N]) -> Self {
        members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

impl FromIterator<(String, String)> for Object {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("{")?;
        for (index, (key, value)) in self.members().enumerate() {
            write!(formatter, "{}{}:{value}", if index == 0 { "" } else { "," }, json::quote(key))?;
        }
        formatter.write_str("}")
    }
}

/// What the most lenient JSON libraries see of a key. Go's ignore case, by Unicode's rules, and may ignore `_` and
/// `-`; Python's models take `is_error` for `isError`; C's stop at a NUL.
pub fn fold(key: &str) -> String {
    const DOT_OF_CAPITAL_I: char = '\u{307}';
    let letters = key.chars().take_while(|&letter| letter != '\0');
    let letters = letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).enumerate();
    letters
        .filter(|&(index, letter)| index == 0 || !matches!(letter, '_' | '-' | DOT_OF_CAPITAL_I))
        .map(|(_, letter)| letter)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Object;

    #[test]
    fn a_lookalike_is_refused_in_any_spelling() {
        for key in ["Task", "ta\u{17f}k", "tas\u{212a}", "task\\u0000x", "is_error", "\u{131}sError", "\u{130}sError"] {
            let object = Object::parse(&format!("{{\"{key}\":1}}"), "it").unwrap();
            assert!(object.refuse_lookalikes(&["task", "isError"]).is_err(), "{key}");
        }
        let object = Object::parse(r#"{"task":1,"tasks":2,"meta":3}"#, "it").unwrap();
        assert!(object.refuse_lookalikes(&["task", "_meta"]).is_ok());
    }

    #[test]
    fn an_edit_leaves_the_rest_as_written() {
        let mut object = Object::parse(r#"{"n":1.10e400,"a":{"b":{"c":1,"d":9007199254740993}}}"#, "it").unwrap();
        assert!(object.remove(&["a", "b", "c"]));
        assert!(!object.remove(&["n", "c"]));
        assert_eq!(object.to_string(), r#"{"n":1.10e400,"a":{"b":{"d":9007199254740993}}}"#);
    }
}
