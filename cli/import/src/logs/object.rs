//! A JSON object whose members stay text.

use std::borrow::Cow;

use aura_contract::{Decimal, json, time};

const TIME_KEYS: [&str; 6] = ["timestamp", "created_at", "createdAt", "created", "start_time", "time"];

/// In seconds this is the year 5138, and in milliseconds 1973. Microseconds and nanoseconds are told apart likewise.
const FIRST_MILLISECONDS: i64 = 100_000_000_000;

/// What is wrong with a piece of the log.
pub(super) struct Fault<'a> {
    pub at: &'a str,
    pub message: String,
}

pub(super) type Read<'a, T> = Result<T, Fault<'a>>;

/// Its members. One that is `null` counts as absent.
pub(super) struct Object<'a> {
    pub raw: &'a str,
    members: Vec<(Cow<'a, str>, &'a str)>,
}

pub(super) fn elements(raw: &str) -> Read<'_, Vec<&str>> {
    json::elements(raw).map_err(|error| Fault { at: raw, message: error.message })
}

impl<'a> Object<'a> {
    pub fn parse(raw: &'a str) -> Read<'a, Self> {
        let members = json::members(raw).map_err(|error| Fault { at: raw, message: error.message })?;
        Ok(Self { raw, members })
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.members.iter().find(|(name, _)| name == key).map(|(_, raw)| *raw).filter(|raw| *raw != "null")
    }

    pub fn values(&self) -> Vec<&'a str> {
        self.members.iter().map(|(_, raw)| *raw).collect()
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key).and_then(json::string)
    }

    /// A string, or a number as written.
    pub fn name(&self, key: &str) -> Option<String> {
        let number = || self.get(key).filter(|raw| Decimal::parse(raw).is_ok()).map(Cow::Borrowed);
        self.string(key).or_else(number).filter(|name| !name.is_empty()).map(Cow::into_owned)
    }

    pub fn required(&self, key: &str) -> Read<'a, String> {
        self.name(key).ok_or_else(|| self.fault(format!("a tool call or result has no `{key}`")))
    }

    /// The member, if it is an object.
    pub fn object(&self, key: &str) -> Read<'a, Option<Self>> {
        self.get(key).filter(|raw| raw.starts_with('{')).map(Self::parse).transpose()
    }

    /// The objects in the member, if it is an array.
    pub fn objects(&self, key: &str) -> Read<'a, Vec<Self>> {
        let all = self.get(key).filter(|raw| raw.starts_with('[')).map(elements).transpose()?.unwrap_or_default();
        all.into_iter().filter(|raw| raw.starts_with('{')).map(Self::parse).collect()
    }

    /// When it says that it happened, in seconds since 1970.
    pub fn time(&self) -> Read<'a, Option<Decimal>> {
        let Some((key, raw)) = TIME_KEYS.into_iter().find_map(|key| Some((key, self.get(key)?))) else {
            return Ok(None);
        };
        let text = json::string(raw).unwrap_or(raw.into());
        let seconds = |number: Decimal| {
            let mut scaled = std::iter::successors(Some(number), |number| Decimal::from_units(number.units() / 1000));
            scaled.find(|number| *number < FIRST_MILLISECONDS.into())
        };
        let at = Decimal::parse(&text).map_or_else(|_| time::parse(&text), seconds);
        at.map(Some)
            .ok_or_else(|| self.fault(format!("`{key}` must be ISO 8601, or seconds or milliseconds since 1970")))
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault { at: self.raw, message: message.into() }
    }
}
